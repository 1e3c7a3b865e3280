//! Property values, which may be unknown, secret or dependent at any depth.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::{Archive, Asset, Urn};

/// A resource's inputs or outputs, or any object within them.
pub type Properties = BTreeMap<String, Value>;

/// A property's value.
///
/// The accessors (`as_str`, `get` and so on) look through the secret and dependency marks. `==` does not: use
/// [`crate::diff::same`] to compare content.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Array(Vec<Value>),
    Object(Properties),
    Asset(Box<Asset>),
    Archive(Box<Archive>),
    Reference(Box<ResourceReference>),
    /// Not known until the update runs. Only previews see one.
    Unknown,
    Secret(Box<Value>),
    /// A secret's ciphertext, as stored. The engine and providers never see one.
    Sealed(String),
    /// A value that names the resources it came from. Only components see one.
    Dependent(Box<Dependent>),
}

/// A resource used as a value.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceReference {
    pub urn: Urn,
    /// A string, [`Value::Unknown`] before the resource exists, or [`Value::Null`] for a component.
    pub id: Value,
    pub package_version: Option<String>,
}

/// The content of [`Value::Dependent`].
#[derive(Clone, Debug, PartialEq)]
pub struct Dependent {
    pub value: Value,
    pub dependencies: BTreeSet<Urn>,
}

/// The secrecy and dependencies of a value, apart from its content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    pub secret: bool,
    pub dependencies: BTreeSet<Urn>,
}

impl Marks {
    /// Puts these marks on a value that was derived from the marked one.
    pub fn apply(&self, value: Value) -> Value {
        value.secret_if(self.secret).depending_on(self.dependencies.iter().cloned())
    }
}

impl Value {
    /// An object with the given fields.
    pub fn object<K: Into<String>>(fields: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// This value, marked secret once.
    #[must_use]
    pub fn secret(self) -> Self {
        match self {
            Self::Secret(_) | Self::Sealed(_) => self,
            Self::Dependent(dependent) => dependent.value.secret().depending_on(dependent.dependencies),
            plain => Self::Secret(Box::new(plain)),
        }
    }

    #[must_use]
    pub fn secret_if(self, secret: bool) -> Self {
        if secret { self.secret() } else { self }
    }

    /// This value, marked as coming from `resources` as well.
    #[must_use]
    pub fn depending_on(self, resources: impl IntoIterator<Item = Urn>) -> Self {
        let mut dependent = match self {
            Self::Dependent(dependent) => *dependent,
            value => Dependent { value, dependencies: BTreeSet::new() },
        };
        dependent.dependencies.extend(resources);
        if dependent.dependencies.is_empty() { dependent.value } else { Self::Dependent(Box::new(dependent)) }
    }

    /// The value under the outermost marks.
    pub fn unmarked(&self) -> &Self {
        match self {
            Self::Secret(inner) => inner.unmarked(),
            Self::Dependent(dependent) => dependent.value.unmarked(),
            plain => plain,
        }
    }

    /// The value under the outermost marks, to edit in place.
    pub fn unmarked_mut(&mut self) -> &mut Self {
        match self {
            Self::Secret(inner) => inner.unmarked_mut(),
            Self::Dependent(dependent) => dependent.value.unmarked_mut(),
            plain => plain,
        }
    }

    /// This value with no secret or dependency mark at any depth.
    #[must_use]
    pub fn without_marks(mut self) -> Self {
        self.rewrite(&mut |value| match value {
            Self::Secret(inner) => *inner,
            Self::Dependent(dependent) => dependent.value,
            plain => plain,
        });
        self
    }

    /// Removes dependency marks at any depth. Secrets stay secret.
    pub fn drop_dependencies(&mut self) {
        self.rewrite(&mut |value| match value {
            Self::Dependent(dependent) => dependent.value,
            other => other,
        });
    }

    /// The marks found at any depth.
    pub fn marks(&self) -> Marks {
        let mut marks = Marks::default();
        self.walk(&mut |value| match value {
            Self::Secret(_) | Self::Sealed(_) => marks.secret = true,
            Self::Dependent(dependent) => marks.dependencies.extend(dependent.dependencies.iter().cloned()),
            _ => {}
        });
        marks
    }

    /// The marks on the value as a whole, without those on its parts.
    pub fn outer_marks(&self) -> Marks {
        match self {
            Self::Secret(inner) => Marks { secret: true, ..inner.outer_marks() },
            Self::Dependent(dependent) => {
                let mut marks = dependent.value.outer_marks();
                marks.dependencies.extend(dependent.dependencies.iter().cloned());
                marks
            }
            _ => Marks::default(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.unmarked(), Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.unmarked(), Self::Unknown)
    }

    /// Whether the value as a whole is secret.
    pub fn is_secret(&self) -> bool {
        match self {
            Self::Dependent(dependent) => dependent.value.is_secret(),
            other => matches!(other, Self::Secret(_) | Self::Sealed(_)),
        }
    }

    pub fn contains_unknown(&self) -> bool {
        self.any(&mut |value| matches!(value, Self::Unknown))
    }

    pub fn contains_secret(&self) -> bool {
        self.any(&mut |value| matches!(value, Self::Secret(_) | Self::Sealed(_)))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self.unmarked() { Some(*value) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(value) = self.unmarked() { Some(*value) } else { None }
    }

    /// The number, if it is a whole one that a double holds exactly.
    pub fn as_i64(&self) -> Option<i64> {
        const EXACT_LIMIT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        self.as_f64().filter(|number| number.fract() == 0.0 && number.abs() <= EXACT_LIMIT).map(|number| number as i64)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(value) = self.unmarked() { Some(value) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self.unmarked() { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&Properties> {
        if let Self::Object(fields) = self.unmarked() { Some(fields) } else { None }
    }

    /// A field of an object. The field does not inherit the object's marks.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_object()?.get(key)
    }

    /// What kind of value this is, with its article, for messages.
    pub fn kind_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Array(_) => "a list",
            Self::Object(_) => "an object",
            Self::Asset(_) => "an asset",
            Self::Archive(_) => "an archive",
            Self::Reference(_) => "a resource",
            Self::Unknown => "an unknown value",
            Self::Sealed(_) => "a secret",
            Self::Secret(_) | Self::Dependent(_) => self.unmarked().kind_name(),
        }
    }

    /// Whether `test` holds for this value or any inside it. Outer values are tested first.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(items) => items.iter().any(|item| item.any(test)),
                Self::Object(fields) => fields.values().any(|field| field.any(test)),
                Self::Secret(inner) => inner.any(test),
                Self::Dependent(dependent) => dependent.value.any(test),
                Self::Reference(reference) => reference.id.any(test),
                _ => false,
            }
    }

    /// Visits this value and every one inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        self.any(&mut |value| {
            visit(value);
            false
        });
    }

    /// Replaces every value inside this one, and then this one, by what `edit` makes of it.
    pub fn rewrite(&mut self, edit: &mut impl FnMut(Self) -> Self) {
        match self {
            Self::Array(items) => items.iter_mut().for_each(|item| item.rewrite(edit)),
            Self::Object(fields) => fields.values_mut().for_each(|field| field.rewrite(edit)),
            Self::Secret(inner) => inner.rewrite(edit),
            Self::Dependent(dependent) => dependent.value.rewrite(edit),
            _ => {}
        }
        *self = edit(std::mem::take(self));
    }
}

/// Never shows a secret.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::String(value) => value.fmt(f),
            Self::Array(items) => items.fmt(f),
            Self::Object(fields) => fields.fmt(f),
            Self::Asset(asset) => asset.fmt(f),
            Self::Archive(archive) => archive.fmt(f),
            Self::Reference(reference) => reference.fmt(f),
            Self::Unknown => f.write_str("[unknown]"),
            Self::Secret(_) | Self::Sealed(_) => f.write_str("[secret]"),
            Self::Dependent(dependent) => dependent.fmt(f),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Bool, f64 => Number, i32 => Number, u32 => Number, &str => String, String => String, Vec<Value> => Array,
    Properties => Object, Asset => Asset, Archive => Archive, ResourceReference => Reference,
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}
