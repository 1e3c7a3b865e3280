//! Holding JSON to the shapes that Microsoft's clients declare.

use purlin_azure_catalogue::arm::{Field, Model, Shape};
use serde_json::{Map, Value, json};

use crate::azure::error::{ArmError, Outcome};
use crate::azure::record::Record;

/// Whether a body is a whole resource, or changes to one in which null removes a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    Changes,
}

/// Checks a request's body, and drops the fields that are the server's to fill.
///
/// Some of Azure's services pass over an unknown key. Here it is always an error, so that a misplaced field shows.
pub(super) fn accept(value: Value, shape: &Shape, extent: Extent, path: &str) -> Outcome<Value> {
    match (shape, value) {
        (Shape::Model(model), Value::Object(object)) => accept_object(object, model.get(), extent, path),
        (Shape::List(item), Value::Array(items)) => {
            let accept = |(index, value)| accept(value, item, extent, &format!("{path}[{index}]"));
            items.into_iter().enumerate().map(accept).collect()
        }
        (Shape::Map(item), Value::Object(entries)) => {
            let entries = entries.into_iter().filter(|(_, value)| extent == Extent::Changes || !value.is_null());
            entries
                .map(|(key, value)| accept(value, item, extent, &join(path, &key)).map(|value| (key, value)))
                .collect()
        }
        (_, value) => accept_scalar(value, shape).ok_or_else(|| {
            ArmError::content(format!(
                "'{}' must be {}",
                if path.is_empty() { "the body" } else { path },
                describe(shape)
            ))
        }),
    }
}

fn accept_object(object: Map<String, Value>, model: &Model, extent: Extent, path: &str) -> Outcome<Value> {
    let mut accepted = Map::new();
    for (key, value) in object {
        let field =
            model.field(&key).or_else(|| model.fields.iter().find(|field| field.name.eq_ignore_ascii_case(&key)));
        let Some(field) = field else {
            if path.is_empty() && matches!(key.as_str(), "id" | "name" | "type" | "etag" | "location" | "tags") {
                continue;
            }
            return Err(ArmError::content(format!("'{}' is not a member of {}", join(path, &key), model.name)));
        };
        let is_servers = field.read_only && !matches!(field.name.as_str(), "id" | "name");
        if !is_servers && (extent == Extent::Changes || !value.is_null()) {
            accepted.insert(field.name.clone(), accept(value, &field.shape, extent, &join(path, &key))?);
        }
    }
    let is_reference = !path.is_empty() && accepted.contains_key("id");
    let is_missing = |field: &&Field| field.required && !field.read_only && !accepted.contains_key(&field.name);
    match model.fields.iter().find(is_missing) {
        Some(field) if path.is_empty() && field.name == "location" && extent == Extent::Whole => {
            Err(location_required())
        }
        Some(field) if extent == Extent::Whole && !is_reference => Err(ArmError::bad(
            "InvalidParameter",
            format!("Required parameter '{}' is missing.", join(path, &field.name)),
        )),
        _ => Ok(accepted.into()),
    }
}

pub(super) fn location_required() -> ArmError {
    ArmError::bad("LocationRequired", "The location property is required for this definition.")
}

fn accept_scalar(value: Value, shape: &Shape) -> Option<Value> {
    match (shape, &value) {
        (_, Value::Null)
        | (Shape::Any, _)
        | (Shape::String | Shape::DateTime, Value::String(_))
        | (Shape::Number | Shape::Enum(_), Value::Number(_))
        | (Shape::Boolean, Value::Bool(_)) => Some(value),
        (Shape::Integer, Value::Number(number)) => (!number.is_f64()).then_some(value),
        (Shape::Enum(known), Value::String(text)) if !known.contains(text) => {
            Some(known.iter().find(|name| name.eq_ignore_ascii_case(text)).unwrap_or(text).as_str().into())
        }
        (Shape::Enum(_), Value::String(_)) => Some(value),
        _ => None,
    }
}

fn describe(shape: &Shape) -> &'static str {
    match shape {
        Shape::String | Shape::DateTime | Shape::Enum(_) => "a string",
        Shape::Integer => "an integer",
        Shape::Number => "a number",
        Shape::Boolean => "true or false",
        Shape::List(_) => "an array",
        Shape::Any | Shape::Map(_) | Shape::Model(_) => "an object",
    }
}

fn join(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

/// Drops what a reply of this shape never holds.
pub(super) fn prune(value: &mut Value, shape: &Shape) {
    match (shape, value) {
        (Shape::Model(model), Value::Object(object)) => object.retain(|key, value| {
            let field = model.get().field(key).filter(|field| !field.write_only && !value.is_null());
            field.inspect(|field| prune(value, &field.shape)).is_some()
        }),
        (Shape::List(item), Value::Array(items)) => items.iter_mut().for_each(|value| prune(value, item)),
        (Shape::Map(item), Value::Object(entries)) => entries.values_mut().for_each(|value| prune(value, item)),
        _ => {}
    }
}

/// The model of a resource's `properties`.
pub(super) fn properties(shape: &Shape) -> Option<&'static Model> {
    shape.model()?.field("properties")?.shape.model()
}

/// A reply of this shape for an action that only reads: made-up text that is stable for `owner`, and empty lists.
pub(super) fn invent(shape: &Shape, owner: &Record, path: &str) -> Value {
    match shape {
        Shape::String => owner.key(path).into(),
        Shape::DateTime => owner.created.to_string().into(),
        Shape::Integer | Shape::Number => 0.into(),
        Shape::Boolean => false.into(),
        Shape::Enum(known) => json!(known.first()),
        Shape::List(_) => json!([]),
        Shape::Model(model) if path.matches('.').count() < 2 => {
            let fields = model.get().fields.iter().filter(|field| !field.write_only);
            let value = |field: &Field| match field.name.as_str() {
                "nextLink" | "error" | "systemData" => None,
                "id" | "name" | "type" | "location" if path.is_empty() => owner.body.get(&field.name).cloned(),
                name => Some(invent(&field.shape, owner, &join(path, name))),
            };
            fields.filter_map(|field| Some((field.name.clone(), value(field)?))).collect()
        }
        Shape::Any | Shape::Map(_) | Shape::Model(_) => json!({}),
    }
}
