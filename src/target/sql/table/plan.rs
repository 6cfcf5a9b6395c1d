//! Sorts a batch into as few statements as have the same effect as its messages one by one.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hasher},
};

use super::{
    layout::Layout,
    row::{Cell, Gaps, RowReader},
};
use crate::{
    api::{OnConflict, OnTombstone},
    connect::{
        Message,
        sql::{Dialect, Value},
    },
    target::sql::{catalog::Missing, kind::Kind, require_fits, selector::Reader},
};

/// A plan ends at either of these, which bound a transaction's time and memory.
const MAX_STEPS: usize = 128;
const MAX_CELLS: usize = 1 << 16;

/// Past this, the server spends more on a row's bytes than on the row.
const LONG_ROW_BYTES: usize = 2 << 10;

pub struct Plan<'a> {
    /// How many leading messages it covers.
    pub messages: usize,
    pub steps: Vec<Step>,
    /// Whether a column or a default that the catalog does not know of yet would be passed over.
    pub trusts_catalog: bool,
    pub gaps: Gaps,
    /// Whether two rows of a step may have keys that only the database holds equal.
    pub has_uncertain_keys: bool,
    width: usize,
    cells: Vec<Cell<'a>>,
}

/// Rows that one statement can write or delete, in order.
pub struct Step {
    pub deletes: bool,
    pub columns: Vec<usize>,
    pub rows: Vec<usize>,
    /// For each column, whether its rows must have it. None has it where NULL does as well.
    shape: Vec<bool>,
}

impl<'a> Plan<'a> {
    /// Ends before the first bad message, and fails if that is the very first.
    pub fn new(layout: &Layout, messages: &'a [Message], partition: i32, max_bytes: usize) -> Result<Self, String> {
        let width = layout.columns().len();
        let messages = &messages[..messages.len().min(MAX_CELLS / width.max(1))];
        let cells = vec![None; messages.len() * width];
        let mut plan = Self {
            messages: 0,
            steps: Vec::new(),
            trusts_catalog: false,
            gaps: Gaps::default(),
            has_uncertain_keys: false,
            width,
            cells,
        };
        let (mut reader, mut rows) = (Reader::new(&messages[0], partition), RowReader::new(layout));
        let mut sorter = Sorter::new(layout);
        for (index, message) in messages.iter().enumerate() {
            let deletes = message.value.is_none();
            if !deletes || layout.on_tombstone == OnTombstone::Delete {
                reader.turn_to(message);
                let row = &mut plan.cells[index * width..][..width];
                let read = if deletes { rows.read_key(&mut reader, row) } else { rows.read(&mut reader, row) };
                match read.and_then(|()| require_fits(size(row), max_bytes)) {
                    Ok(()) => sorter.place(index, row, deletes),
                    Err(cause) if index == 0 => return Err(cause),
                    Err(_) => break,
                }
            }
            plan.messages += 1;
            if sorter.steps.len() == MAX_STEPS {
                break;
            }
        }
        plan.trusts_catalog = rows.left_a_field || sorter.filled_nulls;
        plan.has_uncertain_keys = sorter.met_uncertain_key && plan.messages > 1;
        (plan.steps, plan.gaps) = (sorter.steps, rows.gaps);
        Ok(plan)
    }

    pub fn value(&self, row: usize, column: usize) -> &Value<'a> {
        self.cells[row * self.width + column].as_ref().unwrap_or(&Value::Null)
    }

    /// Whether they are long on average.
    pub fn has_long_rows(&self, step: &Step) -> bool {
        self.fitting(&step.rows, step.rows.len() * LONG_ROW_BYTES) < step.rows.len()
    }

    /// How many of `rows`, and one at least, fit in `max_bytes`.
    pub fn fitting(&self, rows: &[usize], max_bytes: usize) -> usize {
        let mut bytes = 0;
        let fits = |row: &&usize| {
            bytes += size(&self.cells[**row * self.width..][..self.width]);
            bytes <= max_bytes
        };
        rows.iter().take_while(fits).count().max(1)
    }
}

/// The bytes of a row on the wire, with room for each value's type and length.
fn size(row: &[Cell<'_>]) -> usize {
    row.iter().map(|cell| 12 + cell.as_ref().map_or(0, |value| value.as_bytes().len())).sum()
}

/// Puts each row in the earliest step that keeps its effect.
struct Sorter<'l> {
    layout: &'l Layout,
    rows_commute: bool,
    /// The columns for which a missing value and NULL are the same.
    fillable: Vec<bool>,
    filled_nulls: bool,
    met_uncertain_key: bool,
    steps: Vec<Step>,
    last_step_of_key: HashMap<u64, usize>,
    /// No row may go in a step before this one.
    floor: usize,
    shape: Vec<bool>,
}

impl<'l> Sorter<'l> {
    fn new(layout: &'l Layout) -> Self {
        let inserts = layout.on_conflict != OnConflict::Update;
        Self {
            layout,
            rows_commute: layout.rows_commute(),
            fillable: layout.columns().iter().map(|column| inserts && column.when_missing == Missing::Null).collect(),
            filled_nulls: false,
            met_uncertain_key: false,
            steps: Vec::new(),
            last_step_of_key: HashMap::new(),
            floor: 0,
            shape: Vec::new(),
        }
    }

    fn place(&mut self, index: usize, row: &[Cell<'_>], deletes: bool) {
        let layout = self.layout;
        self.shape.clear();
        self.shape.extend(row.iter().zip(&self.fillable).map(|(cell, fillable)| cell.is_some() && !fillable));
        let present = || row.iter().enumerate().filter(|(_, cell)| cell.is_some()).map(|(at, _)| at);
        let (key, is_certain) = identify(layout, row);
        // PostgreSQL changes a row only once in a statement. Should two keys that look different be
        // one, an upsert says so, but the UPDATE of a partial row would pick either.
        let once = layout.dialect == Dialect::Postgres && !deletes && layout.on_conflict == OnConflict::Update;
        let alone = once && !is_certain && layout.is_partial(&present().collect::<Vec<_>>());

        if !(self.rows_commute && is_certain) {
            self.floor = self.floor.max(self.steps.len().saturating_sub(usize::from(!alone)));
        }
        let after_key = key.and_then(|key| self.last_step_of_key.get(&key)).map_or(0, |step| step + usize::from(once));
        let suits = |at: &usize| self.steps[*at].deletes == deletes && self.steps[*at].shape == self.shape;
        let at = (self.floor.max(after_key)..self.steps.len()).find(suits).unwrap_or(self.steps.len());
        if at == self.steps.len() {
            self.steps.push(Step {
                deletes,
                columns: present().collect(),
                rows: Vec::new(),
                shape: self.shape.clone(),
            });
        }
        if !is_certain {
            self.met_uncertain_key = true;
            self.floor = at + usize::from(alone);
        }
        self.last_step_of_key.extend(key.map(|key| (key, at)));

        let step = &mut self.steps[at];
        step.rows.push(index);
        if !present().eq(step.columns.iter().copied()) {
            self.filled_nulls = true;
            step.columns.extend(present());
            step.columns.sort_unstable();
            step.columns.dedup();
        }
    }
}

/// A hash of the row's key, and whether every key that the database holds equal to it has the same.
/// Case and punctuation are left out, since a collation or a UUID's notation may ignore them.
fn identify(layout: &Layout, row: &[Cell<'_>]) -> (Option<u64>, bool) {
    let (mut hasher, mut is_certain) = (DefaultHasher::new(), true);
    for &at in &layout.key {
        let (column, bytes) = (&layout.columns()[at], row[at].as_ref().map(Value::as_bytes).unwrap_or_default());
        if column.is_textual && bytes.is_ascii() {
            let letters = bytes.iter().filter(|byte| byte.is_ascii_alphanumeric());
            letters.for_each(|letter| hasher.write_u8(letter.to_ascii_lowercase()));
        } else {
            hasher.write(bytes);
            is_certain &= column.kind == Kind::Integer;
        }
        hasher.write_u8(0);
    }
    ((!layout.key.is_empty()).then(|| hasher.finish()), is_certain)
}

#[cfg(test)]
mod tests;
