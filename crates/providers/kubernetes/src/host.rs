//! What the provider knows about the command that runs it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use purlin_model::{Events, Result, Value};

/// Gives a kubeconfig, which may be unknown, or none.
pub type DefaultKubeconfig = Arc<dyn Fn() -> BoxFuture<'static, Result<Option<Value>>> + Send + Sync>;

/// The surroundings of one command.
#[derive(Clone)]
pub struct Host {
    /// Where relative paths start.
    pub project_dir: PathBuf,
    pub events: Events,
    /// Added to the environment of the program, and of every child process.
    pub variables: BTreeMap<String, String>,
    /// The kubeconfig of a provider that selects no cluster itself, ahead of the ambient one.
    pub default_kubeconfig: Option<DefaultKubeconfig>,
    /// Present on a sandbox stack, which reaches no cluster but the ones that this gives.
    pub sandbox: Option<Arc<dyn Sandbox>>,
}

/// The simulated clusters of a sandbox stack.
#[async_trait]
pub trait Sandbox: Send + Sync {
    /// The kubeconfig of the simulated cluster at `server`, or of the default one if there is none at that address.
    async fn kubeconfig(&self, server: Option<&str>) -> Result<String>;
}
