//! What a run did, or would do, in the terms that people use: one change for each resource.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anstyle::Style;
use purlin_model::{Doubt, Event, Op, Properties, ResourceKind, ResourceState, Step, Urn, diff};

use crate::ui::text::{CYAN, DIM, GREEN, MAGENTA, RED, YELLOW};

/// What happens to a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Create,
    Import,
    Update,
    Replace,
    Delete,
    /// A refresh found that the object differs from its record.
    Drift,
    /// A refresh found that the object is gone.
    Vanish,
    Read,
    /// The stack stops reading an object.
    Discard,
    Same,
}

/// How an [`Action`] is shown.
pub struct Wording {
    pub symbol: char,
    pub style: Style,
    /// In a preview's tree.
    pub planned: &'static str,
    /// After a count, in a preview's summary.
    pub pending: &'static str,
    pub doing: &'static str,
    pub done: &'static str,
}

impl Action {
    /// What a step does on its own. The delete in a replacement is a delete here.
    pub fn of(step: &Step) -> Self {
        match step.op {
            Op::Same => Self::Same,
            Op::Create => Self::Create,
            Op::Import => Self::Import,
            Op::Update => Self::Update,
            Op::CreateReplacement | Op::ImportReplacement => Self::Replace,
            Op::Delete | Op::DeleteReplaced => Self::Delete,
            Op::Read if step.old.as_ref().is_some_and(|old| old.kind == ResourceKind::External) => Self::Same,
            Op::Read | Op::ReadReplacement => Self::Read,
            Op::Discard | Op::DiscardReplaced | Op::RemovePendingReplace => Self::Discard,
            Op::Refresh if step.new.is_none() => Self::Vanish,
            Op::Refresh if step.changes.is_empty() => Self::Same,
            Op::Refresh => Self::Drift,
        }
    }

    pub fn wording(self) -> Wording {
        let (symbol, style, planned, pending, doing, done) = match self {
            Self::Create => ('+', GREEN, "create", "to create", "creating", "created"),
            Self::Import => ('=', CYAN, "import", "to import", "importing", "imported"),
            Self::Update => ('~', YELLOW, "update", "to update", "updating", "updated"),
            Self::Replace => ('±', MAGENTA, "replace", "to replace", "replacing", "replaced"),
            Self::Delete => ('-', RED, "delete", "to delete", "deleting", "deleted"),
            Self::Drift => ('~', YELLOW, "drifted", "drifted", "reading", "drifted"),
            Self::Vanish => ('-', RED, "gone", "gone", "reading", "gone"),
            Self::Read => ('>', CYAN, "read", "to read", "reading", "read"),
            Self::Discard => ('<', CYAN, "forget", "to forget", "forgetting", "forgotten"),
            Self::Same => (' ', DIM, "same", "unchanged", "reading", "unchanged"),
        };
        Wording { symbol, style, planned, pending, doing, done }
    }

    /// Whether a cloud or the stack's record of it changes.
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Same | Self::Read | Self::Discard)
    }

    /// The key under which Pulumi counts this action.
    pub fn pulumi_name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Import => "import",
            Self::Update | Self::Drift => "update",
            Self::Replace => "replace",
            Self::Delete | Self::Vanish => "delete",
            Self::Read => "read",
            Self::Discard => "discard",
            Self::Same => "same",
        }
    }
}

/// One resource's change.
#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    pub step: Arc<Step>,
}

impl Change {
    pub fn urn(&self) -> &Urn {
        &self.step.urn
    }

    /// The resource as it will be, or else as it was.
    pub fn state(&self) -> Option<&ResourceState> {
        self.step.new.as_deref().or(self.step.old.as_deref())
    }

    /// What to say in place of the action, where a preview cannot be sure of it.
    pub fn doubt(&self) -> Option<&'static str> {
        match (self.step.doubt.as_ref()?, self.action) {
            (Doubt::Undeclared { .. }, _) => Some("may be deleted"),
            (Doubt::ProviderUnknown, Action::Same | Action::Update) => Some("may be replaced"),
            (Doubt::ProviderUnknown, _) => None,
        }
    }

    /// Whether it is shown even when unchanged resources are not.
    pub fn is_notable(&self) -> bool {
        self.action != Action::Same || self.doubt().is_some()
    }

    /// The record of the object that this change destroys, if it destroys one.
    pub fn destroyed(&self) -> Option<&ResourceState> {
        let old = self.step.old.as_deref().filter(|old| old.kind == ResourceKind::Managed && !old.is_provider())?;
        let destroys = matches!(self.action, Action::Delete | Action::Replace) && self.step.spared.is_none();
        (destroys && !old.retain_on_delete).then_some(old)
    }
}

/// The stack's outputs before and after.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub old: Properties,
    pub new: Properties,
}

/// Everything that one run reported.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Finished steps, in order.
    pub steps: Vec<Arc<Step>>,
    pub failures: usize,
    pub outputs: Option<Outputs>,
}

impl Record {
    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::StepFinished(step) => self.steps.push(Arc::clone(step)),
            Event::StepFailed(_) => self.failures += 1,
            Event::Outputs { urn, old, new } if urn.is_root_stack() => {
                self.outputs = Some(Outputs { old: old.clone(), new: new.clone() });
            }
            _ => {}
        }
    }

    /// One change for each resource, less default providers. The two halves of a replacement are one change, and a
    /// refresh that found nothing is left out if the resource has another step.
    pub fn changes(&self) -> Vec<Change> {
        fn old_object(step: &Step) -> (&Urn, Option<&String>) {
            (&step.urn, step.old.as_ref().and_then(|old| old.id.as_ref()))
        }
        let steps = || self.steps.iter().filter(|step| !step.urn.is_default_provider());
        let replaced: HashSet<_> =
            steps().filter(|step| Action::of(step) == Action::Replace).map(|step| old_object(step)).collect();
        let stepped = self.stepped();
        let redundant = |step: &Step| match step.op {
            Op::DeleteReplaced | Op::DiscardReplaced => replaced.contains(&old_object(step)),
            Op::Refresh => Action::of(step) == Action::Same && stepped.contains(&step.urn),
            _ => false,
        };
        let change = |step: &Arc<Step>| Change { action: Action::of(step), step: Arc::clone(step) };
        steps().filter(|step| !redundant(step)).map(change).collect()
    }

    /// [`Self::changes`], less what a refresh found about a resource that then had a step of its own.
    fn outcomes(&self) -> impl Iterator<Item = Action> {
        let stepped = self.stepped();
        let stands = move |change: &Change| change.step.op != Op::Refresh || !stepped.contains(change.urn());
        self.changes().into_iter().filter(stands).map(|change| change.action)
    }

    fn stepped(&self) -> HashSet<&Urn> {
        self.steps.iter().filter(|step| step.op != Op::Refresh).map(|step| &step.urn).collect()
    }

    /// The counts as Pulumi's history and events give them.
    pub fn pulumi_counts(&self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for action in self.outcomes() {
            *counts.entry(action.pulumi_name().to_owned()).or_default() += 1;
        }
        counts
    }

    pub fn changes_resources(&self) -> bool {
        self.outcomes().any(Action::is_change)
    }

    pub fn changes_outputs(&self) -> bool {
        self.outputs.as_ref().is_some_and(|outputs| !diff::same_properties(&outputs.old, &outputs.new))
    }
}
