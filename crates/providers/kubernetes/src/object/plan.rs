//! Previews: a dry run where the server can judge the object, and what is certain without one.

use purlin_model::{Diagnostic, Mode, Object, PRIVATE_STATE_KEY, Properties, Result, UpdateRequest, Value, diff};
use serde_json::Value as Json;

use super::body;
use super::site::Site;
use super::subject::{Role, Subject, metadata, object_at};
use super::write::{Write, is_terminating, prerequisite};
use crate::cluster::{ApiError, Reply, Status};
use crate::secrets::redact;

/// Every cluster has it, so an object whose own namespace is yet to come can be tried there.
pub(super) const TRIAL_NAMESPACE: &str = "default";

/// How much of the real create a dry run is like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Exact,
    /// It is in another namespace, where other policies hold.
    Elsewhere,
    /// Its unknown fields are left out.
    Incomplete,
}

impl Write<'_> {
    /// The object as a create would leave it, if the server can say.
    pub(super) async fn rehearse_create(&self) -> Result<Option<Json>> {
        let body = self.site.body(self.subject, self.inputs);
        if self.subject.role == Role::Patch {
            let is_ready = !has_unknowns(self.inputs) && matches!(self.site.read().await, Ok(Some(_)));
            return if is_ready { self.rehearse(&body, "patch").await } else { Ok(None) };
        }
        let mut placed = self.inputs.clone();
        let namespace = object_at(&mut placed, "metadata").and_then(|metadata| metadata.remove("namespace"));
        let mut likeness = match namespace {
            _ if has_unknowns(&placed) => Likeness::Incomplete,
            Some(namespace) if namespace.is_unknown() => Likeness::Elsewhere,
            _ => Likeness::Exact,
        };
        let mut outcome = self.try_new(&self.site).await;
        if outcome.as_ref().is_err_and(|error| error.status().is_some_and(Status::lacks_namespace)) {
            outcome = self.try_new(&Site { namespace: Some(TRIAL_NAMESPACE.into()), ..self.site.clone() }).await;
            likeness = if likeness == Likeness::Exact { Likeness::Elsewhere } else { likeness };
        }
        match outcome {
            Ok(reply) => Ok((likeness == Likeness::Exact).then(|| self.heed(reply))),
            Err(error) => self.weigh(&error, likeness, "create").map(|()| None),
        }
    }

    /// The object that a replacement succeeds is still there. A POST is validated before that is noticed.
    async fn try_new(&self, site: &Site) -> Result<Reply, ApiError> {
        let body = site.body(self.subject, self.inputs);
        match site.apply_new(&body, self.how(Mode::Preview)).await {
            Err(error) if error.code() == Some(409) => {
                let path = format!("{}?dryRun=All", site.kind.path(site.namespace.as_deref(), None));
                site.cluster.create(&path, &body).await
            }
            outcome => outcome,
        }
    }

    /// The object as an update would leave it, if the server can say.
    pub(super) async fn rehearse_update(&self, request: UpdateRequest<'_>) -> Result<Option<Json>> {
        match self.site.read().await {
            Ok(Some(live)) if !has_unknowns(self.inputs) && !is_terminating(&live) => {
                let mut body = self.update_body(request, Some(&live));
                let strategy = self.outgrown_strategy(&live, &body);
                // That change takes two writes, so the rest is tried without it.
                strategy.into_iter().for_each(|key| body["spec"][key] = live["spec"][key].clone());
                Ok(self.rehearse(&body, "update").await?.filter(|_| strategy.is_none()))
            }
            _ => Ok(None),
        }
    }

    async fn rehearse(&self, body: &Json, verb: &str) -> Result<Option<Json>> {
        match self.site.apply(body, self.how(Mode::Preview)).await {
            Ok(reply) => Ok(Some(self.heed(reply))),
            Err(error) => self.weigh(&error, Likeness::Exact, verb).map(|()| None),
        }
    }

    /// A refusal fails the preview only if the update would meet it too. Earlier steps may grant a right, raise a quota
    /// or free a port.
    fn weigh(&self, error: &ApiError, likeness: Likeness, verb: &str) -> Result<()> {
        let problem = redact(self.site.refusal(error, verb), self.inputs);
        if let Some(status) = error.status() {
            let is_policy = status.message.contains("denied request") || status.message.contains("denied the request");
            let is_taken =
                !status.causes.is_empty() && status.causes.iter().all(|it| it.message.contains("already allocated"));
            let is_certain = match (status.code, likeness) {
                _ if status.is_misfit() => true,
                (_, Likeness::Incomplete) => false,
                (_, Likeness::Exact) if is_policy || status.rivals().next().is_some() => true,
                (code, _) => matches!(code, 400 | 422) && !is_policy && !is_taken,
            };
            if is_certain {
                return Err(problem);
            }
            if likeness != Likeness::Exact || status.code == 409 || is_taken || prerequisite(status).is_some() {
                return Ok(());
            }
        }
        let mut warning =
            Diagnostic::warning(format!("a dry run failed, so the update may not {verb} {}", self.site.title()));
        warning.detail.clone_from(&problem.detail);
        self.context.reporter.report(warning);
        Ok(())
    }
}

fn has_unknowns(inputs: &Properties) -> bool {
    inputs.values().any(Value::contains_unknown)
}

/// The outputs that are certain before a create. `rehearsed` is the result of its dry run.
pub(super) fn of_create(subject: &Subject, inputs: &Properties, rehearsed: Option<Json>) -> Properties {
    let mut outputs = match rehearsed {
        Some(object) => body::outputs(subject, inputs, object),
        None => ["apiVersion", "kind", "metadata"]
            .into_iter()
            .filter_map(|it| Some((it.into(), inputs.get(it)?.clone())))
            .collect(),
    };
    outputs.remove("status");
    if let Some(metadata) = object_at(&mut outputs, "metadata") {
        metadata.extend(["creationTimestamp", "resourceVersion", "uid"].map(|key| (key.into(), Value::Unknown)));
    }
    // What the server allocates differs from one try to the next.
    match subject.group_kind() {
        ("", "Pod" | "PersistentVolumeClaim") | ("batch", "Job") => _ = outputs.remove("spec"),
        ("", "Secret") if inputs.get("data").or(inputs.get("stringData")).is_none() => _ = outputs.remove("data"),
        ("", "Service") => forget_allocations(inputs, &mut outputs, None),
        _ => {}
    }
    outputs
}

/// The outputs that are certain before an update.
pub(super) fn of_update(subject: &Subject, prior: &Object, inputs: &Properties, rehearsed: Option<Json>) -> Properties {
    let mut outputs = match rehearsed {
        Some(object) => body::outputs(subject, inputs, object),
        None => unchanged(subject, prior, inputs),
    };
    outputs.retain(|key, _| key != "status" && key != PRIVATE_STATE_KEY);
    if subject.group_kind() == ("", "Service") {
        forget_allocations(inputs, &mut outputs, Some(&prior.outputs));
    }
    outputs
}

fn unchanged(subject: &Subject, prior: &Object, inputs: &Properties) -> Properties {
    let [old, new] = [&prior.inputs, inputs].map(|inputs| body::canonical(subject, inputs));
    let is_kept = |key: &str| diff::same(old.get(key).unwrap_or(&Value::Null), new.get(key).unwrap_or(&Value::Null));
    let mut outputs = prior.outputs.clone();
    outputs.retain(|key, _| key == "metadata" || is_kept(if key == "stringData" { "data" } else { key }));
    if let Some(fields) = object_at(&mut outputs, "metadata") {
        for key in ["annotations", "finalizers", "labels", "ownerReferences"] {
            let [old, new] = [&old, &new].map(|inputs| metadata(inputs, key).unwrap_or(&Value::Null));
            fields.extend((!diff::same(old, new)).then(|| (key.into(), Value::Unknown)));
        }
    }
    outputs
}

/// Makes unknown a Service's addresses and node ports, but for those that it was given or has already.
fn forget_allocations(inputs: &Properties, outputs: &mut Properties, prior: Option<&Properties>) {
    let mut settled = Vec::new();
    for spec in [Some(inputs), prior].into_iter().flatten().filter_map(|fields| fields.get("spec")) {
        spec.walk(&mut |value| settled.push(value));
    }
    let is_settled = |value: &Value| {
        settled.iter().any(|it| {
            diff::same(it, value) || value.as_array().is_some_and(|one| matches!(one, [one] if diff::same(it, one)))
        })
    };
    let Some(spec) = outputs.get_mut("spec") else { return };
    spec.rewrite(&mut |mut value| {
        if let Value::Object(fields) = &mut value {
            for key in ["clusterIP", "clusterIPs", "healthCheckNodePort", "nodePort"] {
                fields.get_mut(key).into_iter().filter(|it| !is_settled(it)).for_each(|it| *it = Value::Unknown);
            }
        }
        value
    });
}
