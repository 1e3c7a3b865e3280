//! `purlin fleet`.

use purlin_model::Diagnostic;

use crate::context::Context;
use crate::failure::Result;

/// Manage sets of virtual machines
#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _context: &Context) -> Result {
    Err(Diagnostic::error("purlin does not support Pulumi's `fleet` command").into())
}
