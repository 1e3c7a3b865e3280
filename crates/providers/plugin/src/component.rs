//! Components and methods, for which a plugin acts as a program, through a monitor of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    Certainty, Diagnostic, Events, Hook, Invocation, InvokeTransform, MethodResult, Mode, Properties, Registered,
    Registrar, Registration, Result, RunInfo, SourcePosition, Transform, Unregistered, Urn,
};
use purlin_runtime::{Monitor, MonitorOptions, parallelism, wire_config, wire_options};
use purlin_wire::convert::{decode_dependencies, encode_dependencies, text_or_empty};
use purlin_wire::proto;
use tonic::{Response, Status};

use crate::connection::Connection;

pub(crate) async fn construct(
    connection: &Connection,
    options: MonitorOptions,
    engine: Arc<dyn Registrar>,
    component: Registration,
) -> Result<Registered> {
    let guest = Guest { engine: Arc::clone(&engine), position: component.position.clone() };
    let monitor = Monitor::start(Arc::new(guest), options)?;
    let request = construct_request(connection, engine.info(), &monitor, &component);
    let action = format!("build `{}`", component.token);
    let answer = answer(connection, &monitor, &action, connection.client().construct(request).await).await?;
    Ok(Registered {
        urn: answer.urn.parse()?,
        id: None,
        outputs: connection.decode(answer.state, &[&component.inputs])?,
        certainty: if engine.info().mode == Mode::Preview { Certainty::Planned } else { Certainty::Actual },
        output_dependencies: decode_dependencies(&answer.state_dependencies)?,
    })
}

fn construct_request(
    connection: &Connection,
    info: &RunInfo,
    monitor: &Monitor,
    component: &Registration,
) -> proto::ConstructRequest {
    let (config, config_secret_keys) = wire_config(info);
    let (options, accepts) = (&component.options, connection.abilities().accepts);
    let mut encoded = wire_options(options, accepts);
    let own_provider = options.provider.iter().filter(|provider| !provider.urn.is_default_provider());
    encoded.providers.extend(
        own_provider.filter_map(|provider| Some((provider.urn.provided_package()?.to_owned(), provider.to_string()))),
    );
    proto::ConstructRequest {
        organization: info.organization.clone(),
        project: info.project.clone(),
        stack: info.stack.clone(),
        config,
        config_secret_keys,
        dry_run: info.mode == Mode::Preview,
        parallel: parallelism(info),
        monitor_endpoint: monitor.address().into(),
        r#type: component.token.to_string(),
        name: component.name.clone(),
        parent: text_or_empty(options.parent.as_ref()),
        inputs: connection.encode_as(&component.inputs, accepts),
        input_dependencies: encode_dependencies(&dependencies(
            &component.inputs,
            component.property_dependencies.clone(),
        )),
        accepts_output_values: true,
        providers: encoded.providers,
        dependencies: encoded.depends_on,
        protect: encoded.protect,
        retain_on_delete: encoded.retain_on_delete,
        delete_before_replace: encoded.delete_before_replace,
        deleted_with: encoded.deleted_with,
        replace_with: encoded.replace_with,
        aliases: encoded.aliases,
        ignore_changes: encoded.ignore_changes,
        replace_on_changes: encoded.replace_on_changes,
        replacement_trigger: encoded.replacement_trigger,
        additional_secret_outputs: encoded.additional_secret_outputs,
        custom_timeouts: encoded.custom_timeouts,
        resource_hooks: encoded.hooks,
    }
}

pub(crate) async fn call(
    connection: &Connection,
    options: MonitorOptions,
    engine: Arc<dyn Registrar>,
    method: Invocation,
) -> Result<MethodResult> {
    let guest = Guest { engine: Arc::clone(&engine), position: method.position };
    let monitor = Monitor::start(Arc::new(guest), options)?;
    let info = engine.info();
    let (config, config_secret_keys) = wire_config(info);
    let request = proto::CallRequest {
        organization: info.organization.clone(),
        project: info.project.clone(),
        stack: info.stack.clone(),
        config,
        config_secret_keys,
        dry_run: info.mode == Mode::Preview,
        parallel: parallelism(info),
        monitor_endpoint: monitor.address().into(),
        tok: method.token.to_string(),
        args: connection.encode_as(&method.arguments, connection.abilities().accepts),
        arg_dependencies: encode_dependencies(&dependencies(&method.arguments, BTreeMap::new())),
        accepts_output_values: true,
    };
    let action = format!("call `{}`", method.token);
    let answer = answer(connection, &monitor, &action, connection.client().call(request).await).await?;
    connection.fail_on(answer.failures)?;
    let values = connection.decode(answer.r#return, &[&method.arguments])?;
    let dependencies = dependencies(&values, decode_dependencies(&answer.return_dependencies)?);
    Ok(MethodResult { values, dependencies })
}

/// A plugin whose child failed has nothing to add.
async fn answer<T>(
    connection: &Connection,
    monitor: &Monitor,
    action: &str,
    result: Result<Response<T>, Status>,
) -> Result<T> {
    if monitor.has_reported_failure() {
        return Err(Diagnostic::already_reported());
    }
    connection.answer(action, result).await
}

/// The `listed` dependencies of each property, with those of its marks.
fn dependencies(properties: &Properties, mut listed: BTreeMap<String, Vec<Urn>>) -> BTreeMap<String, Vec<Urn>> {
    for (name, value) in properties {
        let mut sources = value.marks().dependencies;
        sources.extend(listed.remove(name).unwrap_or_default());
        listed.insert(name.clone(), sources.into_iter().collect());
    }
    listed
}

/// The engine as a plugin sees it while it serves one call.
struct Guest {
    engine: Arc<dyn Registrar>,
    /// The program's line, which serves the user better than one in the plugin.
    position: Option<SourcePosition>,
}

#[async_trait]
impl Registrar for Guest {
    fn info(&self) -> &RunInfo {
        self.engine.info()
    }

    fn events(&self) -> &Events {
        self.engine.events()
    }

    fn log(&self, diagnostic: Diagnostic) {
        self.engine.log(diagnostic);
    }

    async fn register(&self, mut resource: Registration) -> Result<Registered, Unregistered> {
        resource.position = self.position.clone().or(resource.position);
        self.engine.register(resource).await
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result<(), Unregistered> {
        self.engine.register_outputs(urn, outputs).await
    }

    fn resource(&self, urn: &Urn) -> Option<Registered> {
        self.engine.resource(urn)
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>> {
        self.engine.invoke(invocation).await
    }

    async fn call(&self, method: Invocation) -> Result<Option<MethodResult>> {
        self.engine.call(method).await
    }

    fn add_transform(&self, transform: Arc<dyn Transform>) {
        self.engine.add_transform(transform);
    }

    fn add_invoke_transform(&self, transform: Arc<dyn InvokeTransform>) {
        self.engine.add_invoke_transform(transform);
    }

    fn add_hook(&self, name: &str, hook: Arc<dyn Hook>) -> Result<()> {
        self.engine.add_hook(name, hook)
    }

    /// Only the program can say that everything is declared.
    async fn finish(&self) {}
}
