//! A configured plugin.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use purlin_model::json::{Secrets, to_plain};
use purlin_model::{
    Autonaming, CheckRequest, Created, Diagnostic, Diff, Invocation, MethodResult, Mode, Object, Properties, Provider,
    ReadPurpose, Registered, Registrar, Registration, Result, Severity, StepContext, TypeToken, UpdateRequest, Urn,
    Value, WriteError,
};
use purlin_runtime::MonitorOptions;
use purlin_wire::convert::texts;
use purlin_wire::proto::{self, check_request::autonaming::Mode as Naming};
use tonic::{Code, Response, Status};

use crate::connection::Connection;
use crate::host::Plugin;
use crate::{component, diff, failure};

/// How long after its time limit a plugin still has to say how far it got.
const OVERTIME: Duration = Duration::from_secs(60);
/// Outputs that tell apart objects of one type and id, in the providers that reuse ids.
const QUALIFIERS: [&str; 2] = ["arn", "region"];

pub(crate) struct PluginProvider {
    connection: Arc<Connection>,
    monitor: MonitorOptions,
    dynamic: bool,
    /// Stands for the config, which says in which account an id holds.
    scope: u64,
}

fn fingerprint<'a>(properties: impl IntoIterator<Item = (&'a String, &'a Value)>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (name, value) in properties {
        (name, to_plain(value, Secrets::Shown).to_string()).hash(&mut hasher);
    }
    hasher.finish()
}

fn seconds(context: &StepContext) -> f64 {
    context.timeout.unwrap_or_default().as_secs_f64()
}

impl PluginProvider {
    pub(crate) fn new(plugin: &Plugin, connection: Arc<Connection>, config: &Properties) -> Self {
        let settings = &plugin.settings;
        Self {
            connection,
            monitor: MonitorOptions { root: settings.root.clone(), directory: settings.directory(), ..<_>::default() },
            dynamic: plugin.is_dynamic(),
            scope: fingerprint(config.iter().filter(|(name, _)| *name != "version" && !plugin.is_dynamic())),
        }
    }

    fn naming(&self, autonaming: Autonaming) -> Result<Option<proto::check_request::Autonaming>> {
        let (mode, proposed_name) = match autonaming {
            Autonaming::Default => return Ok(None),
            Autonaming::Propose(name) => (Naming::Propose, name),
            Autonaming::Enforce(name) => (Naming::Enforce, name),
            Autonaming::Disabled => (Naming::Disable, String::new()),
        };
        match self.connection.abilities().autonaming {
            true => Ok(Some(proto::check_request::Autonaming { proposed_name, mode: mode.into() })),
            false if mode == Naming::Propose || self.dynamic => Ok(None),
            false => Err(Diagnostic::error(format!("{} does not support `pulumi:autonaming`", self.connection.title))
                .with_help("upgrade it, or set the mode for this provider to `default`")),
        }
    }

    fn create_request(&self, context: &StepContext, inputs: &Properties, mode: Mode) -> proto::CreateRequest {
        proto::CreateRequest {
            urn: context.urn.to_string(),
            name: context.urn.name().into(),
            r#type: context.urn.type_name().into(),
            properties: self.connection.encode(inputs),
            timeout: seconds(context),
            preview: mode == Mode::Preview,
        }
    }

    fn update_request(&self, context: &StepContext, request: UpdateRequest<'_>, mode: Mode) -> proto::UpdateRequest {
        proto::UpdateRequest {
            id: request.prior.id.clone(),
            urn: context.urn.to_string(),
            name: context.urn.name().into(),
            r#type: context.urn.type_name().into(),
            olds: self.connection.encode(&request.prior.outputs),
            old_inputs: self.connection.encode(&request.prior.inputs),
            news: self.connection.encode(request.inputs),
            ignore_changes: texts(request.ignore_changes),
            timeout: seconds(context),
            preview: mode == Mode::Preview,
        }
    }

    /// Waits for a call that changes the object, and says what is known if it fails.
    async fn write<T>(
        &self,
        context: &StepContext,
        action: &str,
        inputs: &Properties,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, WriteError> {
        let limit = context.timeout.map_or(Duration::MAX, |limit| limit.saturating_add(OVERTIME));
        let overdue = |_| {
            let (title, seconds) = (&self.connection.title, seconds(context));
            WriteError::Uncertain(Diagnostic::error(format!("{title} did not {action} within {seconds} seconds")))
        };
        let status = match tokio::time::timeout(limit, call).await.map_err(overdue)? {
            Ok(response) => return Ok(response.into_inner()),
            Err(status) => status,
        };
        let error = self.connection.explain(action, &status).await;
        let cut_short = matches!(status.code(), Code::Cancelled | Code::DeadlineExceeded | Code::Unavailable);
        Err(match failure::unfinished_object(&status).filter(|object| !object.id.is_empty()) {
            Some(object) => {
                let outputs = self.connection.decode(object.properties, &[inputs]).unwrap_or_default();
                WriteError::Partial { object: Created { id: object.id, outputs }, error }
            }
            None if cut_short || failure::is_broken_connection(&status) => WriteError::Uncertain(error),
            None => WriteError::Rejected(error),
        })
    }
}

#[async_trait]
impl Provider for PluginProvider {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        let connection = &self.connection;
        let message = proto::CheckRequest {
            urn: context.urn.to_string(),
            name: context.urn.name().into(),
            r#type: context.urn.type_name().into(),
            olds: connection.encode(request.prior.unwrap_or(&Properties::new())),
            news: connection.encode(request.inputs),
            random_seed: request.seed.0.into(),
            autonaming: self.naming(request.autonaming)?,
        };
        let answer = connection.answer("check the resource", connection.client().check(message).await).await?;
        connection.fail_on(answer.failures)?;
        connection.decode(answer.inputs, &[request.inputs])
    }

    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        let proto::UpdateRequest { id, urn, name, r#type, olds, old_inputs, news, ignore_changes, .. } =
            self.update_request(context, request, context.mode);
        let message = proto::DiffRequest { id, urn, name, r#type, olds, old_inputs, news, ignore_changes };
        let answer = self
            .connection
            .optional_answer("compare the resource", self.connection.client().diff(message).await)
            .await?;
        Ok(diff::decode(&answer.unwrap_or_default(), &request.prior.inputs, request.inputs))
    }

    async fn plan_create(&self, context: &StepContext, inputs: &Properties) -> Result<Properties> {
        // Programs written against a plugin that cannot preview rely on getting their inputs back, as from Pulumi.
        if !self.connection.abilities().previews {
            return Ok(inputs.clone());
        }
        let result = self.connection.client().create(self.create_request(context, inputs, Mode::Preview)).await;
        self.connection.decode(self.connection.answer("preview the resource", result).await?.properties, &[inputs])
    }

    async fn plan_update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        if !self.connection.abilities().previews {
            return Ok(request.inputs.clone());
        }
        let result = self.connection.client().update(self.update_request(context, request, Mode::Preview)).await;
        self.connection
            .decode(self.connection.answer("preview the update", result).await?.properties, &[request.inputs])
    }

    async fn create(&self, context: &StepContext, inputs: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        let (mut client, message) = (self.connection.client(), self.create_request(context, inputs, Mode::Apply));
        let proto::CreateResponse { id, properties } =
            self.write(context, "create the resource", inputs, client.create(message)).await?;
        if id.is_empty() {
            let title = &self.connection.title;
            return Err(WriteError::Uncertain(Diagnostic::error(format!("{title} gave no id for the new resource"))));
        }
        match self.connection.decode(properties, &[inputs]) {
            Ok(outputs) => Ok(Created { id, outputs }),
            Err(error) => Err(WriteError::Partial { object: Created { id, outputs: Properties::new() }, error }),
        }
    }

    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        let (connection, nothing) = (&self.connection, Properties::new());
        let (state, inputs) = match purpose {
            ReadPurpose::Refresh => (&known.outputs, Some(&known.inputs)),
            ReadPurpose::Lookup => (&known.inputs, None),
            // A dynamic provider's own code is among the inputs.
            ReadPurpose::Import if self.dynamic => (&known.inputs, None),
            ReadPurpose::Import => (&nothing, None),
        };
        let message = proto::ReadRequest {
            id: known.id.clone(),
            urn: context.urn.to_string(),
            name: context.urn.name().into(),
            r#type: context.urn.type_name().into(),
            properties: connection.encode(state),
            inputs: inputs.and_then(|inputs| connection.encode(inputs)),
        };
        let answer = match connection.client().read(message).await {
            Ok(answer) => answer.into_inner(),
            Err(status) => {
                let mut problem = connection.explain("read the resource", &status).await;
                let Some(object) = failure::unfinished_object(&status) else { return Err(problem) };
                problem.severity = Severity::Warning;
                context.reporter.report(problem);
                let id = if object.id.is_empty() { known.id.clone() } else { object.id };
                proto::ReadResponse { id, properties: object.properties, inputs: object.inputs }
            }
        };
        if answer.id.is_empty() {
            return Ok(None);
        }
        let inputs = match answer.inputs {
            None => known.inputs.clone(),
            inputs => connection.decode(inputs, &[&known.inputs])?,
        };
        Ok(Some(Object {
            id: answer.id,
            inputs,
            outputs: connection.decode(answer.properties, &[&known.outputs, &known.inputs])?,
        }))
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        let (mut client, message) = (self.connection.client(), self.update_request(context, request, Mode::Apply));
        let answer = self.write(context, "update the resource", request.inputs, client.update(message)).await?;
        self.connection.decode(answer.properties, &[request.inputs]).map_err(WriteError::Uncertain)
    }

    async fn delete(&self, context: &StepContext, object: &Object) -> Result<(), WriteError> {
        let message = proto::DeleteRequest {
            id: object.id.clone(),
            urn: context.urn.to_string(),
            name: context.urn.name().into(),
            r#type: context.urn.type_name().into(),
            properties: self.connection.encode(&object.outputs),
            old_inputs: self.connection.encode(&object.inputs),
            timeout: seconds(context),
        };
        self.write(context, "delete the resource", &object.inputs, self.connection.client().delete(message)).await
    }

    fn object_key(&self, urn: &Urn, object: &Object) -> Option<String> {
        // Dynamic providers share one type and often make their ids up, so only equal inputs show a shared object.
        let qualifier = match self.dynamic {
            true => fingerprint(object.inputs.iter().filter(|(name, _)| *name != "__provider")),
            false => fingerprint(QUALIFIERS.iter().filter_map(|name| object.outputs.get_key_value(*name))),
        };
        Some(format!("{:x}/{qualifier:x}/{}/{}", self.scope, urn.type_name(), object.id))
    }

    async fn invoke(&self, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
        let connection = &self.connection;
        let message = proto::InvokeRequest { tok: token.to_string(), args: connection.encode(arguments) };
        let answer = connection.answer(&format!("call `{token}`"), connection.client().invoke(message).await).await?;
        connection.fail_on(answer.failures)?;
        // A plugin that was not told of the secrets may have put them anywhere in its result.
        let tainted = !connection.abilities().accepts.secrets && arguments.values().any(Value::contains_secret);
        let result = connection.decode(answer.r#return, &[])?;
        Ok(result.into_iter().map(|(name, value)| (name, value.secret_if(tainted))).collect())
    }

    async fn construct(&self, registrar: Arc<dyn Registrar>, component: Registration) -> Result<Registered> {
        component::construct(&self.connection, self.monitor.clone(), registrar, component).await
    }

    async fn call(&self, registrar: Arc<dyn Registrar>, method: Invocation) -> Result<MethodResult> {
        component::call(&self.connection, self.monitor.clone(), registrar, method).await
    }
}
