//! Values as saved state holds them, which is the form that a provider upgrades.

use serde_json::{Value as Json, json};

use super::schema::Type;
use super::value::{Number, Value};

impl Value {
    /// Saved state has no unknowns, so any that a failed change left behind become null.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null | Self::Unknown => Json::Null,
            Self::Bool(flag) => json!(flag),
            Self::Number(number) => match number.as_i64() {
                Some(whole) => json!(whole),
                None if Number::parse(&json!(number.to_f64()).to_string()).as_ref() == Some(number) => {
                    json!(number.to_f64())
                }
                None => json!(number.to_string()),
            },
            Self::String(text) => json!(text),
            Self::List(elements) => elements.iter().map(Self::to_json).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key, value.to_json())).collect(),
            Self::Dynamic(typed) => json!({"type": typed.0.to_json(), "value": typed.1.to_json()}),
        }
    }

    /// `None` if `json` does not have the type.
    pub fn from_json(json: &Json, ty: &Type) -> Option<Self> {
        Some(match (json, ty) {
            (Json::Null, _) => Self::Null,
            (Json::Bool(flag), Type::Bool) => Self::Bool(*flag),
            (Json::Number(number), Type::Number) => Self::Number(Number::parse(&number.to_string())?),
            (Json::String(text), Type::Number) => Self::Number(Number::parse(text)?),
            (Json::String(text), Type::String) => Self::String(text.clone()),
            (Json::Array(elements), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                let values =
                    elements.iter().enumerate().map(|(index, each)| Self::from_json(each, ty.at_index(index)?));
                ty.collect(values.collect::<Option<_>>()?)
            }
            (Json::Object(entries), Type::Map(element)) => {
                let entries = entries.iter().map(|(key, each)| Some((key.clone(), Self::from_json(each, element)?)));
                Self::Map(entries.collect::<Option<_>>()?)
            }
            (Json::Object(_), Type::Object(fields)) => {
                let entries = fields.iter().map(|(name, field)| match &json[name] {
                    Json::Null => Some((name.clone(), field.unset())),
                    each => Some((name.clone(), Self::from_json(each, &field.ty)?)),
                });
                Self::Map(entries.collect::<Option<_>>()?)
            }
            (Json::Object(_), Type::Dynamic) => {
                let ty = Type::from_json(&json["type"])?;
                let value = Self::from_json(&json["value"], &ty)?;
                Self::Dynamic(Box::new((ty, value)))
            }
            _ => return None,
        })
    }
}
