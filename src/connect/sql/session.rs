//! One connection, on which nothing waits longer than the timeout.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt};
use sqlx::{
    Arguments, AssertSqlSafe, Column, Either, Executor, MySqlConnection, PgConnection, Row as _, SqlSafeStr, Statement,
    mysql::MySqlTypeInfo, postgres::PgArguments,
};

use super::{
    Database, Dialect, SqlError, Value,
    value::{mysql_arguments, postgres_arguments},
    watchdog::{Victim, Watchdog},
};

/// The server ends a transaction that is silent for this long, so that a frozen process does not
/// keep its successor waiting.
pub const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// Its length as a parameter, and five words on its shape and type.
const ARRAY_HEADER_BYTES: usize = 24;

/// sqlx starts every session in UTC and month first, which hides what other clients would get: the
/// setting of the role or the database, or else the server's. Only a superuser could read that one,
/// so `log_timezone` stands in for it; `initdb` sets the two alike.
const RESTORE_POSTGRES_SETTINGS: &str = "
    SELECT set_config(name, coalesce(wanted, (
        SELECT substr(setting, length(name) + 2) FROM pg_db_role_setting, unnest(setconfig) setting
        WHERE setting ILIKE name || '=%'
          AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
          AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
        ORDER BY setrole DESC, setdatabase DESC LIMIT 1), current_setting(fallback)), false)
    FROM (VALUES ('TimeZone', $1, 'log_timezone'), ('DateStyle', NULL, 'DateStyle')) AS s (name, wanted, fallback)";

pub(super) enum Wire {
    Postgres(PgConnection),
    MySql(MySqlConnection),
}

/// A row as text.
#[derive(Debug, Default)]
pub struct Row {
    pub names: Vec<String>,
    pub values: Vec<Option<String>>,
}

impl Row {
    /// Empty for NULL.
    pub fn text(&self, column: usize) -> &str {
        self.values.get(column).and_then(Option::as_deref).unwrap_or_default()
    }

    pub fn flag(&self, column: usize) -> bool {
        matches!(self.text(column), "t" | "true" | "1")
    }
}

/// Reads a row of either driver, whose columns are text or came by the text protocol.
macro_rules! text_row {
    ($row:expr) => {{
        let row = $row;
        let text = |column| row.try_get_unchecked::<Option<String>, _>(column).ok().flatten();
        Row {
            names: row.columns().iter().map(|column| column.name().to_owned()).collect(),
            values: (0..row.len()).map(text).collect(),
        }
    }};
}

pub struct Session {
    wire: Wire,
    watchdog: Watchdog,
    version: String,
    max_packet: usize,
    /// sqlx has no other way to name this type without a decimal crate.
    decimal: Option<MySqlTypeInfo>,
    /// The server's settings for one transaction.
    limits: String,
    in_transaction: bool,
}

impl Session {
    pub(super) async fn start(wire: Wire, database: Database) -> Result<Self, SqlError> {
        let watchdog = Watchdog { database, victim: None };
        let (version, limits) = Default::default();
        let mut session =
            Self { wire, watchdog, version, max_packet: usize::MAX, decimal: None, limits, in_transaction: false };
        match session.dialect() {
            Dialect::Postgres => session.start_postgres().await?,
            Dialect::MySql => session.start_mysql().await?,
        }
        Ok(session)
    }

    /// The limits are set for each transaction, which also works behind PgBouncer. A lock is given
    /// up first, because a smaller batch would not help.
    async fn start_postgres(&mut self) -> Result<(), SqlError> {
        let millis = self.timeout().as_millis().min(i32::MAX as u128);
        self.limits = format!(
            "SET LOCAL statement_timeout = {millis}; SET LOCAL lock_timeout = {}; \
             SET LOCAL idle_in_transaction_session_timeout = {}",
            millis / 2,
            IDLE_LIMIT.as_millis(),
        );
        let zone = self.watchdog.database.time_zone().map_or(Value::Null, |zone| Value::text(zone.to_owned()));
        self.rows_without_locks(RESTORE_POSTGRES_SETTINGS, &[zone]).await?;
        let version = self.first_rows("SHOW server_version", 1).await?.pop().unwrap_or_default();
        self.version = format!("PostgreSQL {}", version.text(0));
        Ok(())
    }

    async fn start_mysql(&mut self) -> Result<(), SqlError> {
        let Wire::MySql(connection) = &mut self.wire else { return Ok(()) };
        let facts = connection.fetch_one("SELECT 1.0, VERSION(), @@max_allowed_packet, CONNECTION_ID()");
        let facts = self.watchdog.bound(facts).await?;
        self.decimal = facts.columns().first().map(|column| column.type_info().clone());
        let facts = text_row!(facts);
        self.max_packet = facts.text(2).parse().unwrap_or(self.max_packet);
        let (timeout, number) = (self.timeout(), facts.text(1).split('-').next().unwrap_or_default());
        let is_mariadb = facts.text(1).contains("MariaDB");
        let (product, identify, statement_limit) = if is_mariadb {
            let identify = "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id)";
            ("MariaDB", identify, format!("max_statement_time = {}", timeout.as_secs_f64()))
        } else {
            (
                "MySQL",
                "SELECT @@server_uuid",
                format!("max_execution_time = {}", timeout.as_millis().min(u32::MAX.into())),
            )
        };
        self.version = format!("{product} {number}");
        let server = (identify, self.first_rows(identify, 1).await?.pop().unwrap_or_default().text(0).to_owned());
        let victim = |connection_id| Victim { connection_id, server, times_out_writes: is_mariadb };
        self.watchdog.victim = facts.text(3).parse().ok().map(victim);
        self.limits = format!("SET wait_timeout = {}", IDLE_LIMIT.as_secs());
        // sqlx's handshake adds IGNORE_SPACE to the mode.
        let lock = (timeout.as_secs() / 2).max(1);
        let settings = format!(
            "SET sql_mode = @@GLOBAL.sql_mode, autocommit = 1, {statement_limit}, \
             innodb_lock_wait_timeout = {lock}, lock_wait_timeout = {lock}"
        );
        self.script(&settings).await
    }

    pub fn dialect(&self) -> Dialect {
        self.watchdog.database.dialect()
    }

    pub fn timeout(&self) -> Duration {
        self.watchdog.database.timeout()
    }

    /// Such as `MariaDB 11.4.2`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The most bytes of values in one statement. The server hangs up on more.
    pub fn max_statement_bytes(&self) -> usize {
        self.max_packet - (self.max_packet / 8).min(64 << 10)
    }

    pub async fn begin(&mut self) -> Result<(), SqlError> {
        self.in_transaction = true;
        self.script(&format!("START TRANSACTION; {}", self.limits)).await
    }

    pub async fn begin_read_only(&mut self) -> Result<(), SqlError> {
        self.in_transaction = true;
        self.script(&format!("START TRANSACTION READ ONLY; {}", self.limits)).await
    }

    pub async fn commit(&mut self) -> Result<(), SqlError> {
        self.end("COMMIT").await
    }

    pub async fn rollback(&mut self) -> Result<(), SqlError> {
        self.end("ROLLBACK").await
    }

    async fn end(&mut self, verb: &str) -> Result<(), SqlError> {
        self.in_transaction = false;
        match self.dialect() {
            Dialect::Postgres => self.script(verb).await,
            Dialect::MySql => self.script(&format!("{verb}; SET wait_timeout = DEFAULT")).await,
        }
    }

    /// PostgreSQL's limits hold only in a transaction, so a lone statement gets one. Otherwise each
    /// try that we gave up on would leave a session waiting for its lock.
    async fn enter_limits(&mut self) -> Result<bool, SqlError> {
        let is_alone = self.dialect() == Dialect::Postgres && !self.in_transaction;
        if is_alone {
            self.begin().await?;
        }
        Ok(is_alone)
    }

    async fn leave_limits<T>(&mut self, is_alone: bool, result: Result<T, SqlError>) -> Result<T, SqlError> {
        match &result {
            Ok(_) if is_alone => self.commit().await?,
            Err(error) if is_alone && error.is_refusal() => self.rollback().await?,
            _ => {}
        }
        result
    }

    /// Runs statements as the database's own client would, and discards their rows.
    pub async fn script(&mut self, sql: &str) -> Result<(), SqlError> {
        let sql = AssertSqlSafe(sql);
        match &mut self.wire {
            Wire::Postgres(connection) => self.watchdog.bound(connection.execute(sql)).await.map(drop),
            Wire::MySql(connection) => self.watchdog.bound(connection.execute(sql)).await.map(drop),
        }
    }

    /// Up to `limit` rows of any type, as text. If there may be more, drop the session.
    pub async fn first_rows(&mut self, sql: &str, limit: usize) -> Result<Vec<Row>, SqlError> {
        let sql = AssertSqlSafe(sql);
        let rows = match &mut self.wire {
            Wire::Postgres(connection) => connection.fetch(sql).map_ok(|row| text_row!(row)).boxed(),
            Wire::MySql(connection) => connection.fetch(sql).map_ok(|row| text_row!(row)).boxed(),
        };
        self.watchdog.bound(rows.take(limit).try_collect()).await
    }

    /// The rows of a prepared query whose columns are all text.
    pub async fn rows(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>, SqlError> {
        let is_alone = self.enter_limits().await?;
        let rows = self.fetch(sql, values).await;
        self.leave_limits(is_alone, rows).await
    }

    /// As [`Self::rows`] in one round trip, for a query that cannot wait for a lock.
    pub async fn rows_without_locks(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>, SqlError> {
        if self.watchdog.database.is_pooled() { self.rows(sql, values).await } else { self.fetch(sql, values).await }
    }

    async fn fetch(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<Row>, SqlError> {
        let sql = AssertSqlSafe(sql);
        let rows = match &mut self.wire {
            Wire::Postgres(connection) => {
                let query = sqlx::query_with(sql, postgres_arguments(values)?);
                connection.fetch(query).map_ok(|row| text_row!(row)).boxed()
            }
            Wire::MySql(connection) => {
                let query = sqlx::query_with(sql, mysql_arguments(values, self.decimal.as_ref())?);
                connection.fetch(query).map_ok(|row| text_row!(row)).boxed()
            }
        };
        self.watchdog.bound(rows.try_collect()).await
    }

    /// Runs a prepared statement, and counts the rows that it changed.
    pub async fn execute(&mut self, sql: &Arc<str>, values: &[Value<'_>]) -> Result<u64, SqlError> {
        let is_alone = self.enter_limits().await?;
        let sql = AssertSqlSafe(sql.clone());
        let changed = match &mut self.wire {
            Wire::Postgres(connection) => {
                let query = sqlx::query_with(sql, postgres_arguments(values)?);
                self.watchdog.bound(connection.execute(query)).await.map(|done| done.rows_affected())
            }
            Wire::MySql(connection) => {
                let query = sqlx::query_with(sql, mysql_arguments(values, self.decimal.as_ref())?);
                self.watchdog.bound(connection.execute(query)).await.map(|done| done.rows_affected())
            }
        };
        self.leave_limits(is_alone, changed).await
    }

    /// Runs a PostgreSQL statement whose parameters are arrays of text, and counts its rows.
    pub async fn execute_arrays(&mut self, sql: &str, arrays: &[Vec<Option<&str>>]) -> Result<u64, SqlError> {
        let mut arguments = PgArguments::default();
        let items: usize = arrays.iter().flatten().map(|text| 4 + text.map_or(0, str::len)).sum();
        arguments.reserve(arrays.len(), arrays.len() * ARRAY_HEADER_BYTES + items);
        arrays.iter().try_for_each(|array| arguments.add(array)).map_err(sqlx::Error::Encode)?;
        let done = self.wire.postgres()?.execute(sqlx::query_with(AssertSqlSafe(sql), arguments));
        Ok(self.watchdog.bound(done).await?.rows_affected())
    }

    /// Runs PostgreSQL's `COPY … FROM STDIN`. `fill` appends the next piece, or nothing at the end.
    pub async fn copy(&mut self, sql: &str, mut fill: impl FnMut(&mut Vec<u8>) + Send) -> Result<(), SqlError> {
        let connection = self.wire.postgres()?;
        let copy = async {
            let (mut copy, mut piece) = (connection.copy_in_raw(sql).await?, Vec::new());
            loop {
                piece.clear();
                fill(&mut piece);
                if piece.is_empty() {
                    return copy.finish().await.map(drop);
                }
                copy.send(piece.as_slice()).await?;
            }
        };
        self.watchdog.bound(copy).await
    }

    /// Has the server read one statement without running it.
    pub async fn describe(&mut self, sql: &str) -> Result<Description, SqlError> {
        let is_alone = self.enter_limits().await?;
        let sql = AssertSqlSafe(sql).into_sql_str();
        let description = match &mut self.wire {
            Wire::Postgres(connection) => self.watchdog.bound(connection.prepare(sql)).await.map(|statement| {
                let types = statement.parameters().and_then(Either::left).unwrap_or_default();
                Description {
                    parameters: types.iter().map(|info| info.oid().map(|oid| oid.0)).collect(),
                    columns: statement.columns().iter().map(|column| column.name().to_owned()).collect(),
                }
            }),
            Wire::MySql(connection) => {
                self.watchdog.bound(connection.prepare(sql)).await.map(|statement| Description {
                    parameters: vec![None; statement.parameters().and_then(Either::right).unwrap_or_default()],
                    columns: statement.columns().iter().map(|column| column.name().to_owned()).collect(),
                })
            }
        };
        self.leave_limits(is_alone, description).await
    }
}

pub struct Description {
    /// Each with its type's OID, on PostgreSQL.
    pub parameters: Vec<Option<u32>>,
    pub columns: Vec<String>,
}

impl Wire {
    fn postgres(&mut self) -> Result<&mut PgConnection, SqlError> {
        match self {
            Self::Postgres(connection) => Ok(connection),
            Self::MySql(_) => Err(SqlError::set_up("DatabaseError", "only PostgreSQL takes arrays and COPY")),
        }
    }
}
