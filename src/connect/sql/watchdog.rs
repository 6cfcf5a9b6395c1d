use std::time::Duration;

use sqlx::{AssertSqlSafe, Executor, Row};
use tokio::time::timeout;

use super::{Database, SqlError, session::Wire};

/// How long past the timeout the server's own verdict is awaited.
const GRACE: Duration = Duration::from_secs(2);

/// Gives up on a server that has not enforced the timeout itself.
pub struct Watchdog {
    pub database: Database,
    pub victim: Option<Victim>,
}

/// A connection that only `KILL` stops. MySQL's timeout covers only SELECT, and MariaDB's starts
/// again for each statement of a script.
pub struct Victim {
    pub connection_id: u64,
    /// The query that tells its server from another behind the same address, and the answer.
    pub server: (&'static str, String),
    pub times_out_writes: bool,
}

impl Watchdog {
    pub async fn bound<T>(&self, work: impl Future<Output = sqlx::Result<T>>) -> Result<T, SqlError> {
        let limit = self.database.timeout();
        let patience =
            if self.victim.as_ref().is_none_or(|victim| victim.times_out_writes) { limit + GRACE } else { limit };
        if let Ok(result) = timeout(patience, work).await {
            return Ok(result?);
        }
        let _ = timeout(GRACE, Box::pin(self.kill())).await;
        Err(SqlError::timed_out(limit))
    }

    /// Stops the statement, which would otherwise go on loading the database beside its retry.
    async fn kill(&self) -> Option<()> {
        let Victim { connection_id: id, server: (identify, server), .. } = self.victim.as_ref()?;
        let Wire::MySql(mut connection) = self.database.dial().await.ok()? else { return None };
        let reached: String = connection.fetch_one(*identify).await.ok()?.try_get_unchecked(0).ok()?;
        if reached == *server {
            connection.execute(AssertSqlSafe(format!("KILL {id}"))).await.ok()?;
        }
        Some(())
    }
}
