//! Where a program declares things.

use std::cell::RefCell;
use std::ops::Deref;
use std::panic::RefUnwindSafe;
use std::rc::Rc;

use purlin_model::{Diagnostic, Mode, TypeToken, Value};
use serde::de::DeserializeOwned;

use crate::backend::Backend;
use crate::error::caller;
use crate::input::object;
use crate::later::Later;
use crate::options::Providers;
use crate::output::Resolved;
use crate::resource::Role;
use crate::session::Session;
use crate::{Input, Json, Map, Options, Output, Resource, Result, config, declare};

/// The stack, or a component in it. Resources that are declared on a context are its children.
pub struct Context {
    pub(crate) session: Rc<Session>,
    pub(crate) scope: Rc<Scope>,
}

/// The stack or a component, with what has been declared in it.
pub(crate) struct Scope {
    pub(crate) owner: Resource,
    /// The providers that functions inherit. For resources, the engine sees to that.
    pub(crate) providers: Providers,
    exports: RefCell<Map<Later<Value>>>,
}

impl Scope {
    /// Sends the exports, which tells the engine that the owner has all its children.
    pub(crate) async fn complete(self: Rc<Self>, backend: Rc<dyn Backend>) -> Result {
        let exports = object(self.exports.take()).await?.as_object().cloned().unwrap_or_default();
        backend.register_outputs(&self.owner.known_urn().await?, exports).await
    }
}

impl Context {
    pub(crate) fn root(session: &Rc<Session>) -> Self {
        let name = format!("{}-{}", session.info.project, session.info.stack);
        let stack = declare(TypeToken::STACK, name).register(session, None, Role::Component);
        Self::open(session, stack, Providers::new())
    }

    fn open(session: &Rc<Session>, owner: Resource, providers: Providers) -> Self {
        let scope = Rc::new(Scope { owner, providers, exports: RefCell::default() });
        session.scopes.borrow_mut().push(Rc::clone(&scope));
        Self { session: Rc::clone(session), scope }
    }

    /// The organization's name.
    pub fn organization(&self) -> &str {
        &self.session.info.organization
    }

    /// The project's name.
    pub fn project(&self) -> &str {
        &self.session.info.project
    }

    /// The stack's name.
    pub fn stack(&self) -> &str {
        &self.session.info.stack
    }

    /// Whether this run is a preview, which changes nothing.
    pub fn is_preview(&self) -> bool {
        self.session.info.mode == Mode::Preview
    }

    /// The project's config as a struct. A field `node_count` reads the key `nodeCount` or `node_count`.
    /// A secret key must be read into a [`Secret`](crate::Secret).
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Settings {
    ///     location: String,
    ///     node_count: Option<u32>,
    ///     password: purlin_sdk::Secret<String>,
    /// }
    /// # fn program(cx: &purlin_sdk::Context) -> purlin_sdk::Result {
    /// let settings: Settings = cx.config()?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn config<T: DeserializeOwned>(&self) -> Result<T> {
        self.config_of(self.project())
    }

    /// As [`config`](Self::config), for the keys of another namespace, such as `aws`.
    #[track_caller]
    pub fn config_of<T: DeserializeOwned>(&self, namespace: &str) -> Result<T> {
        let position = caller();
        config::read(&self.session.info, namespace).map_err(|error| error.at(&position))
    }

    /// Makes a value an output of the stack; or of the component, inside one.
    #[track_caller]
    pub fn export(&self, name: impl Into<String>, value: impl Input<Json>) {
        let (name, position) = (name.into(), caller());
        let twice = Diagnostic::error(format!("`{name}` is exported twice")).at(position.clone());
        let value = value.into_arg().value;
        let value = self.session.start(async move { value.await.map_err(|error| error.at(&position)) });
        if self.scope.exports.borrow_mut().insert(name, value).is_some() {
            self.session.start::<()>(async { Err(twice.into()) });
        }
    }

    /// Groups the resources that `build` declares under one name. `token` is a type of your own, such as
    /// `acme:web:Site`. The children inherit the component's providers and protection.
    #[track_caller]
    pub fn component<T>(
        &self,
        token: &str,
        name: &str,
        options: Options,
        build: impl FnOnce(&Self) -> T,
    ) -> Component<T> {
        let providers = self.scope.providers.clone().into_iter().chain(options.providers.clone()).collect();
        let resource =
            declare(token, name).with(options).register(&self.session, Some(&self.scope.owner), Role::Component);
        Component { value: build(&Self::open(&self.session, resource.clone(), providers)), resource }
    }

    /// Declares resources whose number or names depend on an output, once its value is there.
    ///
    /// A preview in which the value is unknown cannot show them, and warns of that. To use an output as an argument,
    /// pass it as it is instead. `declare` gets a secret as a plain value, so it should pass on the output, not that.
    #[track_caller]
    pub fn defer<T: Clone + 'static, U: Clone + 'static>(
        &self,
        output: &Output<T>,
        declare: impl FnOnce(&Self, T) -> Result<U> + 'static,
    ) -> Output<U> {
        let context = Self { session: Rc::clone(&self.session), scope: Rc::clone(&self.scope) };
        let (resolved, position) = (output.resolved.clone(), caller());
        Output::later(self.session.start(async move {
            let Resolved { value, marks } = resolved.await?;
            if value.is_none() {
                let message =
                    "this preview leaves out what `defer` declares, because the value it waits for is unknown";
                context.session.backend.log(Diagnostic::warning(message).at(position)).await?;
            }
            Ok(Resolved { value: value.map(|value| declare(&context, value)).transpose()?, marks })
        }))
    }

    /// Shows a warning in purlin's output.
    pub fn warn(&self, message: impl Into<String>) {
        let (backend, warning) = (Rc::clone(&self.session.backend), Diagnostic::warning(message));
        self.session.start(async move { backend.log(warning).await });
    }
}

/// Nothing has this trait. It is there for its message.
#[diagnostic::on_unimplemented(
    message = "resources cannot be declared inside `map`, because a preview would not show them",
    label = "this closure uses the `Context`",
    note = "pass the output itself: every argument takes an output, at any depth",
    note = "if the number of resources depends on the value, write `cx.defer(&output, |cx, value| ...)`"
)]
pub trait DeclaredInsideMap {}

/// Never applies. [`Output::map`] asks for an unwind-safe closure, so one that holds a context gets this error.
impl RefUnwindSafe for Context where for<'a> &'a Context: DeclaredInsideMap {}

/// A component, and what its closure returned. To depend on it is to depend on everything in it.
#[derive(Clone, Debug)]
pub struct Component<T> {
    resource: Resource,
    value: T,
}

impl<T> Component<T> {
    /// What the closure returned.
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> Deref for Component<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> AsRef<Resource> for Component<T> {
    fn as_ref(&self) -> &Resource {
        &self.resource
    }
}
