//! The flags that `preview`, `up`, `refresh`, `destroy` and `import` share.

use std::path::PathBuf;

use purlin_engine::{Named, OnError, Selection, UrnPattern};
use purlin_model::json::Secrets;
use purlin_model::{Diagnostic, Result};

use super::Stages;
use crate::context::Context;
use crate::display::{self, Detail, Format};
use crate::stack::StackArg;
use crate::ui;
use crate::variables::is_on;

/// Steps spend their time waiting for a cloud, so the number of cores has no bearing on this.
const DEFAULT_PARALLEL: usize = 64;

/// Which stack to run on, and with what settings.
#[derive(clap::Args, Default)]
pub struct RunArgs {
    #[command(flatten)]
    pub stack: StackArg,
    /// Rehearse on simulated clouds, in a sandbox stack that is made if need be
    #[arg(long)]
    pub sandbox: bool,
    /// Set a value in the stack's config first
    #[arg(short, long, value_name = "KEY=VALUE")]
    pub config: Vec<String>,
    /// Read each --config key as a path into a map or a list
    #[arg(long)]
    pub config_path: bool,
    /// Use this file rather than Pulumi.<stack>.yaml
    #[arg(long, value_name = "FILE")]
    pub config_file: Option<PathBuf>,
    /// Do not check the config against the project's declarations
    #[arg(long)]
    pub skip_config_validation: bool,
    /// Accepted for Pulumi's sake: a plugin is installed only when it is needed
    #[arg(long, hide = true)]
    skip_plugin_pre_install: bool,
    /// A message for the stack's history
    #[arg(short, long)]
    pub message: Option<String>,
    /// How many steps may run at once
    #[arg(short, long, value_name = "N", env = "PULUMI_PARALLEL", hide_env_values = true, default_value_t = DEFAULT_PARALLEL)]
    #[arg(value_parser = steps_at_once)]
    parallel: usize,
    /// The address of an Automation API caller's inline program
    #[arg(long, hide = true)]
    pub client: Option<String>,
    #[arg(long, hide = true)]
    pub exec_kind: Option<String>,
    #[arg(long, hide = true)]
    pub exec_agent: Option<String>,
    #[command(flatten)]
    pub display: DisplayArgs,
}

impl RunArgs {
    /// What a command line with only `--message` and `--diff` gives.
    pub fn plain(message: Option<String>, diff: bool) -> Self {
        let display = DisplayArgs { diff, ..DisplayArgs::default() };
        Self { message, display, parallel: DEFAULT_PARALLEL, ..Self::default() }
    }

    /// As in Pulumi, 0 means that steps run one at a time.
    pub fn parallel(&self) -> usize {
        self.parallel.clamp(1, usize::from(u16::MAX))
    }
}

/// The text is empty if the variable is.
fn steps_at_once(text: &str) -> Result<usize, std::num::ParseIntError> {
    if text.is_empty() { Ok(DEFAULT_PARALLEL) } else { text.parse() }
}

/// What is shown.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Display")]
pub struct DisplayArgs {
    /// Show every diff in full, with the properties of what is created and deleted
    #[arg(long, alias = "show-full-output")]
    pub diff: bool,
    /// Print Pulumi's JSON: a document for `preview`, and otherwise an engine event on each line
    #[arg(short, long)]
    pub json: bool,
    /// Also write engine events to this file
    #[arg(long, value_name = "FILE")]
    pub event_log: Option<String>,
    /// Show the stack's config
    #[arg(long)]
    show_config: bool,
    /// Show resources that do not change
    #[arg(long, alias = "show-reads")]
    show_sames: bool,
    /// Show secrets in plain text
    #[arg(long)]
    show_secrets: bool,
    /// Show whole URNs in place of types
    #[arg(long)]
    urns: bool,
    /// Do not show the stack's outputs
    #[arg(long)]
    suppress_outputs: bool,
    /// Show only steps that have ended
    #[arg(long)]
    suppress_progress: bool,
    /// Show the debug messages of the program and the providers
    #[arg(short, long)]
    debug: bool,
    /// Accepted for Pulumi's sake: every replacement says in which order its steps come
    #[arg(long, hide = true)]
    show_replacement_steps: bool,
    /// Accepted for Pulumi's sake: there is no permalink
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    suppress_permalink: Option<Option<String>>,
}

impl DisplayArgs {
    pub fn options(&self, context: &Context, format: Format) -> display::Options {
        let secrets = if self.show_secrets { Secrets::Shown } else { Secrets::Masked };
        let columns = crate::ui::live_size().map(|(_, columns)| columns);
        display::Options {
            format,
            detail: Detail { full: self.diff, sames: self.show_sames, urns: self.urns, secrets, columns },
            config: self.show_config,
            outputs: !self.suppress_outputs,
            progress: !self.suppress_progress,
            debug: self.debug || context.verbose,
            diagnostics_on_stdout: is_on("PULUMI_AUTOMATION_API"),
        }
    }
}

/// Whether there is a preview and a question before anything changes.
#[derive(clap::Args)]
pub struct ConfirmArgs {
    /// Go ahead after the preview without asking
    #[arg(short, long)]
    yes: bool,
    /// Go ahead with no preview and no question
    #[arg(short = 'f', long)]
    skip_preview: bool,
}

impl ConfirmArgs {
    /// Fails at once if a question would be needed and there is no one to ask.
    pub fn stages(&self, preview_only: bool) -> Result<Stages> {
        match (preview_only, self.skip_preview) {
            (true, true) => Err(Diagnostic::error("`--preview-only` and `--skip-preview` leave nothing to do")),
            (true, false) => Ok(Stages::Preview),
            (false, true) => Ok(Stages::Apply),
            _ if self.yes || is_on("PULUMI_SKIP_CONFIRMATIONS") => Ok(Stages::PreviewAndApply),
            _ if ui::is_interactive() => Ok(Stages::PreviewAskAndApply),
            _ => Err(Diagnostic::error("there is no terminal on which to confirm the changes")
                .with_help("pass `--yes` to go ahead without being asked")),
        }
    }
}

/// The `--refresh` flag.
#[derive(clap::Args)]
pub struct RefreshArg {
    /// Read every resource first, so that changes made elsewhere are seen
    #[arg(short, long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub refresh: Option<bool>,
}

/// The `--continue-on-error` flag.
#[derive(clap::Args)]
pub struct OnErrorArg {
    /// After a failure, go on with whatever does not depend on it
    #[arg(long)]
    continue_on_error: bool,
}

impl OnErrorArg {
    pub fn choice(&self) -> OnError {
        if self.continue_on_error || is_on("PULUMI_CONTINUE_ON_ERROR") { OnError::Continue } else { OnError::Stop }
    }
}

/// Which resources may change.
#[derive(clap::Args)]
#[command(next_help_heading = "Choosing resources")]
pub struct TargetArgs {
    /// Touch only this resource; `*` and `**` are wildcards
    #[arg(short, long, value_name = "URN", conflicts_with = "exclude")]
    pub target: Vec<UrnPattern>,
    /// Also touch whatever depends on a target
    #[arg(long)]
    target_dependents: bool,
    /// Leave this resource alone; `*` and `**` are wildcards
    #[arg(short = 'x', long, value_name = "URN")]
    exclude: Vec<UrnPattern>,
    /// Also leave alone whatever depends on an excluded resource
    #[arg(long)]
    exclude_dependents: bool,
}

impl TargetArgs {
    pub fn selection(self) -> Selection {
        match (self.target.is_empty(), self.exclude.is_empty()) {
            (false, _) => Selection::Only(Named { patterns: self.target, with_dependents: self.target_dependents }),
            (_, false) => Selection::Except(Named { patterns: self.exclude, with_dependents: self.exclude_dependents }),
            (true, true) => Selection::All,
        }
    }
}

/// What `preview` and `up` share.
#[derive(clap::Args)]
pub struct UpdateArgs {
    #[command(flatten)]
    pub refresh: RefreshArg,
    /// Fail if any resource would change
    #[arg(long)]
    pub expect_no_changes: bool,
    /// Accepted for Pulumi's sake: an update always runs the program
    #[arg(long, hide = true)]
    run_program: bool,
    #[command(flatten)]
    targets: TargetArgs,
    /// Replace this resource even if it has not changed
    #[arg(long, value_name = "URN")]
    replace: Vec<UrnPattern>,
    /// The same as --target and --replace together
    #[arg(long, value_name = "URN", conflicts_with = "exclude")]
    target_replace: Vec<UrnPattern>,
}

impl UpdateArgs {
    pub fn options(mut self) -> purlin_engine::Options {
        self.targets.target.extend(self.target_replace.iter().cloned());
        self.replace.extend(self.target_replace);
        purlin_engine::Options { selection: self.targets.selection(), replace: self.replace, ..Default::default() }
    }
}
