//! `purlin sandbox`.

use std::path::PathBuf;

use purlin_model::Diagnostic;
use purlin_sandbox::{Error, Part, Running, Sandbox, Status};
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::stack::sandbox::{explain, open};
use crate::ui::{self, Table};

/// Manage the simulated clouds
///
/// Each part starts when a sandbox stack first needs it, listens on loopback, and runs until it is stopped.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start parts in the background
    Start(Parts),
    /// Show which parts are running
    Status {
        /// Print JSON
        #[arg(short, long)]
        json: bool,
    },
    /// Stop parts. Azure and Kubernetes keep their data
    Stop(Parts),
    /// Discard the data of parts. The stacks that used them are emptied on their next run
    Reset(Parts),
    /// Print the variables that point other clients at the running parts, for `eval`
    Env {
        /// Print one JSON object
        #[arg(short, long)]
        json: bool,
    },
    /// Be a part's background process
    #[command(hide = true)]
    Serve { part: Part, folder: PathBuf },
}

#[derive(clap::Args)]
struct Parts {
    /// azure, aws or kubernetes; all of them by default
    #[arg(value_name = "PART")]
    named: Vec<Part>,
}

impl Parts {
    fn or_all(&self) -> Vec<Part> {
        if self.named.is_empty() { Part::ALL.into() } else { self.named.clone() }
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let sandbox = open(&context.home)?;
    match args.command {
        Command::Start(parts) => start(&sandbox, &parts).await,
        Command::Status { json } => status(&sandbox, json),
        Command::Stop(parts) => stop(&sandbox, &parts).await,
        Command::Reset(parts) => reset(&sandbox, &parts).await,
        Command::Env { json } => env(&sandbox, json),
        Command::Serve { part, folder } => Ok(purlin_sandbox::serve(part, &folder).await.map_err(explain)?),
    }
}

/// A part that was not asked for by name is passed over, with a warning, if its program is not installed.
async fn start(sandbox: &Sandbox, parts: &Parts) -> Result {
    for part in parts.or_all() {
        match start_part(sandbox, part).await {
            Ok(running) => ui::note(format!("The sandbox's {part} part is running at {}", running.endpoint)),
            Err(error @ Error::MissingProgram { .. }) if parts.named.is_empty() => {
                let mut warning = explain(error);
                warning.severity = purlin_model::Severity::Warning;
                ui::diagnostic(&warning);
            }
            Err(error) => return Err(explain(error).into()),
        }
    }
    Ok(())
}

/// The default cluster's control plane would otherwise wait for its first request.
async fn start_part(sandbox: &Sandbox, part: Part) -> Result<Running, Error> {
    if part == Part::Kubernetes {
        sandbox.cluster(None).await?;
    }
    sandbox.start(part).await
}

async fn stop(sandbox: &Sandbox, parts: &Parts) -> Result {
    let mut any = false;
    for part in parts.or_all() {
        if sandbox.stop(part).await.map_err(explain)? {
            ui::note(format!("Stopped the sandbox's {part} part."));
            any = true;
        }
    }
    if !any {
        ui::note("Nothing was running.");
    }
    Ok(())
}

async fn reset(sandbox: &Sandbox, parts: &Parts) -> Result {
    for part in parts.or_all() {
        sandbox.reset(part).await.map_err(explain)?;
        ui::note(format!("The sandbox's {part} part is empty."));
    }
    Ok(())
}

fn status(sandbox: &Sandbox, as_json: bool) -> Result {
    let mut table = Table::new(["PART", "STATE", "ENDPOINT", "PID"]);
    let mut list = Vec::new();
    for part in Part::ALL {
        let (state, running) = match sandbox.status(part).map_err(explain)? {
            Status::Running(running) => ("running", Some(running)),
            Status::Starting => ("starting", None),
            Status::Stopped(_) => ("stopped", None),
        };
        let (endpoint, pid) = running.map(|running| (running.endpoint, running.pid)).unzip();
        let mut entry = json!({"part": part, "state": state, "endpoint": endpoint, "pid": pid});
        let pid = pid.map(|pid| pid.to_string());
        table.row([part.name(), state, endpoint.as_deref().unwrap_or("-"), pid.as_deref().unwrap_or("-")]);
        if part == Part::Kubernetes {
            let clusters = sandbox.clusters().map_err(explain)?;
            for cluster in &clusters {
                table.row([&format!("  {} ({})", cluster.name, cluster.owner), "", &cluster.server()]);
            }
            let shown = clusters.iter().map(|it| json!({"name": it.name, "cloud": it.owner, "endpoint": it.server()}));
            entry["clusters"] = shown.collect();
        }
        list.push(entry);
    }
    if as_json {
        return ui::json(&list);
    }
    ui::show(table);
    Ok(())
}

fn env(sandbox: &Sandbox, as_json: bool) -> Result {
    let variables = sandbox.env().map_err(explain)?;
    if variables.is_empty() {
        let help = "start one with `purlin sandbox start`";
        ui::diagnostic(&Diagnostic::warning("no part of the sandbox is running").with_help(help));
    }
    if as_json {
        return ui::json(&variables);
    }
    for (name, value) in &variables {
        let quoted =
            shlex::try_quote(value).map_err(|error| Diagnostic::error(format!("cannot quote {name}: {error}")))?;
        ui::data(&format!("export {name}={quoted}"))?;
    }
    Ok(())
}
