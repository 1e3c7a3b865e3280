//! `purlin all`.

mod cluster;
mod config;
mod pass;
mod references;
mod report;
mod site;
mod validate;

use purlin_model::{Diagnostic, Mode};
use purlin_project::{Project, Settings};
use purlin_workspace::Graph;

use self::pass::{Pass, PassArgs};
use self::site::{Absent, Site, SiteArgs};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::run::args::ConfirmArgs;
use crate::run::{Goal, Stages, interrupt};
use crate::{ui, variables};

const VARIANT_VARIABLE: &str = "PURLIN_VARIANT";

/// Work on all the projects that Purlin.yaml lists
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    site: SiteArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check every project's config, tools and credentials, and ask for what is missing
    Validate,
    Config(config::Args),
    /// Show what `all up` would change
    Preview(PassArgs),
    /// Preview every project, ask, and deploy them in order
    Up(ChangeArgs),
    /// Read every project's resources, and record how they are now
    Refresh(ChangeArgs),
    /// Delete every project's resources, in the reverse order
    Destroy(ChangeArgs),
    /// Show each project's resources and last update
    Status(report::StatusArgs),
    /// Show which projects need which
    Graph(report::GraphArgs),
}

#[derive(clap::Args)]
struct ChangeArgs {
    #[command(flatten)]
    confirm: ConfirmArgs,
    /// Show the changes, and make none
    #[arg(long)]
    preview_only: bool,
    #[command(flatten)]
    pass: PassArgs,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let open = async |absent| Site::open(&args.site, context, absent).await;
    let (goal, stages, pass) = match args.command {
        Command::Validate => return validate::run(&open(Absent::Create).await?).await,
        Command::Config(config) => {
            let site = open(config.absent()).await?;
            return config.run(&site).await;
        }
        Command::Status(status) => return status.run(&open(Absent::Skip).await?).await,
        Command::Graph(graph) => return graph.run(&open(Absent::SkipEvenUnnamed).await?).await,
        Command::Preview(pass) => (Goal::Update, Stages::Preview, pass),
        Command::Up(change) => change.into_parts(Goal::Update)?,
        Command::Refresh(change) => change.into_parts(Goal::Refresh { run_program: false })?,
        Command::Destroy(change) => change.into_parts(Goal::Destroy { run_program: false })?,
    };
    let site = open(if matches!(goal, Goal::Update) { Absent::Create } else { Absent::Skip }).await?;
    change(&Pass::new(&site, goal, pass), stages).await
}

/// The settings of the platform that lists `project`, if one does, for commands that work on that project alone.
pub fn shared_settings(project: &Project) -> Result<Settings, Diagnostic> {
    purlin_workspace::shared_settings(project, variables::text(VARIANT_VARIABLE).as_deref())
}

impl ChangeArgs {
    fn into_parts(self, goal: Goal) -> Result<(Goal, Stages, PassArgs)> {
        Ok((goal, self.confirm.stages(self.preview_only)?, self.pass))
    }
}

/// Checks every project, previews every project, asks once, and only then changes any.
async fn change(pass: &Pass<'_>, stages: Stages) -> Result {
    validate::prepare(pass).await?;
    let mut graph = match pass.goal {
        // What the programs referred to last time may not be what they refer to now.
        Goal::Update => pass.site.platform.graph.clone(),
        Goal::Destroy { .. } => pass.site.saved_graph().await?.reversed(),
        _ => Graph::new(pass.site.names().map(str::to_owned).collect()),
    };
    interrupt::watch(pass.stop.clone());
    let mut previews = None;
    if stages != Stages::Apply {
        let outcomes = pass.preview(graph).await;
        report::outcomes(&outcomes, Mode::Preview);
        let finished = outcomes.finished;
        conclude(pass, finished.succeeded())?;
        graph = finished.graph.clone();
        previews = Some(finished);
    }
    match stages {
        Stages::Preview => return Ok(()),
        Stages::PreviewAskAndApply => confirm(pass).await?,
        Stages::PreviewAndApply | Stages::Apply => {}
    }
    let outcomes = pass.apply(graph, previews.as_ref()).await;
    report::outcomes(&outcomes, Mode::Apply);
    let finished = outcomes.finished;
    if !finished.succeeded() {
        ui::note("Run the same command again to go on from here.");
    }
    conclude(pass, finished.succeeded())
}

async fn confirm(pass: &Pass<'_>) -> Result {
    match interrupt::ask(&pass.stop, "Go ahead with all of this? [y]es, [N]o".to_owned()).await?.as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Diagnostic::error("not confirmed, so nothing was changed").into()),
    }
}

fn conclude(pass: &Pass, succeeded: bool) -> Result {
    match (succeeded, pass.stop.is_cancelled()) {
        (_, true) => Err(Failure::Interrupted),
        (true, false) => Ok(()),
        (false, false) => Err(Diagnostic::already_reported().into()),
    }
}
