//! The changes that a run makes to state, and where it writes them.

use std::pin::Pin;
use std::sync::Arc;

use crate::{PendingOperation, ResourceState, Result};

/// The place of one state entry during a run. The base snapshot's entries hold slots 0, 1, 2 and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u64);

/// A pending operation during a run. The base snapshot's operations are numbered 0, 1, 2 and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperationId(pub u64);

/// One edit of state. A [`crate::Ledger`] gives it its meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Fills a slot, new or taken.
    Put(Slot, Arc<ResourceState>),
    Remove(Slot),
    /// Records an intent, before the provider is called.
    Begin(OperationId, PendingOperation),
    End(OperationId),
}

/// Resolves once a commit, and every commit before it, would survive a crash.
pub type Durable = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

/// Where a run's changes go.
pub trait Journal: Send + Sync {
    /// Queues `changes` as one commit: after a crash, all of them are there or none is.
    ///
    /// This does not block. Commits keep the order of these calls and are written whether or not the result is awaited.
    /// An empty commit writes nothing and resolves with those before it. Once one commit fails, every later one fails.
    /// Secrets arrive unsealed.
    fn commit(&self, changes: Vec<Change>) -> Durable;
}
