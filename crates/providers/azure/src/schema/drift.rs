//! Inputs that describe an object as it is now.
//!
//! Azure fills in defaults, respells values and withholds others, so an object never equals its inputs. A refresh
//! therefore compares three things: what the program asked for, what Azure reported then, and what it reports now. An
//! input changes only where the two reports differ.

use purlin_azure_catalogue::{Object as Shape, Place, Resource, Type};
use purlin_model::{Object, Properties, Value, diff};
use serde_json::Value as Json;

use super::diff::{equivalent, same_location};
use super::{ITEM_KEYS, mapping};

/// Lists that programs fill partly inline and partly with resources of their own, so that a new item is no drift.
const MIXED_LISTS: [&str; 2] = ["accessPolicies", "agentPoolProfiles"];

/// The inputs that a set of outputs amounts to.
pub(super) fn observed(resource: &Resource, outputs: &Properties) -> Properties {
    mapping::decode(&resource.inputs, &mapping::encode(&resource.outputs, outputs))
}

/// The known inputs, with the edits made outside since.
pub(crate) fn refreshed(resource: &Resource, known: &Object, body: &Json) -> Properties {
    let (before, now) = (observed(resource, &known.outputs), mapping::decode(&resource.inputs, body));
    settle_all(&resource.inputs, &known.inputs, &before, &now)
}

/// The body inputs of an object that the stack did not make: those that the program sets, or with no program all.
pub(crate) fn adopted(resource: &Resource, given: &Properties, body: &Json) -> Properties {
    let shape = &resource.inputs;
    let mut now = mapping::decode(shape, body);
    if given.keys().any(|key| shape.property(key).is_some()) {
        let mut inputs = settle_all(shape, given, given, &now);
        if let Some(location) = now.remove("location") {
            inputs.entry("location".to_owned()).or_insert(location);
        }
        return inputs;
    }
    // The items of a shared list are better imported one by one: a program that lacked them would delete them.
    now.retain(|key, value| key != "id" && !is_empty(value) && shape.property(key).is_some_and(|p| !p.sub_resources));
    now
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(<[Value]>::is_empty) || value.as_object().is_some_and(Properties::is_empty)
}

/// Tags are the one input that is watched even when the program does not set it.
fn settle_all(shape: &Shape, wanted: &Properties, before: &Properties, now: &Properties) -> Properties {
    const TAGS: &str = "tags";
    let mut inputs = settle_object(shape, wanted, Some(before), now);
    if let Some(tags) = shape.property(TAGS).filter(|_| !wanted.contains_key(TAGS)) {
        let added = settle(&tags.ty, &Properties::new().into(), before.get(TAGS), now.get(TAGS));
        inputs.extend(added.filter(|added| !is_empty(added)).map(|added| (TAGS.to_owned(), added)));
    }
    inputs
}

fn settle_object(shape: &Shape, wanted: &Properties, before: Option<&Properties>, now: &Properties) -> Properties {
    let settled = wanted.iter().filter_map(|(key, value)| {
        let returned = shape.property(key).filter(|p| matches!(p.place, Place::Body(_)) && !p.never_returned);
        let respelled = key == "location"
            && value.as_str().zip(now.get(key).and_then(Value::as_str)).is_some_and(|(a, b)| same_location(a, b));
        let Some(property) = returned.filter(|_| !respelled) else { return Some((key.clone(), value.clone())) };
        let mut settled = settle(&property.ty, value, before.and_then(|before| before.get(key)), now.get(key))?;
        if MIXED_LISTS.contains(&key.as_str()) {
            keep_only_items_of(value, &mut settled);
        }
        Some((key.clone(), settled))
    });
    settled.collect()
}

fn keep_only_items_of(wanted: &Value, list: &mut Value) {
    if let (Some(wanted), Value::Array(items)) = (wanted.as_array(), list.unmarked_mut())
        && let Some(identify) = Identity::for_items(wanted, items)
    {
        items.retain(|item| identify.find(item, wanted).is_some());
    }
}

/// What one input has become, or `None` if it has been removed.
fn settle(ty: &Type, wanted: &Value, before: Option<&Value>, now: Option<&Value>) -> Option<Value> {
    let null = &Value::Null;
    if wanted.is_unknown() || diff::same(before.unwrap_or(null), now.unwrap_or(null)) {
        return Some(wanted.clone());
    }
    let Some(now) = now else { return is_empty(wanted).then(|| wanted.clone()) };
    let before = before.unwrap_or(null);
    let settled = match (ty, wanted.unmarked(), now) {
        (Type::Object(shape), Value::Object(wanted), Value::Object(now)) => {
            settle_object(shape.get(), wanted, before.as_object(), now).into()
        }
        (Type::Map(item), Value::Object(wanted), Value::Object(now)) => settle_map(item, wanted, before, now).into(),
        (Type::Any, Value::Object(wanted), Value::Object(now)) => settle_map(ty, wanted, before, now).into(),
        (Type::List(item), Value::Array(wanted), Value::Array(now)) => settle_list(item, wanted, before, now).into(),
        (Type::ListAsMap, Value::Array(wanted), Value::Array(now)) => {
            settle_list(&Type::String, wanted, before, now).into()
        }
        (Type::Enum(_), Value::String(a), Value::String(b)) if a.eq_ignore_ascii_case(b) => wanted.clone(),
        _ if equivalent(wanted, now) => wanted.clone(),
        _ => now.clone(),
    };
    Some(settled.secret_if(wanted.is_secret()))
}

/// Azure may change the case of a map's keys.
fn settle_map(ty: &Type, wanted: &Properties, before: &Value, now: &Properties) -> Properties {
    fn entry<'a>(entries: &'a Properties, key: &str) -> Option<&'a Value> {
        entries
            .get(key)
            .or_else(|| entries.iter().find_map(|(name, value)| name.eq_ignore_ascii_case(key).then_some(value)))
    }
    let earlier = |key: &str| entry(before.as_object()?, key);
    let kept =
        wanted.iter().filter_map(|(key, value)| Some((key.clone(), settle(ty, value, earlier(key), entry(now, key))?)));
    let added = now.iter().filter(|(key, _)| entry(wanted, key).is_none() && earlier(key).is_none());
    kept.chain(added.map(|(key, value)| (key.clone(), value.clone()))).collect()
}

/// Items are matched by name or value where they have one, since Azure may reorder them, and else by position.
fn settle_list(ty: &Type, wanted: &[Value], before: &Value, now: &[Value]) -> Vec<Value> {
    let before = before.as_array().unwrap_or_default();
    let Some(identify) = Identity::for_items(wanted, now) else {
        if wanted.len() != now.len() {
            return now.to_vec();
        }
        let settled =
            wanted.iter().enumerate().map(|(index, item)| settle(ty, item, before.get(index), now.get(index)));
        return settled.flatten().collect();
    };
    let kept = wanted.iter().filter_map(|item| settle(ty, item, identify.find(item, before), identify.find(item, now)));
    let added = now.iter().filter(|item| identify.find(item, wanted).or(identify.find(item, before)).is_none());
    kept.chain(added.cloned()).collect()
}

/// What tells the items of one list apart: a field, or the items themselves if they are strings.
#[derive(Clone, Copy)]
struct Identity(Option<&'static str>);

impl Identity {
    fn for_items(wanted: &[Value], now: &[Value]) -> Option<Self> {
        let distinct = |identity: Self, items: &[Value]| {
            items
                .iter()
                .enumerate()
                .all(|(at, item)| identity.of(item).is_some() && identity.find(item, &items[..at]).is_none())
        };
        let mut candidates = [None].into_iter().chain(ITEM_KEYS.map(Some)).map(Self);
        candidates.find(|identity| distinct(*identity, wanted) && distinct(*identity, now))
    }

    fn of(self, item: &Value) -> Option<&str> {
        self.0.map_or(Some(item), |key| item.get(key))?.as_str()
    }

    fn find<'a>(self, item: &Value, among: &'a [Value]) -> Option<&'a Value> {
        let name = self.of(item)?;
        among.iter().find(|other| self.of(other).is_some_and(|other| other.eq_ignore_ascii_case(name)))
    }
}
