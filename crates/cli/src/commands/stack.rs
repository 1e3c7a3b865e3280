//! `purlin stack`.

use purlin_model::Diagnostic;

use crate::context::Context;
use crate::failure::Result;

/// Manage stacks, and show their outputs
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> Result {
    Err(Diagnostic::error("purlin does not support Pulumi's `stack` command").into())
}
