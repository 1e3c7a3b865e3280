//! Reading what a provider returns into Rust types.

use purlin_model::json::{Secrets, to_plain};
use purlin_model::{PropertyPath, Value};

use crate::{Input, Json, Map};

/// A type that a provider can return: text, numbers, booleans, lists, maps, [`Json`] and generated types.
pub trait Data: Input<Json> + Clone + 'static {
    /// Reads a value that has no marks and no unknowns.
    #[doc(hidden)]
    fn decode(value: &Value) -> Result<Self, Mismatch>;
}

/// A value that is not of the type that the program expects. It never holds the value, which may be secret.
#[derive(Debug)]
pub struct Mismatch {
    path: PropertyPath,
    expected: &'static str,
    found: &'static str,
}

impl Mismatch {
    pub(crate) fn new(expected: &'static str, found: &Value) -> Self {
        Self { path: PropertyPath::default(), expected, found: found.kind_name() }
    }

    /// The same mismatch, as seen from the value that holds this one at `step`.
    pub(crate) fn below(self, step: PropertyPath) -> Self {
        let path = self.path.segments().iter().fold(step, |path, segment| path.join(segment.clone()));
        Self { path, ..self }
    }

    pub(crate) fn describe(&self, label: &str) -> String {
        let place = if self.path.segments().is_empty() { String::new() } else { format!(" at `{}`", self.path) };
        format!("{label} has {}{place}, where the program expects {}", self.found, self.expected)
    }
}

macro_rules! scalars {
    ($($ty:ty, $expected:literal, $read:expr;)*) => {$(
        impl Data for $ty {
            fn decode(value: &Value) -> Result<Self, Mismatch> {
                $read(value).map(Self::from).ok_or_else(|| Mismatch::new($expected, value))
            }
        }
    )*};
}

scalars! {
    String, "a string", Value::as_str;
    bool, "a boolean", Value::as_bool;
    i64, "a whole number", Value::as_i64;
    f64, "a number", Value::as_f64;
}

impl Data for Json {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        Ok(to_plain(value, Secrets::Shown))
    }
}

impl<T: Data> Data for Option<T> {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        if value.is_null() { Ok(None) } else { T::decode(value).map(Some) }
    }
}

impl<T: Data> Data for Box<T> {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        T::decode(value).map(Self::new)
    }
}

/// An absent list is an empty one.
impl<T: Data> Data for Vec<T> {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        if value.is_null() {
            return Ok(Self::new());
        }
        let items = value.as_array().ok_or_else(|| Mismatch::new("a list", value))?;
        let decode = |(index, item)| T::decode(item).map_err(|it| it.below(PropertyPath::default().index(index)));
        items.iter().enumerate().map(decode).collect()
    }
}

/// An absent map is an empty one.
impl<T: Data> Data for Map<T> {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        if value.is_null() {
            return Ok(Self::new());
        }
        let entries = value.as_object().ok_or_else(|| Mismatch::new("a map", value))?;
        entries.keys().map(|key| Ok((key.clone(), field(value, key)?))).collect()
    }
}

/// One field of an object.
pub fn field<T: Data>(object: &Value, key: &str) -> Result<T, Mismatch> {
    let fields = object.as_object().ok_or_else(|| Mismatch::new("an object", object))?;
    T::decode(fields.get(key).unwrap_or(&Value::Null)).map_err(|mismatch| mismatch.below(PropertyPath::of(key)))
}
