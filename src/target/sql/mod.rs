//! MySQL, MariaDB and PostgreSQL, by three ways in: `table`, `statement` and `executeBody`.

mod atomicity;
mod body;
mod catalog;
mod json;
mod kind;
mod offsets;
mod on_duplicate;
mod own_rows;
mod plain_insert;
mod selector;
mod series;
mod signature;
mod statement;
mod table;
mod transaction;
mod types;
mod warnings;

use std::time::Duration;

use async_trait::async_trait;

use self::{
    body::Body,
    offsets::Offsets,
    statement::Statement,
    table::Table,
    transaction::{Stop, Transaction},
    warnings::Warnings,
};
use super::{Batch, Connection, Fault, Pushed, Target};
use crate::{
    api::{self, Guarantee},
    connect::{
        Context, Problem,
        sql::{Class, Database, Dialect, Session, SqlError},
    },
};

const DEFAULT_ROWS: usize = 4096;
const DEFAULT_STATEMENTS: usize = 500;

/// A batch that goes message by message is committed where it stands after this long, so that its
/// locks are held briefly.
const LONG_TRANSACTION: Duration = Duration::from_millis(500);

/// One way into the database.
#[async_trait]
trait Writer: Send + Sync {
    /// Begins, writes and commits at least one leading message of the batch, and counts them.
    async fn write(&mut self, transaction: &mut Transaction<'_>) -> Result<usize, Stop>;

    /// Why its work might not commit and roll back as one, if there is a reason.
    async fn obstacle_to_atomicity(&self, session: &mut Session) -> Result<Option<String>, SqlError>;

    fn describe(&self) -> String;
}

pub struct Sql {
    spec: api::SqlTarget,
    guarantee: Guarantee,
    database: Database,
    warnings: Warnings,
}

impl Sql {
    pub fn new(spec: &api::SqlTarget, guarantee: Guarantee, context: &Context) -> Result<Self, Problem> {
        Ok(Self {
            spec: spec.clone(),
            guarantee,
            database: Database::new(spec.endpoint(), context)?,
            warnings: Warnings::default(),
        })
    }

    async fn open(&self) -> Result<SqlConnection, SqlError> {
        let mut session = self.database.connect().await?;
        let writer: Box<dyn Writer> = match (&self.spec.table, &self.spec.statement) {
            (Some(table), _) => Box::new(Table::prepare(&mut session, table, self.warnings.clone()).await?),
            (None, Some(sql)) => {
                Box::new(Statement::prepare(&mut session, sql, &self.spec.args, self.warnings.clone()).await?)
            }
            (None, None) if self.spec.execute_body && self.guarantee == Guarantee::AtLeastOnce => {
                Box::new(Body::default())
            }
            (None, None) => {
                return Err(SqlError::set_up(
                    "InvalidSpec",
                    "set table or statement, or executeBody without exactlyOnce",
                ));
            }
        };
        let offsets = (self.guarantee == Guarantee::ExactlyOnce).then(|| Offsets::new(session.dialect()));
        let mut obstacle = None;
        if offsets.is_some() || session.dialect() == Dialect::MySql {
            obstacle = writer.obstacle_to_atomicity(&mut session).await?;
        }
        if offsets.is_some() {
            if obstacle.is_none() && Offsets::exist(&mut session).await? {
                obstacle = atomicity::of_tables(&mut session, None, |table| table == offsets::TABLE).await?;
            }
            if let Some(obstacle) = obstacle {
                let message = format!("exactlyOnce needs transactional tables and statements, and {obstacle}");
                return Err(SqlError::set_up("NotTransactional", message));
            }
        }
        Ok(SqlConnection { session, writer, offsets, rolls_back: obstacle.is_none() })
    }
}

#[async_trait]
impl Target for Sql {
    async fn connect(&self) -> Result<Box<dyn Connection>, Problem> {
        Ok(Box::new(self.open().await?))
    }

    async fn check(&self) -> Result<String, Problem> {
        let SqlConnection { mut session, writer, offsets, .. } = self.open().await?;
        let read_only = match session.dialect() {
            Dialect::Postgres => "SHOW transaction_read_only",
            Dialect::MySql => "SELECT @@read_only",
        };
        let read_only =
            session.first_rows(read_only, 2).await?.iter().any(|row| !["0", "off", "OFF"].contains(&row.text(0)));
        if read_only {
            return Err(Problem::new(
                "ReadOnly",
                format!("{} is read-only; point the URL at the primary", self.database),
            ));
        }
        let mut line = format!("{} at {}; {}", session.version(), self.database, writer.describe());
        if offsets.is_some() && !Offsets::exist(&mut session).await? {
            line += "; gaardrail_offsets is missing, and will be created if this user may";
        }
        Ok(line)
    }

    fn batch_limit(&self, requested: Option<usize>) -> usize {
        requested.unwrap_or(match (&self.spec.table, &self.spec.statement) {
            (Some(_), _) => DEFAULT_ROWS,
            (None, Some(_)) => DEFAULT_STATEMENTS,
            (None, None) => 1,
        })
    }
}

struct SqlConnection {
    session: Session,
    writer: Box<dyn Writer>,
    offsets: Option<Offsets>,
    /// If not, messages go one by one: a batch that failed halfway would repeat its first half.
    rolls_back: bool,
}

#[async_trait]
impl Connection for SqlConnection {
    async fn push(&mut self, batch: Batch<'_>) -> Result<Pushed, Fault> {
        let batch = if self.rolls_back { batch } else { Batch { messages: &batch.messages[..1], ..batch } };
        let mut transaction = Transaction::new(&mut self.session, batch, self.offsets.as_ref());
        let stop = match self.writer.write(&mut transaction).await {
            Ok(count) => return Ok(Pushed::Confirmed(count)),
            // A message that was dealt with before is not judged again.
            Err(stop @ Stop::Malformed(_)) => transaction.refuse_if_stored().await.err().unwrap_or(stop),
            Err(stop) => stop,
        };
        if !matches!(&stop, Stop::Failed(error) if !error.is_refusal()) {
            transaction.rollback().await.map_err(fault)?;
        }
        match stop {
            Stop::AlreadyStoredBelow(offset) => Ok(Pushed::AlreadyStoredBelow(offset)),
            Stop::Malformed(reason) => Err(Fault::Malformed(reason)),
            Stop::NotOwned => Err(Fault::NotOwned),
            Stop::Failed(error) => Err(fault(error)),
        }
    }
}

fn fault(SqlError { class, problem, .. }: SqlError) -> Fault {
    match class {
        Class::Passing => Fault::Passing { problem, retry_after: None },
        Class::Timeout => Fault::Timeout(problem),
        Class::Data | Class::Duplicate => Fault::Rejected(problem.message),
        Class::Syntax | Class::SetUp => Fault::SetUp(problem),
    }
}

/// Refuses a message that the server would hang up on, which would look like a passing error for ever.
fn require_fits(bytes: usize, limit: usize) -> Result<(), String> {
    if bytes > limit {
        return Err(format!("its {bytes} bytes do not fit in the server's max_allowed_packet"));
    }
    Ok(())
}
