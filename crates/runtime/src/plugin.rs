//! Starting a plugin: a process that prints a port and then serves gRPC on it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use purlin_model::{Diagnostic, Event, Events, Result, Stream};
use purlin_process::{Child, Command, Lines, describe_exit, each_line};
use tokio::task::JoinHandle;
use tonic::transport::Channel;

use crate::Redactor;
use crate::process;

/// Long enough for a source plugin to be compiled on a busy machine.
const START_LIMIT: Duration = Duration::from_secs(300);
/// How long after a broken call a dying plugin may take to be gone.
const EXIT_LIMIT: Duration = Duration::from_secs(2);
const HELD_LINES: usize = 200;

/// What a plugin printed before it was ready, which explains a failed start. `None` once it is ready.
type Held = Arc<Mutex<Option<VecDeque<String>>>>;

/// A running plugin. Dropping it kills the process.
pub struct PluginProcess {
    child: tokio::sync::Mutex<Child>,
    channel: Channel,
}

impl PluginProcess {
    /// Starts `command`, which messages call `name`, and sends what it prints to `events`.
    pub async fn start(name: &str, mut command: Command, events: &Events, secrets: &Arc<Redactor>) -> Result<Self> {
        let mut child = process::start(&mut command)?;
        let print = {
            let (events, secrets) = (events.clone(), Arc::clone(secrets));
            move |stream, line| events.send(Event::Output { stream, line: secrets.text(line) })
        };
        let held: Held = Arc::new(Mutex::new(Some(VecDeque::new())));
        let complaints = tokio::spawn(each_line(child.stderr.take(), hold_or(Arc::clone(&held), print.clone())));
        let release = || held.lock().take().unwrap_or_default();

        let mut stdout = child.stdout.take().map(Lines::new);
        let first = tokio::time::timeout(START_LIMIT, async { stdout.as_mut()?.next().await }).await;
        let problem = match first.map(|line| line.map(|line| line.trim().parse::<u16>().map_err(|_| line))) {
            Ok(Some(Ok(port))) => {
                release().into_iter().for_each(|line| print(Stream::Stderr, line));
                tokio::spawn(async move {
                    while let Some(line) = async { stdout.as_mut()?.next().await }.await {
                        print(Stream::Stdout, line);
                    }
                });
                return Ok(Self { child: child.into(), channel: purlin_wire::channel(&format!("127.0.0.1:{port}"))? });
            }
            Ok(Some(Err(line))) => format!("printed `{line}` where its port should be"),
            Ok(None) => {
                exit_of(&mut child).await.unwrap_or_else(|| "closed its output".into()) + " before it was ready"
            }
            Err(_) => format!("was not ready after {} seconds", START_LIMIT.as_secs()),
        };
        finish(child, complaints).await;
        let mut error = Diagnostic::error(format!("{name} {problem}"));
        error.detail = Some(Vec::from(release()).join("\n")).filter(|detail| !detail.is_empty());
        Err(secrets.diagnostic(error))
    }

    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    /// How the process ended, if it has or is about to: "exited with code 2".
    pub async fn exit(&self) -> Option<String> {
        exit_of(&mut *self.child.lock().await).await
    }
}

fn hold_or(held: Held, print: impl Fn(Stream, String)) -> impl FnMut(String) {
    move |line| match &mut *held.lock() {
        Some(lines) => {
            lines.push_back(line);
            lines.drain(..lines.len().saturating_sub(HELD_LINES));
        }
        None => print(Stream::Stderr, line),
    }
}

async fn exit_of(child: &mut Child) -> Option<String> {
    tokio::time::timeout(EXIT_LIMIT, child.wait()).await.ok()?.ok().map(describe_exit)
}

/// Ends the process, and lets its last words arrive.
async fn finish(child: Child, complaints: JoinHandle<()>) {
    drop(child);
    _ = tokio::time::timeout(EXIT_LIMIT, complaints).await;
}
