//! `purlin preview`.

use std::path::PathBuf;

use crate::context::Context;
use crate::display::Format;
use crate::failure::Result;
use crate::run::args::{RunArgs, UpdateArgs};
use crate::run::{Goal, Planning, Request, Stages};
use crate::variables::is_on;

/// Show what `up` would change
#[derive(clap::Args)]
pub struct Args {
    /// Save the steps, so that `up --plan` can be held to them
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
    /// How to print the preview
    #[arg(long, value_enum, conflicts_with = "json")]
    format: Option<PreviewFormat>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten, next_help_heading = None)]
    update: UpdateArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PreviewFormat {
    Text,
    Markdown,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let format = match (args.format, args.run.display.json) {
        (Some(PreviewFormat::Markdown), _) => Format::Markdown,
        (_, true) if is_on("PULUMI_ENABLE_STREAMING_JSON_PREVIEW") => Format::Events,
        (_, true) => Format::Digest,
        (_, false) => Format::Text,
    };
    let request = Request {
        format,
        refresh: args.update.refresh.refresh,
        expect_no_changes: args.update.expect_no_changes,
        options: args.update.options(),
        plan: args.save_plan.map(Planning::Save),
        ..Request::new(Goal::Update, Stages::Preview, args.run)
    };
    request.run(context).await.map(drop)
}
