//! The contract between the engine and whatever manages objects in a cloud.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::{
    Autonaming, Diagnostic, Events, Invocation, MethodResult, Mode, Properties, PropertyChange, PropertyPath,
    Registered, Registrar, Registration, ReplaceOrder, Reporter, Result, TypeToken, Urn, diff,
};

/// The output under which a provider may keep what only it needs. Programs and displays never see it.
pub const PRIVATE_STATE_KEY: &str = "__purlin";

/// Manages the objects of one package under one configuration.
///
/// Calls run concurrently. Values carry secret marks, which a provider keeps on whatever it derives from them, and no
/// dependency marks, except in `construct` and `call`. Only a preview's inputs hold unknowns. The engine adds the
/// resource and its source line to each error.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Validates inputs and fills in defaults and generated names. The result is what every later call gets, and what
    /// state keeps.
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties>;

    /// What would change if the object took the inputs.
    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff>;

    /// The outputs that are certain before a create. Any that is left out is unknown.
    async fn plan_create(&self, _context: &StepContext, _inputs: &Properties) -> Result<Properties> {
        Ok(Properties::new())
    }

    /// The outputs that are certain before an update. Any that is left out is unknown.
    async fn plan_update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties>;

    /// Looks, just before a create, at whether the object's name is free, and says how to find the object if the
    /// create's outcome is lost. It changes nothing.
    async fn reserve(&self, _context: &StepContext, _inputs: &Properties) -> Result<Reservation> {
        Ok(Reservation::Untraceable)
    }

    /// Creates the object. `locator` is the one that `reserve` gave, and is in the journal by now.
    async fn create(
        &self,
        context: &StepContext,
        inputs: &Properties,
        locator: Option<&str>,
    ) -> Result<Created, WriteError>;

    /// Finds the object that an interrupted create made, if it made one.
    async fn locate(&self, context: &StepContext, _inputs: &Properties, _locator: &str) -> Result<Option<Created>> {
        Err(unsupported("looking up an interrupted create", context.urn.type_name()))
    }

    /// The object as it is now, with inputs that describe it, or `None` if it is gone.
    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>>;

    /// Changes the object in place and returns its outputs. It is also called with nothing changed, to finish an object
    /// whose create or update did not.
    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError>;

    /// Deletes the object. One that is gone already is a success.
    async fn delete(&self, context: &StepContext, object: &Object) -> Result<(), WriteError>;

    /// A name for the cloud object that is equal, among all this package's providers, exactly when the object is the
    /// same. `None` if nothing outside the state stands behind the resource. The engine compares the keys of resources
    /// whose ids are equal but for case.
    fn object_key(&self, urn: &Urn, object: &Object) -> Option<String>;

    /// If deleting the object also deletes others, how their ids start, ignoring case: its own id and a separator.
    fn contents_prefix(&self, _urn: &Urn, _object: &Object) -> Option<String> {
        None
    }

    /// Calls a function. Arguments hold no unknowns.
    async fn invoke(&self, token: &TypeToken, _arguments: &Properties) -> Result<Properties> {
        Err(unsupported("the function", token.as_str()))
    }

    /// Builds a component: registers it as a local component, then its children, then its outputs.
    async fn construct(&self, _registrar: Arc<dyn Registrar>, component: Registration) -> Result<Registered> {
        Err(unsupported("the component", component.token.as_str()))
    }

    /// Calls a method of a resource, which is the `__self__` argument.
    async fn call(&self, _registrar: Arc<dyn Registrar>, method: Invocation) -> Result<MethodResult> {
        Err(unsupported("the method", method.token.as_str()))
    }
}

fn unsupported(what: &str, token: &str) -> Diagnostic {
    Diagnostic::error(format!("this provider does not support {what} `{token}`"))
}

/// What every call about one resource is told.
#[derive(Clone, Debug)]
pub struct StepContext {
    pub urn: Urn,
    pub mode: Mode,
    /// The program's limit for this call. A provider that reaches it returns what it knows about the object.
    pub timeout: Option<Duration>,
    pub reporter: Reporter,
}

impl StepContext {
    pub fn new(urn: Urn, mode: Mode, events: Events) -> Self {
        Self { reporter: Reporter::new(events, urn.clone()), urn, mode, timeout: None }
    }
}

/// Randomness for one resource's generated name. A preview and the update after it get the same seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(pub [u8; 32]);

impl Seed {
    /// `length` characters of an ASCII `alphabet`.
    pub fn text(&self, alphabet: &str, length: usize) -> String {
        let picks = self.0.iter().cycle().zip(0..length).map(|(byte, place)| usize::from(*byte) + place / self.0.len());
        picks
            .filter_map(|pick| alphabet.as_bytes().get(pick.checked_rem(alphabet.len())?))
            .map(|c| char::from(*c))
            .collect()
    }

    /// `length` lower-case hex digits.
    pub fn hex(&self, length: usize) -> String {
        self.text("0123456789abcdef", length)
    }
}

/// The arguments of [`Provider::check`].
#[derive(Clone, Debug)]
pub struct CheckRequest<'a> {
    pub inputs: &'a Properties,
    /// The last checked inputs, whose generated name is to be kept. `None` for a new object or a replacement.
    pub prior: Option<&'a Properties>,
    pub seed: Seed,
    pub autonaming: Autonaming,
}

/// An object, and the checked inputs that it is to take.
#[derive(Clone, Copy, Debug)]
pub struct UpdateRequest<'a> {
    pub prior: &'a Object,
    pub inputs: &'a Properties,
    /// The old values at these paths are in `inputs` already.
    pub ignore_changes: &'a [PropertyPath],
}

/// An object as state has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub id: String,
    pub inputs: Properties,
    pub outputs: Properties,
}

/// A new object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Created {
    pub id: String,
    pub outputs: Properties,
}

/// Why an object is read, which says how much of the [`Object`] passed in is filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadPurpose {
    /// State has it all. Inputs that the cloud never returns are to be kept.
    Refresh,
    /// The stack is to own it. The inputs are the program's, if there is a program.
    Import,
    /// A program's `.get`. The inputs are its hints.
    Lookup,
}

/// A provider's answer to [`Provider::diff`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    /// Empty if nothing changes. A change that cannot be pinned to a property has the empty path.
    pub changes: Vec<PropertyChange>,
    /// The order that a replacement needs, whatever causes it.
    pub order: ReplaceOrder,
}

impl Diff {
    /// The differences between two sets of inputs, none of which replaces.
    pub fn of_inputs(old: &Properties, new: &Properties) -> Self {
        Self { changes: diff::between(old, new), order: ReplaceOrder::CreateFirst }
    }

    /// Marks the changes whose paths pass `test` as replacing.
    #[must_use]
    pub fn replacing(mut self, test: impl Fn(&PropertyPath) -> bool) -> Self {
        self.changes.iter_mut().for_each(|change| change.replaces |= test(&change.path));
        self
    }

    pub fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.replaces)
    }
}

/// A provider's answer to [`Provider::reserve`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reservation {
    /// Nothing is there, and [`Provider::locate`] can find the object by this text, which must hold no secret.
    /// [`Provider::object_key`] is asked about it, as if it were the id, to tell two creates of one object.
    Free { locator: String },
    /// An object with this id is in the way. The engine refuses the create.
    Taken { id: String },
    /// The object cannot be found without the id that the create returns.
    Untraceable,
    /// An interrupted create leaves nothing behind, so it can simply be repeated.
    Repeatable,
}

/// How a create, an update or a delete failed.
#[derive(Clone, Debug, PartialEq)]
pub enum WriteError {
    /// Nothing changed.
    Rejected(Diagnostic),
    /// The object exists, as given here, and is not as asked.
    Partial { object: Created, error: Diagnostic },
    /// The change may have happened, or may still happen: a time-out, a lost reply, a crashed provider.
    Uncertain(Diagnostic),
}

impl WriteError {
    pub fn into_diagnostic(self) -> Diagnostic {
        let (Self::Rejected(error) | Self::Partial { error, .. } | Self::Uncertain(error)) = self;
        error
    }
}
