//! Completing a resource's inputs.

use purlin_model::{CheckRequest, Diagnostic, Properties, PropertyPath, Result, Urn, Value, diff};

use super::annotations::{AUTONAMED, Annotations, switch_on};
use super::body;
use super::subject::{Role, Subject, metadata, object_at};
use crate::cluster::is_built_in;
use crate::naming;

/// `namespace` is the one for an object that names none, if its kind is known to live in namespaces.
pub(super) fn complete(
    urn: &Urn,
    subject: &Subject,
    request: &CheckRequest<'_>,
    namespace: Option<String>,
) -> Result<Properties> {
    if is_built_in(subject.group()) && subject.kind.ends_with("List") {
        return Err(Diagnostic::error(format!("a {} is not an object that a cluster keeps", subject.kind))
            .with_help("declare each item as a resource, or pass the list to a `kubernetes:yaml/v2:ConfigGroup`"));
    }
    let mut inputs = request.inputs.clone();
    inputs.retain(|key, value| !value.is_null() && !key.starts_with("__"));
    for (key, wanted) in [("apiVersion", &subject.api_version), ("kind", &subject.kind)] {
        if inputs
            .insert(key.into(), wanted.as_str().into())
            .is_some_and(|it| it.as_str().is_some_and(|it| it != wanted))
        {
            let problem = Diagnostic::error(format!("the `{key}` of a {} is `{wanted}`", urn.type_name()));
            return Err(problem.with_property(PropertyPath::of(key)).with_help("leave it out, or change the type"));
        }
    }
    check_shape(&inputs)?;

    let name = metadata(&inputs, "name").is_none().then(|| automatic_name(urn, subject, request)).transpose()?;
    let namespace = namespace.filter(|_| metadata(&inputs, "namespace").is_none());
    if let Some(metadata) = object_at(&mut inputs, "metadata") {
        metadata.extend(namespace.map(|namespace| ("namespace".into(), namespace.into())));
        if let Some(name) = name {
            metadata.insert("name".into(), name);
            switch_on(metadata, AUTONAMED);
        }
    }
    body::conceal(subject, &mut inputs);
    Ok(inputs)
}

/// What purlin itself relies on. The rest is for the server to judge.
fn check_shape(inputs: &Properties) -> Result<()> {
    let wrong = |path: PropertyPath, wanted: &str, value: &Value| {
        Diagnostic::error(format!("this must be {wanted}, and is {}", value.kind_name())).with_property(path)
    };
    let root = PropertyPath::of("metadata");
    if let Some(value) = inputs.get("metadata").filter(|it| it.as_object().is_none() && !it.is_unknown()) {
        return Err(wrong(root, "an object", value));
    }
    Diagnostic::fail_on(["name", "namespace"].into_iter().filter_map(|key| {
        let value = metadata(inputs, key).filter(|value| !value.is_unknown())?;
        match value.as_str() {
            None => Some(wrong(root.key(key), "a string", value)),
            Some(text) if text.contains(['/', '%']) || matches!(text, "." | "..") => Some(
                Diagnostic::error(format!("a {key} cannot be `.` or `..`, or contain `/` or `%`"))
                    .with_property(root.key(key)),
            ),
            Some(_) => None,
        }
    }))
}

/// The server's `generateName` would leave no way to find the object after an interruption, so the name is made here.
fn automatic_name(urn: &Urn, subject: &Subject, request: &CheckRequest<'_>) -> Result<Value> {
    let path = PropertyPath::of("metadata").key("name");
    if subject.role == Role::Patch {
        return Err(Diagnostic::error("a patch needs the name of the object to patch").with_property(path));
    }
    let prefix = metadata(request.inputs, "generateName");
    let is_kept = |prior: &&Properties| {
        let [old, new] = [metadata(prior, "generateName"), prefix].map(|prefix| prefix.unwrap_or(&Value::Null));
        Annotations::of(prior).autonamed && diff::same(old, new)
    };
    if let Some(name) = request.prior.filter(is_kept).and_then(|prior| metadata(prior, "name")) {
        return Ok(name.clone());
    }
    match prefix {
        Some(prefix) => Ok(prefix.as_str().map_or(Value::Unknown, |it| format!("{it}{}", request.seed.hex(5)).into())),
        None => naming::generated(urn, request).map(Value::from).map_err(|error| error.with_property(path)),
    }
}
