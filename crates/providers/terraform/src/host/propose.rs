//! The proposed new state that a plan starts from: the configuration, with prior values where the provider decides.

use super::schema::{Field, Style, Type};
use super::value::Value;

pub(super) fn propose(ty: &Type, prior: &Value, config: &Value) -> Value {
    if prior.is_null() {
        return config.clone();
    }
    match (ty, config) {
        (Type::Object(fields), Value::Map(_)) => Value::Map(
            fields.iter().map(|(name, each)| (name.clone(), field(each, prior.get(name), config.get(name)))).collect(),
        ),
        (Type::Map(element), Value::Map(entries)) => Value::Map(
            entries.iter().map(|(key, each)| (key.clone(), propose(element, prior.get(key), each))).collect(),
        ),
        (Type::List(element), Value::List(elements)) => {
            let priors = prior.elements().iter().chain(std::iter::repeat(&Value::Null));
            Value::List(elements.iter().zip(priors).map(|(each, prior)| propose(element, prior, each)).collect())
        }
        // A set's elements have no key, so each takes the first prior element that it could have produced.
        (Type::Set(element), Value::List(elements)) => {
            let mut unclaimed: Vec<_> = prior.elements().iter().collect();
            let pair = |each: &Value| match unclaimed.iter().position(|prior| could_produce(element, each, prior)) {
                Some(index) => propose(element, unclaimed.remove(index), each),
                None => each.clone(),
            };
            Value::set(elements.iter().map(pair).collect())
        }
        _ => config.clone(),
    }
}

fn field(field: &Field, prior: &Value, config: &Value) -> Value {
    if field.computed && config.is_null() {
        // A prior value with parts that only configuration sets was configured, and has now been removed.
        let removed = field.style == Style::NestedAttribute && field.settable && was_configured(&field.ty, prior);
        return if removed { Value::Null } else { prior.clone() };
    }
    if field.style == Style::Attribute { config.clone() } else { propose(&field.ty, prior, config) }
}

fn was_configured(ty: &Type, value: &Value) -> bool {
    match (ty, value) {
        (Type::Object(fields), Value::Map(_)) => fields.iter().any(|(name, field)| match value.get(name) {
            Value::Null => false,
            inner => !field.computed || (field.style != Style::Attribute && was_configured(&field.ty, inner)),
        }),
        (Type::Map(element), Value::Map(entries)) => entries.values().any(|each| was_configured(element, each)),
        (Type::List(element) | Type::Set(element), _) => {
            value.elements().iter().any(|each| was_configured(element, each))
        }
        _ => false,
    }
}

/// Whether `prior` is `config` with nothing but computed fields filled in.
fn could_produce(ty: &Type, config: &Value, prior: &Value) -> bool {
    match (ty, config, prior) {
        (Type::Object(fields), Value::Map(_), Value::Map(_)) => fields.iter().all(|(name, field)| {
            let (config, prior) = (config.get(name), prior.get(name));
            config == prior
                || (field.computed && config.is_null())
                || (field.style != Style::Attribute && could_produce(&field.ty, config, prior))
        }),
        (Type::List(element), Value::List(configs), Value::List(priors)) => {
            configs.len() == priors.len() && configs.iter().zip(priors).all(|(a, b)| could_produce(element, a, b))
        }
        (Type::Map(element), Value::Map(configs), Value::Map(priors)) => {
            configs.keys().eq(priors.keys())
                && configs.values().zip(priors.values()).all(|(a, b)| could_produce(element, a, b))
        }
        _ => config == prior,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule_type() -> Type {
        let computed = Field { computed: true, ..Field::plain(Type::String) };
        Type::Object([("port".into(), Field::plain(Type::String)), ("id".into(), computed)].into())
    }

    fn rule(port: &str, id: Option<&str>) -> Value {
        [("port", port.into()), ("id", id.map_or(Value::Null, Value::from))].into()
    }

    #[test]
    fn set_elements_pair_by_their_configured_fields() {
        let prior = Value::set(vec![rule("22", Some("a")), rule("80", Some("b"))]);
        let config = Value::set(vec![rule("443", None), rule("80", None)]);
        let proposed = propose(&Type::Set(Box::new(rule_type())), &prior, &config);
        assert_eq!(proposed, Value::set(vec![rule("443", None), rule("80", Some("b"))]));
    }

    #[test]
    fn list_elements_pair_by_position() {
        let prior = Value::List(vec![rule("22", Some("a"))]);
        let config = Value::List(vec![rule("443", None), rule("22", None)]);
        let proposed = propose(&Type::List(Box::new(rule_type())), &prior, &config);
        assert_eq!(proposed, Value::List(vec![rule("443", Some("a")), rule("22", None)]));
    }

    #[test]
    fn a_removed_nested_attribute_is_kept_only_if_the_provider_made_all_of_it() {
        let nested = Field { style: Style::NestedAttribute, computed: true, ..Field::plain(rule_type()) };
        assert_eq!(field(&nested, &rule("22", Some("a")), &Value::Null), Value::Null);
        let made = Value::from([("port", Value::Null), ("id", "a".into())]);
        assert_eq!(field(&nested, &made, &Value::Null), made);
    }
}
