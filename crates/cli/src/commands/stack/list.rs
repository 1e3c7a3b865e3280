//! `purlin stack ls`.

use futures::{StreamExt, stream};
use jiff::Timestamp;
use purlin_model::{Diagnostic, Severity};
use purlin_state::{Backend, ORGANIZATION, StackId, State};
use serde_json::{Value as Json, json};

use super::time;
use crate::backend;
use crate::failure::Result;
use crate::stack::Workspace;
use crate::ui::{self, Table};

const CONCURRENT_READS: usize = 8;

/// List the project's stacks
#[derive(clap::Args)]
pub struct Args {
    /// List the stacks of every project
    #[arg(short, long)]
    all: bool,
    /// List the stacks of this project
    #[arg(short, long, value_name = "NAME")]
    project: Option<String>,
    /// Accepted for Pulumi's sake: the only organization is `organization`
    #[arg(short, long, hide = true)]
    organization: Option<String>,
    /// List only the stacks with this tag
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    tag: Option<String>,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

struct Summary {
    name: String,
    current: bool,
    updating: bool,
    /// A stack whose state cannot be read is listed all the same, and never as an empty one.
    state: Result<Facts, Diagnostic>,
}

struct Facts {
    last_update: Option<Timestamp>,
    resources: usize,
    sandbox: bool,
}

pub async fn run(args: Args, workspace: &Workspace) -> Result {
    if let Some(name) = args.organization.as_deref().filter(|name| *name != ORGANIZATION) {
        let help = format!("leave out `--organization` (`-o`): self-managed state has only '{ORGANIZATION}'");
        return Err(Diagnostic::error(format!("there is no organization '{name}'")).with_help(help).into());
    }
    let project = match &args.project {
        None if !args.all => Some(workspace.require_project()?.name),
        project => project.clone(),
    };
    let mut summaries = summarize_all(&args, workspace, workspace.backend().await?, project.as_deref()).await?;
    if workspace.url()? != backend::local_url(&workspace.context) {
        let mut local = summarize_all(&args, workspace, workspace.local().await?, project.as_deref()).await?;
        local.retain(|summary| summary.state.as_ref().is_ok_and(|facts| facts.sandbox));
        summaries.extend(local);
    }
    for mut problem in summaries.iter().filter_map(|summary| summary.state.as_ref().err()).cloned() {
        problem.severity = Severity::Warning;
        ui::diagnostic(&problem);
    }
    if args.json {
        return ui::json(&summaries.iter().map(Summary::to_json).collect::<Vec<_>>());
    }
    let mut table = Table::new(["NAME", "LAST UPDATE", "RESOURCE COUNT"]);
    summaries.iter().for_each(|summary| table.row(summary.to_row()));
    ui::show(table);
    Ok(())
}

async fn summarize_all(
    args: &Args,
    workspace: &Workspace,
    backend: &Backend,
    project: Option<&str>,
) -> Result<Vec<Summary>> {
    let mut stacks = Vec::new();
    for stack in backend.stacks().await? {
        let in_project = project.is_none() || stack.project().is_none() || stack.project() == project;
        if in_project && has_tag(backend, &stack, args.tag.as_deref()).await? {
            stacks.push(stack);
        }
    }
    let selected = workspace.selected().and_then(|name| backend.resolve(&name, workspace.project_name()).ok());
    let here = workspace.project_name().filter(|_| !workspace.context.qualify_stack_names);
    let summarize = async |stack: StackId| {
        let (reading, locks) = futures::join!(backend.read(&stack), backend.locks(&stack));
        Summary {
            name: stack.relative_to(here),
            current: selected.as_ref() == Some(&stack),
            updating: locks.is_ok_and(|locks| !locks.is_empty()),
            state: reading.map(|reading| Facts::of(&reading.state)),
        }
    };
    Ok(stream::iter(stacks).map(&summarize).buffered(CONCURRENT_READS).collect().await)
}

async fn has_tag(backend: &Backend, stack: &StackId, filter: Option<&str>) -> Result<bool> {
    let Some(filter) = filter else { return Ok(true) };
    let tags = backend.tags(stack).await?;
    Ok(match filter.split_once('=') {
        Some((name, value)) => tags.get(name).is_some_and(|found| found == value),
        None => tags.contains_key(filter),
    })
}

impl Facts {
    fn of(state: &State) -> Self {
        Self {
            last_update: state.manifest.as_ref().map(|manifest| manifest.time),
            resources: state.snapshot.resources.len(),
            sandbox: state.is_sandbox(),
        }
    }
}

impl Summary {
    fn to_json(&self) -> Json {
        let mut json = json!({"name": self.name, "current": self.current, "updateInProgress": self.updating});
        if let Ok(facts) = &self.state {
            json["resourceCount"] = facts.resources.into();
            if let Some(last_update) = facts.last_update {
                json["lastUpdate"] = time::exact(last_update).into();
            }
        }
        json
    }

    fn to_row(&self) -> [String; 4] {
        let name = format!("{}{}", self.name, if self.current { "*" } else { "" });
        let Ok(facts) = &self.state else { return [name, "unreadable".into(), "unknown".into(), String::new()] };
        let last_update = match facts.last_update {
            _ if self.updating => "in progress".to_owned(),
            Some(time) => time::ago(time),
            None => "never".to_owned(),
        };
        [name, last_update, facts.resources.to_string(), if facts.sandbox { "sandbox" } else { "" }.to_owned()]
    }
}
