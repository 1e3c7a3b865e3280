//! Ctrl-C. The first lets the steps in flight finish and be saved. The second exits at once, and the journal lets
//! the next run pick up from there.

use std::io;

use purlin_model::Diagnostic;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::failure::{Failure, INTERRUPTED, Result};
use crate::ui::text::YELLOW;
use crate::ui::{self, Text};

/// From now on, SIGINT and SIGTERM cancel `stop` the first time and end the process the second.
pub fn watch(stop: CancellationToken) {
    let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()))
    else {
        return;
    };
    // A question may have turned the terminal's echo off by then.
    let modes = tcgetattr(io::stdin()).ok();
    tokio::spawn(async move {
        let mut next = async |message| {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            let was_asking = ui::prompt::abandon();
            if let Some(modes) = modes.as_ref().filter(|_| was_asking) {
                let _ = tcsetattr(io::stdin(), OptionalActions::Now, modes);
            }
            let message = if was_asking { "Interrupted." } else { message };
            // The terminal has echoed `^C` at the cursor.
            let margin = if ui::is_interactive() { "\n" } else { "" };
            ui::note(Text::from(margin).with(YELLOW.bold(), message));
            stop.cancel();
        };
        next("Stopping once the steps in flight have finished. Press Ctrl-C again to stop at once.").await;
        next("Stopped. The next run settles the steps that were in flight.").await;
        std::process::exit(INTERRUPTED.into());
    });
}

/// Asks a question that Ctrl-C can end. The answer is trimmed and in lower case.
pub async fn ask(stop: &CancellationToken, question: String) -> Result<String> {
    let asking = tokio::task::spawn_blocking(move || ui::prompt::line(&question, None));
    let answer = stop.run_until_cancelled(asking).await.ok_or(Failure::Interrupted)?;
    let answer = answer.map_err(|error| Diagnostic::error("cannot read the answer").caused_by(&error))??;
    Ok(answer.trim().to_lowercase())
}
