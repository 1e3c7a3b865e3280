//! The state that a run starts from.

use purlin_model::{Result, Snapshot};
use purlin_state::{Keyring, Locked, State};

use crate::context::Context;
use crate::stack::{Stack, StackKey, sandbox, state_crypter};
use crate::ui;

/// Reads the state. A sandbox stack whose resources are gone is emptied first.
pub(super) async fn read(context: &Context, stack: &Stack, mut lock: Option<&mut Locked>) -> Result<State> {
    let state = match &mut lock {
        Some(lock) => {
            lock.take_warnings().iter().for_each(ui::diagnostic);
            lock.state().clone()
        }
        None => stack.read().await?,
    };
    let stale = match state.is_sandbox() {
        true => sandbox::emptied_if_stale(&sandbox::open(&context.home)?, stack, &state)?,
        false => None,
    };
    let Some((emptied, notice)) = stale else { return Ok(state) };
    match lock {
        Some(lock) => lock.save(emptied.clone()).await?,
        None => _ = stack.backend.replace(&stack.id, emptied.clone()).await?,
    }
    ui::diagnostic(&notice);
    Ok(emptied)
}

/// Opens the state's secrets. If the config file names another key than sealed them, they move to that key.
pub(super) async fn unseal(state: &State, key: &StackKey, lock: Option<&mut Locked>) -> Result<Snapshot> {
    if !state.has_secrets() {
        return Ok(state.snapshot.clone());
    }
    let crypter = state_crypter(state)?;
    let snapshot = state.unsealed(&*crypter).await.map_err(|error| key.explain(error))?;
    if let Some(lock) = lock.filter(|_| state.secrets_provider != key.provider()) {
        let mut moved = state.clone();
        moved.rekey(&*crypter, key).await?;
        lock.save(moved).await?;
    }
    Ok(snapshot)
}
