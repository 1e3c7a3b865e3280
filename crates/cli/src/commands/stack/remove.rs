//! `purlin stack rm`.

use std::io::ErrorKind;

use purlin_model::Diagnostic;
use purlin_state::Removal;

use super::{is_selected, one_name};
use crate::commands::consent::Consent;
use crate::failure::Result;
use crate::stack::{Stack, Workspace};
use crate::ui;

/// Remove a stack, its history and its config file
#[derive(clap::Args)]
pub struct Args {
    /// The stack's name, if not the selected one
    name: Option<String>,
    /// Remove it even if it has resources, which stay in the cloud, untracked
    #[arg(short, long)]
    force: bool,
    /// Keep its config file
    #[arg(long)]
    preserve_config: bool,
    /// Remove the backups of its state too
    #[arg(long)]
    remove_backups: bool,
    #[command(flatten)]
    consent: Consent,
}

pub async fn run(args: Args, workspace: &Workspace, flag: Option<&str>) -> Result {
    let stack = workspace.stack(one_name(args.name.as_deref(), flag)?).await?;
    args.consent.require(&format!("Remove stack '{}' for good?", stack.name()))?;
    remove(workspace, &stack, Removal { force: args.force, backups: args.remove_backups }, args.preserve_config).await
}

/// Removes a stack, with its config file and its selection.
pub async fn remove(workspace: &Workspace, stack: &Stack, removal: Removal, preserve_config: bool) -> Result {
    stack.backend.remove(&stack.id, removal).await?;
    ui::note(format!("Stack '{}' has been removed.", stack.name()));
    if workspace.project.is_some() && is_selected(workspace, stack) {
        workspace.select(None)?;
    }
    let Some(project) = stack.project.as_ref().filter(|_| !preserve_config) else { return Ok(()) };
    match fs_err::remove_file(project.stack_path(stack.name())?) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Diagnostic::error("cannot remove the stack's config file").caused_by(&error).into())
        }
        _ => Ok(()),
    }
}
