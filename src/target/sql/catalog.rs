//! What the database says of the table.

use super::{kind::Kind, types};
use crate::connect::sql::{Dialect, Row, Session, SqlError, Value, lexer};

/// The table by its name as written, or else as PostgreSQL would fold it.
const POSTGRES_TABLE: &str = "
    SELECT c.oid::text, nspname::text, relname::text,
           (relkind IN ('r', 'p') AND NOT relhasrules AND NOT row_security_active(c.oid))::text,
           (relkind NOT IN ('r', 'p') OR relhasrules OR EXISTS (
               SELECT FROM pg_trigger WHERE tgrelid = c.oid AND (NOT tgisinternal OR tgconstrrelid = c.oid)))::text,
           has_any_column_privilege(c.oid, 'INSERT')::text,
           (has_any_column_privilege(c.oid, 'UPDATE') AND has_any_column_privilege(c.oid, 'SELECT'))::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = coalesce(to_regclass($1), to_regclass(lower($1)))";

/// The defaults behind a view are not in the catalog, so they may be anything.
const POSTGRES_COLUMNS: &str = "
    SELECT attname::text, atttypid::text, atttypmod::text, (attnotnull OR typnotnull)::text,
           (atthasdef OR typdefault IS NOT NULL OR relkind NOT IN ('r', 'p'))::text, attidentity::text,
           (pg_get_expr(adbin, adrelid) LIKE 'nextval(%')::text, (typcategory IN ('S', 'E') OR typname = 'uuid')::text
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_class c ON c.oid = attrelid
    LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum";

const POSTGRES_INDEXES: &str = "
    SELECT indexrelid::text, attname::text, (indisunique AND indisvalid AND indimmediate AND indpred IS NULL)::text
    FROM pg_index CROSS JOIN unnest(indkey) WITH ORDINALITY AS k (number, place)
    LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number
    WHERE indrelid = $1::oid AND (indisunique OR indisexclusion) AND place <= indnkeyatts ORDER BY indexrelid";

/// Any DDL on the table gives one of these catalog rows a new `xmin`.
const POSTGRES_FINGERPRINT: &str = "
    SELECT concat(c.oid, ' ', c.xmin, array(SELECT xmin FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
                  array(SELECT xmin FROM pg_index WHERE indrelid = c.oid))
    FROM pg_class c WHERE c.oid = (SELECT to_regclass($1))";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catalog {
    pub schema: Option<String>,
    pub name: String,
    /// Those that can be written, so no generated ones.
    pub columns: Vec<Column>,
    pub unique_indexes: Vec<Index>,
    /// Whether a trigger, a rule or a reference to itself lets one row's write affect another's.
    pub rows_interact: bool,
    /// Whether COPY does just what INSERT would.
    pub takes_copy: bool,
    pub grants: Grants,
}

/// What this user may do, where the catalog says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grants {
    pub insert: bool,
    pub update: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub when_missing: Missing,
    /// Whether two ASCII values can be equal only if their letters and digits are.
    pub is_textual: bool,
    /// See [`types::PostgresType`].
    pub cast: String,
    pub stored: String,
}

/// What an insert does when it is given no value for a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Null,
    Default,
    Sequence,
    /// A sequence, and no update may set it: `GENERATED ALWAYS AS IDENTITY`.
    Identity,
    Fails,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    pub columns: Vec<String>,
    /// Whether it covers whole columns of all rows at all times, so that an upsert can rely on it.
    pub is_plain: bool,
}

impl Catalog {
    /// Reads `orders`, `sales.orders` or `"my.schema"."Orders"`.
    pub async fn read(session: &mut Session, name: &str) -> Result<Self, SqlError> {
        let dialect = session.dialect();
        let parts: Vec<_> = if name.contains(['"', '`']) {
            lexer::words(name, dialect).collect()
        } else {
            name.splitn(2, '.').collect()
        };
        let (schema, name) = match parts[..] {
            [schema, name] => (Some(schema), name),
            [name] => (None, name),
            _ => (None, name),
        };
        match dialect {
            Dialect::Postgres => postgres(session, &qualified(dialect, schema, name)).await,
            Dialect::MySql => mysql(session, schema, name).await,
        }
    }

    pub fn quoted(&self, dialect: Dialect) -> String {
        qualified(dialect, self.schema.as_deref(), &self.name)
    }

    /// Cheap to read, and changes when the table does. `None` if this user may not read it.
    pub async fn fingerprint(&self, session: &mut Session) -> Result<Option<String>, SqlError> {
        let table = self.quoted(session.dialect());
        let fingerprint = match session.dialect() {
            Dialect::Postgres => {
                let rows = session.rows_without_locks(POSTGRES_FINGERPRINT, &[Value::text(table)]).await;
                rows.map(|rows| rows.first().map(|row| row.text(0).to_owned()))
            }
            Dialect::MySql => mysql_definition(session, &table).await,
        };
        fingerprint.or_else(|error| if error.is_refusal() { Ok(None) } else { Err(error) })
    }

    /// The column of this name, in whatever case if none has it exactly.
    pub fn position(&self, name: &str) -> Option<usize> {
        let find = |same: fn(&str, &str) -> bool| self.columns.iter().position(|column| same(&column.name, name));
        find(|a, b| a == b).or_else(|| find(str::eq_ignore_ascii_case))
    }
}

fn qualified(dialect: Dialect, schema: Option<&str>, name: &str) -> String {
    schema.into_iter().chain([name]).map(|part| dialect.quote(part)).collect::<Vec<_>>().join(".")
}

async fn postgres(session: &mut Session, name: &str) -> Result<Catalog, SqlError> {
    let table = session.rows(POSTGRES_TABLE, &[Value::text(name)]).await?.pop().ok_or_else(|| {
        SqlError::set_up("TableMissing", format!("table {name} does not exist; create it, or correct table.name"))
    })?;
    let oid = [Value::text(table.text(0))];
    let rows = session.rows(POSTGRES_COLUMNS, &oid).await?;
    let wanted: Vec<_> = rows.iter().map(|row| (row.text(1), row.text(2))).collect();
    let columns = rows.iter().zip(types::postgres(session, &wanted).await?).map(|(row, of_type)| Column {
        name: row.text(0).to_owned(),
        kind: of_type.kind,
        when_missing: match row.text(5) {
            "a" => Missing::Identity,
            identity if identity == "d" || row.flag(6) => Missing::Sequence,
            _ if row.flag(4) => Missing::Default,
            _ if row.flag(3) => Missing::Fails,
            _ => Missing::Null,
        },
        is_textual: row.flag(7),
        cast: of_type.cast,
        stored: of_type.stored,
    });
    let parts = session.rows(POSTGRES_INDEXES, &oid).await?;
    Ok(Catalog {
        schema: Some(table.text(1).to_owned()),
        name: table.text(2).to_owned(),
        columns: columns.collect(),
        unique_indexes: indexes(&parts, 0, 1, |part| part.flag(2)),
        takes_copy: table.flag(3),
        rows_interact: table.flag(4),
        grants: Grants { insert: table.flag(5), update: table.flag(6) },
    })
}

async fn mysql(session: &mut Session, schema: Option<&str>, name: &str) -> Result<Catalog, SqlError> {
    let table = qualified(Dialect::MySql, schema, name);
    let rows = session.first_rows(&format!("SHOW FULL COLUMNS FROM {table}"), usize::MAX).await?;
    let definition = match mysql_definition(session, &table).await {
        Err(error) if error.is_refusal() => None,
        definition => definition?,
    };
    let defines = |text: String| definition.as_ref().is_some_and(|definition| definition.contains(&text));
    let columns = rows.iter().filter(|row| !row.text(6).contains(" GENERATED")).map(|row| {
        // MariaDB's JSON is text with a constraint.
        let is_json = defines(format!("json_valid({})", Dialect::MySql.quote(row.text(0))));
        Column {
            name: row.text(0).to_owned(),
            kind: if is_json { Kind::Json } else { types::mysql_kind(row.text(1)) },
            when_missing: match row.values.get(5) {
                _ if row.text(6).contains("auto_increment") => Missing::Sequence,
                Some(Some(_)) => Missing::Default,
                _ if row.text(3) == "NO" => Missing::Fails,
                _ => Missing::Null,
            },
            is_textual: ["char", "varchar", "varbinary", "uuid"].iter().any(|text| row.text(1).starts_with(text)),
            cast: String::new(),
            stored: String::new(),
        }
    });
    let mut parts = session.first_rows(&format!("SHOW INDEX FROM {table}"), usize::MAX).await?;
    parts.retain(|part| !part.flag(1));
    let triggers = "SELECT trigger_name FROM information_schema.triggers
                    WHERE event_object_schema = coalesce(?, DATABASE()) AND event_object_table = ?";
    let triggers = session.rows(triggers, &[schema.map_or(Value::Null, Value::text), Value::text(name)]).await?;
    let refers_to_itself = defines(format!("REFERENCES {}", Dialect::MySql.quote(name)));
    Ok(Catalog {
        schema: schema.map(str::to_owned),
        name: name.to_owned(),
        columns: columns.collect(),
        unique_indexes: indexes(&parts, 2, 4, |part| part.text(7).is_empty()),
        rows_interact: !triggers.is_empty() || refers_to_itself || definition.is_none(),
        takes_copy: false,
        // MySQL says so when a statement is prepared.
        grants: Grants { insert: true, update: true },
    })
}

/// Without the table's options, whose AUTO_INCREMENT moves with every row.
async fn mysql_definition(session: &mut Session, table: &str) -> Result<Option<String>, SqlError> {
    let rows = session.first_rows(&format!("SHOW CREATE TABLE {table}"), 2).await?;
    Ok(rows.first().and_then(|row| row.text(1).split("\n)").next()).map(str::to_owned))
}

/// Groups rows that each name an index and one of its columns.
fn indexes(parts: &[Row], index: usize, column: usize, is_plain: fn(&Row) -> bool) -> Vec<Index> {
    let indexes = parts.chunk_by(|a, b| a.text(index) == b.text(index)).map(|parts| Index {
        columns: parts.iter().map(|part| part.text(column).to_owned()).collect(),
        is_plain: parts.iter().all(is_plain),
    });
    indexes.collect()
}
