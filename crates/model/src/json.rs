//! Values as JSON.
//!
//! `Serialize` and `Deserialize` give the form that state has. Serializing a [`Value::Secret`] fails, so no plaintext
//! can reach a file by mistake: [`Value::seal`] it first, or ask for plaintext with [`Value::expose`].

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, Serializer};
use serde_json::Value as Json;

use crate::{Diagnostic, Properties, Result, Value, signature};

/// What [`to_plain`] does with a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrets {
    /// Writes `"[secret]"` in its place.
    Masked,
    Shown,
}

/// Ordinary JSON for people and clouds: no marks, and `"[unknown]"` for an unknown value.
pub fn to_plain(value: &Value, secrets: Secrets) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => value.as_i64().map_or_else(|| (*number).into(), Json::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(|item| to_plain(item, secrets)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), to_plain(field, secrets))).collect(),
        Value::Unknown => "[unknown]".into(),
        Value::Secret(inner) if secrets == Secrets::Shown => to_plain(inner, secrets),
        Value::Secret(_) | Value::Sealed(_) => "[secret]".into(),
        Value::Dependent(dependent) => to_plain(&dependent.value, secrets),
        Value::Asset(_) | Value::Archive(_) | Value::Reference(_) => {
            to_plain(&signature::lower(value).unwrap_or_default(), secrets)
        }
    }
}

/// A string as it is and anything else as JSON, with secrets shown: the form for a setting or an environment variable.
pub fn to_text(value: &Value) -> String {
    value.as_str().map_or_else(|| to_plain(value, Secrets::Shown).to_string(), str::to_owned)
}

/// Takes ordinary JSON as it is, giving signatures no meaning.
impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => value.into(),
            Json::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().collect(),
            Json::Object(fields) => Self::object(fields.into_iter().map(|(key, field)| (key, field.into()))),
        }
    }
}

/// The fields of an ordinary JSON object. Anything else has none.
pub fn properties(json: Json) -> Properties {
    match json.into() {
        Value::Object(fields) => fields,
        _ => Properties::new(),
    }
}

/// The secret whose plaintext is `json`.
pub(crate) fn parse_plaintext(json: &str) -> Result<Value> {
    // The parser's own message may quote the text.
    let parsed = serde_json::from_str::<Value>(json);
    parsed.map(Value::secret).map_err(|_| Diagnostic::error("a stored secret does not hold JSON"))
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) if !number.is_finite() => {
                let bits = format!("{:016x}", number.to_bits());
                signature::signed(signature::FLOAT, [("value", Some(bits.into()))]).serialize(serializer)
            }
            Self::Number(number) => match self.as_i64() {
                Some(whole) => serializer.serialize_i64(whole),
                None => serializer.serialize_f64(*number),
            },
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(fields) => fields.serialize(serializer),
            Self::Secret(_) => Err(ser::Error::custom("a secret was about to be written in plain text")),
            Self::Dependent(dependent) => dependent.value.serialize(serializer),
            special => signature::lower(special).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a property value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(signature::lift_string(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Value, A::Error> {
        let fields = Properties::deserialize(de::value::MapAccessDeserializer::new(fields))?;
        signature::lift(fields).map_err(|error| de::Error::custom(&error.message))
    }
}
