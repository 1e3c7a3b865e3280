//! The run's state, with the indexes that keep each step's cost from growing with the stack.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use purlin_model::{
    Change, Ledger, OperationId, OperationKind, PendingOperation, ProviderRef, ResourceKind, ResourceState, Slot,
    Snapshot, Status, Urn,
};

/// A state entry and where it is.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub slot: Slot,
    pub state: Arc<ResourceState>,
}

/// Every edit leaves the state whole: nothing refers to an entry that is not there.
pub(crate) struct Book {
    ledger: Ledger,
    by_urn: UrnIndex,
    /// By lower-case id. An id stays after its last entry has gone.
    by_id: BTreeMap<String, Slots>,
    referrers: UrnIndex,
    unsent: Vec<Change>,
    inherited_operations: u64,
}

impl Book {
    pub(crate) fn new(base: Snapshot) -> Self {
        let inherited_operations = base.pending.len() as u64;
        let ledger = Ledger::new(base);
        let entries: Vec<_> = ledger.entries().map(|(slot, state)| (slot, Arc::clone(state))).collect();
        let (by_urn, by_id, referrers) = Default::default();
        let mut book = Self { ledger, by_urn, by_id, referrers, unsent: Vec::new(), inherited_operations };
        entries.into_iter().for_each(|(slot, state)| book.index(slot, &state, Presence::Present));
        book
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The changes made since the last call, for the journal.
    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.unsent)
    }

    pub(crate) fn get(&self, slot: Slot) -> Option<Entry> {
        self.ledger.get(slot).map(|state| Entry { slot, state: Arc::clone(state) })
    }

    /// All entries, each after those that it refers to.
    pub(crate) fn ordered(&self) -> Vec<Entry> {
        self.ledger.ordered().into_iter().map(|(slot, state)| Entry { slot, state: Arc::clone(state) }).collect()
    }

    pub(crate) fn named(&self, urn: &Urn) -> impl Iterator<Item = Entry> {
        self.by_urn.slots(urn).filter_map(|slot| self.get(slot))
    }

    /// The one entry of this URN that is not condemned.
    pub(crate) fn current(&self, urn: &Urn) -> Option<Entry> {
        self.named(urn).find(|entry| entry.state.status != Status::Condemned)
    }

    pub(crate) fn provider(&self, reference: &ProviderRef) -> Option<Entry> {
        self.named(&reference.urn).find(|entry| entry.state.id == reference.id)
    }

    /// The entries of `package` that have an object whose id is `id` but for case.
    pub(crate) fn holders(&self, package: &str, id: &str) -> impl Iterator<Item = Entry> {
        let entries = self.by_id.get(&id.to_lowercase()).into_iter().flatten().filter_map(|slot| self.get(*slot));
        entries.filter(move |entry| {
            entry.state.urn.package() == package && entry.state.status != Status::PendingReplacement
        })
    }

    /// The entries whose ids start with `prefix`, but for case, and go on.
    pub(crate) fn under(&self, prefix: &str) -> Vec<Entry> {
        let prefix = prefix.to_lowercase();
        let ids = self
            .by_id
            .range(prefix.clone()..)
            .skip_while(|(id, _)| **id == prefix)
            .take_while(|(id, _)| id.starts_with(&prefix));
        ids.flat_map(|(_, slots)| slots).filter_map(|slot| self.get(*slot)).collect()
    }

    /// Whether any entry has had this id during the run.
    pub(crate) fn has_known(&self, id: &str) -> bool {
        self.by_id.contains_key(&id.to_lowercase())
    }

    /// The entries that refer to `urn` in any way.
    pub(crate) fn referrers(&self, urn: &Urn) -> impl Iterator<Item = Entry> {
        self.referrers.slots(urn).filter_map(|slot| self.get(slot))
    }

    /// Whether one of `state`'s references leads, through current entries, back to its own URN.
    pub(crate) fn closes_cycle(&self, state: &ResourceState) -> Option<Urn> {
        let mut reached = BTreeSet::new();
        let mut frontier = vec![state.urn.clone()];
        while let Some(urn) = frontier.pop() {
            let current = self.referrers(&urn).filter(|entry| entry.state.status != Status::Condemned);
            frontier.extend(current.map(|entry| entry.state.urn.clone()).filter(|urn| reached.insert(urn.clone())));
        }
        needs(state).find(|urn| reached.contains(*urn)).cloned()
    }

    pub(crate) fn put(&mut self, slot: Slot, state: Arc<ResourceState>) {
        if self.ledger.get(slot) != Some(&state) {
            self.reindex(slot, Change::Put(slot, state));
        }
    }

    pub(crate) fn add(&mut self, state: Arc<ResourceState>) -> Slot {
        let slot = self.ledger.fresh_slot();
        self.put(slot, state);
        slot
    }

    pub(crate) fn edit(&mut self, slot: Slot, edit: impl FnOnce(&mut ResourceState)) {
        if let Some(Entry { mut state, .. }) = self.get(slot) {
            edit(Arc::make_mut(&mut state));
            self.put(slot, state);
        }
    }

    /// Makes a new object the current one of its URN. An object that it displaces is left to be deleted.
    pub(crate) fn install(&mut self, state: Arc<ResourceState>) -> Slot {
        match self.current(&state.urn) {
            Some(vacant) if vacant.state.status == Status::PendingReplacement => {
                self.put(vacant.slot, state);
                vacant.slot
            }
            displaced => {
                displaced.into_iter().for_each(|displaced| self.condemn(displaced.slot));
                self.add(state)
            }
        }
    }

    /// Makes a condemned entry the current one again. It takes `goal`'s references, since its own may have gone stale.
    pub(crate) fn revive(&mut self, slot: Slot, goal: &ResourceState) -> Option<Entry> {
        let old = Arc::unwrap_or_clone(self.get(slot)?.state);
        let ResourceState { id, inputs, outputs, provider, init_errors, created, modified, extra, .. } = old;
        let revived =
            ResourceState { id, inputs, outputs, provider, init_errors, created, modified, extra, ..goal.clone() };
        self.reindex(slot, Change::Remove(slot));
        let slot = self.install(Arc::new(revived));
        self.get(slot)
    }

    /// Protection was checked when the replacement was decided, and must not block its second half.
    pub(crate) fn condemn(&mut self, slot: Slot) {
        self.edit(slot, |state| (state.status, state.protect) = (Status::Condemned, false));
    }

    /// Notes that a live entry's object is gone, while keeping the entry for those that refer to it.
    pub(crate) fn vacate(&mut self, slot: Slot) {
        self.edit(slot, |state| {
            if state.status == Status::Live && state.kind == ResourceKind::Managed && !state.is_provider() {
                state.status = Status::PendingReplacement;
            }
        });
    }

    /// Whether another entry refers to this very one, and not just to its URN.
    pub(crate) fn is_needed(&self, entry: &Entry) -> bool {
        let only_one = self.by_urn.slots(&entry.state.urn).all(|slot| slot == entry.slot);
        let as_provider = entry.state.as_provider_ref();
        self.referrers(&entry.state.urn).any(|user| {
            let are_current = entry.state.status != Status::Condemned && user.state.status != Status::Condemned;
            let names_urn = user.state.references().any(|urn| *urn == entry.state.urn);
            only_one || (are_current && names_urn) || (as_provider.is_some() && user.state.provider == as_provider)
        })
    }

    /// Removes an entry. Those that referred to it alone lose the dependency, and its children pass to its parent.
    pub(crate) fn remove(&mut self, slot: Slot) {
        let Some(Entry { state: gone, .. }) = self.get(slot) else { return };
        self.reindex(slot, Change::Remove(slot));
        let oldest_left = self.by_urn.slots(&gone.urn).next();
        let detach = |state: &mut ResourceState| {
            state.retain_dependencies(|urn| *urn != gone.urn);
            if state.parent.as_ref() == Some(&gone.urn) {
                state.parent.clone_from(&gone.parent);
            }
        };
        for user in self.referrers(&gone.urn).collect::<Vec<_>>() {
            let predates = |oldest| user.state.status == Status::Condemned && user.slot < oldest;
            if oldest_left.is_none_or(predates) {
                self.edit(user.slot, detach);
            }
        }
        if oldest_left.is_none() {
            self.edit_pending(&gone.urn, detach);
        }
    }

    /// Gives the entries of one URN another, and rewrites every reference to them.
    pub(crate) fn rename(&mut self, old: &Urn, new: &Urn) {
        let rewrite = |state: &mut ResourceState| {
            state.rename_references(|urn| (urn == old).then(|| new.clone()));
            if state.urn == *old {
                state.urn = new.clone();
            }
        };
        for slot in self.by_urn.slots(old).chain(self.referrers.slots(old)).collect::<Vec<_>>() {
            self.edit(slot, rewrite);
        }
        self.edit_pending(old, rewrite);
    }

    pub(crate) fn begin(
        &mut self,
        kind: OperationKind,
        resource: Arc<ResourceState>,
        locator: Option<String>,
    ) -> OperationId {
        let id = self.ledger.fresh_operation();
        self.apply(Change::Begin(id, PendingOperation { kind, resource, locator }));
        id
    }

    pub(crate) fn end(&mut self, id: OperationId) {
        self.apply(Change::End(id));
    }

    /// Whether an earlier run began this operation.
    pub(crate) fn is_inherited(&self, id: OperationId) -> bool {
        id.0 < self.inherited_operations
    }

    /// The operations that have begun and not ended.
    pub(crate) fn pending(&self) -> Vec<(OperationId, PendingOperation)> {
        self.ledger.pending().map(|(id, operation)| (id, operation.clone())).collect()
    }

    /// Edits the pending operations that are about `urn` or refer to it.
    fn edit_pending(&mut self, urn: &Urn, edit: impl Fn(&mut ResourceState)) {
        let mentions = |state: &ResourceState| state.urn == *urn || needs(state).any(|needed| needed == urn);
        let affected = self.ledger.pending().filter(|(_, operation)| mentions(&operation.resource));
        for (id, mut operation) in affected.map(|(id, operation)| (id, operation.clone())).collect::<Vec<_>>() {
            edit(Arc::make_mut(&mut operation.resource));
            self.apply(Change::Begin(id, operation));
        }
    }

    fn apply(&mut self, change: Change) {
        self.unsent.push(change.clone());
        self.ledger.apply(change);
    }

    fn reindex(&mut self, slot: Slot, change: Change) {
        self.get(slot).into_iter().for_each(|before| self.index(slot, &before.state, Presence::Absent));
        self.apply(change);
        self.get(slot).into_iter().for_each(|after| self.index(slot, &after.state, Presence::Present));
    }

    fn index(&mut self, slot: Slot, state: &ResourceState, presence: Presence) {
        presence.set(self.by_urn.of(&state.urn), slot);
        state.id.iter().for_each(|id| presence.set(self.by_id.entry(id.to_lowercase()).or_default(), slot));
        needs(state).for_each(|urn| presence.set(self.referrers.of(urn), slot));
    }
}

/// Every URN that an entry refers to, its provider's included.
pub(crate) fn needs(state: &ResourceState) -> impl Iterator<Item = &Urn> {
    state.references().chain(state.provider.iter().map(|provider| &provider.urn))
}

#[derive(Clone, Copy)]
enum Presence {
    Present,
    Absent,
}

impl Presence {
    fn set(self, slots: &mut Slots, slot: Slot) {
        match self {
            Self::Present => slots.insert(slot),
            Self::Absent => slots.remove(&slot),
        };
    }
}

type Slots = BTreeSet<Slot>;

#[derive(Default)]
struct UrnIndex(HashMap<Urn, Slots>);

impl UrnIndex {
    fn slots<'a>(&'a self, urn: &Urn) -> impl Iterator<Item = Slot> + use<'a> {
        self.0.get(urn).into_iter().flatten().copied()
    }

    fn of(&mut self, urn: &Urn) -> &mut Slots {
        self.0.entry(urn.clone()).or_default()
    }
}
