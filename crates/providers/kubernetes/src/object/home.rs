//! Noticing that a provider no longer leads to the cluster that has its objects.
//!
//! A switch of kubectl's current context changes no setting. Without this, the next destroy would delete whatever has
//! the same names in the other cluster.

use std::sync::Arc;

use purlin_model::{Diagnostic, Mode, Object, Properties, Result, StepContext};

use super::record::{Home, Record};
use crate::cluster::Cluster;
use crate::target::Target;

/// Comes between the id and the home in a locator. No name in Kubernetes may hold it.
const AT: char = '%';

/// `None` where the cluster's own identity is unknown or does not count.
pub(super) fn of(target: &Target, cluster: &Cluster) -> Option<Home> {
    let counts = target.host.sandbox.is_none() && target.settings.cluster_identifier.is_none();
    let uid = cluster.uid().filter(|_| counts)?;
    Some(Home { cluster: uid.into(), server: cluster.server().into(), selectors: target.selectors_checksum() })
}

/// Records where something is whose fields another `manager` writes.
pub(crate) fn note(target: &Target, cluster: &Cluster, manager: &str, outputs: Properties) -> Properties {
    Record::new(manager.to_owned(), of(target, cluster)).add_to(outputs)
}

/// What the journal keeps of a create, so that it is not looked for in another cluster and then forgotten.
pub(crate) fn locator(target: &Target, cluster: &Cluster, id: &str) -> String {
    of(target, cluster).map_or_else(|| id.to_owned(), |home| format!("{id}{AT}{}", serde_json::json!(home)))
}

/// The id in a locator, which may be a plain id.
pub(crate) fn id_in(locator: &str) -> &str {
    locator.split_once(AT).map_or(locator, |(id, _)| id)
}

/// As much of an object as its locator tells: enough for [`ensure`].
pub(crate) fn intended(locator: &str) -> Object {
    let home = locator.split_once(AT).and_then(|(_, home)| serde_json::from_str(home).ok());
    let outputs = Record::new(String::new(), home).add_to(Properties::default());
    Object { id: id_in(locator).to_owned(), outputs, ..Object::default() }
}

/// The cluster that has an object of the stack, or `None` if the object is to be forgotten along with its cluster.
pub(crate) async fn cluster_of(
    target: &Target,
    context: &StepContext,
    object: &Object,
) -> Result<Option<Arc<Cluster>>> {
    let (reached, is_lost) = match target.cluster().await {
        Ok(cluster) => (ensure(target, &cluster, object).map(|()| cluster), true),
        Err(problem) => (Err(problem), target.unreachable().await),
    };
    match reached {
        Err(problem) if is_lost && target.settings.delete_unreachable => {
            context.reporter.report(Diagnostic::warning(format!("forgetting `{}`: {}", object.id, problem.message)));
            Ok(None)
        }
        reached => reached.map(Some),
    }
}

/// As [`ensure`], unless the provider's settings have changed, which may be meant to move the object.
pub(crate) async fn ensure_unless_reconfigured(target: &Target, object: &Object) -> Result<()> {
    if recorded(object).is_some_and(|home| home.selectors == target.selectors_checksum())
        && let Some(cluster) = target.cluster_for(Mode::Preview).await?
    {
        ensure(target, &cluster, object)?;
    }
    Ok(())
}

pub(crate) fn ensure(target: &Target, cluster: &Cluster, object: &Object) -> Result<()> {
    let Some((was, now)) = recorded(object).zip(of(target, cluster)).filter(|(was, now)| was.cluster != now.cluster)
    else {
        return Ok(());
    };
    let detail = if was.server == now.server {
        format!("the cluster at {} has been made anew", now.server)
    } else {
        format!("it is in the cluster at {}, and the kubeconfig now leads to {}", was.server, now.server)
    };
    Err(Diagnostic::error("this object is in another cluster").with_detail(detail).with_help(
        "switch the context back, or pin it with `kubernetes:context`; if that cluster is gone for good, refresh with \
         PULUMI_K8S_DELETE_UNREACHABLE=true; if this one is its restored copy, set `kubernetes:clusterIdentifier`",
    ))
}

fn recorded(object: &Object) -> Option<Home> {
    Record::of(&object.outputs)?.home
}
