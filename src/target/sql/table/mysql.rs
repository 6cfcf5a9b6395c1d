//! Writes a step into MySQL or MariaDB, by prepared statements of many rows.
//!
//! LOAD DATA LOCAL and INSERT IGNORE are not used: they turn a bad value into a warning.

use std::sync::Arc;

use super::{
    Attempt, STATEMENT_BYTES,
    layout::Layout,
    plan::{Plan, Step},
};
use crate::{
    api::OnConflict,
    connect::sql::{Session, SqlError},
    target::sql::{
        catalog::Missing,
        on_duplicate::{OnDuplicate, explain},
    },
};

/// Far below the protocol's 65,535: the server keeps memory for each.
const MAX_PLACEHOLDERS: usize = 1024;
/// Above this, statements come in powers of two, so that few need preparing.
const MAX_EXACT_ROWS: usize = 16;
/// Less text is not worth the two round trips of a change of character set.
const MIN_ASCII_BYTES: usize = 128 << 10;

/// Whatever the server's own mode, a value that does not fit is an error, and an id of 0 is 0.
pub async fn prepare_session(session: &mut Session) -> Result<(), SqlError> {
    let mode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ZERO_DATE,NO_ZERO_IN_DATE,ERROR_FOR_DIVISION_BY_ZERO";
    session.script(&format!("SET sql_mode = '{mode}', time_zone = '+00:00'")).await
}

/// The server checks grants when it prepares.
pub async fn verify_grants(session: &mut Session, layout: &Layout) -> Result<(), SqlError> {
    let mut columns = layout.key.clone();
    columns.extend(layout.version.filter(|version| !layout.key.contains(version)));
    if columns.is_empty() {
        let required = layout.columns().iter().position(|column| column.when_missing == Missing::Fails);
        columns.extend(required.or(layout.columns().len().checked_sub(1)));
    }
    let sql = Template::insert(layout, &columns, Attempt::First, session).with_rows(1);
    session.describe(&sql).await.map(drop)
}

pub async fn write(
    session: &mut Session,
    layout: &Layout,
    plan: &Plan<'_>,
    step: &Step,
    attempt: Attempt,
) -> Result<(), SqlError> {
    if !step.deletes && (attempt == Attempt::UpdateFirst || layout.is_partial(&step.columns)) {
        return write_partial(session, layout, plan, step).await;
    }
    let mut template = if step.deletes {
        Template::delete(layout, &step.columns)
    } else {
        Template::insert(layout, &step.columns, attempt, session)
    };
    if !(is_long_ascii(plan, step) && template.with_rows(1).is_ascii()) {
        return write_rows(session, &template, plan, step).await;
    }
    // The server escapes each bound value for its logs, even if they are off, and that is a third of
    // its work on long text unless each character is known to be one byte. The comment keeps these
    // prepared statements apart from those that get UTF-8.
    template.head.insert_str(0, "/* ascii */ ");
    session.script("SET character_set_client = ascii").await?;
    let written = write_rows(session, &template, plan, step).await;
    if written.as_ref().err().is_none_or(SqlError::is_refusal) {
        session.script("SET character_set_client = utf8mb4").await?;
    }
    written
}

fn is_long_ascii(plan: &Plan<'_>, step: &Step) -> bool {
    let is_ascii = |&row: &usize| step.columns.iter().all(|&at| plan.value(row, at).as_bytes().is_ascii());
    plan.has_long_rows(step)
        && plan.fitting(&step.rows, MIN_ASCII_BYTES) < step.rows.len()
        && step.rows.iter().all(is_ascii)
}

async fn write_rows(session: &mut Session, template: &Template, plan: &Plan<'_>, step: &Step) -> Result<(), SqlError> {
    let max_bytes = STATEMENT_BYTES.min(session.max_statement_bytes());
    let (mut rows, mut values, mut prepared) = (step.rows.as_slice(), Vec::new(), (0, Arc::from("")));
    while !rows.is_empty() {
        let most = rows.len().min(MAX_PLACEHOLDERS / step.columns.len()).max(1);
        let fitting = plan.fitting(&rows[..most], max_bytes);
        let (now, later) = rows.split_at(if fitting <= MAX_EXACT_ROWS { fitting } else { 1 << fitting.ilog2() });
        if prepared.0 != now.len() {
            prepared = (now.len(), template.with_rows(now.len()));
        }
        values.clear();
        values.extend(now.iter().flat_map(|&row| step.columns.iter().map(move |&at| plan.value(row, at).borrowed())));
        session.execute(&prepared.1, &values).await.map_err(explain)?;
        rows = later;
    }
    Ok(())
}

/// Updates rows that could not stand as new ones. One that is not there yet is left to INSERT to judge.
async fn write_partial(session: &mut Session, layout: &Layout, plan: &Plan<'_>, step: &Step) -> Result<(), SqlError> {
    let (table, updated) = (&layout.table, layout.updated(&step.columns));
    let equal = |columns, separator| layout.list(columns, separator, |_, name| format!("{name} = ?"));
    let same_key = equal(&layout.key, " AND ");
    let is_newer =
        layout.list(layout.version.as_slice(), "", |_, name| format!(" AND ({name} IS NULL OR {name} <= ?)"));
    let update = format!("UPDATE {table} SET {} WHERE {same_key}{is_newer}", equal(&updated, ", ")).into();
    let find = format!("SELECT '' FROM {table} WHERE {same_key} FOR UPDATE");
    let insert = Template::insert(layout, &step.columns, Attempt::First, session).with_rows(1);
    let update_columns = [&updated, &layout.key, layout.version.as_slice()].concat();
    for &row in &step.rows {
        let values = |columns: &[usize]| columns.iter().map(|&at| plan.value(row, at).borrowed()).collect::<Vec<_>>();
        let changed = !updated.is_empty() && session.execute(&update, &values(&update_columns)).await? > 0;
        if !changed && session.rows(&find, &values(&layout.key)).await?.is_empty() {
            session.execute(&insert, &values(&step.columns)).await.map_err(explain)?;
        }
    }
    Ok(())
}

/// A statement for any number of rows.
struct Template {
    head: String,
    row: String,
    tail: String,
}

impl Template {
    fn with_rows(&self, count: usize) -> Arc<str> {
        format!("{}{}{}", self.head, vec![self.row.as_str(); count].join(","), self.tail).into()
    }

    fn new(head: String, columns: &[usize], tail: String) -> Self {
        Self { head, row: format!("({})", vec!["?"; columns.len()].join(",")), tail }
    }

    fn delete(layout: &Layout, columns: &[usize]) -> Self {
        let names = layout.list(columns, ", ", |_, name| name.into());
        Self::new(format!("DELETE FROM {} WHERE ({names}) IN (", layout.table), columns, ")".into())
    }

    fn insert(layout: &Layout, columns: &[usize], attempt: Attempt, session: &Session) -> Self {
        let table = &layout.table;
        let head = format!("INSERT INTO {table} ({}) VALUES ", layout.list(columns, ", ", |_, name| name.into()));
        let on_duplicate = OnDuplicate::new(&layout.catalog, session);
        let tail = match (layout.on_conflict, attempt) {
            (OnConflict::Fail, Attempt::First | Attempt::UpdateFirst) => String::new(),
            (OnConflict::Fail, Attempt::PastOwnRows) => on_duplicate.pass_equal_row(columns),
            (OnConflict::Update | OnConflict::Ignore, _) => {
                let may_meet_another_key = layout.has_other_unique_index && !layout.key.is_empty();
                let mut assignments =
                    Vec::from_iter(may_meet_another_key.then(|| on_duplicate.insist_on_key(&layout.key)));
                assignments
                    .extend(layout.updated(columns).into_iter().map(|at| on_duplicate.update(at, layout.version)));
                if assignments.is_empty() {
                    assignments.push(on_duplicate.keep(columns[0]));
                }
                on_duplicate.clause(&assignments)
            }
        };
        Self::new(head, columns, tail)
    }
}
