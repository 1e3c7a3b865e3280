//! `purlin destroy`.

use purlin_engine::Options;
use purlin_state::Removal;

use crate::context::Context;
use crate::failure::Result;
use crate::run::args::{ConfirmArgs, OnErrorArg, RefreshArg, RunArgs, TargetArgs};
use crate::run::{Goal, Request};
use crate::variables::is_on;

/// Delete the stack's resources
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    confirm: ConfirmArgs,
    /// Show what would be deleted, and delete nothing
    #[arg(long)]
    preview_only: bool,
    /// Keep protected resources, and all that they need
    #[arg(long, conflicts_with = "target")]
    exclude_protected: bool,
    /// Then remove the stack and its config file
    #[arg(long, conflicts_with_all = ["preview_only", "exclude_protected", "target", "exclude"])]
    remove: bool,
    /// Run the program first, for its hooks and its providers' present settings
    #[arg(long)]
    run_program: bool,
    #[command(flatten)]
    refresh: RefreshArg,
    #[command(flatten)]
    on_error: OnErrorArg,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    targets: TargetArgs,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let goal = Goal::Destroy { run_program: args.run_program || is_on("PULUMI_RUN_PROGRAM") };
    let options = Options {
        selection: args.targets.selection(),
        on_error: args.on_error.choice(),
        exclude_protected: args.exclude_protected,
        ..Options::default()
    };
    let stages = args.confirm.stages(args.preview_only)?;
    let request = Request { options, refresh: args.refresh.refresh, ..Request::new(goal, stages, args.run) };
    let (workspace, stack) = request.run(context).await?;
    if args.remove { super::stack::remove(&workspace, &stack, Removal::default(), false).await } else { Ok(()) }
}
