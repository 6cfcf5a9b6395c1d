//! The rate-limited worker pool.
//!
//! One task receives messages and spends credit, so that each tick's credit goes to one batch. It
//! receives only when a worker is free, so what is held in memory does not grow with the backlog.

mod dispatcher;
mod workers;

use std::{sync::Arc, time::Duration};

use tokio::sync::watch;

use self::dispatcher::Dispatcher;
use super::{
    Shared,
    activity::{Activity, State},
    conditions::Check,
};
use crate::{
    api::{Blocked, Delivery, LimitedBy},
    connect::Problem,
    queue::Queue,
    target::Target,
};

/// How long pushes in flight may take when an edit replaces the queue or suspends the drain.
const EDIT_GRACE: Duration = Duration::from_secs(30);

/// What the control loop asks of the pool.
#[derive(Clone, Default)]
pub struct Settings {
    pub rate: f64,
    pub burst: Option<u32>,
    pub workers: usize,
    pub delivery: Delivery,
    /// `None` while nothing is to be consumed.
    pub queue: Option<Arc<dyn Queue>>,
    pub target: Option<Arc<dyn Target>>,
    /// Set to stop: how long pushes in flight may still take.
    pub stop: Option<Duration>,
}

/// What the pool tells the control loop.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub target: Check,
    pub receive_problem: Option<Problem>,
    pub dead_letter_problem: Option<Problem>,
    pub blocked: Vec<Blocked>,
}

pub struct Pool {
    pub shared: Arc<Shared>,
    pub settings: watch::Receiver<Settings>,
    pub health: watch::Sender<Health>,
    pub activity: Activity,
}

impl Pool {
    pub async fn run(mut self) {
        loop {
            let settings = self.settings.borrow_and_update().clone();
            if settings.stop.is_some() || self.settings.has_changed().is_err() {
                return;
            }
            let held_by = if settings.target.is_none() { LimitedBy::TargetErrors } else { LimitedBy::QueueEmpty };
            self.activity.enter(State { held_by, busy_workers: 0, workers: settings.workers });
            if let (Some(queue), Some(target)) = (settings.queue.clone(), settings.target.clone()) {
                Dispatcher::new(&mut self, settings, queue.clone(), target).run().await;
                queue.leave().await;
                self.health.send_replace(Health::default());
            } else {
                drop(settings);
                let _ = self.settings.changed().await;
            }
        }
    }
}
