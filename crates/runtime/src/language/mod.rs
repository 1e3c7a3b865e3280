//! What differs between languages: how a program is installed, built and started.

mod compiled;
pub(crate) mod hosted;
mod jvm;
mod node;
mod python;
mod stamp;
mod tool;
mod variables;

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Events, PackageSpec, Registrar, Result};
use purlin_process::Command;
use tokio_util::sync::CancellationToken;

use crate::Monitor;
use crate::launcher::Site;

/// When to run a package manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Install {
    WhenNeeded,
    Always,
}

/// A program whose options have been checked.
#[async_trait]
pub(crate) trait Language: Send + Sync {
    async fn prepare(&self, install: Install, events: &Events) -> Result<Box<dyn Ready>>;
}

/// A program that is installed and built.
#[async_trait]
pub(crate) trait Ready: Send + Sync {
    async fn run(&self, registrar: &dyn Registrar, monitor: &Monitor, stop: &CancellationToken) -> Result<()>;

    /// The provider SDKs that are installed, in a language whose SDKs do not always send their version.
    fn packages(&self) -> Vec<PackageSpec> {
        Vec::new()
    }

    fn dynamic_provider(&self) -> Option<Command> {
        None
    }

    fn plugin(&self) -> Option<Command> {
        None
    }
}

pub(crate) fn select(site: Arc<Site>) -> Result<Box<dyn Language>> {
    Ok(match site.spec.runtime.as_str() {
        "python" => Box::new(python::Python::new(site)?),
        "nodejs" => Box::new(node::Node::new(site)?),
        "go" => Box::new(compiled::Go::new(site)?),
        "rust" => Box::new(compiled::Rust::new(site)?),
        "java" | "scala" => Box::new(jvm::Jvm::new(site)?),
        _ => Box::new(hosted::Hosted::new(site)?),
    })
}
