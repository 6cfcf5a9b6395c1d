//! `statement`: the user's own SQL, once for each message.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use tokio::time::Instant;

use super::{
    LONG_TRANSACTION, Writer, atomicity,
    kind::Kind,
    own_rows::OwnRows,
    require_fits,
    selector::{Reader, Selector},
    series::Series,
    signature::Signature,
    transaction::{Stop, Transaction},
    types,
    warnings::Warnings,
};
use crate::{
    api,
    connect::sql::{
        Dialect, Session, SqlError, Value,
        lexer::{self, Token},
    },
    target::Batch,
};

/// A smaller batch goes one message at a time, since a series makes the server plan afresh.
const MIN_SERIES_BATCH: usize = 24;
/// Nothing can stop a series at [`LONG_TRANSACTION`], so it is at most this many times the messages
/// that have shown the pace.
const SERIES_GROWTH: usize = 6;

pub struct Statement {
    sql: Arc<str>,
    arguments: Arguments,
    signature: Signature,
    /// `sql` as it is sent for the current signature.
    marked: Arc<str>,
    own_rows: OwnRows,
}

struct Arguments {
    list: Vec<Argument>,
    max_bytes: usize,
    warnings: Warnings,
}

struct Argument {
    name: String,
    selector: Selector,
    kind: Kind,
}

impl Statement {
    pub async fn prepare(
        session: &mut Session,
        sql: &str,
        args: &[api::Selector],
        warnings: Warnings,
    ) -> Result<Self, SqlError> {
        let sql = sql.trim_start_matches('\u{feff}');
        let described = session.describe(sql).await.map_err(|error| error.during("cannot prepare the statement"))?;
        let count = described.parameters.len();
        if count != args.len() {
            let message = format!("the statement has {count} placeholders, and args has {} selectors", args.len());
            return Err(SqlError::set_up("ArgsMismatch", message));
        }
        let selectors: Vec<Selector> = args.iter().map(Selector::from).collect();
        let (kinds, expressions): (Vec<_>, Vec<_>) = match session.dialect() {
            Dialect::Postgres => {
                let oids: Vec<_> = described.parameters.iter().map(|oid| oid.unwrap_or_default().to_string()).collect();
                let wanted: Vec<_> = oids.iter().map(|oid| (oid.as_str(), "-1")).collect();
                let types = types::postgres(session, &wanted).await?.into_iter().zip(1..);
                types.map(|(to, number)| (to.kind, format!("(${number}::text::{})", to.cast))).unzip()
            }
            Dialect::MySql => {
                let expression = |selector: &Selector| match selector {
                    Selector::Timestamp => "FROM_UNIXTIME(CAST(? AS SIGNED) * 0.001)",
                    _ => "?",
                };
                selectors.iter().map(|selector| (Kind::AsWritten, expression(selector).to_owned())).unzip()
            }
        };
        let list = args.iter().zip(selectors).zip(kinds);
        let list = list.map(|((name, selector), kind)| Argument { name: name.0.clone(), selector, kind }).collect();
        let sql: Arc<str> = with_expressions(sql, session.dialect(), &expressions).into();
        Ok(Self {
            arguments: Arguments { list, max_bytes: session.max_statement_bytes(), warnings },
            signature: Signature::default(),
            marked: sql.clone(),
            own_rows: OwnRows::default(),
            sql,
        })
    }
}

impl Arguments {
    /// The values of each message before the first bad one. It fails if that is the very first.
    fn bind_leading<'a>(&self, batch: Batch<'a>) -> Result<Vec<Vec<Value<'a>>>, String> {
        let mut reader = Reader::new(&batch.messages[0], batch.from.partition);
        let mut bound = vec![self.bind(&mut reader)?];
        bound.extend(batch.messages[1..].iter().map_while(|message| {
            reader.turn_to(message);
            self.bind(&mut reader).ok()
        }));
        Ok(bound)
    }

    /// A missing part is NULL, unless the value has none of the fields that are asked of it.
    fn bind<'a>(&self, reader: &mut Reader<'a>) -> Result<Vec<Value<'a>>, String> {
        let mut values = Vec::with_capacity(self.list.len());
        let (mut asked, mut found) = (false, false);
        for Argument { name, selector, kind } in &self.list {
            let datum = reader.select(selector)?;
            if matches!(selector, Selector::Value(_)) && reader.message.value.is_some() {
                (asked, found) = (true, found || datum.is_some());
            }
            if datum.is_none() && reader.message.value.is_some() {
                self.warnings.selector_found_nothing(name);
            }
            let value = datum.map_or(Ok(Value::Null), |datum| kind.fit(datum));
            values.push(value.map_err(|cause| format!("{name} is {cause}"))?);
        }
        if asked && !found {
            return Err("the value has none of the fields in args".into());
        }
        require_fits(values.iter().map(|value| value.as_bytes().len()).sum(), self.max_bytes)?;
        Ok(values)
    }
}

#[async_trait]
impl Writer for Statement {
    async fn write(&mut self, transaction: &mut Transaction<'_>) -> Result<usize, Stop> {
        let Self { sql, arguments, signature, marked, own_rows } = self;
        let dialect = transaction.session.dialect();
        let mut sql_for = |values: &[Value<'_>]| {
            if dialect == Dialect::MySql && signature.follow(values) {
                *marked = signature.mark(sql).into();
            }
            marked.clone()
        };
        let bound = arguments.bind_leading(transaction.batch).map_err(Stop::Malformed)?;
        let started = Instant::now();
        transaction.begin(bound.len()).await?;
        let first = sql_for(&bound[0]);
        if let Err(error) = transaction.session.execute(&first, &bound[0]).await {
            return own_rows.pass(transaction, &first, &bound[0], error).await;
        }

        let (session, mut written) = (&mut *transaction.session, 1);
        let mut series = (bound.len() >= MIN_SERIES_BATCH).then(|| Series::new(sql, session)).flatten();
        while written < bound.len() && started.elapsed() < LONG_TRANSACTION {
            let rest = &bound[written..];
            let in_time = &rest[..series_length(written, started.elapsed(), session.timeout()).min(rest.len())];
            if let Some(series) = &mut series
                && let count @ 3.. = series.fitting(in_time)
            {
                series.run(session, &rest[..count]).await?;
                written += count;
            } else {
                session.execute(&sql_for(&rest[0]), &rest[0]).await?;
                written += 1;
            }
        }
        transaction.commit(written).await
    }

    async fn obstacle_to_atomicity(&self, session: &mut Session) -> Result<Option<String>, SqlError> {
        atomicity::of_statement(session, &self.sql).await
    }

    fn describe(&self) -> String {
        format!("the statement is valid, with {} placeholders", self.arguments.list.len())
    }
}

/// How many more messages should end in time, at the pace of those `written`. The whole series shares
/// one `timeout`.
fn series_length(written: usize, elapsed: Duration, timeout: Duration) -> usize {
    let time_left = LONG_TRANSACTION.saturating_sub(elapsed).min(timeout / 4);
    ((written as f64 * time_left.div_duration_f64(elapsed)) as usize).min(written * SERIES_GROWTH)
}

/// Puts each expression in the place of its placeholder.
fn with_expressions(sql: &str, dialect: Dialect, expressions: &[String]) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (token, at) in lexer::tokens(sql, dialect) {
        if let Token::Placeholder(index) = token
            && let Some(expression) = expressions.get(index)
        {
            result.extend([&sql[copied..at.start], expression]);
            copied = at.end;
        }
    }
    result + &sql[copied..]
}
