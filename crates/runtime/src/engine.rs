//! The `Engine` service, through which programs and plugins log.

use async_trait::async_trait;
use parking_lot::Mutex;
use purlin_model::{Diagnostic, Result, Severity, Urn};
use purlin_wire::proto::engine_server::{Engine, EngineServer};
use purlin_wire::proto::{LogRequest, LogSeverity, RequirePulumiVersionRequest, RootResource};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::Server;

/// Something that a program or a plugin logged.
#[derive(Debug)]
pub enum Logged {
    Message(Diagnostic),
    /// What a resource's step is doing now.
    Status {
        urn: Urn,
        text: String,
    },
}

pub(crate) struct EngineService {
    receive: Box<dyn Fn(Logged) + Send + Sync>,
    root: Mutex<String>,
}

impl EngineService {
    pub(crate) fn server(receive: impl Fn(Logged) + Send + Sync + 'static) -> EngineServer<Self> {
        EngineServer::new(Self { receive: Box::new(receive), root: Mutex::default() })
            .max_decoding_message_size(purlin_wire::MAX_MESSAGE_BYTES)
    }
}

/// Serves the `Engine` service alone, for a plugin.
pub fn serve_engine(receive: impl Fn(Logged) + Send + Sync + 'static) -> Result<Server> {
    Server::start(Routes::new(EngineService::server(receive)))
}

/// A diagnostic whose message is the first line of `text`, and whose detail is the rest.
pub fn diagnostic_from_text(severity: Severity, text: &str) -> Diagnostic {
    match text.trim().split_once('\n') {
        Some((first, rest)) => Diagnostic::new(severity, first.trim_end()).with_detail(rest),
        None => Diagnostic::new(severity, text.trim()),
    }
}

#[async_trait]
impl Engine for EngineService {
    async fn log(&self, request: Request<LogRequest>) -> Result<Response<()>, Status> {
        let request = request.into_inner();
        let severity = match request.severity() {
            LogSeverity::Debug => Severity::Debug,
            LogSeverity::Info => Severity::Info,
            LogSeverity::Warning => Severity::Warning,
            LogSeverity::Error => Severity::Error,
        };
        (self.receive)(match request.urn.parse().ok() {
            Some(urn) if request.ephemeral && severity == Severity::Info => {
                Logged::Status { urn, text: request.message.trim().to_owned() }
            }
            urn => {
                let mut diagnostic = diagnostic_from_text(severity, &request.message);
                diagnostic.urn = urn;
                Logged::Message(diagnostic)
            }
        });
        Ok(Response::new(()))
    }

    async fn get_root_resource(&self, _: Request<()>) -> Result<Response<RootResource>, Status> {
        Ok(Response::new(RootResource { urn: self.root.lock().clone() }))
    }

    async fn set_root_resource(&self, request: Request<RootResource>) -> Result<Response<()>, Status> {
        *self.root.lock() = request.into_inner().urn;
        Ok(Response::new(()))
    }

    async fn require_pulumi_version(
        &self,
        request: Request<RequirePulumiVersionRequest>,
    ) -> Result<Response<()>, Status> {
        crate::version::require(&request.into_inner().pulumi_version_range)
            .map(Response::new)
            .map_err(|error| Status::failed_precondition(error.to_string()))
    }
}
