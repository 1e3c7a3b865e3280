//! Telling a stack's own checkpoint from a well-formed one that was put in its place.

use purlin_model::Result;

use super::Backend;
use crate::{
    Compression, StackId,
    format::{self, Decoded},
};

/// Whether a checkpoint is plainly another stack's.
pub(super) fn is_foreign(stack: &StackId, checkpoint: &Decoded) -> bool {
    let name = &checkpoint.label.stack;
    if *name == stack.to_string() {
        return false;
    }
    if checkpoint.stamped && name != stack.name() {
        return true;
    }
    // Pulumi once wrote short names, and may keep the name from before a rename. Then the URNs decide.
    checkpoint.state.snapshot.resources.first().is_some_and(|resource| {
        resource.urn.stack() != stack.name() || stack.project().is_some_and(|name| resource.urn.project() != name)
    })
}

fn is_worth_keeping(checkpoint: &Decoded) -> bool {
    let state = &checkpoint.state;
    state.is_sandbox() || !state.snapshot.resources.is_empty() || !state.snapshot.pending.is_empty()
}

impl Backend {
    /// Why a checkpoint cannot be this stack's, if it cannot.
    pub(super) async fn misplaced(&self, stack: &StackId, checkpoint: &Decoded) -> Result<Option<String>> {
        let name = &checkpoint.label.stack;
        if is_foreign(stack, checkpoint) {
            return Ok(Some(format!("it belongs to another stack, '{name}', and not to '{stack}'")));
        }
        let is_renamed = *name != stack.to_string() && name != stack.name();
        let is_doubtful = checkpoint.label.blank || (is_renamed && checkpoint.state.snapshot.resources.is_empty());
        if is_doubtful && (self.history_shows_use(stack).await? || self.backups_show_use(stack).await?) {
            return Ok(Some(format!("it is that of an unused stack '{name}', but this stack has been in use")));
        }
        Ok(None)
    }

    /// Both tools remove the history with the stack, so it never tells of an earlier stack of the same name.
    async fn history_shows_use(&self, stack: &StackId) -> Result<bool> {
        let is_copy = |key: &String| Compression::split(key).is_some_and(|(stem, _)| stem.ends_with(".checkpoint"));
        let files = self.store.list(&stack.history_folder()).await?;
        let Some(key) = files.into_iter().map(|file| file.key).rfind(is_copy) else { return Ok(false) };
        let copy = self.store.get(&key).await?;
        Ok(copy.is_some_and(|copy| format::decode_checkpoint(&copy.bytes).is_ok_and(|copy| is_worth_keeping(&copy))))
    }

    /// Backups outlast a removal, which leaves the last checkpoint as `.bak`. Until then, `.bak` is one behind them.
    async fn backups_show_use(&self, stack: &StackId) -> Result<bool> {
        let newest = self.store.list(&stack.backup_folder()).await?.pop().filter(|_| self.options.backups);
        let Some(newest) = newest else { return Ok(false) };
        let Some(backup) = self.store.get(&newest.key).await? else { return Ok(false) };
        for compression in Compression::ALL {
            let Some(bak) = self.store.get(&format!("{}.bak", stack.checkpoint_key(compression))).await? else {
                continue;
            };
            // Pulumi does not back up every checkpoint, so one of its own may be the last as well.
            if bak.bytes == backup.bytes || format::decode_checkpoint(&bak.bytes).is_ok_and(|bak| !bak.stamped) {
                return Ok(false);
            }
        }
        Ok(format::decode_checkpoint(&backup.bytes).is_ok_and(|backup| backup.stamped && is_worth_keeping(&backup)))
    }
}
