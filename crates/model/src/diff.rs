//! Comparing values by content: marks play no part, and a null field is the same as an absent one.

use std::collections::BTreeSet;

use crate::{Properties, PropertyPath, Value};

/// How a property changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChangeKind {
    Add,
    Update,
    Delete,
}

/// One changed property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PropertyChange {
    pub path: PropertyPath,
    pub kind: ChangeKind,
    /// Whether the object cannot take this change in place.
    pub replaces: bool,
}

/// Whether two values have the same content. An unknown value is the same as nothing, not even another unknown.
pub fn same(old: &Value, new: &Value) -> bool {
    match (old.unmarked(), new.unmarked()) {
        (Value::Unknown, _) | (_, Value::Unknown) => false,
        (Value::Object(old), Value::Object(new)) => same_properties(old, new),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| same(old, new))
        }
        (Value::Number(old), Value::Number(new)) => old == new || (old.is_nan() && new.is_nan()),
        (Value::Asset(old), Value::Asset(new)) if old.hash.is_some() && new.hash.is_some() => old.hash == new.hash,
        (Value::Archive(old), Value::Archive(new)) if old.hash.is_some() && new.hash.is_some() => old.hash == new.hash,
        (Value::Reference(old), Value::Reference(new)) => old.urn == new.urn && same(&old.id, &new.id),
        (old, new) => old == new,
    }
}

/// [`same`], for objects.
pub fn same_properties(old: &Properties, new: &Properties) -> bool {
    old.iter().all(|(key, old)| same(old, new.get(key).unwrap_or(&Value::Null)))
        && new.iter().all(|(key, new)| new.is_null() || old.contains_key(key))
}

/// The deepest paths at which two objects differ, in order. A path stops at a secret, whose keys may be secret too.
pub fn between(old: &Properties, new: &Properties) -> Vec<PropertyChange> {
    let mut changes = Vec::new();
    compare_objects(&PropertyPath::default(), old, new, &mut changes);
    changes
}

fn compare_objects(path: &PropertyPath, old: &Properties, new: &Properties, changes: &mut Vec<PropertyChange>) {
    fn present<'a>(fields: &'a Properties, key: &str) -> Option<&'a Value> {
        fields.get(key).filter(|value| !value.is_null())
    }
    for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        compare(&|| path.key(key), present(old, key), present(new, key), changes);
    }
}

fn compare(
    path: &dyn Fn() -> PropertyPath,
    old: Option<&Value>,
    new: Option<&Value>,
    changes: &mut Vec<PropertyChange>,
) {
    let kind = match (old, new) {
        (None, None) => return,
        (Some(old), Some(new)) if same(old, new) => return,
        (Some(Value::Object(old)), Some(Value::Object(new))) => return compare_objects(&path(), old, new, changes),
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            let path = path();
            for index in 0..old.len().max(new.len()) {
                compare(&|| path.index(index), old.get(index), new.get(index), changes);
            }
            return;
        }
        (None, Some(_)) => ChangeKind::Add,
        (Some(_), None) => ChangeKind::Delete,
        (Some(_), Some(_)) => ChangeKind::Update,
    };
    changes.push(PropertyChange { path: path(), kind, replaces: false });
}
