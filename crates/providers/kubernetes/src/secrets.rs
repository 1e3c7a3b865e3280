//! Keeping secret what the cluster gives back of a secret input.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use purlin_model::{Diagnostic, Properties, Value, diff, secret_texts};

/// Masking anything shorter would garble a message, and show the secret by what is missing.
const SHORTEST_MASKED: usize = 4;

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
    diagnostic.message = redact_text(&diagnostic.message, inputs);
    diagnostic.detail = diagnostic.detail.as_deref().map(|detail| redact_text(detail, inputs));
    diagnostic
}

pub(crate) fn redact_text(text: &str, inputs: &Properties) -> String {
    let secrets = secret_texts(inputs).into_iter().filter(|text| text.len() >= SHORTEST_MASKED);
    let quoted = |secret: &str| serde_json::Value::from(secret).to_string().trim_matches('"').to_owned();
    let spellings = |secret: &str| [secret.to_owned(), quoted(secret), BASE64_STANDARD.encode(secret)];
    let mut spellings: Vec<_> = secrets.flat_map(spellings).collect();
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
