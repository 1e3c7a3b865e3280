//! What state keeps of a release.

use std::collections::BTreeMap;

use purlin_model::{Created, Object, Properties, ReadPurpose, Value};
use serde_json::{Value as Json, json};

use super::check::{CHECKSUM, NAME, NAMESPACE};
use super::history::{History, Record};
use super::inputs::Inputs;
use super::source::{CHART, VERSION};
use super::values::{FILES, VALUES, Values};
use crate::manifest;
use crate::object::home;
use crate::secrets::Secrets;

pub(super) const STATUS: &str = "status";

pub(super) async fn of(history: &History, record: &Record, inputs: &Properties) -> Created {
    let status = json!({
        "name": history.name,
        "namespace": history.namespace,
        "revision": record.revision(),
        "status": record.status(),
        "chart": record.chart("name"),
        "version": record.chart("version"),
        "appVersion": record.chart("appVersion"),
    });
    let mut names = resource_names(history, record).await;
    Secrets::among(inputs).mark(&mut names);
    let mut outputs = inputs.clone();
    outputs.retain(|key, _| !key.starts_with("__"));
    outputs.extend([(STATUS.to_owned(), status.into()), ("resourceNames".to_owned(), names)]);
    Created { id: history.id(), outputs: home::note(&history.target, &history.cluster, "helm", outputs) }
}

/// The release's objects, under keys such as `Service/v1` and `Deployment.apps/apps/v1`.
async fn resource_names(history: &History, record: &Record) -> Value {
    let mut names: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for object in record.objects() {
        let ((group, kind), name) = (manifest::group_kind(&object), manifest::name(&object));
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        let is_global = matches!(history.cluster.kind_of(&object).await, Ok(Some(kind)) if !kind.namespaced);
        let namespace = manifest::namespace(&object).unwrap_or(&history.namespace);
        let key = format!("{kind}{}{group}/{api_version}", if group.is_empty() { "" } else { "." });
        names.entry(key).or_default().push(if is_global { name.to_owned() } else { format!("{namespace}/{name}") });
    }
    names.values_mut().for_each(|names| names.sort());
    Value::object(names.into_iter().map(|(key, names)| (key, names.into_iter().collect())))
}

pub(super) fn status(object: &Object) -> Option<&str> {
    object.outputs.get(STATUS)?.get(STATUS)?.as_str()
}

pub(super) fn is_of_revision(object: &Object, record: &Record) -> bool {
    let revision = object.outputs.get(STATUS).and_then(|status| status.get("revision")?.as_i64());
    revision.is_some_and(|revision| u64::try_from(revision) == Ok(record.revision()))
}

/// The inputs that describe `record`. It does not say where its chart came from, so that is kept from `known`.
pub(super) fn inputs_of(
    history: &History,
    record: &Record,
    known: &Object,
    folder: &std::path::Path,
    purpose: ReadPurpose,
) -> Properties {
    let mut inputs = known.inputs.clone();
    if is_of_revision(known, record) {
        return inputs;
    }
    inputs.retain(|key, value| key != CHECKSUM && !value.is_null());
    inputs.entry(CHART.to_owned()).or_insert_with(|| record.chart("name").into());
    let identity = [(NAME, history.name.as_str()), (NAMESPACE, &history.namespace), (VERSION, record.chart("version"))];
    inputs.extend(identity.map(|(key, text)| (key.to_owned(), text.into())));

    let live = record.release["config"].as_object().cloned().unwrap_or_default();
    if Values::of(Inputs::new(&known.inputs, folder)).is_ok_and(|declared| declared.merged == live) {
        return inputs;
    }
    // Nothing says which of a stranger's values are secret, nor where a secret has moved to.
    let has_secret = [VALUES, FILES].iter().filter_map(|key| known.inputs.get(*key)).any(Value::contains_secret);
    let values = Value::from(Json::from(live)).secret_if(has_secret || purpose != ReadPurpose::Refresh);
    inputs.remove(FILES);
    inputs.insert(VALUES.to_owned(), values);
    inputs
}
