//! `purlin stack select`.

use purlin_model::Diagnostic;

use super::one_name;
use crate::failure::Result;
use crate::stack::{NewStack, Workspace};
use crate::ui;

/// Choose the stack that commands use by default
#[derive(clap::Args)]
pub struct Args {
    /// The stack's name
    name: Option<String>,
    /// Make the stack if it does not exist
    #[arg(short, long)]
    create: bool,
    /// What protects the secrets of a stack that is made
    #[arg(long, value_name = "PROVIDER")]
    secrets_provider: Option<String>,
}

pub async fn run(args: Args, workspace: &Workspace, flag: Option<&str>) -> Result {
    let Some(name) = one_name(args.name.as_deref(), flag)? else {
        if ui::is_interactive() {
            return workspace.choose().await.map(drop);
        }
        return Err(Diagnostic::error("missing stack name").with_help("run `purlin stack select NAME`").into());
    };
    let stack = if args.create && workspace.find(name).await?.is_none() {
        let new = NewStack { secrets_provider: args.secrets_provider.as_deref(), sandbox: false };
        let stack = workspace.create(name, new).await?;
        ui::note(format!("Created stack '{}'", stack.name()));
        stack
    } else {
        workspace.stack(Some(name)).await?
    };
    Ok(workspace.select(Some(&stack))?)
}
