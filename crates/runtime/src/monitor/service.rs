//! The `ResourceMonitor` service.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use async_trait::async_trait;
use purlin_model::{
    Diagnostic, Invocation, Mode, Properties, Registered, Registration, Result, SourcePosition, Unregistered, Urn,
    Value,
};
use purlin_wire::convert::encode_dependencies;
use purlin_wire::proto::resource_monitor_server::ResourceMonitor;
use purlin_wire::proto::{self, ResourceMonitorFeature as Feature};
use purlin_wire::{Accepts, encode};
use tonic::{Request, Response, Status};

use super::callbacks::ProgramHook;
use super::response::{self, Abilities};
use super::{Session, position, request};

type Answer<T> = Result<Response<T>, Status>;

/// Each feature, with the name by which older SDKs ask for it.
const FEATURES: [(Feature, &str); 11] = [
    (Feature::Secrets, "secrets"),
    (Feature::ResourceReferences, "resourceReferences"),
    (Feature::OutputValues, "outputValues"),
    (Feature::AliasSpecs, "aliasSpecs"),
    (Feature::ReplacementTrigger, "replacementTrigger"),
    (Feature::DeletedWith, "deletedWith"),
    (Feature::ReplaceWith, "replaceWith"),
    (Feature::Transforms, "transforms"),
    (Feature::InvokeTransforms, "invokeTransforms"),
    (Feature::Parameterization, "parameterization"),
    (Feature::ResourceHooks, "resourceHooks"),
];

const GET_RESOURCE: &str = "pulumi:pulumi:getResource";

impl Session {
    /// Tells the program that the run is over. SDKs wind down quietly on this status.
    fn stopped(&self) -> Status {
        self.aborted.store(true, SeqCst);
        Status::unavailable("the run has stopped")
    }

    /// Fails the run over a request that makes no sense.
    fn refuse(&self, problem: Diagnostic) -> Status {
        if !self.aborted.swap(true, SeqCst) {
            self.registrar.log(self.secrets.diagnostic(problem));
        }
        self.stopped()
    }

    /// Leaves a failed call to the program, which may expect it.
    fn call_failed(&self, error: Diagnostic) -> Status {
        if error.is_already_reported() {
            return self.stopped();
        }
        let status = Status::unknown(error.to_string());
        self.failed_calls.lock().push(error);
        status
    }

    /// The URN that a request is about, if that much of it makes sense.
    fn urn_for(&self, parent: &str, token: &str, name: &str) -> Option<Urn> {
        let info = self.registrar.info();
        Some(Urn::new(&info.stack, &info.project, parent.parse().ok().as_ref(), &token.parse().ok()?, name))
    }

    async fn register(
        &self,
        decoded: Result<Registration>,
        urn: Option<Urn>,
        position: Option<SourcePosition>,
    ) -> Result<Registered, Unregistered> {
        let registration = decoded.map_err(|mut problem| {
            problem.urn = urn;
            self.refuse(problem.at(position.clone()));
            Unregistered::Aborted
        })?;
        self.secrets.learn(&registration.inputs);
        self.unanswered.fetch_add(1, SeqCst);
        let outcome = self.registrar.register(Registration { position, ..registration }).await;
        self.unanswered.fetch_sub(1, SeqCst);
        outcome.inspect(|resource| {
            self.secrets.learn(&resource.outputs);
            self.has_stack.fetch_or(resource.urn.is_root_stack(), SeqCst);
        })
    }

    fn get_resource(&self, invocation: &Invocation) -> Result<Properties> {
        let urn: Urn = invocation.arguments.get("urn").and_then(Value::as_str).unwrap_or_default().parse()?;
        let missing = || Diagnostic::error(format!("the program refers to `{urn}`, which it has not declared"));
        self.registrar.resource(&urn).map(response::described).ok_or_else(missing)
    }
}

#[async_trait]
impl ResourceMonitor for Session {
    async fn get_deployment_info(&self, _: Request<()>) -> Answer<proto::DeploymentInfo> {
        let info = self.registrar.info();
        // Config is left out: SDKs get it when they start, and any local user can reach this port.
        Ok(Response::new(proto::DeploymentInfo {
            project: info.project.clone(),
            stack: info.stack.clone(),
            organization: info.organization.clone(),
            dry_run: info.mode == Mode::Preview,
            parallel: crate::parallelism(info),
            supported_features: FEATURES.iter().map(|(feature, _)| (*feature).into()).collect(),
            ..proto::DeploymentInfo::default()
        }))
    }

    async fn supports_feature(
        &self,
        request: Request<proto::SupportsFeatureRequest>,
    ) -> Answer<proto::SupportsFeatureResponse> {
        let has_support = FEATURES.iter().any(|(_, name)| *name == request.get_ref().id);
        Ok(Response::new(proto::SupportsFeatureResponse { has_support }))
    }

    async fn register_package(
        &self,
        request: Request<proto::RegisterPackageRequest>,
    ) -> Answer<proto::RegisterPackageResponse> {
        let reference = self.packages.register(request.into_inner()).map_err(|problem| self.refuse(problem))?;
        Ok(Response::new(proto::RegisterPackageResponse { r#ref: reference }))
    }

    async fn register_resource(
        &self,
        request: Request<proto::RegisterResourceRequest>,
    ) -> Answer<proto::RegisterResourceResponse> {
        let (metadata, _, mut request) = request.into_parts();
        if !request.alias_specs && request::comes_from_node(&metadata) {
            request.aliases.iter_mut().for_each(request::repair_node_alias);
        }
        let accepts = Accepts { secrets: request.accept_secrets, references: request.accept_resources, outputs: false };
        let abilities = Abilities { accepts, partial_values: request.supports_partial_values };
        let takes_failure = request.supports_result_reporting;
        let urn = self.urn_for(&request.parent, &request.r#type, &request.name);
        let position = position::choose(&self.root, request.source_position.take(), request.stack_trace.take());
        match self.register(self.registration(request), urn, position).await {
            Ok(resource) => Ok(Response::new(response::registered(resource, abilities))),
            Err(Unregistered::Failed(urn) | Unregistered::Skipped(urn)) if takes_failure => {
                Ok(Response::new(proto::RegisterResourceResponse {
                    urn: urn.to_string(),
                    object: Some(prost_types::Struct::default()),
                    result: proto::Outcome::Fail.into(),
                    ..proto::RegisterResourceResponse::default()
                }))
            }
            Err(_) => Err(self.stopped()),
        }
    }

    async fn register_resource_outputs(&self, request: Request<proto::RegisterResourceOutputsRequest>) -> Answer<()> {
        let request = request.into_inner();
        let urn: Urn = request.urn.parse().map_err(|problem| self.refuse(problem))?;
        let outputs = self.decode(request.outputs).map_err(|problem| self.refuse(problem.on(&urn)))?;
        match self.registrar.register_outputs(&urn, outputs).await {
            Err(Unregistered::Aborted) => Err(self.stopped()),
            Ok(()) | Err(Unregistered::Failed(_) | Unregistered::Skipped(_)) => Ok(Response::new(())),
        }
    }

    async fn read_resource(&self, request: Request<proto::ReadResourceRequest>) -> Answer<proto::ReadResourceResponse> {
        let mut request = request.into_inner();
        let accepts = Accepts { secrets: request.accept_secrets, references: request.accept_resources, outputs: false };
        let urn = self.urn_for(&request.parent, &request.r#type, &request.name);
        let position = position::choose(&self.root, request.source_position.take(), request.stack_trace.take());
        // Most SDKs cannot take a failed read as a result: they would go on with empty values.
        let resource = self.register(self.read(request), urn, position).await.map_err(|_| self.stopped())?;
        let proto::RegisterResourceResponse { urn, id, object, unknown, .. } =
            response::registered(resource, Abilities { accepts, partial_values: true });
        Ok(Response::new(proto::ReadResourceResponse { urn, id, properties: object, unknown }))
    }

    async fn exists_resource(
        &self,
        request: Request<proto::ExistsResourceRequest>,
    ) -> Answer<proto::ExistsResourceResponse> {
        let token = request.into_inner().r#type;
        Err(self.refuse(Diagnostic::error(format!("purlin does not support `exists`, which was asked of `{token}`"))))
    }

    async fn invoke(&self, request: Request<proto::ResourceInvokeRequest>) -> Answer<proto::ResourceInvokeResponse> {
        let mut accepts = Accepts { references: request.get_ref().accept_resources, ..Accepts::STORED };
        let invocation = self.invocation(request.into_inner()).map_err(|problem| self.refuse(problem))?;
        let result = if invocation.token.as_str() == GET_RESOURCE {
            accepts.references = true;
            self.get_resource(&invocation).map(Some)
        } else {
            self.registrar.invoke(invocation).await
        };
        let result = result.map_err(|error| self.call_failed(error))?;
        let unknown = result.is_none();
        let values = result.unwrap_or_default();
        self.secrets.learn(&values);
        Ok(Response::new(proto::ResourceInvokeResponse {
            r#return: Some(encode(&values, accepts)),
            failures: Vec::new(),
            unknown,
        }))
    }

    async fn call(&self, request: Request<proto::ResourceCallRequest>) -> Answer<proto::CallResponse> {
        let method = self.method_call(request.into_inner()).map_err(|problem| self.refuse(problem))?;
        let result = self.registrar.call(method).await.map_err(|error| self.call_failed(error))?.unwrap_or_default();
        self.secrets.learn(&result.values);
        Ok(Response::new(proto::CallResponse {
            r#return: Some(encode(&result.values, Accepts::STORED)),
            return_dependencies: encode_dependencies(&result.dependencies),
            failures: Vec::new(),
        }))
    }

    async fn register_stack_transform(&self, request: Request<proto::Callback>) -> Answer<()> {
        self.registrar.add_transform(self.callback(request.into_inner()).map_err(|problem| self.refuse(problem))?);
        Ok(Response::new(()))
    }

    async fn register_stack_invoke_transform(&self, request: Request<proto::Callback>) -> Answer<()> {
        let callback = self.callback(request.into_inner()).map_err(|problem| self.refuse(problem))?;
        self.registrar.add_invoke_transform(callback);
        Ok(Response::new(()))
    }

    async fn register_resource_hook(&self, request: Request<proto::RegisterResourceHookRequest>) -> Answer<()> {
        let request = request.into_inner();
        let hook = ProgramHook {
            name: request.name.clone(),
            callback: self.callback(request.callback.unwrap_or_default()).map_err(|problem| self.refuse(problem))?,
            runs_in_preview: request.on_dry_run,
            tolerated: request.ignore_errors.then(|| self.registrar.events().clone()),
        };
        self.registrar
            .add_hook(&request.name, Arc::new(hook))
            .map(Response::new)
            .map_err(|problem| self.refuse(problem))
    }

    async fn register_error_hook(&self, request: Request<proto::RegisterErrorHookRequest>) -> Answer<()> {
        let name = request.into_inner().name;
        Err(self.refuse(Diagnostic::error(format!("purlin does not support `onError` hooks such as `{name}`"))))
    }

    async fn signal_and_wait_for_shutdown(&self, _: Request<()>) -> Answer<()> {
        // SDKs signal even after they were told to stop, when the program has not declared everything.
        if !self.aborted.load(SeqCst) {
            self.registrar.finish().await;
        }
        Ok(Response::new(()))
    }
}
