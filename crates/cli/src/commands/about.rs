//! `purlin about`.

use std::env::consts::{ARCH, OS};

use purlin_model::Diagnostic;
use purlin_runtime::PULUMI_VERSION;
use serde_json::{Value as Json, json};

use crate::context::Context;
use crate::failure::Result;
use crate::stack::{StackArg, Workspace};
use crate::ui::text::BOLD;
use crate::ui::{self, Table, Text};

/// Describe purlin, the project and the stack, as for a bug report
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stack: StackArg,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let mut about = json!({
        "cliVersion": env!("CARGO_PKG_VERSION"),
        "pulumiVersion": PULUMI_VERSION.to_string(),
        "host": { "os": OS, "arch": ARCH },
    });
    // This is what people run when something is wrong, so it shows whatever it can.
    let problem = add_workspace(&mut about, &args, context).await.err();
    if args.json {
        about["errors"] = problem.iter().map(|problem| problem.message.clone()).collect();
        return ui::json(&about);
    }
    ui::show(table(&about));
    if let Some(mut problem) = problem {
        problem.severity = purlin_model::Severity::Warning;
        ui::diagnostic(&problem);
    }
    Ok(())
}

async fn add_workspace(about: &mut Json, args: &Args, context: &Context) -> Result<(), Diagnostic> {
    let workspace = Workspace::open(context)?;
    if let Some(project) = &workspace.project {
        about["project"] = json!({ "name": project.name, "path": project.path().to_string_lossy() });
        about["runtime"] = json!({ "language": project.runtime.name });
    }
    about["backend"] = json!({ "url": workspace.url()?, "user": purlin_state::user_name() });
    if args.stack.name().is_none() && workspace.selected().is_none() {
        return Ok(());
    }
    let stack = workspace.stack(args.stack.name()).await?;
    let state = stack.read().await?;
    let entry = |urn: &purlin_model::Urn| json!({ "type": urn.type_name(), "urn": urn.as_str() });
    about["currentStack"] = json!({
        "name": stack.name(),
        "fullyQualifiedName": stack.id.to_string(),
        "sandbox": state.is_sandbox(),
        "providers": state.meta.providers,
        "resources": state.snapshot.resources.iter().map(|resource| entry(&resource.urn)).collect::<Json>(),
        "pendingOps": state.snapshot.pending.iter().map(|operation| entry(&operation.resource.urn)).collect::<Json>(),
    });
    Ok(())
}

fn table(about: &Json) -> Table {
    let text = |pointer| about.pointer(pointer).and_then(Json::as_str).map(str::to_owned);
    let count = |pointer| about.pointer(pointer).and_then(Json::as_array).map(|items| items.len().to_string());
    let providers = about.pointer("/currentStack/providers").and_then(Json::as_object).into_iter().flatten();
    let providers = providers.map(|(package, choice)| format!("{package} ({})", choice.as_str().unwrap_or_default()));
    let rows = [
        ("Version", text("/cliVersion")),
        ("Stands in for", Some(format!("Pulumi {PULUMI_VERSION}"))),
        ("Host", Some(format!("{OS} {ARCH}"))),
        ("Project", text("/project/path")),
        ("Runtime", text("/runtime/language")),
        ("Backend", text("/backend/url")),
        ("User", text("/backend/user")),
        ("Stack", text("/currentStack/fullyQualifiedName")),
        ("Sandbox", (about["currentStack"]["sandbox"] == true).then(|| "yes".to_owned())),
        ("Resources", count("/currentStack/resources")),
        ("Unfinished steps", count("/currentStack/pendingOps").filter(|count| count != "0")),
        ("Providers", providers.reduce(|list, provider| format!("{list}, {provider}"))),
    ];
    let mut table = Table::default();
    for (label, value) in rows.into_iter().filter_map(|(label, value)| Some((label, value?))) {
        table.row([Text::styled(BOLD, label), value.into()]);
    }
    table
}
