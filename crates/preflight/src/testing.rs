//! What the rules' tests share.

use purlin_model::{Diagnostic, ResourceKind, ResourceState, Urn};

use crate::Preflight;

/// A resource named `subject`. Its inputs are read as state is, so they may hold Pulumi's unknown string.
pub(crate) fn resource(token: &str, inputs: serde_json::Value) -> ResourceState {
    let urn = Urn::new("dev", "app", None, &token.parse().unwrap(), "subject");
    ResourceState { inputs: serde_json::from_value(inputs).unwrap(), ..ResourceState::new(urn, ResourceKind::Managed) }
}

pub(crate) fn findings(token: &str, inputs: serde_json::Value) -> Vec<Diagnostic> {
    Preflight::default().examine(&resource(token, inputs))
}
