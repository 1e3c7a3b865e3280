//! What changes between two sets of checked inputs, and whether the object can take it.

use purlin_azure_catalogue::{AutoName, Place, Resource};
use purlin_model::{
    ChangeKind, Diff, Object, Properties, PropertyChange, PropertyPath, ReplaceOrder, Segment, Value, diff,
};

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
            change.replaces = fixed.iter().any(|fixed| replaces(fixed, change, [&prior.inputs, &observed, inputs]));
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

fn replaces(fixed: &PropertyPath, change: &PropertyChange, [old, observed, new]: [&Properties; 3]) -> bool {
    if !fixed.overlaps(&change.path) {
        return false;
    }
    let below = fixed.segments().get(change.path.segments().len()..).unwrap_or_default();
    let (old, observed, new) = (change.path.find(old), change.path.find(observed), change.path.find(new));
    // Spelling out what Azure chose by itself changes nothing.
    let spelled_out =
        change.kind == ChangeKind::Add && new.zip(observed).is_some_and(|(new, all)| is_part_of(new, all));
    !spelled_out && differs(below, old, new)
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match part.as_object() {
        Some(fields) => fields.iter().all(|(key, field)| is_part_of(field, whole.get(key).unwrap_or(&Value::Null))),
        None => equivalent(part, whole),
    }
}

/// Whether two values differ anywhere at `path`, which may have wildcards.
fn differs(path: &[Segment], old: Option<&Value>, new: Option<&Value>) -> bool {
    let (old, new) = (old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
    let Some((segment, rest)) = path.split_first() else { return !equivalent(old, new) };
    let at = |index: usize| differs(rest, item(old, index), item(new, index));
    match segment {
        _ if new.is_unknown() => true,
        Segment::Key(key) => differs(rest, old.get(key), new.get(key)),
        Segment::Index(index) => at(*index),
        Segment::Wildcard => (0..length(old).max(length(new))).any(at),
    }
}

fn item(list: &Value, index: usize) -> Option<&Value> {
    list.as_array()?.get(index)
}

fn length(list: &Value) -> usize {
    list.as_array().map_or(0, <[Value]>::len)
}

/// Equal, or two spellings of one id.
pub(super) fn equivalent(a: &Value, b: &Value) -> bool {
    let is_id = |text: &str| ["/subscriptions/", "/providers/"].iter().any(|root| text.starts_with(root));
    diff::same(a, b) || a.as_str().zip(b.as_str()).is_some_and(|(a, b)| is_id(a) && a.eq_ignore_ascii_case(b))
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
