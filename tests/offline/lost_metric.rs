use gaardrail::{api::LimitedBy, regulator::Sample};
use serde_json::json;

use crate::support::{GAIN, Loop, assert_near, feedback_controllers, wobble};

#[test]
fn the_rate_falls_steadily_to_its_floor_at_stale_after() {
    for mut patch in feedback_controllers() {
        (patch["rate"], patch["metrics"]) = (json!({"min": 20}), json!({"staleAfter": "20s"}));
        let mut control = Loop::settled(&patch);
        let above_floor = control.rate() - 20.0;
        for left in [0.75, 0.5, 0.25, 0.0, 0.0] {
            assert_near(control.lose().rate, 20.0 + left * above_floor, 1e-9);
        }
    }
}

#[test]
fn nan_and_infinity_are_lost_and_never_read_as_zero() {
    for patch in feedback_controllers() {
        let mut control = Loop::settled(&patch);
        for measured in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let (before, decision) = (control.rate(), control.read(measured));
            assert!(decision.rate < before);
            assert_eq!((decision.limited_by, decision.terms.measured), (LimitedBy::MetricLost, None));
        }
    }
}

#[test]
fn after_an_hour_without_a_metric_draining_resumes_unaided_from_the_current_rate() {
    for patch in feedback_controllers() {
        let mut control = Loop::settled(&patch);
        for _ in 0..720 {
            assert_eq!(control.lose().limited_by, LimitedBy::MetricLost);
        }
        assert_eq!(control.rate(), 0.0);
        let decision = control.closed();
        assert_eq!(decision.limited_by, LimitedBy::Controller);
        assert!(decision.rate > 0.0 && decision.rate < 70.0, "{patch} resumes at {}", decision.rate);
        control.settle();
    }
}

#[test]
fn auto_goes_back_to_its_latest_rate_however_long_ago_it_had_a_higher_one() {
    for readings in (100..220).step_by(10) {
        let mut control = Loop::settled(&json!({}));
        let beside_others = |control: &mut Loop| control.read(30.0 + GAIN * control.rate() + wobble(control.at)).rate;
        (0..readings).for_each(|_| _ = beside_others(&mut control));
        (0..20).for_each(|_| _ = control.lose());
        beside_others(&mut control);
        assert_near(beside_others(&mut control), 100.0, 0.25);
    }
}

#[test]
fn a_metric_that_fails_every_other_time_still_drains() {
    for patch in feedback_controllers() {
        let mut control = Loop::new(&patch);
        for _ in 0..150 {
            control.lose();
            control.closed();
        }
        assert!((100.0..210.0).contains(&control.rate()), "{patch} drains at {}", control.rate());
    }
}

#[test]
fn a_repeated_datapoint_holds_the_rate() {
    for patch in feedback_controllers() {
        let mut control = Loop::settled(&patch);
        let datapoint = Sample { measured: Some(60.0), sampled_at: Some(control.at), ..Sample::default() };
        let first = control.take(datapoint.clone());
        for _ in 0..12 {
            assert_eq!(control.take(datapoint.clone()), first);
        }
        assert!(
            control.take(Sample { sampled_at: Some(control.at), measured: Some(70.0), ..datapoint }).rate < first.rate
        );
    }
}

#[test]
fn a_replica_lag_of_exactly_zero_is_a_reading_and_the_rate_goes_on_rising() {
    for patch in feedback_controllers() {
        let mut control = Loop::new(&patch);
        let rates: Vec<_> = (0..60).map(|_| control.read(0.0).rate).collect();
        assert!(rates.is_sorted(), "{patch}: {rates:?}");
        assert_eq!(control.read(0.0).limited_by, LimitedBy::MaxRate, "{patch}: {rates:?}");
    }
}

#[test]
fn a_fixed_rate_needs_no_metric_but_heeds_one_that_it_has() {
    let mut unwatched = Loop::new(&json!({"controller": {"type": "step"}, "metrics": null}));
    let mut watched = Loop::new(&json!({"controller": {"type": "step"}}));
    for _ in 0..11 {
        assert_eq!(unwatched.lose().rate, 1000.0);
        watched.lose();
    }
    assert_eq!((watched.rate(), watched.read(1.0).rate), (0.0, 1000.0));
}

#[test]
fn a_stray_old_sample_changes_nothing_and_a_clock_that_was_set_back_is_followed() {
    let mut control = Loop::settled(&feedback_controllers()[1]);
    let rate = control.rate();
    control.at = 0.0;
    assert_eq!(control.read(90.0).rate, rate);
    assert!(control.read(90.0).rate < rate);
}

#[test]
fn a_controller_with_no_integral_comes_back_after_an_outage() {
    let mut control = Loop::new(&json!({"controller": {"type": "pid", "gains": {"kp": 2, "ki": 0}}}));
    assert_eq!(control.read(10.0).rate, 80.0);
    for _ in 0..20 {
        control.lose();
    }
    assert_eq!(control.read(10.0).rate, 0.0);
    let rates: Vec<_> = (0..40).map(|_| control.read(10.0).rate).collect();
    assert!(rates.is_sorted() && rates[39] > 79.9, "{rates:?}");
}
