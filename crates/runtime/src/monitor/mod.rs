//! The resource monitor: Pulumi's gRPC face on a [`Registrar`].

mod callbacks;
mod options;
mod packages;
mod position;
mod request;
mod response;
mod service;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use purlin_model::{Diagnostic, Event, PackageSpec, Properties, Registrar, Result, Severity, Stream};
use purlin_wire::proto::resource_monitor_server::ResourceMonitorServer;
use tonic::service::Routes;

use self::callbacks::Connections;
pub use self::options::encode as wire_options;
use self::packages::Packages;
use crate::engine::{EngineService, Logged};
use crate::{Redactor, Server};

/// What a monitor should know about the program that it serves.
#[derive(Clone, Debug, Default)]
pub struct MonitorOptions {
    /// The project's folder, which tells the program's own source files from its libraries'.
    pub root: PathBuf,
    /// The program's working directory, from which the paths of its assets start.
    pub directory: PathBuf,
    /// The installed SDKs, for requests that name no version.
    pub packages: Vec<PackageSpec>,
    /// Whether debug messages are passed on.
    pub debug: bool,
}

/// The monitor and engine services of one run, on one loopback port, for as long as this value lives.
pub struct Monitor {
    server: Server,
    session: Arc<Session>,
}

impl Monitor {
    pub fn start(registrar: Arc<dyn Registrar>, options: MonitorOptions) -> Result<Self> {
        let session = Arc::new(Session {
            secrets: Arc::new(Redactor::for_config(&registrar.info().config)),
            registrar,
            root: options.root,
            anchor: Some(options.directory)
                .filter(|directory| std::env::current_dir().ok().as_ref() != Some(directory)),
            debug: options.debug,
            packages: Packages::new(options.packages),
            connections: Connections::default(),
            failed_calls: Mutex::default(),
            unanswered: AtomicUsize::new(0),
            has_stack: AtomicBool::new(false),
            aborted: AtomicBool::new(false),
            logged_error: AtomicBool::new(false),
        });
        let monitor = ResourceMonitorServer::from_arc(Arc::clone(&session))
            .max_decoding_message_size(purlin_wire::MAX_MESSAGE_BYTES);
        let listener = Arc::clone(&session);
        let engine = EngineService::server(move |logged| listener.log(logged));
        Ok(Self { server: Server::start(Routes::new(monitor).add_service(engine))?, session })
    }

    /// `127.0.0.1:port`.
    pub fn address(&self) -> &str {
        self.server.address()
    }

    /// Whether the user has been told of an error, so that the program's failure needs no words of its own.
    pub fn has_reported_failure(&self) -> bool {
        self.session.aborted.load(SeqCst) || self.session.logged_error.load(SeqCst)
    }

    pub(crate) fn secrets(&self) -> &Arc<Redactor> {
        &self.session.secrets
    }

    /// Treats whatever the program complains of from now on as the aftermath of being stopped.
    pub(crate) fn abort(&self) {
        self.session.aborted.store(true, SeqCst);
    }

    /// Passes on a line that the program printed.
    pub(crate) fn print(&self, stream: Stream, line: String) {
        let complaint = stream == Stream::Stderr && self.session.aborted.load(SeqCst);
        // Maven answers any failure of the program with a page of advice about itself.
        let advice = line.starts_with("[ERROR]") && self.has_reported_failure();
        if !complaint && !advice {
            self.session.registrar.events().send(Event::Output { stream, line: self.session.secrets.text(line) });
        }
    }

    /// What to tell the user of a program that failed with `error`. If it merely passed on the failure of a function
    /// that it called, that is the provider's own diagnostic.
    pub(crate) fn explain(&self, error: Diagnostic) -> Diagnostic {
        match self.session.aborted.load(SeqCst) {
            true => Diagnostic::already_reported(),
            false => self.session.explain(error),
        }
    }

    /// Checks a program that claims success. What a program leaves out is deleted, so one that stopped short must fail.
    pub(crate) fn verify_complete(&self) -> Result<()> {
        if self.has_reported_failure() {
            Err(Diagnostic::already_reported())
        } else if !self.session.has_stack.load(SeqCst) {
            Err(Diagnostic::error("the program ended without declaring a stack")
                .with_help("check that `runtime` and `main` in Pulumi.yaml name a Pulumi program"))
        } else if self.session.unanswered.load(SeqCst) > 0 {
            Err(Diagnostic::error("the program exited while it was still declaring resources")
                .with_help("let the program run to its end instead of exiting the process"))
        } else {
            Ok(())
        }
    }
}

struct Session {
    registrar: Arc<dyn Registrar>,
    root: PathBuf,
    /// The program's working directory, unless it is purlin's too.
    anchor: Option<PathBuf>,
    debug: bool,
    packages: Packages,
    connections: Connections,
    secrets: Arc<Redactor>,
    /// Errors that were left to the program to handle.
    failed_calls: Mutex<Vec<Diagnostic>>,
    /// Registrations that are in flight, or that the program walked away from.
    unanswered: AtomicUsize,
    has_stack: AtomicBool,
    aborted: AtomicBool,
    logged_error: AtomicBool,
}

impl Session {
    fn decode(&self, object: Option<prost_types::Struct>) -> Result<Properties> {
        decode_anchored(object, self.anchor.as_deref())
    }

    fn log(&self, logged: Logged) {
        match logged {
            Logged::Status { urn, text } => {
                self.registrar.events().send(Event::StepWaiting { urn, reason: self.secrets.text(text) });
            }
            Logged::Message(diagnostic) => match diagnostic.severity {
                Severity::Debug if !self.debug => {}
                Severity::Error if self.aborted.load(SeqCst) => {}
                Severity::Error => {
                    self.logged_error.store(true, SeqCst);
                    self.registrar.log(self.explain(diagnostic));
                }
                _ => self.registrar.log(self.secrets.diagnostic(diagnostic)),
            },
        }
    }

    fn explain(&self, error: Diagnostic) -> Diagnostic {
        let text = error.to_string();
        let failed_calls = self.failed_calls.lock();
        // A program that put the failure into words of its own keeps them.
        let passed_on =
            ["invoke of ", "invocation of ", "Invoke: ", "rpc error"].iter().any(|words| text.contains(words));
        let cause = failed_calls.iter().rev().find(|cause| passed_on && text.contains(&cause.to_string()));
        self.secrets.diagnostic(cause.map_or_else(|| error.clone(), |cause| cause.clone().at(error.position.clone())))
    }
}

fn decode_anchored(object: Option<prost_types::Struct>, anchor: Option<&Path>) -> Result<Properties> {
    let mut properties = purlin_wire::decode(object)?;
    if let Some(folder) = anchor {
        properties.values_mut().for_each(|value| purlin_assets::anchor(value, folder));
    }
    Ok(properties)
}
