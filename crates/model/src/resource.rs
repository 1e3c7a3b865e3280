//! What state records about one resource.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::{HookBindings, Object, Properties, PropertyPath, ProviderRef, Urn, Value};

/// What stands behind a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    /// Nothing: it groups other resources.
    Component,
    /// An object that the stack owns, or a provider.
    Managed,
    /// An object that the stack only reads.
    External,
}

/// Where a state entry is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Status {
    #[default]
    Live,
    /// It was replaced, and its object is still to be deleted. Many such entries may share a URN.
    Condemned,
    /// Its object was deleted to make way for a replacement, which is still to be created.
    PendingReplacement,
}

/// How long each kind of step may take, where the program says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CustomTimeouts {
    pub create: Option<Duration>,
    pub update: Option<Duration>,
    pub delete: Option<Duration>,
}

/// One entry of a stack's state.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceState {
    pub urn: Urn,
    pub kind: ResourceKind,
    pub status: Status,
    /// `None` for a component, and for an object that does not exist yet.
    pub id: Option<String>,
    pub inputs: Properties,
    pub outputs: Properties,
    pub parent: Option<Urn>,
    pub provider: Option<ProviderRef>,
    pub dependencies: Vec<Urn>,
    pub property_dependencies: BTreeMap<String, Vec<Urn>>,
    pub protect: bool,
    /// The next update replaces it.
    pub tainted: bool,
    pub retain_on_delete: bool,
    pub deleted_with: Option<Urn>,
    pub replace_with: Vec<Urn>,
    /// Why its last create or update did not finish. The next run updates it even if nothing differs.
    pub init_errors: Vec<String>,
    pub additional_secret_outputs: Vec<String>,
    pub custom_timeouts: CustomTimeouts,
    pub import_id: Option<String>,
    pub ignore_changes: Vec<PropertyPath>,
    pub replace_on_changes: Vec<PropertyPath>,
    pub hide_diffs: Vec<PropertyPath>,
    pub replacement_trigger: Value,
    pub hooks: HookBindings,
    pub created: Option<Timestamp>,
    pub modified: Option<Timestamp>,
    /// Stored fields that purlin does not use, kept as they were.
    pub extra: serde_json::Map<String, serde_json::Value>,
}

impl ResourceState {
    /// A live entry with nothing else set.
    pub fn new(urn: Urn, kind: ResourceKind) -> Self {
        Self {
            urn,
            kind,
            status: Status::Live,
            id: None,
            inputs: Properties::new(),
            outputs: Properties::new(),
            parent: None,
            provider: None,
            dependencies: Vec::new(),
            property_dependencies: BTreeMap::new(),
            protect: false,
            tainted: false,
            retain_on_delete: false,
            deleted_with: None,
            replace_with: Vec::new(),
            init_errors: Vec::new(),
            additional_secret_outputs: Vec::new(),
            custom_timeouts: CustomTimeouts::default(),
            import_id: None,
            ignore_changes: Vec::new(),
            replace_on_changes: Vec::new(),
            hide_diffs: Vec::new(),
            replacement_trigger: Value::Null,
            hooks: HookBindings::new(),
            created: None,
            modified: None,
            extra: serde_json::Map::new(),
        }
    }

    pub fn is_provider(&self) -> bool {
        self.urn.provided_package().is_some()
    }

    /// How resources refer to this entry, if it is a provider.
    pub fn as_provider_ref(&self) -> Option<ProviderRef> {
        self.is_provider().then(|| ProviderRef { urn: self.urn.clone(), id: self.id.clone() })
    }

    /// The entry as its provider sees it.
    pub fn object(&self) -> Object {
        Object { id: self.id.clone().unwrap_or_default(), inputs: self.inputs.clone(), outputs: self.outputs.clone() }
    }

    /// Every resource that must come before this one, its provider aside. A URN may repeat.
    pub fn references(&self) -> impl Iterator<Item = &Urn> {
        (self.parent.iter().chain(&self.dependencies))
            .chain(self.property_dependencies.values().flatten())
            .chain(&self.deleted_with)
            .chain(&self.replace_with)
    }

    /// Replaces each URN that this entry refers to, its provider's included, by what `rename` gives for it.
    pub fn rename_references(&mut self, rename: impl Fn(&Urn) -> Option<Urn>) {
        let references = (self.parent.iter_mut().chain(&mut self.dependencies))
            .chain(self.property_dependencies.values_mut().flatten())
            .chain(&mut self.deleted_with)
            .chain(&mut self.replace_with)
            .chain(self.provider.iter_mut().map(|provider| &mut provider.urn));
        for urn in references {
            if let Some(renamed) = rename(urn) {
                *urn = renamed;
            }
        }
    }

    /// Forgets the dependencies for which `keep` is false. The parent and the provider stay.
    pub fn retain_dependencies(&mut self, mut keep: impl FnMut(&Urn) -> bool) {
        let lists = [&mut self.dependencies, &mut self.replace_with].into_iter();
        lists.chain(self.property_dependencies.values_mut()).for_each(|urns| urns.retain(&mut keep));
        self.deleted_with.take_if(|urn| !keep(urn));
    }

    /// Every value that the entry holds, which is everywhere that a secret can be.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.inputs.values().chain(self.outputs.values()).chain([&self.replacement_trigger])
    }

    /// [`Self::values`], to edit in place.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.inputs.values_mut().chain(self.outputs.values_mut()).chain([&mut self.replacement_trigger])
    }
}
