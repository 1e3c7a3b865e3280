//! `purlin stack rename`.

use std::path::{Path, PathBuf};

use purlin_model::Diagnostic;

use super::is_selected;
use crate::failure::Result;
use crate::stack::{Stack, Workspace};
use crate::ui;

/// Give a stack another name
///
/// Its URNs and its config file follow. A program that builds names from the stack's name will replace those
/// resources on the next update.
#[derive(clap::Args)]
pub struct Args {
    /// The new name, or organization/PROJECT/STACK to change the project too
    new_name: String,
}

pub async fn run(args: Args, workspace: &Workspace, stack: &Stack) -> Result {
    let mut renamed = stack.clone();
    renamed.id = stack.backend.resolve(&args.new_name, stack.id.project())?;
    let config_move = config_move(stack, &renamed).await?;
    let was_selected = workspace.project.is_some() && is_selected(workspace, stack);
    stack.backend.rename(&stack.id, &renamed.id).await?.iter().for_each(ui::diagnostic);
    if let Some((from, to)) = config_move {
        fs_err::rename(from, to).map_err(|error| {
            Diagnostic::error("the stack was renamed, but its config file was not").caused_by(&error)
        })?;
    }
    if was_selected {
        workspace.select(Some(&renamed))?;
    }
    ui::note(format!("Renamed {} to {}", stack.name(), renamed.id.relative_to(stack.id.project())));
    if let Some(project) = renamed.id.project().filter(|project| stack.id.project() != Some(project)) {
        ui::note(format!("Set `name: {project}` in Pulumi.yaml, and in the config keys that start with the old name."));
    }
    Ok(())
}

/// Where the config file is and where it must go, if it must.
async fn config_move(stack: &Stack, renamed: &Stack) -> Result<Option<(PathBuf, PathBuf)>> {
    let Some(project) = stack.project.as_ref().filter(|_| stack.name() != renamed.name()) else { return Ok(None) };
    let (from, to) = (project.stack_path(stack.name())?, project.stack_path(renamed.name())?);
    // If the name is taken, the rename itself says so, which is the better message.
    if Path::exists(&to) && !stack.backend.exists(&renamed.id).await? {
        return Err(Diagnostic::error(format!("{} is in the way of the stack's config file", to.display()))
            .with_help("remove it, or choose another name")
            .into());
    }
    Ok(from.exists().then_some((from, to)))
}
