//! What all of a run's steps share.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use purlin_model::{
    Change, Diagnostic, Durable, Events, Mode, OperationId, ResourceState, Result, RunInfo, Severity, StepContext, Urn,
};
use purlin_preflight::Preflight;
use tokio::sync::{RwLock, Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::book::Book;
use crate::program::{Callbacks, Lifetime};
use crate::providers::Providers;
use crate::roster::Roster;
use crate::scope::Scope;
use crate::{Deployment, OnError, Operation, Options, Storage};

/// No lock here is held across an `await`, and the roster's is taken before the book's.
pub(crate) struct Run {
    pub info: RunInfo,
    pub options: Options,
    pub events: Events,
    pub asset_root: Option<PathBuf>,
    pub scope: Scope,
    pub providers: Providers,
    pub roster: Mutex<Roster>,
    pub preflight: Mutex<Preflight>,
    /// The resources that a preview started from. An update has no use for them.
    pub before_preview: Vec<Arc<ResourceState>>,
    pub callbacks: Mutex<Callbacks>,
    pub lifetime: Lifetime,
    /// The registrations in flight.
    pub tasks: TaskTracker,
    /// Cancelled when no further step may start.
    pub halt: CancellationToken,
    /// Held for writing by an import and for reading by a delete, so that an object is never both at once.
    pub ownership: RwLock<()>,
    book: Mutex<Book>,
    storage: Option<Storage>,
    permits: Semaphore,
    failed: AtomicBool,
    needs_key: AtomicBool,
    errors_shown: Mutex<HashSet<(Option<Urn>, String)>>,
}

impl Run {
    pub(crate) fn new(deployment: Deployment, operation: &Operation) -> Self {
        let Deployment { info, base, storage, packages, stacks, asset_root, events, options, stop } = deployment;
        Self {
            scope: Scope::new(&options, operation),
            providers: Providers::new(packages, stacks),
            roster: Mutex::new(Roster::new(&base)),
            preflight: Mutex::new(Preflight::new(options.ignored_rules.clone())),
            before_preview: if info.mode == Mode::Preview { base.resources.clone() } else { Vec::new() },
            callbacks: Mutex::default(),
            lifetime: Lifetime::default(),
            tasks: TaskTracker::new(),
            halt: stop.child_token(),
            ownership: RwLock::new(()),
            book: Mutex::new(Book::new(base)),
            storage: storage.filter(|_| info.mode == Mode::Apply),
            permits: Semaphore::new(info.parallel.clamp(1, Semaphore::MAX_PERMITS)),
            failed: AtomicBool::new(false),
            needs_key: AtomicBool::new(false),
            errors_shown: Mutex::default(),
            info,
            options,
            events,
            asset_root,
        }
    }

    pub(crate) fn is_preview(&self) -> bool {
        self.info.mode == Mode::Preview
    }

    pub(crate) fn context(&self, urn: &Urn) -> StepContext {
        StepContext::new(urn.clone(), self.info.mode, self.events.clone())
    }

    /// The state, to read. Edits go through [`Self::record`] or [`Self::commit`].
    pub(crate) fn book(&self) -> impl std::ops::Deref<Target = Book> {
        self.book.lock()
    }

    /// Edits the state without waiting for the journal, for a change that no cloud call hangs on. The journal keeps
    /// order, so the change is durable before any later one is.
    pub(crate) fn record<T>(&self, edit: impl FnOnce(&mut Book) -> T) -> T {
        let mut book = self.book.lock();
        let result = edit(&mut book);
        let changes = book.take_changes();
        if !changes.is_empty() {
            drop(self.submit(changes));
        }
        result
    }

    /// Edits the state and waits until the edit is durable. If it cannot be made so, the run stops.
    pub(crate) async fn commit<T>(&self, edit: impl FnOnce(&mut Book) -> T) -> Result<T> {
        let (result, durable) = {
            let mut book = self.book.lock();
            (edit(&mut book), self.submit(book.take_changes()))
        };
        if let Some(durable) = durable {
            durable.await.map_err(|error| self.abort(error))?;
        }
        Ok(result)
    }

    /// Makes an intent durable. If that fails the step never starts, so the intent is taken back.
    pub(crate) async fn intend(&self, begin: impl FnOnce(&mut Book) -> OperationId) -> Result<OperationId> {
        let mut intent = None;
        let saved = self.commit(|book| *intent.insert(begin(book))).await;
        saved.inspect_err(|_| self.record(|book| intent.into_iter().for_each(|intent| book.end(intent))))
    }

    /// The book must still be locked, so that the journal has the edits in the order in which they were made.
    fn submit(&self, changes: Vec<Change>) -> Option<Durable> {
        self.storage.as_ref().map(|storage| storage.journal.commit(changes))
    }

    /// Notes that a step has to prove the key, now or when it is carried out.
    pub(crate) fn expect_key(&self) {
        self.needs_key.store(true, Ordering::Relaxed);
    }

    pub(crate) fn needs_key(&self) -> bool {
        self.needs_key.load(Ordering::Relaxed)
    }

    /// Makes sure that a secret could be journalled.
    pub(crate) async fn prove_key(&self) -> Result<()> {
        self.expect_key();
        match &self.storage {
            Some(storage) => storage.crypter.unlock().await.map(drop).map_err(|error| self.abort(error)),
            None => Ok(()),
        }
    }

    /// A turn to call a provider. There are none once the run has stopped.
    pub(crate) async fn permit(&self) -> Result<SemaphorePermit<'_>> {
        let permit = self.permits.acquire().await.map_err(|_| Diagnostic::already_reported())?;
        self.ensure_running().map(|()| permit)
    }

    /// Makes a provider call in its turn.
    pub(crate) async fn in_turn<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let _permit = self.permit().await?;
        call.await
    }

    pub(crate) fn ensure_running(&self) -> Result<()> {
        if self.halt.is_cancelled() { Err(Diagnostic::already_reported()) } else { Ok(()) }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.failed.load(Ordering::SeqCst)
    }

    /// Reports an error, once, and makes the run a failure. Other steps go on.
    pub(crate) fn fail(&self, error: Diagnostic) {
        self.failed.store(true, Ordering::SeqCst);
        for problem in error.flatten() {
            if problem.severity < Severity::Error
                || self.errors_shown.lock().insert((problem.urn.clone(), problem.to_string()))
            {
                self.events.report(problem);
            }
        }
    }

    /// Reports an error and stops the run. The caller passes on the result, which prints nothing.
    pub(crate) fn abort(&self, error: Diagnostic) -> Diagnostic {
        self.fail(error);
        self.halt.cancel();
        Diagnostic::already_reported()
    }

    /// Reports a step's error, and stops the run unless the user asked to go on.
    pub(crate) fn fail_step(&self, error: Diagnostic) {
        match self.options.on_error {
            OnError::Stop => _ = self.abort(error),
            OnError::Continue => self.fail(error),
        }
    }
}
