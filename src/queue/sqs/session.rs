//! One spell of consuming. Tasks of its own fetch, delete and renew, so that a caller may drop
//! `receive` at any moment, or not call it for hours.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    client::{BATCH, Client, POLL, is_fifo},
    custody::Custody,
    message::Received,
};
use crate::{
    connect::{Assignment, Lock, Message, Origin, Problem},
    queue::{Run, Want},
};

/// The longest that a delete waits for its batch to fill, and how often loans are looked at.
const TICK: Duration = Duration::from_millis(100);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const LEAVE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Session {
    client: Arc<Client>,
    visibility: Duration,
    pub state: Lock<State>,
    changed: Notify,
    deletable: Notify,
    /// Held for a round of deletes, so that leaving lets the one under way finish.
    deleting: tokio::sync::Mutex<()>,
    pub ended: CancellationToken,
}

pub struct State {
    pub custody: Custody,
    /// A failed fetch that `receive` has not yet returned.
    unreported: Option<Problem>,
    fetch_problem: Option<Problem>,
    delete_problem: Option<Problem>,
    renew_problem: Option<Problem>,
}

impl State {
    pub fn problem(&self) -> Option<Problem> {
        [&self.delete_problem, &self.renew_problem, &self.fetch_problem].into_iter().flatten().next().cloned()
    }
}

impl Session {
    pub fn start(client: Arc<Client>, visibility: Duration) -> Arc<Self> {
        let origin = Origin { topic_id: client.url.clone(), ..Origin::default() };
        let custody = Custody::new(origin, is_fifo(&client.url));
        let state = State { custody, unreported: None, fetch_problem: None, delete_problem: None, renew_problem: None };
        let session = Arc::new(Self {
            client,
            visibility,
            state: Lock::new(state),
            changed: Notify::new(),
            deletable: Notify::new(),
            deleting: tokio::sync::Mutex::default(),
            ended: CancellationToken::new(),
        });
        let keeper = session.clone();
        tokio::spawn(async move {
            keeper
                .ended
                .run_until_cancelled(async { tokio::join!(keeper.keep_deleting(), keeper.keep_renewing()) })
                .await
        });
        session
    }

    /// `None` once the session has ended.
    pub async fn receive(self: &Arc<Self>, want: Want<'_>) -> Option<Result<Run, Problem>> {
        let next = async {
            loop {
                let changed = self.changed.notified();
                if let Some(received) = self.try_receive(want) {
                    return received;
                }
                changed.await;
            }
        };
        self.ended.run_until_cancelled(next).await
    }

    fn try_receive(self: &Arc<Self>, want: Want<'_>) -> Option<Result<Run, Problem>> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        // While deletes fail, whatever else is pushed would be pushed again.
        if let Some(problem) = state.unreported.take().or_else(|| state.delete_problem.clone()) {
            return Some(Err(problem));
        }
        let run = state.custody.take(want, now);
        while let Some(count) = state.custody.request(want, run.is_none(), now) {
            tokio::spawn(self.clone().fetch(count));
        }
        run.map(Ok)
    }

    async fn fetch(self: Arc<Self>, count: usize) {
        let asked_at = Instant::now();
        let fetched = self.client.receive(count, self.visibility).await;
        // They were hidden by the end of the poll at the latest, however long the reply then took.
        let hidden_until = Instant::now().min(asked_at + POLL) + self.visibility;
        if fetched.as_ref().is_ok_and(Vec::is_empty) {
            // A server that does not wait must not be polled in a tight loop.
            tokio::time::sleep_until(asked_at + TICK).await;
        }
        let mut state = self.state.lock();
        state.fetch_problem = fetched.as_ref().err().cloned();
        state.unreported = fetched.as_ref().err().cloned();
        let received = fetched.into_iter().flatten().filter_map(|each| Received::new(each, is_fifo(&self.client.url)));
        state.custody.admit(count, received.collect(), hidden_until, Instant::now());
        self.changed.notify_waiters();
    }

    pub fn acknowledge(&self, from: &Assignment, messages: &[Message]) {
        if self.state.lock().custody.acknowledge(from, messages) {
            self.deletable.notify_one();
        }
    }

    async fn keep_deleting(&self) {
        loop {
            let _ = timeout(TICK, self.deletable.notified()).await;
            let deleted = self.delete_done().await;
            self.state.lock().delete_problem = deleted.clone().err();
            if deleted.is_err() {
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// A FIFO queue's batches go one by one, so that a crash never leaves a gap in a group.
    async fn delete_done(&self) -> Result<(), Problem> {
        let _round = self.deleting.lock().await;
        let most = if is_fifo(&self.client.url) { BATCH } else { 10 * BATCH };
        let mut left = self.state.lock().custody.done.len();
        while left > 0 {
            let receipts: Vec<_> = self.state.lock().custody.done.iter().take(most).cloned().collect();
            let deleted = join_all(receipts.chunks(BATCH).map(|batch| self.client.delete(batch))).await;
            deleted.into_iter().collect::<Result<(), _>>()?;
            self.state.lock().custody.done.drain(..receipts.len());
            self.changed.notify_waiters();
            left = left.saturating_sub(receipts.len());
        }
        Ok(())
    }

    async fn keep_renewing(&self) {
        loop {
            sleep(TICK).await;
            let now = Instant::now();
            let hoarded = self.state.lock().custody.hoarded(now);
            let due = self.state.lock().custody.due(now + self.visibility * 2 / 3);
            let renewals = due.chunks(BATCH).map(async |batch| {
                let receipts: Vec<_> = batch.iter().map(|renewal| renewal.receipt.clone()).collect();
                let lapsed = self.client.hide(&receipts, self.visibility).await?;
                self.state.lock().custody.renewed(batch, &lapsed, now + self.visibility);
                Ok(())
            });
            let (renewed, ()) = tokio::join!(join_all(renewals), self.give_back(&hoarded));
            let problem = renewed.into_iter().find_map(Result::err);
            self.state.lock().renew_problem.clone_from(&problem);
            if problem.is_some() {
                sleep(RETRY_PAUSE).await;
            } else if !hoarded.is_empty() {
                self.changed.notify_waiters();
            }
        }
    }

    /// A failure is harmless: the messages show again when their timeout ends.
    async fn give_back(&self, receipts: &[String]) {
        join_all(receipts.chunks(BATCH).map(|batch| self.client.hide(batch, Duration::ZERO))).await;
    }

    pub async fn leave(&self) {
        let mut unfinished = self.state.lock().custody.surrender();
        let settle = async {
            let deleted = self.delete_done().await;
            self.ended.cancel();
            loop {
                let changed = self.changed.notified();
                if !self.state.lock().custody.is_fetching() {
                    break;
                }
                changed.await;
            }
            unfinished.extend(self.state.lock().custody.surrender());
            self.give_back(&unfinished).await;
            deleted
        };
        if !matches!(timeout(LEAVE_TIMEOUT, settle).await, Ok(Ok(()))) {
            tracing::warn!("left SQS without settling, so the last messages may be delivered again");
        }
        self.ended.cancel();
    }
}
