//! `purlin kubeconfig`: the one place where purlin changes the user's kubeconfig.

mod config;
mod files;
mod merge;
mod source;

use std::path::PathBuf;

use self::files::UserFiles;
use self::merge::{Conflict, Outcome, Placement};
use crate::context::Context;
use crate::failure::Result;
use crate::stack::StackArg;
use crate::ui;

/// Let kubectl and helm reach a stack's cluster
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Merge(MergeArgs),
}

/// Add a stack's kubeconfig to your own, keeping a backup
#[derive(clap::Args)]
struct MergeArgs {
    #[command(flatten)]
    stack: StackArg,
    /// The stack output that holds the kubeconfig
    #[arg(long, value_name = "NAME", default_value = "kubeconfig")]
    output: String,
    /// Take the kubeconfig from this file instead of a stack; `-` is standard input
    #[arg(short, long, value_name = "PATH", conflicts_with_all = ["output", "stack"])]
    file: Option<PathBuf>,
    /// The file to merge into, if not those in KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    /// Take only the current context, and give this name to it, its cluster and its user
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Replace your entries that have the same names, instead of adding the new ones under other names
    #[arg(long)]
    overwrite: bool,
    /// Make the merged context the current one, even if you have another
    #[arg(long = "use")]
    switch: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let Command::Merge(args) = args.command;
    let mut incoming = match &args.file {
        Some(path) => source::file(path)?,
        None => source::output(context, args.stack.name(), &args.output).await?,
    };
    if let Some(name) = &args.name {
        incoming.keep_current_as(name)?;
    }
    incoming.warnings().iter().for_each(ui::diagnostic);

    let paths = args.kubeconfig.map_or_else(purlin_kubernetes::kubeconfig::ambient_paths, |path| vec![path]);
    let mut user = if args.dry_run { UserFiles::read(paths)? } else { UserFiles::lock_and_read(paths)? };
    let conflict = if args.overwrite { Conflict::Overwrite } else { Conflict::Rename };
    let merged = merge::merge(&mut user.configs, &incoming, conflict);
    let current = user.configs.iter().find_map(|config| config.current_context()).map(str::to_owned);
    let chosen = merged.context.as_deref().filter(|chosen| current.as_deref() != Some(chosen));
    let is_switching = args.switch || current.is_none();
    if let (Some(chosen), Some(first), true) = (chosen, user.configs.first_mut(), is_switching) {
        first.set_current_context(chosen);
    }

    let changes = user.changes()?;
    let saved = if args.dry_run { Vec::new() } else { user.save(&changes)? };
    merged.placements.iter().map(describe).for_each(ui::note);
    for (path, backup) in saved {
        let backup = backup.map(|backup| format!("; the old one is {}", backup.display())).unwrap_or_default();
        ui::note(format!("Wrote {}{backup}.", path.display()));
    }
    if changes.is_empty() {
        ui::note("Your kubeconfig has all of it already.");
    } else if args.dry_run {
        changes.iter().for_each(|change| ui::note(format!("Would write {}.", change.path().display())));
    }
    match (chosen, current) {
        (Some(chosen), Some(current)) if !is_switching => {
            ui::note(format!("The current context stays `{current}`; `--use` switches to `{chosen}`."));
        }
        (Some(chosen), _) if args.dry_run => ui::note(format!("The current context would be `{chosen}`.")),
        (Some(chosen), _) => ui::note(format!("The current context is now `{chosen}`.")),
        (None, _) => {}
    }
    Ok(())
}

fn describe(Placement { section, wanted, name, outcome }: &Placement) -> String {
    let symbol = match outcome {
        Outcome::Added => '+',
        Outcome::Replaced => '~',
        Outcome::Present => ' ',
    };
    let why = if name == wanted { String::new() } else { format!(" (your `{wanted}` is another one)") };
    format!("{symbol} {} {name}{why}", section.body_key())
}
