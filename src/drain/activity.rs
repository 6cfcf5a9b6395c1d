//! How the worker pool spends its time, which tells the regulator whether its rate is binding.

use std::sync::Arc;

use tokio::time::Instant;

use crate::{api::LimitedBy, connect::Lock};

/// Written by the pool, and read by whoever needs it.
#[derive(Clone)]
pub struct Activity(Arc<Lock<Ledger>>);

struct Ledger {
    state: State,
    since: Instant,
    totals: Totals,
}

#[derive(Clone, Copy)]
pub struct State {
    pub held_by: LimitedBy,
    pub busy_workers: usize,
    pub workers: usize,
}

/// Running totals; times are in seconds. Subtract two to describe a period.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    waiting_for_rate: f64,
    waiting_for_workers: f64,
    waiting_for_messages: f64,
    failing: f64,
    blocked: f64,
    pub busy_worker_time: f64,
    pub worker_time: f64,
    pub pushes: u64,
}

impl Activity {
    pub fn new() -> Self {
        let state = State { held_by: LimitedBy::QueueEmpty, busy_workers: 0, workers: 0 };
        Self(Arc::new(Lock::new(Ledger { state, since: Instant::now(), totals: Totals::default() })))
    }

    pub fn enter(&self, state: State) {
        self.update(|ledger| ledger.state = state);
    }

    pub fn count_push(&self) {
        self.update(|ledger| ledger.totals.pushes += 1);
    }

    pub fn totals(&self) -> Totals {
        self.update(|ledger| ledger.totals)
    }

    fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.0.lock();
        let Ledger { state, since, totals } = &mut *ledger;
        let now = Instant::now();
        let elapsed = (now - std::mem::replace(since, now)).as_secs_f64();
        *match state.held_by {
            LimitedBy::Workers => &mut totals.waiting_for_workers,
            LimitedBy::QueueEmpty => &mut totals.waiting_for_messages,
            LimitedBy::TargetErrors => &mut totals.failing,
            LimitedBy::BadMessage => &mut totals.blocked,
            _ => &mut totals.waiting_for_rate,
        } += elapsed;
        totals.busy_worker_time += elapsed * state.busy_workers as f64;
        totals.worker_time += elapsed * state.workers as f64;
        change(&mut ledger)
    }
}

impl Totals {
    /// What held the drain back since `before`. One message that had to wait makes the rate
    /// binding, unless the target was failing for longer than that.
    pub fn held_by(&self, before: &Self) -> LimitedBy {
        let (rate, failing) = (self.waiting_for_rate - before.waiting_for_rate, self.failing - before.failing);
        if rate > failing {
            return LimitedBy::Controller;
        }
        [
            (LimitedBy::TargetErrors, failing),
            (LimitedBy::BadMessage, self.blocked - before.blocked),
            (LimitedBy::Workers, self.waiting_for_workers - before.waiting_for_workers),
            (LimitedBy::QueueEmpty, self.waiting_for_messages - before.waiting_for_messages),
        ]
        .into_iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(LimitedBy::QueueEmpty, |(reason, _)| reason)
    }
}
