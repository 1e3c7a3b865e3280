//! A configured Terraform provider behind the [`Provider`] trait.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Object, Properties, Provider, ReadPurpose, Reservation, Result,
    StepContext, TypeToken, UpdateRequest, Urn, WriteError, nearest,
};

use super::mapping::Mapping;
use super::resource::Resource;
use super::saved::Saved;
use super::table::{Names, Table};
use super::way_out;
use crate::aws::{self, Aws};
use crate::host::{self, Host, Kind};

pub(super) struct BridgedProvider {
    pub(super) table: Table,
    pub(super) host: Host,
    /// `None` for any other provider.
    pub(super) aws: Option<Aws>,
    mappings: Mutex<HashMap<(Kind, String), Arc<Mapping>>>,
}

impl BridgedProvider {
    pub(super) fn new(table: Table, host: Host, aws: Option<Aws>) -> Self {
        Self { table, host, aws, mappings: Mutex::default() }
    }

    fn mapping(&self, kind: Kind, token: &str) -> Result<Arc<Mapping>> {
        let key = (kind, token.to_owned());
        let mut mappings = self.mappings.lock();
        if let Some(mapping) = mappings.get(&key) {
            return Ok(mapping.clone());
        }
        let row = self.table.row(&long_form(token)).filter(|row| row.function == (kind == Kind::DataSource));
        let row = row.ok_or_else(|| self.lacks(kind, token))?;
        let schema = self.host.catalogue().schema(kind, row.terraform_type).map_err(|_| self.lacks(kind, token))?;
        Ok(mappings.entry(key).or_insert(Arc::new(Mapping::new(&self.table, row.fields, schema))).clone())
    }

    fn lacks(&self, kind: Kind, token: &str) -> Diagnostic {
        let (release, what) = (self.table.release, if kind == Kind::Resource { "resource type" } else { "function" });
        let long = long_form(token);
        let module = long.split_once('/').map_or("", |(module, _)| module);
        let siblings = self.table.tokens().filter(|other| other.starts_with(module) && *other != long);
        let close = |meant: &&str| nearest(type_name(token), [type_name(meant)]).is_some();
        let way_out = match self.table.names {
            Names::Published => way_out(release.name),
            Names::Derived => "generate the bindings again with `purlin package add`".to_owned(),
        };
        let help = match nearest(&long, siblings).filter(close) {
            Some(meant) => format!("did you mean `{meant}`? If not, {way_out}"),
            None => way_out,
        };
        Diagnostic::error(format!("{release} has no {what} for `{token}`")).with_help(help)
    }

    fn resource<'a>(&'a self, context: &'a StepContext) -> Result<Resource<'a>> {
        Ok(Resource { provider: self, mapping: self.mapping(Kind::Resource, context.urn.type_name())?, context })
    }

    async fn look_up(&self, token: &str, arguments: &Properties) -> Result<Properties> {
        let mapping = self.mapping(Kind::DataSource, token)?;
        let config = mapping.config(arguments)?;
        let state = async {
            self.host.validate(Kind::DataSource, &mapping.schema, &config).await?.into_result()?;
            self.host.look_up(&mapping.schema, &config).await
        };
        let state = state.await.map_err(|error: host::Error| mapping.failure(&error, arguments))?;
        let mut result = mapping.outputs(&state, arguments);
        result.retain(|_, value| !value.is_null());
        Ok(result)
    }
}

fn type_name(token: &str) -> &str {
    token.rsplit(':').next().unwrap_or(token)
}

/// YAML programs may write `aws:s3:Bucket` for `aws:s3/bucket:Bucket`, and `random:RandomId` for one in `index`.
fn long_form(token: &str) -> String {
    let (package, module, name) = match token.split(':').collect::<Vec<_>>()[..] {
        [package, name] => (package, "index", name),
        [package, module, name] if !module.contains('/') => (package, module, name),
        _ => return token.to_owned(),
    };
    let mut letters = name.chars();
    let file: String = letters.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(letters).collect();
    format!("{package}:{module}/{file}:{name}")
}

#[async_trait]
impl Provider for BridgedProvider {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        self.resource(context)?.check(request).await
    }

    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        self.resource(context)?.diff(request).await
    }

    /// The plan runs the checks that need the provider's configuration. Its known values only echo the inputs, and an
    /// echo would let a function be called about an object that does not exist yet.
    async fn plan_create(&self, context: &StepContext, inputs: &Properties) -> Result<Properties> {
        self.resource(context)?.plan_create(inputs).await.map(|()| Properties::new())
    }

    async fn plan_update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        self.resource(context)?.plan_update(request).await
    }

    async fn reserve(&self, context: &StepContext, inputs: &Properties) -> Result<Reservation> {
        self.resource(context)?.reserve(inputs).await
    }

    async fn create(
        &self,
        context: &StepContext,
        inputs: &Properties,
        locator: Option<&str>,
    ) -> Result<Created, WriteError> {
        self.resource(context).map_err(WriteError::Rejected)?.create(inputs, locator).await
    }

    async fn locate(&self, context: &StepContext, inputs: &Properties, locator: &str) -> Result<Option<Created>> {
        self.resource(context)?.locate(inputs, locator).await
    }

    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        self.resource(context)?.read(known, purpose).await
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        self.resource(context).map_err(WriteError::Rejected)?.update(request).await
    }

    async fn delete(&self, context: &StepContext, object: &Object) -> Result<(), WriteError> {
        self.resource(context).map_err(WriteError::Rejected)?.delete(object).await
    }

    fn object_key(&self, _: &Urn, object: &Object) -> Option<String> {
        self.aws.as_ref()?;
        let saved = Saved::within(&object.outputs).ok()??;
        Some(aws::identity::object_key(&saved.terraform_type, &saved.account, &object.id, &saved.state))
    }

    async fn invoke(&self, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
        match aws::functions::retired(&long_form(token.as_str()), arguments)? {
            Some(successor) => {
                self.look_up(successor.token, &successor.arguments).await.map(|found| successor.result(found))
            }
            None => self.look_up(token.as_str(), arguments).await,
        }
    }
}
