//! The command line as a whole, and the flags that every command takes.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::failure::{Failure, Result};
use crate::ui::ColorChoice;
use crate::unsupported;

/// Deploys Pulumi programs, unchanged.
#[derive(Parser)]
#[command(name = "purlin", version, max_term_width = 110, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: GlobalArgs,
}

/// Flags that may come before or after any subcommand.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// Run as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// When to use colour
    #[arg(long, global = true, value_enum, default_value_t, value_name = "WHEN")]
    pub color: ColorChoice,
    /// Never ask a question
    #[arg(long, global = true)]
    pub non_interactive: bool,
    /// Show stack names as organization/project/stack
    #[arg(short = 'Q', long, global = true)]
    pub fully_qualify_stack_names: bool,
    /// Show debug messages at any level above 0
    #[arg(short, long, global = true, value_name = "LEVEL", default_value_t = 0, hide_default_value = true)]
    #[arg(num_args = 0..=1, default_missing_value = "1")]
    pub verbose: u8,
    /// Accepted for Pulumi's sake: messages always go to standard error
    #[arg(long, global = true, hide = true)]
    logtostderr: bool,
    /// Accepted for Pulumi's sake: what programs and plugins log is always passed on
    #[arg(long, global = true, hide = true)]
    logflow: bool,
    /// Accepted for Pulumi's sake: there are no emoji to switch
    #[arg(short, long, global = true, hide = true, num_args = 0..=1, require_equals = true)]
    emoji: Option<Option<bool>>,
}

impl Cli {
    /// Parses this process's arguments. `None` means that help or the version was asked for, and printed.
    pub fn from_command_line() -> Result<Option<Self>> {
        let words = without_switch_values(Self::command(), std::env::args_os());
        let error = match Self::try_parse_from(&words) {
            Ok(cli) => return Ok(Some(cli)),
            Err(error) => error,
        };
        let words: Vec<String> = words.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        if let Some(refusal) = unsupported::explain(&error, &Self::command(), &words) {
            return Err(refusal.into());
        }
        let _ = error.print();
        if error.use_stderr() { Err(Failure::Usage) } else { Ok(None) }
    }
}

/// Pulumi's switches also take a value, and the last word counts: `--yes=true` becomes `--yes`, and `--yes=false` is
/// dropped along with any `--yes` or `-y` before it.
fn without_switch_values(root: clap::Command, mut words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut path = vec![&root];
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default();
        if text == "--" {
            kept.push(word);
            kept.extend(words);
            break;
        }
        path.extend(path.last().and_then(|command| command.find_subcommand(text)));
        let (long, value) = text.split_once('=').unwrap_or_default();
        let is_named = |arg: &&clap::Arg| arg.get_long().is_some_and(|name| long.strip_prefix("--") == Some(name));
        let switch = path.iter().flat_map(|command| command.get_arguments()).find(is_named);
        match switch.filter(|arg| matches!(arg.get_action(), clap::ArgAction::SetTrue)) {
            Some(_) if value.eq_ignore_ascii_case("true") => kept.push(long.into()),
            Some(switch) if value.eq_ignore_ascii_case("false") => {
                let short = switch.get_short().map(|letter| format!("-{letter}"));
                kept.retain(|earlier: &OsString| earlier != long && short.as_deref().is_none_or(|it| earlier != it));
            }
            _ => kept.push(word),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }

    #[test]
    fn switches_take_true_and_false() {
        let line = "purlin destroy --yes=True --run-program=false --refresh=false --message=true -- --yes=true";
        let words = without_switch_values(Cli::command(), line.split(' ').map(OsString::from));
        assert_eq!(words.join(" ".as_ref()), "purlin destroy --yes --refresh=false --message=true -- --yes=true");
    }

    #[test]
    fn false_takes_back_an_earlier_switch() {
        let line = "purlin up --yes -y --diff=false --skip-preview=true --yes=false --skip-preview=false --diff";
        let words = without_switch_values(Cli::command(), line.split(' ').map(OsString::from));
        assert_eq!(words.join(" ".as_ref()), "purlin up --diff");
    }
}
