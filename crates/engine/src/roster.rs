//! The resources that the program has declared in this run, and how far each has got.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use purlin_model::{
    Certainty, Diagnostic, ProviderRef, Replacement, ResourceKind, ResourceOptions, ResourceState, Result, Slot,
    Snapshot, Transform, Urn,
};
use tokio::sync::SetOnce;

use crate::aliases::KnownTypes;
use crate::book::Book;

/// One declared resource.
pub(crate) struct Member {
    pub urn: Urn,
    pub kind: ResourceKind,
    pub heritage: Heritage,
    /// Whether the command line names it, itself or as a dependent.
    pub named: bool,
    pub ending: SetOnce<Ending>,
}

/// What a resource passes on to its children.
#[derive(Clone, Default)]
pub(crate) struct Heritage {
    pub protect: bool,
    pub retain_on_delete: bool,
    pub deleted_with: Option<Urn>,
    pub providers: BTreeMap<String, ProviderRef>,
    /// Nearest first.
    pub transforms: Vec<Arc<dyn Transform>>,
    pub aliases: Vec<Urn>,
}

/// How a registration ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Nothing changed.
    Unchanged,
    Created,
    Updated,
    Replaced,
    /// It is outside the run's scope, and keeps its state.
    Carried,
    /// It is outside the run's scope, and does not exist.
    Uncreated,
    /// A preview could not work out its step or its outputs, and goes on without them.
    Unplanned,
    Failed,
    /// Something that it depends on failed.
    Skipped,
}

impl Ending {
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Skipped)
    }

    pub(crate) fn changes_outputs(self) -> bool {
        matches!(self, Self::Created | Self::Updated | Self::Replaced | Self::Unplanned)
    }

    pub(crate) fn certainty(self, is_preview: bool) -> Certainty {
        if self == Self::Uncreated || (is_preview && self.changes_outputs()) {
            Certainty::Planned
        } else {
            Certainty::Actual
        }
    }
}

pub(crate) struct Roster {
    pub known_types: KnownTypes,
    /// The options of remote components whose providers have yet to register them.
    pub constructing: HashMap<Urn, ResourceOptions>,
    /// Why this run deleted an entry's object ahead of its replacement.
    pub vacated: HashMap<Slot, Replacement>,
    /// The place of each entry in the order that state had when the program started.
    pub ranks: HashMap<Slot, usize>,
    /// Who is creating each object, by its package and key.
    pub reservations: HashMap<(String, String), Urn>,
    members: HashMap<Urn, Arc<Member>>,
    children: HashMap<Urn, Vec<Urn>>,
    /// For each URN in the old state that a resource has taken as its own, that resource.
    claims: HashMap<Urn, Urn>,
    turns: HashMap<Slot, Arc<tokio::sync::Mutex<()>>>,
}

impl Roster {
    pub(crate) fn new(base: &Snapshot) -> Self {
        let pending = base.pending.iter().map(|operation| &operation.resource);
        Self {
            known_types: base.resources.iter().chain(pending).map(|state| &state.urn).collect(),
            constructing: HashMap::new(),
            vacated: HashMap::new(),
            ranks: HashMap::new(),
            reservations: HashMap::new(),
            members: HashMap::new(),
            children: HashMap::new(),
            claims: HashMap::new(),
            turns: HashMap::new(),
        }
    }

    pub(crate) fn member(&self, urn: &Urn) -> Option<&Arc<Member>> {
        self.members.get(urn)
    }

    pub(crate) fn ending(&self, urn: &Urn) -> Option<Ending> {
        self.member(urn)?.ending.get().copied()
    }

    pub(crate) fn urns(&self) -> impl Iterator<Item = &Urn> {
        self.members.keys().chain(self.claims.keys())
    }

    /// Adds a resource, and gives the URN of the old state that is its own: its URN if that is there, else an alias.
    pub(crate) fn enrol(&mut self, member: Arc<Member>, state: &ResourceState, book: &Book) -> Result<Option<Urn>> {
        let urn = &member.urn;
        if self.members.contains_key(urn) {
            return Err(Diagnostic::error(format!("two resources have the URN {urn}"))
                .with_help("give each resource of a type its own name"));
        }
        let is_old = |name: &Urn| book.current(name).is_some() && !self.members.contains_key(name);
        let mut names = std::iter::once(urn).chain(&member.heritage.aliases);
        let old = names.find(|name| self.claims.contains_key(*name) || is_old(name)).cloned();
        if let Some(old) = &old {
            if let Some(rival) = self.claims.get(old) {
                return Err(Diagnostic::error(format!("both {rival} and {urn} claim the state of {old}"))
                    .with_help("remove the alias from the one that is a new resource"));
            }
            self.claims.insert(old.clone(), urn.clone());
        }
        if let Some(parent) = &state.parent {
            self.children.entry(parent.clone()).or_default().push(urn.clone());
        }
        self.members.insert(urn.clone(), member);
        Ok(old)
    }

    /// The declared resources among `urns`, with the objects under each component. The components in `enclosing` are
    /// still being built, so they stand for themselves alone.
    pub(crate) fn expand(&self, urns: impl IntoIterator<Item = Urn>, enclosing: &[Urn]) -> Vec<Arc<Member>> {
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        for start in urns {
            let mut frontier = vec![&start];
            while let Some(member) = frontier.pop().and_then(|urn| self.members.get(urn)) {
                let is_component = member.kind == ResourceKind::Component;
                if (!is_component || member.urn == start) && seen.insert(&member.urn) {
                    found.push(Arc::clone(member));
                }
                if is_component && !member.urn.is_root_stack() && !enclosing.contains(&member.urn) {
                    frontier.extend(self.children.get(&member.urn).into_iter().flatten());
                }
            }
        }
        found
    }

    /// The lock that whoever changes an old entry's object holds. Locks are taken in order of rank.
    pub(crate) fn turn(&mut self, slot: Slot) -> Arc<tokio::sync::Mutex<()>> {
        Arc::clone(self.turns.entry(slot).or_default())
    }

    pub(crate) fn rank(&self, slot: Slot) -> usize {
        self.ranks.get(&slot).copied().unwrap_or(usize::MAX)
    }
}
