//! Values on the wire. Each function gives `None` when the value does not have the type.

use rmp::encode::{
    write_array_len, write_bin, write_bool, write_ext_meta, write_map_len, write_nil, write_sint, write_str,
};
use rmpv::ValueRef as Pack;

use super::schema::Type;
use super::value::{Number, Value};

pub(super) fn encode(value: &Value, ty: &Type) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(256);
    pack(&mut bytes, value, ty).map(|()| bytes)
}

pub(super) fn decode(mut bytes: &[u8], ty: &Type) -> Option<Value> {
    unpack(rmpv::decode::read_value_ref(&mut bytes).ok()?, ty)
}

fn pack(out: &mut Vec<u8>, value: &Value, ty: &Type) -> Option<()> {
    match (value, ty) {
        (Value::Null, _) => write_nil(out).ok(),
        (Value::Unknown, _) => write_ext_meta(out, 1, 0).ok().map(|_| out.push(0)),
        (Value::Bool(flag), Type::Bool) => write_bool(out, *flag).ok(),
        (Value::Number(number), Type::Number) => match number.as_i64() {
            Some(whole) => write_sint(out, whole).ok().map(drop),
            // As text, 0.1 is one tenth to the provider, as it is when Terraform reads it from a file.
            None => write_str(out, &number.to_string()).ok(),
        },
        (Value::String(text), Type::String) => write_str(out, text).ok(),
        (Value::List(elements), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            write_array_len(out, elements.len().try_into().ok()?).ok()?;
            elements.iter().enumerate().try_for_each(|(index, element)| pack(out, element, ty.at_index(index)?))
        }
        (Value::Map(entries), Type::Map(element)) => {
            pack_map(out, entries.iter().map(|(key, value)| (key, value, &**element)))
        }
        // An object must carry every field.
        (Value::Map(_), Type::Object(fields)) => {
            pack_map(out, fields.iter().map(|(name, field)| (name, value.get(name), &field.ty)))
        }
        (Value::Dynamic(typed), Type::Dynamic) => {
            write_array_len(out, 2).ok()?;
            write_bin(out, typed.0.to_json().to_string().as_bytes()).ok()?;
            pack(out, &typed.1, &typed.0)
        }
        _ => None,
    }
}

fn pack_map<'a>(
    out: &mut Vec<u8>,
    mut entries: impl ExactSizeIterator<Item = (&'a String, &'a Value, &'a Type)>,
) -> Option<()> {
    write_map_len(out, entries.len().try_into().ok()?).ok()?;
    entries.try_for_each(|(key, value, ty)| write_str(out, key).ok().and_then(|()| pack(out, value, ty)))
}

fn unpack(packed: Pack<'_>, ty: &Type) -> Option<Value> {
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
            let ty = Type::from_json(&serde_json::from_slice(declared.to_owned().as_slice()?).ok()?)?;
            let value = unpack(value, &ty)?;
            Value::Dynamic(Box::new((ty, value)))
        }
        (Pack::Array(elements), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            let values = elements.into_iter().enumerate().map(|(index, element)| unpack(element, ty.at_index(index)?));
            ty.collect(values.collect::<Option<_>>()?)
        }
        (Pack::Map(entries), Type::Map(_) | Type::Object(_)) => {
            let entries = entries.into_iter().map(|(key, value)| entry(key, value, ty));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn entry(key: Pack<'_>, packed: Pack<'_>, container: &Type) -> Option<(String, Value)> {
    let Pack::String(key) = key else { return None };
    let key = key.into_string()?;
    let Some(fields) = container.fields() else {
        return Some((key, unpack(packed, container.element()?)?));
    };
    let field = fields.get(&key)?;
    // The older plugin SDK can return null for a list of blocks, and reports a change if it gets that back.
    let value = if packed == Pack::Nil { field.unset() } else { unpack(packed, &field.ty)? };
    Some((key, value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Field;

    #[test]
    fn every_kind_of_value_comes_back_as_it_went() {
        let numbers = ["0", "-1", "300", "-9223372036854775808", "18446744073709551616", "0.1"];
        let numbers = numbers.map(|text| Value::Number(Number::parse(text).unwrap()));
        let fields = [
            ("absent", Type::String, Value::Null),
            ("later", Type::String, Value::Unknown),
            ("flag", Type::Bool, Value::Bool(true)),
            ("numbers", Type::List(Box::new(Type::Number)), Value::List(numbers.into())),
            ("tags", Type::Map(Box::new(Type::String)), [("é", "x".repeat(70_000).as_str().into())].into()),
            ("any", Type::Dynamic, Value::Dynamic(Box::new((Type::String, "text".into())))),
        ];
        let ty = Type::Object(fields.iter().map(|(name, ty, _)| ((*name).into(), Field::plain(ty.clone()))).collect());
        let value = Value::from(fields.map(|(name, _, value)| (name, value)));
        assert_eq!(decode(&encode(&value, &ty).unwrap(), &ty), Some(value));
        assert_eq!(encode(&Value::Unknown, &ty).unwrap(), [0xd4, 0, 0]);
        assert_eq!(encode(&[("flag", "yes".into())].into(), &ty), None);
    }
}
