//! From a resource to its object's site, by way of the kinds that the cluster serves.

use std::sync::Arc;

use purlin_model::{Diagnostic, Mode, Properties, Result, StepContext, Value, nearest};
use tokio::time::{Instant, sleep};

use super::annotations::Annotations;
use super::site::Site;
use super::subject::{Subject, metadata};
use super::write::{PATIENCE, RETRY_PAUSE};
use super::{Objects, plan};
use crate::cluster::{ApiError, Cluster, Kind, is_built_in};
use crate::manifest::split_id;

impl Objects {
    /// Where the object of these inputs belongs. An unknown part of that is made up, for a dry run.
    async fn site_for(&self, cluster: Arc<Cluster>, kind: Kind, inputs: &Properties) -> Site {
        let namespace = match metadata(inputs, "namespace") {
            Some(namespace) => namespace.as_str().unwrap_or(plan::TRIAL_NAMESPACE).to_owned(),
            None => self.target.default_namespace().await,
        };
        Site::new(cluster, kind, &namespace, metadata(inputs, "name").and_then(Value::as_str).unwrap_or("unknown"))
    }

    /// Where the object with this id is, in whichever version the cluster serves. `None` if it has no such kind.
    pub(super) async fn site_of(&self, cluster: Arc<Cluster>, subject: &Subject, id: &str) -> Result<Option<Site>> {
        let kind = cluster.kind_in_any_version(&subject.api_version, &subject.kind).await.map_err(undiscovered)?;
        let (namespace, name) = split_id(id);
        if name.is_empty() || name.contains('/') || namespace == Some("") {
            return Err(Diagnostic::error(format!("`{id}` is not the id of a Kubernetes object"))
                .with_help("write `namespace/name`, or the name alone"));
        }
        let default = self.target.default_namespace().await;
        Ok(kind.map(|kind| Site::new(cluster, kind, namespace.unwrap_or(&default), name)))
    }

    /// The site of a write. A custom kind is waited for, as its definition may be on its way.
    pub(super) async fn site_to_write(
        &self,
        context: &StepContext,
        subject: &Subject,
        inputs: &Properties,
    ) -> Result<Site> {
        let (cluster, began) = (self.target.cluster().await?, Instant::now());
        let patience = context.timeout.or(Annotations::of(inputs).timeout).map_or(PATIENCE, |it| it.min(PATIENCE));
        for attempt in 0.. {
            if let Some(kind) = served(&cluster, subject).await? {
                return Ok(self.site_for(cluster, kind, inputs).await);
            }
            if began.elapsed() >= patience {
                break;
            }
            if attempt == 2 {
                context.reporter.waiting(format!("the cluster does not serve the kind {} yet", subject.kind));
            }
            sleep(RETRY_PAUSE).await;
        }
        Err(unserved(&cluster, subject).await)
    }

    /// The site of a dry run, if one can tell anything.
    pub(super) async fn site_to_try(&self, subject: &Subject, inputs: &Properties) -> Result<Option<Site>> {
        if subject.is_definition() {
            let group = inputs.get("spec").and_then(|spec| spec.get("group")?.as_str());
            self.redefined.lock().extend(group.map(str::to_owned));
        }
        let Some(cluster) = self.target.cluster_for(Mode::Preview).await? else { return Ok(None) };
        let kind = served(&cluster, subject).await?.filter(|_| !self.redefined.lock().contains(subject.group()));
        let Some(kind) = kind else { return Ok(None) };
        Ok(Some(self.site_for(cluster, kind, inputs).await))
    }
}

/// `None` for a custom kind that is not served yet. Nothing can add a kind to a group of Kubernetes itself.
pub(super) async fn served(cluster: &Cluster, subject: &Subject) -> Result<Option<Kind>> {
    match cluster.kind(&subject.api_version, &subject.kind).await {
        Ok(None) if is_built_in(subject.group()) => Err(unserved(cluster, subject).await),
        // An aggregated API whose server is not up yet.
        Err(error) if error.code() == Some(503) && !is_built_in(subject.group()) => Ok(None),
        found => found.map_err(undiscovered),
    }
}

async fn unserved(cluster: &Cluster, subject: &Subject) -> Diagnostic {
    let Subject { api_version, kind, .. } = subject;
    let siblings = cluster.kinds(api_version).await.unwrap_or_default();
    let meant = nearest(kind, siblings.iter().map(|sibling| sibling.name.as_str()));
    let help = match (cluster.kind_in_any_version(api_version, kind).await.ok().flatten(), meant) {
        (Some(other), _) => format!("it serves that kind as `{}`; use that version", other.api_version),
        (None, Some(meant)) => format!("did you mean `{meant}`?"),
        (None, None) if is_built_in(subject.group()) => {
            "that kind is removed, not switched on, or too new for it".into()
        }
        (None, None) => "install its CustomResourceDefinition; if this program does, list that in `dependsOn`".into(),
    };
    let version = cluster.version();
    Diagnostic::error(format!("the cluster (Kubernetes {version}) does not serve {kind} in `{api_version}`"))
        .with_help(help)
}

fn undiscovered(error: ApiError) -> Diagnostic {
    error.explain("find out which kinds the cluster serves")
}
