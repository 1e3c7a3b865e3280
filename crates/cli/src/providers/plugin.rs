//! Packages that Pulumi's plugins serve.

use std::sync::Arc;

use purlin_model::{Diagnostic, PackageSource, Result};

use super::Wiring;

/// Called once for each command, when the first of these packages is needed.
pub async fn source(_wiring: &Wiring) -> Result<Arc<dyn PackageSource>> {
    Err(Diagnostic::error("this build of purlin lacks Pulumi's plugins"))
}
