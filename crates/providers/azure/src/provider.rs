//! The life of a resource.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use purlin_arm::{Error, Outcome, ResourcePath};
use purlin_azure_catalogue::Sdk;
use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Object, Properties, Provider, ReadPurpose, Reservation, Result,
    StepContext, TypeToken, UpdateRequest, Urn, WriteError,
};
use serde_json::Value as Json;
use tokio::time::{sleep, timeout};

use crate::api::{Target, Write};
use crate::connection::Connection;
use crate::failure;
use crate::kind::Kind;
use crate::schema::address::Template;
use crate::schema::{body, diff, drift, mapping, plan, secrets};

/// The limit on a write for which the program sets none.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

/// The limit on the read that finds out what a failed write left behind.
const AFTERMATH_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct AzureProvider {
    pub(crate) sdk: Sdk,
    pub(crate) location: Option<String>,
    pub(crate) connection: Arc<Connection>,
}

impl AzureProvider {
    fn kind(&self, urn: &Urn) -> Result<Kind> {
        Kind::of(self.sdk, urn.type_name())
    }

    /// The object that `inputs` name.
    fn named_by(&self, context: &StepContext, inputs: &Properties) -> Result<Target<'_>> {
        let kind = self.kind(&context.urn)?;
        let path = Template::of(kind.resource).expand(inputs, self.connection.client.subscription_id())?;
        self.with_id(context, &path.to_string())
    }

    /// The object with an id, which must be one of this type.
    fn with_id(&self, context: &StepContext, id: &str) -> Result<Target<'_>> {
        let kind = self.kind(&context.urn)?;
        let address = Template::of(kind.resource).parse(id)?;
        Ok(Target {
            kind,
            address,
            connection: &self.connection,
            client: self.connection.reporting_to(&context.reporter),
        })
    }
}

#[async_trait]
impl Provider for AzureProvider {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        let kind = self.kind(&context.urn)?;
        kind.api.check(request.inputs)?;
        self.checked(context, kind.resource, request).await
    }

    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        Ok(diff::between(self.kind(&context.urn)?.resource, request.prior, request.inputs))
    }

    async fn plan_update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        Ok(plan::certain_outputs(self.kind(&context.urn)?.resource, request.prior, request.inputs))
    }

    /// A PUT overwrites whatever has the name, so this is all that stands between a create and a takeover.
    async fn reserve(&self, context: &StepContext, inputs: &Properties) -> Result<Reservation> {
        let target = self.named_by(context, inputs)?;
        if target.kind.api.is_setting(target.kind.resource) {
            return Ok(Reservation::Repeatable);
        }
        let found = target.occupant().await;
        Ok(match found.map_err(|error| failure::explain("say whether the name is free", &error, inputs))? {
            Some(body) => Reservation::Taken { id: id_of(&target, &body) },
            None => Reservation::Free { locator: target.address.path.to_string() },
        })
    }

    async fn create(&self, context: &StepContext, inputs: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        let target = self.named_by(context, inputs).map_err(WriteError::Rejected)?;
        write(context, &target, inputs, None).await
    }

    async fn locate(&self, context: &StepContext, inputs: &Properties, locator: &str) -> Result<Option<Created>> {
        const ACTION: &str = "finish the interrupted create";
        let target = self.with_id(context, locator)?;
        let limit = context.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let found = timeout(limit, at_rest(context, &target)).await.map_err(|_| failure::timed_out(ACTION, limit))?;
        let found = found.map_err(|error| failure::explain("look up the interrupted create", &error, inputs))?;
        Ok(found.map(|body| describe(&target, &body, inputs)))
    }

    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        let target = self.with_id(context, &known.id)?;
        let found = target.kind.api.get(&target).await;
        let Some(body) = found.map_err(|error| failure::explain("read the resource", &error, &known.inputs))? else {
            return Ok(None);
        };
        let resource = target.kind.resource;
        let Created { id, outputs } = describe(&target, &body, &known.inputs);
        let (id, mut inputs) = match purpose {
            ReadPurpose::Refresh => (known.id.clone(), drift::refreshed(resource, known, &body)),
            ReadPurpose::Import | ReadPurpose::Lookup => {
                let mut inputs = drift::adopted(resource, &known.inputs, &body);
                inputs.extend(Template::of(resource).inputs(&target.address));
                (id, inputs)
            }
        };
        target.kind.api.drop_stale_inputs(&mut inputs, &known.outputs, &outputs);
        secrets::conceal_inputs(&resource.inputs, &mut inputs, &known.inputs);
        Ok(Some(Object { id, inputs, outputs }))
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        let target = self.with_id(context, &request.prior.id).map_err(WriteError::Rejected)?;
        Ok(write(context, &target, request.inputs, Some(request.prior)).await?.outputs)
    }

    async fn delete(&self, context: &StepContext, object: &Object) -> Result<(), WriteError> {
        const ACTION: &str = "delete the resource";
        let target = self.with_id(context, &object.id).map_err(WriteError::Rejected)?;
        let limit = context.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let result = timeout(limit, patiently(context, || target.kind.api.delete(&target))).await;
        self.connection.forget(&target.address.path);
        match result.map_err(|_| WriteError::Uncertain(failure::timed_out(ACTION, limit)))? {
            Err(error) if !error.is_not_found() => {
                let problem = failure::explain(ACTION, &error, &object.inputs);
                let certain = error.outcome() == Outcome::Rejected;
                Err(if certain { WriteError::Rejected(problem) } else { WriteError::Uncertain(problem) })
            }
            _ => Ok(()),
        }
    }

    fn object_key(&self, urn: &Urn, object: &Object) -> Option<String> {
        let address = self.kind(urn).ok().map(|kind| Template::of(kind.resource));
        Some(address.and_then(|template| template.identity(&object.id)).unwrap_or_else(|| object.id.to_lowercase()))
    }

    fn contents_prefix(&self, urn: &Urn, object: &Object) -> Option<String> {
        let kind = self.kind(urn).ok()?;
        kind.api.holds_others(kind.resource).then(|| format!("{}/", object.id))
    }

    async fn invoke(&self, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
        self.call_function(token, arguments).await
    }
}

/// Creates or updates. If that fails after Azure may have started, reads what is there, so that it is never lost.
async fn write(
    context: &StepContext,
    target: &Target<'_>,
    inputs: &Properties,
    prior: Option<&Object>,
) -> Result<Created, WriteError> {
    let action = if prior.is_some() { "update the resource" } else { "create the resource" };
    let limit = context.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let change = Write { inputs, prior: prior.map(|prior| &prior.inputs) };
    let result = timeout(limit, patiently(context, || target.kind.api.put(target, change))).await;
    target.connection.forget(&target.address.path);
    let (error, outcome) = match result {
        Ok(Ok(body)) => return Ok(describe(target, &body, inputs)),
        Ok(Err(error)) => (failure::explain(action, &error, inputs), error.outcome()),
        Err(_) => (failure::timed_out(action, limit), Outcome::Unknown),
    };
    if outcome == Outcome::Rejected {
        return Err(WriteError::Rejected(error));
    }
    // Only the old inputs say what is still to be removed. State keeps those for as long as the outcome is open.
    if prior.is_some_and(|prior| body::removes_anything(&target.kind.resource.inputs, &prior.inputs, inputs)) {
        return Err(WriteError::Uncertain(error));
    }
    Err(aftermath(target, inputs, prior, outcome, error).await)
}

async fn aftermath(
    target: &Target<'_>,
    inputs: &Properties,
    prior: Option<&Object>,
    outcome: Outcome,
    error: Diagnostic,
) -> WriteError {
    match timeout(AFTERMATH_TIMEOUT, target.occupant()).await {
        Ok(Ok(Some(body))) => {
            let mut object = describe(target, &body, inputs);
            if let Some(prior) = prior {
                // The object may still hold the secrets that the update was to replace.
                secrets::conceal(&target.kind.resource.outputs, &mut object.outputs, &prior.inputs);
                object.id.clone_from(&prior.id);
            }
            WriteError::Partial { object, error }
        }
        Ok(Ok(None)) if outcome == Outcome::Failed && prior.is_none() => WriteError::Rejected(error),
        _ => WriteError::Uncertain(error),
    }
}

/// The id and outputs of an object as Azure describes it.
fn describe(target: &Target<'_>, body: &Json, inputs: &Properties) -> Created {
    let resource = target.kind.resource;
    let mut outputs = mapping::outputs(&resource.outputs, &resource.api_version, body);
    secrets::conceal(&resource.outputs, &mut outputs, inputs);
    Created { id: id_of(target, body), outputs }
}

/// Azure's spelling of the id is the one that other objects refer to, but some types report another address.
fn id_of(target: &Target<'_>, body: &Json) -> String {
    let path = &target.address.path;
    let reported = body["id"].as_str().and_then(|id| ResourcePath::from_id(id).ok()).filter(|id| id == path);
    reported.as_ref().unwrap_or(path).to_string()
}

/// Reads an object once Azure has stopped working on it.
async fn at_rest(context: &StepContext, target: &Target<'_>) -> Result<Option<Json>, Error> {
    const BUSY: [&str; 8] =
        ["Accepted", "Creating", "Deleting", "InProgress", "Pending", "Provisioning", "ResolvingDNS", "Updating"];
    let backoff = purlin_arm::Options::default().poll;
    let mut polls = 0;
    loop {
        let found = target.occupant().await?;
        let state = found.as_ref().and_then(|body| body["properties"]["provisioningState"].as_str());
        let Some(state) = state.filter(|state| BUSY.iter().any(|busy| busy.eq_ignore_ascii_case(state))) else {
            return Ok(found);
        };
        if polls == 0 {
            context.reporter.waiting(format!("waiting for Azure to finish an interrupted create ({state})"));
        }
        sleep(backoff.pause(polls)).await;
        polls += 1;
    }
}

/// Repeats a write that Azure refuses only because it has not caught up with an earlier step.
async fn patiently<T, F: Future<Output = Result<T, Error>>>(
    context: &StepContext,
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    const LAGS: [(&str, &str); 2] = [
        ("PrincipalNotFound", "waiting for the principal to reach every Entra ID replica"),
        ("NicReservedForAnotherVm", "waiting for Azure to release the network interface"),
    ];
    const PATIENCE: Duration = Duration::from_secs(200);
    let backoff = purlin_arm::RetryPolicy::default().backoff;
    let (started, mut pauses) = (tokio::time::Instant::now(), 0);
    loop {
        let result = attempt().await;
        let refusal = result.as_ref().err().filter(|error| error.outcome() == Outcome::Rejected);
        match refusal.and_then(|error| LAGS.iter().find(|(code, _)| error.has_code(code))) {
            Some((_, reason)) if started.elapsed() < PATIENCE => context.reporter.waiting(*reason),
            _ => return result,
        }
        sleep(backoff.pause(pauses)).await;
        pauses += 1;
    }
}
