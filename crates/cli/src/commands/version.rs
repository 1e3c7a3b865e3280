//! `purlin version`.

use purlin_runtime::PULUMI_VERSION;

use crate::failure::Result;
use crate::{shim, ui};

/// Print purlin's version
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result {
    // The Automation API picks its behaviour by this answer, and refuses any but one of Pulumi's versions.
    match shim::is_invoked_as_pulumi() {
        true => ui::data(&format!("v{PULUMI_VERSION}")),
        false => ui::data(concat!("v", env!("CARGO_PKG_VERSION"))),
    }
}
