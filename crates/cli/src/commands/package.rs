//! `purlin package`.

use purlin_model::Diagnostic;

use crate::context::Context;
use crate::failure::Result;

/// Work with provider packages
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> Result {
    Err(Diagnostic::error("purlin does not support Pulumi's `package` command").into())
}
