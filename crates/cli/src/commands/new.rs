//! `purlin new`.

use purlin_model::Diagnostic;

use crate::context::Context;
use crate::failure::Result;

/// Create a project from a template
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> Result {
    Err(Diagnostic::error("purlin does not support Pulumi's `new` command").into())
}
