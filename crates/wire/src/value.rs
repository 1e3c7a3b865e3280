//! Property values as protobuf `Struct`s.

use prost_types::value::Kind;
use prost_types::{ListValue, Struct};
use purlin_model::{Properties, Result, Value, signature};

/// The special values that a peer understands. One that it does not is sent as its plain content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accepts {
    pub secrets: bool,
    /// Otherwise a resource is sent as its id, or as its URN if it has none.
    pub references: bool,
    /// Output values, which carry dependency marks.
    pub outputs: bool,
}

impl Accepts {
    pub const ALL: Self = Self { secrets: true, references: true, outputs: true };
    /// Everything that state can hold.
    pub const STORED: Self = Self { outputs: false, ..Self::ALL };
}

/// The properties in a message's field. An absent field has none.
pub fn decode(object: Option<Struct>) -> Result<Properties> {
    object.unwrap_or_default().fields.into_iter().map(|(key, value)| Ok((key, decode_value(value)?))).collect()
}

pub fn decode_value(value: prost_types::Value) -> Result<Value> {
    Ok(match value.kind {
        None | Some(Kind::NullValue(_)) => Value::Null,
        Some(Kind::BoolValue(value)) => Value::Bool(value),
        Some(Kind::NumberValue(value)) => Value::Number(value),
        Some(Kind::StringValue(text)) => signature::lift_string(text),
        Some(Kind::ListValue(list)) => Value::Array(list.values.into_iter().map(decode_value).collect::<Result<_>>()?),
        Some(Kind::StructValue(object)) => signature::lift(decode(Some(object))?)?,
    })
}

pub fn encode(properties: &Properties, accepts: Accepts) -> Struct {
    Struct { fields: properties.iter().map(|(key, value)| (key.clone(), encode_value(value, accepts))).collect() }
}

pub fn encode_value(value: &Value, accepts: Accepts) -> prost_types::Value {
    let kind = match value {
        Value::Null => Kind::NullValue(0),
        Value::Bool(value) => Kind::BoolValue(*value),
        Value::Number(value) => Kind::NumberValue(*value),
        Value::String(text) => Kind::StringValue(text.clone()),
        Value::Array(items) => {
            Kind::ListValue(ListValue { values: items.iter().map(|item| encode_value(item, accepts)).collect() })
        }
        Value::Object(fields) => Kind::StructValue(encode(fields, accepts)),
        Value::Secret(inner) if !accepts.secrets => return encode_value(inner, accepts),
        Value::Dependent(dependent) if !accepts.outputs => return encode_value(&dependent.value, accepts),
        Value::Reference(reference) if !accepts.references && reference.id.is_null() => {
            Kind::StringValue(reference.urn.to_string())
        }
        Value::Reference(reference) if !accepts.references => return encode_value(&reference.id, accepts),
        special => return encode_value(&signature::lower(special).unwrap_or_default(), accepts),
    };
    prost_types::Value { kind: Some(kind) }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use purlin_model::{Asset, AssetSource, ResourceReference, Urn};

    use super::*;

    fn urn() -> Urn {
        "urn:pulumi:dev::app::pkg:index:Thing::a".parse().unwrap()
    }

    fn reference(id: Value) -> Value {
        ResourceReference { urn: urn(), id, package_version: None }.into()
    }

    fn as_seen(value: &Value, accepts: Accepts) -> Value {
        let bytes = encode_value(value, accepts).encode_to_vec();
        decode_value(prost_types::Value::decode(&bytes[..]).unwrap()).unwrap()
    }

    #[test]
    fn special_values_survive_at_any_depth() {
        let specials = Value::from_iter([
            Value::Unknown,
            Value::Unknown.secret(),
            Value::from("key").secret().depending_on([urn()]),
            Value::Unknown.depending_on([urn()]),
            Asset::from(AssetSource::Text("hello".into())).into(),
            reference(Value::Unknown),
            reference(Value::Null),
            reference("id".into()),
        ]);
        let deep = (0..60).fold(specials, |inner, _| Value::object([("in", inner)]));
        assert_eq!(as_seen(&deep, Accepts::ALL), deep);
    }

    #[test]
    fn a_peer_gets_plain_content_for_what_it_does_not_accept() {
        let marked = Value::from("key").secret().depending_on([urn()]);
        assert_eq!(as_seen(&marked, Accepts::STORED), Value::from("key").secret());
        assert_eq!(as_seen(&marked, Accepts::default()), "key".into());
        assert_eq!(as_seen(&reference("id".into()), Accepts::default()), "id".into());
        assert_eq!(as_seen(&reference(Value::Unknown), Accepts::default()), Value::Unknown);
        assert_eq!(as_seen(&reference(Value::Null), Accepts::default()), urn().as_str().into());
    }
}
