//! The built-in `azure-native` provider.

use std::sync::Arc;

use purlin_azure::{AzureSource, Environment};
use purlin_model::{PackageSource, Result};
use purlin_sandbox::Part;

use super::Wiring;
use crate::variables;

pub async fn source(wiring: &Wiring) -> Result<Arc<dyn PackageSource>> {
    let environment = match &wiring.sandbox {
        Some(sandbox) => Environment::Forced(sandbox.start(Part::Azure).await?.env.into_iter().collect()),
        None => {
            let all = std::env::vars_os();
            Environment::Open(all.filter_map(|(k, v)| k.into_string().ok().zip(v.into_string().ok())).collect())
        }
    };
    Ok(Arc::new(AzureSource::new(environment, variables::text("ARM_LOCATION"))))
}
