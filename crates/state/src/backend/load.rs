//! Reading a stack's checkpoint and journal together, and saying what is wrong with them.

use bytes::Bytes;
use purlin_model::{Diagnostic, Result};

use super::{Backend, identity::is_foreign};
use crate::{
    Compression, StackId, State, errors,
    format::{self, Unreadable},
    log::Segments,
    replay::Sorted,
    store::Object,
};

/// How many backups to try before saying that there is no sound one.
const BACKUPS_TRIED: usize = 5;

/// A stack's checkpoint file.
#[derive(Debug, Clone)]
pub(crate) struct File {
    pub(crate) key: String,
    pub(crate) compression: Compression,
    pub(crate) object: Object,
}

/// All that a store has of a stack.
#[derive(Default)]
pub(crate) struct Loaded {
    pub(crate) file: Option<File>,
    /// The checkpoint with the journal applied, if the checkpoint can be read.
    pub(crate) state: Option<State>,
    /// Why the state is missing or must not be acted on.
    pub(crate) fault: Option<Diagnostic>,
    pub(crate) journal: Sorted,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Backend {
    /// The key of a stack's checkpoint. Pulumi may leave it in two compressions, and then the newer counts.
    pub(crate) async fn find(&self, stack: &StackId) -> Result<Option<(String, Compression)>> {
        let candidates = self.store.list(&stack.folder()).await?.into_iter().filter_map(|file| {
            let (_, compression) = self.layout.stack_at(&file.key).filter(|(found, _)| found == stack)?;
            Some((file.modified, file.key, compression))
        });
        Ok(candidates.max_by_key(|(modified, ..)| *modified).map(|(_, key, compression)| (key, compression)))
    }

    /// The journal is read first: a fold writes the checkpoint before it removes the journal, so nothing falls between.
    pub(crate) async fn load(&self, stack: &StackId, segments: &Segments) -> Result<Loaded> {
        let contents = segments.read(self.store.as_ref()).await?;
        let Some(file) = self.read_file(stack).await? else {
            return self.without_checkpoint(stack, Sorted::new(contents, "", &[])).await;
        };
        let mut decoded = format::decode_checkpoint(&file.object.bytes);
        if let Ok(checkpoint) = &decoded
            && let Some(why) = self.misplaced(stack, checkpoint).await?
        {
            decoded = Err(Unreadable::Damaged(why));
        }
        let base = if contents.commits.is_empty() { String::new() } else { format::sha256(&file.object.bytes) };
        let journal = Sorted::new(contents, &base, decoded.as_ref().map_or(&[], |decoded| &decoded.folded));
        let mut loaded = Loaded { journal, ..Loaded::default() };
        let place = self.store.locate(&file.key);
        match decoded {
            Ok(mut decoded) => {
                if !decoded.stamped
                    && let Some(memo) = self.read_memo(stack).await?
                {
                    memo.remind(&mut decoded.state);
                }
                let state = loaded.journal.replay(decoded.state);
                loaded.fault = self.fault_in(stack, &file.key, &state, &loaded.journal).await;
                if decoded.edited && loaded.fault.is_none() {
                    loaded.warnings.push(self.edited(stack, &file.key).await);
                }
                loaded.state = Some(state);
            }
            Err(Unreadable::Damaged(damage)) => loaded.fault = Some(self.damaged(stack, &file.key, &damage).await),
            Err(Unreadable::Unsupported(why)) => {
                loaded.fault = Some(Diagnostic::error(format!("purlin cannot read the checkpoint {place}: {why}")));
            }
        }
        Ok(Loaded { file: Some(file), ..loaded })
    }

    async fn fault_in(&self, stack: &StackId, key: &str, state: &State, journal: &Sorted) -> Option<Diagnostic> {
        if let Some(damage) = &journal.damage {
            return Some(errors::damaged_journal(damage));
        }
        if let Err(problems) = state.snapshot.verify() {
            return Some(self.damaged(stack, key, &errors::problem_lines(problems)).await);
        }
        state.has_open_secrets().then(|| {
            Diagnostic::error(format!("the checkpoint {} holds secrets in plain text", self.store.locate(key)))
                .with_help("`purlin stack import --file` of that file encrypts them")
        })
    }

    async fn edited(&self, stack: &StackId, key: &str) -> Diagnostic {
        let mut warning =
            Diagnostic::warning(format!("the checkpoint {} was edited after it was saved", self.store.locate(key)));
        warning.help =
            self.sound_backup(stack, key).await.map(|backup| format!("if that was not meant, copy {backup} over it"));
        warning
    }

    async fn read_file(&self, stack: &StackId) -> Result<Option<File>> {
        let Some((key, compression)) = self.find(stack).await? else { return Ok(None) };
        Ok(self.store.get(&key).await?.map(|object| File { key, compression, object }))
    }

    /// Removing a stack removes its journal first, so a journal that has steps belongs to a stack that should be here.
    async fn without_checkpoint(&self, stack: &StackId, journal: Sorted) -> Result<Loaded> {
        let mut loaded = Loaded { journal, ..Loaded::default() };
        if !loaded.journal.orphans.is_empty() {
            let key = stack.checkpoint_key(self.options.compression);
            loaded.fault =
                Some(self.damaged(stack, &key, "it is missing, although a run has left a journal for it").await);
        }
        Ok(loaded)
    }

    async fn damaged(&self, stack: &StackId, key: &str, damage: &str) -> Diagnostic {
        errors::damaged_checkpoint(&self.store.locate(key), damage, self.sound_backup(stack, key).await.as_deref())
    }

    /// How to bring back a stack that has no checkpoint, if a backup of it is left.
    pub async fn way_back(&self, stack: &StackId) -> Option<String> {
        let key = stack.checkpoint_key(self.options.compression);
        let backup = self.sound_backup(stack, &key).await?;
        Some(format!("a backup of it exists: to bring it back, copy {backup} to {}", self.store.locate(&key)))
    }

    pub(super) async fn not_found(&self, stack: &StackId) -> Diagnostic {
        let mut error = errors::not_found(stack);
        error.help = self.way_back(stack).await.or(error.help.take());
        error
    }

    /// Where the newest backup that passes every check is.
    async fn sound_backup(&self, stack: &StackId, checkpoint: &str) -> Option<String> {
        let backups = self.store.list(&stack.backup_folder()).await.unwrap_or_default();
        let newest = backups.into_iter().rev().take(BACKUPS_TRIED).map(|file| file.key);
        for key in newest.chain([format!("{checkpoint}.bak")]).collect::<Vec<_>>() {
            if self.store.get(&key).await.ok().flatten().is_some_and(|object| is_sound(stack, &object.bytes)) {
                return Some(self.store.locate(&key));
            }
        }
        None
    }
}

fn is_sound(stack: &StackId, checkpoint: &Bytes) -> bool {
    format::decode_checkpoint(checkpoint).is_ok_and(|decoded| {
        !decoded.edited
            && !decoded.label.blank
            && !is_foreign(stack, &decoded)
            && decoded.state.snapshot.verify().is_ok()
    })
}
