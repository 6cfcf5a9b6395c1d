//! Runs one statement for many messages in two round trips, since the driver cannot pipeline.
//!
//! The first binds all of their values, as text, to variables of the session. The second is a script
//! with an `EXECUTE` for each message, which names only those variables. The server runs them in
//! order and stops at the first error, just as if they had been sent one by one.

use std::fmt::Write;

use super::signature::Signature;
use crate::connect::sql::{Dialect, Session, SqlError, Value, lexer};

/// The server keeps each variable for as long as the session lasts.
const MAX_VARIABLES: usize = 1024;
const MAX_BYTES: usize = 256 << 10;
/// More than a value adds to either round trip, beside its own bytes.
const BYTES_PER_VALUE: usize = 96;

/// The statements that `PREPARE` takes on both databases, if they exist there.
const PREPARABLE: [&str; 7] = ["delete", "insert", "merge", "replace", "select", "update", "with"];

/// Lasts for one transaction, since the next may get another session from a pooler.
pub struct Series<'a> {
    sql: &'a str,
    dialect: Dialect,
    max_bytes: usize,
    is_prepared: bool,
    signature: Signature,
}

impl<'a> Series<'a> {
    /// `None` for a statement that cannot be run this way.
    pub fn new(sql: &'a str, session: &Session) -> Option<Self> {
        let dialect = session.dialect();
        let verb = lexer::words(sql, dialect).next()?;
        PREPARABLE.iter().any(|preparable| preparable.eq_ignore_ascii_case(verb)).then(|| Self {
            sql,
            dialect,
            max_bytes: MAX_BYTES.min(session.max_statement_bytes()),
            is_prepared: false,
            signature: Signature::default(),
        })
    }

    /// How many of the leading messages, each given by its values, fit in one series.
    pub fn fitting(&self, messages: &[Vec<Value<'_>>]) -> usize {
        let (mut variables, mut bytes) = (0, 0);
        let fits = |values: &&Vec<Value<'_>>| {
            variables += values.len().max(1);
            bytes += values.iter().map(|value| value.as_bytes().len()).sum::<usize>();
            variables <= MAX_VARIABLES
                && bytes + variables * BYTES_PER_VALUE <= self.max_bytes
                && (self.dialect == Dialect::Postgres || values.iter().all(Value::can_be_cast_from_text))
        };
        messages.iter().take_while(fits).count()
    }

    pub async fn run(&mut self, session: &mut Session, messages: &[Vec<Value<'_>>]) -> Result<(), SqlError> {
        let script = match self.dialect {
            Dialect::Postgres => self.postgres(session, messages).await?,
            Dialect::MySql => self.mysql(session, messages).await?,
        };
        self.is_prepared = true;
        session.script(&script).await
    }

    /// Binds the values, and gives the script.
    async fn postgres(&self, session: &mut Session, messages: &[Vec<Value<'_>>]) -> Result<String, SqlError> {
        let mut script = String::new();
        if !self.is_prepared {
            if !session.rows("SELECT name FROM pg_prepared_statements WHERE name = 'gaardrail'", &[]).await?.is_empty()
            {
                script += "DEALLOCATE gaardrail;";
            }
            // The statement may end in a comment.
            let _ = write!(script, "PREPARE gaardrail AS {}\n;", self.sql);
        }
        // As one statement, the whole block is stopped by the server's timeout.
        script += "DO $block$ BEGIN ";
        let mut texts = Vec::new();
        for values in messages {
            let arguments = values.iter().map(|value| {
                // A setting cannot hold NULL.
                let Some(text) = value.as_str() else { return "NULL".to_owned() };
                texts.push(Some(text));
                format!("current_setting('gaardrail.v{}')", texts.len())
            });
            let _ = write!(script, "EXECUTE $${}$$;", execute("(", arguments, ")"));
        }
        script += "END $block$";
        let bind = "SELECT count(set_config('gaardrail.v' || n, v, true)) FROM unnest($1) WITH ORDINALITY AS s (v, n)";
        session.execute_arrays(bind, &[texts]).await?;
        Ok(script)
    }

    /// Binds the values, and gives the script. Numbers too are bound as text, for [`Signature`]'s reason.
    async fn mysql(&mut self, session: &mut Session, messages: &[Vec<Value<'_>>]) -> Result<String, SqlError> {
        let (mut texts, mut casts, mut script) = (Vec::new(), Vec::new(), String::new());
        for (index, values) in messages.iter().enumerate() {
            if self.signature.follow(values) || (index == 0 && !self.is_prepared) {
                script += "PREPARE gaardrail FROM @gaardrail;";
            }
            let arguments = values.iter().map(|value| {
                let at = texts.len();
                texts.push(value.as_str().map_or(Value::Null, Value::text));
                let Some(kind) = value.numeric_type() else { return format!("@gaardrail_{at}") };
                casts.push(format!("@gaardrail_n{at} = CAST(@gaardrail_{at} AS {kind})"));
                format!("@gaardrail_n{at}")
            });
            let _ = write!(script, "{};", execute(" USING ", arguments, ""));
        }
        // In powers of two, so that few statements need preparing.
        texts.resize(texts.len().next_power_of_two(), Value::Null);
        let variables: Vec<_> = (0..texts.len()).map(|at| format!("@gaardrail_{at} = ?")).collect();
        if !self.is_prepared {
            session.execute(&"SET @gaardrail = ?".into(), &[Value::text(self.sql)]).await?;
        }
        session.execute(&format!("SET {}", variables.join(", ")).into(), &texts).await?;
        Ok(if casts.is_empty() { script } else { format!("SET {};{script}", casts.join(", ")) })
    }
}

fn execute(open: &str, arguments: impl Iterator<Item = String>, close: &str) -> String {
    let arguments = arguments.collect::<Vec<_>>().join(",");
    if arguments.is_empty() { "EXECUTE gaardrail".into() } else { format!("EXECUTE gaardrail{open}{arguments}{close}") }
}
