//! What a program asks for, and what it gets back.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{
    CustomTimeouts, Diagnostic, HookBindings, PackageSpec, Properties, PropertyPath, ProviderRef, SourcePosition,
    Transform, TypeToken, Urn, Value,
};

/// A resource that a program declares.
#[derive(Clone, Debug)]
pub struct Registration {
    pub kind: RegistrationKind,
    pub token: TypeToken,
    pub name: String,
    /// The engine turns dependency marks in here into dependencies.
    pub inputs: Properties,
    /// Where each top-level input comes from. If this is empty and no input is marked, each comes from `depends_on`.
    pub property_dependencies: BTreeMap<String, Vec<Urn>>,
    pub options: ResourceOptions,
    pub position: Option<SourcePosition>,
}

impl Registration {
    pub fn new(kind: RegistrationKind, token: TypeToken, name: impl Into<String>, inputs: Properties) -> Self {
        Self {
            kind,
            token,
            name: name.into(),
            inputs,
            property_dependencies: BTreeMap::new(),
            options: ResourceOptions::default(),
            position: None,
        }
    }
}

/// Who builds a registered resource.
#[derive(Clone, Debug, PartialEq)]
pub enum RegistrationKind {
    /// A provider manages its object. Providers themselves are of this kind.
    Custom,
    /// The program registers its children.
    Component,
    /// A provider registers it and its children.
    RemoteComponent,
    /// A provider reads the object that has this id, a string or unknown.
    Read { id: Value },
}

/// A resource's options. An option that is `None` is inherited from the parent, where Pulumi inherits it.
#[derive(Clone, Debug, Default)]
pub struct ResourceOptions {
    pub parent: Option<Urn>,
    pub depends_on: Vec<Urn>,
    pub provider: Option<ProviderRef>,
    /// The providers, by package, for this resource and its descendants.
    pub providers: BTreeMap<String, ProviderRef>,
    /// The package for the default provider. `None` means the token's package, at any version.
    pub package: Option<PackageSpec>,
    pub protect: Option<bool>,
    pub retain_on_delete: Option<bool>,
    pub delete_before_replace: Option<bool>,
    pub deleted_with: Option<Urn>,
    pub replace_with: Vec<Urn>,
    pub aliases: Vec<Alias>,
    pub ignore_changes: Vec<PropertyPath>,
    pub replace_on_changes: Vec<PropertyPath>,
    pub hide_diffs: Vec<PropertyPath>,
    pub replacement_trigger: Value,
    pub additional_secret_outputs: Vec<String>,
    pub import: Option<String>,
    pub custom_timeouts: CustomTimeouts,
    pub hooks: HookBindings,
    /// These apply to the resource and its descendants.
    pub transforms: Vec<Arc<dyn Transform>>,
}

/// A name that a resource may have had before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Alias {
    Urn(Urn),
    Spec(AliasSpec),
}

/// An earlier name, by the parts that differ from the present one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AliasSpec {
    pub name: Option<String>,
    pub token: Option<TypeToken>,
    pub stack: Option<String>,
    pub project: Option<String>,
    pub parent: AliasParent,
}

/// The parent in an [`AliasSpec`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum AliasParent {
    #[default]
    Same,
    None,
    Urn(Urn),
}

/// A resource whose step is done.
#[derive(Clone, Debug, PartialEq)]
pub struct Registered {
    pub urn: Urn,
    /// `None` for a component, and for an object whose create is being previewed.
    pub id: Option<String>,
    pub outputs: Properties,
    pub certainty: Certainty,
    /// For a remote component: the resources that each output comes from.
    pub output_dependencies: BTreeMap<String, Vec<Urn>>,
}

/// What it means when an output is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// It has no value.
    Actual,
    /// It is unknown.
    Planned,
}

/// Why a registration has no result. The user has been told already.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unregistered {
    /// The run stops here.
    Aborted,
    /// Its step failed, and the run goes on with whatever does not depend on it.
    Failed(Urn),
    /// It depends on a resource that failed or was skipped, and the run goes on without it.
    Skipped(Urn),
}

impl From<Unregistered> for Diagnostic {
    fn from(_: Unregistered) -> Self {
        Self::already_reported()
    }
}

/// A call of a provider's function, or of a resource's method.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub token: TypeToken,
    pub arguments: Properties,
    pub provider: Option<ProviderRef>,
    /// As [`ResourceOptions::package`].
    pub package: Option<PackageSpec>,
    /// The resource whose providers the call inherits.
    pub parent: Option<Urn>,
    /// The result is unknown until all these exist.
    pub depends_on: Vec<Urn>,
    pub position: Option<SourcePosition>,
}

impl Invocation {
    pub fn new(token: TypeToken, arguments: Properties) -> Self {
        Self { token, arguments, provider: None, package: None, parent: None, depends_on: Vec::new(), position: None }
    }
}

/// What a resource's method returns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MethodResult {
    pub values: Properties,
    pub dependencies: BTreeMap<String, Vec<Urn>>,
}
