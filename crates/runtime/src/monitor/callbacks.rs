//! Transforms and hooks that live in the program, reached through its `Callbacks` service.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use prost::Message;
use purlin_model::{
    Dependent, Diagnostic, Events, Hook, HookCall, Invocation, InvokeTransform, PRIVATE_STATE_KEY, Properties,
    Registration, RegistrationKind, ResourceOptions, Result, Severity, Transform, Urn, Value,
};
use purlin_wire::convert::{parse_optional, text_or_empty};
use purlin_wire::proto::callbacks_client::CallbacksClient;
use purlin_wire::{Accepts, MAX_MESSAGE_BYTES, encode, proto};
use tonic::transport::Channel;

use super::options::{self, decode_package, transformed_package};
use super::{Session, decode_anchored};
use crate::{Redactor, diagnostic_from_text};

/// One channel for each address that serves callbacks.
pub(super) type Connections = Mutex<HashMap<String, Channel>>;

impl Session {
    pub(super) fn callback(&self, callback: proto::Callback) -> Result<Arc<Callback>> {
        let mut connections = self.connections.lock();
        let channel =
            connections.get(&callback.target).cloned().map_or_else(|| purlin_wire::channel(&callback.target), Ok)?;
        connections.insert(callback.target, channel.clone());
        Ok(Arc::new(Callback {
            channel,
            token: callback.token,
            secrets: Arc::clone(&self.secrets),
            anchor: self.anchor.clone(),
        }))
    }
}

/// One function in the program.
pub(super) struct Callback {
    channel: Channel,
    token: String,
    secrets: Arc<Redactor>,
    anchor: Option<PathBuf>,
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Callback").field(&self.token).finish()
    }
}

impl Callback {
    async fn invoke<R: Message + Default>(&self, what: &str, request: impl Message) -> Result<R> {
        let mut client = CallbacksClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let request = proto::CallbackInvokeRequest { token: self.token.clone(), request: request.encode_to_vec() };
        let answer = client.invoke(request).await.map_err(|status| self.failure(what, status.message()))?;
        R::decode(&answer.into_inner().response[..])
            .map_err(|error| Diagnostic::error(format!("{what} gave a malformed answer")).caused_by(&error))
    }

    fn failure(&self, what: &str, reason: &str) -> Diagnostic {
        self.secrets.diagnostic(diagnostic_from_text(Severity::Error, &format!("{what} failed: {reason}")))
    }
}

/// Secrets and unknowns as output values, which SDKs hand to a transform as the outputs that they were.
fn as_outputs(properties: &Properties) -> prost_types::Struct {
    let mut properties = properties.clone();
    for property in properties.values_mut() {
        property.rewrite(&mut |value| match value {
            Value::Secret(_) | Value::Unknown => {
                Value::Dependent(Box::new(Dependent { value, dependencies: BTreeSet::new() }))
            }
            other => other,
        });
    }
    encode(&properties, Accepts::ALL)
}

/// Some SDKs return a transform's outputs as plain values, so a new input may come from any of the old ones.
fn replace_inputs(resource: &mut Registration, inputs: Properties) {
    let old = std::mem::replace(&mut resource.inputs, inputs);
    let dependencies = &mut resource.property_dependencies;
    let removed = dependencies.extract_if(.., |name, _| !resource.inputs.contains_key(name));
    let moved: BTreeSet<Urn> = removed.flat_map(|(_, sources)| sources).collect();
    for name in resource.inputs.keys().filter(|name| !old.contains_key(*name) && !moved.is_empty()) {
        dependencies.insert(name.clone(), moved.iter().cloned().collect());
    }
}

#[async_trait]
impl Transform for Callback {
    async fn apply(&self, mut resource: Registration) -> Result<Registration> {
        // As in Pulumi, an input with dependencies is an output to a transform only on a resource that has transforms of
        // its own.
        if !resource.options.transforms.is_empty() {
            for (name, sources) in &resource.property_dependencies {
                // One that has its marks deeper down stays a plain object, which is what a component expects.
                let lacks_marks =
                    |input: &Value| !input.marks().dependencies.is_superset(&sources.iter().cloned().collect());
                if let Some(input) = resource.inputs.get_mut(name).filter(|input| lacks_marks(input)) {
                    *input = std::mem::take(input).depending_on(sources.iter().cloned());
                }
            }
        }
        let request = proto::TransformRequest {
            r#type: resource.token.to_string(),
            name: resource.name.clone(),
            custom: !matches!(resource.kind, RegistrationKind::Component | RegistrationKind::RemoteComponent),
            parent: text_or_empty(resource.options.parent.as_ref()),
            properties: Some(as_outputs(&resource.inputs)),
            options: Some(options::encode(&resource.options, Accepts::ALL)),
        };
        let answer: proto::TransformResponse = self.invoke("a transform", request).await?;
        if answer.properties.is_some() {
            replace_inputs(&mut resource, decode_anchored(answer.properties, self.anchor.as_deref())?);
        }
        if let Some(new) = answer.options {
            let package =
                decode_package(&resource.token, &new.version, &new.plugin_download_url, &new.plugin_checksums);
            resource.options = ResourceOptions {
                parent: resource.options.parent,
                transforms: resource.options.transforms,
                package: transformed_package(resource.options.package, package),
                ..options::decode(new)?
            };
        }
        Ok(resource)
    }
}

#[async_trait]
impl InvokeTransform for Callback {
    async fn apply(&self, mut invocation: Invocation) -> Result<Invocation> {
        let request = proto::TransformInvokeRequest {
            token: invocation.token.to_string(),
            args: Some(encode(&invocation.arguments, Accepts::STORED)),
            options: Some(proto::TransformInvokeOptions {
                provider: text_or_empty(invocation.provider.as_ref()),
                ..options::encode_package(invocation.package.as_ref())
            }),
        };
        let answer: proto::TransformInvokeResponse = self.invoke("an invoke transform", request).await?;
        if answer.args.is_some() {
            invocation.arguments = decode_anchored(answer.args, self.anchor.as_deref())?;
        }
        if let Some(new) = answer.options {
            let package =
                decode_package(&invocation.token, &new.version, &new.plugin_download_url, &new.plugin_checksums);
            invocation.package = transformed_package(invocation.package, package);
            invocation.provider = parse_optional(&new.provider)?;
        }
        Ok(invocation)
    }
}

pub(super) struct ProgramHook {
    pub(super) name: String,
    pub(super) callback: Arc<Callback>,
    pub(super) runs_in_preview: bool,
    /// Where a failure goes as a warning, for a hook that asked for its errors to be ignored.
    pub(super) tolerated: Option<Events>,
}

impl ProgramHook {
    fn encode(&self, properties: &Properties) -> prost_types::Struct {
        self.callback.secrets.learn(properties);
        let mut encoded = encode(properties, Accepts::STORED);
        encoded.fields.remove(PRIVATE_STATE_KEY);
        encoded
    }
}

#[async_trait]
impl Hook for ProgramHook {
    fn runs_in_preview(&self) -> bool {
        self.runs_in_preview
    }

    async fn call(&self, HookCall { old, new }: HookCall) -> Result<()> {
        let Some(resource) = new.as_ref().or(old.as_ref()) else { return Ok(()) };
        let request = proto::ResourceHookRequest {
            urn: resource.urn.to_string(),
            id: text_or_empty(new.iter().chain(&old).find_map(|state| state.id.as_ref())),
            name: resource.urn.name().to_owned(),
            r#type: resource.urn.type_name().to_owned(),
            new_inputs: new.as_ref().map(|state| self.encode(&state.inputs)),
            old_inputs: old.as_ref().map(|state| self.encode(&state.inputs)),
            new_outputs: new.as_ref().map(|state| self.encode(&state.outputs)),
            old_outputs: old.as_ref().map(|state| self.encode(&state.outputs)),
        };
        let what = format!("hook `{}`", self.name);
        let mut failure = match self.callback.invoke::<proto::ResourceHookResponse>(&what, request).await {
            Ok(answer) if answer.error.is_empty() => return Ok(()),
            Ok(answer) => self.callback.failure(&what, &answer.error),
            Err(failure) => failure,
        };
        let Some(events) = &self.tolerated else { return Err(failure) };
        failure.severity = Severity::Warning;
        events.report(failure.on(&resource.urn));
        Ok(())
    }
}
