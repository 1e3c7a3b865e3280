//! `purlin whoami`.

use purlin_state::user_name;
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::stack::Workspace;
use crate::{backend, ui};

/// Print the user's name, and with `--verbose` the backend
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let (user, url) = (user_name(), Workspace::open(context)?.url()?);
    if backend::is_hosted(&url) {
        return Err(backend::hosted(&url).into());
    }
    if args.json {
        ui::json(&json!({"user": user, "url": url}))
    } else if context.verbose {
        ui::data(&format!("User: {user}\nBackend URL: {url}"))
    } else {
        ui::data(&user)
    }
}
