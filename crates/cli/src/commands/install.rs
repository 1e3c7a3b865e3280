//! `purlin install`.

use crate::context::Context;
use crate::failure::Result;
use crate::providers::plugin::notes;
use crate::run::program::Source;
use crate::stack::Workspace;
use crate::ui;

/// Install the packages that the program needs
#[derive(clap::Args)]
pub struct Args {
    /// Skip the program's packages
    #[arg(long)]
    no_dependencies: bool,
    /// Accepted for Pulumi's sake: a plugin is installed when a run first needs it
    #[arg(long, hide = true)]
    no_plugins: bool,
    /// Accepted for Pulumi's sake: the package manager always runs
    #[arg(long, hide = true)]
    reinstall: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let project = Workspace::open(context)?.require_project()?;
    let source = Source::new(&project, &context.home, None, context.verbose);
    if args.no_dependencies || source.is_yaml() {
        ui::note("There is nothing to install.");
        return Ok(());
    }
    source.launcher()?.install(&notes()).await?;
    ui::note("The program's packages are installed.");
    Ok(())
}
