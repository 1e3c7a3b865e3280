//! `purlin refresh`.

use purlin_engine::Options;

use crate::context::Context;
use crate::failure::Result;
use crate::run::args::{ConfirmArgs, RunArgs, TargetArgs};
use crate::run::{Goal, Request, Stages};
use crate::variables::is_on;

/// Read every resource, and record changes that were made elsewhere
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    confirm: ConfirmArgs,
    /// Show what has changed, and record nothing
    #[arg(long)]
    preview_only: bool,
    /// Fail if any resource has changed
    #[arg(long)]
    expect_no_changes: bool,
    /// Run the program first, for its providers' present settings
    #[arg(long)]
    run_program: bool,
    /// Forget interrupted creates that no provider can look up
    #[arg(long, conflicts_with = "skip_pending_creates")]
    clear_pending_creates: bool,
    /// Accepted for Pulumi's sake: such creates are kept unless they are cleared
    #[arg(long, hide = true)]
    skip_pending_creates: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    targets: TargetArgs,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let stages = match args.confirm.stages(args.preview_only)? {
        // A preview that nobody is asked about would only read everything twice.
        Stages::PreviewAndApply if !args.expect_no_changes => Stages::Apply,
        stages => stages,
    };
    let goal = Goal::Refresh { run_program: args.run_program || is_on("PULUMI_RUN_PROGRAM") };
    let (selection, clear_pending_creates) = (args.targets.selection(), args.clear_pending_creates);
    let request = Request {
        options: Options { selection, clear_pending_creates, ..Options::default() },
        expect_no_changes: args.expect_no_changes,
        ..Request::new(goal, stages, args.run)
    };
    request.run(context).await.map(drop)
}
