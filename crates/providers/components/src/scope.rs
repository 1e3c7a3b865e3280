//! Where a component adds its children.

use std::sync::Arc;

use purlin_model::{
    Certainty, Diagnostic, Invocation, Properties, Registered, Registrar, Registration, RegistrationKind,
    ResourceReference, Result, SourcePosition, Urn, Value,
};

use crate::args::outer_marks;

/// A registered resource, under which more can be added.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) registrar: Arc<dyn Registrar>,
    resource: Registered,
    is_component: bool,
    /// The line that declared the component, which is where a user can act on a child's problem.
    position: Option<SourcePosition>,
}

impl Scope {
    /// Registers a component that a program asked for. Its inputs belong to its children, so state does not keep them.
    pub(crate) async fn open(registrar: Arc<dyn Registrar>, component: Registration) -> Result<Self> {
        let position = component.position.clone();
        let local = Registration {
            kind: RegistrationKind::Component,
            inputs: Properties::new(),
            property_dependencies: Default::default(),
            ..component
        };
        Ok(Self { resource: registrar.register(local).await?, registrar, is_component: true, position })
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
        self.register(RegistrationKind::Custom, token, name, inputs).await
    }

    pub(crate) async fn add_component(&self, token: &str, name: &str) -> Result<Self> {
        self.register(RegistrationKind::Component, token, name, Properties::new()).await
    }

    async fn register(&self, kind: RegistrationKind, token: &str, name: &str, inputs: Properties) -> Result<Self> {
        let is_component = kind == RegistrationKind::Component;
        let mut child = Registration::new(kind, token.parse()?, name, inputs);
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
        let reference =
            ResourceReference { urn: self.urn().clone(), id: self.id().without_marks(), package_version: None };
        Value::from(reference).depending_on([self.urn().clone()])
    }

    /// A field of an object, or an output of a resource that was passed as a value.
    pub(crate) fn field(&self, holder: &Value, name: &str) -> Value {
        let field = match holder.unmarked() {
            Value::Reference(reference) => {
                self.registrar.resource(&reference.urn).map(|resource| output_of(&resource, name)).unwrap_or_default()
            }
            Value::Unknown => Value::Unknown,
            other => other.get(name).cloned().unwrap_or_default(),
        };
        if field.is_null() { Value::Null } else { outer_marks(holder).apply(field) }
    }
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
