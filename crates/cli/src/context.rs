//! Where a command runs.

use std::env;
use std::path::PathBuf;

use purlin_model::Diagnostic;

use crate::args::GlobalArgs;
use crate::failure::Result;
use crate::variables;

/// What every command is given.
#[derive(Clone, Debug)]
pub struct Context {
    /// The absolute working folder, after `-C`. It is the process's too, so relative paths need no joining.
    pub cwd: PathBuf,
    /// `PULUMI_HOME`, or `~/.pulumi`, made absolute. It may not exist yet.
    pub home: PathBuf,
    /// Whether stack names are shown with their organization and project.
    pub qualify_stack_names: bool,
    /// Whether debug messages are shown.
    pub verbose: bool,
}

impl Context {
    /// Applies the global flags.
    pub fn new(args: &GlobalArgs) -> Result<Self> {
        let home = pulumi_home()?;
        if let Some(folder) = &args.cwd {
            env::set_current_dir(folder)
                .map_err(|error| Diagnostic::error(format!("cannot change to `{}`: {error}", folder.display())))?;
        }
        let cwd = env::current_dir()
            .map_err(|error| Diagnostic::error(format!("cannot read the working folder: {error}")))?;
        variables::start_paths_at(&cwd);
        Ok(Self { cwd, home, qualify_stack_names: args.fully_qualify_stack_names, verbose: args.verbose > 0 })
    }
}

fn pulumi_home() -> Result<PathBuf> {
    let chosen = variables::path("PULUMI_HOME");
    let home =
        chosen.or_else(|| Some(env::home_dir()?.join(".pulumi"))).and_then(|home| std::path::absolute(home).ok());
    home.ok_or_else(|| Diagnostic::error("cannot find your home folder").with_help("set PULUMI_HOME").into())
}
