//! Keeping secret what the cluster gives back of a secret input.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use purlin_model::{Diagnostic, Properties, Value};

/// Masking anything shorter would garble a message, and show the secret by what is missing.
const SHORTEST_MASKED: usize = 4;

/// Marks each output whose namesake among the inputs is secret. Admission may reorder a list, so it is marked whole.
pub(crate) fn carry_marks(inputs: &Properties, outputs: &mut Properties) {
    for (key, input) in inputs.iter().filter(|(_, input)| input.contains_secret()) {
        match (input, outputs.get_mut(key)) {
            (Value::Object(inputs), Some(Value::Object(outputs))) => carry_marks(inputs, outputs),
            (_, Some(output)) => *output = std::mem::take(output).secret(),
            (_, None) => {}
        }
    }
}

/// Masks the secrets among `inputs` in the server's words, which quote the values that they object to.
pub(crate) fn redact(mut diagnostic: Diagnostic, inputs: &Properties) -> Diagnostic {
    diagnostic.message = redact_text(&diagnostic.message, inputs);
    diagnostic.detail = diagnostic.detail.as_deref().map(|detail| redact_text(detail, inputs));
    diagnostic
}

pub(crate) fn redact_text(text: &str, inputs: &Properties) -> String {
    let mut secrets = Vec::new();
    for input in inputs.values() {
        input.walk(&mut |value| {
            if let Value::Secret(secret) = value {
                secret.walk(&mut |inner| secrets.extend(inner.as_str().filter(|text| text.len() >= SHORTEST_MASKED)));
            }
        });
    }
    let quoted = |secret: &str| serde_json::Value::from(secret).to_string().trim_matches('"').to_owned();
    let spellings = |secret: &str| [secret.to_owned(), quoted(secret), BASE64_STANDARD.encode(secret)];
    let mut spellings: Vec<_> = secrets.into_iter().flat_map(spellings).collect();
    spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    spellings.iter().fold(text.to_owned(), |text, spelling| text.replace(spelling, "[secret]"))
}

#[cfg(test)]
mod tests {
    use purlin_model::json::properties;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_masked_plain_quoted_and_encoded() {
        let inputs = Properties::from([("data".to_owned(), Value::from(json!({"key": "a\"b\nc"})).secret())]);
        assert_eq!(redact_text("a\"b\nc, a\\\"b\\nc, YSJiCmM=", &inputs), "[secret], [secret], [secret]");
    }

    #[test]
    fn a_list_that_held_a_secret_is_secret_whole() {
        let spec = Value::object([("env", Value::Array(vec![Value::from("x").secret()]))]);
        let mut outputs = properties(json!({"spec": {"env": ["injected", "x"], "replicas": 1}}));
        carry_marks(&[("spec".to_owned(), spec)].into(), &mut outputs);
        let is_secret = |key| outputs["spec"].get(key).unwrap().is_secret();
        assert!(is_secret("env") && !is_secret("replicas"));
    }
}
