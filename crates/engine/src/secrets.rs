//! Keeping outputs secret where a provider could not know that they are.

use purlin_model::{Properties, ResourceState, Value};

/// Applies `additionalSecretOutputs`.
pub(crate) fn mark_additional(state: &mut ResourceState) {
    for key in &state.additional_secret_outputs {
        if let Some(value) = state.outputs.get_mut(key) {
            *value = std::mem::take(value).secret();
        }
    }
}

/// Marks each value of `target` whose namesake in `source` is secret. Lists do not keep their order in every cloud, so
/// one that held a secret and now shows none is marked whole.
pub(crate) fn carry_marks(source: &Properties, target: &mut Properties) {
    for (key, source) in source.iter().filter(|(_, source)| source.contains_secret()) {
        match (source, target.get_mut(key)) {
            (Value::Object(source), Some(Value::Object(target))) => carry_marks(source, target),
            (Value::Array(_), Some(target)) if target.contains_secret() => {}
            (_, Some(target)) => *target = std::mem::take(target).secret(),
            (_, None) => {}
        }
    }
}
