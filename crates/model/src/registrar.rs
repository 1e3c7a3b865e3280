//! The contract between a running program and the engine.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::{
    Config, Diagnostic, Events, Hook, Invocation, InvokeTransform, MethodResult, Properties, Registered, Registration,
    Result, Transform, Unregistered, Urn,
};

/// Whether a run changes anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Preview,
    Apply,
}

/// What a program may know about its run.
#[derive(Clone, Debug)]
pub struct RunInfo {
    pub organization: String,
    pub project: String,
    pub stack: String,
    pub config: Config,
    pub mode: Mode,
    /// How many steps may run at once.
    pub parallel: usize,
}

/// Declares a stack's resources: a process with an SDK, a YAML file, or a closure in a test.
#[async_trait]
pub trait Program: Send + Sync {
    /// Runs to the end, or until soon after `stop` is cancelled. It may be called again, for the next run.
    ///
    /// The program registers the root stack resource itself. The engine shows a returned error only if it is the run's
    /// first, so a program need not tell a cause from its aftermath.
    async fn run(&self, registrar: Arc<dyn Registrar>, stop: CancellationToken) -> Result<()>;
}

/// The engine, as programs and components see it. Calls may overlap. Dropping one does not stop a step that has begun.
#[async_trait]
pub trait Registrar: Send + Sync {
    fn info(&self) -> &RunInfo;

    /// Where to send what the program prints.
    fn events(&self) -> &Events;

    /// Passes on a message from the program. An error fails the run.
    fn log(&self, diagnostic: Diagnostic);

    /// Decides and runs a resource's step. Call it only when the resources that it refers to are registered.
    async fn register(&self, registration: Registration) -> Result<Registered, Unregistered>;

    /// Completes a component, or the stack itself.
    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result<(), Unregistered>;

    /// A resource that this run has registered, for a resource reference.
    fn resource(&self, urn: &Urn) -> Option<Registered>;

    /// Calls a function. `None` is an unknown result: an argument, the provider's config or a dependency is not known
    /// yet. An error is not reported, as the program may handle it.
    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>>;

    /// Calls a resource's method. `None` is an unknown result.
    async fn call(&self, method: Invocation) -> Result<Option<MethodResult>>;

    /// Adds a transform for every resource that is registered from now on.
    fn add_transform(&self, transform: Arc<dyn Transform>);

    fn add_invoke_transform(&self, transform: Arc<dyn InvokeTransform>);

    fn add_hook(&self, name: &str, hook: Arc<dyn Hook>) -> Result<()>;

    /// Says that the program has declared everything without error, and waits until the run no longer needs its hooks.
    /// A program that has none may simply return instead.
    async fn finish(&self);
}

/// Reads other stacks, for stack references.
#[async_trait]
pub trait StackReader: Send + Sync {
    /// `name` is as the program wrote it: `stack`, `project/stack` or `organization/project/stack`.
    async fn outputs(&self, name: &str) -> Result<StackOutputs>;
}

/// Another stack's outputs.
#[derive(Clone, Debug, PartialEq)]
pub enum StackOutputs {
    /// Secrets are unsealed. In a preview, single values may be unknown.
    Known(Properties),
    /// In a preview: the stack is yet to be deployed.
    Unknown,
}
