//! Resources and function calls by their tokens. Generated bindings are typed wrappers of these.

use std::rc::Rc;

use purlin_model::json::{Secrets, to_plain};
use purlin_model::{
    Diagnostic, Invocation, PackageSpec, Properties, Registered, Registration, RegistrationKind, SourcePosition,
    TypeToken, Value,
};

use crate::bindings::{Fields, Package};
use crate::error::caller;
use crate::later::Later;
use crate::options::dependencies;
use crate::resource::Role;
use crate::session::Session;
use crate::source::Source;
use crate::{Context, Data, Input, Json, Options, Output, Resource, Result};

/// Starts to declare a resource that has no bindings, by a token such as `random:index/randomPet:RandomPet`.
#[track_caller]
pub fn declare(token: &str, name: impl Into<String>) -> Declaration {
    Declaration { name: name.into(), secret_outputs: Vec::new(), request: Request::new(token) }
}

/// Starts a call of a function that has no bindings, by a token such as `aws:index/getRegion:getRegion`.
#[track_caller]
pub fn call(token: &str) -> Call {
    Call(Request::new(token))
}

/// What resources and calls have in common.
#[derive(Clone)]
struct Request {
    token: String,
    inputs: Fields,
    options: Options,
    package: Option<PackageSpec>,
    position: SourcePosition,
}

impl Request {
    #[track_caller]
    fn new(token: &str) -> Self {
        Self {
            token: token.to_owned(),
            inputs: Fields::default(),
            options: Options::new(),
            package: None,
            position: caller(),
        }
    }
}

/// A resource that is not declared yet.
#[derive(Clone)]
#[must_use = "a resource is only declared by `.create(cx)`"]
pub struct Declaration {
    name: String,
    /// The outputs that the provider's schema marks as secret.
    secret_outputs: Vec<String>,
    request: Request,
}

impl Declaration {
    /// Sets an input by the provider's name for it.
    pub fn input(self, name: &str, value: impl Input<Json>) -> Self {
        self.set(name, value)
    }

    /// Sets the resource's options.
    pub fn with(mut self, options: Options) -> Self {
        self.request.options = options;
        self
    }

    /// Declares the resource. It is deployed whether or not anything uses the result.
    pub fn create(self, context: &Context) -> Resource {
        self.register_in(context, Role::Managed)
    }

    /// Declares a component that a provider builds, such as those of `awsx`.
    pub fn construct(self, context: &Context) -> Resource {
        self.register_in(context, Role::RemoteComponent)
    }

    /// Reads an existing object, which the stack will neither change nor delete.
    pub fn read(self, context: &Context, id: impl Input<String>) -> Resource {
        self.register_in(context, Role::Read(id.into_arg().value))
    }

    #[doc(hidden)]
    pub fn set<T>(mut self, name: &str, value: impl Input<T>) -> Self {
        self.request.inputs = self.request.inputs.set(name, value);
        self
    }

    #[doc(hidden)]
    pub fn of(mut self, package: &Package) -> Self {
        self.request.package = Some(package.spec());
        self
    }

    #[doc(hidden)]
    pub fn secret_output(mut self, name: &str) -> Self {
        self.secret_outputs.push(name.to_owned());
        self
    }

    fn register_in(self, context: &Context, role: Role) -> Resource {
        self.register(&context.session, Some(&context.scope.owner), role)
    }

    pub(crate) fn register(mut self, session: &Rc<Session>, owner: Option<&Resource>, role: Role) -> Resource {
        let kind = role.kind();
        let parent = self.request.options.parent.take().or_else(|| owner.cloned());
        self.request.options.parent.clone_from(&parent);
        let (backend, name, position) = (Rc::clone(&session.backend), self.name.clone(), self.request.position.clone());
        let registered: Later<Rc<Registered>> = session.start(async move {
            let sent = async { backend.register(self.resolve(kind.await?).await?).await };
            sent.await.map(Rc::new).map_err(|error| error.at(&position))
        });
        let resource = Resource::declared(&name, &registered, role);
        if let Some(members) = parent.and_then(|parent| parent.members) {
            members.borrow_mut().push(resource.clone());
        }
        resource
    }

    /// Waits for every output that the resource uses.
    async fn resolve(self, mut kind: RegistrationKind) -> Result<Registration> {
        let Request { token, inputs, options, package, position } = self.request;
        let token: TypeToken = token.parse()?;
        let whole = inputs.into_arg::<Json>().value.await?;
        let mut inputs = whole.as_object().cloned().unwrap_or_default();
        let mut options = options.resolve().await?;
        options.depends_on.extend(dependencies(&whole));
        options.package = package;
        options.additional_secret_outputs.extend(self.secret_outputs);
        if matches!(kind, RegistrationKind::Custom | RegistrationKind::Read { .. }) {
            options.provider = options.providers.remove(token.package());
            if let Some(package) = options.providers.keys().next() {
                return Err(Diagnostic::error(format!("a `{package}` provider cannot manage `{token}`")).into());
            }
        }
        if let RegistrationKind::Read { id } = &mut kind {
            options.depends_on.extend(dependencies(id));
            *id = std::mem::take(id).without_marks();
        }
        let property_dependencies = inputs.iter().map(|(name, value)| (name.clone(), dependencies(value))).collect();
        options.depends_on.sort();
        options.depends_on.dedup();
        if token.provided_package().is_some() {
            inputs.values_mut().for_each(write_as_setting);
        }
        let registration = Registration::new(kind, token, self.name, inputs);
        Ok(Registration { property_dependencies, options, position: Some(position), ..registration })
    }
}

/// A provider takes its settings as a stack file holds them: as text.
fn write_as_setting(value: &mut Value) {
    if value.as_str().is_none() {
        let text = || to_plain(value, Secrets::Shown).to_string().into();
        *value = value.marks().apply(if value.contains_unknown() { Value::Unknown } else { text() });
    }
}

/// A call of a provider's function that is not made yet.
#[derive(Clone)]
#[must_use = "a function is only called by `.invoke(cx)`"]
pub struct Call(Request);

impl Call {
    /// Sets an argument by the provider's name for it.
    pub fn input(self, name: &str, value: impl Input<Json>) -> Self {
        self.set(name, value)
    }

    /// Sets the provider, and what to wait for.
    pub fn with(self, options: Options) -> Self {
        Self(Request { options, ..self.0 })
    }

    /// Calls the function once its arguments are there. In a preview, the result is unknown if one of them is, or if
    /// one comes from a resource that does not exist yet. It is secret if one of them is.
    pub fn invoke<T: Data>(mut self, context: &Context) -> Output<T> {
        for (package, provider) in &context.scope.providers {
            self.0.options.providers.entry(package).or_insert_with(|| provider.clone());
        }
        let label = format!("the result of `{}`", self.0.token);
        let (session, position) = (Rc::clone(&context.session), self.0.position.clone());
        let result = async move { self.send(&session).await.map_err(|error| error.at(&position)) };
        Output::read(Source::new(context.session.start(result), label))
    }

    #[doc(hidden)]
    pub fn set<T>(self, name: &str, value: impl Input<T>) -> Self {
        Self(Request { inputs: self.0.inputs.set(name, value), ..self.0 })
    }

    #[doc(hidden)]
    pub fn of(self, package: &Package) -> Self {
        Self(Request { package: Some(package.spec()), ..self.0 })
    }

    async fn send(self, session: &Session) -> Result<Value> {
        let Request { token, inputs, options, package, position } = self.0;
        if options.affects_lifecycle() || options.parent.is_some() {
            return Err(Diagnostic::error("a function takes no options but `provider` and `depends_on`").into());
        }
        let token: TypeToken = token.parse()?;
        let arguments = inputs.into_arg::<Json>().value.await?;
        let mut options = options.resolve().await?;
        let mut marks = arguments.marks();
        marks.dependencies.extend(options.depends_on);
        if arguments.contains_unknown() {
            return Ok(marks.apply(Value::Unknown));
        }
        let arguments: Properties = arguments.as_object().cloned().unwrap_or_default();
        let invocation = Invocation {
            provider: options.providers.remove(token.package()),
            package,
            depends_on: marks.dependencies.iter().cloned().collect(),
            position: Some(position),
            ..Invocation::new(token, arguments)
        };
        Ok(marks.apply(session.backend.invoke(invocation).await?.map_or(Value::Unknown, Value::Object)))
    }
}
