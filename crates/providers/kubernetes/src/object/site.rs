//! One object's place in a cluster, and the requests that change what is there.

use std::sync::Arc;

use purlin_model::{Diagnostic, Mode, Properties, Result};
use serde_json::{Value as Json, json};

use super::body;
use super::subject::Subject;
use crate::cluster::{ApiError, Cluster, Kind, Reply, escaped};
use crate::manifest::{items, join_id};

#[derive(Clone)]
pub(super) struct Site {
    pub(super) cluster: Arc<Cluster>,
    pub(super) kind: Kind,
    pub(super) namespace: Option<String>,
    pub(super) name: String,
}

/// How to apply.
#[derive(Clone, Copy)]
pub(super) struct Apply<'a> {
    pub(super) manager: &'a str,
    pub(super) force: Force<'a>,
    /// A preview is a dry run.
    pub(super) mode: Mode,
}

/// From whom an apply may take a field that it sets to another value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Force<'a> {
    Anyone,
    /// From this manager, which is the same resource under its last name.
    Former(&'a str),
    /// From that one, and from the tools with which the object was made or edited.
    Tools(&'a str),
}

impl Force<'_> {
    fn overrides(self, manager: &str) -> bool {
        match self {
            Self::Anyone => true,
            Self::Former(former) => manager == former,
            Self::Tools(former) => manager == former || is_kubectl(manager) || is_pulumi(manager),
        }
    }
}

pub(super) fn is_kubectl(manager: &str) -> bool {
    manager.starts_with("kubectl") || manager == "before-first-apply"
}

pub(super) fn is_pulumi(manager: &str) -> bool {
    manager.starts_with("pulumi-kubernetes") || manager == "pulumi-resource-kubernetes"
}

impl Site {
    /// A cluster-scoped kind ignores the namespace.
    pub(super) fn new(cluster: Arc<Cluster>, kind: Kind, namespace: &str, name: &str) -> Self {
        Self { namespace: kind.namespaced.then(|| namespace.to_owned()), name: name.to_owned(), cluster, kind }
    }

    pub(super) fn id(&self) -> String {
        join_id(self.namespace.as_deref(), &self.name)
    }

    pub(super) fn path(&self) -> String {
        self.kind.path(self.namespace.as_deref(), Some(&self.name))
    }

    /// As in "the Service `shop/web`".
    pub(super) fn title(&self) -> String {
        format!("the {} `{}`", self.kind.name, self.id())
    }

    pub(super) fn body(&self, subject: &Subject, inputs: &Properties) -> Json {
        self.kind.stamp(body::request(subject, inputs, self.namespace.as_deref(), &self.name))
    }

    pub(super) async fn read(&self) -> Result<Option<Json>> {
        self.cluster.get(&self.path()).await.map_err(|error| error.explain(&format!("read {}", self.title())))
    }

    pub(super) async fn apply(&self, body: &Json, how: Apply<'_>) -> Result<Reply, ApiError> {
        let dry_run = if how.mode == Mode::Preview { "&dryRun=All" } else { "" };
        let path =
            |force: bool| format!("{}?fieldManager={}&force={force}{dry_run}", self.path(), escaped(how.manager));
        match self.cluster.apply(&path(how.force == Force::Anyone), body).await {
            Err(ApiError::Refused(status))
                if status.rivals().next().is_some() && status.rivals().all(|rival| how.force.overrides(rival)) =>
            {
                self.cluster.apply(&path(true), body).await
            }
            reply => reply,
        }
    }

    /// An apply that is refused with a 409 if the object exists. A POST would do that too, but it would make purlin the
    /// manager of every default. The server holds a version against an object that exists, and drops it from a new one.
    pub(super) async fn apply_new(&self, body: &Json, how: Apply<'_>) -> Result<Reply, ApiError> {
        let mut body = body.clone();
        body["metadata"]["resourceVersion"] = "1".into();
        self.apply(&body, Apply { force: Force::Anyone, ..how }).await
    }

    /// Gives up the fields of `manager`, which removes those that nobody else has set. The uid keeps this from creating
    /// an object that has gone meanwhile.
    pub(super) async fn withdraw(&self, live: &Json, manager: &str) -> Result<Reply, ApiError> {
        let identity = json!({"metadata": {"name": self.name, "uid": live["metadata"]["uid"]}});
        self.apply(&self.kind.stamp(identity), Apply { manager, force: Force::Anyone, mode: Mode::Apply }).await
    }

    /// Strikes managers from an object. Its fields stay as they are.
    pub(super) async fn forget_managers(&self, live: &Json, test: impl Fn(&Json) -> bool) -> Result<(), ApiError> {
        let metadata = &live["metadata"];
        let kept: Vec<_> = items(&metadata["managedFields"]).filter(|entry| !test(entry)).collect();
        let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "managedFields": kept}});
        self.cluster.merge_patch(&self.path(), &patch).await.map(drop)
    }

    /// Why the server would not take the object. `verb` completes "cannot".
    pub(super) fn refusal(&self, error: &ApiError, verb: &str) -> Diagnostic {
        let mut problem = error.explain(&format!("{verb} {}", self.title()));
        let Some(status) = error.status() else { return problem };
        if !status.causes.is_empty() && matches!(status.code, 409 | 422) {
            let lines =
                status.causes.iter().map(|cause| format!("{}: {}", cause.field.trim_start_matches('.'), cause.message));
            problem.detail =
                Some(lines.map(|line| line.trim_start_matches(": ").to_owned()).collect::<Vec<_>>().join("\n"));
        }
        if status.is_misfit() {
            problem.detail =
                status.message.split_once("): ").map(|(_, fault)| fault.trim_start_matches('.').to_owned());
        }
        let help = if status.rivals().next().is_some() {
            "another manager has set those fields: to take them over, annotate the object with \
             `pulumi.com/patchForce: \"true\"`; to leave them to it, remove them or list them in `ignoreChanges`"
        } else if status.message.contains("immutable") {
            "undo the change, or list the field in `replaceOnChanges` to have the object replaced"
        } else if status.lacks_namespace() {
            "create the namespace; if this program does, take the name from its outputs or list it in `dependsOn`"
        } else {
            return problem;
        };
        problem.with_help(help)
    }
}
