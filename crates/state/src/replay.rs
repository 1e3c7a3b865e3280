//! What a journal's records mean, and applying them to the checkpoint that they name.

use std::collections::BTreeSet;

use purlin_model::{Change, Diagnostic, Ledger, OperationId, PendingOperation, Slot};
use serde::{Deserialize, Serialize};

use crate::{
    SecretsProvider, StackMeta, State,
    format::{Operation, Resource},
    log::Contents,
    token::Token,
};

/// One entry of a journal. Its secrets are sealed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Record {
    Put(u64, Resource),
    Remove(u64),
    Begin(u64, Operation),
    End(u64),
    Meta(StackMeta),
    Key(SecretsProvider),
}

impl From<Change> for Record {
    fn from(change: Change) -> Self {
        match change {
            Change::Put(slot, state) => Self::Put(slot.0, Resource(state)),
            Change::Remove(slot) => Self::Remove(slot.0),
            Change::Begin(id, operation) => Self::Begin(id.0, operation.into()),
            Change::End(id) => Self::End(id.0),
        }
    }
}

/// A state that takes records. A run and a replay of its journal each keep one, and so agree.
pub(crate) struct Draft {
    pub(crate) ledger: Ledger,
    /// All but the snapshot.
    pub(crate) rest: State,
}

impl Draft {
    pub(crate) fn new(mut base: State) -> Self {
        Self { ledger: Ledger::new(std::mem::take(&mut base.snapshot)), rest: base }
    }

    pub(crate) fn apply(&mut self, record: Record) {
        match record {
            Record::Put(slot, resource) => self.ledger.apply(Change::Put(Slot(slot), resource.0)),
            Record::Remove(slot) => self.ledger.apply(Change::Remove(Slot(slot))),
            Record::Begin(id, operation) => self.ledger.apply(Change::Begin(OperationId(id), operation.into())),
            Record::End(id) => self.ledger.apply(Change::End(OperationId(id))),
            Record::Meta(meta) => self.rest.meta = meta,
            Record::Key(provider) => self.rest.secrets_provider = Some(provider),
        }
    }

    pub(crate) fn into_state(self) -> State {
        State { snapshot: self.ledger.snapshot(), ..self.rest }
    }
}

/// A journal, sorted by what its commits are to one checkpoint.
#[derive(Debug, Default)]
pub(crate) struct Sorted {
    /// Every run that has a line in it.
    pub(crate) runs: Vec<Token>,
    /// The records that apply to the checkpoint, up to any damage.
    pub(crate) applicable: Vec<Record>,
    /// The records that were meant for another checkpoint.
    pub(crate) orphans: Vec<Record>,
    pub(crate) damage: Option<String>,
}

impl Sorted {
    /// `base` is the checkpoint's hash, and `folded` the runs that it accounts for already.
    pub(crate) fn new(contents: Contents, base: &str, folded: &[Token]) -> Self {
        let mut sorted = Self { damage: contents.damage, ..Self::default() };
        let mut expected = 1;
        for commit in contents.commits {
            if !sorted.runs.contains(&commit.run) {
                sorted.runs.push(commit.run);
            }
            if commit.number == 0 || folded.contains(&commit.run) {
                continue;
            }
            let records: Result<Vec<Record>, _> =
                commit.records.iter().map(|record| serde_json::from_str(record.get())).collect();
            let damage = match records {
                Ok(records) if commit.base != base => {
                    sorted.orphans.extend(records);
                    continue;
                }
                Ok(records) if commit.number == expected => {
                    sorted.applicable.extend(records);
                    expected += 1;
                    continue;
                }
                Ok(_) => format!("commit {expected} is missing"),
                Err(error) => format!("commit {} cannot be read: {error}", commit.number),
            };
            sorted.damage = Some(damage);
            break;
        }
        sorted
    }

    /// Applies the applicable records to their checkpoint's state.
    pub(crate) fn replay(&mut self, base: State) -> State {
        if self.applicable.is_empty() {
            return base;
        }
        let mut draft = Draft::new(base);
        self.applicable.drain(..).for_each(|record| draft.apply(record));
        draft.into_state()
    }

    /// Tells what the orphans were about. `place` is where they can be found.
    pub(crate) fn orphan_report(&self, place: &str) -> Option<Diagnostic> {
        let lines: BTreeSet<_> = self.orphans.iter().filter_map(describe).collect();
        let report = Diagnostic::warning(
            "the checkpoint was replaced after a run was interrupted, so what that run did is not in the state",
        )
        .with_detail(Vec::from_iter(lines).join("\n"))
        .with_help(format!(
            "check these in the cloud, and import or delete what is left; the run's journal is in {place}"
        ));
        (!self.orphans.is_empty()).then_some(report)
    }
}

fn describe(record: &Record) -> Option<String> {
    match record {
        Record::Put(_, Resource(state)) => Some(format!("{} was recorded with id {}", state.urn, state.id.as_ref()?)),
        Record::Begin(_, operation) => {
            let PendingOperation { kind, resource, .. } = operation.clone().into();
            Some(format!("{} was begun ({})", resource.urn, format!("{kind:?}").to_lowercase()))
        }
        _ => None,
    }
}
