//! Shows runs. Events are handled on a thread of their own, so a slow terminal never holds up a step.

mod advice;
pub mod changes;
mod diff;
mod markdown;
mod presenter;
mod progress;
mod pulumi;
pub mod reasons;
mod report;
pub mod secrets;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, Thread};
use std::time::Duration;

use purlin_engine::Verdict;
use purlin_model::{Config, Event, Events, Mode};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use self::changes::Record;
use self::presenter::Presenter;
pub use self::report::{Detail, summary, tree};
use crate::ui::Text;

/// How long events gather once the display has caught up. To be woken for each one costs more than to show it.
const GATHERING: Duration = Duration::from_millis(10);

/// What goes to standard output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Markdown,
    /// One JSON document, at the end of a preview.
    Digest,
    /// One engine event on each line.
    Events,
}

/// How runs are shown.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub format: Format,
    pub detail: Detail,
    pub config: bool,
    pub outputs: bool,
    pub progress: bool,
    pub debug: bool,
    /// The Automation API looks for a program's errors on standard output.
    pub diagnostics_on_stdout: bool,
}

/// One pass of the engine: a preview, or the real thing.
#[derive(Clone, Debug)]
pub struct Pass {
    pub mode: Mode,
    /// `update`, `refresh`, `destroy` or `import`.
    pub noun: &'static str,
    /// `Updating`, and so on.
    pub doing: &'static str,
    /// The stack, with its project.
    pub stack: String,
    pub simulated: bool,
    pub config: Config,
}

enum Message {
    Event(Event),
    Begin(Pass),
    End { verdict: Verdict, reply: oneshot::Sender<Option<Record>> },
    Flush(oneshot::Sender<()>),
    Counts(oneshot::Sender<BTreeMap<String, u64>>),
    Close(oneshot::Sender<()>),
}

/// The display of one command.
#[derive(Clone)]
pub struct Display {
    sender: mpsc::Sender<Message>,
    thread: Thread,
}

impl Display {
    /// Starts the display. `log` gets every engine event, as JSON.
    pub fn start(options: Options, log: Option<UnboundedSender<String>>) -> Self {
        Self::of(Presenter::new(options, log))
    }

    /// Starts a display that shares the terminal with others: it prints plain lines, each after `label`.
    pub fn labelled(options: Options, label: Text) -> Self {
        Self::of(Presenter::new(options, None).labelled(label))
    }

    fn of(presenter: Presenter) -> Self {
        let (sender, messages) = mpsc::channel();
        Self { sender, thread: thread::spawn(move || present(presenter, &messages)).thread().clone() }
    }

    /// Where events go.
    pub fn events(&self) -> Events {
        let display = self.clone();
        Events::new(move |event| display.send(Message::Event(event)))
    }

    /// Announces a pass.
    pub fn begin(&self, pass: Pass) {
        self.send(Message::Begin(pass));
    }

    /// Prints the pass's report, and returns what it did, unless the report could not be written.
    pub async fn end(&self, verdict: Verdict) -> Option<Record> {
        self.ask(|reply| Message::End { verdict, reply }).await
    }

    /// Waits until everything sent so far has been printed.
    pub async fn flush(&self) {
        self.ask(Message::Flush).await;
    }

    /// What the pass has done so far, as Pulumi counts it.
    pub async fn counts(&self) -> BTreeMap<String, u64> {
        self.ask(Message::Counts).await
    }

    /// Prints what is left, and ends the event log.
    pub async fn close(self) {
        self.ask(Message::Close).await;
    }

    fn send(&self, message: Message) {
        let _ = self.sender.send(message);
    }

    async fn ask<T: Default>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> T {
        let (reply, answer) = oneshot::channel();
        self.send(message(reply));
        self.thread.unpark();
        answer.await.unwrap_or_default()
    }
}

fn present(mut presenter: Presenter, messages: &mpsc::Receiver<Message>) {
    loop {
        let next = messages.try_recv().or_else(|_| {
            thread::park_timeout(GATHERING);
            messages.recv_timeout(progress::FRAME)
        });
        match next {
            Ok(Message::Event(event)) => presenter.event(&event),
            Ok(Message::Begin(pass)) => presenter.begin(pass),
            Ok(Message::End { verdict, reply }) => _ = reply.send(presenter.end(verdict)),
            Ok(Message::Flush(reply)) => _ = reply.send(()),
            Ok(Message::Counts(reply)) => _ = reply.send(presenter.counts()),
            Ok(Message::Close(reply)) => {
                presenter.close();
                let _ = reply.send(());
                return;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        presenter.tick();
    }
}
