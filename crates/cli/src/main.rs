//! The `purlin` command: what users see, and the wiring that joins the other crates.
#![allow(unreachable_pub, reason = "a binary exports nothing, and private modules let the compiler find dead code")]

mod args;
mod backend;
mod commands;
mod context;
mod display;
mod failure;
mod providers;
mod run;
mod secrets;
mod shim;
mod stack;
mod ui;
mod unsupported;
mod variables;

use std::process::ExitCode;

use purlin_model::Diagnostic;

use crate::args::Cli;
use crate::context::Context;
use crate::failure::Result;

fn main() -> ExitCode {
    ui::report_panics();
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
