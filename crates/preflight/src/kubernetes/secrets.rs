//! The encoded data of secrets and config maps.

use purlin_model::Diagnostic;

use super::SECRET;
use crate::Rule;
use crate::rule::Subject;

pub(super) const BASE64: Rule = Rule {
    id: "kubernetes-base64",
    summary: "A secret's data, or a config map's binary data, is not base64",
    explanation: "A secret takes plain text under `stringData`, and a config map under `data`. What is under a \
        secret's `data` or a config map's `binaryData` must be base64, with its padding.",
    source: "https://github.com/kubernetes/kubernetes/issues/7817",
    types: &[SECRET, "kubernetes:core:ConfigMap"],
    check: encoded,
};

fn encoded(object: &Subject<'_>) -> Vec<Diagnostic> {
    let (encoded, plain) = if object.is_type(SECRET) { ("data", "stringData") } else { ("binaryData", "data") };
    let mut values = object.at(encoded).entries().into_iter().map(|(_, value)| value);
    let wrong = values.find(|value| value.text().is_some_and(|text| !is_base64(text)));
    let help = format!("encode it, or put it under `{plain}`");
    Vec::from_iter(wrong.map(|value| value.error(format!("a value under `{encoded}` is not base64")).with_help(help)))
}

/// As the API server has it, which skips line breaks.
fn is_base64(text: &str) -> bool {
    let text = text.replace(['\r', '\n'], "");
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(&text);
    text.len().is_multiple_of(4) && digits.chars().all(|c| c.is_ascii_alphanumeric() || "+/".contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assert_rule, resource};

    #[test]
    fn encoded_data_is_base64() {
        let secret = |value| [resource("kubernetes:core/v1:Secret", "db", json!({"data": {"password": value}}))];
        let near_misses = [json!("aHVudGVyMg=="), json!("aHVu\ndGVy\n"), json!("")];
        assert_rule(&BASE64, secret, (json!("hunter2"), "a value under `data` is not base64"), near_misses);
        let map = |key: serde_json::Value| {
            [resource("kubernetes:core/v1:ConfigMap", "site", json!({key.as_str().unwrap(): {"page": "<p>a"}}))]
        };
        assert_rule(&BASE64, map, (json!("binaryData"), "a value under `binaryData` is not base64"), [json!("data")]);
    }
}
