//! Learns a program's secrets as they reach the engine, which is before any provider can quote one in an error.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    Diagnostic, Events, Hook, Invocation, InvokeTransform, MethodResult, Program, Properties, Registered, Registrar,
    Registration, Result, RunInfo, Transform, Unregistered, Urn, Value,
};
use tokio_util::sync::CancellationToken;

use crate::display::secrets::learn;

/// A program, or the engine as that program sees it.
pub(super) struct Watched<T: ?Sized>(pub(super) Arc<T>);

#[async_trait]
impl Program for Watched<dyn Program> {
    async fn run(&self, registrar: Arc<dyn Registrar>, stop: CancellationToken) -> Result<()> {
        self.0.run(Arc::new(Watched(registrar)), stop).await
    }
}

#[async_trait]
impl Registrar for Watched<dyn Registrar> {
    async fn register(&self, registration: Registration) -> Result<Registered, Unregistered> {
        if registration.inputs.values().any(Value::contains_secret) {
            learn(registration.inputs.values().chain([&registration.name.as_str().into()]));
        }
        self.0.register(registration).await
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>> {
        learn(invocation.arguments.values());
        let result = self.0.invoke(invocation).await?;
        learn(result.iter().flat_map(Properties::values));
        Ok(result)
    }

    async fn call(&self, method: Invocation) -> Result<Option<MethodResult>> {
        learn(method.arguments.values());
        self.0.call(method).await
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result<(), Unregistered> {
        self.0.register_outputs(urn, outputs).await
    }

    fn info(&self) -> &RunInfo {
        self.0.info()
    }

    fn events(&self) -> &Events {
        self.0.events()
    }

    fn log(&self, diagnostic: Diagnostic) {
        self.0.log(diagnostic);
    }

    fn resource(&self, urn: &Urn) -> Option<Registered> {
        self.0.resource(urn)
    }

    fn add_transform(&self, transform: Arc<dyn Transform>) {
        self.0.add_transform(transform);
    }

    fn add_invoke_transform(&self, transform: Arc<dyn InvokeTransform>) {
        self.0.add_invoke_transform(transform);
    }

    fn add_hook(&self, name: &str, hook: Arc<dyn Hook>) -> Result<()> {
        self.0.add_hook(name, hook)
    }

    async fn finish(&self) {
        self.0.finish().await;
    }
}
