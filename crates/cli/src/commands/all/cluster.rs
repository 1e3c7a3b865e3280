//! A project's default Kubernetes cluster: the `kubeconfig` output of the nearest project before it.

use std::sync::Arc;

use futures::FutureExt;
use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Diagnostic, Result, Value};
use purlin_workspace::Turn;
use tokio::sync::OnceCell;

use super::pass::Done;
use crate::providers::DefaultKubeconfig;

const OUTPUT: &str = "kubeconfig";

/// Projects by name, with their kubeconfigs.
type Offers = Vec<(String, Value)>;

/// The default cluster in one run of a program. It is chosen when a provider first asks, since the program's stack
/// references add to the projects before it.
pub(super) struct DefaultCluster {
    pub(super) turn: Arc<Turn<Done>>,
    chosen_from: OnceCell<Offers>,
}

impl DefaultCluster {
    pub(super) fn of(turn: &Arc<Turn<Done>>) -> Arc<Self> {
        Arc::new(Self { turn: Arc::clone(turn), chosen_from: OnceCell::new() })
    }

    pub(super) fn for_providers(self: &Arc<Self>) -> DefaultKubeconfig {
        let cluster = Arc::clone(self);
        Arc::new(move || {
            let cluster = Arc::clone(&cluster);
            async move { choose(cluster.chosen_from.get_or_try_init(|| cluster.offers()).await?) }.boxed()
        })
    }

    /// What to say if a provider has been given a cluster, and a reference that was read since then calls for another.
    pub(super) async fn came_too_early(&self) -> Option<Diagnostic> {
        let earlier = self.chosen_from.get()?;
        let offers = self.offers().await.ok()?;
        let (late, _) = offers.iter().find(|(project, _)| earlier.iter().all(|(known, _)| known != project))?;
        let message = format!("the program used the default cluster before it referred to `{late}`, which decides it");
        Some(Diagnostic::error(message).with_help(format!("give this project `needs: [{late}]` in Purlin.yaml")))
    }

    async fn offers(&self) -> Result<Offers> {
        let nearest = self.turn.nearest(|done| kubeconfig(done).is_some()).await?;
        Ok(nearest.into_iter().filter_map(|(project, done)| Some((project, kubeconfig(&done)?))).collect())
    }
}

/// `eks.Cluster` gives its kubeconfig as an object.
fn kubeconfig(done: &Done) -> Option<Value> {
    let output = done.outputs()?.get(OUTPUT)?;
    match output.unmarked() {
        _ if output.contains_unknown() => Some(Value::Unknown),
        Value::String(text) if !text.is_empty() => Some(Value::from(text.as_str()).secret()),
        Value::Object(_) => Some(Value::from(to_plain(output, Secrets::Shown).to_string()).secret()),
        _ => None,
    }
}

/// Two that are unknown may turn out to differ, which would show only once both clusters exist.
fn choose(offers: &Offers) -> Result<Option<Value>> {
    let Some(((_, first), others)) = offers.split_first() else { return Ok(None) };
    if others.iter().all(|(_, other)| other == first && !other.is_unknown()) {
        return Ok(Some(first.clone()));
    }
    let projects: Vec<&str> = offers.iter().map(|(project, _)| project.as_str()).collect();
    Err(Diagnostic::error(format!("the default cluster could be that of `{}`", projects.join("` or `")))
        .with_detail(format!("each of these projects comes before this one, and has an output `{OUTPUT}`"))
        .with_help("give the resources a provider with the kubeconfig that they are meant for"))
}
