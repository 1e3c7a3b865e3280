//! A stack whose lock this process holds.

use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use purlin_model::{Diagnostic, Result};
use tokio_util::sync::CancellationToken;

use crate::{
    Backend, Compression, Keyring, Manifest, Recording, StackId, State, Update,
    backend::Loaded,
    errors, format, history, json,
    lease::{Lease, Manner},
    log::{Segments, Writer},
    replay::Record,
    store::{Condition, StoreError, Version},
    token::Token,
};

/// A stack that only this process can write to. End with [`Locked::release`] or [`Locked::record`]; if it is dropped,
/// the lock frees itself as a dead holder's does.
pub struct Locked {
    backend: Backend,
    stack: StackId,
    lease: Lease,
    writer: Writer,
    view: View,
}

/// What the holder knows of the stack's files.
#[derive(Default)]
struct View {
    file: Option<Checkpoint>,
    state: State,
    /// Whether `state` came from the checkpoint.
    readable: bool,
    fault: Option<Diagnostic>,
    leftovers: Leftovers,
    warnings: Vec<Diagnostic>,
}

struct Checkpoint {
    key: String,
    compression: Compression,
    version: Version,
    hash: String,
}

/// The journal of earlier runs, until a checkpoint accounts for it.
#[derive(Default)]
struct Leftovers {
    keys: Vec<String>,
    runs: Vec<Token>,
    /// If they hold steps that the state lacks: where to keep them, and what to tell the user.
    set_aside: Option<(String, Diagnostic)>,
}

impl Locked {
    /// Takes the lock, whatever condition the stack is in.
    pub(crate) async fn acquire(backend: &Backend, stack: &StackId, manner: Manner) -> Result<Self> {
        let lease = Lease::acquire(&backend.store, stack, backend.options.lease, manner).await?;
        let (writer, earlier) = match Writer::claim(&backend.store, stack).await {
            Ok(claimed) => claimed,
            Err(error) => {
                lease.abandon().await;
                return Err(errors::as_holder(error));
            }
        };
        let mut locked = Self { backend: backend.clone(), stack: stack.clone(), lease, writer, view: View::default() };
        match locked.take_over(&earlier).await {
            Ok(()) => Ok(locked),
            Err(error) => {
                locked.abandon().await;
                Err(error)
            }
        }
    }

    async fn take_over(&mut self, earlier: &Segments) -> Result<()> {
        // A process that stalled between taking the lease and claiming the journal stops here.
        self.lease.confirm().await.map_err(errors::as_holder)?;
        // The earlier holder may still write its last checkpoint. That can happen once, and only before ours.
        for _ in 0..2 {
            self.view = self.view_of(self.backend.load(&self.stack, earlier).await?, earlier);
            if earlier.keys.is_empty() || self.require_sound().is_err() {
                return Ok(());
            }
            let state = std::mem::take(&mut self.view.state);
            if self.try_write(state).await? {
                self.tidy(None).await;
                return self.clear_leftovers().await;
            }
        }
        Err(errors::lost_lock())
    }

    fn view_of(&self, loaded: Loaded, earlier: &Segments) -> View {
        let Loaded { file, state, fault, journal, warnings } = loaded;
        let folder = format!("{}/{}", self.stack.set_aside_folder(), Timestamp::now().as_nanosecond());
        let place = self.backend.store.locate(&folder);
        let report = journal.orphan_report(&place).or_else(|| {
            (journal.damage.is_some() || (fault.is_some() && !earlier.keys.is_empty()))
                .then(|| Diagnostic::warning(format!("the journal of an unfinished run was moved to {place}")))
        });
        View {
            file: file.map(|file| Checkpoint {
                hash: format::sha256(&file.object.bytes),
                key: file.key,
                compression: file.compression,
                version: file.object.version,
            }),
            readable: state.is_some(),
            state: state.unwrap_or_default(),
            fault,
            leftovers: Leftovers {
                keys: earlier.keys.clone(),
                runs: journal.runs,
                set_aside: report.map(|report| (folder, report)),
            },
            warnings,
        }
    }

    /// The stack.
    pub fn stack(&self) -> &StackId {
        &self.stack
    }

    /// The state, with its secrets sealed. A [`Recording`]'s slots and operations count from its snapshot.
    pub fn state(&self) -> &State {
        &self.view.state
    }

    /// What the user should hear about, and has not been told yet.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.view.warnings)
    }

    /// Replaces the state, if the new one passes the integrity check. The old one is kept as a backup.
    pub async fn save(&mut self, state: State) -> Result<()> {
        state.snapshot.verify().map_err(|problems| {
            Diagnostic::error("the new state would not be valid, so it was not saved")
                .with_detail(errors::problem_lines(problems))
        })?;
        self.write(state).await?;
        self.tidy(None).await;
        self.clear_leftovers().await
    }

    /// Starts a run's journal. `key` seals its secrets, and must be the key of any that the state has already:
    /// if the stack's key has changed, [`State::rekey`] and [`Self::save`] first.
    pub fn record(self, key: Arc<dyn Keyring>) -> Recording {
        Recording::start(self, key)
    }

    /// Gives up the lock.
    pub async fn release(self) {
        // If the claim stays, the next holder takes it for an unfinished run, which costs it one checkpoint.
        let _ = self.writer.discard().await;
        // Pulumi must be kept from a checkpoint that lacks what a journal has.
        if self.view.leftovers.keys.is_empty() || self.view.file.is_none() {
            self.lease.release().await;
        } else {
            self.lease.abandon().await;
        }
    }

    /// Gives up the lock and leaves the journal, which the checkpoint may not account for.
    pub(crate) async fn abandon(self) {
        self.lease.abandon().await;
    }

    /// Gives up the lock and leaves a journal that the checkpoint accounts for, for the next holder to seal.
    pub(crate) async fn release_unsealed(self) {
        self.lease.release().await;
    }

    pub(crate) fn readable_state(&self) -> Option<&State> {
        self.view.readable.then_some(&self.view.state)
    }

    pub(crate) fn take_state(&mut self) -> State {
        std::mem::take(&mut self.view.state)
    }

    pub(crate) fn lost(&self) -> CancellationToken {
        self.lease.lost()
    }

    pub(crate) fn require_stack(&self) -> Result<()> {
        if self.view.file.is_none() && self.view.fault.is_none() { Err(errors::not_found(&self.stack)) } else { Ok(()) }
    }

    pub(crate) fn require_sound(&self) -> Result<()> {
        self.view.fault.clone().map_or_else(|| self.require_stack(), Err)
    }

    pub(crate) async fn create(&mut self, state: State) -> Result<()> {
        match (&self.view.file, &self.view.fault) {
            (Some(_), _) => Err(errors::already_exists(&self.stack)),
            (None, Some(fault)) => Err(fault.clone()),
            (None, None) => self.save(state).await,
        }
    }

    /// Adds to the journal.
    pub(crate) async fn commit(&mut self, records: &[Record]) -> Result<()> {
        let records = records.iter().map(serde_json::value::to_raw_value).collect::<Result<_, _>>();
        let base = self.view.file.as_ref().map_or("", |file| &file.hash);
        self.writer.commit(base, records.map_err(json::unencodable)?).await.map_err(errors::as_holder)
    }

    /// Writes the checkpoint that takes the place of this run's journal.
    pub(crate) async fn fold(&mut self, state: State) -> Result<()> {
        self.view.leftovers.runs.push(self.writer.run());
        self.write(state).await
    }

    /// Writes the checkpoint, provided that it is still the one that this process last saw.
    async fn write(&mut self, state: State) -> Result<()> {
        if self.try_write(state).await? {
            return Ok(());
        }
        self.lease.confirm().await.map_err(errors::as_holder)?;
        Err(Diagnostic::error("the checkpoint was changed by something that did not take the stack's lock"))
    }

    async fn try_write(&mut self, mut state: State) -> Result<bool> {
        let store = self.backend.store.as_ref();
        let (key, compression, condition) = match &self.view.file {
            Some(file) => (file.key.clone(), file.compression, Condition::Unchanged(file.version.clone())),
            None => {
                let compression = self.backend.options.compression;
                (self.stack.checkpoint_key(compression), compression, Condition::Absent)
            }
        };
        if self.view.file.is_some() || !state.snapshot.resources.is_empty() {
            let version = concat!("purlin ", env!("CARGO_PKG_VERSION")).to_owned();
            state.manifest = Some(Manifest { time: Timestamp::now(), version });
        }
        let plain = format::encode_checkpoint(&self.stack, &state, &self.view.leftovers.runs)?;
        let bytes = Bytes::from(compression.pack(plain).map_err(json::unencodable)?);
        self.set_leftovers_aside().await?;
        if self.view.file.is_some() {
            store.copy(&key, &format!("{key}.bak")).await?;
        }
        let hash = format::sha256(&bytes);
        let version = match store.put(&key, bytes, condition).await {
            Err(StoreError::Conflict(_)) => return Ok(false),
            result => result?,
        };
        self.view.file = Some(Checkpoint { key, compression, version, hash });
        (self.view.state, self.view.readable, self.view.fault) = (state, true, None);
        Ok(true)
    }

    /// Copies the checkpoint to the backups and the history. The state is safe by now, so a failure only warns.
    pub(crate) async fn tidy(&mut self, update: Option<&Update>) {
        let (store, stack) = (self.backend.store.as_ref(), &self.stack);
        let Some(file) = &self.view.file else { return };
        let backup = async {
            if self.backend.options.backups {
                store.copy(&file.key, &stack.backup_key(Timestamp::now(), file.compression)).await?;
            }
            Ok(())
        };
        let history = async {
            match update {
                Some(update) => history::add(store, stack, update, &file.key).await,
                None => Ok(()),
            }
        };
        let memo = self.backend.write_memo(stack, &self.view.state);
        let (backup, history, memo): (Result<()>, _, _) = futures::join!(backup, history, memo);
        if let Err(error) = backup.and(history).and(memo) {
            let warning = Diagnostic::warning("the state was saved, but its backup or history was not");
            self.view.warnings.push(warning.with_detail(&error.message));
        }
    }

    async fn set_leftovers_aside(&self) -> Result<()> {
        let Some((folder, _)) = &self.view.leftovers.set_aside else { return Ok(()) };
        for key in &self.view.leftovers.keys {
            let name = key.rsplit('/').next().unwrap_or(key);
            self.backend.store.copy(key, &format!("{folder}/{name}")).await?;
        }
        Ok(())
    }

    async fn clear_leftovers(&mut self) -> Result<()> {
        self.backend.store.delete(&self.view.leftovers.keys).await?;
        let cleared = std::mem::take(&mut self.view.leftovers);
        self.view.warnings.extend(cleared.set_aside.map(|(_, report)| report));
        Ok(())
    }

    /// Removes the stack's files, the checkpoint last.
    pub(crate) async fn remove(&mut self, with_backups: bool) -> Result<()> {
        self.set_leftovers_aside().await?;
        self.clear_leftovers().await?;
        let (store, stack) = (self.backend.store.as_ref(), &self.stack);
        let checkpoints = Compression::ALL.map(|compression| stack.checkpoint_key(compression));
        let mut keys = vec![stack.tags_key()];
        let mut folders = vec![stack.history_folder()];
        if with_backups {
            keys.extend(checkpoints.iter().map(|key| format!("{key}.bak")));
            folders.extend([stack.backup_folder(), stack.set_aside_folder()]);
        } else if let Some(file) = &self.view.file {
            store.copy(&file.key, &format!("{}.bak", file.key)).await?;
        }
        for folder in folders {
            keys.extend(store.list(&folder).await?.into_iter().map(|file| file.key));
        }
        // A delete has no condition, so the lock is proven just before it.
        self.lease.confirm().await.map_err(errors::as_holder)?;
        store.delete(&keys).await?;
        Ok(store.delete(&checkpoints).await?)
    }
}
