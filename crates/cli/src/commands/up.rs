//! `purlin up`.

use std::path::PathBuf;

use purlin_engine::Options;

use crate::context::Context;
use crate::failure::Result;
use crate::run::args::{ConfirmArgs, OnErrorArg, RunArgs, UpdateArgs};
use crate::run::{Goal, Planning, Request};

/// Preview the changes, ask, and make them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    confirm: ConfirmArgs,
    /// Refuse any step that is not in this file from `preview --save-plan`
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Refuse any step that the preview did not show
    #[arg(long, conflicts_with_all = ["plan", "skip_preview"])]
    strict: bool,
    #[command(flatten)]
    on_error: OnErrorArg,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten, next_help_heading = None)]
    update: UpdateArgs,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let request = Request {
        refresh: args.update.refresh.refresh,
        expect_no_changes: args.update.expect_no_changes,
        options: Options { on_error: args.on_error.choice(), ..args.update.options() },
        plan: args.plan.map(Planning::Follow).or(args.strict.then_some(Planning::Strict)),
        ..Request::new(Goal::Update, args.confirm.stages(false)?, args.run)
    };
    request.run(context).await.map(drop)
}
