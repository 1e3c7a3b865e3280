//! Terraform's values.

use std::collections::BTreeMap;
use std::fmt;

use super::schema::Type;

/// A value whose type is kept beside it, in a [`Type`].
///
/// Sets are held sorted (see [`Value::set`]), so `==` is Terraform's equality for known values.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    Unknown,
    Bool(bool),
    Number(Number),
    String(String),
    /// A list, a set or a tuple.
    List(Vec<Value>),
    /// A map or an object.
    Map(BTreeMap<String, Value>),
    /// A value in a place that takes any type, with the type that it has.
    Dynamic(Box<(Type, Value)>),
}

/// One step of a path into a [`Value`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Value {
    /// A set in its one canonical form. Elements that hold an unknown may yet differ, so they are never merged.
    pub fn set(mut elements: Vec<Value>) -> Self {
        elements.sort();
        elements.dedup_by(|a, b| a == b && a.is_wholly_known());
        Self::List(elements)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether no part of it is unknown.
    pub fn is_wholly_known(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::List(elements) => elements.iter().all(Self::is_wholly_known),
            Self::Map(entries) => entries.values().all(Self::is_wholly_known),
            Self::Dynamic(typed) => typed.1.is_wholly_known(),
            _ => true,
        }
    }

    /// An entry of a map or an object; null if there is none.
    pub fn get(&self, key: &str) -> &Value {
        match self {
            Self::Map(entries) => entries.get(key).unwrap_or(&Self::Null),
            Self::Unknown => self,
            _ => &Self::Null,
        }
    }

    /// Sets an entry of a map or an object. A null becomes a map, and any other value stays as it is.
    pub fn insert(&mut self, key: &str, value: Value) {
        if self.is_null() {
            *self = Self::Map(BTreeMap::new());
        }
        if let Self::Map(entries) = self {
            entries.insert(key.to_owned(), value);
        }
    }

    /// What is at `path`; null if nothing is.
    pub fn at(&self, path: &[Step]) -> &Value {
        path.iter().fold(self, |value, step| match (value, step) {
            (Self::Unknown, _) => value,
            (_, Step::Key(key)) => value.get(key),
            (_, Step::Index(index)) => value.elements().get(*index).unwrap_or(&Self::Null),
        })
    }

    /// The elements of a list, a set or a tuple; none for any other value.
    pub fn elements(&self) -> &[Value] {
        match self {
            Self::List(elements) => elements,
            _ => &[],
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl<const N: usize> From<[(&str, Value); N]> for Value {
    fn from(entries: [(&str, Value); N]) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }
}

/// A number as decimal text, since Terraform's have more digits than a float.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(String);

impl Number {
    /// `None` for an infinity or a NaN.
    pub fn from_f64(number: f64) -> Option<Self> {
        // Adding zero turns -0 into 0.
        number.is_finite().then(|| Self((number + 0.0).to_string()))
    }

    /// Whole numbers keep every digit, and fractions those of a float.
    pub fn parse(text: &str) -> Option<Self> {
        match text.parse::<i128>() {
            Ok(whole) => Some(Self(whole.to_string())),
            Err(_) => Self::from_f64(text.parse().ok()?),
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or_default()
    }
}

impl From<i64> for Number {
    fn from(whole: i64) -> Self {
        Self(whole.to_string())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
