//! Keeping outputs secret where a provider could not know that they are.

pub(crate) use purlin_model::carry_marks;
use purlin_model::{PRIVATE_STATE_KEY, ResourceState, Value};

/// A shorter secret may be in an output by chance.
const SHORTEST_COPY: usize = 8;

/// Marks the outputs of a create or an update: those that the program names, and those that repeat a secret input.
pub(crate) fn mark_written(state: &mut ResourceState) {
    mark_additional(state);
    let mut secrets = Vec::new();
    for input in state.inputs.values() {
        input.walk(&mut |part| {
            secrets.extend(part.as_str().filter(|text| part.is_secret() && text.len() >= SHORTEST_COPY))
        });
    }
    if !secrets.is_empty() {
        let public = state.outputs.iter_mut().filter(|(key, _)| *key != PRIVATE_STATE_KEY);
        public.for_each(|(_, output)| output.mark_texts(&|text| secrets.iter().any(|secret| text.contains(secret))));
    }
}

/// Applies `additionalSecretOutputs`.
pub(crate) fn mark_additional(state: &mut ResourceState) {
    for key in &state.additional_secret_outputs {
        if let Some(value) = state.outputs.get_mut(key) {
            value.mark_secret();
        }
    }
    mark_private(state);
}

/// What a provider keeps for itself may repeat any of the resource's values, so it is secret once one of them is.
fn mark_private(state: &mut ResourceState) {
    if state.outputs.get(PRIVATE_STATE_KEY).is_some_and(|private| !private.is_secret())
        && state.values().any(Value::contains_secret)
        && let Some(private) = state.outputs.get_mut(PRIVATE_STATE_KEY)
    {
        private.mark_secret();
    }
}
