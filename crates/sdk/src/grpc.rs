//! The engine, over Pulumi's gRPC protocol.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use purlin_model::{
    Certainty, Diagnostic, Invocation, Mode, PackageSpec, Properties, Registered, Registration, RegistrationKind,
    Severity, SourcePosition, Urn, Value, signature,
};
use purlin_wire::convert::{self, non_empty, text_or_empty, texts};
use purlin_wire::proto::engine_client::EngineClient;
use purlin_wire::proto::resource_monitor_client::ResourceMonitorClient;
use purlin_wire::{Accepts, MAX_MESSAGE_BYTES, channel, decode, encode, proto};
use tonic::transport::Channel;
use tonic::{Code, Response, Status};

use crate::backend::Backend;
use crate::{Error, Result};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');

pub(crate) struct Grpc {
    monitor: ResourceMonitorClient<Channel>,
    engine: EngineClient<Channel>,
    mode: Mode,
    directory: PathBuf,
    /// The monitor's reference for each parameterized package.
    packages: RefCell<HashMap<PackageSpec, String>>,
}

/// The fields by which a request names its package.
#[derive(Default)]
struct PackageFields {
    version: String,
    download_url: String,
    reference: String,
}

impl Grpc {
    pub(crate) fn new(monitor: &str, engine: &str, mode: Mode) -> Result<Self> {
        Ok(Self {
            monitor: ResourceMonitorClient::new(channel(monitor)?).max_decoding_message_size(MAX_MESSAGE_BYTES),
            engine: EngineClient::new(channel(engine)?),
            mode,
            directory: std::env::current_dir()?,
            packages: RefCell::default(),
        })
    }

    /// Says that the program has declared everything, and waits for the end of the run.
    pub(crate) async fn finish(&self) -> Result {
        answer(self.monitor.clone().signal_and_wait_for_shutdown(()).await)
    }

    async fn package(&self, package: Option<PackageSpec>) -> Result<PackageFields> {
        let Some(package) = package else { return Ok(PackageFields::default()) };
        let version = package.version.clone().unwrap_or_default();
        let download_url = package.download_url.clone().unwrap_or_default();
        let Some(parameterization) = &package.parameterization else {
            return Ok(PackageFields { version, download_url, reference: String::new() });
        };
        if let Some(reference) = self.packages.borrow().get(&package) {
            return Ok(PackageFields { reference: reference.clone(), ..PackageFields::default() });
        }
        let parameterization = Some(convert::encode_parameterization(parameterization)?);
        let name = package.name.clone();
        let request =
            proto::RegisterPackageRequest { name, version, download_url, parameterization, ..Default::default() };
        let reference = answer(self.monitor.clone().register_package(request).await)?.r#ref;
        self.packages.borrow_mut().insert(package, reference.clone());
        Ok(PackageFields { reference, ..PackageFields::default() })
    }

    /// The compiler names a file from the root of the Cargo workspace, which is the program's folder or above it.
    fn position(&self, position: Option<SourcePosition>) -> Option<proto::SourcePosition> {
        let SourcePosition { file, line, column } = position?;
        let file = self.directory.ancestors().map(|root| root.join(&file)).find(|file| Path::is_file(file))?;
        Some(proto::SourcePosition {
            uri: format!("file://{}", utf8_percent_encode(file.to_str()?, ESCAPED_IN_PATHS)),
            line: line.try_into().ok()?,
            column: column.unwrap_or_default().try_into().ok()?,
        })
    }

    async fn read(&self, id: &Value, registration: Registration) -> Result<Registered> {
        let Registration { token, name, inputs, options, position, .. } = registration;
        let package = self.package(options.package).await?;
        let sent_id = signature::lower(id).unwrap_or_else(|| id.clone());
        let request = proto::ReadResourceRequest {
            id: sent_id.as_str().unwrap_or_default().to_owned(),
            r#type: token.to_string(),
            name,
            parent: text_or_empty(options.parent),
            properties: Some(encode(&inputs, Accepts::STORED)),
            dependencies: texts(options.depends_on),
            provider: text_or_empty(options.provider),
            additional_secret_outputs: options.additional_secret_outputs,
            version: package.version,
            plugin_download_url: package.download_url,
            package_ref: package.reference,
            source_position: self.position(position),
            accept_secrets: true,
            accept_resources: true,
            ..Default::default()
        };
        let reply = answer(self.monitor.clone().read_resource(request).await)?;
        Ok(Registered {
            urn: reply.urn.parse()?,
            id: non_empty(reply.id).or_else(|| id.as_str().map(str::to_owned)),
            outputs: decode(reply.properties)?,
            certainty: if reply.unknown { Certainty::Planned } else { Certainty::Actual },
            output_dependencies: BTreeMap::new(),
        })
    }

    fn request(&self, registration: Registration, package: PackageFields) -> proto::RegisterResourceRequest {
        let Registration { kind, token, name, inputs, property_dependencies, options, position } = registration;
        let remote = kind == RegistrationKind::RemoteComponent;
        proto::RegisterResourceRequest {
            r#type: token.to_string(),
            name,
            custom: kind == RegistrationKind::Custom,
            remote,
            object: Some(encode(&inputs, if remote { Accepts::ALL } else { Accepts::STORED })),
            property_dependencies: convert::encode_dependencies(&property_dependencies),
            parent: text_or_empty(options.parent),
            dependencies: texts(options.depends_on),
            provider: text_or_empty(options.provider),
            providers: options.providers.into_iter().map(|(package, it)| (package, it.to_string())).collect(),
            protect: options.protect,
            retain_on_delete: options.retain_on_delete,
            delete_before_replace: options.delete_before_replace.unwrap_or_default(),
            delete_before_replace_defined: options.delete_before_replace.is_some(),
            deleted_with: text_or_empty(options.deleted_with),
            ignore_changes: texts(options.ignore_changes),
            replace_on_changes: texts(options.replace_on_changes),
            additional_secret_outputs: options.additional_secret_outputs,
            aliases: options.aliases.iter().map(convert::encode_alias).collect(),
            import_id: options.import.unwrap_or_default(),
            custom_timeouts: convert::encode_timeouts(&options.custom_timeouts),
            version: package.version,
            plugin_download_url: package.download_url,
            package_ref: package.reference,
            source_position: self.position(position),
            accept_secrets: true,
            accept_resources: true,
            alias_specs: true,
            supports_partial_values: true,
            supports_result_reporting: true,
            ..Default::default()
        }
    }
}

#[async_trait(?Send)]
impl Backend for Grpc {
    async fn register(&self, mut registration: Registration) -> Result<Registered> {
        if let RegistrationKind::Read { id } = registration.kind.clone() {
            return self.read(&id, registration).await;
        }
        let remote = registration.kind == RegistrationKind::RemoteComponent;
        let package = self.package(registration.options.package.take()).await?;
        let reply = answer(self.monitor.clone().register_resource(self.request(registration, package)).await)?;
        if reply.result() == proto::Outcome::Fail {
            return Err(Error::already_reported());
        }
        let planned = reply.unknown || (remote && self.mode == Mode::Preview);
        Ok(Registered {
            urn: reply.urn.parse()?,
            id: non_empty(reply.id),
            outputs: decode(reply.object)?,
            certainty: if planned { Certainty::Planned } else { Certainty::Actual },
            output_dependencies: convert::decode_dependencies(&reply.property_dependencies)?,
        })
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result {
        let outputs = Some(encode(&outputs, Accepts::STORED));
        let request = proto::RegisterResourceOutputsRequest { urn: urn.to_string(), outputs };
        answer(self.monitor.clone().register_resource_outputs(request).await)
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>> {
        let package = self.package(invocation.package).await?;
        let request = proto::ResourceInvokeRequest {
            tok: invocation.token.to_string(),
            args: Some(encode(&invocation.arguments, Accepts::STORED)),
            provider: text_or_empty(invocation.provider),
            depends_on: texts(invocation.depends_on),
            version: package.version,
            plugin_download_url: package.download_url,
            package_ref: package.reference,
            source_position: self.position(invocation.position),
            accept_resources: true,
            ..Default::default()
        };
        let reply = answer(self.monitor.clone().invoke(request).await)?;
        convert::fail_on(reply.failures)?;
        Ok((!reply.unknown).then(|| decode(reply.r#return)).transpose()?)
    }

    async fn log(&self, diagnostic: Diagnostic) -> Result {
        let severity = match diagnostic.severity {
            Severity::Debug => proto::LogSeverity::Debug,
            Severity::Info => proto::LogSeverity::Info,
            Severity::Warning => proto::LogSeverity::Warning,
            Severity::Error => proto::LogSeverity::Error,
        };
        let request =
            proto::LogRequest { severity: severity.into(), message: diagnostic.to_string(), ..Default::default() };
        answer(self.engine.clone().log(request).await)
    }
}

/// The engine says "unavailable" once the run has stopped, and has told the user why.
fn answer<T>(reply: Result<Response<T>, Status>) -> Result<T> {
    reply.map(Response::into_inner).map_err(|status| match status.code() {
        Code::Unavailable => Error::already_reported(),
        _ => Error(Diagnostic::error(status.message())),
    })
}
