//! Where `--event-log` sends engine events: a file, or the listener of an Automation API caller.

use std::io::Write;

use purlin_model::{Diagnostic, Result};
use purlin_runtime::EventStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

pub(super) struct EventLog {
    sender: UnboundedSender<String>,
    delivery: JoinHandle<Result<()>>,
}

impl EventLog {
    /// `place` is a path, or `tcp://host:port`.
    pub(super) fn open(place: &str) -> Result<Self> {
        let (sender, mut events) = unbounded_channel::<String>();
        let delivery = if let Some(address) = place.strip_prefix("tcp://") {
            let stream = EventStream::open(address)?;
            tokio::spawn(async move {
                while let Some(event) = events.recv().await {
                    stream.send(event);
                }
                stream.close().await
            })
        } else {
            let mut file = fs_err::File::create(place).map_err(|error| unwritable(&error))?;
            tokio::task::spawn_blocking(move || {
                // A reader may be following the file, so each line is one write.
                std::iter::from_fn(|| events.blocking_recv())
                    .try_for_each(|event| file.write_all((event + "\n").as_bytes()))
                    .map_err(|error| unwritable(&error))
            })
        };
        Ok(Self { sender, delivery })
    }

    pub(super) fn sender(&self) -> UnboundedSender<String> {
        self.sender.clone()
    }

    /// Waits until every sender is gone and all that they sent has been delivered.
    pub(super) async fn close(self) -> Result<()> {
        drop(self.sender);
        self.delivery.await.map_err(|error| unwritable(&error))?
    }
}

fn unwritable(cause: &dyn std::error::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write the event log: {cause}"))
}
