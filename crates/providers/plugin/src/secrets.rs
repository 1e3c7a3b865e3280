//! Secrecy around plugins that know nothing of it.

use purlin_model::{Properties, Value};

/// Marks each of `outputs` that is named like a secret in `inputs`. Objects are followed; a list is marked whole,
/// since its items may have moved.
pub(crate) fn mark_like(outputs: &mut Properties, inputs: &Properties) {
    for (name, input) in inputs {
        match (outputs.get_mut(name), input) {
            (Some(Value::Object(output)), Value::Object(input)) => mark_like(output, input),
            (Some(output), input) if input.contains_secret() => *output = std::mem::take(output).secret(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_followed_and_lists_marked_whole() {
        let build = |key: Value, list: Value| {
            Properties::from([
                ("login".into(), Value::object([("user", "me".into()), ("key", key)])),
                ("list".into(), list),
            ])
        };
        let secret = Value::from("k").secret();
        let mut outputs = build("k".into(), Value::from_iter(["k", "plain"]));
        mark_like(&mut outputs, &build(secret.clone(), Value::from_iter(["plain".into(), secret.clone()])));
        assert_eq!(outputs, build(secret, Value::from_iter(["k", "plain"]).secret()));
    }
}
