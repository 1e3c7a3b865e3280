//! What a PUT needs besides the inputs, since it replaces the whole object, and what an answer says of itself.

use purlin_azure_catalogue::{Object, Place, Type};
use purlin_model::Properties;
use serde_json::{Value as Json, json};

use super::ITEM_KEYS;
use super::mapping::{encode, find, slot};

/// Several services take a body without tags to mean that the tags stay.
pub(crate) fn clear_removed_tags(wanted: &mut Json, prior: &Json) {
    if let (Some(wanted), true) = (wanted.as_object_mut(), prior["tags"].is_object()) {
        wanted.entry("tags").or_insert_with(|| json!({}));
    }
}

/// The places in a body of the lists whose items can also be resources of their own.
pub(crate) fn shared_lists(inputs: &Object) -> Vec<Vec<String>> {
    let mut lists = lists_in(inputs, &[]);
    // A type that is not flattened has them one level down.
    if let Some(properties) = inputs.property("properties")
        && let (Type::Object(object), Place::Body(keys)) = (&properties.ty, &properties.place)
    {
        lists.extend(lists_in(object.get(), keys));
    }
    lists
}

fn lists_in(object: &Object, prefix: &[String]) -> Vec<Vec<String>> {
    let shared = object.properties.iter().filter(|property| property.sub_resources);
    shared
        .filter_map(|list| if let Place::Body(keys) = &list.place { Some([prefix, keys].concat()) } else { None })
        .collect()
}

/// Adds the live items that this resource neither has nor had. They belong to someone else, and the PUT would
/// delete them although no preview said so.
pub(crate) fn keep_foreign_items(keys: &[String], wanted: &mut Json, prior: &Json, live: &Json) {
    let items = |body| items_at(body, keys);
    let ours = |item: &Json| items(wanted).iter().chain(items(prior)).any(|own| same_item(own, item));
    let foreign = items(live).iter().filter(|item| !ours(item));
    let all: Vec<Json> = items(wanted).iter().chain(foreign).cloned().collect();
    if !all.is_empty() || !items(prior).is_empty() {
        *slot(wanted, keys) = all.into();
    }
}

fn items_at<'a>(body: &'a Json, keys: &[String]) -> &'a [Json] {
    find(body, keys).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

fn same_item(a: &Json, b: &Json) -> bool {
    let shared = ITEM_KEYS.iter().find_map(|key| a[key].as_str().zip(b[key].as_str()));
    shared.is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// A PATCH for the user-assigned identities that an update dropped and the object still has.
pub(crate) fn identity_removal(prior: &Json, sent: &Json, written: &Json) -> Option<Json> {
    let ids = |body: &Json| -> Vec<String> {
        let identities = body["identity"]["userAssignedIdentities"].as_object();
        identities.into_iter().flat_map(|identities| identities.keys().cloned()).collect()
    };
    let has = |body, id: &str| ids(body).iter().any(|known| known.eq_ignore_ascii_case(id));
    let left: Vec<_> = ids(written).into_iter().filter(|id| has(prior, id) && !has(sent, id)).collect();
    if left.is_empty() {
        return None;
    }
    let mut identity = json!({"type": sent["identity"]["type"].as_str().unwrap_or("None")});
    // A type without user-assigned identities drops them all, and must not list any.
    if !ids(sent).is_empty() {
        identity["userAssignedIdentities"] = left.into_iter().map(|id| (id, Json::Null)).collect();
    }
    Some(json!({"identity": identity}))
}

/// Whether an update removes something that a PUT of the new inputs alone would leave in place.
pub(crate) fn removes_anything(shape: &Object, prior: &Properties, inputs: &Properties) -> bool {
    let (prior, wanted) = (encode(shape, prior), encode(shape, inputs));
    let loses_items = |keys: &Vec<String>| {
        items_at(&prior, keys).iter().any(|old| !items_at(&wanted, keys).iter().any(|new| same_item(old, new)))
    };
    (prior["tags"].is_object() && wanted["tags"].is_null())
        || identity_removal(&prior, &wanted, &prior).is_some()
        || shared_lists(shape).iter().any(loses_items)
}

/// Whether everything in `part` is in `whole`.
pub(crate) fn includes(whole: &Json, part: &Json) -> bool {
    match part {
        Json::Object(fields) => fields.iter().all(|(key, field)| includes(&whole[key], field)),
        _ => whole == part,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_deletes_only_the_items_that_it_had() {
        let subnets =
            |names: &[&str]| json!({"subnets": names.iter().map(|name| json!({"name": name})).collect::<Json>()});
        let merged = |mut wanted: Json, prior: Json| {
            keep_foreign_items(&["subnets".into()], &mut wanted, &prior, &subnets(&["A", "b", "theirs"]));
            wanted
        };
        assert_eq!(merged(json!({}), json!({})), subnets(&["A", "b", "theirs"]));
        assert_eq!(merged(subnets(&["a", "new"]), subnets(&["a", "b"])), subnets(&["a", "new", "theirs"]));
        assert_eq!(merged(json!({}), subnets(&["a", "b", "theirs"])), subnets(&[]));
    }

    #[test]
    fn an_identity_that_outlives_a_put_is_patched_away() {
        let with = |ids: &[&str]| {
            let identities: Json = ids.iter().map(|id| (*id, json!({}))).collect();
            json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": identities}})
        };
        let (prior, live) = (with(&["/a", "/b"]), with(&["/a", "/B", "/policy"]));
        assert_eq!(
            identity_removal(&prior, &with(&["/a"]), &live).unwrap(),
            json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": {"/B": null}}})
        );
        assert_eq!(identity_removal(&prior, &json!({}), &live).unwrap(), json!({"identity": {"type": "None"}}));
        assert_eq!(identity_removal(&prior, &with(&["/a"]), &with(&["/a"])), None);
    }
}
