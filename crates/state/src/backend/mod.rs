//! A place that holds stacks.

mod identity;
mod load;
mod manage;
mod memo;
mod tags;

use std::{sync::Arc, time::Duration};

use purlin_model::{Diagnostic, Result, Severity};

pub(crate) use self::load::Loaded;
pub use self::{manage::Removal, tags::Tags};
use crate::{
    Compression, Layout, Lock, Locked, Page, StackId, State, Update, history,
    layout::{META, STACKS},
    lease::{self, Manner},
    log::Segments,
    store::Store,
};

/// How often a reader starts again because a writer changed the journal under it.
const READ_ATTEMPTS: usize = 5;

/// The settings of a [`Backend`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// For new stacks. A stack that exists keeps its compression.
    pub compression: Compression,
    /// For a backend that is empty.
    pub layout: Layout,
    /// Whether each checkpoint is also copied to `backups/`.
    pub backups: bool,
    /// How long a lock outlives a holder that died on another host.
    pub lease: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { compression: Compression::None, layout: Layout::Projects, backups: true, lease: Duration::from_secs(40) }
    }
}

impl Options {
    /// The settings that the environment asks for. `variable` looks one up.
    pub fn from_env(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let is_on = |name: &str| variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"));
        let asked = |setting: &str, old_name: &str| is_on(&format!("PULUMI_DIY_BACKEND_{setting}")) || is_on(old_name);
        let mut options = Self::default();
        if is_on("PULUMI_DIY_BACKEND_ZSTD") {
            options.compression = Compression::Zstd;
        } else if asked("GZIP", "PULUMI_SELF_MANAGED_STATE_GZIP") {
            options.compression = Compression::Gzip;
        }
        if asked("LEGACY_LAYOUT", "PULUMI_SELF_MANAGED_STATE_LEGACY_LAYOUT") {
            options.layout = Layout::Legacy;
        }
        options.backups = !asked("DISABLE_CHECKPOINT_BACKUPS", "PULUMI_DISABLE_CHECKPOINT_BACKUPS");
        if let Some(text) = variable("PURLIN_LEASE_SECONDS") {
            let seconds = text.parse().ok().filter(|seconds| (1..=3600).contains(seconds)).ok_or_else(|| {
                Diagnostic::error(format!(
                    "PURLIN_LEASE_SECONDS is `{text}`, and must be a whole number from 1 to 3600"
                ))
            })?;
            options.lease = Duration::from_secs(seconds);
        }
        Ok(options)
    }
}

/// The stacks in one store.
#[derive(Clone)]
pub struct Backend {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) options: Options,
    layout: Layout,
}

/// A stack's state as a reader sees it, with what an unfinished run has done so far.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The state, with its secrets sealed.
    pub state: State,
    /// What the user should hear about it.
    pub warnings: Vec<Diagnostic>,
}

impl Backend {
    /// Finds out how the store is laid out. This writes nothing.
    pub async fn open(store: Arc<dyn Store>, options: Options) -> Result<Self> {
        let layout = match store.get(META).await? {
            Some(meta) => Layout::from_meta(&String::from_utf8_lossy(&meta.bytes))
                .map_err(|why| Diagnostic::error(format!("purlin cannot read {}: {why}", store.locate(META))))?,
            None => {
                let files = store.list(STACKS).await?;
                let in_use = |layout: &Layout| files.iter().any(|file| layout.stack_at(&file.key).is_some());
                [Layout::Legacy, Layout::Projects].into_iter().find(in_use).unwrap_or(options.layout)
            }
        };
        Ok(Self { store, options, layout })
    }

    /// The stack that `stack`, `organization/stack` or `organization/project/stack` means. It need not exist.
    pub fn resolve(&self, reference: &str, current_project: Option<&str>) -> Result<StackId> {
        self.layout.resolve(reference, current_project)
    }

    /// Every stack of every project, in order.
    pub async fn stacks(&self) -> Result<Vec<StackId>> {
        let files = self.store.list(STACKS).await?;
        let mut stacks: Vec<_> = files.iter().filter_map(|file| Some(self.layout.stack_at(&file.key)?.0)).collect();
        stacks.sort();
        stacks.dedup();
        Ok(stacks)
    }

    /// Whether the stack has a checkpoint, sound or not.
    pub async fn exists(&self, stack: &StackId) -> Result<bool> {
        Ok(self.find(stack).await?.is_some())
    }

    /// Reads a stack's state and checks its integrity. This takes no lock, writes nothing and needs no key.
    pub async fn read(&self, stack: &StackId) -> Result<Reading> {
        match self.load_unlocked(stack).await? {
            Loaded { fault: Some(fault), .. } => Err(fault),
            Loaded { state: Some(state), warnings, .. } => Ok(Reading { state, warnings }),
            Loaded { state: None, .. } => Err(self.not_found(stack).await),
        }
    }

    /// Reads as much of a stack's state as can be read, so that it can be repaired. Damage becomes a warning.
    pub async fn salvage(&self, stack: &StackId) -> Result<Reading> {
        let Loaded { state, fault, mut warnings, .. } = self.load_unlocked(stack).await?;
        let Some(state) = state else {
            return Err(match fault {
                Some(fault) => fault,
                None => self.not_found(stack).await,
            });
        };
        if let Some(mut fault) = fault {
            fault.severity = Severity::Warning;
            warnings.push(fault);
        }
        Ok(Reading { state, warnings })
    }

    async fn load_unlocked(&self, stack: &StackId) -> Result<Loaded> {
        let mut segments = Segments::list(self.store.as_ref(), stack).await?;
        let mut loaded = self.load(stack, &segments).await?;
        for _ in 0..READ_ATTEMPTS {
            if loaded.journal.orphans.is_empty() && loaded.journal.damage.is_none() {
                break;
            }
            // A journal also seems not to fit when writers came and went while it was being read.
            let now = Segments::list(self.store.as_ref(), stack).await?;
            if now == segments {
                break;
            }
            segments = now;
            loaded = self.load(stack, &segments).await?;
        }
        loaded.warnings.extend(loaded.journal.orphan_report(&self.store.locate(&stack.journal_folder())));
        Ok(loaded)
    }

    /// Takes a stack's lock, and folds in the journal of any run that did not finish. This needs no key.
    pub async fn lock(&self, stack: &StackId) -> Result<Locked> {
        let locked = Locked::acquire(self, stack, Manner::Polite).await?;
        if let Err(error) = locked.require_sound() {
            locked.release().await;
            return Err(error);
        }
        Ok(locked)
    }

    /// The locks that are held on a stack now.
    pub async fn locks(&self, stack: &StackId) -> Result<Vec<Lock>> {
        Ok(lease::live_locks(self.store.as_ref(), stack).await?)
    }

    /// A stack's past runs, newest first.
    pub async fn history(&self, stack: &StackId, page: Page) -> Result<Vec<Update>> {
        if !self.exists(stack).await? {
            return Err(self.not_found(stack).await);
        }
        history::read(self.store.as_ref(), stack, page).await
    }
}
