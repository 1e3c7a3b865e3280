//! What a program needs from the engine.

use async_trait::async_trait;
use purlin_model::{Diagnostic, Invocation, Properties, Registered, Registration, Urn};

use crate::Result;

/// The function that describes the resource behind a reference.
pub(crate) const GET_RESOURCE: &str = "pulumi:pulumi:getResource";

/// The engine, or a test's stand-in for it.
#[async_trait(?Send)]
pub(crate) trait Backend {
    async fn register(&self, registration: Registration) -> Result<Registered>;

    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result;

    /// `None` is an unknown result.
    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>>;

    async fn log(&self, diagnostic: Diagnostic) -> Result;
}
