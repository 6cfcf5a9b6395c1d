use gaardrail::{api::LimitedBy, regulator::Sample};

use crate::support::{BACKGROUND, INTERVAL, Loop, feedback_controllers, wobble};

fn calm(control: &Loop) -> Sample {
    Sample { measured: Some(BACKGROUND + wobble(control.at)), delivered: Some(0), ..Sample::default() }
}

#[test]
fn a_rate_that_is_not_binding_is_never_raised_however_calm_the_metric() {
    for patch in feedback_controllers() {
        for reason in [LimitedBy::QueueEmpty, LimitedBy::Workers, LimitedBy::TargetErrors, LimitedBy::BadMessage] {
            let mut control = Loop::settled(&patch);
            let settled = control.rate();
            for _ in 0..30 {
                let decision = control.take(Sample { held_by: Some(reason), ..calm(&control) });
                assert!(decision.rate <= settled && decision.limited_by == reason, "{patch}: {decision:?}");
            }
            let resumed = control.closed().rate;
            assert!(resumed < 1.1 * settled, "{patch} goes from {settled} to {resumed}");
        }
    }
}

#[test]
fn what_is_binding_is_inferred_from_lag_and_delivered() {
    let mut control = Loop::settled(&feedback_controllers()[1]);
    let allowed = (control.rate() * INTERVAL) as u64;
    let mut reason = |delivered, lag| {
        control
            .take(Sample { measured: Some(50.0), delivered: Some(delivered), lag: Some(lag), ..Sample::default() })
            .limited_by
    };
    assert_eq!(reason(0, 0), LimitedBy::QueueEmpty);
    assert_eq!(reason(10, 3), LimitedBy::QueueEmpty);
    assert_eq!(reason(20, 1_000_000), LimitedBy::Workers);
    assert_eq!(reason(20 + allowed, 1_000_000), LimitedBy::Controller);
}

#[test]
fn a_rate_of_zero_is_binding_once_a_message_waits() {
    for patch in feedback_controllers() {
        let mut control = Loop::new(&patch);
        for _ in 0..20 {
            assert_eq!(control.take(Sample { lag: Some(0), ..calm(&control) }).rate, 0.0);
        }
        let rate = control.take(Sample { lag: Some(1), ..calm(&control) }).rate;
        assert!(rate > 0.0 && rate < 70.0, "{patch} starts at {rate}");
    }
}

#[test]
fn a_rate_that_is_not_binding_still_falls_when_the_metric_is_high() {
    for patch in feedback_controllers() {
        let mut control = Loop::settled(&patch);
        for _ in 0..20 {
            control.take(Sample { measured: Some(90.0 + wobble(control.at)), lag: Some(0), ..calm(&control) });
        }
        assert_eq!(control.rate(), 0.0, "{patch}");
    }
}

#[test]
fn auto_trusts_its_rate_through_a_short_idle_time_and_ramps_up_after_a_long_one() {
    for (idle_samples, first_rates) in [(60, 180.0..205.0), (720, 5.0..11.0)] {
        let mut control = Loop::settled(&feedback_controllers()[0]);
        for _ in 0..idle_samples {
            control.take(Sample { lag: Some(0), ..calm(&control) });
        }
        assert!(first_rates.contains(&control.rate()), "{} after {idle_samples} samples", control.rate());
        control.settle();
    }
}
