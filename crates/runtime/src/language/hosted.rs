//! Programs that are run through the `LanguageRuntime` service, such as those of a `pulumi-language-*` plugin.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Events, Mode, Registrar, Result, RunInfo, Severity, json};
use purlin_wire::proto::language_runtime_client::LanguageRuntimeClient;
use purlin_wire::proto::{InstallDependenciesRequest, LanguageHandshakeRequest, ProgramInfo, RunRequest};
use purlin_wire::{Accepts, encode};
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;
use tonic::{Code, Status};

use super::{Install, Language, Ready, tool};
use crate::launcher::{Site, stopped};
use crate::{Logged, Monitor, PluginProcess, diagnostic_from_text, parallelism, serve_engine, wire_config};

#[derive(Clone)]
pub(super) struct Hosted {
    site: Arc<Site>,
    plugin: PathBuf,
}

impl Hosted {
    pub(super) fn new(site: Arc<Site>) -> Result<Self> {
        let runtime = &site.spec.runtime;
        let name = format!("pulumi-language-{runtime}");
        let plugin = which::which_in(&name, Some(site.search_path()), &site.directory).map_err(|_| {
            Diagnostic::error(format!(
                "purlin does not run `{runtime}` programs itself, and `{name}` is not on the PATH"
            ))
            .with_help("install that plugin, or use a built-in runtime: python, nodejs, go, rust, java, scala or yaml")
        })?;
        Ok(Self { site, plugin })
    }

    fn info(&self) -> ProgramInfo {
        ProgramInfo {
            root_directory: self.site.spec.root.display().to_string(),
            program_directory: self.site.directory.display().to_string(),
            entry_point: self.site.entry.clone(),
            options: Some(encode(&json::properties(self.site.spec.options.clone().into()), Accepts::default())),
        }
    }

    fn failure(&self, status: &Status) -> Diagnostic {
        Diagnostic::error(format!("`{}` failed", self.plugin.display())).with_detail(status.message())
    }

    async fn start(&self, engine: &str, events: &Events, secrets: &Arc<crate::Redactor>) -> Result<PluginProcess> {
        let mut command = self.site.command(&self.plugin);
        command.arg(engine);
        let process = PluginProcess::start(&format!("`{}`", self.plugin.display()), command, events, secrets).await?;
        let ProgramInfo { root_directory, program_directory, .. } = self.info();
        let handshake = LanguageHandshakeRequest {
            engine_address: engine.to_owned(),
            root_directory: Some(root_directory),
            program_directory: Some(program_directory),
        };
        match LanguageRuntimeClient::new(process.channel()).handshake(handshake).await {
            Err(status) if status.code() != Code::Unimplemented => Err(self.failure(&status)),
            _ => Ok(process),
        }
    }

    async fn install(&self, events: &Events) -> Result<()> {
        let listener = events.clone();
        let engine = serve_engine(move |logged| match logged {
            Logged::Message(diagnostic) if diagnostic.severity > Severity::Debug => listener.report(diagnostic),
            _ => {}
        })?;
        let process = self.start(engine.address(), events, &Arc::default()).await?;
        let request = InstallDependenciesRequest { directory: self.info().program_directory, info: Some(self.info()) };
        let started = LanguageRuntimeClient::new(process.channel()).install_dependencies(request).await;
        let mut output = started.map_err(|status| self.failure(&status))?.into_inner();
        while let Some(chunk) = output.message().await.map_err(|status| self.failure(&status))? {
            let text = String::from_utf8_lossy(&[chunk.stdout, chunk.stderr].concat()).into_owned();
            text.lines().for_each(|line| tool::announce(events, line.to_owned()));
        }
        Ok(())
    }
}

#[async_trait]
impl Language for Hosted {
    async fn prepare(&self, install: Install, events: &Events) -> Result<Box<dyn Ready>> {
        if install == Install::Always {
            self.install(events).await?;
        }
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Ready for Hosted {
    async fn run(&self, registrar: &dyn Registrar, monitor: &Monitor, stop: &CancellationToken) -> Result<()> {
        let starting = self.start(monitor.address(), registrar.events(), monitor.secrets());
        let process = stop.run_until_cancelled(starting).await.ok_or_else(stopped)??;
        let info = self.info();
        let request = RunRequest {
            pwd: info.program_directory.clone(),
            program: info.entry_point.clone(),
            info: Some(info),
            ..run_request(registrar.info(), monitor)
        };
        run(process.channel(), request, monitor, stop).await
    }
}

pub(crate) fn run_request(info: &RunInfo, monitor: &Monitor) -> RunRequest {
    let (config, config_secret_keys) = wire_config(info);
    RunRequest {
        organization: info.organization.clone(),
        project: info.project.clone(),
        stack: info.stack.clone(),
        config,
        config_secret_keys,
        dry_run: info.mode == Mode::Preview,
        parallel: parallelism(info),
        monitor_address: monitor.address().to_owned(),
        ..RunRequest::default()
    }
}

pub(crate) async fn run(host: Channel, request: RunRequest, monitor: &Monitor, stop: &CancellationToken) -> Result<()> {
    let mut client = LanguageRuntimeClient::new(host);
    let Some(answer) = stop.run_until_cancelled(client.run(request)).await else {
        monitor.abort();
        return Err(stopped());
    };
    let reason = match answer.map(tonic::Response::into_inner) {
        Ok(answer) if answer.error.is_empty() && !answer.bail => return Ok(()),
        _ if monitor.has_reported_failure() => return Err(Diagnostic::already_reported()),
        Ok(answer) if answer.error.is_empty() => "the program failed".to_owned(),
        Ok(answer) => answer.error,
        Err(status) => format!("cannot run the program: {}", status.message()),
    };
    Err(monitor.explain(diagnostic_from_text(Severity::Error, &reason)))
}
