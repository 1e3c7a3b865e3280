//! Keeps secrets out of what a program prints, logs or throws.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use parking_lot::RwLock;
use purlin_model::{Config, Diagnostic, Properties, Value};

/// Shorter secrets are not masked, since they would turn up in ordinary words.
const SHORTEST_SECRET: usize = 3;
/// A part of a larger secret is often no secret by itself, such as the name of a key.
const SHORTEST_PART: usize = 8;

/// The secret texts that a process has been given, longest first.
#[derive(Default)]
pub struct Redactor(RwLock<BTreeSet<(Reverse<usize>, String)>>);

impl Redactor {
    /// Masks the secret settings of `config`.
    pub fn for_config(config: &Config) -> Self {
        let redactor = Self::default();
        for setting in config.0.values().filter(|setting| setting.secret) {
            redactor.learn_secret(&setting.text.as_str().into());
            if let Ok(structured) = serde_json::from_str::<serde_json::Value>(&setting.text) {
                redactor.learn_secret(&structured.into());
            }
        }
        redactor
    }

    /// Masks the secrets in `properties` from now on.
    pub fn learn(&self, properties: &Properties) {
        for value in properties.values() {
            value.walk(&mut |value| {
                if let Value::Secret(content) = value {
                    self.learn_secret(content);
                }
            });
        }
    }

    fn learn_secret(&self, content: &Value) {
        let mut known = self.0.write();
        let mut add = |text: &str, shortest| text.len() >= shortest && known.insert((Reverse(text.len()), text.into()));
        add(content.as_str().unwrap_or_default(), SHORTEST_SECRET);
        // Output is masked line by line, so each line of a key file must be known by itself.
        content.walk(&mut |part| {
            part.as_str().unwrap_or_default().lines().for_each(|line| _ = add(line.trim(), SHORTEST_PART));
        });
    }

    pub fn text(&self, text: String) -> String {
        let known = self.0.read();
        known.iter().fold(text, |text, (_, secret)| match text.contains(secret) {
            true => text.replace(secret, "[secret]"),
            false => text,
        })
    }

    pub fn diagnostic(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.message = self.text(std::mem::take(&mut diagnostic.message));
        diagnostic.detail = diagnostic.detail.take().map(|detail| self.text(detail));
        diagnostic.others = diagnostic.others.drain(..).map(|other| self.diagnostic(other)).collect();
        diagnostic
    }
}

#[cfg(test)]
mod tests {
    use purlin_model::ConfigValue;

    use super::*;

    #[test]
    fn settings_their_parts_and_outputs_are_masked() {
        let setting = |text: &str, secret| ConfigValue { text: text.into(), secret };
        let redactor = Redactor::for_config(&Config(
            [
                ("app:pin".into(), setting("4711", true)),
                ("app:db".into(), setting(r#"{"user":"admin","password":"correct horse"}"#, true)),
                ("app:region".into(), setting("westeurope", false)),
            ]
            .into(),
        ));
        redactor.learn(&[("pem".into(), Value::from("first line\nsecond line").secret())].into());
        assert_eq!(
            redactor.text("4711 admin correct horse westeurope second line".into()),
            "[secret] admin [secret] westeurope [secret]"
        );
    }
}
