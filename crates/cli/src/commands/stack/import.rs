//! `purlin stack import`.

use std::io::Read;
use std::path::{Path, PathBuf};

use purlin_model::Diagnostic;
use purlin_state::State;

use crate::failure::Result;
use crate::stack::{Stack, state_crypter};
use crate::ui;
use crate::ui::text::counted;

/// Replace a stack's state with an export or a backup
///
/// The document must pass the integrity check. The state that it replaces is kept as a backup.
#[derive(clap::Args)]
pub struct Args {
    /// Read this file, not standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Accept resources whose URNs name another stack
    #[arg(short, long)]
    force: bool,
}

pub async fn run(args: Args, stack: &Stack) -> Result {
    let document =
        read(args.file.as_deref()).map_err(|error| Diagnostic::error("cannot read the document").caused_by(&error))?;
    let mut state = State::import(&document)?;
    if !args.force {
        require_same_stack(&state, stack)?;
    }
    secure(&mut state, stack).await?;
    let resources = state.snapshot.resources.len();
    stack.backend.replace(&stack.id, state).await?.iter().for_each(ui::diagnostic);
    ui::note(format!("Import complete: stack '{}' has {}.", stack.name(), counted(resources, "resource")));
    Ok(())
}

fn read(file: Option<&Path>) -> std::io::Result<Vec<u8>> {
    let mut input = Vec::new();
    file.map_or_else(|| std::io::stdin().read_to_end(&mut input).map(|_| input), fs_err::read)
}

fn require_same_stack(state: &State, stack: &Stack) -> Result {
    match state.snapshot.resources.iter().find(|resource| resource.urn.stack() != stack.name()) {
        None => Ok(()),
        Some(stranger) => Err(Diagnostic::error(format!(
            "resource '{}' is from a different stack ({} != {})",
            stranger.urn,
            stranger.urn.stack(),
            stack.name()
        ))
        .with_help("import it into a stack of that name and then use `purlin stack rename`, or pass `--force`")
        .into()),
    }
}

/// Sealed secrets stay under the document's key, which is then not needed. Otherwise the stack keeps its own.
async fn secure(state: &mut State, stack: &Stack) -> Result {
    if state.has_sealed_secrets() {
        let crypter = state_crypter(state)?;
        if !state.has_open_secrets() {
            return Ok(());
        }
        state.snapshot = state.unsealed(crypter.as_ref()).await?;
    }
    // The state in place may be the damaged one that this import is to mend.
    let current = stack.backend.salvage(&stack.id).await.map(|reading| reading.state).unwrap_or_default();
    state.secrets_provider = None;
    Ok(state.seal(stack.key(&current)?.as_ref()).await?)
}
