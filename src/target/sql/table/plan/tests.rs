use std::collections::{BTreeMap, BTreeSet};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::target::sql::catalog::{Catalog, Column, Grants, Index};

const KEYS: [&str; 6] = ["a", "A", "b", "c", "e", "é"];

/// The table `(id, x, y DEFAULT 'default', v)`, keyed by `id`.
fn layout(dialect: Dialect, spec: &serde_json::Value, rows_interact: bool) -> Layout {
    let column = |name: &str, kind, when_missing| {
        let (cast, stored) = Default::default();
        Column { name: name.into(), is_textual: kind == Kind::Text, kind, when_missing, cast, stored }
    };
    let catalog = Catalog {
        schema: None,
        name: "t".into(),
        columns: vec![
            column("id", Kind::Text, Missing::Fails),
            column("x", Kind::Text, Missing::Null),
            column("y", Kind::Text, Missing::Default),
            column("v", Kind::Integer, Missing::Null),
        ],
        unique_indexes: vec![Index { columns: vec!["id".into()], is_plain: true }],
        rows_interact,
        takes_copy: true,
        grants: Grants { insert: true, update: true },
    };
    Layout::new(&serde_json::from_value(spec.clone()).unwrap(), catalog, dialect).unwrap()
}

fn upsert() -> Layout {
    layout(Dialect::Postgres, &json!({"name": "t", "key": ["id"]}), false)
}

fn message(key: &str, value: Option<&str>) -> Message {
    Message {
        key: Some(key.to_owned().into()),
        value: value.map(|value| value.to_owned().into()),
        ..Message::default()
    }
}

/// A database whose collation ignores case and accents.
#[derive(Debug, Default, PartialEq)]
struct Model {
    rows: BTreeMap<String, [Option<String>; 4]>,
    /// The order of all writes, which a trigger would see.
    log: Vec<String>,
}

impl Model {
    fn push(&mut self, layout: &Layout, mut messages: &[Message]) {
        while !messages.is_empty() {
            let plan = Plan::new(layout, messages, 0, usize::MAX).unwrap();
            for step in &plan.steps {
                for &row in &step.rows {
                    self.apply(layout, step, |column| plan.value(row, column).as_str().map(str::to_owned));
                }
                let keys: BTreeSet<_> = step.rows.iter().map(|&row| plan.value(row, 0).as_str()).collect();
                let updates = !step.deletes && layout.on_conflict == OnConflict::Update;
                assert!(keys.len() == step.rows.len() || !updates || layout.dialect == Dialect::MySql);
            }
            messages = &messages[plan.messages..];
        }
    }

    fn apply(&mut self, layout: &Layout, step: &Step, value: impl Fn(usize) -> Option<String>) {
        let key = value(0).unwrap().to_lowercase().replace('é', "e");
        self.log.extend(layout.catalog.rows_interact.then(|| key.clone()));
        if step.deletes {
            self.rows.remove(&key);
        } else if let Some(row) = self.rows.get_mut(&key) {
            if layout.version.is_none_or(|at| row[at] <= value(at)) {
                layout.updated(&step.columns).into_iter().for_each(|at| row[at] = value(at));
            }
        } else {
            let mut row = [None, None, Some("default".into()), None];
            step.columns.iter().for_each(|&at| row[at] = value(at));
            self.rows.insert(key, row);
        }
    }
}

fn any_message() -> impl Strategy<Value = Message> {
    let field = || prop::option::of(prop::option::of("[a-z]{3}"));
    (prop::sample::select(&KEYS[..]), 0..5, field(), field(), 0..9).prop_map(|(key, fate, x, y, version)| {
        let mut value = json!({"id": key, "v": version});
        for (name, field) in [("x", x), ("y", y)] {
            if let Some(field) = field {
                value[name] = json!(field);
            }
        }
        message(key, (fate > 0).then(|| value.to_string()).as_deref())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(3), ..Default::default() })]
    #[test]
    fn a_batch_has_the_same_effect_as_its_messages_one_by_one(
        messages in prop::collection::vec(any_message(), 1..30),
        dialect in prop::sample::select(&[Dialect::Postgres, Dialect::MySql][..]),
        spec in prop::sample::select(vec![
            json!({"name": "t", "key": ["id"]}),
            json!({"name": "t", "key": ["id"], "versionColumn": "v"}),
            json!({"name": "t", "key": ["id"], "onConflict": "ignore", "onTombstone": "delete"}),
            json!({"name": "t", "onConflict": "ignore"}),
        ]),
        rows_interact: bool,
    ) {
        let layout = layout(dialect, &spec, rows_interact);
        let (mut batched, mut single) = (Model::default(), Model::default());
        batched.push(&layout, &messages);
        messages.chunks(1).for_each(|one| single.push(&layout, one));
        prop_assert_eq!(batched, single);
    }
}

#[test]
fn alternating_shapes_and_tombstones_of_different_keys_take_one_statement_each() {
    let messages: Vec<_> = (0..900)
        .map(|id| {
            let values = [Some(json!({"id": id, "x": 1})), Some(json!({"id": id, "y": 1})), None];
            message(&id.to_string(), values[id % 3].as_ref().map(ToString::to_string).as_deref())
        })
        .collect();
    let plan = Plan::new(&upsert(), &messages, 0, usize::MAX).unwrap();
    assert_eq!((plan.messages, plan.steps.len()), (900, 3));
}

#[test]
fn a_plan_ends_before_a_bad_message_and_names_the_cause_when_it_is_the_first() {
    for (value, cause) in [
        ("", "not a JSON object"),
        (r#"{"id":"#, "not JSON"),
        (r#"{"other":1}"#, "no field matches"),
        (r#"{"x":1,"id":null}"#, "key column id"),
        (r#"{"id":1,"v":1.5}"#, "column v is not a whole number"),
        (&format!(r#"{{"id":"{}"}}"#, "x".repeat(1000)), "max_allowed_packet"),
    ] {
        let messages = [message("a", Some(r#"{"ID":"a"}"#)), message("a", Some(value))];
        assert_eq!(Plan::new(&upsert(), &messages, 0, 1000).unwrap().messages, 1);
        let refusal = Plan::new(&upsert(), &messages[1..], 0, 1000).err().unwrap();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_tombstone_s_key_may_be_bare_quoted_or_an_object() {
    for key in ["k1", r#""k1""#, r#"{"id":"k1"}"#, r#"{"ID":"k1"}"#] {
        let messages = [message(key, None)];
        assert_eq!(Plan::new(&upsert(), &messages, 0, 1000).unwrap().value(0, 0).as_str(), Some("k1"), "{key}");
    }
}
