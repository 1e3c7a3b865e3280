//! Packages that a Terraform provider serves, through the bridge.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Events, Package, PackageSource, PackageSpec, Result};
use purlin_sandbox::Part;
use purlin_terraform::install::{Registry, Source};
use purlin_terraform::{Bridge, Sandbox, Settings, Upstream};

use super::{SandboxAccess, Wiring};
use crate::variables;

const CREATE_TAGS: &str = "purlin:awsCreateTags";
const PATIENCE: &str = "PURLIN_PROVIDER_PATIENCE";

pub fn source(wiring: &Wiring) -> Result<Arc<dyn PackageSource>> {
    let create_tags = wiring.config.get(CREATE_TAGS).unwrap_or("true").parse();
    let settings = Settings {
        create_tags: create_tags.map_err(|_| Diagnostic::error(format!("`{CREATE_TAGS}` must be true or false")))?,
        ..settings(&wiring.home, &wiring.project_dir, wiring.events.clone())?
    };
    Ok(Arc::new(Bridged { bridge: Bridge::new(settings), sandbox: wiring.sandbox.clone() }))
}

/// The bridge's settings, as far as they do not depend on a stack.
pub fn settings(home: &Path, project_dir: &Path, events: Events) -> Result<Settings> {
    let home = home.join("purlin");
    let source = match variables::path("PURLIN_PROVIDER_MIRROR") {
        Some(mirror) => Source::Mirror(mirror),
        None => Source::Registry(Registry {
            url: variables::text("PURLIN_PROVIDER_REGISTRY").unwrap_or_else(|| Registry::OPENTOFU.to_owned()),
            store: home.join("providers"),
            lock_file: project_dir.join("Purlin.lock"),
            events,
        }),
    };
    let (cache, log) = (home.join("schemas"), variables::path("PURLIN_PROVIDER_LOG"));
    Ok(Settings { source, cache, patience: patience()?, log, create_tags: true })
}

fn patience() -> Result<Duration> {
    match variables::text(PATIENCE).map_or(Ok(120), |seconds| seconds.parse::<u32>()) {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(Diagnostic::error(format!("{PATIENCE} must be a whole number of seconds, at least 1"))),
    }
}

struct Bridged {
    bridge: Bridge,
    sandbox: Option<Arc<dyn SandboxAccess>>,
}

#[async_trait]
impl PackageSource for Bridged {
    async fn load(&self, spec: &PackageSpec) -> Result<Arc<dyn Package>> {
        if let Some(upstream) = Upstream::of(spec) {
            return self.bridge.upstream(upstream?).await;
        }
        let running = match &self.sandbox {
            Some(sandbox) if spec.package_name() == "aws" => Some(sandbox.start(Part::Aws).await?),
            _ => None,
        };
        self.bridge.package(spec, running.map(|running| Sandbox { endpoint: running.endpoint, variables: running.env }))
    }
}
