//! Finds the fields of a JSON message without copying them or reading their numbers.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// The most levels of arrays and objects in a message. MySQL's JSON type has the same limit.
pub const MAX_DEPTH: usize = 100;

const LONG_STRING: usize = 512;

/// One valid JSON value, as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(&'a str);

pub type Fields<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

impl<'a> Json<'a> {
    pub const NULL: Self = Self("null");

    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let raw: &RawValue = serde_json::from_str(text(bytes)?).map_err(|error| format!("not JSON: {error}"))?;
        Self(raw.get()).within(MAX_DEPTH)
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn is_compound(self) -> bool {
        self.0.starts_with(['{', '['])
    }

    /// The text of a string, and `None` for any other value.
    pub fn string(self) -> Result<Option<Cow<'a, str>>, String> {
        match self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if memchr::memchr(b'\\', inner.as_bytes()).is_some() => {
                match serde_json::from_str::<String>(self.0) {
                    Ok(text) => Ok(Some(text.into())),
                    Err(error) => Err(format!("not Unicode text: {error}")),
                }
            }
            inner => Ok(inner.map(Cow::Borrowed)),
        }
    }

    /// The items of an array.
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        let items: Vec<&RawValue> = self.0.starts_with('[').then(|| serde_json::from_str(self.0).ok())??;
        Some(items.into_iter().map(|item| Self(item.get())))
    }

    /// A field of an object, or an item of an array by its index. All of null is null.
    pub fn get(self, name: &str) -> Option<Self> {
        if self == Self::NULL {
            return Some(self);
        }
        if let Some(mut items) = self.items() {
            return items.nth(name.parse().ok()?);
        }
        let mut fields = Fields::new();
        read_fields(self.0.as_bytes(), &mut fields).ok()?;
        find(&fields, name)
    }

    /// A field of an object, whatever the case of its name if none has it exactly.
    pub fn get_in_any_case(self, name: &str) -> Option<Self> {
        let mut fields = Fields::new();
        read_fields(self.0.as_bytes(), &mut fields).ok()?;
        let in_any_case = fields.iter().find(|(field, _)| field.eq_ignore_ascii_case(name));
        find(&fields, name).or(in_any_case.map(|(_, value)| *value))
    }

    fn within(self, levels: usize) -> Result<Self, String> {
        if !self.is_compound() || self.0.bytes().filter(|byte| matches!(byte, b'{' | b'[')).count() <= levels {
            return Ok(self);
        }
        let (mut depth, mut in_string, mut bytes) = (0, false, self.0.bytes());
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => drop(bytes.next()),
                b'"' => in_string = !in_string,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth -= 1,
                _ => {}
            }
            if depth > levels {
                return Err(format!("nested deeper than {MAX_DEPTH} levels"));
            }
        }
        Ok(self)
    }
}

/// Of two fields with one name, the last counts.
pub fn find<'a>(fields: &Fields<'a>, name: &str) -> Option<Json<'a>> {
    fields.iter().rfind(|(field, _)| field == name).map(|(_, value)| *value)
}

/// Replaces `fields` with those of the object in `bytes`.
pub fn read_fields<'a>(bytes: &'a [u8], fields: &mut Fields<'a>) -> Result<(), String> {
    fields.clear();
    let text = text(bytes)?;
    if !text.trim_start().starts_with('{') {
        return Err("not a JSON object".into());
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    let read = reader.deserialize_map(Collector { text, fields }).and_then(|()| reader.end());
    read.map_err(|error| format!("not JSON: {error}"))?;
    fields.iter().try_for_each(|(_, value)| value.within(MAX_DEPTH - 1).map(drop))
}

fn text(bytes: &[u8]) -> Result<&str, String> {
    Ok(str::from_utf8(bytes).map_err(|_| "not UTF-8 text")?.trim_start_matches('\u{feff}'))
}

struct Collector<'f, 'a> {
    text: &'a str,
    fields: &'f mut Fields<'a>,
}

impl<'a> Collector<'_, 'a> {
    /// The value of the field `name`, if it is a long string with nothing to unescape or refuse.
    /// serde_json would look at eight bytes at a time, where these scans use vector instructions.
    fn long_plain_string(&self, name: &Cow<'a, str>) -> Option<Json<'a>> {
        let Cow::Borrowed(name) = name else { return None };
        let after_name = name.as_ptr().addr().checked_sub(self.text.as_ptr().addr())? + name.len();
        let rest = self.text.get(after_name..).filter(|rest| rest.len() > LONG_STRING)?;
        let value = rest.strip_prefix('"')?.trim_ascii_start().strip_prefix(':')?.trim_ascii_start();
        let inner = value.strip_prefix('"')?.as_bytes();
        let length = memchr::memchr2(b'"', b'\\', inner).filter(|&end| end > LONG_STRING && inner[end] == b'"')?;
        let has_no_control = inner[..length].iter().fold(u8::MAX, |least, &byte| least.min(byte)) >= b' ';
        has_no_control.then(|| Json(&value[..length + 2]))
    }
}

impl<'a> Visitor<'a> for Collector<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);
        while let Some(Name(name)) = map.next_key()? {
            let value = match self.long_plain_string(&name) {
                // As bytes, it is passed over with only a search for its end.
                Some(string) => map.next_value::<&[u8]>().map(|_| string)?,
                None => Json(map.next_value::<&RawValue>()?.get()),
            };
            self.fields.push((name, value));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(levels: usize) -> String {
        format!(r#"{{"a":{}"\"[[["{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1))
    }

    #[test]
    fn nesting_is_refused_only_past_the_limit() {
        for (levels, allowed) in [(MAX_DEPTH, true), (MAX_DEPTH + 1, false), (100_000, false)] {
            let text = nested(levels);
            assert_eq!(Json::parse(text.as_bytes()).is_ok(), allowed, "{levels}");
            assert_eq!(read_fields(text.as_bytes(), &mut Fields::new()).is_ok(), allowed, "{levels}");
        }
    }

    #[test]
    fn fields_keep_their_digits_through_a_byte_order_mark_escapes_and_a_line_ending() {
        let mut fields = Fields::new();
        read_fields("\u{feff} {\"n\":1, \"\\u006e\": 0.10000000000000000001 }\r\n".as_bytes(), &mut fields).unwrap();
        assert_eq!(find(&fields, "n").unwrap().as_str(), "0.10000000000000000001");
    }

    #[test]
    fn a_long_string_is_read_and_refused_as_a_short_one_is() {
        for middle in ["", "é", "\\n", "\\\"", "\\x", "\n", "\0", "\"", "\",\"b\":\""] {
            for (before, after) in [(0, 0), (2000, 0), (0, 2000), (2000, 2000)] {
                let value = format!("\"{}{middle}{}\"", "x".repeat(before), "y".repeat(after));
                for start in ["{\"a\":", "{\"\": 1, \"a\" :\n", "{\"\\u0061\":", "{\"a\":\u{c}", "{\"a\""] {
                    let (text, mut fields) = (format!("{start}{value}, \"z\": 1}}"), Fields::new());
                    let read = read_fields(text.as_bytes(), &mut fields).ok().map(|()| find(&fields, "a").unwrap().0);
                    let expected = serde_json::from_str::<std::collections::HashMap<String, &RawValue>>(&text).ok();
                    assert_eq!(read, expected.map(|fields| fields["a"].get()), "{start:?} {middle:?}");
                }
            }
        }
    }

    #[test]
    fn a_second_document_is_not_dropped_silently() {
        assert!(read_fields(b"{\"a\":1}\n{\"a\":2}", &mut Fields::new()).unwrap_err().contains("trailing"));
    }
}
