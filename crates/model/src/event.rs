//! What a run tells whoever is watching.

use std::fmt;
use std::sync::Arc;

use crate::{Diagnostic, Properties, PropertyChange, PropertyPath, ResourceState, Urn};

/// Something that happened in a run. Values in it carry their secret marks; whoever shows them masks them.
#[derive(Clone, Debug)]
pub enum Event {
    StepStarted(Arc<Step>),
    /// What a running step is waiting for, in a few words. It holds until the next such event or the step's end.
    StepWaiting {
        urn: Urn,
        reason: String,
    },
    /// The step again, now with the id and outputs in `new`. A refresh has its changes only here.
    StepFinished(Arc<Step>),
    /// The step failed. A diagnostic says why.
    StepFailed(Arc<Step>),
    /// A component, or the stack itself, gave its outputs.
    Outputs {
        urn: Urn,
        old: Properties,
        new: Properties,
    },
    Diagnostic(Diagnostic),
    /// A line that the program, an installer or a plugin printed.
    Output {
        stream: Stream,
        line: String,
    },
}

/// Where a line was printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// One thing that a run does, or would do, to one resource.
#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub urn: Urn,
    pub old: Option<Arc<ResourceState>>,
    /// `None` for a delete, and at the end of a refresh that found the object gone.
    pub new: Option<Arc<ResourceState>>,
    /// Changed inputs. For a refresh that leaves the inputs as they were, changed outputs.
    pub changes: Vec<PropertyChange>,
    /// Why the resource is replaced, on the steps of a replacement that this run decided.
    pub replacement: Option<Replacement>,
    /// Why a delete leaves the object alone.
    pub spared: Option<Spared>,
    /// Why the update may do something else than this preview of it.
    pub doubt: Option<Doubt>,
}

impl Step {
    pub fn new(op: Op, urn: Urn, old: Option<Arc<ResourceState>>, new: Option<Arc<ResourceState>>) -> Self {
        Self { op, urn, old, new, changes: Vec::new(), replacement: None, spared: None, doubt: None }
    }
}

/// The kind of a [`Step`]. A replacement is a `CreateReplacement` and a `DeleteReplaced`, in either order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Same,
    Create,
    Update,
    Delete,
    CreateReplacement,
    DeleteReplaced,
    Read,
    ReadReplacement,
    Refresh,
    /// Forgets an object that the stack only read.
    Discard,
    DiscardReplaced,
    RemovePendingReplace,
    Import,
    ImportReplacement,
}

impl Op {
    /// Pulumi's name for this kind of step.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::CreateReplacement => "create-replacement",
            Self::DeleteReplaced => "delete-replaced",
            Self::Read => "read",
            Self::ReadReplacement => "read-replacement",
            Self::Refresh => "refresh",
            Self::Discard => "discard",
            Self::DiscardReplaced => "discard-replaced",
            Self::RemovePendingReplace => "remove-pending-replace",
            Self::Import => "import",
            Self::ImportReplacement => "import-replacement",
        }
    }
}

/// Why and how a resource is replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub order: ReplaceOrder,
    pub causes: Vec<ReplaceCause>,
}

/// Which half of a replacement comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReplaceOrder {
    #[default]
    CreateFirst,
    DeleteFirst,
}

/// One reason for a replacement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReplaceCause {
    /// A property that cannot change in place, with the changed resources that its value comes from.
    Property {
        path: PropertyPath,
        upstream: Vec<Urn>,
    },
    /// Its provider changed in a way that its object cannot follow.
    Provider,
    /// It changed between a component, an owned object and one that is only read.
    Kind,
    /// `--replace` names it.
    Requested,
    Tainted,
    /// Its `replacementTrigger` changed.
    Trigger,
    /// Its `import` option names another object.
    Import,
    /// It has to go when this resource is replaced.
    Follows(Urn),
    /// An earlier run deleted its object and did not get to create the new one.
    Resumed,
}

/// Why a resource leaves the state without its provider's delete being called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spared {
    Retained,
    /// The delete of this resource takes the object along.
    DeletedWith(Urn),
    /// This resource stands for the same object.
    StillClaimed(Urn),
}

/// What a preview could not see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The program did not declare the resource, but it may once this one's outputs are known.
    Undeclared { unknown: Urn },
    /// The provider's config is unknown, so it could not be asked. The resource may be replaced.
    ProviderUnknown,
}

/// Where events go. Sending never blocks for long and never fails.
#[derive(Clone)]
pub struct Events(Arc<dyn Fn(Event) + Send + Sync>);

impl Events {
    pub fn new(receive: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(receive))
    }

    pub fn discard() -> Self {
        Self::new(drop)
    }

    pub fn send(&self, event: Event) {
        (self.0)(event);
    }

    /// Sends each problem in `diagnostic` that the user has not been shown yet.
    pub fn report(&self, diagnostic: Diagnostic) {
        let unseen = diagnostic.flatten().into_iter().filter(|problem| !problem.is_already_reported());
        unseen.for_each(|problem| self.send(Event::Diagnostic(problem)));
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Events")
    }
}

/// A provider's way to speak about one resource while it works.
#[derive(Clone, Debug)]
pub struct Reporter {
    events: Events,
    urn: Urn,
}

impl Reporter {
    pub fn new(events: Events, urn: Urn) -> Self {
        Self { events, urn }
    }

    /// Says what the step is waiting for.
    pub fn waiting(&self, reason: impl Into<String>) {
        self.events.send(Event::StepWaiting { urn: self.urn.clone(), reason: reason.into() });
    }

    /// Passes on a warning or a note. An error is returned, not reported.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.events.report(diagnostic.on(&self.urn));
    }
}
