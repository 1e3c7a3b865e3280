//! `purlin stack output`.

use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Diagnostic, Properties, nearest};
use purlin_state::State;
use serde_json::{Map, Value as Json};

use crate::failure::Result;
use crate::stack::{Stack, state_crypter};
use crate::ui::text::BOLD;
use crate::ui::{self, Table, Text};

/// Show a stack's outputs, or one of them
#[derive(clap::Args)]
pub struct Args {
    /// The one output to print, with nothing around it
    name: Option<String>,
    /// Print JSON
    #[arg(short, long, conflicts_with = "shell")]
    json: bool,
    /// Print assignments for a POSIX shell
    #[arg(long)]
    shell: bool,
    /// Show secrets in plain text
    #[arg(long)]
    show_secrets: bool,
}

/// Outputs as ordinary JSON.
pub type Outputs = Map<String, Json>;

pub async fn run(args: Args, stack: &Stack) -> Result {
    let state = stack.read().await?;
    let outputs = plain(&state, wanted(&state, args.name.as_deref())?, args.show_secrets).await?;
    match args.name.as_ref().and_then(|name| outputs.get(name)) {
        _ if args.shell => {
            outputs.iter().map(assignment).collect::<Result<Vec<_>>>()?.iter().try_for_each(|line| ui::data(line))
        }
        Some(value) if args.json => ui::json(value),
        Some(value) => ui::data(&text(value)),
        None if args.json => ui::json(&outputs),
        None => {
            show(&outputs, args.show_secrets);
            Ok(())
        }
    }
}

/// All the outputs, or the named one alone.
pub fn wanted(state: &State, name: Option<&str>) -> Result<Properties> {
    let mut outputs = state.snapshot.outputs().cloned().unwrap_or_default();
    let Some(name) = name else { return Ok(outputs) };
    if let Some(output) = outputs.remove_entry(name) {
        return Ok(Properties::from([output]));
    }
    let help = match nearest(name, outputs.keys().map(String::as_str)) {
        Some(similar) => format!("did you mean '{similar}'?"),
        None if outputs.is_empty() => "the stack has no outputs; `purlin up` records them".to_owned(),
        None => format!("its outputs are {}", outputs.keys().cloned().collect::<Vec<_>>().join(", ")),
    };
    Err(Diagnostic::error(format!("current stack does not have output property '{name}'")).with_help(help).into())
}

/// The key is asked for only if a secret is to be shown.
pub async fn plain(state: &State, mut outputs: Properties, show_secrets: bool) -> Result<Outputs> {
    if show_secrets && outputs.values().any(|value| value.contains_secret()) {
        let cipher = state_crypter(state)?.unlock().await?;
        outputs.values_mut().try_for_each(|value| value.unseal(cipher.as_ref()))?;
    }
    let secrets = if show_secrets { Secrets::Shown } else { Secrets::Masked };
    Ok(outputs.into_iter().map(|(name, value)| (name, to_plain(&value, secrets))).collect())
}

pub(super) fn show(outputs: &Outputs, show_secrets: bool) {
    ui::show(Text::styled(BOLD, format!("Current stack outputs ({}):", outputs.len())));
    if outputs.is_empty() {
        return ui::show("    No output values currently in this stack");
    }
    let mut table = Table::new(["    OUTPUT", "VALUE"]);
    for (name, value) in outputs {
        table.row([format!("    {name}"), text(value)]);
    }
    ui::show(table);
    if !show_secrets && outputs.values().any(|value| value.to_string().contains("\"[secret]\"")) {
        ui::note("Pass `--show-secrets` to see the secret ones.");
    }
}

/// A string as it is, and anything else as JSON.
fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The result is meant for `eval`, so a name that is not a variable's is refused rather than run.
fn assignment((name, value): (&String, &Json)) -> Result<String> {
    let is_variable = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    match shlex::try_quote(&text(value)) {
        Ok(quoted) if is_variable => Ok(format!("{name}={quoted}")),
        _ => Err(Diagnostic::error(format!("the output '{name}' cannot be a shell variable"))
            .with_help("use `--json`, or name the output that you need")
            .into()),
    }
}
