//! Code in the program that the engine calls back.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Invocation, Registration, ResourceState, Result};

/// Edits a resource's inputs and options before it is registered. Its type, name and parent must stay.
#[async_trait]
pub trait Transform: fmt::Debug + Send + Sync {
    async fn apply(&self, registration: Registration) -> Result<Registration>;
}

/// Edits a function's arguments and options before it is called.
#[async_trait]
pub trait InvokeTransform: Send + Sync {
    async fn apply(&self, invocation: Invocation) -> Result<Invocation>;
}

/// Runs before or after a step. Resources name it in their options.
#[async_trait]
pub trait Hook: Send + Sync {
    fn runs_in_preview(&self) -> bool;

    async fn call(&self, call: HookCall) -> Result<()>;
}

/// The resource that a [`Hook`] is called for. A create has no `old`, and a delete no `new`.
#[derive(Clone, Debug)]
pub struct HookCall {
    pub old: Option<Arc<ResourceState>>,
    pub new: Option<Arc<ResourceState>>,
}

/// When a [`Hook`] runs. The variants' names are the ones that state has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum HookPoint {
    BeforeCreate,
    AfterCreate,
    BeforeUpdate,
    AfterUpdate,
    BeforeDelete,
    AfterDelete,
    /// Kept from state that Pulumi wrote. Purlin runs no hook here.
    OnError,
}

/// The names of a resource's hooks.
pub type HookBindings = BTreeMap<HookPoint, Vec<String>>;
