//! Says once what is allowed but may be a typing error, such as a field that has no column.

use std::{collections::HashSet, sync::Arc};

use crate::connect::Lock;

/// Messages choose their own field names, so only this many are ever named.
pub const MAX_WARNINGS: usize = 32;

/// Shared by the connections of one target.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Lock<HashSet<String>>>);

impl Warnings {
    pub fn field_has_no_column(&self, field: &str) {
        self.once(format!("the field {field:?} has no column that takes it, and is left out"));
    }

    pub fn selector_found_nothing(&self, selector: &str) {
        self.once(format!("the selector {selector} found nothing in a message; check its spelling"));
    }

    fn once(&self, text: String) {
        let mut given = self.0.lock();
        if given.len() < MAX_WARNINGS && !given.contains(&text) {
            tracing::warn!("{text}");
            given.insert(text);
        }
    }
}
