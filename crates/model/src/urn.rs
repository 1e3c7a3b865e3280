//! The names of resources and of their types.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use crate::signature::UNKNOWN;
use crate::{Diagnostic, Result};

const URN_PREFIX: &str = "urn:pulumi:";
const JOINT: &str = "::";
const PROVIDER_PREFIX: &str = "pulumi:providers:";

/// A resource's or function's type, as `package:module:Name`. Components may use fewer parts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeToken(Arc<str>);

impl TypeToken {
    /// The type of the root resource, which holds the stack's outputs.
    pub const STACK: &str = "pulumi:pulumi:Stack";
    /// The type through which a program reads another stack's outputs.
    pub const STACK_REFERENCE: &str = "pulumi:pulumi:StackReference";

    /// The type of `package`'s provider resources.
    pub fn provider(package: &str) -> Self {
        Self(format!("{PROVIDER_PREFIX}{package}").into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn package(&self) -> &str {
        package_of(&self.0)
    }

    /// The part between the package and the name, or nothing if there is none.
    pub fn module(&self) -> &str {
        self.0.split_once(':').and_then(|(_, rest)| rest.rsplit_once(':')).map_or("", |(module, _)| module)
    }

    pub fn name(&self) -> &str {
        self.0.rsplit_once(':').map_or(&self.0, |(_, name)| name)
    }

    /// The package that this type provides, if it is a provider's type.
    pub fn provided_package(&self) -> Option<&str> {
        self.0.strip_prefix(PROVIDER_PREFIX)
    }
}

fn package_of(token: &str) -> &str {
    token.split_once(':').map_or(token, |(package, _)| package)
}

impl FromStr for TypeToken {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() || text.contains("::") || text.contains('$') || text.starts_with(':') || text.ends_with(':')
        {
            return Err(Diagnostic::error(format!("`{text}` is not a type token"))
                .with_help("write a type as `package:module:Name`"));
        }
        Ok(Self(text.into()))
    }
}

/// A resource's name within all stacks: `urn:pulumi:<stack>::<project>::<qualified type>::<name>`.
#[derive(Clone)]
pub struct Urn(Arc<Parsed>);

/// A URN is taken apart and hashed dozens of times in each step, so both are done once, here.
struct Parsed {
    text: String,
    hash: u64,
    stack_end: usize,
    project_end: usize,
    own_type_start: usize,
    type_end: usize,
}

impl Parsed {
    fn new(text: String) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let end_of_part = |start: usize| {
            let rest = text.as_bytes().get(start..).unwrap_or_default();
            rest.windows(JOINT.len()).position(|pair| pair == JOINT.as_bytes()).map_or(text.len(), |at| start + at)
        };
        let stack_end = end_of_part(URN_PREFIX.len());
        let project_end = end_of_part(stack_end + JOINT.len());
        let type_start = project_end + JOINT.len();
        let type_end = end_of_part(type_start);
        let ancestry = text.get(type_start..type_end).and_then(|types| types.rfind('$')).map_or(0, |last| last + 1);
        Self {
            hash: HASHER.hash_one(&text),
            stack_end,
            project_end,
            own_type_start: type_start + ancestry,
            type_end,
            text,
        }
    }

    fn has_every_part(&self) -> bool {
        self.text.starts_with(URN_PREFIX) && self.type_end < self.text.len()
    }
}

impl Urn {
    /// The URN of a resource. A parent adds its types to the child's, unless it is the root stack.
    pub fn new(stack: &str, project: &str, parent: Option<&Urn>, token: &TypeToken, name: &str) -> Self {
        match parent.filter(|parent| !parent.is_root_stack()) {
            Some(parent) => Self::join(stack, project, &[parent.qualified_type(), token.as_str()].join("$"), name),
            None => Self::join(stack, project, token.as_str(), name),
        }
    }

    fn join(stack: &str, project: &str, qualified_type: &str, name: &str) -> Self {
        Self(Arc::new(Parsed::new([URN_PREFIX, stack, JOINT, project, JOINT, qualified_type, JOINT, name].concat())))
    }

    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    pub fn stack(&self) -> &str {
        &self.as_str()[URN_PREFIX.len()..self.0.stack_end]
    }

    pub fn project(&self) -> &str {
        &self.as_str()[self.0.stack_end + JOINT.len()..self.0.project_end]
    }

    /// The types of the resource's ancestors and its own, joined by `$`.
    pub fn qualified_type(&self) -> &str {
        &self.as_str()[self.0.project_end + JOINT.len()..self.0.type_end]
    }

    /// The resource's own type, as text.
    pub fn type_name(&self) -> &str {
        &self.as_str()[self.0.own_type_start..self.0.type_end]
    }

    pub fn token(&self) -> TypeToken {
        TypeToken(self.type_name().into())
    }

    /// The package of the resource's own type.
    pub fn package(&self) -> &str {
        package_of(self.type_name())
    }

    pub fn name(&self) -> &str {
        &self.as_str()[self.0.type_end + JOINT.len()..]
    }

    pub fn is_root_stack(&self) -> bool {
        self.qualified_type() == TypeToken::STACK
    }

    /// The package that this resource provides, if it is a provider.
    pub fn provided_package(&self) -> Option<&str> {
        self.type_name().strip_prefix(PROVIDER_PREFIX)
    }

    /// Whether this is a provider that the engine made because a resource named none.
    pub fn is_default_provider(&self) -> bool {
        self.provided_package().is_some() && (self.name() == "default" || self.name().starts_with("default_"))
    }

    #[must_use]
    pub fn with_name(&self, name: &str) -> Self {
        Self::join(self.stack(), self.project(), self.qualified_type(), name)
    }

    /// The same resource in another stack or project.
    #[must_use]
    pub fn moved_to(&self, stack: &str, project: &str) -> Self {
        Self::join(stack, project, self.qualified_type(), self.name())
    }
}

impl PartialEq for Urn {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.0.hash == other.0.hash && self.as_str() == other.as_str())
    }
}

impl Eq for Urn {}

impl Ord for Urn {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Urn {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Urn {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl FromStr for Urn {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        match Parsed::new(text.to_owned()) {
            parsed if parsed.has_every_part() => Ok(Self(Arc::new(parsed))),
            _ => Err(Diagnostic::error(format!("`{text}` is not a URN")).with_help(
                "a URN reads `urn:pulumi:STACK::PROJECT::TYPE::NAME`; `purlin stack --show-urns` lists them",
            )),
        }
    }
}

/// One instance of a provider resource, written `<urn>::<id>`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderRef {
    pub urn: Urn,
    /// `None` while the provider's creation is only being previewed.
    pub id: Option<String>,
}

impl FromStr for ProviderRef {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.rsplit_once("::").and_then(|(urn, id)| Some((urn.parse::<Urn>().ok()?, id)));
        match parsed {
            Some((urn, id)) if urn.provided_package().is_some() => {
                Ok(Self { urn, id: (!id.is_empty() && id != UNKNOWN).then(|| id.to_owned()) })
            }
            _ => Err(Diagnostic::error(format!("`{text}` does not refer to a provider"))),
        }
    }
}

impl fmt::Display for TypeToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.urn, self.id.as_deref().unwrap_or(UNKNOWN))
    }
}

/// Gives types that have a text form `Debug`, `Serialize` and `Deserialize` through that form.
macro_rules! textual {
    ($($name:ty),*) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "`{self}`")
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let parsed = String::deserialize(deserializer)?.parse();
                parsed.map_err(|error: $crate::Diagnostic| serde::de::Error::custom(&error.message))
            }
        }
    )*};
}
pub(crate) use textual;

textual!(TypeToken, Urn, ProviderRef);
