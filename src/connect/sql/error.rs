//! Sorts a database's errors by what will help: waiting, a smaller batch, another message, or a person.

use std::time::Duration;

use sqlx::{mysql::MySqlDatabaseError, postgres::PgDatabaseError};

use crate::connect::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Passing,
    Timeout,
    /// A value was refused.
    Data,
    /// A unique index already holds such a row.
    Duplicate,
    Syntax,
    /// Also whatever is unknown.
    SetUp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError {
    pub class: Class,
    /// PostgreSQL's SQLSTATE or MySQL's number; empty unless the server spoke.
    pub code: String,
    pub problem: Problem,
}

impl SqlError {
    pub fn new(class: Class, reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { class, code: String::new(), problem: Problem::new(reason, message) }
    }

    pub fn set_up(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self::new(Class::SetUp, reason, message)
    }

    pub fn timed_out(limit: Duration) -> Self {
        Self::new(Class::Timeout, "Timeout", format!("the database did not finish within the timeout of {limit:?}"))
    }

    /// Puts what was being done before the cause.
    #[must_use]
    pub fn during(self, act: &str) -> Self {
        Self { problem: self.problem.during(act), ..self }
    }

    /// Whether the server refused something and is ready for the next statement.
    pub fn is_refusal(&self) -> bool {
        !matches!(self.class, Class::Passing | Class::Timeout)
    }

    pub fn is_missing_table(&self) -> bool {
        self.problem.reason == "TableMissing"
    }
}

impl From<SqlError> for Problem {
    fn from(error: SqlError) -> Self {
        error.problem
    }
}

impl From<sqlx::Error> for SqlError {
    fn from(error: sqlx::Error) -> Self {
        let tls = |cause: &dyn std::fmt::Display| {
            Self::set_up("TlsFailed", format!("TLS failed: {cause}; check tls.caFrom, tls.serverName and tls.certFrom"))
        };
        match error {
            sqlx::Error::Database(error) => {
                let state = error.code().unwrap_or_default();
                let routine = error.try_downcast_ref::<PgDatabaseError>().and_then(PgDatabaseError::routine);
                let is_raised = routine == Some("exec_stmt_raise");
                let (code, (class, reason)) = match error.try_downcast_ref::<MySqlDatabaseError>() {
                    Some(error) => (error.number().to_string(), mysql(error.number(), &state)),
                    // A function may raise any SQLSTATE of its own.
                    None if is_raised && postgres(&state).1 == "DatabaseError" => {
                        (state.to_string(), (Class::Data, "Rejected"))
                    }
                    None => (state.to_string(), postgres(&state)),
                };
                let message = format!("{} (error {code}){}", error.message(), remedy(reason));
                Self { code, ..Self::new(class, reason, message) }
            }
            sqlx::Error::Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
                Some(cause) => tls(cause),
                None => Self::new(Class::Passing, "Unreachable", format!("the connection failed: {error}")),
            },
            sqlx::Error::Tls(cause) => tls(&cause),
            // Its text may quote what the peer sent.
            sqlx::Error::Protocol(_) => Self::new(
                Class::Passing,
                "ProtocolError",
                "the server's answer was not understood; check the URL's scheme and port, and the login method",
            ),
            other => Self::set_up("DatabaseError", other.to_string()),
        }
    }
}

fn remedy(reason: &str) -> &'static str {
    match reason {
        "AuthenticationFailed" => "; check the user name and the password",
        "PermissionDenied" => "; grant it to this user",
        "ReadOnly" => "; waiting for a primary that takes writes",
        _ => "",
    }
}

fn postgres(state: &str) -> (Class, &'static str) {
    match (state.get(..2).unwrap_or_default(), state) {
        (_, "57014") => (Class::Timeout, "Timeout"),
        (_, "25006") => (Class::Passing, "ReadOnly"),
        (_, "53100") => (Class::Passing, "DiskFull"),
        ("40", _) | (_, "55P03" | "55006") => (Class::Passing, "LockConflict"),
        ("08" | "53" | "57" | "58", _) | (_, "25P03" | "25P04") => (Class::Passing, "Unavailable"),
        (_, "23505" | "23P01") => (Class::Duplicate, "Rejected"),
        // P0 is an exception that a trigger or a function raised, and 54 a value past a limit.
        ("21" | "22" | "23" | "27" | "44" | "54" | "P0", _) => (Class::Data, "Rejected"),
        (_, "42601") => (Class::Syntax, "SyntaxError"),
        ("28", _) => (Class::SetUp, "AuthenticationFailed"),
        (_, "42501") => (Class::SetUp, "PermissionDenied"),
        (_, "3D000") => (Class::SetUp, "DatabaseMissing"),
        (_, "42P01" | "3F000") => (Class::SetUp, "TableMissing"),
        _ => (Class::SetUp, "DatabaseError"),
    }
}

fn mysql(number: u16, state: &str) -> (Class, &'static str) {
    match (state.get(..2).unwrap_or_default(), number) {
        // The last two are transactions too large for the binary log's cache or the lock table.
        (_, 1969 | 3024 | 1197 | 1206) => (Class::Timeout, "Timeout"),
        (_, 1290 | 1792 | 1836 | 1874) => (Class::Passing, "ReadOnly"),
        (_, 3 | 1021 | 1114 | 1598 | 3675) => (Class::Passing, "DiskFull"),
        ("40", _) | (_, 1020 | 1205 | 1412 | 1615 | 3101 | 3572) => (Class::Passing, "LockConflict"),
        ("08" | "70", _)
        | (_, 1030 | 1037 | 1038 | 1041 | 1135 | 1180 | 1181 | 1203 | 1226 | 1461 | 1637 | 3100 | 4031) => {
            (Class::Passing, "Unavailable")
        }
        (_, 1062 | 1586) => (Class::Duplicate, "Rejected"),
        // An ambiguous column has the SQLSTATE of a constraint.
        (_, 1052) => (Class::SetUp, "DatabaseError"),
        // 1267, 1270 and 1271 compare a column with text that its character set cannot hold.
        ("22" | "23" | "44" | "45", _)
        | (
            _,
            1118 | 1242 | 1265 | 1267 | 1270 | 1271 | 1300 | 1364 | 1366 | 1369 | 1411 | 1526 | 1644 | 3819 | 3854
            | 3988,
        ) => (Class::Data, "Rejected"),
        (_, 1064 | 1065 | 1149) => (Class::Syntax, "SyntaxError"),
        ("28", _) | (_, 1130 | 1698 | 1820 | 1862 | 3118) => (Class::SetUp, "AuthenticationFailed"),
        (_, 1044 | 1142 | 1143 | 1227 | 1370) => (Class::SetUp, "PermissionDenied"),
        (_, 1046 | 1049) => (Class::SetUp, "DatabaseMissing"),
        (_, 1146) => (Class::SetUp, "TableMissing"),
        _ => (Class::SetUp, "DatabaseError"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_that_is_down_full_read_only_or_locked_is_never_a_message_s_fault() {
        for state in ["57P01", "57P03", "08006", "53100", "53300", "25006", "40P01", "40001", "55P03"] {
            assert_eq!(postgres(state).0, Class::Passing, "{state}");
        }
        let errors = [(1053, "08S01"), (1114, "HY000"), (1290, "HY000"), (1213, "40001"), (1205, "HY000")];
        for (number, state) in errors {
            assert_eq!(mysql(number, state).0, Class::Passing, "{number}");
        }
    }

    #[test]
    fn an_unknown_error_stops_the_drain() {
        assert_eq!(postgres("XX000").0, Class::SetUp);
        assert_eq!(mysql(9999, "HY000").0, Class::SetUp);
    }
}
