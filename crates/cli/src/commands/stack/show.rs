//! `purlin stack`, with no subcommand.

use std::collections::HashMap;

use purlin_model::{OperationKind, ResourceState, Snapshot, Status, Urn};
use purlin_state::State;

use super::{output, time};
use crate::failure::Result;
use crate::stack::{Stack, Workspace};
use crate::ui::text::{BOLD, DIM, YELLOW};
use crate::ui::{self, Text};

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "show")]
pub struct Args {
    /// Show each resource's id
    #[arg(short = 'i', long)]
    show_ids: bool,
    /// Show each resource's URN
    #[arg(short = 'u', long)]
    show_urns: bool,
    /// Show secret outputs in plain text
    #[arg(long)]
    show_secrets: bool,
    /// Print only the stack's name
    #[arg(long)]
    show_name: bool,
}

pub async fn run(args: Args, workspace: &Workspace, name: Option<&str>) -> Result {
    let stack = workspace.stack_or_ask(name).await?;
    let name = stack.id.relative_to(workspace.project_name().filter(|_| !workspace.context.qualify_stack_names));
    if args.show_name {
        return ui::data(&name);
    }
    let state = stack.read().await?;
    let outputs = output::plain(&state, output::wanted(&state, None)?, args.show_secrets).await?;
    ui::show(Text::styled(BOLD, format!("Current stack is {name}:")));
    facts(&stack, &state).await?.into_iter().for_each(|fact| ui::show(format!("    {fact}")));
    ui::show("");
    ui::show(Text::styled(BOLD, format!("Current stack resources ({}):", state.snapshot.resources.len())));
    show_tree(&state.snapshot, &args);
    show_pending(&state.snapshot);
    ui::show("");
    output::show(&outputs, args.show_secrets);
    Ok(())
}

async fn facts(stack: &Stack, state: &State) -> Result<Vec<String>> {
    let mut facts = vec![format!("Backend: {}", stack.url)];
    facts.extend(state.is_sandbox().then(|| "This is a sandbox stack: its resources are simulated.".to_owned()));
    facts.push(match &state.manifest {
        Some(manifest) => {
            format!("Last updated: {} ({:.0}), by {}", time::ago(manifest.time), manifest.time, manifest.version)
        }
        None => "No updates yet; run `purlin up`".to_owned(),
    });
    let locks = stack.backend.locks(&stack.id).await?;
    facts.extend(locks.iter().map(|lock| format!("Locked: {lock}")));
    Ok(facts)
}

/// One resource in the tree. `stem` goes before its own line, and `margin` before the lines under it.
struct Branch<'a> {
    resource: &'a ResourceState,
    stem: String,
    margin: String,
}

fn show_tree(snapshot: &Snapshot, args: &Args) {
    if snapshot.resources.is_empty() {
        return ui::show("    No resources currently in this stack");
    }
    let branches = branches(snapshot);
    let label = |branch: &Branch<'_>| Text::from(format!("{}{}", branch.stem, branch.resource.urn.type_name()));
    let width = branches.iter().map(|branch| label(branch).width()).max().unwrap_or(0) + 2;
    ui::show(Text::styled(BOLD, "    TYPE").padded(width).with(BOLD, "NAME"));
    for branch in &branches {
        let resource = branch.resource;
        ui::show(label(branch).padded(width).then(resource.urn.name()).with(YELLOW, remarks(resource)));
        let urn = args.show_urns.then(|| format!("URN: {}", resource.urn));
        let id = resource.id.as_ref().filter(|_| args.show_ids).map(|id| format!("ID: {id}"));
        for line in urn.into_iter().chain(id) {
            ui::show(Text::from(format!("{}   ", branch.margin)).with(DIM, line));
        }
    }
}

/// The resources, each before its children.
fn branches(snapshot: &Snapshot) -> Vec<Branch<'_>> {
    let mut children = HashMap::<Option<&Urn>, Vec<&ResourceState>>::new();
    for resource in &snapshot.resources {
        children.entry(resource.parent.as_ref()).or_default().push(resource);
    }
    let roots = children.remove(&None).unwrap_or_default().into_iter().rev();
    let mut waiting: Vec<_> =
        roots.map(|resource| Branch { resource, stem: "    ".into(), margin: "    ".into() }).collect();
    let mut branches = Vec::new();
    while let Some(branch) = waiting.pop() {
        let below = children.remove(&Some(&branch.resource.urn)).unwrap_or_default();
        waiting.extend(below.into_iter().rev().enumerate().map(|(from_last, resource)| {
            let (stem, margin) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            Branch { resource, stem: format!("{}{stem}", branch.margin), margin: format!("{}{margin}", branch.margin) }
        }));
        branches.push(branch);
    }
    branches
}

fn remarks(resource: &ResourceState) -> String {
    let remarks = [
        (resource.protect, "protected"),
        (resource.tainted, "tainted"),
        (!resource.init_errors.is_empty(), "incomplete"),
        (resource.status == Status::Condemned, "replaced, to be deleted"),
        (resource.status == Status::PendingReplacement, "deleted, to be replaced"),
    ];
    remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| format!(" [{remark}]")).collect()
}

fn show_pending(snapshot: &Snapshot) {
    if snapshot.pending.is_empty() {
        return;
    }
    ui::show("");
    ui::show(Text::styled(BOLD, format!("Steps that began and have not ended ({}):", snapshot.pending.len())));
    for operation in &snapshot.pending {
        let step = match operation.kind {
            OperationKind::Creating => "creating",
            OperationKind::Updating => "updating",
            OperationKind::Deleting => "deleting",
            OperationKind::Reading => "reading",
            OperationKind::Importing => "importing",
        };
        ui::show(format!("    {step} {}", operation.resource.urn));
    }
}
