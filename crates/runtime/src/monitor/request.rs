//! From an SDK's requests to the model's.

use purlin_model::{Diagnostic, Invocation, Registration, RegistrationKind, Result, TypeToken, signature};
use purlin_wire::convert::{decode_dependencies, parse_all, parse_optional};
use purlin_wire::proto::alias::spec::Parent;
use purlin_wire::proto::{self, alias};
use tonic::metadata::MetadataMap;

use super::options::{self, decode_package};
use super::{Session, position};

impl Session {
    pub(super) fn registration(&self, request: proto::RegisterResourceRequest) -> Result<Registration> {
        if !request.env_var_mappings.is_empty() {
            return Err(Diagnostic::error("purlin does not support the `envVarMappings` option"));
        }
        if !request.state_migrations.is_empty() {
            return Err(Diagnostic::error("purlin does not support the `stateMigrations` option"));
        }
        let token: TypeToken = request.r#type.parse()?;
        let package = decode_package(&token, &request.version, &request.plugin_download_url, &request.plugin_checksums);
        let urn_aliases =
            request.alias_urns.into_iter().map(|urn| proto::Alias { alias: Some(alias::Alias::Urn(urn)) });
        // The Go SDK sets the value without the flag that says it is set.
        let order_is_set = request.delete_before_replace_defined || request.delete_before_replace;
        let mut options = options::decode(proto::TransformResourceOptions {
            depends_on: request.dependencies,
            protect: request.protect,
            ignore_changes: request.ignore_changes,
            replace_on_changes: request.replace_on_changes,
            aliases: urn_aliases.chain(request.aliases).collect(),
            provider: request.provider,
            providers: request.providers,
            custom_timeouts: request.custom_timeouts,
            retain_on_delete: request.retain_on_delete,
            deleted_with: request.deleted_with,
            delete_before_replace: order_is_set.then_some(request.delete_before_replace),
            additional_secret_outputs: request.additional_secret_outputs,
            hooks: request.hooks,
            import: request.import_id,
            hide_diff: request.hide_diffs,
            replace_with: request.replace_with,
            replacement_trigger: request.replacement_trigger,
            ..proto::TransformResourceOptions::default()
        })?;
        options.parent = parse_optional(&request.parent)?;
        options.package = self.packages.resolve(&request.package_ref, package)?;
        for callback in request.transforms {
            options.transforms.push(self.callback(callback)?);
        }
        let kind = match (request.remote, request.custom) {
            (true, _) => RegistrationKind::RemoteComponent,
            (false, true) => RegistrationKind::Custom,
            (false, false) => RegistrationKind::Component,
        };
        Ok(Registration {
            property_dependencies: decode_dependencies(&request.property_dependencies)?,
            options,
            ..Registration::new(kind, token, request.name, self.decode(request.object)?)
        })
    }

    pub(super) fn read(&self, request: proto::ReadResourceRequest) -> Result<Registration> {
        let token: TypeToken = request.r#type.parse()?;
        let package = decode_package(&token, &request.version, &request.plugin_download_url, &request.plugin_checksums);
        let kind = RegistrationKind::Read { id: signature::lift_string(request.id) };
        let mut read = Registration::new(kind, token, request.name, self.decode(request.properties)?);
        read.options.parent = parse_optional(&request.parent)?;
        read.options.depends_on = parse_all(&request.dependencies)?;
        read.options.provider = parse_optional(&request.provider)?;
        read.options.package = self.packages.resolve(&request.package_ref, package)?;
        read.options.additional_secret_outputs = request.additional_secret_outputs;
        Ok(read)
    }

    pub(super) fn invocation(&self, request: proto::ResourceInvokeRequest) -> Result<Invocation> {
        let token: TypeToken = request.tok.parse()?;
        let package = decode_package(&token, &request.version, &request.plugin_download_url, &request.plugin_checksums);
        Ok(Invocation {
            provider: parse_optional(&request.provider)?,
            package: self.packages.resolve(&request.package_ref, package)?,
            depends_on: parse_all(&request.depends_on)?,
            position: position::choose(&self.root, request.source_position, request.stack_trace),
            ..Invocation::new(token, self.decode(request.args)?)
        })
    }

    pub(super) fn method_call(&self, request: proto::ResourceCallRequest) -> Result<Invocation> {
        let mut call = self.invocation(proto::ResourceInvokeRequest {
            tok: request.tok,
            args: request.args,
            provider: request.provider,
            version: request.version,
            plugin_download_url: request.plugin_download_url,
            plugin_checksums: request.plugin_checksums,
            package_ref: request.package_ref,
            source_position: request.source_position,
            stack_trace: request.stack_trace,
            ..proto::ResourceInvokeRequest::default()
        })?;
        for (name, sources) in decode_dependencies(&request.arg_dependencies)? {
            // The resource whose method is called stays a bare reference.
            if let Some(argument) = call.arguments.get_mut(&name).filter(|_| name != "__self__") {
                *argument = std::mem::take(argument).depending_on(sources);
            }
        }
        Ok(call)
    }
}

pub(super) fn comes_from_node(metadata: &MetadataMap) -> bool {
    let header = |name| metadata.get(name).and_then(|value| value.to_str().ok());
    match header("pulumi-runtime") {
        Some(runtime) => runtime == "nodejs",
        None => header("user-agent").is_some_and(|agent| agent.starts_with("grpc-node-js/")),
    }
}

/// Old releases of the Node SDK say "no parent" when they mean "the same parent", and the other way round.
pub(super) fn repair_node_alias(alias: &mut proto::Alias) {
    if let Some(alias::Alias::Spec(spec)) = &mut alias.alias {
        spec.parent = match spec.parent.take() {
            None => Some(Parent::NoParent(true)),
            Some(Parent::ParentUrn(urn)) if urn.is_empty() => Some(Parent::NoParent(true)),
            Some(Parent::NoParent(true)) => None,
            parent => parent,
        };
    }
}
