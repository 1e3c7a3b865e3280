//! Keeping secret what the cluster and Helm give back of a secret input.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use purlin_model::{Diagnostic, Properties, Value, diff};
use serde_json::Value as Json;

/// A shorter secret would be found inside unrelated words, so it counts only where it stands alone.
const SHORTEST_WITHIN: usize = 4;
const SHORTEST_LINE: usize = 16;

/// Secret strings, as they are and as templates and the server commonly encode them.
#[derive(Clone, Default)]
pub(crate) struct Secrets(BTreeSet<String>);

impl Secrets {
    pub(crate) fn among(inputs: &Properties) -> Self {
        let mut secrets = Self::default();
        inputs.values().for_each(|input| secrets.add_marked(input));
        secrets
    }

    pub(crate) fn add(&mut self, text: &str) {
        let quoted = Json::from(text).to_string();
        let forms = [text.trim().to_owned(), BASE64_STANDARD.encode(text), quoted[1..quoted.len() - 1].to_owned()];
        self.0.extend(forms.into_iter().filter(|form| !form.is_empty()));
        // A template may indent the lines of a key or a certificate.
        self.0.extend(text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE).map(str::to_owned));
    }

    /// Adds every string under a secret mark in `value`.
    pub(crate) fn add_marked(&mut self, value: &Value) {
        value.walk(&mut |value| {
            if value.is_secret() {
                value.walk(&mut |inner| match inner {
                    Value::String(text) => self.add(text),
                    Value::Number(number) if number.abs() >= 1000.0 => self.add(&number.to_string()),
                    _ => {}
                });
            }
        });
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Marks each string or number in `value` that shows a secret.
    pub(crate) fn mark(&self, value: &mut Value) {
        value.rewrite(&mut |value| {
            let shows = match &value {
                Value::String(text) => self.is_in(text),
                Value::Number(number) => self.0.contains(&number.to_string()),
                _ => false,
            };
            value.secret_if(shows)
        });
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.contains(text) || self.long().any(|secret| text.contains(secret))
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        let mut secrets: Vec<_> = self.long().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }

    fn long(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|secret| secret.len() >= SHORTEST_WITHIN)
    }
}

/// Marks each output whose counterpart among the inputs is secret.
pub(crate) fn carry_marks(inputs: &Properties, outputs: &mut Properties) {
    for (key, input) in inputs {
        outputs.get_mut(key).into_iter().for_each(|output| mark_like(input, output));
    }
}

fn mark_like(input: &Value, output: &mut Value) {
    match (input, &mut *output) {
        _ if !input.contains_secret() => return,
        (Value::Object(inputs), Value::Object(outputs)) => return carry_marks(inputs, outputs),
        (Value::Array(inputs), Value::Array(outputs)) => {
            let secrets = inputs.iter().enumerate().filter(|(_, input)| input.contains_secret());
            let pairs = secrets.map(|(place, input)| Some((input, counterpart(inputs, place, outputs)?)));
            if let Some(pairs) = pairs.collect::<Option<Vec<_>>>() {
                return pairs.into_iter().for_each(|(input, place)| mark_like(input, &mut outputs[place]));
            }
        }
        _ => {}
    }
    output.mark_secret();
}

/// Where an item of a list has ended up, if that is certain. Admission may add items anywhere.
fn counterpart(inputs: &[Value], place: usize, outputs: &[Value]) -> Option<usize> {
    let input = &inputs[place];
    let is_it = |output: &Value| match input.get("name").zip(output.get("name")) {
        Some((name, other)) => diff::same(name, other),
        None => diff::same(input, output),
    };
    let mut places = (0..outputs.len()).filter(|place| is_it(&outputs[*place]));
    places.next().filter(|_| places.next().is_none())
}

/// Masks the secrets among `inputs` in the server's words, which quote the values that they object to.
pub(crate) fn redact(mut diagnostic: Diagnostic, inputs: &Properties) -> Diagnostic {
    let secrets = Secrets::among(inputs);
    diagnostic.message = secrets.hide(&diagnostic.message);
    diagnostic.detail = diagnostic.detail.as_deref().map(|detail| secrets.hide(detail));
    diagnostic
}

#[cfg(test)]
mod tests {
    use purlin_model::json::properties;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_masked_plain_quoted_and_encoded() {
        let inputs = Properties::from([("data".to_owned(), Value::from(json!({"key": "a\"b\nc"})).secret())]);
        assert_eq!(Secrets::among(&inputs).hide("a\"b\nc, a\\\"b\\nc, YSJiCmM="), "[secret], [secret], [secret]");
    }

    #[test]
    fn a_secret_is_known_plain_quoted_and_in_base64() {
        let mut secrets = Secrets::default();
        let login = Value::object([("password", "a\"b-cd".into()), ("pin", "42".into())]);
        secrets.add_marked(&Value::object([("login", login.secret()), ("host", "store".into())]));
        assert_eq!(secrets.hide(r#"store: a"b-cd, "a\"b-cd", YSJiLWNk"#), r#"store: [secret], "[secret]", [secret]"#);
        assert!(secrets.is_in("42") && !secrets.is_in("port 4242") && !secrets.is_in("store"));
    }

    #[test]
    fn a_secret_in_a_list_is_followed_to_its_item_or_else_the_list_is_secret_whole() {
        let secret = |name: &str| Value::object([("name", name.into()), ("value", Value::from("x").secret())]);
        let inputs = [("env", "A"), ("renamed", "B")].map(|(key, name)| (key.to_owned(), vec![secret(name)].into()));
        let list = json!([{"name": "INJECTED", "value": "y"}, {"name": "A", "value": "x"}]);
        let mut outputs = properties(json!({"env": list, "renamed": list}));
        carry_marks(&inputs.into(), &mut outputs);
        let env = outputs["env"].as_array().unwrap();
        assert!(!outputs["env"].is_secret() && !env[0].contains_secret() && env[1] == secret("A"));
        assert!(outputs["renamed"].is_secret());
    }
}
