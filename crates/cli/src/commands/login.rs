//! `purlin login`.

use purlin_model::Diagnostic;

use crate::context::Context;
use crate::failure::Result;

/// Choose where state is kept
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> Result {
    Err(Diagnostic::error("purlin does not support Pulumi's `login` command").into())
}
