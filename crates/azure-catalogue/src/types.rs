//! The tree of properties that a program sends and receives.

use serde::Deserialize;

use crate::sdk::Namespace;
use crate::store::FileId;

/// The type of a property, as the SDK has it.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    String,
    Integer,
    Number,
    Boolean,
    /// Any JSON value, passed through unchanged.
    Any,
    /// A string with known values. Azure adds values over time, so another string is not an error.
    Enum(EnumRef),
    List(Box<Type>),
    /// A map from strings. Its keys are the user's data, and are never renamed.
    Map(Box<Type>),
    /// A list of strings in the SDK that is `{"<string>": {}}` in ARM, such as `userAssignedIdentities`.
    ListAsMap,
    Object(ObjectRef),
}

/// Where a property travels.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// At these keys below the JSON object of the property's owner, such as `["properties", "image"]`.
    /// With no keys, the property is the whole body.
    Body(Vec<String>),
    /// In the URL, for the `{placeholder}` of this name.
    Path(String),
    /// In the query parameter of this name.
    Query(String),
    /// Microsoft's clients have no such property. An input must be refused; an output stays unset.
    Unmapped,
}

/// One input or output.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Property {
    /// The name that the SDK sends, such as `enableHttpsTrafficOnly`.
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    pub place: Place,
    /// An input that the program must set, or an output that the SDK declares as always present.
    #[serde(default)]
    pub required: bool,
    /// The value is secret even where the program did not say so.
    #[serde(default)]
    pub secret: bool,
    /// ARM accepts the value and never returns it, so a refresh keeps the old input.
    #[serde(default)]
    pub never_returned: bool,
    /// The list's items are also resources of their own, which a PUT without the list would delete.
    #[serde(default)]
    pub sub_resources: bool,
    /// The value that Pulumi's SDKs send when the program gives none.
    #[serde(default)]
    pub default: Option<serde_json::Value>,
    /// The first sentence of the SDK's description. May be empty.
    #[serde(default)]
    pub description: String,
}

/// A set of properties. Where ARM has a family of types told apart by a field, this is their union.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
pub struct Object {
    /// The SDK's name for the type, such as `Sku` or `SkuResponse`; empty at the top of a resource or function.
    /// Objects of one name have the same properties, but may place them differently.
    #[serde(default)]
    pub name: String,
    /// Sorted by name.
    pub properties: Vec<Property>,
}

impl Object {
    /// The property that the SDK calls `name`.
    pub fn property(&self, name: &str) -> Option<&Property> {
        let index = self.properties.binary_search_by(|property| property.name.as_str().cmp(name)).ok()?;
        self.properties.get(index)
    }

    pub(crate) fn bind(&mut self, file: FileId) {
        for property in &mut self.properties {
            property.ty.bind(file);
        }
    }
}

/// The known values of a string.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
pub struct Enum {
    pub name: String,
    pub values: Vec<EnumValue>,
}

/// One known value.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
pub struct EnumValue {
    /// The SDK's constant, such as `STANDARD_LRS`.
    pub name: String,
    pub value: String,
}

/// A link to an [`Object`]. Types can be recursive, so follow links along a value, not along the types.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(transparent)]
pub struct ObjectRef {
    index: usize,
    #[serde(skip)]
    file: FileId,
}

impl ObjectRef {
    /// Follows the link.
    pub fn get(self) -> &'static Object {
        &Namespace::load(self.file).objects[self.index]
    }
}

/// A link to an [`Enum`].
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(transparent)]
pub struct EnumRef {
    index: usize,
    #[serde(skip)]
    file: FileId,
}

impl EnumRef {
    /// Follows the link.
    pub fn get(self) -> &'static Enum {
        &Namespace::load(self.file).enums[self.index]
    }
}

impl Type {
    /// Tells each link which file it came from.
    fn bind(&mut self, home: FileId) {
        match self {
            Self::Object(ObjectRef { file, .. }) | Self::Enum(EnumRef { file, .. }) => *file = home,
            Self::List(item) | Self::Map(item) => item.bind(home),
            Self::String | Self::Integer | Self::Number | Self::Boolean | Self::Any | Self::ListAsMap => {}
        }
    }
}
