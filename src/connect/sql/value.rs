use std::borrow::Cow;

use sqlx::{
    Arguments, Encode, MySql, Type,
    encode::IsNull,
    error::BoxDynError,
    mysql::{MySqlArguments, MySqlTypeInfo},
    postgres::PgArguments,
};

/// The most digits of a MySQL DECIMAL.
const MAX_DECIMAL_DIGITS: usize = 65;
const MAX_DECIMAL_PLACES: usize = 30;

/// What is bound to a placeholder.
///
/// PostgreSQL gets every value as text and casts it in the statement. sqlx caches a statement by
/// its text alone, so bind types that varied would be read as one another's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    Text(Cow<'a, str>),
    /// Digits, which MySQL must not compare or add as floating point.
    Number(Cow<'a, str>),
    /// Only for MySQL.
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn integer(number: i64) -> Self {
        Self::Number(number.to_string().into())
    }

    #[must_use]
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Text(text) => Value::text(text.as_ref()),
            Self::Number(digits) => Value::Number(digits.as_ref().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Number(text) => Some(text),
            Self::Null | Self::Bytes(_) => None,
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            other => other.as_str().unwrap_or_default().as_bytes(),
        }
    }

    /// Whether MySQL gets it as a number. One with an exponent, or too long for DECIMAL, goes as text.
    pub fn is_exact_number(&self) -> bool {
        matches!(self, Self::Number(digits) if digits.len() <= MAX_DECIMAL_DIGITS && !digits.contains(['e', 'E']))
    }

    /// The type that MySQL must cast the text of an exact number to, to get what binding it gives.
    pub fn numeric_type(&self) -> Option<Cow<'static, str>> {
        let digits = self.as_str().filter(|_| self.is_exact_number())?;
        Some(if digits.parse::<i64>().is_ok() {
            "SIGNED".into()
        } else if digits.parse::<u64>().is_ok() {
            "UNSIGNED".into()
        } else {
            format!("DECIMAL({MAX_DECIMAL_DIGITS}, {})", places(digits)).into()
        })
    }

    /// Whether MySQL can make this very value from its text.
    pub fn can_be_cast_from_text(&self) -> bool {
        match self {
            Self::Bytes(_) => false,
            Self::Number(digits) => places(digits) <= MAX_DECIMAL_PLACES,
            Self::Null | Self::Text(_) => true,
        }
    }

    fn bind(&self, to: &mut MySqlArguments, decimal: Option<&MySqlTypeInfo>) -> Result<(), BoxDynError> {
        match self {
            Self::Null => to.add(None::<&str>),
            Self::Text(text) => to.add(text.as_ref()),
            Self::Bytes(bytes) => to.add(*bytes),
            Self::Number(digits) => {
                if let Ok(number) = digits.parse::<i64>() {
                    to.add(number)
                } else if let Ok(number) = digits.parse::<u64>() {
                    to.add(number)
                } else {
                    to.add(Typed(digits, decimal.filter(|_| self.is_exact_number())))
                }
            }
        }
    }
}

fn places(digits: &str) -> usize {
    digits.split_once('.').map_or(0, |(_, fraction)| fraction.len())
}

pub(super) fn postgres_arguments(values: &[Value<'_>]) -> sqlx::Result<PgArguments> {
    let mut arguments = PgArguments::default();
    values.iter().try_for_each(|value| arguments.add(value.as_str())).map_err(sqlx::Error::Encode)?;
    Ok(arguments)
}

pub(super) fn mysql_arguments(values: &[Value<'_>], decimal: Option<&MySqlTypeInfo>) -> sqlx::Result<MySqlArguments> {
    let mut arguments = MySqlArguments::default();
    arguments.reserve(values.len(), values.iter().map(|value| 9 + value.as_bytes().len()).sum());
    values.iter().try_for_each(|value| value.bind(&mut arguments, decimal)).map_err(sqlx::Error::Encode)?;
    Ok(arguments)
}

/// Text that is sent under another type.
struct Typed<'a>(&'a str, Option<&'a MySqlTypeInfo>);

impl Type<MySql> for Typed<'_> {
    fn type_info() -> MySqlTypeInfo {
        <str as Type<MySql>>::type_info()
    }
}

impl Encode<'_, MySql> for Typed<'_> {
    fn encode_by_ref(&self, buffer: &mut Vec<u8>) -> Result<IsNull, BoxDynError> {
        <&str as Encode<MySql>>::encode_by_ref(&self.0, buffer)
    }

    fn produces(&self) -> Option<MySqlTypeInfo> {
        self.1.cloned()
    }
}
