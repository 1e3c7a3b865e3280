//! Joins the providers to a stack.

mod azure;
mod components;
mod kubernetes;
pub mod plugin;
mod table;
pub mod terraform;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use purlin_model::{Config, Events, Result, Value};
use purlin_runtime::Launcher;
use purlin_sandbox::{Env, Part, Running};

pub use self::table::{Packages, list_setting};
pub use self::usage::{SandboxLink, Usage};

/// Gives the `kubeconfig` output of an earlier project, if one has it, as secret text or unknown. It may wait for that
/// project, and a call means that the answer is relied on.
pub type DefaultKubeconfig = Arc<dyn Fn() -> BoxFuture<'static, Result<Option<Value>>> + Send + Sync>;

/// What a provider may know about the command that needs it.
#[derive(Clone)]
pub struct Wiring {
    /// `PULUMI_HOME`.
    pub home: PathBuf,
    /// The folder that holds `Pulumi.yaml`.
    pub project_dir: PathBuf,
    pub project: String,
    pub stack: String,
    pub config: Config,
    /// For downloads, and for what a provider's process prints.
    pub events: Events,
    /// Present on a sandbox stack, whose providers must reach the sandbox and nothing else.
    pub sandbox: Option<Arc<dyn SandboxAccess>>,
    /// What a sandbox stack adds to its program's environment.
    pub variables: Env,
    /// In a platform, the cluster of a provider that names none.
    pub default_kubeconfig: Option<DefaultKubeconfig>,
    /// What starts the program's dynamic providers, or why nothing can.
    pub launcher: Result<Arc<Launcher>>,
}

/// A sandbox stack's way to its simulated clouds.
#[async_trait]
pub trait SandboxAccess: Send + Sync {
    /// Starts `part` unless it is running, and records that the stack uses it.
    async fn start(&self, part: Part) -> Result<Running>;

    /// The kubeconfig of the simulated EKS or AKS cluster at `server`, or else of the sandbox's default cluster, as JSON
    /// with a static token. The control plane is running, unless that cluster has been deleted.
    async fn kubeconfig(&self, server: Option<&str>) -> Result<String>;
}
