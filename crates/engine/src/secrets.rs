//! Keeping outputs secret where a provider could not know that they are.

use purlin_model::{PRIVATE_STATE_KEY, Properties, ResourceState, Value};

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
        public.for_each(|(_, output)| mark_copies(output, &secrets));
    }
}

fn mark_copies(value: &mut Value, secrets: &[&str]) {
    match value {
        Value::String(text) if secrets.iter().any(|secret| text.contains(secret)) => {
            *value = std::mem::take(value).secret()
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mark_copies(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mark_copies(field, secrets)),
        _ => {}
    }
}

/// Applies `additionalSecretOutputs`.
pub(crate) fn mark_additional(state: &mut ResourceState) {
    for key in &state.additional_secret_outputs {
        if let Some(value) = state.outputs.get_mut(key) {
            *value = std::mem::take(value).secret();
        }
    }
    mark_private(state);
}

/// What a provider keeps for itself may repeat any of the resource's values, so it is secret once one of them is.
fn mark_private(state: &mut ResourceState) {
    let key = purlin_model::PRIVATE_STATE_KEY;
    if state.outputs.get(key).is_some_and(|private| !private.is_secret())
        && state.values().any(Value::contains_secret)
        && let Some(private) = state.outputs.get_mut(key)
    {
        *private = std::mem::take(private).secret();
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
