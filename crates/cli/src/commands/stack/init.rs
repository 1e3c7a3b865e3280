//! `purlin stack init`.

use purlin_model::Diagnostic;

use super::one_name;
use crate::commands::config::Target;
use crate::commands::config::copy::copy_all;
use crate::failure::Result;
use crate::stack::{NewStack, Workspace};
use crate::ui;

/// Make a stack, and select it
#[derive(clap::Args)]
pub struct Args {
    /// The stack's name, or organization/PROJECT/STACK
    name: Option<String>,
    /// What protects its secrets: passphrase, awskms://KEY or azurekeyvault://VAULT/keys/KEY
    #[arg(long, value_name = "PROVIDER")]
    secrets_provider: Option<String>,
    /// Start with the config of this stack
    #[arg(long, value_name = "STACK")]
    copy_config_from: Option<String>,
    /// Leave the selection as it is
    #[arg(long)]
    no_select: bool,
    /// Make a stack that only ever deploys to the simulated clouds
    #[arg(long, conflicts_with = "copy_config_from")]
    sandbox: bool,
    /// Do not ask for the name
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(args: Args, workspace: &Workspace, flag: Option<&str>) -> Result {
    let name = match one_name(args.name.as_deref(), flag)? {
        Some(name) => name.to_owned(),
        None if ui::is_interactive() && !args.yes => ui::prompt::line("Name of the new stack", Some("dev"))?,
        None => return Err(Diagnostic::error("missing stack name").with_help("run `purlin stack init NAME`").into()),
    };
    let source = match &args.copy_config_from {
        Some(source) => Some(workspace.stack(Some(source)).await?),
        None => None,
    };
    let new = NewStack { secrets_provider: args.secrets_provider.as_deref(), sandbox: args.sandbox };
    let stack = workspace.create(&name, new).await?;
    ui::note(format!("Created {}stack '{}'", if args.sandbox { "sandbox " } else { "" }, stack.name()));
    if !args.no_select && workspace.project.is_some() {
        workspace.select(Some(&stack))?;
    }
    match source {
        Some(source) => copy_all(&Target::of(source)?, &mut Target::of(stack)?).await,
        None => Ok(()),
    }
}
