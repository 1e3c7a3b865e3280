//! What changes between two sets of checked inputs, and whether the object can take it.

use purlin_azure_catalogue::{AutoName, Place, Resource};
use purlin_model::{Diff, Object, Properties, PropertyChange, PropertyPath, ReplaceOrder, Segment, Value, diff};

use super::address::BLOB_NAME;
use super::drift;
use super::naming::GENERATED;

pub(crate) fn between(resource: &Resource, prior: &Object, inputs: &Properties) -> Diff {
    let mut changes = diff::between(&prior.inputs, inputs);
    changes.retain(|change| {
        let respelled = change.path.find(&prior.inputs).zip(change.path.find(inputs));
        change.path.root_key() != Some(GENERATED)
            && !respelled.is_some_and(|(old, new)| means_the_same(resource, &change.path, old, new))
    });
    if !changes.is_empty() {
        let fixed: Vec<PropertyPath> = resource.replace_on_change.iter().filter_map(|path| path.parse().ok()).collect();
        let observed = drift::observed(resource, &prior.outputs);
        for change in &mut changes {
            change.replaces =
                fixed.iter().any(|fixed| replaces(fixed, &change.path, [&prior.inputs, &observed, inputs]));
        }
    }
    Diff { order: order(resource, inputs, &changes), changes }
}

/// The new object can come first only if it gets a new name and does not repeat the old one: two role assignments with
/// different names still conflict if they grant the same.
fn order(resource: &Resource, inputs: &Properties, changes: &[PropertyChange]) -> ReplaceOrder {
    let is_uuid = resource.naming.as_ref().is_some_and(|naming| naming.auto == AutoName::Uuid);
    let repeats = is_uuid && !changes.iter().any(|change| change.replaces);
    if inputs.contains_key(GENERATED) && !repeats { ReplaceOrder::CreateFirst } else { ReplaceOrder::DeleteFirst }
}

fn replaces(fixed: &PropertyPath, changed: &PropertyPath, versions: [&Properties; 3]) -> bool {
    let below = fixed.segments().get(changed.segments().len()..).unwrap_or_default();
    fixed.overlaps(changed) && differs(below, versions.map(|version| changed.find(version)))
}

/// Whether the object would differ anywhere at `path`, which may have wildcards, given the old input, what Azure
/// reported and the new input. Spelling out what Azure chose by itself is no difference, nor is dropping a `false`.
fn differs(path: &[Segment], versions: [Option<&Value>; 3]) -> bool {
    let [old, observed, new] = versions.map(|version| version.unwrap_or(&Value::Null));
    let at = |rest, index: usize| differs(rest, versions.map(|list| list?.as_array()?.get(index)));
    match path.split_first() {
        _ if new.is_unknown() => true,
        None if new.is_null() => !is_blank(old),
        None if old.is_null() => !is_part_of(new, observed),
        None => !equivalent(old, new),
        Some((Segment::Key(key), rest)) => differs(rest, versions.map(|object| object?.get(key))),
        Some((Segment::Index(index), rest)) => at(rest, *index),
        Some((Segment::Wildcard, rest)) => (0..length(old).max(length(new))).any(|index| at(rest, index)),
    }
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match part.as_object() {
        Some(fields) => fields.iter().all(|(key, field)| is_part_of(field, whole.get(key).unwrap_or(&Value::Null))),
        None => equivalent(part, whole) || (whole.is_null() && is_blank(part)),
    }
}

/// Whether a value says no more than leaving it out would.
fn is_blank(value: &Value) -> bool {
    match value.unmarked() {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        _ => false,
    }
}

fn length(list: &Value) -> usize {
    list.as_array().map_or(0, <[Value]>::len)
}

/// Equal, or two spellings of one id.
pub(super) fn equivalent(a: &Value, b: &Value) -> bool {
    diff::same(a, b) || canonical_id(a).is_some_and(|a| Some(a) == canonical_id(b))
}

/// A role is the same under whichever scope it is named.
fn canonical_id(value: &Value) -> Option<String> {
    let id = value.as_str().filter(|text| text.starts_with('/'))?.to_lowercase();
    let start = id.find("/providers/microsoft.authorization/roledefinitions/").unwrap_or(0);
    ["/subscriptions/", "/providers/"].iter().any(|root| id.starts_with(root)).then(|| id[start..].to_owned())
}

/// `West Europe` is `westeurope`.
pub(super) fn same_location(a: &str, b: &str) -> bool {
    a.replace(' ', "").eq_ignore_ascii_case(&b.replace(' ', ""))
}

fn means_the_same(resource: &Resource, path: &PropertyPath, old: &Value, new: &Value) -> bool {
    let Some((a, b)) = old.as_str().zip(new.as_str()) else { return false };
    let input = path.root_key().and_then(|key| resource.inputs.property(key));
    match input.map(|input| (input.name.as_str(), &input.place)) {
        Some(("location", _)) => same_location(a, b),
        Some((BLOB_NAME, _)) => false,
        Some((_, Place::Path(_))) => a.trim_matches('/').eq_ignore_ascii_case(b.trim_matches('/')),
        _ => equivalent(old, new),
    }
}
