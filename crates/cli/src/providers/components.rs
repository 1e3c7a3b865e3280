//! The built-in component packages.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_components::{Components, Settings};
use purlin_model::{Diagnostic, Package, PackageSource, PackageSpec, Result};

use super::Wiring;
use crate::variables;

pub fn source(wiring: &Wiring) -> Arc<dyn PackageSource> {
    let image_builder = variables::text("PURLIN_IMAGE_BUILDER");
    Arc::new(Source(Components::all(&Settings { image_builder, sandbox: wiring.sandbox.is_some() })))
}

struct Source(Vec<Components>);

#[async_trait]
impl PackageSource for Source {
    async fn load(&self, spec: &PackageSpec) -> Result<Arc<dyn Package>> {
        let name = spec.package_name();
        match self.0.iter().find(|package| package.name() == name) {
            Some(package) => Ok(Arc::new(package.clone())),
            None => Err(Diagnostic::error(format!("purlin has no built-in `{name}` package")).with_help(format!(
                "to use Pulumi's plugin, run `purlin config set --path purlin:providers.{name} plugin`"
            ))),
        }
    }
}
