//! The names of resources and of their types.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::signature::UNKNOWN;
use crate::{Diagnostic, Result};

const URN_PREFIX: &str = "urn:pulumi:";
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
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Urn(Arc<str>);

impl Urn {
    /// The URN of a resource. A parent adds its types to the child's, unless it is the root stack.
    pub fn new(stack: &str, project: &str, parent: Option<&Urn>, token: &TypeToken, name: &str) -> Self {
        let ancestry = parent.filter(|parent| !parent.is_root_stack()).map(Urn::qualified_type);
        let (ancestry, joint) = ancestry.map_or(("", ""), |types| (types, "$"));
        Self(format!("{URN_PREFIX}{stack}::{project}::{ancestry}{joint}{token}::{name}").into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn part(&self, index: usize) -> &str {
        self.0[URN_PREFIX.len()..].splitn(4, "::").nth(index).unwrap_or_default()
    }

    pub fn stack(&self) -> &str {
        self.part(0)
    }

    pub fn project(&self) -> &str {
        self.part(1)
    }

    /// The types of the resource's ancestors and its own, joined by `$`.
    pub fn qualified_type(&self) -> &str {
        self.part(2)
    }

    /// The resource's own type, as text.
    pub fn type_name(&self) -> &str {
        let qualified = self.qualified_type();
        qualified.rsplit_once('$').map_or(qualified, |(_, own)| own)
    }

    pub fn token(&self) -> TypeToken {
        TypeToken(self.type_name().into())
    }

    /// The package of the resource's own type.
    pub fn package(&self) -> &str {
        package_of(self.type_name())
    }

    pub fn name(&self) -> &str {
        self.part(3)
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
        Self(format!("{URN_PREFIX}{}::{}::{}::{name}", self.stack(), self.project(), self.qualified_type()).into())
    }

    /// The same resource in another stack or project.
    #[must_use]
    pub fn moved_to(&self, stack: &str, project: &str) -> Self {
        Self(format!("{URN_PREFIX}{stack}::{project}::{}::{}", self.qualified_type(), self.name()).into())
    }
}

impl FromStr for Urn {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix(URN_PREFIX) {
            Some(rest) if rest.splitn(4, "::").count() == 4 => Ok(Self(text.into())),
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
        f.pad(&self.0)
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
