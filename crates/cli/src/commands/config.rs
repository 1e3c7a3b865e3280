//! `purlin config`.

pub mod copy;
pub mod set;
pub mod show;

use std::path::PathBuf;

use purlin_model::{Diagnostic, nearest};
use purlin_project::{ConfigKey, ConfigPath, Project, Settings, StackFile};

use crate::context::Context;
use crate::failure::Result;
use crate::stack::{Stack, StackArg, Workspace};
use crate::ui;

/// Show or change a stack's configuration
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: show::ListArgs,
    #[command(flatten)]
    stack: StackArg,
    /// Use a sandbox stack, which is made if need be
    #[arg(long, global = true)]
    sandbox: bool,
    /// Use this file rather than Pulumi.<stack>.yaml
    #[arg(long, global = true, value_name = "FILE")]
    config_file: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    Get(show::GetArgs),
    Set(set::SetArgs),
    SetAll(set::SetAllArgs),
    /// Remove a value
    #[command(aliases = ["remove", "delete"])]
    Rm {
        key: String,
        #[command(flatten)]
        path: PathArg,
    },
    /// Remove several values
    #[command(aliases = ["remove-all", "delete-all"])]
    RmAll {
        #[arg(required = true)]
        keys: Vec<String>,
        #[command(flatten)]
        path: PathArg,
    },
    #[command(alias = "copy")]
    Cp(copy::CopyArgs),
    Refresh(copy::RefreshArgs),
}

/// The `--path` flag.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct PathArg {
    /// Read a key as a path into a map or a list, such as `tags.team` or `zones[0]`
    #[arg(long)]
    pub path: bool,
}

impl PathArg {
    pub fn parse(self, key: &str, project: &str) -> Result<ConfigPath, Diagnostic> {
        if self.path { ConfigPath::parse(key, project) } else { ConfigKey::parse(key, project).map(Into::into) }
    }
}

/// The stack whose config a command works on.
pub struct Target {
    pub project: Project,
    pub stack: Stack,
    pub file: StackFile,
}

impl Target {
    pub fn of(stack: Stack) -> Result<Self> {
        Ok(Self { project: stack.require_project()?.clone(), file: stack.file()?, stack })
    }

    /// The stack's settings, over those of its platform, over the project's defaults.
    fn settings(&self) -> Result<Settings, Diagnostic> {
        Ok(self.file.settings().clone().or(super::all::shared_settings(&self.project)?).or(self.project.defaults()))
    }

    fn not_found(&self, key: &str) -> Diagnostic {
        let keys: Vec<String> =
            self.settings().unwrap_or_default().0.keys().map(|key| key.short(&self.project.name)).collect();
        let mut error =
            Diagnostic::error(format!("configuration key '{key}' not found for stack '{}'", self.stack.name()));
        let is_inside = |set: &String| key.strip_prefix(set).is_some_and(|rest| rest.starts_with(['.', '[']));
        error.help = match keys.iter().find(|set| is_inside(set)) {
            Some(set) => Some(format!("`--path` looks inside a value; `purlin config get {set}` shows all of it")),
            None => nearest(key, keys.iter().map(String::as_str)).map(|key| format!("did you mean `{key}`?")),
        };
        error
    }

    /// Removing what is not set is no error, so that scripts can be run twice.
    fn remove(&mut self, keys: &[String], path: PathArg) -> Result {
        let paths = keys.iter().map(|key| path.parse(key, &self.project.name)).collect::<Result<Vec<_>, _>>()?;
        let absent = self.file.edit(|edit| Ok(paths.iter().filter(|path| !edit.remove(path)).collect::<Vec<_>>()))?;
        for path in absent {
            ui::diagnostic(&Diagnostic::warning(format!("stack '{}' does not set `{path}`", self.stack.name())));
        }
        Ok(())
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let workspace = Workspace::open(context)?;
    let stack = workspace.project_stack(args.stack.name(), args.sandbox).await?;
    let mut target = Target::of(stack.with_config_file(args.config_file))?;
    match args.command {
        None => args.list.run(&target).await,
        Some(Command::Get(get)) => get.run(&target, args.list).await,
        Some(Command::Set(set)) => {
            let assignment = set.assignment(&target.project.name)?;
            set::write(&mut target, &[assignment]).await
        }
        Some(Command::SetAll(set)) => {
            let assignments = set.assignments(&target.project.name)?;
            set::write(&mut target, &assignments).await
        }
        Some(Command::Rm { key, path }) => target.remove(&[key], path),
        Some(Command::RmAll { keys, path }) => target.remove(&keys, path),
        Some(Command::Cp(copy)) => copy.run(&target, &workspace).await,
        Some(Command::Refresh(refresh)) => refresh.run(target).await,
    }
}
