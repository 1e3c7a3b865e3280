//! `purlin state`.

use purlin_model::Diagnostic;

use crate::context::Context;
use crate::failure::Result;

/// Edit a stack's state
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> Result {
    Err(Diagnostic::error("purlin does not support Pulumi's `state` command").into())
}
