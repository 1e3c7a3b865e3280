//! `purlin stack`.

pub mod export;
pub mod graph;
pub mod history;
pub mod import;
pub mod init;
pub mod list;
pub mod output;
pub mod rekey;
pub mod remove;
pub mod rename;
pub mod select;
pub mod show;
pub mod tag;
mod time;

use purlin_model::Diagnostic;

pub use self::remove::remove;
use crate::context::Context;
use crate::failure::Result;
use crate::stack::{Stack, StackArg, Workspace};

/// Manage stacks, and show their outputs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    show: show::Args,
    #[command(flatten)]
    stack: StackArg,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(aliases = ["new", "create"])]
    Init(init::Args),
    Select(select::Args),
    /// Leave no stack selected
    Unselect,
    #[command(alias = "list")]
    Ls(list::Args),
    #[command(aliases = ["remove", "delete"])]
    Rm(remove::Args),
    Rename(rename::Args),
    Output(output::Args),
    #[command(alias = "hist")]
    History(history::Args),
    Export(export::Args),
    Import(import::Args),
    Tag(tag::Args),
    Graph(graph::Args),
    ChangeSecretsProvider(rekey::Args),
}

pub async fn run(args: Args, context: &Context) -> Result {
    if args.command.is_some() && args.show != show::Args::default() {
        return Err(Diagnostic::error("a `--show-*` flag before the subcommand has no effect")
            .with_help("put it after the subcommand")
            .into());
    }
    let workspace = &Workspace::open(context)?;
    let name = args.stack.name();
    let stack = async || workspace.stack(name).await;
    match args.command {
        None => show::run(args.show, workspace, name).await,
        Some(Command::Init(args)) => init::run(args, workspace, name).await,
        Some(Command::Select(args)) => select::run(args, workspace, name).await,
        Some(Command::Unselect) => Ok(workspace.select(None)?),
        Some(Command::Ls(args)) => list::run(args, workspace).await,
        Some(Command::Rm(args)) => remove::run(args, workspace, name).await,
        Some(Command::Rename(args)) => rename::run(args, workspace, &stack().await?).await,
        Some(Command::Output(args)) => output::run(args, &stack().await?).await,
        Some(Command::History(args)) => history::run(args, &stack().await?).await,
        Some(Command::Export(args)) => export::run(args, &stack().await?).await,
        Some(Command::Import(args)) => import::run(args, &stack().await?).await,
        Some(Command::Tag(args)) => tag::run(args, &stack().await?).await,
        Some(Command::Graph(args)) => graph::run(args, &stack().await?).await,
        Some(Command::ChangeSecretsProvider(args)) => rekey::run(args, &stack().await?).await,
    }
}

/// The stack's name, for a command that takes it as an argument or as `--stack`.
pub fn one_name<'a>(argument: Option<&'a str>, flag: Option<&'a str>) -> Result<Option<&'a str>> {
    match (argument, flag) {
        (Some(argument), Some(flag)) if argument != flag => {
            Err(Diagnostic::error(format!("two stacks are named, '{argument}' and '{flag}'"))
                .with_help("give the name as an argument or with `--stack`, not both")
                .into())
        }
        _ => Ok(argument.or(flag)),
    }
}

/// Whether `stack` is the one that commands use by default.
fn is_selected(workspace: &Workspace, stack: &Stack) -> bool {
    let selected = workspace.selected().and_then(|name| stack.backend.resolve(&name, workspace.project_name()).ok());
    selected.as_ref() == Some(&stack.id)
}
