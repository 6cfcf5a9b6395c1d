//! Writes a step into PostgreSQL: by COPY where it only inserts short rows, and otherwise from one array for
//! each column, so that any number of rows share one prepared statement.

use super::{
    Attempt, STATEMENT_BYTES,
    layout::Layout,
    plan::{Plan, Step},
};
use crate::{
    api::OnConflict,
    connect::sql::{IDLE_LIMIT, Session, SqlError, Value},
    target::sql::own_rows,
};

/// Fewer rows are not worth COPY's extra round trip.
const MIN_COPY_ROWS: usize = 16;
/// The server reads one piece while the next is written.
const COPY_PIECE_BYTES: usize = 64 << 10;

/// PostgreSQL applies no timeout while COPY waits for data, so a process that froze there would
/// hold its locks for ever. This ends such sessions of this very resource and user, and no others.
pub async fn end_abandoned_copies(session: &mut Session) -> Result<(), SqlError> {
    let sql = "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity
               WHERE application_name = current_setting('application_name') AND application_name LIKE 'gaardrail %'
                 AND usename = session_user AND datname = current_database() AND query LIKE 'COPY %'
                 AND state = 'active' AND wait_event = 'ClientRead' AND query_start < now() - $1::interval";
    let limit = Value::text(format!("{} s", IDLE_LIMIT.as_secs()));
    session.rows(sql, &[limit]).await.map(drop).or_else(|error| if error.is_refusal() { Ok(()) } else { Err(error) })
}

pub async fn write(
    session: &mut Session,
    layout: &Layout,
    plan: &Plan<'_>,
    step: &Step,
    attempt: Attempt,
) -> Result<(), SqlError> {
    let only_inserts = !step.deletes && layout.on_conflict == OnConflict::Fail;
    // The server scans COPY's text twice, byte by byte, so long rows cost it less as arrays.
    let is_worth_copy = || step.rows.len() >= MIN_COPY_ROWS && !plan.has_long_rows(step);
    if only_inserts && attempt == Attempt::First && layout.catalog.takes_copy && is_worth_copy() {
        return copy(session, layout, plan, step).await;
    }
    let sql = if step.deletes { delete(layout, &step.columns) } else { insert(layout, &step.columns, attempt) };
    let mut rows = step.rows.as_slice();
    while !rows.is_empty() {
        let (now, later) = rows.split_at(plan.fitting(rows, STATEMENT_BYTES));
        let array = |&column: &usize| now.iter().map(|&row| plan.value(row, column).as_str()).collect();
        let arrays: Vec<Vec<_>> = step.columns.iter().map(array).collect();
        let written = session.execute_arrays(&sql, &arrays).await?;
        if only_inserts && attempt == Attempt::PastOwnRows && written < now.len() as u64 {
            let has_no_null = arrays.iter().map(|values| values.iter().all(Option::is_some));
            let columns = step.columns.iter().copied().zip(has_no_null);
            let strangers = own_rows::strangers(&layout.catalog, &source(layout, &step.columns), columns);
            own_rows::refuse_strangers(session.execute_arrays(&strangers, &arrays).await?)?;
        }
        rows = later;
    }
    Ok(())
}

async fn copy(session: &mut Session, layout: &Layout, plan: &Plan<'_>, step: &Step) -> Result<(), SqlError> {
    let sql = format!("COPY {} ({}) FROM STDIN", layout.table, layout.list(&step.columns, ", ", |_, name| name.into()));
    let mut rows = step.rows.iter();
    let fill = |piece: &mut Vec<u8>| {
        while piece.len() < COPY_PIECE_BYTES
            && let Some(&row) = rows.next()
        {
            for &column in &step.columns {
                write_field(plan.value(row, column), piece);
                piece.push(b'\t');
            }
            piece.pop();
            piece.push(b'\n');
        }
    };
    session.copy(&sql, fill).await
}

fn write_field(value: &Value<'_>, piece: &mut Vec<u8>) {
    if *value == Value::Null {
        return piece.extend_from_slice(b"\\N");
    }
    let bytes = value.as_bytes();
    // A fold has no early exit, so it is compiled to vector instructions.
    if bytes.iter().fold(0, |found, &byte| found | u8::from(byte == b'\\') | u8::from(byte < b' ')) == 0 {
        return piece.extend_from_slice(bytes);
    }
    for &byte in bytes {
        match byte {
            b'\\' => piece.extend_from_slice(b"\\\\"),
            b'\t' => piece.extend_from_slice(b"\\t"),
            b'\n' => piece.extend_from_slice(b"\\n"),
            b'\r' => piece.extend_from_slice(b"\\r"),
            plain => piece.push(plain),
        }
    }
}

/// The arrays as rows. In the select list they are walked in step, and never stored.
fn source(layout: &Layout, columns: &[usize]) -> String {
    let column = |(&at, number): (&usize, usize)| {
        format!("unnest(${number}::text[])::{} AS {}", layout.columns()[at].cast, layout.names[at])
    };
    format!("SELECT {}", columns.iter().zip(1..).map(column).collect::<Vec<_>>().join(", "))
}

fn same_key(layout: &Layout) -> String {
    layout.list(&layout.key, " AND ", |_, name| format!("t.{name} = s.{name}"))
}

fn delete(layout: &Layout, columns: &[usize]) -> String {
    format!("DELETE FROM {} t USING ({}) s WHERE {}", layout.table, source(layout, columns), same_key(layout))
}

fn insert(layout: &Layout, columns: &[usize], attempt: Attempt) -> String {
    let names = |columns| layout.list(columns, ", ", |_, name| name.into());
    let (table, source, updated) = (&layout.table, source(layout, columns), layout.updated(columns));
    let into = format!("INSERT INTO {table} AS t ({}) OVERRIDING SYSTEM VALUE", names(columns));
    let set = |from: &str| layout.list(&updated, ", ", |_, name| format!("{name} = {from}.{name}"));
    let is_newer = |from: &str| match layout.version.map(|at| &layout.names[at]) {
        Some(version) => format!("(t.{version} IS NULL OR t.{version} <= {from}.{version})"),
        None => "true".into(),
    };
    if attempt == Attempt::UpdateFirst || layout.is_partial(columns) {
        let same_key = same_key(layout);
        let update = if updated.is_empty() {
            String::new()
        } else {
            format!(
                ", u AS (UPDATE {table} t SET {} FROM gaardrail s WHERE {same_key} AND {})",
                set("s"),
                is_newer("s")
            )
        };
        let new_rows = format!("SELECT * FROM gaardrail s WHERE NOT EXISTS (SELECT FROM {table} t WHERE {same_key})");
        return format!("WITH gaardrail AS ({source}){update} {into} {new_rows}");
    }
    let key = names(&layout.key);
    match layout.on_conflict {
        OnConflict::Fail if attempt == Attempt::First => format!("{into} {source}"),
        _ if layout.key.is_empty() => format!("{into} {source} ON CONFLICT DO NOTHING"),
        _ if updated.is_empty() => format!("{into} {source} ON CONFLICT ({key}) DO NOTHING"),
        _ => format!(
            "{into} {source} ON CONFLICT ({key}) DO UPDATE SET {} WHERE {}",
            set("excluded"),
            is_newer("excluded")
        ),
    }
}
