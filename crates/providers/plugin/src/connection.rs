//! One running plugin.

use std::sync::{Arc, OnceLock};

use prost_types::Struct;
use purlin_model::{Diagnostic, Event, Properties, Result, Severity, carry_marks};
use purlin_runtime::{Logged, PluginProcess, Redactor, Server, serve_engine};
use purlin_wire::proto::resource_provider_client::ResourceProviderClient;
use purlin_wire::proto::{self, parameterize_request::Parameters};
use purlin_wire::{Accepts, MAX_MESSAGE_BYTES, convert};
use tonic::transport::Channel;
use tonic::{Code, Response, Status};

use crate::failure;
use crate::host::Plugin;

/// What a plugin says that it can do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities {
    pub(crate) accepts: Accepts,
    pub(crate) previews: bool,
    pub(crate) autonaming: bool,
}

pub(crate) struct Connection {
    pub(crate) title: String,
    process: PluginProcess,
    secrets: Arc<Redactor>,
    /// From the handshake, or failing that from the answer to its config.
    abilities: OnceLock<Abilities>,
    _engine: Server,
}

impl Connection {
    pub(crate) async fn open(plugin: &Plugin) -> Result<Self> {
        let secrets = Arc::new(Redactor::for_config(&plugin.settings.config));
        let (events, redactor) = (plugin.settings.events.clone(), Arc::clone(&secrets));
        let engine = serve_engine(move |logged| match logged {
            Logged::Status { urn, text } => events.send(Event::StepWaiting { urn, reason: redactor.text(text) }),
            Logged::Message(diagnostic) if diagnostic.severity == Severity::Debug => {}
            Logged::Message(diagnostic) => events.report(redactor.diagnostic(diagnostic)),
        })?;
        let handshake = proto::ProviderHandshakeRequest {
            engine_address: engine.address().to_owned(),
            root_directory: plugin.folder().map(|folder| folder.display().to_string()),
            program_directory: plugin.folder().map(|folder| folder.display().to_string()),
        };
        let mut command = plugin.command().await?;
        command.arg(engine.address());
        let title = plugin.title();
        let process = PluginProcess::start(&title, command, &plugin.settings.events, &secrets).await?;
        let connection = Self { title, process, secrets, abilities: OnceLock::new(), _engine: engine };
        // Dynamic providers have no handshake, and some print a traceback when offered one.
        if !plugin.is_dynamic() {
            connection.shake_hands(handshake).await?;
        }
        if let Some(parameter) = &plugin.spec.parameterization {
            let package =
                connection.parameterize(Parameters::Value(convert::encode_parameterization(parameter)?)).await?;
            if package.name != parameter.name {
                let (title, wanted) = (&connection.title, &parameter.name);
                return Err(Diagnostic::error(format!("{title} serves package `{}`, not `{wanted}`", package.name)));
            }
        }
        Ok(connection)
    }

    async fn shake_hands(&self, request: proto::ProviderHandshakeRequest) -> Result<()> {
        if let Some(answer) = self.optional_answer("start", self.client().handshake(request).await).await? {
            let accepts = Accepts {
                secrets: answer.accept_secrets,
                references: answer.accept_resources,
                outputs: answer.accept_outputs,
            };
            self.learn(Abilities { accepts, previews: true, autonaming: answer.supports_autonaming_configuration });
        }
        Ok(())
    }

    pub(crate) async fn parameterize(&self, parameters: Parameters) -> Result<proto::ParameterizeResponse> {
        let request = proto::ParameterizeRequest { parameters: Some(parameters) };
        self.answer("take its parameters", self.client().parameterize(request).await).await
    }

    pub(crate) fn client(&self) -> ResourceProviderClient<Channel> {
        ResourceProviderClient::new(self.process.channel()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub(crate) fn learn(&self, abilities: Abilities) {
        self.abilities.get_or_init(|| abilities);
    }

    pub(crate) fn abilities(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    /// Properties as the plugin can take them, without dependency marks.
    pub(crate) fn encode(&self, properties: &Properties) -> Option<Struct> {
        self.encode_as(properties, Accepts { outputs: false, ..self.abilities().accepts })
    }

    pub(crate) fn encode_as(&self, properties: &Properties, accepts: Accepts) -> Option<Struct> {
        self.secrets.learn(properties);
        Some(purlin_wire::encode(properties, accepts))
    }

    /// Properties from the plugin. If it was not told which of `sources` are secret, their secrecy is carried over.
    pub(crate) fn decode(&self, object: Option<Struct>, sources: &[&Properties]) -> Result<Properties> {
        let mut properties = purlin_wire::decode(object)?;
        if !self.abilities().accepts.secrets {
            sources.iter().for_each(|source| carry_marks(source, &mut properties));
        }
        self.secrets.learn(&properties);
        Ok(properties)
    }

    pub(crate) fn fail_on(&self, failures: Vec<proto::CheckFailure>) -> Result<()> {
        convert::fail_on(failures).map_err(|problems| self.secrets.diagnostic(problems))
    }

    /// The answer to a call whose purpose was to `action`.
    pub(crate) async fn answer<T>(&self, action: &str, result: Result<Response<T>, Status>) -> Result<T> {
        match result {
            Ok(response) => Ok(response.into_inner()),
            Err(status) => Err(self.explain(action, &status).await),
        }
    }

    /// As [`Self::answer`], for a call that a plugin need not implement.
    pub(crate) async fn optional_answer<T>(
        &self,
        action: &str,
        result: Result<Response<T>, Status>,
    ) -> Result<Option<T>> {
        match result {
            Err(status) if status.code() == Code::Unimplemented => Ok(None),
            result => self.answer(action, result).await.map(Some),
        }
    }

    pub(crate) async fn explain(&self, action: &str, status: &Status) -> Diagnostic {
        let title = &self.title;
        self.secrets.diagnostic(match status.code() {
            _ if failure::is_broken_connection(status) => {
                let fate = self.process.exit().await.unwrap_or_else(|| "stopped answering".into());
                Diagnostic::error(format!("{title} {fate} when asked to {action}"))
            }
            Code::Unimplemented => Diagnostic::error(format!("{title} cannot {action}")),
            _ => failure::describe(status),
        })
    }
}
