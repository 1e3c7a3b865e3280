//! Terraform's values have no secret marks, so the bridge puts them back, and keeps secrets out of messages.

use purlin_model::{Diagnostic, Properties, Severity, Value, secret_texts};

use super::mapping::{Mapping, Member, with_fields};
use crate::host::{self, Problem, Type};

/// A shorter secret turns up by chance inside other text, so only an exact match counts.
const DISTINCTIVE_LENGTH: usize = 4;

impl Mapping {
    /// Marks what the provider declares sensitive or write-only.
    pub(super) fn mark_sensitive(&self, properties: &mut Properties) {
        mark_object(properties, &self.schema.root, &self.members);
    }

    /// A provider's problem in the program's terms, with no secret of `inputs` in it.
    pub(super) fn diagnostic(&self, severity: Severity, problem: &Problem, inputs: &Properties) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(severity, redact(problem.summary.trim(), inputs));
        diagnostic.detail = Some(redact(problem.detail.trim(), inputs)).filter(|detail| !detail.is_empty());
        diagnostic.property = Some(self.path(&problem.path)).filter(|path| !path.segments().is_empty());
        diagnostic
    }

    /// A failed call in the program's terms, with no secret of `inputs` in it.
    pub(super) fn failure(&self, error: &host::Error, inputs: &Properties) -> Diagnostic {
        let problems = match error {
            host::Error::Refused(problems) => problems.as_slice(),
            _ => &[],
        };
        Diagnostic::fail_on(problems.iter().map(|problem| self.diagnostic(Severity::Error, problem, inputs)))
            .err()
            .unwrap_or_else(|| lost(&redact(&error.to_string(), inputs)))
    }
}

/// The error for a provider that gave no usable answer.
pub(super) fn lost(message: &str) -> Diagnostic {
    Diagnostic::error(message).with_help(
        "run the command again; to see the provider's log, secrets included, set PURLIN_PROVIDER_LOG to a file",
    )
}

fn mark_object(properties: &mut Properties, ty: &Type, members: &[Member]) {
    for (member, field) in with_fields(members, ty) {
        let Some(value) = properties.get_mut(&member.name) else { continue };
        if field.sensitive || field.write_only {
            // An empty value hides nothing, and marking it would cost a stack with no secrets its passphrase.
            let is_empty =
                value.is_null() || value.as_str() == Some("") || value.as_array().is_some_and(<[_]>::is_empty);
            *value = std::mem::take(value).secret_if(!is_empty);
        } else if !member.members.is_empty() {
            mark_value(value, field.ty.element().filter(|_| member.single).unwrap_or(&field.ty), &member.members);
        }
    }
}

fn mark_value(value: &mut Value, ty: &Type, members: &[Member]) {
    match (value, ty.element()) {
        (Value::Object(properties), None) => mark_object(properties, ty, members),
        (Value::Object(entries), Some(element)) => {
            entries.values_mut().for_each(|each| mark_value(each, element, members))
        }
        (Value::Array(items), Some(element)) => items.iter_mut().for_each(|each| mark_value(each, element, members)),
        _ => {}
    }
}

/// Marks the outputs that are named like secret inputs, and any other that quotes one, as an ARN quotes a name.
pub(super) fn carry_over(inputs: &Properties, outputs: &mut Properties) {
    if inputs.values().any(Value::contains_secret) {
        mirror(inputs, outputs);
        let secrets = secret_texts(inputs);
        let quotes = |text: &str| {
            secrets
                .iter()
                .any(|secret| text == *secret || (secret.len() >= DISTINCTIVE_LENGTH && text.contains(secret)))
        };
        outputs.values_mut().for_each(|output| output.mark_texts(&quotes));
    }
}

fn mirror(inputs: &Properties, outputs: &mut Properties) {
    for (name, input) in inputs.iter().filter(|(_, input)| input.contains_secret()) {
        match (input, outputs.get_mut(name)) {
            (Value::Object(inputs), Some(Value::Object(outputs))) => mirror(inputs, outputs),
            (_, Some(output)) if !output.is_null() => output.mark_secret(),
            _ => {}
        }
    }
}

fn redact(message: &str, inputs: &Properties) -> String {
    secret_texts(inputs).into_iter().fold(message.to_owned(), |message, secret| {
        // Providers often print a value with Go's `%q`, which escapes as JSON does.
        let quoted = serde_json::Value::from(secret).to_string();
        let message = message.replace(&quoted, "[secret]");
        if secret.len() >= DISTINCTIVE_LENGTH { message.replace(secret, "[secret]") } else { message }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags(owner: Value) -> Value {
        Value::object([("owner", owner), ("team", "web".into())])
    }

    #[test]
    fn outputs_that_repeat_a_secret_are_secret() {
        let inputs = Properties::from([("tags".into(), tags(Value::from("hunter2").secret()))]);
        let mut outputs = Properties::from([
            ("tags".into(), tags("hunter2".into())),
            ("tagsAll".into(), tags("hunter2".into())),
            ("arn".into(), "arn:hunter2/x".into()),
            ("region".into(), "us-east-1".into()),
        ]);
        carry_over(&inputs, &mut outputs);
        assert_eq!(outputs["tags"], inputs["tags"]);
        assert_eq!(outputs["tagsAll"], inputs["tags"]);
        assert!(outputs["arn"].is_secret() && !outputs["region"].is_secret());
    }

    #[test]
    fn messages_lose_secrets_however_they_are_quoted() {
        let inputs = Properties::from([("key".into(), Value::from("two\nlines").secret())]);
        assert_eq!(redact("got \"two\\nlines\", or two\nlines", &inputs), "got [secret], or [secret]");
    }
}
