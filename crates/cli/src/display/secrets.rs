//! Teaches the mask every secret that passes by.

use std::collections::HashSet;

use purlin_model::{Config, Diagnostic, Event, PRIVATE_STATE_KEY, Properties, ResourceState, Value};

use crate::ui::mask;

/// Learns the secrets in a stack's config, and each string inside a secret list or object.
pub fn learn_config(config: &Config) {
    for setting in config.0.values().filter(|setting| setting.secret) {
        mask::learn(&setting.text);
        if let Ok(json) = serde_json::from_str::<serde_json::Value>(&setting.text) {
            learn([&Value::from(json).secret()]);
        }
    }
}

/// A warning for each of a stack's outputs that holds a secret setting with no mark, which the mask would cover up.
pub fn exposed(config: &Config, outputs: &Properties) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (key, setting) in config.0.iter().filter(|(_, setting)| setting.secret) {
        let parsed = serde_json::from_str::<serde_json::Value>(&setting.text).ok().map(Value::from);
        let mut parts = Strings::default();
        parsed.iter().for_each(|value| parts.collect(value, false));
        parts.open.insert(setting.text.trim());
        parts.open.retain(|part| part.len() >= mask::SHORTEST);
        for (name, value) in outputs.iter() {
            let mut strings = Strings::default();
            strings.collect(value, false);
            if strings.open.iter().any(|text| parts.open.iter().any(|part| text.contains(*part))) {
                let warning =
                    Diagnostic::warning(format!("the output `{name}` holds the secret `{key}` in plain text"))
                        .with_detail("It is not marked secret, so the state and `purlin stack output` do not hide it.")
                        .with_help("read the setting with `require_secret` (`requireSecret`, `RequireSecret`)");
                warnings.push(warning);
            }
        }
    }
    warnings
}

/// Learns the secrets in one resource's state. A provider's private state is left out: it is marked whole, ordinary
/// words and all, because it may repeat the others.
pub fn learn_state(state: &ResourceState) {
    if state.values().any(Value::contains_secret) {
        let private = state.outputs.get(PRIVATE_STATE_KEY);
        let values = state.values().filter(|value| private.is_none_or(|private| !std::ptr::eq(*value, private)));
        learn(values.chain([&state.urn.name().into(), &state.id.as_deref().unwrap_or_default().into()]));
    }
}

/// Learns the secrets that an event carries.
pub fn learn_event(event: &Event) {
    match event {
        Event::StepStarted(step) | Event::StepFinished(step) | Event::StepFailed(step) => {
            step.old.iter().chain(&step.new).for_each(|state| learn_state(state));
        }
        Event::Outputs { old, new, .. } => learn(old.values().chain(new.values())),
        Event::StepWaiting { .. } | Event::Diagnostic(_) | Event::Output { .. } => {}
    }
}

/// Learns the secrets among values that belong together.
///
/// A whole list or object is often marked because of one string in it. Its other strings, such as the names of
/// things, are not learned if they also stand in the open here.
pub fn learn<'a>(values: impl IntoIterator<Item = &'a Value>) {
    let mut strings = Strings::default();
    values.into_iter().for_each(|value| strings.collect(value, false));
    strings.marked.iter().chain(strings.enclosed.difference(&strings.open)).for_each(|secret| mask::learn(secret));
}

#[derive(Default)]
struct Strings<'a> {
    marked: HashSet<&'a str>,
    enclosed: HashSet<&'a str>,
    open: HashSet<&'a str>,
}

impl<'a> Strings<'a> {
    fn collect(&mut self, value: &'a Value, enclosed: bool) {
        let within = enclosed || value.is_secret();
        match value.unmarked() {
            Value::String(text) if value.is_secret() => _ = self.marked.insert(text),
            Value::String(text) if enclosed => _ = self.enclosed.insert(text),
            Value::String(text) => _ = self.open.insert(text),
            Value::Array(items) => items.iter().for_each(|item| self.collect(item, within)),
            Value::Object(fields) => fields.values().for_each(|field| self.collect(field, within)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use purlin_model::ResourceKind;
    use serde_json::json;

    use super::*;

    #[test]
    fn the_words_of_a_providers_private_state_are_not_secrets() {
        let urn = "urn:pulumi:dev::shop::kubernetes:core/v1:Secret::db".parse().unwrap();
        let mut state = ResourceState::new(urn, ResourceKind::Managed);
        let secret = |json| Value::from(json).secret();
        state.outputs.insert("data".into(), secret(json!({"password": "sesame-4711"})));
        state.outputs.insert(PRIVATE_STATE_KEY.into(), secret(json!({"fieldManager": "a-field-manager"})));
        learn_state(&state);
        assert_eq!(mask::apply("a-field-manager sesame-4711"), "a-field-manager [secret]");
    }
}
