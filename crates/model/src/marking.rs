//! Marking secrets again where they come back unmarked, as they do from a cloud or an old plugin.

use crate::{Properties, Value};

impl Value {
    /// [`Value::secret`], in place.
    pub fn mark_secret(&mut self) {
        *self = std::mem::take(self).secret();
    }

    /// Marks each unmarked string inside that `reveals` a secret.
    pub fn mark_texts(&mut self, reveals: &dyn Fn(&str) -> bool) {
        match self {
            Self::String(text) if reveals(text) => self.mark_secret(),
            Self::Array(items) => items.iter_mut().for_each(|item| item.mark_texts(reveals)),
            Self::Object(fields) => fields.values_mut().for_each(|field| field.mark_texts(reveals)),
            _ => {}
        }
    }
}

/// Marks each value of `target` whose namesake in `source` is secret. Lists do not keep their order in every cloud, so
/// one that held a secret and now shows none is marked whole.
pub fn carry_marks(source: &Properties, target: &mut Properties) {
    for (key, source) in source.iter().filter(|(_, source)| source.contains_secret()) {
        match (source, target.get_mut(key)) {
            (Value::Object(source), Some(Value::Object(target))) => carry_marks(source, target),
            (Value::Array(_), Some(target)) if target.contains_secret() => {}
            (_, Some(target)) => target.mark_secret(),
            (_, None) => {}
        }
    }
}

/// The strings inside secrets, longest first, which is the order to mask them in.
pub fn secret_texts(properties: &Properties) -> Vec<&str> {
    let mut texts = Vec::new();
    for property in properties.values() {
        property.walk(&mut |value| {
            if let Value::Secret(secret) = value {
                secret.walk(&mut |inner| texts.extend(inner.as_str().filter(|text| !text.is_empty())));
            }
        });
    }
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    texts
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
        carry_marks(&build(secret.clone(), Value::from_iter(["plain".into(), secret.clone()])), &mut outputs);
        assert_eq!(outputs, build(secret, Value::from_iter(["k", "plain"]).secret()));
    }
}
