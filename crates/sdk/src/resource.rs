//! A resource that has been declared.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

use purlin_model::{
    Certainty, Diagnostic, Invocation, Mode, Properties, ProviderRef, Registered, RegistrationKind, ResourceReference,
    Urn, Value,
};

use crate::backend::GET_RESOURCE;
use crate::decode::Mismatch;
use crate::later::Later;
use crate::session::Session;
use crate::source::Source;
use crate::{Arg, Data, Input, Json, Output, Result};

/// Any resource. Every generated resource type dereferences to this.
#[derive(Clone)]
pub struct Resource {
    /// A [`Value::Reference`]; or, for a resource that is another's output, perhaps null or unknown.
    reference: Source,
    state: Later<Option<Rc<Registered>>>,
    /// What has been declared in it, if it is one of the program's components.
    pub(crate) members: Option<Rc<RefCell<Vec<Resource>>>>,
}

/// Who builds a declared resource.
pub(crate) enum Role {
    Managed,
    /// Nobody: it is the object with this id.
    Read(Later<Value>),
    Component,
    RemoteComponent,
}

impl Role {
    pub(crate) fn kind(&self) -> Later<RegistrationKind> {
        match self {
            Self::Managed => Later::ready(RegistrationKind::Custom),
            Self::Read(id) => id.then(|id| Ok(RegistrationKind::Read { id })),
            Self::Component => Later::ready(RegistrationKind::Component),
            Self::RemoteComponent => Later::ready(RegistrationKind::RemoteComponent),
        }
    }
}

impl Resource {
    pub(crate) fn declared(name: &str, registered: &Later<Rc<Registered>>, role: Role) -> Self {
        let members = matches!(role, Role::Component).then(Rc::default);
        let absent = if matches!(role, Role::Managed | Role::Read(_)) { Value::Unknown } else { Value::Null };
        let reference = registered.then(|registered| {
            let Registered { urn, id, .. } = &*registered;
            let id = id.clone().map_or(absent, Value::from);
            Ok(Value::from(ResourceReference { urn: urn.clone(), id, package_version: None })
                .depending_on([urn.clone()]))
        });
        Self {
            reference: Source::new(reference, format!("`{name}`")),
            state: registered.then(|it| Ok(Some(it))),
            members,
        }
    }

    /// The resource that an output refers to. Its outputs are fetched when they are first used.
    pub(crate) fn referred(reference: Source) -> Self {
        let waiting = reference.value.clone();
        let state = Later::new(async move {
            match waiting.await?.unmarked() {
                Value::Reference(reference) => fetch(&reference.urn).await.map(|state| Some(Rc::new(state))),
                _ => Ok(None),
            }
        });
        Self { reference, state, members: None }
    }

    /// The provider's id for the resource.
    pub fn id(&self) -> Output<String> {
        self.identity("id", |reference| reference.id.clone())
    }

    /// The resource's name in the stack's state.
    pub fn urn(&self) -> Output<String> {
        self.identity("urn", |reference| reference.urn.as_str().into())
    }

    /// An output by the provider's name for it, such as `primaryEndpoints`.
    pub fn output<T: Data>(&self, name: &str) -> Output<T> {
        Output::read(self.source(name))
    }

    pub(crate) fn source(&self, name: &str) -> Source {
        let (reference, state, key) = (self.reference.value.clone(), self.state.clone(), name.to_owned());
        let value = Later::new(async move {
            let reference = reference.await?;
            let Some(state) = state.await? else { return Ok(reference) };
            let absent = if state.certainty == Certainty::Planned { Value::Unknown } else { Value::Null };
            let sources = state.output_dependencies.get(&key).into_iter().flatten().chain([&state.urn]).cloned();
            Ok(reference.outer_marks().apply(state.outputs.get(&key).cloned().unwrap_or(absent).depending_on(sources)))
        });
        Source::new(value, format!("`{name}` of {}", self.reference.label))
    }

    fn identity(&self, name: &str, part: fn(&ResourceReference) -> Value) -> Output<String> {
        let value = self.reference.value.then(move |value| match value.unmarked() {
            Value::Reference(reference) => Ok(value.outer_marks().apply(part(reference))),
            _ => Ok(value),
        });
        Output::read(Source::new(value, format!("`{name}` of {}", self.reference.label)))
    }

    async fn known_reference(&self) -> Result<ResourceReference> {
        match self.reference.value.clone().await?.unmarked() {
            Value::Reference(reference) => Ok((**reference).clone()),
            other => {
                let message =
                    format!("{} is {}, where an option needs a resource", self.reference.label, other.kind_name());
                Err(Diagnostic::error(message).into())
            }
        }
    }

    pub(crate) async fn known_urn(&self) -> Result<Urn> {
        Ok(self.known_reference().await?.urn)
    }

    pub(crate) async fn as_provider(&self) -> Result<ProviderRef> {
        let ResourceReference { urn, id, .. } = self.known_reference().await?;
        Ok(ProviderRef { urn, id: id.as_str().map(str::to_owned) })
    }

    /// What must exist before something that depends on this resource. A component stands for all that is in it now.
    pub(crate) fn prerequisites(&self) -> Vec<Later<Value>> {
        match &self.members {
            Some(members) => members.borrow().iter().flat_map(Self::prerequisites).collect(),
            None => vec![self.reference.value.clone()],
        }
    }
}

async fn fetch(urn: &Urn) -> Result<Registered> {
    let session = Session::current()?;
    let arguments = Properties::from([("urn".to_owned(), urn.as_str().into())]);
    let found = session.backend.invoke(Invocation::new(GET_RESOURCE.parse()?, arguments)).await?.unwrap_or_default();
    Ok(Registered {
        urn: urn.clone(),
        id: None,
        outputs: found.get("state").and_then(Value::as_object).cloned().unwrap_or_default(),
        certainty: if session.info.mode == Mode::Preview { Certainty::Planned } else { Certainty::Actual },
        output_dependencies: BTreeMap::new(),
    })
}

impl AsRef<Resource> for Resource {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Input<Json> for Resource {
    fn into_arg(self) -> Arg {
        Arg::later(self.reference.value)
    }
}

impl Input<Resource> for Resource {
    fn into_arg(self) -> Arg<Self> {
        Arg::later(self.reference.value)
    }
}

impl Data for Resource {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        let Value::Reference(reference) = value else { return Err(Mismatch::new("a resource", value)) };
        let label = format!("`{}`", reference.urn.name());
        Ok(Self::referred(Source::new(Later::ready(value.clone().depending_on([reference.urn.clone()])), label)))
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Resource({})", self.reference.label)
    }
}

// The list of members is only ever pushed to.
impl UnwindSafe for Resource {}
impl RefUnwindSafe for Resource {}
