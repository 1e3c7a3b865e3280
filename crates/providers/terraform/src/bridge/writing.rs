//! Creating, updating and deleting objects.

use std::time::Duration;

use purlin_model::{Created, Diagnostic, Object, Properties, UpdateRequest, WriteError};

use super::assets::Staged;
use super::resource::Resource;
use crate::aws::{self, settle};
use crate::host::{self, Applied, Plan, State};

/// How long past the program's limit a provider that knows the limit gets, to return what state it has.
const GRACE: Duration = Duration::from_secs(20);
/// Where the older plugin SDK keeps an object's time limits in its private state.
const PRIVATE_TIMEOUTS: &str = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0";

/// An apply that the provider answered.
struct Outcome {
    state: State,
    error: Option<host::Error>,
}

impl Resource<'_> {
    pub(super) async fn create(&self, inputs: &Properties, locator: Option<&str>) -> Result<Created, WriteError> {
        let mut config = self.mapping.config(inputs).map_err(WriteError::Rejected)?;
        settle::tag(&mut config, locator);
        let Outcome { mut state, error } = self.change("create", State::default(), config, inputs).await?;
        settle::untag(&mut state.value);
        match (error, state.value.is_null()) {
            (None, false) => Ok(self.record(&state, inputs).await),
            (None, true) => Err(WriteError::Uncertain(Diagnostic::error(
                "the provider created the object and then did not find it",
            ))),
            // The provider repeats a request whose reply was lost, and nothing else can have taken a random name.
            (Some(error), true) if aws::found_name_taken(&error) && self.random_name_field(inputs).is_some() => {
                Err(WriteError::Uncertain(self.mapping.failure(&error, inputs)))
            }
            (Some(error), true) => Err(self.no_state(&error, inputs)),
            (Some(error), false) => {
                // The state of a failed change can claim values that were only planned.
                let actual = self.host().read(self.schema(), &state).await.ok().flatten().unwrap_or(state);
                Err(self.partial(&actual, &error, inputs).await)
            }
        }
    }

    pub(super) async fn update(&self, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        let (prior, config) = self.before_update(request).await.map_err(WriteError::Rejected)?;
        let Outcome { state, error } = self.change("update", prior.clone(), config, request.inputs).await?;
        match error {
            None if state.value.is_null() => Err(WriteError::Rejected(
                Diagnostic::error("the object no longer exists").with_help("run `purlin refresh`, then `purlin up`"),
            )),
            None => Ok(self.record(&state, request.inputs).await.outputs),
            // Reading from the prior state keeps what the cloud never returns at its old value, to be tried again.
            Some(error) => match self.host().read(self.schema(), &prior).await {
                Ok(Some(actual)) => Err(self.partial(&actual, &error, request.inputs).await),
                _ => Err(self.no_state(&error, request.inputs)),
            },
        }
    }

    pub(super) async fn delete(&self, object: &Object) -> Result<(), WriteError> {
        let prior = self.restore(object).await.map_err(WriteError::Rejected)?;
        let outcome = self.change("delete", prior.clone(), host::Value::Null, &object.inputs).await?;
        match outcome.error {
            Some(error) if self.host().read(self.schema(), &prior).await != Ok(None) => {
                Err(self.no_state(&error, &object.inputs))
            }
            _ => Ok(()),
        }
    }

    /// Plans and applies one change. `operation` is its name in a `timeouts` block.
    async fn change(
        &self,
        operation: &str,
        mut prior: State,
        mut config: host::Value,
        inputs: &Properties,
    ) -> Result<Outcome, WriteError> {
        let staged = match config {
            host::Value::Null => Staged::default(),
            _ => Staged::new(&self.mapping, inputs).await.map_err(WriteError::Rejected)?,
        };
        let own_limits = config.get("timeouts").clone();
        let limit = self.limit(operation, &mut prior, &mut config);
        staged.enter(&mut prior.value);
        staged.enter(&mut config);

        let plan = self.plan(&prior, &config, inputs).await.map_err(WriteError::Rejected)?;
        if !config.is_null() && !plan.replaces.is_empty() {
            let error = Diagnostic::error("the provider now needs to replace this object, not update it");
            return Err(WriteError::Rejected(error.with_help("run `purlin up` again")));
        }
        let Applied { mut state, report } = self.apply(&prior, plan, &config, limit, inputs).await?;

        staged.leave(&mut state.value);
        if limit.is_some() && !state.value.get("timeouts").is_null() {
            state.value.insert("timeouts", own_limits);
        }
        self.warn(&report.warnings, inputs);
        Ok(Outcome { state, error: report.into_result().err() })
    }

    async fn apply(
        &self,
        prior: &State,
        plan: Plan,
        config: &host::Value,
        limit: Option<Duration>,
        inputs: &Properties,
    ) -> Result<Applied, WriteError> {
        if plan.planned.value == prior.value {
            return Ok(Applied { state: prior.clone(), report: host::Report::default() });
        }
        let applying = self.host().apply(self.schema(), prior, &plan, config);
        let applied = match limit {
            None => applying.await,
            Some(limit) => tokio::time::timeout(limit, applying).await.map_err(|_| {
                let seconds = self.context.timeout.unwrap_or(limit).as_secs();
                let error = Diagnostic::error(format!("the provider did not finish within the limit of {seconds} s"));
                WriteError::Uncertain(error.with_help("raise `customTimeouts`, or run the command again"))
            })?,
        };
        applied.map_err(|error| WriteError::Uncertain(self.mapping.failure(&error, inputs)))
    }

    /// Passes the program's time limit on if the type takes one, and returns how long to wait for the provider.
    fn limit(&self, operation: &str, prior: &mut State, config: &mut host::Value) -> Option<Duration> {
        let limit = self.context.timeout?;
        let block = self.schema().field("timeouts").map(|field| &field.ty);
        if !block.and_then(host::Type::fields).is_some_and(|limits| limits.contains_key(operation)) {
            return Some(limit);
        }
        // A delete has no configuration, so its limit is read from the state.
        let holder = if config.is_null() { &mut prior.value } else { config };
        let mut limits = holder.get("timeouts").clone();
        limits.insert(operation, host::Value::String(format!("{}ms", limit.as_millis())));
        holder.insert("timeouts", limits);
        if let Ok(mut private) = serde_json::from_slice::<serde_json::Value>(&prior.private)
            && let Some(limits) = private.get_mut(PRIVATE_TIMEOUTS).and_then(serde_json::Value::as_object_mut)
        {
            limits.insert(operation.to_owned(), i64::try_from(limit.as_nanos()).unwrap_or(i64::MAX).into());
            prior.private = private.to_string().into();
        }
        Some(limit.saturating_add(GRACE))
    }

    async fn partial(&self, state: &State, error: &host::Error, inputs: &Properties) -> WriteError {
        WriteError::Partial { object: self.record(state, inputs).await, error: self.mapping.failure(error, inputs) }
    }

    fn no_state(&self, error: &host::Error, inputs: &Properties) -> WriteError {
        let failure = self.mapping.failure(error, inputs);
        if aws::may_have_happened(error) { WriteError::Uncertain(failure) } else { WriteError::Rejected(failure) }
    }
}
