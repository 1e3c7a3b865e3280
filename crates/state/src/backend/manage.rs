//! Making, replacing, renaming and removing whole stacks.

use purlin_model::{Diagnostic, Result};

use super::{Backend, memo::Memo};
use crate::{
    Layout, Lock, Locked, StackId, State, edit, errors, history,
    layout::META,
    lease::Manner,
    store::{Condition, StoreError},
};

/// How far [`Backend::remove`] goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Removal {
    /// Removes a stack that still has resources, or whose state is damaged.
    pub force: bool,
    /// Removes its backups too.
    pub backups: bool,
}

impl Backend {
    /// Makes a stack.
    pub async fn create(&self, stack: &StackId, state: State) -> Result<()> {
        // Asked first so that a stack that is in use is said to exist, and not to be locked.
        if self.exists(stack).await? {
            return Err(errors::already_exists(stack));
        }
        self.initialize().await?;
        let mut locked = Locked::acquire(self, stack, Manner::Polite).await?;
        let result = locked.create(state).await;
        locked.release().await;
        result
    }

    /// Records the layout of a backend that is new, which also shows that it can be written to.
    pub async fn initialize(&self) -> Result<(), StoreError> {
        if self.layout == Layout::Legacy {
            return Ok(());
        }
        match self.store.put(META, "version: 1\n".into(), Condition::Absent).await {
            Ok(_) | Err(StoreError::Conflict(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Changes a stack's state under its lock. Returns what `change` does, and any warnings.
    pub async fn edit<T>(
        &self,
        stack: &StackId,
        change: impl AsyncFnOnce(&mut State) -> Result<T>,
    ) -> Result<(T, Vec<Diagnostic>)> {
        let mut locked = self.lock(stack).await?;
        let mut state = locked.state().clone();
        let result = match change(&mut state).await {
            Ok(value) => locked.save(state).await.map(|()| (value, locked.take_warnings())),
            Err(error) => Err(error),
        };
        locked.release().await;
        result
    }

    /// Puts `state` in place of a stack's state, which may be damaged. A sandbox stack stays one. Returns any warnings.
    pub async fn replace(&self, stack: &StackId, mut state: State) -> Result<Vec<Diagnostic>> {
        let mut locked = Locked::acquire(self, stack, Manner::Polite).await?;
        let result = async {
            locked.require_stack()?;
            match locked.readable_state() {
                Some(current) if state.is_sandbox() && !current.is_sandbox() => {
                    return Err(Diagnostic::error(format!(
                        "this is the state of a sandbox stack, and '{stack}' is a real one"
                    ))
                    .with_help(
                        "its resources exist only in the simulation; import it into a stack made with `--sandbox`",
                    ));
                }
                Some(current) => Memo::of(current).remind(&mut state),
                None => self.read_memo(stack).await?.into_iter().for_each(|memo| memo.remind(&mut state)),
            }
            locked.save(state).await.map(|()| locked.take_warnings())
        }
        .await;
        locked.release().await;
        result
    }

    /// Removes a stack, its tags and its history. Its last checkpoint stays as a `.bak` file unless backups go too.
    pub async fn remove(&self, stack: &StackId, removal: Removal) -> Result<()> {
        let mut locked = Locked::acquire(self, stack, Manner::Polite).await?;
        let result = async {
            locked.require_stack()?;
            if !removal.force {
                locked.require_sound()?;
                require_empty(stack, locked.state())?;
            }
            locked.remove(removal.backups).await
        }
        .await;
        locked.release().await;
        result
    }

    /// Gives a stack another name, and perhaps another project. Every URN changes with it. Returns any warnings.
    pub async fn rename(&self, from: &StackId, to: &StackId) -> Result<Vec<Diagnostic>> {
        let mut locked = self.lock(from).await?;
        let result = async {
            let mut state = locked.state().clone();
            edit::move_to_stack(&mut state.snapshot, to.name(), to.project());
            // The old stack goes last, so that an interruption leaves two copies and never none.
            self.create(to, state).await?;
            history::copy(self.store.as_ref(), from, to).await?;
            if self.store.get(&from.tags_key()).await?.is_some() {
                self.store.copy(&from.tags_key(), &to.tags_key()).await?;
            }
            locked.remove(false).await.map(|()| locked.take_warnings())
        }
        .await;
        locked.release().await;
        result
    }

    /// Breaks every lock on a stack, and returns them. A purlin that held one can begin no further step.
    pub async fn cancel(&self, stack: &StackId) -> Result<(Vec<Lock>, Vec<Diagnostic>)> {
        let locks = self.locks(stack).await?;
        let mut locked = match Locked::acquire(self, stack, Manner::Forced).await {
            // A holder that was just then ending may have removed our lease for its own.
            Err(error) if error == errors::lost_lock() => Locked::acquire(self, stack, Manner::Forced).await?,
            result => result?,
        };
        let result = locked.require_stack().map(|()| (locks, locked.take_warnings()));
        locked.release().await;
        result
    }
}

fn require_empty(stack: &StackId, state: &State) -> Result<()> {
    let snapshot = &state.snapshot;
    if snapshot.pending.is_empty() && snapshot.resources.iter().all(|resource| resource.urn.is_root_stack()) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("'{}' still has resources; removal rejected", stack.name())).with_help(
        "run `purlin destroy` first, or pass `--force` to remove the stack and leave its resources untracked",
    ))
}
