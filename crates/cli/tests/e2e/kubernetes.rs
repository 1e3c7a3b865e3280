//! The built-in Kubernetes provider against a real API server, with kubectl as the witness.

mod kubeconfigs;
mod manifests;
mod objects;
mod readiness;
mod sdk;

use serde_json::Value as Json;

pub(crate) use self::kubeconfigs::lose_the_cluster;
use crate::harness::Lab;

/// A YAML project whose stack is no sandbox stack, and deploys to `namespace` in the cluster of `KUBECONFIG`.
fn project(namespace: &str, resources: &str) -> Lab {
    let lab = Lab::new().on_shared_cluster();
    lab.kubectl(format!("create namespace {namespace}"));
    declare(&lab, resources);
    lab.ok("stack init dev");
    lab.ok(format!("config set kubernetes:namespace {namespace}"));
    lab
}

/// Replaces the program. `resources` is indented by two spaces.
fn declare(lab: &Lab, resources: &str) {
    lab.write("Pulumi.yaml", format!("name: demo\nruntime: yaml\nresources:{resources}\n"));
}

/// A Python project on the published SDK.
fn python(program: &str) -> Lab {
    Lab::python_program(program).kubernetes_python().on_shared_cluster()
}

/// A Deployment named `web`, as a YAML program declares it.
const WEB: &str = "
  web:
    type: kubernetes:apps/v1:Deployment
    properties:
      metadata: {name: web, annotations: {note: first}}
      spec:
        replicas: 1
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: web, image: 'example.invalid/web:1', resources: {limits: {cpu: '0.5'}}}]}";

/// `what` is in kubectl's words.
#[track_caller]
fn live(lab: &Lab, what: &str) -> Json {
    lab.kubectl(format!("get -o json {what}")).json()
}

#[track_caller]
fn exists(lab: &Lab, what: &str) -> bool {
    !lab.kubectl(format!("get -o name --ignore-not-found {what}")).stdout.is_empty()
}

/// What a preview would do, as `op Kind name`, in order of name. A replacement is its `replace` step.
#[track_caller]
fn planned(lab: &Lab, flags: &str) -> Vec<String> {
    let preview = lab.ok(format!("preview --json {flags}")).json();
    let line = |step: &Json| {
        let (op, (types, name)) = (step["op"].as_str()?, step["urn"].as_str()?.rsplit_once("::")?);
        let is_change = matches!(op, "create" | "update" | "replace" | "delete" | "import");
        let kind = types.rsplit(':').next().filter(|kind| is_change && !matches!(*kind, "Stack" | "kubernetes"))?;
        Some(format!("{op} {kind} {name}"))
    };
    let mut lines: Vec<_> = preview["steps"].as_array().into_iter().flatten().filter_map(line).collect();
    lines.sort();
    lines
}
