//! The Kubernetes part: a real control plane for each cluster, started by the first request to the cluster's port.
//!
//! The part's own port is the default cluster's. The simulated clouds enter their clusters in a [`Registry`], which
//! the background process follows.

mod api;
mod door;
mod keys;
mod kubeconfig;
mod link;
mod plane;
mod programs;
mod registry;
mod stand_in;
mod supervisor;

use std::path::Path;

use async_trait::async_trait;
use tokio::net::TcpListener;

use self::api::Api;
pub(crate) use self::link::{Entrance, Link};
use self::programs::Programs;
pub use self::registry::Cluster;
pub(crate) use self::registry::Registry;
use self::supervisor::Supervisor;
use crate::files::Folder;
use crate::part::{Driver, Env, Serving};
use crate::{Error, Part, Sandbox};

/// The bearer token of every cluster's administrator.
const TOKEN: &str = "sandbox";

/// Has a context for every cluster.
const KUBECONFIG: &str = "kubeconfig";
/// Has the default cluster alone, so that what a program reads from it never changes.
const PROGRAM_KUBECONFIG: &str = "default.kubeconfig";

pub(crate) struct Kubernetes;

#[async_trait]
impl Driver for Kubernetes {
    fn keeps_data(&self) -> bool {
        true
    }

    fn endpoint(&self, port: u16) -> String {
        server(port)
    }

    fn env(&self, _: &str, folder: &Folder) -> Env {
        variables(&folder.0.join(KUBECONFIG))
    }

    async fn start(&self, listener: TcpListener, _: &Path, sandbox: &Sandbox) -> Result<Serving, Error> {
        let supervisor = Supervisor::start(listener, Registry::of(sandbox)).await?;
        Ok(Box::pin(supervisor.run()))
    }
}

fn server(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

fn variables(kubeconfig: &Path) -> Env {
    [("KUBECONFIG".to_owned(), kubeconfig.to_string_lossy().into_owned())].into()
}

/// The way to one of the sandbox's clusters.
#[derive(Clone, Debug)]
pub struct ClusterAccess {
    /// JSON, with one context and a static token.
    pub kubeconfig: String,
    /// The simulated cloud whose cluster it is. The default cluster has none.
    pub owner: Option<Part>,
}

impl Sandbox {
    /// The simulated EKS or AKS cluster at `server`, or else the default cluster, with its control plane running.
    /// The kubeconfig of a deleted cluster leads to a closed port.
    pub async fn cluster(&self, server: Option<&str>) -> Result<ClusterAccess, Error> {
        let registry = Registry::of(self);
        registry.remember(Programs::find()?)?;
        let default = self.start(Part::Kubernetes).await?.endpoint;
        let server = server.map(|server| server.trim_end_matches('/'));
        let cluster = registry.all()?.into_iter().find(|cluster| server == Some(&cluster.server()));
        let (name, server) = match &cluster {
            Some(cluster) => (cluster.name.as_str(), cluster.server()),
            None => (kubeconfig::DEFAULT_CONTEXT, default),
        };
        let keys = registry.keys()?;
        let exists = match &cluster {
            Some(cluster) => registry.exists(cluster)? && door::opens(cluster.port).await,
            None => true,
        };
        if exists && let Err(reason) = Api::new(&server, &keys)?.get("/version").await {
            return Err(Error::Start { part: Part::Kubernetes, reason, log: registry.folder.log() });
        }
        let kubeconfig = kubeconfig::of(&[(name, &server)], name, &keys);
        Ok(ClusterAccess { kubeconfig, owner: cluster.map(|cluster| cluster.owner) })
    }

    /// The clusters that exist in the simulated clouds.
    pub fn clusters(&self) -> Result<Vec<Cluster>, Error> {
        Registry::of(self).existing()
    }

    /// The variables for a sandbox stack's program. `KUBECONFIG` is among them even if the part is not running, as
    /// clients would otherwise turn to the user's own clusters.
    pub async fn program_env(&self) -> Result<Env, Error> {
        let registry = Registry::of(self);
        let path = registry.folder.0.join(PROGRAM_KUBECONFIG);
        if !path.exists() {
            let _control = registry.folder.control().await?;
            let port = crate::server::reserve_port(&registry.folder)?;
            kubeconfig::write_for_programs(&registry, port)?;
        }
        Ok(self.env()?.into_iter().chain(variables(&path)).collect())
    }

    /// As [`Self::program_env`], but with every cluster in `KUBECONFIG` if the part is running.
    pub async fn hook_env(&self) -> Result<Env, Error> {
        Ok(self.program_env().await?.into_iter().chain(self.env()?).collect())
    }
}
