//! Where a component adds its children.

use std::collections::BTreeMap;
use std::sync::Arc;

use purlin_model::{
    Certainty, Diagnostic, Invocation, Properties, ProviderRef, Registered, Registrar, Registration, RegistrationKind,
    ResourceOptions, ResourceReference, Result, SourcePosition, Urn, Value,
};

/// A registered resource, under which more can be added.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) registrar: Arc<dyn Registrar>,
    resource: Registered,
    is_component: bool,
    /// The line that declared the component, which is where a user can act on a child's problem.
    position: Option<SourcePosition>,
    /// The providers that the program gave the component.
    providers: Arc<BTreeMap<String, ProviderRef>>,
}

impl Scope {
    /// Registers a component that a program asked for. Its inputs belong to its children, so state does not keep them.
    pub(crate) async fn open(registrar: Arc<dyn Registrar>, component: Registration) -> Result<Self> {
        let (position, providers) = (component.position.clone(), Arc::new(component.options.providers.clone()));
        let local = Registration {
            kind: RegistrationKind::Component,
            inputs: Properties::new(),
            property_dependencies: Default::default(),
            ..component
        };
        Ok(Self { resource: registrar.register(local).await?, registrar, is_component: true, position, providers })
    }

    pub(crate) fn urn(&self) -> &Urn {
        &self.resource.urn
    }

    pub(crate) fn name(&self) -> &str {
        self.urn().name()
    }

    pub(crate) fn stack(&self) -> &str {
        &self.registrar.info().stack
    }

    pub(crate) async fn add(&self, token: &str, name: &str, inputs: Properties) -> Result<Self> {
        self.add_with(token, name, inputs, ResourceOptions::default()).await
    }

    pub(crate) async fn add_with(
        &self,
        token: &str,
        name: &str,
        inputs: Properties,
        options: ResourceOptions,
    ) -> Result<Self> {
        self.register(Registration {
            options,
            ..Registration::new(RegistrationKind::Custom, token.parse()?, name, inputs)
        })
        .await
    }

    /// Adds a child that stands for an object which exists already.
    pub(crate) async fn read(&self, token: &str, name: &str, mut id: Value) -> Result<Self> {
        let options = after([&id]);
        id.drop_dependencies();
        let child = Registration::new(RegistrationKind::Read { id }, token.parse()?, name, Properties::new());
        self.register(Registration { options, ..child }).await
    }

    pub(crate) async fn add_component(&self, token: &str, name: &str) -> Result<Self> {
        self.register(Registration::new(RegistrationKind::Component, token.parse()?, name, Properties::new())).await
    }

    async fn register(&self, mut child: Registration) -> Result<Self> {
        let is_component = child.kind == RegistrationKind::Component;
        child.position.clone_from(&self.position);
        child.options.parent = Some(self.urn().clone());
        child.options.depends_on.extend((!self.is_component).then(|| self.urn().clone()));
        Ok(Self { resource: self.registrar.register(child).await?, is_component, ..self.clone() })
    }

    /// Completes a component, and returns it as the program is to see it.
    pub(crate) async fn close(&self, mut outputs: Properties) -> Result<Registered> {
        let sources =
            |(name, output): (&String, &Value)| (name.clone(), output.marks().dependencies.into_iter().collect());
        let output_dependencies = outputs.iter().map(sources).collect();
        outputs.values_mut().for_each(Value::drop_dependencies);
        self.registrar.register_outputs(self.urn(), outputs.clone()).await?;
        Ok(Registered { urn: self.urn().clone(), id: None, outputs, certainty: Certainty::Actual, output_dependencies })
    }

    /// Calls a function with this resource's providers. The result is unknown while any argument is.
    pub(crate) async fn invoke(&self, token: &str, arguments: Properties) -> Result<Value> {
        let mut arguments = Value::Object(arguments);
        let marks = arguments.marks();
        arguments.drop_dependencies();
        let mut invocation = Invocation::new(token.parse()?, arguments.as_object().cloned().unwrap_or_default());
        invocation.parent = Some(self.urn().clone());
        invocation.position.clone_from(&self.position);
        invocation.depends_on = marks.dependencies.iter().cloned().collect();
        let result = self.registrar.invoke(invocation).await?;
        Ok(marks.apply(result.map_or(Value::Unknown, Value::Object)))
    }

    pub(crate) fn log(&self, note: Diagnostic) {
        self.registrar.log(note.on(self.urn()));
    }

    pub(crate) fn id(&self) -> Value {
        output_of(&self.resource, "id")
    }

    pub(crate) fn output(&self, name: &str) -> Value {
        output_of(&self.resource, name)
    }

    /// The resource as a value.
    pub(crate) fn reference(&self) -> Value {
        let id = if self.is_component { Value::Null } else { self.id().without_marks() };
        let reference = ResourceReference { urn: self.urn().clone(), id, package_version: None };
        Value::from(reference).depending_on([self.urn().clone()])
    }

    /// This provider, as other resources name it.
    pub(crate) fn as_provider(&self) -> ProviderRef {
        ProviderRef { urn: self.urn().clone(), id: self.resource.id.clone() }
    }

    /// The settings of the provider that serves this component's children of `package`.
    pub(crate) fn provider_settings(&self, package: &str) -> Properties {
        let given = self.providers.get(package).and_then(|provider| self.registrar.resource(&provider.urn));
        given.map_or_else(|| self.registrar.info().config.namespace(package), |provider| provider.outputs)
    }

    /// As [`field`].
    pub(crate) fn field(&self, holder: &Value, path: &str) -> Value {
        field(&*self.registrar, holder, path)
    }
}

/// A field of an object, or an output of a resource that was passed as a value. `a.0.b` reaches further in.
pub(crate) fn field(registrar: &dyn Registrar, holder: &Value, path: &str) -> Value {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    let found = match holder.unmarked() {
        Value::Reference(reference) => {
            registrar.resource(&reference.urn).map(|resource| output_of(&resource, name)).unwrap_or_default()
        }
        Value::Unknown => Value::Unknown,
        Value::Array(items) => name.parse().ok().and_then(|at: usize| items.get(at)).cloned().unwrap_or_default(),
        other => other.get(name).cloned().unwrap_or_default(),
    };
    let found = if found.is_null() { Value::Null } else { holder.outer_marks().apply(found) };
    match rest {
        Some(rest) => field(registrar, &found, rest),
        None => found,
    }
}

/// The options of a child that waits for the resources among `values`, and for those that the values came from.
pub(crate) fn after<const N: usize>(values: [&Value; N]) -> ResourceOptions {
    let mut depends_on = Vec::new();
    for value in values {
        depends_on.extend(value.marks().dependencies);
        value.walk(&mut |part| {
            if let Value::Reference(reference) = part {
                depends_on.push(reference.urn.clone());
            }
        });
    }
    depends_on.sort();
    depends_on.dedup();
    ResourceOptions { depends_on, ..ResourceOptions::default() }
}

/// The first 8 hex digits of the SHA-1 of `text`, as Pulumi's components put in their children's names.
pub(crate) fn short_hash(text: &str) -> String {
    hex::encode(&ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes()).as_ref()[..4])
}

fn output_of(resource: &Registered, name: &str) -> Value {
    let output = match (resource.outputs.get(name), resource.certainty) {
        _ if name == "id" => resource.id.as_deref().map_or(Value::Unknown, Value::from),
        (Some(output), _) => output.clone(),
        (None, Certainty::Planned) => Value::Unknown,
        (None, Certainty::Actual) => Value::Null,
    };
    output.depending_on([resource.urn.clone()])
}

/// The references of some children, as a list.
pub(crate) fn references<'a>(children: impl IntoIterator<Item = &'a Scope>) -> Value {
    children.into_iter().map(Scope::reference).collect()
}

/// Runs all to their end, so that one child's failure does not abandon its siblings.
pub(crate) async fn all<T>(work: impl IntoIterator<Item = impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    futures::future::join_all(work).await.into_iter().collect()
}
