//! `purlin stack history`.

use purlin_model::Crypter;
use purlin_project::Setting;
use purlin_project::document::Node;
use purlin_state::{Outcome, Page, Update};
use serde_json::{Map, json};

use super::time;
use crate::commands::config::show::Shown;
use crate::failure::Result;
use crate::stack::{Stack, state_crypter};
use crate::ui::text::{self, GREEN, RED, YELLOW};
use crate::ui::{self, Table, Text};

/// What Pulumi shows for a secret of a key that the stack no longer has.
const UNDECRYPTABLE: &str = "ERROR_UNABLE_TO_DECRYPT";

/// Show a stack's past runs, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, with each run's config
    #[arg(short, long)]
    json: bool,
    /// Show secret config in plain text
    #[arg(long)]
    show_secrets: bool,
    /// Show dates, not how long ago
    #[arg(long)]
    full_dates: bool,
    /// How many runs to show; 0 shows all
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    page_size: usize,
    /// Which page of runs to show
    #[arg(long, default_value_t = 1, value_name = "NUMBER")]
    page: usize,
}

pub async fn run(args: Args, stack: &Stack) -> Result {
    let updates = stack.backend.history(&stack.id, Page { size: args.page_size, number: args.page }).await?;
    if args.json {
        return print_json(&updates, stack, args.show_secrets).await;
    }
    if updates.is_empty() {
        ui::show(if args.page > 1 { "No runs on this page" } else { "Stack has never been updated" });
        return Ok(());
    }
    let mut table = Table::new(["VERSION", "KIND", "RESULT", "STARTED", "TOOK", "CHANGES", "MESSAGE"]);
    updates.iter().for_each(|update| table.row(row(update, args.full_dates)));
    ui::show(table);
    Ok(())
}

fn row(update: &Update, full_dates: bool) -> [Text; 7] {
    let result = match update.result {
        Outcome::Succeeded => Text::styled(GREEN, "succeeded"),
        Outcome::Failed => Text::styled(RED, "failed"),
        Outcome::InProgress => Text::styled(YELLOW, "unfinished"),
    };
    let started = if full_dates { format!("{:.0}", update.start_time) } else { time::ago(update.start_time) };
    let took = update.end_time.duration_since(update.start_time).try_into().map(text::duration).unwrap_or_default();
    let changes: Vec<_> = update.resource_changes.iter().map(|(step, count)| format!("{count} {step}")).collect();
    [
        update.version.to_string().into(),
        update.kind.as_str().into(),
        result,
        started.into(),
        took.into(),
        changes.join(", ").into(),
        update.message.lines().next().unwrap_or_default().into(),
    ]
}

async fn print_json(updates: &[Update], stack: &Stack, show_secrets: bool) -> Result {
    let has_secrets =
        updates.iter().flat_map(|update| update.config.values()).any(|value| Setting::recorded(value).is_secret());
    let crypter = if show_secrets && has_secrets { Some(config_crypter(stack).await?) } else { None };
    let mut runs = Vec::new();
    for update in updates {
        let mut config = Map::new();
        for (key, value) in &update.config {
            config.insert(key.clone(), json!(shown(&Setting::recorded(value), crypter.as_deref()).await));
        }
        runs.push(json!({
            "version": update.version,
            "kind": update.kind,
            "startTime": time::exact(update.start_time),
            "message": update.message,
            "environment": update.environment,
            "config": config,
            "result": update.result,
            "endTime": time::exact(update.end_time),
            "resourceChanges": update.resource_changes,
        }));
    }
    ui::json(&runs)
}

/// The key of the stack's config, unlocked, so that a wrong passphrase is an error and not a page of placeholders.
async fn config_crypter(stack: &Stack) -> Result<std::sync::Arc<dyn Crypter>> {
    let crypter = match stack.project {
        Some(_) => stack.config_key(&stack.file()?).await?,
        None => state_crypter(&stack.read().await?)?,
    };
    crypter.unlock().await?;
    Ok(crypter)
}

async fn shown(setting: &Setting, crypter: Option<&dyn Crypter>) -> Shown {
    let value = match crypter {
        Some(crypter) => Some(setting.revealed(crypter).await.unwrap_or_else(|_| Node::string(UNDECRYPTABLE))),
        None => Some(setting.value.clone()).filter(|_| !setting.is_secret()),
    };
    Shown::new(setting, value.as_ref())
}
