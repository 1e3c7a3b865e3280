//! From the engine's answers to an SDK's.

use purlin_model::{Certainty, PRIVATE_STATE_KEY, Properties, Registered, Value};
use purlin_wire::convert::encode_dependencies;
use purlin_wire::{Accepts, encode, proto};

/// What the sender of a registration said that it can take.
#[derive(Clone, Copy)]
pub(super) struct Abilities {
    pub(super) accepts: Accepts,
    pub(super) partial_values: bool,
}

pub(super) fn registered(mut resource: Registered, abilities: Abilities) -> proto::RegisterResourceResponse {
    resource.outputs.remove(PRIVATE_STATE_KEY);
    if !abilities.partial_values {
        resource.outputs.retain(|_, output| !output.contains_unknown());
    }
    // A component's outputs may carry their dependencies as marks, which this answer has no room for.
    for (name, output) in &resource.outputs {
        let marked = output.marks().dependencies;
        if !marked.is_empty() {
            let listed = resource.output_dependencies.entry(name.clone()).or_default();
            listed.extend(marked);
            listed.sort();
            listed.dedup();
        }
    }
    proto::RegisterResourceResponse {
        urn: resource.urn.to_string(),
        id: resource.id.unwrap_or_default(),
        object: Some(encode(&resource.outputs, abilities.accepts)),
        property_dependencies: encode_dependencies(&resource.output_dependencies),
        result: proto::Outcome::Success.into(),
        unknown: resource.certainty == Certainty::Planned,
    }
}

/// The result of `pulumi:pulumi:getResource`.
pub(super) fn described(mut resource: Registered) -> Properties {
    resource.outputs.remove(PRIVATE_STATE_KEY);
    Properties::from([
        ("urn".into(), resource.urn.as_str().into()),
        ("id".into(), resource.id.unwrap_or_default().into()),
        ("state".into(), Value::Object(resource.outputs)),
    ])
}
