//! The inputs that describe a live object.
//!
//! The server rewrites what it is given: `0.5` becomes `500m`, `false` is left out, admission adds to lists. But a field
//! passes to whoever changes it, so one that purlin still manages is as purlin set it, whatever it reads like.

use purlin_model::json::properties;
use purlin_model::{Properties, Value, diff};
use serde_json::{Map, Value as Json};

use super::annotations::{AUTONAMED, switch_on};
use super::body::{self, canonical, is_servers, plain};
use super::quantity;
use super::subject::{Subject, object_at};
use crate::manifest::items;
use crate::secrets::carry_marks;

/// The entry of `managedFields` for what `manager` has applied.
pub(super) fn entry_of<'a>(live: &'a Json, manager: &str) -> Option<&'a Json> {
    items(&live["metadata"]["managedFields"]).find(|entry| entry["manager"] == manager && entry["operation"] == "Apply")
}

/// `inputs`, with the live value of each field that someone else has changed.
pub(super) fn refreshed(subject: &Subject, inputs: &Properties, live: &Json, manager: &str) -> Properties {
    let declared = canonical(subject, inputs);
    let owned = entry_of(live, manager).map_or(&Json::Null, |entry| &entry["fieldsV1"]);
    let mut found = properties(follow(&plain(&declared.clone().into()), live, owned));
    for key in ["apiVersion", "status"] {
        found.remove(key);
        found.extend(declared.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    if let Some((found, declared)) =
        object_at(&mut found, "metadata").zip(declared.get("metadata").and_then(Value::as_object))
    {
        let unsent = declared.iter().filter(|(key, _)| is_servers(key) || *key == "namespace");
        found.extend(unsent.map(|(key, value)| (key.clone(), value.clone())));
    }
    if diff::same_properties(&declared, &found) {
        return inputs.clone();
    }
    carry_marks(inputs, &mut found);
    body::conceal(subject, &mut found);
    found
}

/// The inputs of an object that the stack is to own. `declared` is the program's, and is empty if there is no program.
pub(super) fn imported(subject: &Subject, declared: &Properties, live: &Json) -> Properties {
    let mut inputs =
        if declared.is_empty() { everything(subject, live) } else { refreshed(subject, declared, live, "") };
    inputs.extend(
        [("apiVersion", &subject.api_version), ("kind", &subject.kind)].map(|(k, v)| (k.into(), v.as_str().into())),
    );
    if let Some(metadata) = object_at(&mut inputs, "metadata") {
        let live = &live["metadata"];
        metadata.extend(
            ["name", "namespace"].into_iter().filter_map(|key| Some((key.into(), live.get(key)?.clone().into()))),
        );
        if declared.get("metadata").is_none_or(|it| it.get("name").is_none())
            && live["annotations"][AUTONAMED] == "true"
        {
            switch_on(metadata, AUTONAMED);
        }
    }
    body::conceal(subject, &mut inputs);
    inputs
}

/// All that a program could have said: no status, and nothing that the cluster allocated.
fn everything(subject: &Subject, live: &Json) -> Properties {
    let mut live = live.clone();
    let allocated: &[(&str, &[&str])] = match subject.group_kind() {
        ("", "Service") if live["spec"]["clusterIP"] != "None" => &[("/spec", &["clusterIP", "clusterIPs"])],
        ("", "PersistentVolumeClaim") => &[("/spec", &["volumeName"]), ("/metadata", &["finalizers"])],
        ("apps", "Deployment") => &[("/metadata/annotations", &["deployment.kubernetes.io/revision"])],
        _ => &[],
    };
    for (holder, keys) in allocated.iter().chain(&[("", &["status"][..])]) {
        if let Some(Json::Object(fields)) = live.pointer_mut(holder) {
            fields.retain(|key, _| !keys.contains(&key.as_str()));
        }
    }
    let mut inputs = body::tidied(live);
    object_at(&mut inputs, "metadata").into_iter().for_each(|metadata| metadata.retain(|key, _| !is_servers(key)));
    inputs
}

/// What `declared` has become. `owned` is the part of our set of fields that is about it, or null.
fn follow(declared: &Json, live: &Json, owned: &Json) -> Json {
    let is_whole = owned.as_object().is_some_and(Map::is_empty);
    match (declared, live) {
        (Json::Object(fields), Json::Object(_) | Json::Null) if !live.is_null() || !owned.is_null() => {
            let field = |(key, value): (&String, &Json)| {
                let mut found = follow(value, &live[key], &owned[format!("f:{key}")]);
                if let Json::Object(amounts) = &mut found
                    && quantity::HOLDERS.contains(&key.as_str())
                {
                    let respelt = amounts.iter_mut().filter(|(name, amount)| quantity::same(amount, &value[*name]));
                    respelt.for_each(|(name, amount)| amount.clone_from(&value[name]));
                }
                (key.clone(), found)
            };
            fields.iter().map(field).filter(|(_, value)| !value.is_null()).collect()
        }
        _ if is_whole => declared.clone(),
        (Json::Array(wanted), Json::Array(found)) => follow_list(wanted, found, owned).into(),
        (_, Json::Null) if is_blank(declared) => declared.clone(),
        _ => live.clone(),
    }
}

/// An item that another has added to a keyed list is not ours, and an apply would leave it. Any other list is one value.
fn follow_list(declared: &[Json], live: &[Json], owned: &Json) -> Vec<Json> {
    let members = || owned.as_object().into_iter().flatten();
    let keyed: Vec<(Map<_, _>, _)> = members()
        .filter_map(|(member, owned)| Some((serde_json::from_str(member.strip_prefix("k:")?).ok()?, owned)))
        .collect();
    if members().any(|(member, _)| member.starts_with("v:")) {
        return declared.iter().filter(|item| live.contains(item)).cloned().collect();
    }
    let namesake = |item: &Json| live.iter().find(|found| item["name"].is_string() && found["name"] == item["name"]);
    if keyed.is_empty() {
        let pair = |(place, found): (usize, &Json)| {
            let named = declared.iter().find(|item| namesake(item).is_some_and(|it| std::ptr::eq(it, found)));
            let item = declared.get(place).filter(|item| item["name"] == found["name"]).or(named);
            item.map_or_else(|| found.clone(), |item| follow(item, found, &Json::Null))
        };
        return live.iter().enumerate().map(pair).collect();
    }
    let follow_item = |item: &Json| {
        // The server fills in a missing part of a key, such as a port's protocol.
        let fits =
            keyed.iter().filter(|(key, _)| key.iter().all(|(name, value)| item.get(name).is_none_or(|it| it == value)));
        let is_taken = |key: &Map<_, _>| declared.iter().any(|other| other != item && has_key(other, key));
        match fits.min_by_key(|(key, _)| is_taken(key)) {
            Some((key, owned)) => Some(follow(item, live.iter().find(|found| has_key(found, key))?, owned)),
            None => Some(follow(item, namesake(item)?, &Json::Null)),
        }
    };
    declared.iter().filter_map(follow_item).collect()
}

fn has_key(item: &Json, key: &Map<String, Json>) -> bool {
    key.iter().all(|(name, value)| item[name] == *value)
}

/// Whether the server may leave this value out.
fn is_blank(value: &Json) -> bool {
    match value {
        Json::Object(fields) => fields.values().all(is_blank),
        Json::Array(items) => items.is_empty(),
        scalar => *scalar == false || *scalar == 0 || *scalar == "" || scalar.is_null(),
    }
}
