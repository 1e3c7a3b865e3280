//! The shape of JSON on the wire.

use serde::Deserialize;

use super::Provider;
use crate::store::FileId;

/// The shape of one JSON value.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    String,
    /// A string in RFC 3339 form.
    DateTime,
    Integer,
    Number,
    Boolean,
    Any,
    /// A string with these known values; others may be valid too.
    Enum(Vec<String>),
    List(Box<Shape>),
    Map(Box<Shape>),
    Model(ModelRef),
}

/// A JSON object, with the fields of every API version covered and of every subtype. Nothing is flattened:
/// `properties` is a field like any other.
#[derive(Debug, Deserialize)]
pub struct Model {
    /// Microsoft's name for it, such as `StorageAccount`.
    pub name: String,
    /// Sorted by name.
    pub fields: Vec<Field>,
}

/// One key of a JSON object.
#[derive(Debug, Deserialize)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    /// Every client release that has the field's model requires it in a request.
    #[serde(default)]
    pub required: bool,
    /// The server fills it in.
    #[serde(default)]
    pub read_only: bool,
    /// The server accepts it and never returns it.
    #[serde(default)]
    pub write_only: bool,
}

/// A link to a [`Model`]. Models can be recursive.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(transparent)]
pub struct ModelRef {
    index: usize,
    #[serde(skip)]
    file: FileId,
}

impl ModelRef {
    /// Follows the link.
    pub fn get(self) -> &'static Model {
        &Provider::load(self.file).models[self.index]
    }
}

impl Model {
    /// The field with exactly this key.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Shape {
    /// The model, if this is one.
    pub fn model(&self) -> Option<&'static Model> {
        match self {
            Self::Model(link) => Some(link.get()),
            _ => None,
        }
    }

    /// Tells each link which file it came from.
    pub(super) fn bind(&mut self, home: FileId) {
        match self {
            Self::Model(link) => link.file = home,
            Self::List(item) | Self::Map(item) => item.bind(home),
            Self::String | Self::DateTime | Self::Integer | Self::Number | Self::Boolean => {}
            Self::Any | Self::Enum(_) => {}
        }
    }
}
