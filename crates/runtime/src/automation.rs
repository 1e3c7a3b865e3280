//! The two services that a caller of the Automation API runs for us: its inline program, and its event listener.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Program, Registrar, Result};
use purlin_wire::proto::events_client::EventsClient;
use purlin_wire::proto::{EventRequest, RunRequest};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Response, Status};

use crate::language::hosted;
use crate::{Monitor, MonitorOptions};

/// A function inside the process that started purlin, named by `--client`.
#[derive(Debug)]
pub struct InlineProgram {
    address: String,
    options: MonitorOptions,
}

impl InlineProgram {
    /// `address` is the caller's `host:port`.
    pub fn new(address: impl Into<String>, options: MonitorOptions) -> Self {
        Self { address: address.into(), options }
    }
}

#[async_trait]
impl Program for InlineProgram {
    async fn run(&self, registrar: Arc<dyn Registrar>, stop: CancellationToken) -> Result<()> {
        let monitor = Monitor::start(Arc::clone(&registrar), self.options.clone())?;
        let request = RunRequest {
            // This is where the SDKs look for the engine's address.
            args: vec![monitor.address().to_owned()],
            pwd: self.options.root.display().to_string(),
            ..hosted::run_request(registrar.info(), &monitor)
        };
        hosted::run(purlin_wire::channel(&self.address)?, request, &monitor, &stop).await?;
        monitor.verify_complete()
    }
}

/// Engine events on their way to the listener named by `--event-log tcp://host:port`.
#[derive(Debug)]
pub struct EventStream {
    events: UnboundedSender<EventRequest>,
    delivery: JoinHandle<Result<Response<()>, Status>>,
}

impl EventStream {
    /// `address` is the listener's `host:port`. Must be called inside a Tokio runtime.
    pub fn open(address: &str) -> Result<Self> {
        let mut client = EventsClient::new(purlin_wire::channel(address)?);
        let (events, queue) = unbounded_channel();
        let delivery = tokio::spawn(async move { client.stream_events(UnboundedReceiverStream::new(queue)).await });
        Ok(Self { events, delivery })
    }

    /// Queues one event, given as JSON. A failure to deliver it shows in [`Self::close`].
    pub fn send(&self, event: String) {
        _ = self.events.send(EventRequest { event });
    }

    /// Waits until the listener has every event.
    pub async fn close(self) -> Result<()> {
        drop(self.events);
        let failed = Diagnostic::error("cannot send events to the Automation API");
        match self.delivery.await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(status)) => Err(failed.with_detail(status.message())),
            Err(error) => Err(failed.caused_by(&error)),
        }
    }
}
