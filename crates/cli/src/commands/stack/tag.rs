//! `purlin stack tag`.

use purlin_model::Diagnostic;

use crate::failure::Result;
use crate::stack::{Stack, tags};
use crate::ui::{self, Table};

/// Manage a stack's tags
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a tag's value
    Get { name: String },
    /// Set a tag
    Set { name: String, value: String },
    /// Remove a tag
    #[command(aliases = ["remove", "delete"])]
    Rm { name: String },
    /// List the tags
    #[command(alias = "list")]
    Ls {
        /// Print JSON
        #[arg(short, long)]
        json: bool,
    },
}

pub async fn run(args: Args, stack: &Stack) -> Result {
    let (backend, id) = (&stack.backend, &stack.id);
    match args.command {
        Command::Get { name } => match backend.tags(id).await?.get(&name) {
            Some(value) => ui::data(value),
            None => Err(Diagnostic::error(format!("stack tag '{name}' not found for stack '{}'", stack.name())).into()),
        },
        Command::Set { name, value } => {
            tags::check(&name, &value)?;
            Ok(backend.edit_tags(id, |tags| _ = tags.insert(name.clone(), value.clone())).await?)
        }
        Command::Rm { name } => Ok(backend.edit_tags(id, |tags| _ = tags.remove(&name)).await?),
        Command::Ls { json: true } => ui::json(&backend.tags(id).await?),
        Command::Ls { json: false } => {
            let mut table = Table::new(["NAME", "VALUE"]);
            backend.tags(id).await?.into_iter().for_each(|(name, value)| table.row([name, value]));
            ui::show(table);
            Ok(())
        }
    }
}
