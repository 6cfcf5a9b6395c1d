//! A few dozen hypotheses, weighed by how well each has predicted the readings. At every reading
//! the likely ones branch ("what if other traffic has just arrived?") and the unlikely are dropped.

use super::climb::Estimate;
use super::forecast::Outlook;
use super::hypothesis::{Hypothesis, Regime};
use super::review::Review;
use super::sensor::Sensor;
use super::shape::{FLOOR, Shape};
use super::view::{Moment, View};

const MOST_HYPOTHESES: usize = 32;
/// More are kept for the first readings, while any sensor is possible.
const EARLY_HYPOTHESES: usize = 40;
const EARLY_READINGS: f64 = 40.0;
const LEAST_WEIGHT: f64 = 0.000_01;
/// A family branches, and a hypothesis has a say in the rate, only with this much of the weight.
const LEAST_TO_BRANCH: f64 = 0.0015;
const LEAST_TO_COUNT: f64 = 0.0003;
/// The head of a family counts this many times when room is short: the others can branch off it again.
const HEAD_OF_FAMILY: f64 = 10.0;

// The chance, in each period, that the plant does each thing.
const CALMS_DOWN: f64 = 0.003;
const STARTS_A_TREND: f64 = 0.005;
const STARTS_A_COST_TREND: f64 = 0.005;
const STARTS_TO_WANDER: f64 = 0.003;
const TURNS_ROUGH: f64 = 0.0015;
const BACKGROUND_STEPS: f64 = 0.004;
const COST_STEPS: f64 = 0.0012;
const STARTS_TO_ACCUMULATE: f64 = 0.0002;
const FLAT_THEN_ACCUMULATES: f64 = 0.2;
const SENSOR_SHIFTS: f64 = 0.0015;

/// A reading that is this many times less likely than is usual may be a glitch, with these odds.
const GLITCH_SHOCK: f64 = 1000.0;
const GLITCH_UP: f64 = 0.05;
const GLITCH_DOWN: f64 = 0.1;

/// A rise of this many times the noise, while exploring, calls for a review.
const RISE: f64 = 0.7;
/// When in the last period a step may have happened.
const STEP_TIMES: [f64; 2] = [0.4, 0.85];
/// The noise is averaged over this many readings, and its first guess counts as so many.
const NOISE_MEMORY: f64 = 32.0;
const NOISE_GUESS_WORTH: f64 = 1.6;

#[derive(Clone, Debug, Default)]
pub struct Belief {
    /// Sorted by family, with weights that add up to 1.
    hypotheses: Vec<Hypothesis>,
    review: Review,
    readings: f64,
}

impl Belief {
    pub fn likeliest(&self) -> Option<&Hypothesis> {
        self.hypotheses.iter().max_by(|a, b| a.weight.total_cmp(&b.weight))
    }

    /// The weight of the hypotheses of which `claim` holds.
    pub fn chance(&self, claim: impl Fn(&Hypothesis) -> bool) -> f64 {
        self.hypotheses.iter().filter(|hypothesis| claim(hypothesis)).map(|hypothesis| hypothesis.weight).sum()
    }

    pub fn outlook(&self, now: &Moment) -> Outlook {
        let counted = self.hypotheses.iter().filter(|hypothesis| hypothesis.weight > LEAST_TO_COUNT);
        Outlook { forecasts: counted.map(|hypothesis| hypothesis.forecast(now)).collect(), scale: now.scale }
    }

    /// Goes on from what a climb has found, up to and with the reading of `now`.
    pub fn adopt(&mut self, estimates: &[Estimate], now: &Moment) {
        let mut candidates = Vec::new();
        for estimate in estimates {
            add(&mut candidates, &Hypothesis::estimated(estimate, now));
        }
        candidates.sort_by_cached_key(family);
        self.keep_likeliest(&candidates);
        // Its likelihoods are those of the belief that has just been replaced.
        self.review = Review::default();
    }

    /// Takes in a reading. `known_gain` is a head start for the first.
    pub fn learn(&mut self, now: &Moment, known_gain: Option<f64>) {
        let mut candidates = Vec::with_capacity(4 * EARLY_HYPOTHESES);
        if let Some(likeliest) = self.likeliest() {
            for relatives in self.hypotheses.chunk_by(are_relatives) {
                branch(relatives, now, &mut candidates);
            }
            self.doubt(likeliest, now, &mut candidates);
        } else {
            let rate = now.history.mean_rate(now.at - now.period, now.at);
            let first = |(sensor, weight)| Hypothesis::first(sensor, weight, rate, known_gain, now);
            candidates.extend(Sensor::first_guesses().map(first));
        }

        candidates.sort_by_cached_key(family);
        let openness = 1.0 / (self.readings + NOISE_GUESS_WORTH).clamp(1.1, NOISE_MEMORY);
        let before: f64 = candidates.iter().map(|hypothesis| hypothesis.weight).sum();
        let mut likelihood = 0.0;
        for same_sensor in candidates.chunk_by_mut(|a, b| a.sensor == b.sensor) {
            let view = View::new(same_sensor[0].sensor, now);
            for hypothesis in same_sensor {
                let (gain_was_unknown, gain_before) = (hypothesis.gain_is_unknown(), hypothesis.gain());
                hypothesis.learn(&view, now, openness);
                likelihood += hypothesis.weight;
                if gain_was_unknown {
                    // Every order of magnitude of the gain is as likely as the next, which no Gaussian says.
                    hypothesis.weight *= gain_before / hypothesis.gain();
                }
            }
        }
        self.readings += 1.0;
        self.review.note(now, likelihood / before);
        if self.review.latest_shock() > GLITCH_SHOCK {
            // The reading may be a glitch, so what was believed before it lives on for the next to judge.
            let chance = if now.measured < now.last_measured { GLITCH_DOWN } else { GLITCH_UP };
            let total: f64 = candidates.iter().map(|hypothesis| hypothesis.weight).sum();
            candidates.extend(self.hypotheses.iter().map(|old| old.weighed(chance * total)));
            candidates.sort_by_cached_key(family);
        }
        self.keep_likeliest(&candidates);
    }

    /// Adds the doubts that are too costly to have about every family.
    fn doubt(&self, likeliest: &Hypothesis, now: &Moment, candidates: &mut Vec<Hypothesis>) {
        if !likeliest.gain_is_unknown() {
            for sensor in likeliest.sensor.neighbours() {
                let mut shifted = likeliest.weighed(SENSOR_SHIFTS);
                shifted.sensor = sensor;
                add(candidates, &shifted);
            }
        }
        let noise = likeliest.noise(now.last_measured, now.scale);
        // A backlog shows itself by leaving 0 while messages flow.
        let floor = FLOOR * now.scale;
        if now.last_measured < floor && now.measured >= floor && likeliest.shape != Shape::Accumulating {
            let chance = if now.was_flat { FLAT_THEN_ACCUMULATES } else { STARTS_TO_ACCUMULATE };
            let before = Moment { measured: now.last_measured, ..*now };
            for (sensor, weight) in Sensor::first_guesses() {
                let rate = now.seen_by(sensor, now.at);
                if let Some(backlog) = Hypothesis::afresh(sensor, Shape::Accumulating, rate, floor, &before) {
                    add(candidates, &backlog.weighed(chance * weight));
                }
            }
        }
        let rises = now.measured - now.last_measured > RISE * noise;
        if (now.exploring && rises) || self.review.is_troubled() {
            self.review.second_opinions(likeliest.shape, noise, now).for_each(|opinion| add(candidates, &opinion));
        }
    }

    /// Keeps none if nothing explains the reading even faintly, so that the next starts afresh.
    fn keep_likeliest(&mut self, candidates: &[Hypothesis]) {
        let total: f64 = candidates.iter().map(|hypothesis| hypothesis.weight).sum();
        let mut kept = Vec::with_capacity(candidates.len());
        for relatives in candidates.chunk_by(are_relatives) {
            let heaviest = relatives.iter().map(|hypothesis| hypothesis.weight).fold(0.0, f64::max);
            for hypothesis in relatives {
                let rank = hypothesis.weight / total * if hypothesis.weight == heaviest { HEAD_OF_FAMILY } else { 1.0 };
                if rank > LEAST_WEIGHT {
                    kept.push((rank, hypothesis));
                }
            }
        }
        kept.sort_by(|a, b| b.0.total_cmp(&a.0));
        kept.truncate(if self.readings < EARLY_READINGS { EARLY_HYPOTHESES } else { MOST_HYPOTHESES });
        kept.sort_by_key(|(_, hypothesis)| family(hypothesis));

        let total: f64 = kept.iter().map(|(_, hypothesis)| hypothesis.weight).sum();
        self.hypotheses = kept.iter().map(|(_, hypothesis)| **hypothesis).collect();
        for hypothesis in &mut self.hypotheses {
            hypothesis.weight /= total;
        }
    }
}

/// Hypotheses of one family mean the same by their unknowns, so they can be blended.
fn family(hypothesis: &Hypothesis) -> (Sensor, Shape) {
    (hypothesis.sensor, hypothesis.shape)
}

fn are_relatives(a: &Hypothesis, b: &Hypothesis) -> bool {
    family(a) == family(b)
}

/// Adds a family to `candidates`, with all that may have happened to it since the last reading.
fn branch(relatives: &[Hypothesis], now: &Moment, candidates: &mut Vec<Hypothesis>) {
    let (sensor, shape) = family(&relatives[0]);
    let view = View::new(sensor, now);
    for relative in relatives {
        add(candidates, &if relative.step_is_over(&view, now) { relative.settled(&view) } else { *relative });
    }
    if relatives.iter().map(|relative| relative.weight).sum::<f64>() < LEAST_TO_BRANCH {
        return;
    }
    let last_view = View::new(sensor, &Moment { at: now.at - now.elapsed * now.period, ..*now });
    let mut common = relatives[0].settled(&last_view);
    for relative in &relatives[1..] {
        common.absorb(&relative.settled(&last_view));
    }
    let mut suppose = |regime, chance: f64| {
        add(candidates, &common.entering(regime, (chance * now.elapsed).min(0.3), now.scale));
    };
    suppose(Regime::Calm, CALMS_DOWN);
    if shape == Shape::Accumulating {
        return suppose(Regime::Rough, BACKGROUND_STEPS);
    }
    suppose(Regime::Trending, STARTS_A_TREND);
    suppose(Regime::CostTrending, STARTS_A_COST_TREND);
    suppose(Regime::Wandering, STARTS_TO_WANDER);
    suppose(Regime::Rough, TURNS_ROUGH);
    for share in STEP_TIMES {
        let at = view.end - share * now.elapsed * now.period;
        suppose(Regime::BackgroundStepped(at), BACKGROUND_STEPS);
        suppose(Regime::CostStepped(at), COST_STEPS);
    }
}

/// Adds `new`, or blends it into the candidate that tells the same story.
fn add(candidates: &mut Vec<Hypothesis>, new: &Hypothesis) {
    match candidates.iter_mut().rev().find(|old| are_relatives(old, new) && old.regime == new.regime) {
        Some(old) => old.absorb(new),
        None => candidates.push(*new),
    }
}
