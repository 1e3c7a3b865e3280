//! A run from start to end: recovery, the operation, then the deletes.

use std::path::PathBuf;
use std::sync::Arc;

use purlin_model::{Crypter, Events, Journal, PackageSource, Program, Result, RunInfo, Snapshot, StackReader};
use tokio_util::sync::CancellationToken;

use crate::run::Run;
use crate::sweep::Extent;
use crate::{Import, Options, import, program, recovery, refresh, sweep};

/// Everything that one run works with.
pub struct Deployment {
    pub info: RunInfo,
    /// The state to start from, with its secrets unsealed.
    pub base: Snapshot,
    /// Where an update's changes go. A preview has none.
    pub storage: Option<Storage>,
    pub packages: Arc<dyn PackageSource>,
    pub stacks: Arc<dyn StackReader>,
    /// Where the program's relative asset paths start, if not at the process's working directory.
    pub asset_root: Option<PathBuf>,
    pub events: Events,
    pub options: Options,
    /// Cancelling this lets the steps in flight finish and starts no more.
    pub stop: CancellationToken,
}

/// A stack that is open for writing.
#[derive(Clone)]
pub struct Storage {
    pub journal: Arc<dyn Journal>,
    /// Unlocked before the first step whose result could be a secret that the journal must not lose.
    pub crypter: Arc<dyn Crypter>,
}

/// What a run is for.
#[derive(Clone)]
pub enum Operation {
    /// Makes the cloud match the program.
    Update(Arc<dyn Program>),
    /// Makes the state match the cloud. A program, if given, runs first, for its providers' present config.
    Refresh(Option<Arc<dyn Program>>),
    /// Deletes the stack's resources. A program, if given, runs first, for its providers' config and its hooks.
    Destroy(Option<Arc<dyn Program>>),
    /// Takes existing objects into the stack.
    Import(Vec<Import>),
}

/// How a run ended. Its errors went out as events.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// The state after the run: what the journal holds if it took every commit, or for a preview, what is planned.
    pub snapshot: Snapshot,
    /// Whether a step was seen to need the stack's key. After a preview, that is the cue to start deriving it.
    pub needs_key: bool,
}

/// Whether a run did all that it was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Succeeded,
    Failed,
    Cancelled,
}

impl Deployment {
    /// Runs the operation. When this returns, no step is in flight and every commit is durable or has failed.
    pub async fn run(self, operation: Operation) -> Outcome {
        let (stop, integrity) = (self.stop.clone(), self.base.verify());
        let run = Arc::new(Run::new(self, &operation));
        let result = match integrity {
            Ok(()) => perform(&run, operation).await,
            Err(damage) => Err(damage),
        };
        for error in [result.err(), run.commit(|_| ()).await.err()].into_iter().flatten() {
            run.fail(error);
        }
        let verdict = match (run.has_failed(), stop.is_cancelled()) {
            (false, _) => Verdict::Succeeded,
            (true, false) => Verdict::Failed,
            (true, true) => Verdict::Cancelled,
        };
        Outcome { verdict, snapshot: run.book().ledger().snapshot(), needs_key: run.needs_key() }
    }
}

async fn perform(run: &Arc<Run>, operation: Operation) -> Result<()> {
    recovery::recover(run).await?;
    if run.options.refresh_first && !matches!(operation, Operation::Refresh(_)) {
        refresh::refresh(run).await?;
    }
    match operation {
        Operation::Update(program) => {
            program::run_then(run, Some(program), sweep::sweep(run, Extent::Undeclared)).await
        }
        Operation::Destroy(program) => program::run_then(run, program, sweep::sweep(run, Extent::Everything)).await,
        Operation::Refresh(program) => program::run_then(run, program, refresh::refresh(run)).await,
        Operation::Import(imports) => import::import_all(run, imports).await,
    }
}
