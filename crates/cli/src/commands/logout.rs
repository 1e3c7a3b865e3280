//! `purlin logout`.

use purlin_model::Diagnostic;

use super::login::BackendArg;
use crate::context::Context;
use crate::failure::Result;
use crate::{backend, ui};

/// Forget a login. No state is removed
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    backend: BackendArg,
    /// Forget every login but those to Pulumi Cloud
    #[arg(long, conflicts_with = "BackendArg")]
    all: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    if args.all {
        backend::login::forget(context, |_| true)?;
        ui::note("Logged out of every folder and bucket");
        return Ok(());
    }
    match args.backend.named(context)?.or(backend::login::current(context)?) {
        None => ui::note("Not logged in"),
        Some(url) if backend::is_hosted(&url) => {
            let refusal = Diagnostic::error(format!("purlin leaves the login to Pulumi Cloud ({url}) as it is"));
            return Err(refusal.with_help("`pulumi logout` ends it").into());
        }
        Some(url) => {
            backend::login::forget(context, |known| known == url)?;
            ui::note(format!("Logged out of {url}"));
        }
    }
    Ok(())
}
