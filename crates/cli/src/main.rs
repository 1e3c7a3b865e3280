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
use tokio::runtime::{Builder, Runtime};

use crate::args::Cli;
use crate::commands::Command;
use crate::context::Context;
use crate::failure::Result;

/// A step makes hundreds of small allocations, and the display's thread frees many that the engine's made.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    let runtime = runtime_for(&cli.command)
        .map_err(|error| Diagnostic::error(format!("could not start worker threads: {error}")))?;
    let result = runtime.block_on(cli.command.run(&context));
    // A key derivation that nobody needed, or a prompt that was interrupted, must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// One stack's steps mostly wait, and the work between their waits is so short that handing it from one worker to
/// another costs a quarter as much again. Commands that run many stacks, or serve them, get a worker for each core.
fn runtime_for(command: &Command) -> std::io::Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    if !matches!(command, Command::All(_) | Command::Sandbox(_)) {
        builder.worker_threads(1);
    }
    builder.enable_all().build()
}
