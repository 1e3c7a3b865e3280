//! `purlin shim`.

use std::io::ErrorKind;
use std::path::PathBuf;

use purlin_model::Diagnostic;

use crate::failure::Result;
use crate::{shim, ui};

/// Make a `pulumi` link to purlin, for the Automation API and for scripts
#[derive(clap::Args)]
pub struct Args {
    /// The folder for the link, which should come first on PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: Args) -> Result {
    let folder = args.folder.display();
    let link = shim::install(&args.folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists if args.folder.is_dir() => {
            Diagnostic::error(format!("{folder} already has another `pulumi`"))
                .with_help("remove it, or choose a folder that comes earlier on PATH")
        }
        _ => Diagnostic::error(format!("cannot make a link in {folder}")).caused_by(&error),
    })?;
    ui::note(format!("{} now runs purlin. Put its folder first on PATH.", link.display()));
    Ok(())
}
