//! Resources and functions of the SDK view.

use serde::Deserialize;

use crate::operation::Operation;
use crate::types::Object;

/// A resource type of one SDK version.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Resource {
    /// Such as `azure-native:storage:StorageAccount`.
    pub token: String,
    /// The URL's path, which is also the form of the resource's id. `{subscriptionId}` comes from the provider's
    /// settings, unless an input is placed there; each other `{placeholder}` has one input.
    pub path: String,
    /// Placeholders that take a whole ARM id or several segments, such as `scope`. Their slashes are not escaped.
    #[serde(default)]
    pub raw_placeholders: Vec<String>,
    pub api_version: String,
    /// Creates the resource or overwrites it. Nearly always a PUT.
    pub put: Operation,
    /// Reads the resource, at `path` followed by `read_suffix`. A GET, or a POST where the suffix is `/list`.
    pub read: Operation,
    #[serde(default)]
    pub read_suffix: String,
    /// Changes part of the resource, where ARM offers that.
    #[serde(default)]
    pub patch: Option<Operation>,
    pub removal: Removal,
    /// ARM has a DELETE for it, yet a GET finds it as soon as its parent exists, as with [`Removal::Reset`].
    #[serde(default)]
    pub always_exists: bool,
    /// How the resource is named when the program gives no name.
    #[serde(default)]
    pub naming: Option<Naming>,
    /// Whether an unset `location` input takes the provider's or the resource group's.
    #[serde(default)]
    pub default_location: bool,
    /// Inputs that ARM cannot change in place, such as `location` or `containers[*].resources`. A change at or
    /// below one of these paths replaces the resource. Inputs placed in the URL's path are listed too.
    #[serde(default)]
    pub replace_on_change: Vec<String>,
    pub inputs: Object,
    pub outputs: Object,
    #[serde(default)]
    pub description: String,
}

/// What deleting a resource means.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Removal {
    /// ARM deletes it.
    Delete(Operation),
    /// ARM has no DELETE for it: it lives as long as its parent, so a create may find it there already.
    /// To remove it, PUT this body, which is in ARM's form.
    Reset(serde_json::Value),
}

/// The input that names a resource.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
pub struct Naming {
    /// Such as `accountName`.
    pub input: String,
    pub auto: AutoName,
    #[serde(default)]
    pub rule: NameRule,
}

/// How a missing name is made.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum AutoName {
    /// The logical name and a random suffix: for top-level resources.
    Random,
    /// The logical name unchanged: for children of another resource.
    Copy,
    /// A random UUID.
    Uuid,
}

/// What Azure accepts as a name. Each part is absent where it is not known.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq)]
#[serde(default)]
pub struct NameRule {
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    /// An anchored expression in the syntax of the `regex` crate.
    pub pattern: Option<String>,
    /// The characters that a name may hold, as the inside of a character class, such as `a-z0-9`.
    pub alphabet: Option<String>,
    /// `pattern` in words, to follow "must be", such as `lower-case letters and digits`.
    pub description: Option<String>,
}

/// A function (an invoke) of one SDK version.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Function {
    /// Such as `azure-native:storage:listStorageAccountKeys`.
    pub token: String,
    /// As [`Resource::path`].
    pub path: String,
    /// As [`Resource::raw_placeholders`].
    #[serde(default)]
    pub raw_placeholders: Vec<String>,
    pub api_version: String,
    pub call: Operation,
    pub inputs: Object,
    pub outputs: Object,
    #[serde(default)]
    pub description: String,
}
