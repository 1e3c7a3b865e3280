//! The calls of the protocol, over [`Value`]s.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::catalogue::{Catalogue, Kind};
use super::error::{Error, Problem, Report, steps};
use super::process::{Launch, Process};
use super::propose::propose;
use super::schema::Schema;
use super::value::{Step, Value};
use super::{msgpack, proto};

/// The Terraform release whose behaviour providers may count on: the first with write-only attributes.
const TERRAFORM_VERSION: &str = "1.11.0";
const CAPABILITIES: Option<proto::ClientCapabilities> = Some(proto::ClientCapabilities { write_only_attributes: true });

/// An object as its provider knows it. The default is no object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub value: Value,
    /// The provider's own notes, which it wants back with the next call.
    pub private: Bytes,
    /// The object's identity in msgpack, if its type has one.
    pub identity: Bytes,
}

/// What a provider intends to do.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub planned: State,
    /// The changed attributes that the provider cannot update in place.
    pub replaces: Vec<Vec<Step>>,
}

/// What a change left behind. A failed one can leave an object too, and losing its state would leak it.
#[derive(Clone, Debug)]
pub struct Applied {
    pub state: State,
    pub report: Report,
}

/// A running provider.
pub struct Host {
    process: Process,
    catalogue: Arc<Catalogue>,
    meta: Option<proto::Encoded>,
}

impl Host {
    /// Starts a provider. Unless its schemas are `known`, it is asked for them and they are saved in `cache`.
    pub async fn start(launch: &Launch, known: Option<Arc<Catalogue>>, cache: &Path) -> Result<Self, Error> {
        let process = Process::start(launch).await?;
        let catalogue = match known.filter(|catalogue| catalogue.is_optional()) {
            Some(catalogue) => catalogue,
            None => {
                let catalogue = Catalogue::fetch(&process).await?;
                catalogue.save(cache, &launch.binary);
                Arc::new(catalogue)
            }
        };
        let meta = catalogue.meta.as_ref().map(|schema| encode(&Value::Null, schema)).transpose()?.flatten();
        Ok(Self { process, catalogue, meta })
    }

    pub fn catalogue(&self) -> &Arc<Catalogue> {
        &self.catalogue
    }

    /// Validates the provider's configuration and puts it in force. Returns the warnings.
    pub async fn configure(&self, config: &Value) -> Result<Vec<Problem>, Error> {
        let config = encode(config, &self.catalogue.config)?;
        let request = proto::ValidateProviderRequest { config: config.clone() };
        let reply: proto::ValidateProviderReply =
            self.process.call(["PrepareProviderConfig", "ValidateProviderConfig"], request).await?;
        let mut warnings = Report::new(reply.diagnostics).into_result()?;

        let terraform_version = TERRAFORM_VERSION.to_owned();
        let request = proto::ConfigureRequest { terraform_version, config, capabilities: CAPABILITIES };
        let reply: proto::DiagnosticsReply = self.process.call(["Configure", "ConfigureProvider"], request).await?;
        warnings.extend(Report::new(reply.diagnostics).into_result()?);
        Ok(warnings)
    }

    /// Checks the configuration of a resource or a data source.
    pub async fn validate(&self, kind: Kind, schema: &Schema, config: &Value) -> Result<Report, Error> {
        let (names, capabilities) = match kind {
            Kind::Resource => (["ValidateResourceTypeConfig", "ValidateResourceConfig"], CAPABILITIES),
            Kind::DataSource => (["ValidateDataSourceConfig", "ValidateDataResourceConfig"], None),
        };
        let request =
            proto::ValidateRequest { type_name: schema.name.clone(), config: encode(config, schema)?, capabilities };
        let reply: proto::DiagnosticsReply = self.process.call(names, request).await?;
        Ok(Report::new(reply.diagnostics))
    }

    /// Brings state that was saved as `json`, under schema `version`, up to the current schema.
    pub async fn upgrade(&self, schema: &Schema, version: i64, json: String) -> Result<Value, Error> {
        let saved = Some(proto::upgrade_request::Saved { json: json.into() });
        let request = proto::UpgradeRequest { type_name: schema.name.clone(), version, saved };
        let reply: proto::StateReply = self.process.call(["UpgradeResourceState"; 2], request).await?;
        Report::new(reply.diagnostics).into_result()?;
        decode(reply.state, schema)
    }

    /// Plans a create (no `prior`), an update, or a delete (null `config`).
    pub async fn plan(&self, schema: &Schema, prior: &State, config: &Value) -> Result<Plan, Error> {
        if config.is_null() && !self.catalogue.plans_deletes() {
            return Ok(Plan { planned: State { value: Value::Null, ..prior.clone() }, replaces: Vec::new() });
        }
        let request = proto::PlanRequest {
            type_name: schema.name.clone(),
            prior: encode(&prior.value, schema)?,
            proposed: encode(&propose(&schema.root, &prior.value, config), schema)?,
            config: encode(config, schema)?,
            private: prior.private.clone(),
            provider_meta: self.meta.clone(),
            capabilities: CAPABILITIES,
            identity: identity(prior),
        };
        let reply: proto::PlanReply = self.process.call(["PlanResourceChange"; 2], request).await?;
        Report::new(reply.diagnostics).into_result()?;
        let planned = state(reply.planned, reply.private, reply.identity, schema)?;
        // Providers list attributes that would force a replacement whether or not they change.
        let changed = |path: &Vec<Step>| !prior.value.is_null() && prior.value.at(path) != planned.value.at(path);
        let replaces = reply.requires_replace.into_iter().map(steps).filter(changed).collect();
        Ok(Plan { planned, replaces })
    }

    /// Carries out a plan.
    pub async fn apply(&self, schema: &Schema, prior: &State, plan: &Plan, config: &Value) -> Result<Applied, Error> {
        let request = proto::ApplyRequest {
            type_name: schema.name.clone(),
            prior: encode(&prior.value, schema)?,
            planned: encode(&plan.planned.value, schema)?,
            config: encode(config, schema)?,
            private: plan.planned.private.clone(),
            provider_meta: self.meta.clone(),
            identity: identity(&plan.planned),
        };
        let reply: proto::ApplyReply = self.process.call(["ApplyResourceChange"; 2], request).await?;
        let state = state(reply.state, reply.private, reply.identity, schema)?;
        Ok(Applied { state, report: Report::new(reply.diagnostics) })
    }

    /// The object as it is now, or `None` if it is gone.
    pub async fn read(&self, schema: &Schema, prior: &State) -> Result<Option<State>, Error> {
        let request = proto::ReadRequest {
            type_name: schema.name.clone(),
            state: encode(&prior.value, schema)?,
            private: prior.private.clone(),
            provider_meta: self.meta.clone(),
            capabilities: CAPABILITIES,
            identity: identity(prior),
        };
        let reply: proto::ReadReply = self.process.call(["ReadResource"; 2], request).await?;
        Report::new(reply.diagnostics).into_result()?;
        Ok(Some(state(reply.state, reply.private, reply.identity, schema)?).filter(|state| !state.value.is_null()))
    }

    /// The object that an import id names, or `None` if there is none.
    pub async fn import(&self, schema: &Schema, id: &str) -> Result<Option<State>, Error> {
        self.import_by(schema, proto::ImportRequest { id: id.to_owned(), ..Default::default() }).await
    }

    /// The attributes that identify an object, for each resource type that declares them.
    pub async fn identity_schemas(&self) -> Result<HashMap<String, Schema>, Error> {
        let reply: proto::IdentitiesReply =
            self.process.call(["GetResourceIdentitySchemas"; 2], proto::Empty {}).await?;
        Report::new(reply.diagnostics).into_result()?;
        Ok(reply
            .schemas
            .into_iter()
            .filter_map(|(name, each)| Some((name.clone(), Schema::of_identity(name, each)?)))
            .collect())
    }

    /// The object with `identity`, a value of one of the [`Self::identity_schemas`], or `None` if there is none.
    pub async fn import_identity(
        &self,
        schema: &Schema,
        shape: &Schema,
        identity: &Value,
    ) -> Result<Option<State>, Error> {
        let identity = Some(proto::Identity { data: encode(identity, shape)? });
        self.import_by(schema, proto::ImportRequest { identity, ..Default::default() }).await
    }

    async fn import_by(&self, schema: &Schema, request: proto::ImportRequest) -> Result<Option<State>, Error> {
        let request = proto::ImportRequest { type_name: schema.name.clone(), capabilities: CAPABILITIES, ..request };
        let reply: proto::ImportReply = self.process.call(["ImportResourceState"; 2], request).await?;
        Report::new(reply.diagnostics).into_result()?;
        // The reply is a stub even for an id that names nothing. Only a read tells.
        match reply.imported.into_iter().find(|each| each.type_name == schema.name) {
            Some(stub) => self.read(schema, &state(stub.state, stub.private, stub.identity, schema)?).await,
            None => Ok(None),
        }
    }

    /// Reads a data source.
    pub async fn look_up(&self, schema: &Schema, config: &Value) -> Result<Value, Error> {
        let (type_name, provider_meta) = (schema.name.clone(), self.meta.clone());
        let request = proto::DataSourceRequest { type_name, config: encode(config, schema)?, provider_meta };
        let reply: proto::StateReply = self.process.call(["ReadDataSource"; 2], request).await?;
        Report::new(reply.diagnostics).into_result()?;
        decode(reply.state, schema)
    }
}

fn encode(value: &Value, schema: &Schema) -> Result<Option<proto::Encoded>, Error> {
    let msgpack = msgpack::encode(value, &schema.root)
        .ok_or_else(|| Error::Malformed(format!("a value does not fit the schema of `{}`", schema.name)))?;
    Ok(Some(proto::Encoded { msgpack: msgpack.into(), json: Bytes::new() }))
}

fn decode(encoded: Option<proto::Encoded>, schema: &Schema) -> Result<Value, Error> {
    let proto::Encoded { msgpack, json } = encoded.unwrap_or_default();
    let value = match (msgpack.is_empty(), json.is_empty()) {
        (true, true) => Some(Value::Null),
        (true, false) => serde_json::from_slice(&json).ok().and_then(|json| Value::from_json(&json, &schema.root)),
        (false, _) => msgpack::decode(&msgpack, &schema.root),
    };
    value.ok_or_else(|| Error::Malformed(format!("the provider's reply does not fit its schema of `{}`", schema.name)))
}

fn state(
    value: Option<proto::Encoded>,
    private: Bytes,
    identity: Option<proto::Identity>,
    schema: &Schema,
) -> Result<State, Error> {
    let identity = identity.and_then(|identity| identity.data).unwrap_or_default().msgpack;
    Ok(State { value: decode(value, schema)?, private, identity })
}

fn identity(state: &State) -> Option<proto::Identity> {
    let data = proto::Encoded { msgpack: state.identity.clone(), json: Bytes::new() };
    (!state.identity.is_empty()).then_some(proto::Identity { data: Some(data) })
}
