//! Running a program's process to its end.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use purlin_model::{Diagnostic, Result, SourcePosition, Stream};
use purlin_process::{Child, Command, describe_exit, each_line};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

use crate::Monitor;
use crate::launcher::stopped;

/// How long a program gets between the interrupt and the kill.
const GRACE: Duration = Duration::from_secs(5);
/// How long to wait for the end of the output, which a daemon that the program started may hold open.
const DRAIN: Duration = Duration::from_secs(2);
/// Precedes a [`Failure`] on a launcher's standard error.
const FAILURE_MARK: &str = "\u{1e}purlin-failure:";

/// Why a program failed, as our Python and Node launchers report it.
#[derive(Debug, Deserialize)]
struct Failure {
    message: String,
    detail: Option<String>,
    help: Option<String>,
    file: Option<PathBuf>,
    line: Option<u32>,
    column: Option<u32>,
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        let mut diagnostic = Self::error(failure.message);
        diagnostic.detail = failure.detail.filter(|detail| !detail.is_empty());
        diagnostic.help = failure.help;
        diagnostic.at(failure.file.zip(failure.line).map(|(file, line)| SourcePosition {
            file,
            line,
            column: failure.column,
        }))
    }
}

pub(crate) fn start(command: &mut Command) -> Result<Child> {
    purlin_process::spawn(command).map_err(|error| {
        Diagnostic::error(format!("cannot start `{}`", command.as_std().get_program().display())).caused_by(&error)
    })
}

/// Runs a program with `input` on its standard input, passing on what it prints.
pub(crate) async fn run(mut command: Command, input: &[u8], monitor: &Monitor, stop: &CancellationToken) -> Result<()> {
    let mut child = start(command.stdin(Stdio::piped()))?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let mut failure = None;
    let ended = CancellationToken::new();
    let talking = async {
        let feeding = async {
            // A program that died before reading explains itself on its output.
            if let Some(mut stdin) = stdin {
                _ = stdin.write_all(input).await;
            }
        };
        let printing = each_line(stdout, |line| monitor.print(Stream::Stdout, line));
        let complaining = each_line(stderr, |line| match parse_failure(&line) {
            Some(reported) => _ = failure.get_or_insert(reported),
            None => monitor.print(Stream::Stderr, line),
        });
        tokio::select! {
            _ = async { tokio::join!(feeding, printing, complaining) } => {}
            () = async { ended.cancelled().await; tokio::time::sleep(DRAIN).await } => {}
        }
    };
    let waiting = async {
        let _ended = ended.drop_guard_ref();
        wait(&mut child, monitor, stop).await
    };
    let ((), status) = tokio::join!(talking, waiting);
    match (failure, status?) {
        (Some(failure), _) => Err(monitor.explain(failure.into())),
        (None, status) if status.success() => Ok(()),
        (None, _) if monitor.has_reported_failure() => Err(Diagnostic::already_reported()),
        (None, status) => Err(Diagnostic::error(format!("the program {}", describe_exit(status)))),
    }
}

async fn wait(child: &mut Child, monitor: &Monitor, stop: &CancellationToken) -> Result<ExitStatus> {
    if let Some(status) = stop.run_until_cancelled(child.wait()).await {
        return status.map_err(|error| Diagnostic::error("cannot wait for the program").caused_by(&error));
    }
    monitor.abort();
    _ = child.stop(GRACE).await;
    Err(stopped())
}

fn parse_failure(line: &str) -> Option<Failure> {
    serde_json::from_str(line.split_once(FAILURE_MARK)?.1).ok()
}
