//! How the engine treats a resource.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use purlin_model::{Alias, AliasParent, AliasSpec, CustomTimeouts, PropertyPath, ResourceOptions, Urn, Value};

use crate::later::Later;
use crate::{Resource, Result};

/// A provider resource: the `Provider` type of a package's bindings.
pub trait Provider: AsRef<Resource> {
    /// The package that it serves.
    const PACKAGE: &'static str;
}

pub(crate) type Providers = BTreeMap<&'static str, Resource>;

/// The options of a resource or a component. A function takes `provider` and `depends_on` alone.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) parent: Option<Resource>,
    pub(crate) providers: Providers,
    depends_on: Vec<Later<Value>>,
    deleted_with: Option<Resource>,
    protect: Option<bool>,
    retain_on_delete: Option<bool>,
    delete_before_replace: Option<bool>,
    ignore_changes: Vec<String>,
    replace_on_changes: Vec<String>,
    secret_outputs: Vec<String>,
    aliases: Vec<AliasSpec>,
    alias_urns: Vec<String>,
    import: Option<String>,
    timeouts: CustomTimeouts,
}

impl Options {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the resource a child of `parent`, and not of the context that it is declared on.
    pub fn parent(self, parent: &impl AsRef<Resource>) -> Self {
        Self { parent: Some(parent.as_ref().clone()), ..self }
    }

    /// Uses `provider` in place of its package's default provider. A component may have one for each package.
    pub fn provider<P: Provider>(mut self, provider: &P) -> Self {
        self.providers.insert(P::PACKAGE, provider.as_ref().clone());
        self
    }

    /// Waits for `resource`, even though no argument comes from it.
    pub fn depends_on(mut self, resource: &impl AsRef<Resource>) -> Self {
        self.depends_on.extend(resource.as_ref().prerequisites());
        self
    }

    /// Skips the resource's own delete when `container` is deleted too.
    pub fn deleted_with(self, container: &impl AsRef<Resource>) -> Self {
        Self { deleted_with: Some(container.as_ref().clone()), ..self }
    }

    /// Refuses to delete the resource.
    pub fn protect(self, protect: bool) -> Self {
        Self { protect: Some(protect), ..self }
    }

    /// Leaves the object in the cloud when the resource leaves the stack.
    pub fn retain_on_delete(self, retain: bool) -> Self {
        Self { retain_on_delete: Some(retain), ..self }
    }

    /// Deletes the old object before a replacement is created.
    pub fn delete_before_replace(self, delete_first: bool) -> Self {
        Self { delete_before_replace: Some(delete_first), ..self }
    }

    /// Ignores changes at a path in the provider's names, such as `tags.owner` or `containers[*].image`.
    pub fn ignore_changes(mut self, path: impl Into<String>) -> Self {
        self.ignore_changes.push(path.into());
        self
    }

    /// Replaces the resource when there is a change at a path.
    pub fn replace_on_changes(mut self, path: impl Into<String>) -> Self {
        self.replace_on_changes.push(path.into());
        self
    }

    /// Treats an output, by the provider's name for it, as a secret.
    pub fn secret_output(mut self, name: impl Into<String>) -> Self {
        self.secret_outputs.push(name.into());
        self
    }

    /// Keeps the object of a resource that used to have this name.
    pub fn renamed_from(mut self, name: impl Into<String>) -> Self {
        self.aliases.push(AliasSpec { name: Some(name.into()), ..AliasSpec::default() });
        self
    }

    /// Keeps the object of a resource that used to be directly in the stack, and not in a component.
    pub fn moved_from_stack(mut self) -> Self {
        self.aliases.push(AliasSpec { parent: AliasParent::None, ..AliasSpec::default() });
        self
    }

    /// Keeps the object of a resource that used to have this URN.
    pub fn alias(mut self, urn: impl Into<String>) -> Self {
        self.alias_urns.push(urn.into());
        self
    }

    /// Adopts the existing object with this id, in place of creating one.
    pub fn import(self, id: impl Into<String>) -> Self {
        Self { import: Some(id.into()), ..self }
    }

    /// Limits how long a create may take.
    pub fn create_timeout(mut self, limit: Duration) -> Self {
        self.timeouts.create = Some(limit);
        self
    }

    /// Limits how long an update may take.
    pub fn update_timeout(mut self, limit: Duration) -> Self {
        self.timeouts.update = Some(limit);
        self
    }

    /// Limits how long a delete may take.
    pub fn delete_timeout(mut self, limit: Duration) -> Self {
        self.timeouts.delete = Some(limit);
        self
    }

    /// Whether anything is set but providers, dependencies and the parent.
    pub(crate) fn affects_lifecycle(&self) -> bool {
        let flags = [self.protect, self.retain_on_delete, self.delete_before_replace];
        let lists = [&self.ignore_changes, &self.replace_on_changes, &self.secret_outputs, &self.alias_urns];
        flags.iter().any(Option::is_some)
            || lists.iter().any(|list| !list.is_empty())
            || self.deleted_with.is_some()
            || self.import.is_some()
            || !self.aliases.is_empty()
            || self.timeouts != CustomTimeouts::default()
    }

    /// Waits for the resources that the options name.
    pub(crate) async fn resolve(self) -> Result<ResourceOptions> {
        let paths = |texts: &[String]| texts.iter().map(|text| text.parse()).collect::<Result<Vec<PropertyPath>, _>>();
        let mut options = ResourceOptions {
            depends_on: dependencies(&Value::Array(Later::all(self.depends_on).await?)),
            protect: self.protect,
            retain_on_delete: self.retain_on_delete,
            delete_before_replace: self.delete_before_replace,
            ignore_changes: paths(&self.ignore_changes)?,
            replace_on_changes: paths(&self.replace_on_changes)?,
            additional_secret_outputs: self.secret_outputs,
            aliases: self.aliases.into_iter().map(Alias::Spec).collect(),
            import: self.import,
            custom_timeouts: self.timeouts,
            ..ResourceOptions::default()
        };
        for urn in self.alias_urns {
            options.aliases.push(Alias::Urn(urn.parse()?));
        }
        for (package, provider) in self.providers {
            options.providers.insert(package.to_owned(), provider.as_provider().await?);
        }
        if let Some(parent) = self.parent {
            options.parent = Some(parent.known_urn().await?);
        }
        if let Some(container) = self.deleted_with {
            options.deleted_with = Some(container.known_urn().await?);
        }
        Ok(options)
    }
}

/// The resources that a value comes from or refers to, in order.
pub(crate) fn dependencies(value: &Value) -> Vec<Urn> {
    let mut found: BTreeSet<_> = value.marks().dependencies;
    value.walk(&mut |part| {
        if let Value::Reference(reference) = part {
            found.insert(reference.urn.clone());
        }
    });
    found.into_iter().collect()
}
