//! Pulumi's JSON forms of a run: engine events, and the digest of a preview.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use purlin_model::json::Secrets;
use purlin_model::{
    ChangeKind, Config, Diagnostic, Event, Mode, Op, Properties, ReplaceOrder, ResourceKind, ResourceState, Severity,
    Status, Step, Stream, Urn, Value,
};
use serde_json::{Value as Json, json};

use super::changes::{Action, Record};
use super::{Detail, diff, values};
use crate::ui::{self, mask};

/// Turns purlin's events into Pulumi's.
pub(super) struct Translator {
    sequence: u64,
    secrets: Secrets,
    /// Pulumi reports the end of a component's step only when the component gives its outputs.
    components: HashMap<Urn, Arc<Step>>,
}

impl Translator {
    pub(super) fn new(secrets: Secrets) -> Self {
        Self { sequence: 0, secrets, components: HashMap::new() }
    }

    fn event(&mut self, kind: &str, body: Json) -> Json {
        self.sequence += 1;
        json!({ "sequence": self.sequence - 1, "timestamp": jiff::Timestamp::now().as_second(), kind: body })
    }

    pub(super) fn prelude(&mut self, config: &Config) -> Json {
        self.event("preludeEvent", json!({ "config": settings(config) }))
    }

    pub(super) fn summary(&mut self, record: &Record, mode: Mode, took: Duration, succeeded: bool) -> Json {
        let body = json!({
            "maybeCorrupt": false,
            "durationSeconds": took.as_secs_f64().ceil() as u64,
            "resourceChanges": record.pulumi_counts(),
            "PolicyPacks": {},
            "isPreview": mode == Mode::Preview,
            "result": if succeeded { "succeeded" } else { "failed" },
        });
        self.event("summaryEvent", body)
    }

    /// The event that ends a stream.
    pub(super) fn end(&mut self) -> Json {
        self.event("cancelEvent", json!({}))
    }

    pub(super) fn translate(&mut self, event: &Event, mode: Mode) -> Vec<Json> {
        let secrets = self.secrets;
        let about = |step: &Step, op: &str| json!({ "metadata": metadata(step, op, secrets), "planning": mode == Mode::Preview });
        let (kind, bodies) = match event {
            Event::StepStarted(step) | Event::StepFinished(step) if step.urn.is_default_provider() => {
                return Vec::new();
            }
            Event::StepStarted(step) => ("resourcePreEvent", ops(step).iter().map(|op| about(step, op)).collect()),
            Event::StepFinished(step) if awaits_outputs(step) => {
                self.components.insert(step.urn.clone(), Arc::clone(step));
                return Vec::new();
            }
            Event::StepFinished(step) if step.op == Op::Refresh => {
                ("resOutputsEvent", vec![about(step, Action::of(step).pulumi_name())])
            }
            Event::StepFinished(step) => ("resOutputsEvent", ops(step).iter().map(|op| about(step, op)).collect()),
            Event::Outputs { urn, new, .. } => {
                let step = self.components.remove(urn).map(|step| with_outputs(&step, new));
                ("resOutputsEvent", step.iter().map(|step| about(step, step.op.as_str())).collect())
            }
            Event::StepFailed(step) => {
                let metadata = metadata(step, step.op.as_str(), secrets);
                ("resOpFailedEvent", vec![json!({ "metadata": metadata, "status": 0, "steps": 1 })])
            }
            Event::StepWaiting { .. } | Event::Diagnostic(_) | Event::Output { .. } => {
                ("diagnosticEvent", message(event).into_iter().collect())
            }
        };
        bodies.into_iter().map(|body| self.event(kind, body)).collect()
    }
}

/// What `preview --json` prints. `messages` come from [`message`].
pub(super) fn digest(config: &Config, record: &Record, messages: &[Json], took: Duration, detail: Detail) -> Json {
    let Detail { sames, secrets, .. } = detail;
    let shown = |step: &&Arc<Step>| {
        step.urn.is_root_stack() || (!step.urn.is_default_provider() && (sames || Action::of(step) != Action::Same))
    };
    let steps = record.steps.iter().filter(shown).flat_map(|step| {
        let outputs = record.outputs.as_ref().filter(|_| step.urn.is_root_stack());
        let step = outputs.map_or_else(|| Step::clone(step), |outputs| with_outputs(step, &outputs.new));
        let describe = |state: &Option<Arc<ResourceState>>| {
            state.as_ref().map(|state| resource(state, secrets, &|| mask::HIDDEN.into()))
        };
        let entry = |op| {
            without_nulls(json!({
                "op": op,
                "urn": step.urn.as_str(),
                "provider": provider(&step),
                "oldState": describe(&step.old),
                "newState": describe(&step.new),
                "diffReasons": keys(&step, false),
                "replaceReasons": keys(&step, true),
                "detailedDiff": detailed_diff(&step, "kind"),
            }))
        };
        ops(&step).into_iter().map(entry).collect::<Vec<_>>()
    });
    json!({
        "config": settings(config),
        "steps": steps.collect::<Vec<_>>(),
        "diagnostics": messages,
        "duration": u64::try_from(took.as_nanos()).unwrap_or(u64::MAX),
        "changeSummary": record.pulumi_counts(),
    })
}

/// The body of the diagnostic event for anything that is only text.
pub(super) fn message(event: &Event) -> Option<Json> {
    let (urn, severity, text) = match event {
        Event::Diagnostic(diagnostic) => (diagnostic.urn.as_ref(), severity(diagnostic), ui::describe(diagnostic)),
        Event::StepWaiting { urn, reason } => (Some(urn), "info", reason.into()),
        Event::Output { stream: Stream::Stdout, line } => (None, "info", line.into()),
        Event::Output { stream: Stream::Stderr, line } => (None, "info#err", line.into()),
        _ => return None,
    };
    Some(without_nulls(json!({
        "urn": urn.map(Urn::as_str),
        "message": text.render(false) + "\n",
        "color": "never",
        "severity": severity,
        "ephemeral": matches!(event, Event::StepWaiting { .. }).then_some(true),
    })))
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    match diagnostic.severity {
        Severity::Debug => "debug",
        Severity::Info => "info",
        Severity::Warning => "warning",
        Severity::Error => "error",
    }
}

fn settings(config: &Config) -> Json {
    let shown =
        config.0.iter().map(|(key, value)| (key.clone(), if value.secret { mask::HIDDEN } else { &value.text }));
    shown.collect()
}

/// Pulumi has a step of its own, `replace`, between the two halves of a replacement.
fn ops(step: &Step) -> Vec<&'static str> {
    match (Action::of(step), step.replacement.as_ref().map(|replacement| replacement.order)) {
        (Action::Replace, Some(ReplaceOrder::DeleteFirst)) => vec!["replace", step.op.as_str()],
        (Action::Replace, _) => vec![step.op.as_str(), "replace"],
        _ => vec![step.op.as_str()],
    }
}

fn awaits_outputs(step: &Step) -> bool {
    step.op != Op::Refresh && step.new.as_ref().is_some_and(|new| new.kind == ResourceKind::Component)
}

fn with_outputs(step: &Step, outputs: &Properties) -> Step {
    let new = step.new.as_deref().map(|new| Arc::new(ResourceState { outputs: outputs.clone(), ..new.clone() }));
    Step { new, ..step.clone() }
}

fn provider(step: &Step) -> Option<String> {
    Some(step.new.as_ref().or(step.old.as_ref())?.provider.as_ref()?.to_string())
}

fn metadata(step: &Step, op: &str, secrets: Secrets) -> Json {
    let describe = |state: &Option<Arc<ResourceState>>| {
        state.as_ref().map(|state| resource(state, secrets, &|| Value::Sealed(mask::HIDDEN.to_owned())))
    };
    without_nulls(json!({
        "op": op,
        "urn": step.urn.as_str(),
        "type": step.urn.type_name(),
        "old": describe(&step.old),
        "new": describe(&step.new),
        "keys": keys(step, true),
        "diffs": keys(step, false),
        "detailedDiff": detailed_diff(step, "diffKind"),
        "logical": !op.contains('-'),
        "provider": provider(step).unwrap_or_default(),
    }))
}

fn resource(state: &ResourceState, secrets: Secrets, hidden: &dyn Fn() -> Value) -> Json {
    let properties = |properties: &Properties| {
        let public = properties.iter().filter(|(key, _)| !values::is_internal(key));
        let mut object = Value::object(public.map(|(key, value)| (key, value.clone())));
        object.rewrite(&mut |value| match value {
            Value::Secret(inner) if secrets == Secrets::Shown => *inner,
            Value::Secret(_) | Value::Sealed(_) => hidden(),
            plain => plain,
        });
        masked(serde_json::to_value(object).unwrap_or_default())
    };
    json!({
        "type": state.urn.type_name(),
        "urn": state.urn.as_str(),
        "custom": state.kind != ResourceKind::Component,
        "delete": state.status == Status::Condemned,
        "id": mask::apply(state.id.as_deref().unwrap_or_default()),
        "parent": state.parent.as_ref().map_or("", Urn::as_str),
        "protect": state.protect,
        "retainOnDelete": state.retain_on_delete,
        "inputs": properties(&state.inputs),
        "outputs": properties(&state.outputs),
        "provider": state.provider.as_ref().map(ToString::to_string).unwrap_or_default(),
        "dependencies": state.dependencies.iter().map(Urn::as_str).collect::<Vec<_>>(),
        "initErrors": masked(json!(state.init_errors)),
    })
}

fn masked(json: Json) -> Json {
    match json {
        Json::String(text) => mask::apply(&text).into(),
        Json::Array(items) => items.into_iter().map(masked).collect(),
        Json::Object(fields) => {
            fields.into_iter().map(|(key, field)| (mask::apply(&key).into_owned(), masked(field))).collect()
        }
        other => other,
    }
}

/// The top-level properties that change, or only those that force a replacement.
fn keys(step: &Step, only_replacing: bool) -> Option<Vec<&str>> {
    let changes = step.changes.iter().filter(|change| change.replaces || !only_replacing);
    let keys: std::collections::BTreeSet<_> = changes.filter_map(|change| change.path.root_key()).collect();
    (!keys.is_empty()).then(|| keys.into_iter().collect())
}

fn detailed_diff(step: &Step, kind_field: &str) -> Option<Json> {
    let (old, new) = step.old.as_ref().zip(step.new.as_ref())?;
    let named: Vec<_> = step.changes.iter().filter(|change| change.path.root_key().is_some()).collect();
    let entries = named.iter().map(|change| {
        let sides = [&old.inputs, &new.inputs, &old.outputs, &new.outputs];
        let kind = match change.kind {
            ChangeKind::Add => "add",
            ChangeKind::Update => "update",
            ChangeKind::Delete => "delete",
        };
        let kind = format!("{kind}{}", if change.replaces { "-replace" } else { "" });
        let path = diff::up_to_secret(&change.path, sides, Secrets::Masked).to_string();
        (path, json!({ kind_field: kind, "inputDiff": step.op != Op::Refresh }))
    });
    (!named.is_empty()).then(|| masked(entries.collect()))
}

fn without_nulls(mut json: Json) -> Json {
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|_, field| !field.is_null());
    }
    json
}
