//! The part of Pulumi's package schema that bindings are made from.

use std::collections::{BTreeMap, BTreeSet};

use purlin_model::{Diagnostic, Result};
use serde::Deserialize;
use serde_json::Value as Json;

/// A package's resources, functions and types, each by its token.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    #[serde(rename = "pluginDownloadURL")]
    pub(crate) download_url: Option<String>,
    pub(crate) parameterization: Option<Parameterization>,
    pub(crate) provider: Resource,
    pub(crate) resources: BTreeMap<String, Resource>,
    pub(crate) functions: BTreeMap<String, Function>,
    pub(crate) types: BTreeMap<String, Object>,
}

impl Schema {
    /// Reads a schema's JSON, as a plugin gives it.
    pub fn parse(json: &str) -> Result<Self> {
        let schema: Self = serde_json::from_str(json)
            .map_err(|error| Diagnostic::error("cannot read the package's schema").caused_by(&error))?;
        // The name becomes a folder and a crate.
        let mut letters = schema.name.chars();
        let is_name = letters.next().is_some_and(|first| first.is_ascii_alphabetic())
            && letters.all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        if !is_name {
            return Err(Diagnostic::error(format!("the schema's name, `{}`, is not a package name", schema.name)));
        }
        Ok(schema)
    }

    /// The package's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives the schema a version, unless it has one. A plugin's schema often leaves it out.
    pub fn set_default_version(&mut self, version: Option<String>) {
        self.version = self.version.take().or(version);
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Parameterization {
    pub(crate) base_provider: BaseProvider,
    /// In base64.
    pub(crate) parameter: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct BaseProvider {
    pub(crate) name: String,
    pub(crate) version: String,
}

pub(crate) type Properties = BTreeMap<String, Property>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Resource {
    pub(crate) description: String,
    pub(crate) input_properties: Properties,
    pub(crate) required_inputs: BTreeSet<String>,
    pub(crate) properties: Properties,
    pub(crate) required: BTreeSet<String>,
    pub(crate) is_component: bool,
    /// Written by hand in each of Pulumi's SDKs; the provider does not serve it.
    pub(crate) is_overlay: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Function {
    pub(crate) description: String,
    pub(crate) inputs: Object,
    #[serde(alias = "returnType")]
    pub(crate) outputs: Object,
    pub(crate) is_overlay: bool,
}

/// An object, or an enum.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Object {
    pub(crate) description: String,
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) properties: Properties,
    pub(crate) required: BTreeSet<String>,
    #[serde(rename = "enum")]
    pub(crate) choices: Vec<Choice>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Choice {
    pub(crate) name: Option<String>,
    pub(crate) value: Json,
    pub(crate) description: String,
}

/// A property, or the type of a collection's items.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Property {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    #[serde(rename = "$ref")]
    pub(crate) reference: Option<String>,
    pub(crate) items: Option<Box<Property>>,
    pub(crate) additional_properties: Option<Box<Property>>,
    pub(crate) one_of: Vec<Property>,
    pub(crate) description: String,
    pub(crate) deprecation_message: String,
    pub(crate) default: Option<Json>,
    #[serde(rename = "const")]
    pub(crate) constant: Option<Json>,
    pub(crate) secret: bool,
}

impl Property {
    /// The value that an SDK sends when the program gives none.
    pub(crate) fn preset(&self) -> Option<&Json> {
        self.constant.as_ref().or(self.default.as_ref())
    }
}
