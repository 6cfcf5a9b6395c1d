//! `auto` on model databases, against PI controllers that are told the truth.

use std::collections::BTreeMap;

use gaardrail::{
    api::{Controller, ControllerKind, Gains, Spec},
    simulation::{Database, Metric, Outcome, Scenario, simulate, tuned},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{BACKGROUND, GAIN, Loop, assert_near, spec, wobble};

#[derive(Deserialize)]
struct Case {
    spec: Value,
    database: Scenario,
}

fn cases() -> impl Iterator<Item = (String, Spec, Database)> {
    let cases: BTreeMap<String, Case> = serde_saphyr::from_str(include_str!("scenarios.yaml")).unwrap();
    cases.into_iter().map(|(name, case)| {
        let spec = spec(&case.spec);
        let database = case.database.complete(&spec).unwrap();
        (name, spec, database)
    })
}

fn run(name: &str) -> (Database, Outcome) {
    let (_, spec, database) = cases().find(|(case, ..)| case == name).unwrap();
    let outcome = simulate(&spec, &database, 1);
    (database, outcome)
}

/// The cost of the best of 50 PI tunings, chosen by trying each.
fn hindsight(spec: &Spec, database: &Database) -> f64 {
    let (gain, lag) = (database.gain.at(0.0), database.sensor_lag());
    let cost = |(p, i, feedforward): (f64, f64, f64)| {
        let controller = Controller {
            gains: Some(Gains { kp: p / gain, ki: i / gain / lag, kd: 0.0 }),
            ff_gain: Some(feedforward * gain * database.loops as f64),
            ..tuned(ControllerKind::Pidff, database.model(), database.interval)
        };
        simulate(&Spec { controller, ..spec.clone() }, database, 1).cost()
    };
    let gains = [0.0, 0.05, 0.15, 0.3, 0.5].into_iter().flat_map(|p| [0.06, 0.15, 0.3, 0.5, 0.8].map(|i| (p, i)));
    gains.flat_map(|(p, i)| [(p, i, 0.0), (p, i, 1.5)]).map(cost).fold(f64::INFINITY, f64::min)
}

#[test]
fn auto_beats_the_best_pi_in_hindsight_on_cpu_and_starts_without_overload() {
    let (mut ours, mut theirs) = (0.0, 0.0);
    for (name, spec, database) in cases().filter(|(.., database)| database.metric == Metric::Cpu) {
        let (auto, best_pi) = (simulate(&spec, &database, 1), hindsight(&spec, &database));
        println!("{name}: auto {:.2}, hindsight {best_pi:.2}, overshoot {:.1}", auto.cost(), auto.overshoot);
        assert!(auto.overshoot <= 15.0 && auto.cost() < best_pi + 0.5, "{name}");
        (ours, theirs) = (ours + auto.cost(), theirs + best_pi);
    }
    assert!(theirs / ours > 1.5, "{ours} against {theirs}");
}

/// The mean error in the last quarter of a run, after the last disturbance, as a share of the setpoint.
fn final_miss(database: &Database, outcome: &Outcome) -> f64 {
    let end = &outcome.trace[outcome.trace.len() * 3 / 4..];
    end.iter().map(|point| (point.metric / database.setpoint - 1.0).abs()).sum::<f64>() / end.len() as f64
}

fn assert_comes_to_rest(name: &str, tolerance: f64) -> Outcome {
    let (database, outcome) = run(name);
    let error = final_miss(&database, &outcome);
    assert!(error < tolerance, "{name} misses by {error} of the setpoint");
    outcome
}

#[test]
fn auto_comes_to_rest_beside_seven_others() {
    assert_comes_to_rest("eight-loops", 0.03);
}

#[test]
fn auto_comes_to_rest_when_batches_make_messages_cheaper() {
    assert!(assert_comes_to_rest("batching", 0.03).overshoot < 6.0);
}

#[test]
fn auto_comes_to_rest_on_a_latency_that_bends_without_running_up_the_bend() {
    assert!(assert_comes_to_rest("latency", 0.05).overshoot < 0.1);
}

#[test]
fn auto_comes_to_rest_on_a_replica_lag_and_keeps_the_replica_busy() {
    let outcome = assert_comes_to_rest("replica-lag", 0.1);
    assert!(outcome.trace.iter().all(|point| point.metric < 20.0));
}

#[test]
fn auto_finds_the_room_of_a_replica_whose_lag_has_gone_back_to_zero() {
    assert_comes_to_rest("replica-speeds-up", 0.15);
}

/// Checks the peak of the true metric and the final miss, as shares of the setpoint, for three seeds.
/// Gives the worst cost.
#[track_caller]
fn assert_holds(patch: &Value, scenario: &Value, most_peak: f64, most_miss: f64) -> f64 {
    let spec = spec(patch);
    let database = serde_json::from_value::<Scenario>(scenario.clone()).unwrap().complete(&spec).unwrap();
    let mut worst: f64 = 0.0;
    for seed in 1..=3 {
        let outcome = simulate(&spec, &database, seed);
        let peak = outcome.trace.iter().map(|point| point.metric / database.setpoint).fold(0.0, f64::max);
        let miss = final_miss(&database, &outcome);
        assert!(peak < most_peak && miss < most_miss, "{scenario}, seed {seed}: peak {peak}, miss {miss}");
        worst = worst.max(outcome.cost());
    }
    worst
}

#[test]
fn auto_starts_without_overload_and_comes_to_rest_behind_a_long_window() {
    for (scrape, window) in [("15s", "4m"), ("15s", "5m"), ("5s", "2m"), ("10s", "5m"), ("15s", "10m"), ("5s", "5m")] {
        let scenario = json!({"scrape": scrape, "window": window, "duration": "60m", "background": 10});
        assert_holds(&json!({"rate": {"max": 5000}}), &scenario, 1.3, 0.05);
    }
}

#[test]
fn auto_starts_without_overload_behind_a_late_metric_whatever_a_message_costs() {
    for (gain, max) in [(0.0004, 1e6), (0.01, 1e9), (0.3, 5e4), (4.0, 4000.0), (13.0, 2000.0)] {
        let scenario = json!({"gain": gain, "window": "5s", "delay": "15s", "duration": "6m", "background": 10});
        assert_holds(&json!({"rate": {"max": max}}), &scenario, 1.3, 0.05);
    }
}

#[test]
fn auto_starts_without_overload_behind_a_long_window_that_is_also_late() {
    for window in ["1m", "2m", "5m"] {
        let scenario = json!({"window": window, "delay": "15s", "duration": "30m", "background": 10});
        assert_holds(&json!({"rate": {"max": 5000}}), &scenario, 1.3, 0.05);
    }
}

#[test]
fn auto_does_not_take_other_traffic_that_rises_during_its_start_for_its_own_load() {
    let background = json!([["0s", 19], ["70s", 29], ["200s", 18], ["400s", 22]]);
    let scenario = json!({"gain": 0.002, "window": "20s", "noise": 1, "duration": "8m", "background": background});
    assert!(assert_holds(&json!({"rate": {"max": 200_000}}), &scenario, 1.3, 0.05) < 1.5);
}

#[test]
fn auto_fears_a_bend_in_milliseconds_if_the_query_names_a_latency() {
    let patch = json!({"metrics": {"prometheus": {"query": "1000 * db_write_latency_seconds"}}});
    let scenario = json!({"metric": "latency", "noise": 4, "duration": "20m", "background": 10});
    assert_holds(&patch, &scenario, 1.5, 0.15);
}

#[test]
fn auto_climbs_again_after_a_long_idle_time_in_which_messages_became_dearer() {
    let gain = json!([["0s", 0.02], ["1h", 0.02], ["1h", 0.2]]);
    let arrivals = json!([["0s", 0], ["2h", 0], ["2h", 1000]]);
    let scenario = json!({"gain": gain, "backlog": 500_000, "arrivals": arrivals, "duration": "3h", "background": 10});
    assert_holds(&json!({"rate": {"max": 10_000}}), &scenario, 1.3, 0.05);
}

#[test]
fn the_status_shows_what_auto_has_learnt() {
    assert_eq!(Loop::new(&json!({})).closed().model, None);
    let model = Loop::settled(&json!({})).regulator.decision().model.unwrap();
    assert_near(model.gain.unwrap(), GAIN, 0.05);
    assert_near(model.background.unwrap(), 10.0, 0.1);
    assert!(model.delay.unwrap().seconds() < 5.0 && model.noise.unwrap() < 0.5, "{model:?}");
}

#[test]
fn auto_starts_small_whatever_the_ceiling_unless_it_is_given_a_start() {
    assert!(Loop::new(&json!({"rate": {"max": 1e9}})).closed().rate <= 2.0);
    let mut control = Loop::new(&json!({"rate": {"initial": 100}}));
    assert_eq!((control.rate(), control.read(10.0).rate), (100.0, 100.0));
    assert!((0..40).all(|_| control.closed().rate < 220.0));
    control.settle();
}

#[test]
fn auto_leaves_a_start_that_is_too_high_at_the_first_reading_that_shows_it() {
    let mut control = Loop::new(&json!({"rate": {"initial": 400}}));
    assert_eq!(control.read(10.0).rate, 400.0);
    assert!(control.closed().rate < 220.0, "{}", control.rate());
    control.settle();
}

#[test]
fn auto_recovers_from_one_absurd_reading() {
    for absurd in [0.0, 100.0, 1e6, 1e300, -1e9] {
        let mut control = Loop::settled(&json!({}));
        assert!(control.read(absurd).rate < 260.0, "{} at {absurd}", control.rate());
        assert!((0..40).all(|_| control.closed().rate < 260.0), "{} after {absurd}", control.rate());
        assert_near(control.rate(), 200.0, 0.15);
    }
}

#[test]
fn auto_goes_on_climbing_after_one_absurd_reading() {
    for (absurd, after) in [100.0, 1e6].into_iter().flat_map(|absurd| (2..6).map(move |after| (absurd, after))) {
        let mut control = Loop::new(&json!({}));
        (0..after).for_each(|_| _ = control.closed());
        control.read(absurd);
        assert!((0..20).all(|_| control.closed().rate < 260.0), "{} after {absurd}", control.rate());
        assert_near(control.rate(), 200.0, 0.1);
    }
}

#[test]
fn auto_does_not_go_back_to_a_rate_that_has_become_too_high() {
    let mut control = Loop::new(&json!({"rate": {"max": 150}}));
    (0..200).for_each(|_| _ = control.closed());
    let mut beside_others = || control.read(40.0 + GAIN * control.rate() + 20.0 * wobble(control.at)).rate;
    assert!((0..100).map(|_| beside_others()).skip(1).all(|rate| rate < 75.0));

    let mut control = Loop::settled(&json!({"setpoint": 90}));
    control.edit(&json!({"setpoint": 20}));
    assert!((0..100).map(|_| control.closed().rate).skip(1).all(|rate| rate < 75.0));
}

#[test]
fn auto_stays_near_its_rate_while_the_metric_reads_zero_or_is_frozen_and_afterwards() {
    for (wrong, readings, most) in
        [(0.0, 3, 210.0), (0.0, 6, 215.0), (0.0, 120, 330.0), (45.37, 120, 240.0), (45.0, 120, 240.0)]
    {
        let mut control = Loop::settled(&json!({"rate": {"max": 50000}}));
        assert!((0..readings).all(|_| control.read(wrong).rate < most), "{} at {wrong}", control.rate());
        assert!((0..40).all(|_| control.closed().rate < 230.0), "{} after {readings} of {wrong}", control.rate());
        assert_near(BACKGROUND + GAIN * control.rate(), 50.0, 0.05);
    }
}

#[test]
fn auto_goes_on_rising_under_a_metric_that_stays_at_zero() {
    let rate_after = |control: &mut Loop, readings| (0..readings).fold(0.0, |_, _| control.read(0.0).rate);
    assert_near(rate_after(&mut Loop::new(&json!({})), 60), 1000.0, 0.0);
    // Against a gain that it has learnt, it takes a quarter of an hour to double.
    assert_near(rate_after(&mut Loop::settled(&json!({})), 360), 800.0, 0.1);
}
