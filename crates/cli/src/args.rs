//! The command line as a whole, and the flags that every command takes.

use std::path::PathBuf;

use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::failure::{Failure, Result};
use crate::ui::ColorChoice;
use crate::unsupported;

/// Deploys Pulumi programs, unchanged.
#[derive(Parser)]
#[command(name = "purlin", version, max_term_width = 110)]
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
    #[arg(long, global = true, overrides_with = "non_interactive")]
    pub non_interactive: bool,
    /// Show stack names as organization/project/stack
    #[arg(short = 'Q', long, global = true)]
    pub fully_qualify_stack_names: bool,
    /// Show debug messages at any level above 0
    #[arg(short, long, global = true, value_name = "LEVEL", default_value_t = 0, hide_default_value = true)]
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
        let error = match Self::try_parse() {
            Ok(cli) => return Ok(Some(cli)),
            Err(error) => error,
        };
        let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        if let Some(refusal) = unsupported::explain(&error, &Self::command(), &words) {
            return Err(refusal.into());
        }
        let _ = error.print();
        if error.use_stderr() { Err(Failure::Usage) } else { Ok(None) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }
}
