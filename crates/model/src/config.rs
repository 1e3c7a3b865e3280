//! A stack's settings, after the project's defaults are merged in and secrets are decrypted.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Properties, Urn, Value};

/// Config as programs get it, by `namespace:name`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config(pub BTreeMap<String, ConfigValue>);

/// One setting. A list or an object is its JSON text.
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigValue {
    pub text: String,
    pub secret: bool,
}

impl Config {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.text.as_str())
    }

    /// One namespace's settings by their bare names, as a default provider takes them.
    pub fn namespace(&self, namespace: &str) -> Properties {
        let named =
            self.0.iter().filter_map(|(key, value)| Some((key.strip_prefix(namespace)?.strip_prefix(':')?, value)));
        named.map(|(name, value)| (name.to_owned(), value.to_value())).collect()
    }
}

impl ConfigValue {
    pub fn to_value(&self) -> Value {
        Value::from(self.text.as_str()).secret_if(self.secret)
    }
}

impl fmt::Debug for ConfigValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_value().fmt(f)
    }
}

/// How an object gets its name when the program gives none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Autonaming {
    /// The provider's own way.
    #[default]
    Default,
    /// A missing name is an error.
    Disabled,
    /// This name, which the provider may adjust to the type's rules.
    Propose(String),
    /// Exactly this name.
    Enforce(String),
}

/// The `pulumi:autonaming` setting.
pub trait AutonamingRules: Send + Sync {
    /// The naming of one resource. Any random part must follow from `seed` alone.
    fn naming(&self, urn: &Urn, seed: &crate::Seed) -> Autonaming;

    /// Whether a replacement would get the same name, so that the old object has to go first.
    fn repeats_names(&self, urn: &Urn) -> bool;
}
