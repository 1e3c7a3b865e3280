//! The `purlin` command: what users see, and the wiring that joins the other crates.

pub mod args;
pub mod backend;
pub mod commands;
pub mod context;
pub mod display;
pub mod failure;
pub mod providers;
pub mod run;
pub mod secrets;
pub mod shim;
pub mod stack;
pub mod ui;
pub mod unsupported;

use std::process::ExitCode;

use purlin_model::Diagnostic;

use crate::args::Cli;
use crate::context::Context;
use crate::failure::Result;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn run() -> Result {
    let Some(cli) = Cli::from_command_line()? else { return Ok(()) };
    ui::configure(cli.global.color, cli.global.non_interactive);
    let context = Context::new(&cli.global)?;
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| Diagnostic::error(format!("could not start worker threads: {error}")))?;
    let result = runtime.block_on(cli.command.run(&context));
    // A key derivation that nobody needed, or a prompt that was interrupted, must not hold up the exit.
    runtime.shutdown_background();
    result
}
