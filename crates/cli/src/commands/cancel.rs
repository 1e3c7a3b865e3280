//! `purlin cancel`.

use purlin_model::Diagnostic;

use crate::context::Context;
use crate::failure::Result;

/// Release the lock on a stack
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> Result {
    Err(Diagnostic::error("purlin does not support Pulumi's `cancel` command").into())
}
