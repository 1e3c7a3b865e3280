//! A run's journal: sealing, grouping and committing its changes, and folding them at the end.

use std::{sync::Arc, time::Duration};

use purlin_model::{Change, Diagnostic, Durable, Journal, Result};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Keyring, Locked, StackMeta, State, Update, errors,
    replay::{Draft, Record},
    state,
};

/// The most commits that are written together, which bounds the memory that a group takes.
const LARGEST_GROUP: usize = 1024;
/// A group of this many commits shows that steps are running side by side, so the next one is given [`GATHERING`] to
/// fill. A fast disk would otherwise be synced for every second step.
const CROWD: usize = 3;
const GATHERING: Duration = Duration::from_millis(2);

/// A run in progress. End it with [`Recording::finish`]; dropping it is as good as a crash.
pub struct Recording {
    journal: RecordedJournal,
    recorder: AbortOnDropHandle<Recorder>,
}

/// The [`Journal`] of a [`Recording`].
#[derive(Clone)]
pub struct RecordedJournal {
    queue: mpsc::UnboundedSender<Request>,
}

/// What a run left.
#[derive(Debug)]
pub struct Finished {
    /// The state, with its secrets sealed.
    pub state: State,
    /// What the user should hear about.
    pub warnings: Vec<Diagnostic>,
}

enum Request {
    Commit(Entry, oneshot::Sender<Result<()>>),
    Stop,
}

enum Entry {
    Changes(Vec<Change>),
    Meta(Box<dyn FnOnce(&mut StackMeta) + Send>),
}

impl Recording {
    pub(crate) fn start(mut locked: Locked, key: Arc<dyn Keyring>) -> Self {
        let (queue, requests) = mpsc::unbounded_channel();
        let base = locked.take_state();
        let health = if base.secrets_provider != key.provider() && base.has_secrets() {
            Health::Unsealable(Diagnostic::error("the stack's secrets are sealed with another key than this run's"))
        } else {
            Health::Sound
        };
        let recorder = Recorder { locked, key, draft: Draft::new(base), changed: false, health, has_complained: false };
        Self {
            journal: RecordedJournal { queue },
            recorder: AbortOnDropHandle::new(tokio::spawn(recorder.serve(requests))),
        }
    }

    /// Where the engine writes.
    pub fn journal(&self) -> Arc<RecordedJournal> {
        Arc::new(self.journal.clone())
    }

    /// Folds the journal into the checkpoint, adds `update` to the history, and gives up the lock.
    ///
    /// Call this however the run went. If commits failed, it is one more chance to save them. If this fails too, the
    /// journal stays for the next run, and the error does not repeat what a failed commit has said.
    pub async fn finish(self, update: Option<&Update>) -> Result<Finished> {
        let _ = self.journal.queue.send(Request::Stop);
        let recorder = self.recorder.await.map_err(|error| closed().caused_by(&error))?;
        recorder.finish(update).await
    }
}

impl RecordedJournal {
    /// Changes the stack's [`StackMeta`], in order with the commits. If nothing changes, nothing is written.
    pub fn amend(&self, edit: impl FnOnce(&mut StackMeta) + Send + 'static) -> Durable {
        self.send(Entry::Meta(Box::new(edit)))
    }

    fn send(&self, entry: Entry) -> Durable {
        let (reply, durable) = oneshot::channel();
        let _ = self.queue.send(Request::Commit(entry, reply));
        Box::pin(async { durable.await.unwrap_or_else(|_| Err(closed())) })
    }
}

impl Journal for RecordedJournal {
    fn commit(&self, changes: Vec<Change>) -> Durable {
        self.send(Entry::Changes(changes))
    }
}

fn closed() -> Diagnostic {
    Diagnostic::error("the stack's journal is closed")
}

/// The task that owns the lock during a run.
struct Recorder {
    locked: Locked,
    key: Arc<dyn Keyring>,
    draft: Draft,
    changed: bool,
    health: Health,
    /// Whether anyone has been told that the journal cannot be written.
    has_complained: bool,
}

enum Health {
    Sound,
    /// The journal takes no more. The draft still does, in case the checkpoint can be written at the end.
    Unwritable(Diagnostic),
    /// A commit could not be sealed. The draft takes no more either, since later commits may build on that one.
    Unsealable(Diagnostic),
}

impl Health {
    fn result(&self) -> Result<()> {
        match self {
            Self::Sound => Ok(()),
            Self::Unwritable(error) | Self::Unsealable(error) => Err(error.clone()),
        }
    }
}

impl Recorder {
    /// Writes whatever has queued up during the last write as one group.
    async fn serve(mut self, mut requests: mpsc::UnboundedReceiver<Request>) -> Self {
        let mut group = Vec::new();
        while requests.recv_many(&mut group, LARGEST_GROUP).await > 0 {
            let (mut records, mut replies) = (Vec::new(), Vec::new());
            for request in group.drain(..) {
                match request {
                    Request::Commit(entry, reply) => {
                        self.prepare(entry, &mut records).await;
                        replies.push(reply);
                    }
                    Request::Stop => requests.close(),
                }
            }
            self.commit(records).await;
            let is_crowded = replies.len() >= CROWD;
            for reply in replies {
                let is_heard = reply.send(self.health.result()).is_ok();
                self.has_complained |= is_heard && matches!(self.health, Health::Unwritable(_));
            }
            if is_crowded {
                tokio::time::sleep(GATHERING).await;
            }
        }
        self
    }

    async fn prepare(&mut self, entry: Entry, records: &mut Vec<Record>) {
        if matches!(self.health, Health::Unsealable(_)) {
            return;
        }
        match entry {
            Entry::Changes(mut changes) => match self.seal(&mut changes).await {
                Ok(()) => records.extend(changes.into_iter().map(Record::from)),
                Err(error) => self.health = Health::Unsealable(error),
            },
            Entry::Meta(edit) => {
                let before = self.draft.rest.meta.clone();
                edit(&mut self.draft.rest.meta);
                records.extend((self.draft.rest.meta != before).then(|| Record::Meta(self.draft.rest.meta.clone())));
            }
        }
    }

    async fn seal(&self, changes: &mut [Change]) -> Result<()> {
        for change in changes {
            match change {
                Change::Put(_, resource) => state::seal(resource, self.key.as_ref()).await?,
                Change::Begin(_, operation) => state::seal(&mut operation.resource, self.key.as_ref()).await?,
                Change::Remove(_) | Change::End(_) => {}
            }
        }
        Ok(())
    }

    async fn commit(&mut self, mut records: Vec<Record>) {
        if records.is_empty() {
            return;
        }
        let new_key =
            self.key.provider().filter(|provider| Some(provider) != self.draft.rest.secrets_provider.as_ref());
        records.extend(new_key.map(Record::Key));
        if matches!(self.health, Health::Sound) {
            let written = if self.locked.lost().is_cancelled() {
                Err(errors::lost_lock())
            } else {
                self.locked.commit(&records).await
            };
            if let Err(error) = written {
                self.health = Health::Unwritable(stops_the_run(error));
            }
        }
        self.changed = true;
        records.into_iter().for_each(|record| self.draft.apply(record));
    }

    async fn finish(mut self, update: Option<&Update>) -> Result<Finished> {
        let mut state = self.draft.into_state();
        if self.changed {
            if let Err(error) = self.locked.fold(state).await {
                self.locked.abandon().await;
                return Err(if self.has_complained { Diagnostic::already_reported() } else { not_folded(&error) });
            }
            state = self.locked.take_state();
        }
        self.locked.tidy(update).await;
        let warnings = self.locked.take_warnings();
        match self.health {
            // A write that seemed to fail may still arrive, and only a seal can shut it out.
            Health::Unwritable(_) => self.locked.release_unsealed().await,
            Health::Sound | Health::Unsealable(_) => self.locked.release().await,
        }
        state.snapshot.verify().map_err(|problems| {
            Diagnostic::error("the state was saved, but is not valid; this is a fault in purlin")
                .with_detail(errors::problem_lines(problems))
                .with_help("repair it with `purlin stack export` and `purlin stack import`")
        })?;
        Ok(Finished { state, warnings })
    }
}

fn stops_the_run(error: Diagnostic) -> Diagnostic {
    if error.help.is_some() {
        return error;
    }
    Diagnostic::error("the stack's journal cannot be written, so no further step is begun")
        .with_detail(&error.message)
        .with_help("nothing is lost: once the state can be written again, the next run goes on from here")
}

fn not_folded(error: &Diagnostic) -> Diagnostic {
    Diagnostic::error("the stack's checkpoint was not written")
        .with_detail(&error.message)
        .with_help("nothing is lost: the journal holds every step, and the next run goes on from there")
}
