//! The shape of a provider's objects.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use serde_json::{Value as Json, json};

use super::error::Error;
use super::process::Protocol;
use super::proto::{self, Nesting};
use super::value::Value;

/// The schema of one resource type, data source or provider configuration.
#[derive(Debug)]
pub struct Schema {
    /// Terraform's name for it.
    pub name: String,
    /// Saved state of an earlier version must be upgraded.
    pub version: i64,
    /// Always an object.
    pub root: Type,
}

/// The fields of an object, by name.
pub type Fields = BTreeMap<String, Field>;

/// A type. Attributes and nested blocks are both fields of an object, told apart by their [`Style`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Bool,
    Number,
    String,
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(Fields),
}

/// One field of an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    pub ty: Type,
    pub style: Style,
    /// Configuration must set it.
    pub required: bool,
    /// Configuration may set it.
    pub settable: bool,
    /// The provider fills it in when configuration does not.
    pub computed: bool,
    pub sensitive: bool,
    /// The provider reads it from configuration and never returns it.
    pub write_only: bool,
}

/// How a field is declared, which decides its value when unset and how plans pair up its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Style {
    Attribute,
    /// An attribute whose own fields can be computed. Protocol 6 only.
    NestedAttribute,
    Block,
    /// A single block that is never null.
    Group,
}

impl Schema {
    pub(super) fn decode(name: &str, encoded: Bytes, protocol: Protocol) -> Result<Self, Error> {
        let decoded = proto::Schema::decode(encoded).ok().and_then(|schema| {
            let root = block(schema.block.unwrap_or_default(), protocol)?;
            Some(Self { name: name.to_owned(), version: schema.version, root })
        });
        decoded.ok_or_else(|| Error::Malformed(format!("the provider's schema of `{name}` cannot be read")))
    }

    pub(super) fn of_identity(name: String, declared: proto::identities_reply::Schema) -> Option<Self> {
        let field = |attribute: proto::identities_reply::Attribute| {
            let ty = Type::from_json(&serde_json::from_slice(&attribute.r#type).ok()?)?;
            Some((attribute.name, Field { required: attribute.required, ..Field::plain(ty) }))
        };
        Some(Self {
            name,
            version: 0,
            root: Type::Object(declared.attributes.into_iter().map(field).collect::<Option<_>>()?),
        })
    }

    /// A top-level field.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.root.fields()?.get(name)
    }
}

impl Field {
    /// An optional attribute.
    pub fn plain(ty: Type) -> Self {
        let style = Style::Attribute;
        Self { ty, style, required: false, settable: true, computed: false, sensitive: false, write_only: false }
    }

    /// Its value in a configuration that does not mention it.
    pub fn unset(&self) -> Value {
        match (self.style, &self.ty) {
            (Style::Block, Type::List(_) | Type::Set(_)) => Value::List(Vec::new()),
            (Style::Block, Type::Map(_)) => Value::Map(BTreeMap::new()),
            (Style::Group, ty) => ty.blank(),
            _ => Value::Null,
        }
    }
}

impl Type {
    pub fn fields(&self) -> Option<&Fields> {
        match self {
            Self::Object(fields) => Some(fields),
            _ => None,
        }
    }

    /// The type of the elements of a list, a set or a map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    /// An object with no field set.
    pub fn blank(&self) -> Value {
        Value::Map(self.fields().into_iter().flatten().map(|(name, field)| (name.clone(), field.unset())).collect())
    }

    /// Gathers `elements` into a value of this list, set or tuple type.
    pub fn collect(&self, elements: Vec<Value>) -> Value {
        if matches!(self, Self::Set(_)) { Value::set(elements) } else { Value::List(elements) }
    }

    /// The type of the element at `index` of a list, a set or a tuple.
    pub fn at_index(&self, index: usize) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) => Some(element),
            Self::Tuple(elements) => elements.get(index),
            _ => None,
        }
    }

    /// Reads Terraform's JSON notation for a type.
    pub(super) fn from_json(json: &Json) -> Option<Self> {
        let inner = || Self::from_json(&json[1]).map(Box::new);
        Some(match json.as_str().or_else(|| json[0].as_str())? {
            "bool" => Self::Bool,
            "number" => Self::Number,
            "string" => Self::String,
            "dynamic" => Self::Dynamic,
            "list" => Self::List(inner()?),
            "set" => Self::Set(inner()?),
            "map" => Self::Map(inner()?),
            "tuple" => Self::Tuple(json[1].as_array()?.iter().map(Self::from_json).collect::<Option<_>>()?),
            "object" => {
                let field = |(name, ty): (&String, _)| Some((name.clone(), Field::plain(Self::from_json(ty)?)));
                Self::Object(json[1].as_object()?.iter().map(field).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    pub(super) fn to_json(&self) -> Json {
        match self {
            Self::Bool => json!("bool"),
            Self::Number => json!("number"),
            Self::String => json!("string"),
            Self::Dynamic => json!("dynamic"),
            Self::List(element) => json!(["list", element.to_json()]),
            Self::Set(element) => json!(["set", element.to_json()]),
            Self::Map(element) => json!(["map", element.to_json()]),
            Self::Tuple(elements) => json!(["tuple", elements.iter().map(Self::to_json).collect::<Json>()]),
            Self::Object(fields) => {
                json!(["object", fields.iter().map(|(name, field)| (name, field.ty.to_json())).collect::<Json>()])
            }
        }
    }

    fn nested(self, nesting: Nesting) -> Option<Self> {
        match nesting {
            Nesting::Single | Nesting::Group => Some(self),
            Nesting::List => Some(Self::List(Box::new(self))),
            Nesting::Set => Some(Self::Set(Box::new(self))),
            Nesting::Map => Some(Self::Map(Box::new(self))),
            Nesting::Invalid => None,
        }
    }
}

fn block(declared: proto::Block, protocol: Protocol) -> Option<Type> {
    let attributes = declared.attributes.into_iter().map(|encoded| match protocol {
        Protocol::Five => attribute(widen(proto::Attribute5::decode(encoded).ok()?)),
        Protocol::Six => attribute(proto::Attribute6::decode(encoded).ok()?),
    });
    let blocks = declared.blocks.into_iter().map(|nested| {
        let nesting = nested.nesting();
        let style = if nesting == Nesting::Group { Style::Group } else { Style::Block };
        let ty = block(nested.block.unwrap_or_default(), protocol)?.nested(nesting)?;
        Some((nested.name, Field { style, required: nested.min_items > 0, ..Field::plain(ty) }))
    });
    attributes.chain(blocks).collect::<Option<_>>().map(Type::Object)
}

fn widen(attribute: proto::Attribute5) -> proto::Attribute6 {
    let proto::Attribute5 { name, r#type, required, optional, computed, sensitive, write_only } = attribute;
    proto::Attribute6 { name, r#type, required, optional, computed, sensitive, write_only, nested: None }
}

fn attribute(declared: proto::Attribute6) -> Option<(String, Field)> {
    let proto::Attribute6 { name, r#type, required, optional, computed, sensitive, write_only, nested } = declared;
    let (ty, style) = match nested {
        Some(nested) => {
            let nesting = nested.nesting();
            let fields = nested.attributes.into_iter().map(attribute).collect::<Option<_>>()?;
            (Type::Object(fields).nested(nesting)?, Style::NestedAttribute)
        }
        None => (Type::from_json(&serde_json::from_slice(&r#type).ok()?)?, Style::Attribute),
    };
    Some((name, Field { ty, style, required, settable: required || optional, computed, sensitive, write_only }))
}
