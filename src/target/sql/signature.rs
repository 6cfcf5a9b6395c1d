//! Keeps MySQL from reading text as a number.
//!
//! Once a placeholder of a prepared statement has had a number, the server converts whatever text it
//! gets later: `"007"` is stored as `7`. So each mix of numbers and text needs a statement of its own.

use crate::connect::sql::Value;

/// For each placeholder, whether its latest value other than NULL was a number.
#[derive(Default)]
pub struct Signature(Vec<bool>);

impl Signature {
    /// Takes in the next message's values, and says whether they need another statement.
    pub fn follow(&mut self, values: &[Value<'_>]) -> bool {
        self.0.resize(values.len(), false);
        let mut has_changed = false;
        for (was_number, value) in self.0.iter_mut().zip(values).filter(|(_, value)| **value != Value::Null) {
            has_changed |= std::mem::replace(was_number, value.is_exact_number()) != *was_number;
        }
        has_changed
    }

    /// `sql` behind a comment that tells it apart, since the driver keeps statements by their text.
    pub fn mark(&self, sql: &str) -> String {
        let letters: String = self.0.iter().map(|&is_number| if is_number { 'n' } else { 't' }).collect();
        format!("/* {letters} */ {sql}")
    }
}
