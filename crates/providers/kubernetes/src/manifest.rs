//! Manifests as text.

use purlin_model::{Diagnostic, Result};
use serde_json::Value as Json;
use serde_saphyr::options::DuplicateKeyPolicy;

use crate::cluster::is_namespaced;

/// The objects in a stream of YAML or JSON documents. Lists are flattened, and a document that has no `apiVersion` or
/// no `kind` is dropped. `origin` names the text in errors.
pub(crate) fn decode(text: &str, origin: &str) -> Result<Vec<Json>> {
    Ok(objects(documents(text, origin)?))
}

fn objects(documents: Vec<Json>) -> Vec<Json> {
    let flatten = |mut document: Json| match document["kind"].as_str() {
        Some(kind) if kind == "List" || (kind.ends_with("List") && document["items"].is_array()) => {
            objects(document["items"].as_array_mut().map(std::mem::take).unwrap_or_default())
        }
        Some(_) if document["apiVersion"].is_string() => vec![document],
        _ => Vec::new(),
    };
    documents.into_iter().flat_map(flatten).collect()
}

/// Reads YAML 1.1, as Kubernetes does: `0644` is octal and `yes` is true. The text may hold secrets, so an error gives
/// the place and quotes nothing.
pub(crate) fn documents(text: &str, origin: &str) -> Result<Vec<Json>> {
    // The definitions of one large operator outgrow the parser's defaults.
    let budget = serde_saphyr::budget! {
        max_events: 50_000_000,
        max_nodes: 25_000_000,
        max_documents: 100_000,
        max_depth: 100,
    };
    let options = serde_saphyr::options! {
        budget: budget,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        legacy_octal_numbers: true,
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let place = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        Diagnostic::error(format!("{origin} is not valid YAML{}", place.unwrap_or_default()))
    })
}

/// Puts the objects that name no namespace into this one, unless their kind is known to have none.
pub(crate) fn default_to(objects: &mut [Json], default: &str) {
    for object in objects.iter_mut().filter(|object| object["metadata"].is_object() && namespace(object).is_none()) {
        let (group, kind) = group_kind(object);
        if is_namespaced(group, kind) != Some(false) {
            object["metadata"]["namespace"] = default.into();
        }
    }
}

/// An object's name, or an empty string.
pub(crate) fn name(object: &Json) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub(crate) fn namespace(object: &Json) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
}

/// An object's API group, which is empty for the core group, and its kind.
pub(crate) fn group_kind(object: &Json) -> (&str, &str) {
    (group_of(object["apiVersion"].as_str().unwrap_or_default()), object["kind"].as_str().unwrap_or_default())
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub(crate) fn id(object: &Json) -> String {
    join_id(namespace(object), name(object))
}

/// The namespace and the name in an id.
pub(crate) fn split_id(id: &str) -> (Option<&str>, &str) {
    id.split_once('/').map_or((None, id), |(namespace, name)| (Some(namespace), name))
}

/// `namespace/name`, or the name alone.
pub(crate) fn join_id(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
}

/// The items of a list. Anything else has none.
pub(crate) fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_are_flattened_and_other_documents_dropped() {
        let text = "# nothing\n---\nnote: 1\n---\n- 1\n---\nkind: List\napiVersion: v1\nitems:\n\
                    - {apiVersion: v1, kind: A}\n- {apiVersion: v1, kind: AllowList}\n---\n{\"apiVersion\": \"v1\", \"kind\": \"B\"}";
        let kinds: Vec<_> = decode(text, "it").unwrap().iter().map(|object| object["kind"].clone()).collect();
        assert_eq!(kinds, ["A", "AllowList", "B"]);
    }

    #[test]
    fn scalars_mean_what_they_mean_to_kubectl() {
        let text = "base: &b {a: 1}\nmode: 0644\nflag: yes\nquoted: 'yes'\nday: 2024-01-01\nports: {80: http}\n\
                    merged: {<<: *b, c: 2}\ncpu: 0.5\nop: =\ntwice: 1\ntwice: 2";
        let expected = json!({
            "base": {"a": 1}, "mode": 420, "flag": true, "quoted": "yes", "day": "2024-01-01", "ports": {"80": "http"},
            "merged": {"a": 1, "c": 2}, "cpu": 0.5, "op": "=", "twice": 2,
        });
        assert_eq!(documents(text, "it").unwrap(), [expected]);
    }

    #[test]
    fn an_error_names_the_place() {
        let error = decode("a: 1\nb: c: d\n", "app.yaml").unwrap_err();
        assert!(error.message.starts_with("app.yaml is not valid YAML at line 2"), "{error}");
    }
}
