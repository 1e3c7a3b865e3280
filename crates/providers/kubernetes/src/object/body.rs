//! Between a resource's properties and the object that the API server takes and gives.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use purlin_model::json::{Secrets, properties, to_plain};
use purlin_model::{Properties, Value};
use serde_json::Value as Json;

use super::subject::{Subject, object_at};
use crate::secrets::carry_marks;

/// It repeats the whole object, secrets included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The fields of a Secret that hold its content.
pub(super) const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

/// Inputs in the one spelling that the server has for them, with no marks and no nulls.
pub(super) fn canonical(subject: &Subject, inputs: &Properties) -> Properties {
    let mut whole = Value::Object(inputs.clone()).without_marks();
    whole.rewrite(&mut |value| match value {
        Value::Object(fields) => Value::object(fields.into_iter().filter(|(_, field)| !field.is_null())),
        other => other,
    });
    if subject.is_definition() {
        respell(&mut whole, '_', "-");
    }
    let Value::Object(mut fields) = whole else { return Properties::new() };
    // The server does not track who set `stringData`, and so would never remove a key of it.
    if subject.is_secret() {
        match fields.remove("stringData") {
            Some(Value::Object(texts)) => {
                let encoded = |text: Value| text.as_str().map(|it| BASE64_STANDARD.encode(it).into()).unwrap_or(text);
                let texts = texts.into_iter().map(|(key, text)| (key, encoded(text)));
                if let Some(data) = object_at(&mut fields, "data") {
                    data.extend(texts);
                }
            }
            other => fields.extend(other.map(|other| ("data".to_owned(), other))),
        }
    }
    fields
}

/// SDKs spell a schema's `x-kubernetes-*` keys with underscores.
fn respell(schema: &mut Value, from: char, to: &str) {
    let prefix = format!("x{from}kubernetes{from}");
    let key = |key: String| if key.starts_with(&prefix) { key.replace(from, to) } else { key };
    schema.rewrite(&mut |value| match value {
        Value::Object(fields) => Value::object(fields.into_iter().map(|(name, field)| (key(name), field))),
        other => other,
    });
}

/// The object to send. What is unknown is left out, and so is what only the server sets.
pub(super) fn request(subject: &Subject, inputs: &Properties, namespace: Option<&str>, name: &str) -> Json {
    let mut fields = canonical(subject, inputs);
    fields.retain(|_, field| !field.is_unknown());
    if let Some(metadata) = object_at(&mut fields, "metadata") {
        metadata.retain(|key, _| !is_servers(key) && key != "namespace");
        metadata.insert("name".into(), name.into());
        metadata.extend(namespace.map(|namespace| ("namespace".into(), namespace.into())));
    }
    let mut whole = Value::Object(fields);
    whole.rewrite(&mut |value| match value {
        Value::Object(fields) => Value::object(fields.into_iter().filter(|(_, field)| !field.is_unknown())),
        Value::Array(items) => items.into_iter().filter(|item| !item.is_unknown()).collect(),
        other => other,
    });
    plain(&whole)
}

/// Whether a request sets nothing but a name, so that the server may record no manager for it.
pub(super) fn is_bare(request: &Json) -> bool {
    let keys = |object: &Json| object.as_object().map_or(0, serde_json::Map::len);
    keys(request) <= 3 && keys(&request["metadata"]) <= 1 + usize::from(request["metadata"]["namespace"].is_string())
}

pub(super) fn plain(value: &Value) -> Json {
    to_plain(value, Secrets::Shown)
}

/// Whether the server sets this field of `metadata`. Exported manifests are full of them.
pub(super) fn is_servers(key: &str) -> bool {
    let of_deletion = key.starts_with("deletion");
    of_deletion
        || matches!(key, "creationTimestamp" | "generation" | "managedFields" | "resourceVersion" | "selfLink" | "uid")
}

/// A live object without its bookkeeping.
pub(super) fn tidied(mut live: Json) -> Properties {
    for (holder, key) in [("/metadata", "managedFields"), ("/metadata/annotations", LAST_APPLIED)] {
        if let Some(Json::Object(fields)) = live.pointer_mut(holder) {
            fields.remove(key);
        }
    }
    properties(live)
}

/// A live object as a program sees it.
pub(super) fn outputs(subject: &Subject, inputs: &Properties, live: Json) -> Properties {
    let mut outputs = tidied(live);
    if subject.is_definition() {
        outputs.values_mut().for_each(|field| respell(field, '-', "_"));
    }
    if subject.is_secret() {
        outputs.extend(inputs.get_key_value("stringData").map(|(key, texts)| (key.clone(), texts.clone())));
    }
    carry_marks(inputs, &mut outputs);
    conceal(subject, &mut outputs);
    outputs
}

/// Marks a Secret's content, however the program gave it.
pub(super) fn conceal(subject: &Subject, properties: &mut Properties) {
    for key in SECRET_FIELDS.into_iter().filter(|_| subject.is_secret()) {
        if let Some(content) = properties.get_mut(key).filter(|content| !content.is_null()) {
            content.mark_secret();
        }
    }
}
