//! `purlin stack export`.

use std::io::Write;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use purlin_model::Diagnostic;

use crate::failure::Result;
use crate::stack::{Stack, state_crypter};
use crate::ui;

/// Print a stack's state as JSON
///
/// This works on a state that fails its integrity check, so that it can be mended and imported.
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Put secrets in plain text
    #[arg(long)]
    show_secrets: bool,
    #[arg(long, hide = true)]
    version: Option<String>,
}

pub async fn run(args: Args, stack: &Stack) -> Result {
    if args.version.is_some() {
        return Err(Diagnostic::error("purlin does not support Pulumi's `stack export --version`")
            .with_help(
                "each run's checkpoint is in the backend's `.pulumi/history` folder, and `stack import` reads it",
            )
            .into());
    }
    let reading = stack.backend.salvage(&stack.id).await?;
    reading.warnings.iter().for_each(ui::diagnostic);
    let state = reading.state;
    let document = if args.show_secrets && state.has_secrets() {
        state.export_with_secrets(state_crypter(&state)?.as_ref()).await?
    } else {
        state.export()?
    };
    match &args.file {
        None => ui::data(&document),
        Some(path) => Ok(write_privately(path, &document)
            .map_err(|error| Diagnostic::error("cannot write the export").caused_by(&error))?),
    }
}

fn write_privately(path: &Path, document: &str) -> std::io::Result<()> {
    let mut file = fs_err::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    writeln!(file, "{document}")
}
