//! Between a program's values and ARM's JSON.

use purlin_azure_catalogue::{Object, Place, Type};
use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Properties, Value};
use serde_json::{Map, Value as Json, json};

/// The output in which SDK 3.x reports the API version.
const API_VERSION: &str = "azureApiVersion";

/// The JSON for the properties that travel in a body.
pub(crate) fn encode(object: &Object, properties: &Properties) -> Json {
    let mut body = json!({});
    for property in &object.properties {
        if let (Place::Body(keys), Some(value)) = (&property.place, properties.get(&property.name))
            && !value.is_null()
        {
            merge(slot(&mut body, keys), encode_value(&property.ty, value));
        }
    }
    body
}

fn encode_value(ty: &Type, value: &Value) -> Json {
    match (ty, value.unmarked()) {
        (Type::Object(object), Value::Object(fields)) => encode(object.get(), fields),
        (Type::List(item), Value::Array(items)) => items.iter().map(|value| encode_value(item, value)).collect(),
        (Type::Map(item), Value::Object(entries)) => {
            entries.iter().map(|(key, value)| (key.clone(), encode_value(item, value))).collect()
        }
        (Type::ListAsMap, Value::Array(keys)) => {
            keys.iter().filter_map(Value::as_str).map(|key| (key, json!({}))).collect()
        }
        (_, value) => to_plain(value, Secrets::Shown),
    }
}

/// The place at `keys`, with any missing objects on the way made.
pub(super) fn slot<'a>(json: &'a mut Json, keys: &[String]) -> &'a mut Json {
    keys.iter().fold(json, |json, key| {
        if !json.is_object() {
            *json = Json::Object(Map::new());
        }
        &mut json[key]
    })
}

/// One property may be an object that others are flattened into.
fn merge(slot: &mut Json, value: Json) {
    match (slot, value) {
        (Json::Object(present), Json::Object(fields)) => {
            fields.into_iter().for_each(|(key, value)| merge(present.entry(key).or_insert(Json::Null), value));
        }
        (slot, value) => *slot = value,
    }
}

/// The query parameters among `properties`.
pub(crate) fn query<'a>(object: &'a Object, properties: &'a Properties) -> impl Iterator<Item = (&'a str, String)> {
    fn text(value: &Value) -> String {
        match value.unmarked() {
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
            other => to_plain(other, Secrets::Shown).to_string(),
        }
    }
    object.properties.iter().filter_map(|property| {
        let Place::Query(key) = &property.place else { return None };
        Some((key.as_str(), text(properties.get(&property.name)?)))
    })
}

/// The outputs that an answer holds.
pub(crate) fn outputs(object: &Object, api_version: &str, answer: &Json) -> Properties {
    let mut outputs = decode(object, answer);
    if object.property(API_VERSION).is_some() {
        outputs.insert(API_VERSION.to_owned(), api_version.into());
    }
    outputs
}

/// The properties that `body` holds. What the description lacks, or gives another shape, is left out: an SDK fails on
/// a value that it did not expect.
pub(crate) fn decode(object: &Object, body: &Json) -> Properties {
    let found = object.properties.iter().filter_map(|property| {
        let Place::Body(keys) = &property.place else { return None };
        Some((property.name.clone(), decode_value(&property.ty, find(body, keys)?)?))
    });
    found.collect()
}

fn decode_value(ty: &Type, json: &Json) -> Option<Value> {
    match (ty, json) {
        (_, Json::Null) => None,
        (Type::Object(object), Json::Object(_)) => Some(decode(object.get(), json).into()),
        (Type::List(item), Json::Array(items)) => {
            Some(items.iter().filter_map(|json| decode_value(item, json)).collect())
        }
        (Type::Map(item), Json::Object(entries)) => {
            Some(Value::object(entries.iter().filter_map(|(key, json)| Some((key, decode_value(item, json)?)))))
        }
        (Type::ListAsMap, Json::Object(entries)) => Some(entries.keys().map(String::as_str).collect()),
        (Type::String | Type::Enum(_), Json::Number(_) | Json::Bool(_)) => Some(json.to_string().into()),
        (Type::Integer | Type::Number, Json::String(text)) => text.parse::<f64>().ok().map(Value::from),
        (Type::Boolean, Json::String(text)) => text.to_lowercase().parse::<bool>().ok().map(Value::from),
        (Type::Any, _)
        | (Type::String | Type::Enum(_), Json::String(_))
        | (Type::Integer | Type::Number, Json::Number(_))
        | (Type::Boolean, Json::Bool(_)) => Some(json.clone().into()),
        _ => None,
    }
}

/// The value at `keys`. Azure does not always keep the case of a field's name.
pub(super) fn find<'a>(json: &'a Json, keys: &[String]) -> Option<&'a Json> {
    keys.iter().try_fold(json, |json, key| {
        let fields = json.as_object()?;
        fields
            .get(key)
            .or_else(|| fields.iter().find_map(|(name, value)| name.eq_ignore_ascii_case(key).then_some(value)))
    })
}
