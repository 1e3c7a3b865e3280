//! The tables and pictures of `purlin all`.

use purlin_model::Mode;
use purlin_state::Update;
use purlin_workspace::{Graph, Outcome, ProjectId};
use serde::Serialize;

use super::pass::{Done, Outcomes};
use super::site::Site;
use crate::display;
use crate::failure::Result;
use crate::ui::text::{DIM, GREEN, RED, YELLOW};
use crate::ui::{self, Table, Text};

/// The table that ends a pass.
pub(super) fn outcomes(Outcomes { finished, failed_hooks }: &Outcomes, mode: Mode) {
    let mut table = Table::new(["PROJECT", "RESULT", "RESOURCES"]);
    for id in finished.graph.order() {
        let outcome = &finished.outcomes[id];
        let result = match (outcome, outcome.done().map(|done| &**done)) {
            (_, Some(Done::Absent)) => Text::styled(DIM, "no stack"),
            (_, Some(Done::Settled(_))) => Text::styled(GREEN, "up to date"),
            (Outcome::Done(_), _) => Text::styled(GREEN, if mode == Mode::Preview { "previewed" } else { "done" }),
            (Outcome::Failed, _) if failed_hooks.contains(&id) => Text::styled(RED, "deployed, but onSuccess failed"),
            (Outcome::Failed, _) => Text::styled(RED, "failed"),
            (Outcome::Blocked(by), _) => Text::styled(YELLOW, format!("waits for {}", finished.graph.name(*by))),
            (Outcome::NotStarted, _) => Text::styled(YELLOW, "not started"),
        };
        let summary =
            outcome.done().and_then(|done| done.passed()).map(|passed| display::summary(&passed.record, mode));
        table.row([finished.graph.name(id).into(), result, summary.unwrap_or_default()]);
    }
    ui::show(Text::from("\n").then(table).then("\n"));
}

#[derive(clap::Args)]
pub(super) struct StatusArgs {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    project: &'a str,
    needs: Vec<&'a str>,
    /// `None` if the project has no such stack.
    resource_count: Option<usize>,
    update_in_progress: bool,
    last_update: Option<LastUpdate>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LastUpdate {
    kind: String,
    result: purlin_state::Outcome,
    end_time: jiff::Timestamp,
}

impl StatusArgs {
    pub(super) async fn run(self, site: &Site) -> Result {
        let graph = site.saved_graph().await?;
        let mut statuses = Vec::new();
        for id in graph.order() {
            let mut status = Status { project: graph.name(id), needs: needs(&graph, id), ..Status::default() };
            if let Some(stack) = &site.stacks[id] {
                let last = stack.last_update().await?;
                status.last_update =
                    last.map(|Update { kind, result, end_time, .. }| LastUpdate { kind, result, end_time });
                let resources = stack.read().await?.snapshot.resources;
                status.resource_count =
                    Some(resources.iter().filter(|resource| !resource.urn.is_default_provider()).count());
                status.update_in_progress = !stack.backend.locks(&stack.id).await?.is_empty();
            }
            statuses.push(status);
        }
        if self.json {
            return ui::json(&statuses);
        }
        let mut table = Table::new(["PROJECT", "RESOURCES", "LAST RUN", "NEEDS"]);
        for status in &statuses {
            let count = status.resource_count.map_or("no stack".to_owned(), |count| count.to_string());
            table.row([status.project.to_owned(), count, status.last_run(), status.needs.join(", ")]);
        }
        ui::show(table);
        Ok(())
    }
}

impl Status<'_> {
    fn last_run(&self) -> String {
        match &self.last_update {
            _ if self.update_in_progress => "in progress".to_owned(),
            None => "never".to_owned(),
            Some(LastUpdate { kind, result, end_time }) => {
                let result = if *result == purlin_state::Outcome::Succeeded { "succeeded" } else { "failed" };
                format!("{kind} {result}, {}", end_time.strftime("%F %R UTC"))
            }
        }
    }
}

fn needs(graph: &Graph, project: ProjectId) -> Vec<&str> {
    graph.needs(project).map(|needed| graph.name(needed)).collect()
}

#[derive(clap::Args)]
pub(super) struct GraphArgs {
    /// How to print the graph
    #[arg(long, value_enum, default_value = "text")]
    format: GraphFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GraphFormat {
    Text,
    Dot,
    Mermaid,
}

impl GraphArgs {
    /// A project's name holds no quote or bracket, so it needs no escaping.
    pub(super) async fn run(self, site: &Site) -> Result {
        let graph = site.saved_graph().await?;
        let mut lines = Vec::new();
        for id in graph.order() {
            let (name, needed) = (graph.name(id), needs(&graph, id));
            match self.format {
                GraphFormat::Text if needed.is_empty() => lines.push(name.to_owned()),
                GraphFormat::Text => lines.push(format!("{name} needs {}", needed.join(", "))),
                GraphFormat::Dot => {
                    lines.push(format!("  \"{name}\";"));
                    lines.extend(needed.iter().map(|needed| format!("  \"{name}\" -> \"{needed}\";")));
                }
                GraphFormat::Mermaid => {
                    lines.push(format!("  p{id}[\"{name}\"]"));
                    lines.extend(graph.needs(id).map(|needed| format!("  p{id} --> p{needed}")));
                }
            }
        }
        let body = lines.join("\n");
        ui::data(&match self.format {
            GraphFormat::Text => body,
            GraphFormat::Dot => format!("digraph {{\n{body}\n}}"),
            GraphFormat::Mermaid => format!("flowchart BT\n{body}"),
        })
    }
}
