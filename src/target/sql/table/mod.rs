//! `table`: JSON messages as rows, many to a statement.

mod layout;
mod mysql;
mod plan;
mod postgres;
mod row;

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use self::{layout::Layout, plan::Plan, row::Gaps};
use super::{
    Writer, atomicity,
    catalog::Catalog,
    own_rows,
    transaction::{Stop, Transaction},
    warnings::Warnings,
};
use crate::{
    api::{self, OnConflict},
    connect::sql::{Class, Dialect, Session, SqlError},
};

/// The most bytes of values in a statement of several rows. With more, PostgreSQL gives the memory for
/// its copies of them back to the system after each statement, and pays for it again in the next.
const STATEMENT_BYTES: usize = 256 << 10;

/// A CHECK, a trigger, a domain or the partitions refused a row: PostgreSQL's codes, then MySQL's.
const REFUSED_AS_NEW: [&str; 7] = ["23502", "23514", "P0001", "1526", "1644", "3819", "4025"];

/// How long the table is taken to be unchanged while every field finds a column and nothing fails.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Attempt {
    First,
    /// An insert passes over a row that equals its message, which must have been redelivered.
    PastOwnRows,
    /// Rows that exist are updated without being offered as new ones, whose defaults may break a
    /// constraint that the row itself keeps.
    UpdateFirst,
}

pub struct Table {
    spec: api::Table,
    layout: Layout,
    fingerprint: Option<String>,
    checked_at: Instant,
    warnings: Warnings,
}

impl Table {
    pub async fn prepare(session: &mut Session, spec: &api::Table, warnings: Warnings) -> Result<Self, SqlError> {
        let dialect = session.dialect();
        match dialect {
            Dialect::Postgres => postgres::end_abandoned_copies(session).await?,
            Dialect::MySql => mysql::prepare_session(session).await?,
        }
        let layout = Layout::new(spec, Catalog::read(session, &spec.name).await?, dialect)?;
        if dialect == Dialect::MySql {
            mysql::verify_grants(session, &layout).await?;
        }
        Ok(Self { spec: spec.clone(), layout, fingerprint: None, checked_at: Instant::now(), warnings })
    }

    /// Reads the catalog again if the table may have changed, and says whether it had.
    async fn refresh(&mut self, session: &mut Session) -> Result<bool, SqlError> {
        self.checked_at = Instant::now();
        let fingerprint = self.layout.catalog.fingerprint(session).await?;
        if fingerprint.is_some() && fingerprint == self.fingerprint {
            return Ok(false);
        }
        let catalog = Catalog::read(session, &self.spec.name).await?;
        let has_changed = catalog != self.layout.catalog;
        self.layout = Layout::new(&self.spec, catalog, session.dialect())?;
        self.fingerprint = fingerprint;
        Ok(has_changed)
    }

    fn warn_of(&self, gaps: &Gaps) {
        for field in &gaps.fields {
            self.warnings.field_has_no_column(field);
        }
        for (_, selector) in self.spec.columns.values().enumerate().filter(|(at, _)| gaps.selectors.contains(at)) {
            self.warnings.selector_found_nothing(&selector.0);
        }
    }

    async fn commit(&self, transaction: &mut Transaction<'_>, plan: &Plan<'_>) -> Result<usize, Stop> {
        match self.attempt(transaction, plan, Attempt::First).await {
            Err(Stop::Failed(conflict))
                if conflict.class == Class::Duplicate && self.layout.on_conflict == OnConflict::Fail =>
            {
                transaction.rollback().await?;
                self.attempt(transaction, plan, Attempt::PastOwnRows)
                    .await
                    .map_err(|stop| own_rows::verdict(conflict, stop))
            }
            Err(Stop::Failed(refusal)) if REFUSED_AS_NEW.contains(&refusal.code.as_str()) && self.may_update(plan) => {
                transaction.rollback().await?;
                self.attempt(transaction, plan, Attempt::UpdateFirst).await
            }
            result => result,
        }
    }

    /// Whether [`Attempt::UpdateFirst`] is safe, and could end otherwise than the first.
    fn may_update(&self, plan: &Plan<'_>) -> bool {
        let layout = &self.layout;
        layout.meets_rows_by_key()
            && !plan.has_uncertain_keys
            && plan.steps.iter().any(|step| !step.deletes && step.columns.len() < layout.columns().len())
    }

    async fn attempt(
        &self,
        transaction: &mut Transaction<'_>,
        plan: &Plan<'_>,
        attempt: Attempt,
    ) -> Result<usize, Stop> {
        transaction.begin(plan.messages).await?;
        for step in &plan.steps {
            match self.layout.dialect {
                Dialect::Postgres => postgres::write(transaction.session, &self.layout, plan, step, attempt).await?,
                Dialect::MySql => mysql::write(transaction.session, &self.layout, plan, step, attempt).await?,
            }
        }
        transaction.commit(plan.messages).await
    }
}

#[async_trait]
impl Writer for Table {
    /// No field is passed over and no message is blamed on the word of a stale catalog.
    async fn write(&mut self, transaction: &mut Transaction<'_>) -> Result<usize, Stop> {
        let (batch, max_bytes) = (transaction.batch, transaction.session.max_statement_bytes());
        loop {
            let plan = Plan::new(&self.layout, batch.messages, batch.from.partition, max_bytes);
            let is_in_doubt = plan.as_ref().ok().is_none_or(|plan| plan.trusts_catalog);
            if (is_in_doubt || self.checked_at.elapsed() > TRUSTED_FOR) && self.refresh(transaction.session).await? {
                continue;
            }
            let plan = plan.map_err(Stop::Malformed)?;
            self.warn_of(&plan.gaps);
            let result = self.commit(transaction, &plan).await;
            if !matches!(&result, Err(Stop::Failed(error)) if error.is_refusal()) {
                return result;
            }
            transaction.rollback().await?;
            if !self.refresh(transaction.session).await? {
                return result;
            }
        }
    }

    async fn obstacle_to_atomicity(&self, session: &mut Session) -> Result<Option<String>, SqlError> {
        let catalog = &self.layout.catalog;
        atomicity::of_tables(session, catalog.schema.as_deref(), |table| table.eq_ignore_ascii_case(&catalog.name))
            .await
    }

    fn describe(&self) -> String {
        let verb = if self.layout.on_conflict == OnConflict::Update { "upserted" } else { "inserted" };
        format!("rows will be {verb} into {}, which has {} columns", self.spec.name, self.layout.columns().len())
    }
}
