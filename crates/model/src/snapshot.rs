//! A stack's state at one moment, and the single check of its integrity.

use std::collections::HashSet;
use std::sync::Arc;

use crate::{Diagnostic, Properties, ResourceKind, ResourceState, Result, Status};

/// A stack's resources, each after all that it refers to, and the steps that began and did not end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub resources: Vec<Arc<ResourceState>>,
    pub pending: Vec<PendingOperation>,
}

/// A step whose outcome is not known.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingOperation {
    pub kind: OperationKind,
    /// For a create or an update, the entry as it was meant to become. Otherwise, the entry as it was.
    pub resource: Arc<ResourceState>,
    /// For a create: the provider's way to find the object, recorded after it saw that nothing was there.
    pub locator: Option<String>,
}

/// What a [`PendingOperation`] set out to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperationKind {
    Creating,
    Updating,
    Deleting,
    Reading,
    Importing,
}

impl Snapshot {
    /// The stack's outputs, if it has a root resource.
    pub fn outputs(&self) -> Option<&Properties> {
        let root = self.resources.iter().find(|state| state.urn.is_root_stack() && state.status == Status::Live);
        root.map(|state| &state.outputs)
    }

    /// Lists every broken invariant.
    pub fn verify(&self) -> Result<()> {
        let mut problems = Vec::new();
        let (mut urns, mut current, mut providers) = (HashSet::new(), HashSet::new(), HashSet::new());
        for state in &self.resources {
            let mut report = |problem: String| {
                problems.push(Diagnostic::error(format!("the state of {} {problem}", state.urn)).on(&state.urn));
            };
            if let Some(missing) = state.references().find(|urn| !urns.contains(urn)) {
                report(format!("refers to {missing}, which does not come before it"));
            }
            if let Some(missing) = state.provider.as_ref().filter(|provider| !providers.contains(*provider)) {
                report(format!("names the provider {missing}, which does not come before it"));
            }
            if state.kind != ResourceKind::Component && state.id.is_none() {
                report("has no id".to_owned());
            }
            if state.status != Status::Condemned && !current.insert(&state.urn) {
                report("appears twice".to_owned());
            }
            urns.insert(&state.urn);
            providers.extend(state.as_provider_ref());
        }
        Diagnostic::fail_on(problems)
    }
}
