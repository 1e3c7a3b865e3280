//! The built-in `kubernetes` provider.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_kubernetes::{Host, KubernetesSource, Sandbox};
use purlin_model::{PackageSource, Result};

use super::{SandboxAccess, Wiring};

pub fn source(wiring: &Wiring) -> Arc<dyn PackageSource> {
    Arc::new(KubernetesSource::new(Host {
        project_dir: wiring.project_dir.clone(),
        events: wiring.events.clone(),
        variables: wiring.variables.clone(),
        default_kubeconfig: wiring.default_kubeconfig.clone(),
        sandbox: wiring.sandbox.clone().map(|access| Arc::new(Simulated(access)) as Arc<dyn Sandbox>),
    }))
}

struct Simulated(Arc<dyn SandboxAccess>);

#[async_trait]
impl Sandbox for Simulated {
    async fn kubeconfig(&self, server: Option<&str>) -> Result<String> {
        self.0.kubeconfig(server).await
    }
}
