//! Keeping secrets secret on their way through Azure, which returns them unmarked.

use purlin_azure_catalogue::{Object, Type};
use purlin_model::{Properties, Value, secret_texts};

/// A shorter secret would be found inside other texts by chance.
const SHORTEST_SEARCHED: usize = 8;
const SHORTEST_MASKED: usize = 4;

/// Marks the fields that the description calls secret.
pub(crate) fn mark_declared(object: &Object, properties: &mut Properties) {
    for (key, value) in properties {
        match object.property(key) {
            Some(property) if property.secret && !value.is_null() => value.mark_secret(),
            Some(property) => mark_declared_within(&property.ty, value),
            None => {}
        }
    }
}

fn mark_declared_within(ty: &Type, value: &mut Value) {
    match (ty, value) {
        (Type::Object(object), Value::Object(fields)) => mark_declared(object.get(), fields),
        (Type::List(item), Value::Array(items)) => items.iter_mut().for_each(|value| mark_declared_within(item, value)),
        (Type::Map(item), Value::Object(entries)) => {
            entries.values_mut().for_each(|value| mark_declared_within(item, value))
        }
        _ => {}
    }
}

/// Marks what is secret in an answer: declared fields, those at the place of a secret in `sent`, and any text that
/// holds one of its secrets, wherever Azure put that.
pub(crate) fn conceal(object: &Object, answer: &mut Properties, sent: &Properties) {
    conceal_inputs(object, answer, sent);
    let mut secrets = Vec::new();
    for value in sent.values() {
        value.walk(&mut |value| secrets.extend(value.as_str().filter(|text| value.is_secret() && !text.is_empty())));
    }
    let reveals = |text: &str| {
        secrets.iter().any(|secret| text == *secret || (secret.len() >= SHORTEST_SEARCHED && text.contains(secret)))
    };
    answer.values_mut().for_each(|value| value.mark_texts(&reveals));
}

/// Marks inputs that were read back like the ones that were `sent`.
pub(crate) fn conceal_inputs(object: &Object, inputs: &mut Properties, sent: &Properties) {
    mirror_fields(inputs, sent);
    mark_declared(object, inputs);
}

fn mirror_fields(fields: &mut Properties, sent: &Properties) {
    for (key, value) in fields {
        sent.get(key).into_iter().for_each(|sent| mirror(value, sent));
    }
}

fn mirror(value: &mut Value, sent: &Value) {
    match (value, sent) {
        (Value::Object(fields), Value::Object(sent)) => mirror_fields(fields, sent),
        (Value::Array(items), Value::Array(sent)) => {
            for (index, item) in items.iter_mut().enumerate() {
                // Azure may reorder a list, so an item is matched by its name where it has one.
                let name = |item: &Value| item.get("name")?.as_str().map(str::to_lowercase);
                let named = name(item).and_then(|wanted| sent.iter().find(|sent| name(sent).as_ref() == Some(&wanted)));
                named.or(sent.get(index)).into_iter().for_each(|sent| mirror(item, sent));
            }
        }
        (value, sent) if sent.contains_secret() => value.mark_secret(),
        _ => {}
    }
}

/// `text` without any string that is, or lies within, a secret of `sent`.
pub(crate) fn mask(text: &str, sent: &Properties) -> String {
    let secrets = secret_texts(sent).into_iter().filter(|secret| secret.len() >= SHORTEST_MASKED);
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
}
