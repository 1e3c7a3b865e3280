//! Recognising secret values in what Helm makes of them.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use purlin_model::Value;
use serde_json::Value as Json;

/// A shorter secret would be found inside unrelated words, so it counts only where it stands alone.
const SHORTEST_WITHIN: usize = 4;
const SHORTEST_LINE: usize = 16;

/// Secret strings, as they are and as templates commonly encode them.
#[derive(Clone, Default)]
pub(super) struct Secrets(BTreeSet<String>);

impl Secrets {
    pub(super) fn add(&mut self, text: &str) {
        let quoted = Json::from(text).to_string();
        let forms = [text.trim().to_owned(), BASE64_STANDARD.encode(text), quoted[1..quoted.len() - 1].to_owned()];
        self.0.extend(forms.into_iter().filter(|form| !form.is_empty()));
        // A template may indent the lines of a key or a certificate.
        self.0.extend(text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE).map(str::to_owned));
    }

    /// Adds every string under a secret mark in `value`.
    pub(super) fn add_marked(&mut self, value: &Value) {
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

    pub(super) fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Marks each string or number in `value` that shows a secret.
    pub(super) fn mark(&self, value: &mut Value) {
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

    pub(super) fn hide(&self, text: &str) -> String {
        let mut secrets: Vec<_> = self.long().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }

    fn long(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|secret| secret.len() >= SHORTEST_WITHIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_plain_quoted_and_in_base64() {
        let mut secrets = Secrets::default();
        let login = Value::object([("password", "a\"b-cd".into()), ("pin", "42".into())]);
        secrets.add_marked(&Value::object([("login", login.secret()), ("host", "store".into())]));
        assert_eq!(secrets.hide(r#"store: a"b-cd, "a\"b-cd", YSJiLWNk"#), r#"store: [secret], "[secret]", [secret]"#);
        assert!(secrets.is_in("42") && !secrets.is_in("port 4242") && !secrets.is_in("store"));
    }
}
