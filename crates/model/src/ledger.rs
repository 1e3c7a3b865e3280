//! State in the middle of a run: a snapshot with changes applied to it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::{Change, OperationId, PendingOperation, ResourceState, Slot, Snapshot, Status};

/// A snapshot that takes [`Change`]s. The engine and a replay of its journal each keep one, and so agree.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    entries: BTreeMap<Slot, Arc<ResourceState>>,
    pending: BTreeMap<OperationId, PendingOperation>,
    next_slot: u64,
    next_operation: u64,
}

impl Ledger {
    pub fn new(base: Snapshot) -> Self {
        Self {
            next_slot: base.resources.len() as u64,
            next_operation: base.pending.len() as u64,
            entries: (0..).map(Slot).zip(base.resources).collect(),
            pending: (0..).map(OperationId).zip(base.pending).collect(),
        }
    }

    pub fn apply(&mut self, change: Change) {
        match change {
            Change::Put(slot, state) => {
                self.next_slot = self.next_slot.max(slot.0.saturating_add(1));
                self.entries.insert(slot, state);
            }
            Change::Remove(slot) => _ = self.entries.remove(&slot),
            Change::Begin(id, operation) => {
                self.next_operation = self.next_operation.max(id.0.saturating_add(1));
                self.pending.insert(id, operation);
            }
            Change::End(id) => _ = self.pending.remove(&id),
        }
    }

    /// A slot that nothing has had.
    pub fn fresh_slot(&mut self) -> Slot {
        self.next_slot += 1;
        Slot(self.next_slot - 1)
    }

    /// An operation id that nothing has had.
    pub fn fresh_operation(&mut self) -> OperationId {
        self.next_operation += 1;
        OperationId(self.next_operation - 1)
    }

    pub fn get(&self, slot: Slot) -> Option<&Arc<ResourceState>> {
        self.entries.get(&slot)
    }

    /// The entries, by slot.
    pub fn entries(&self) -> impl Iterator<Item = (Slot, &Arc<ResourceState>)> {
        self.entries.iter().map(|(slot, state)| (*slot, state))
    }

    pub fn operation(&self, id: OperationId) -> Option<&PendingOperation> {
        self.pending.get(&id)
    }

    pub fn pending(&self) -> impl Iterator<Item = (OperationId, &PendingOperation)> {
        self.pending.iter().map(|(id, operation)| (*id, operation))
    }

    /// The entries, each after all that it refers to, and otherwise by slot.
    pub fn ordered(&self) -> Vec<(Slot, &Arc<ResourceState>)> {
        let entries: Vec<_> = self.entries().collect();
        let states: Vec<_> = entries.iter().map(|(_, state)| &***state).collect();
        dependency_order(&states).into_iter().map(|place| entries[place]).collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            resources: self.ordered().into_iter().map(|(_, state)| Arc::clone(state)).collect(),
            pending: self.pending.values().cloned().collect(),
        }
    }
}

/// A stable topological order. Where entries share a URN, a condemned entry refers to the oldest of them, as it did
/// when it was live, and any other entry refers to the current one.
fn dependency_order(states: &[&ResourceState]) -> Vec<usize> {
    let (mut oldest, mut current, mut providers) =
        (HashMap::with_capacity(states.len()), HashMap::with_capacity(states.len()), HashMap::new());
    for (place, state) in states.iter().enumerate() {
        oldest.entry(&state.urn).or_insert(place);
        if state.status != Status::Condemned {
            current.insert(&state.urn, place);
        }
        providers.extend(state.as_provider_ref().map(|reference| (reference, place)));
    }
    let needs = |place: usize| {
        let state = states[place];
        let newest = (state.status != Status::Condemned).then_some(&current);
        let oldest = &oldest;
        let resources =
            state.references().filter_map(move |urn| newest.and_then(|all| all.get(urn)).or(oldest.get(urn)));
        resources.chain(state.provider.as_ref().and_then(|provider| providers.get(provider))).copied()
    };

    let mut order = Vec::with_capacity(states.len());
    let mut visited = vec![false; states.len()];
    let mut is_new = |place: usize| !std::mem::replace(&mut visited[place], true);
    for root in 0..states.len() {
        let mut path = Vec::from_iter(is_new(root).then(|| (root, needs(root))));
        while let Some((place, remaining)) = path.last_mut() {
            match remaining.find(|needed| is_new(*needed)) {
                Some(needed) => path.push((needed, needs(needed))),
                None => {
                    order.push(*place);
                    path.pop();
                }
            }
        }
    }
    order
}
