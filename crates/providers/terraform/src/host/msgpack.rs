//! Values on the wire. Each function gives `None` when the value does not have the type.

use rmpv::Value as Pack;

use super::schema::Type;
use super::value::{Number, Value};

pub(super) fn encode(value: &Value, ty: &Type) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &pack(value, ty)?).ok()?;
    Some(bytes)
}

pub(super) fn decode(mut bytes: &[u8], ty: &Type) -> Option<Value> {
    unpack(rmpv::decode::read_value(&mut bytes).ok()?, ty)
}

fn pack(value: &Value, ty: &Type) -> Option<Pack> {
    Some(match (value, ty) {
        (Value::Null, _) => Pack::Nil,
        (Value::Unknown, _) => Pack::Ext(0, vec![0]),
        (Value::Bool(flag), Type::Bool) => Pack::from(*flag),
        // As text, 0.1 is one tenth to the provider, as it is when Terraform reads it from a file.
        (Value::Number(number), Type::Number) => number.as_i64().map_or_else(|| number.to_string().into(), Pack::from),
        (Value::String(text), Type::String) => Pack::from(text.as_str()),
        (Value::List(elements), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            let packed = elements.iter().enumerate().map(|(index, element)| pack(element, ty.at_index(index)?));
            Pack::Array(packed.collect::<Option<_>>()?)
        }
        (Value::Map(entries), Type::Map(element)) => {
            let packed = entries.iter().map(|(key, value)| Some((key.as_str().into(), pack(value, element)?)));
            Pack::Map(packed.collect::<Option<_>>()?)
        }
        // An object must carry every field.
        (Value::Map(_), Type::Object(fields)) => {
            let packed =
                fields.iter().map(|(name, field)| Some((name.as_str().into(), pack(value.get(name), &field.ty)?)));
            Pack::Map(packed.collect::<Option<_>>()?)
        }
        (Value::Dynamic(typed), Type::Dynamic) => {
            Pack::Array(vec![Pack::Binary(typed.0.to_json().to_string().into_bytes()), pack(&typed.1, &typed.0)?])
        }
        _ => return None,
    })
}

fn unpack(packed: Pack, ty: &Type) -> Option<Value> {
    Some(match (packed, ty) {
        (Pack::Nil, _) => Value::Null,
        // Extensions other than 0 are unknowns with refinements, which a plan does not need.
        (Pack::Ext(..), _) => Value::Unknown,
        (Pack::Boolean(flag), Type::Bool) => Value::Bool(flag),
        (Pack::Integer(whole), Type::Number) => Value::Number(Number::parse(&whole.to_string())?),
        (Pack::F32(number), Type::Number) => Value::Number(Number::from_f64(number.into())?),
        (Pack::F64(number), Type::Number) => Value::Number(Number::from_f64(number)?),
        (Pack::String(text), Type::Number) => Value::Number(Number::parse(text.as_str()?)?),
        // Go's strings need not be UTF-8, and Terraform's state replaces such bytes too.
        (Pack::String(text), Type::String) => Value::String(String::from_utf8_lossy(text.as_bytes()).into_owned()),
        (Pack::Array(pair), Type::Dynamic) => {
            let [declared, value] = <[Pack; 2]>::try_from(pair).ok()?;
            let ty = Type::from_json(&serde_json::from_slice(declared.as_slice()?).ok()?)?;
            let value = unpack(value, &ty)?;
            Value::Dynamic(Box::new((ty, value)))
        }
        (Pack::Array(elements), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            let values = elements.into_iter().enumerate().map(|(index, element)| unpack(element, ty.at_index(index)?));
            ty.collect(values.collect::<Option<_>>()?)
        }
        (Pack::Map(entries), Type::Map(_) | Type::Object(_)) => {
            let entries = entries.into_iter().map(|(key, value)| entry(String::try_from(key).ok()?, value, ty));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn entry(key: String, packed: Pack, container: &Type) -> Option<(String, Value)> {
    let Some(fields) = container.fields() else {
        return Some((key, unpack(packed, container.element()?)?));
    };
    let field = fields.get(&key)?;
    // The older plugin SDK can return null for a list of blocks, and reports a change if it gets that back.
    let value = if packed.is_nil() { field.unset() } else { unpack(packed, &field.ty)? };
    Some((key, value))
}
