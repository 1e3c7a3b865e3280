//! One resource in one step: checking and planning. `reading` and `writing` have the rest.

use std::sync::Arc;

use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Object, PRIVATE_STATE_KEY, Properties, ReplaceOrder, Result, Severity,
    StepContext, UpdateRequest, Value,
};

use super::mapping::Mapping;
use super::provider::BridgedProvider;
use super::saved::Saved;
use super::table::Names;
use crate::aws::{self, naming};
use crate::host::{self, Host, Kind, Plan, Problem, Schema, State};

pub(super) struct Resource<'a> {
    pub(super) provider: &'a BridgedProvider,
    pub(super) mapping: Arc<Mapping>,
    pub(super) context: &'a StepContext,
}

impl Resource<'_> {
    pub(super) fn host(&self) -> &Host {
        &self.provider.host
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.mapping.schema
    }

    pub(super) fn warn(&self, warnings: &[Problem], inputs: &Properties) {
        for warning in warnings {
            self.context.reporter.report(self.mapping.diagnostic(Severity::Warning, warning, inputs));
        }
    }

    /// The naming rule of the type, with the name of the input that it fills.
    pub(super) fn name_rule(&self, inputs: &Properties) -> Option<(naming::Rule, &str)> {
        let rule = self.provider.aws.as_ref().and_then(|_| naming::rule(self.schema(), inputs))?;
        Some((rule, &self.mapping.member(rule.field)?.name))
    }

    /// The Terraform field that holds a name which was made up with a random suffix, if there is one.
    pub(super) fn random_name_field(&self, inputs: &Properties) -> Option<&'static str> {
        let (rule, input) = self.name_rule(inputs)?;
        naming::is_random(inputs, input, self.context.urn.name()).then_some(rule.field)
    }

    pub(super) async fn check(&self, request: CheckRequest<'_>) -> Result<Properties> {
        let mut inputs = request.inputs.clone();
        inputs.retain(|name, value| !value.is_null() && name != naming::GENERATED);
        if let Some((rule, input)) = self.name_rule(&inputs) {
            rule.fill(input, self.context.urn.name(), &request, &mut inputs)?;
        }
        if self.provider.aws.is_some() {
            aws::adjust_inputs(&self.schema().name, self.context.urn.name(), &request, &mut inputs);
        }
        self.mapping.mark_sensitive(&mut inputs);
        let config = self.mapping.config(&inputs)?;
        let report = self.host().validate(Kind::Resource, self.schema(), &config).await;
        let warnings =
            report.and_then(host::Report::into_result).map_err(|error| self.mapping.failure(&error, &inputs))?;
        self.warn(&warnings, &inputs);
        Ok(inputs)
    }

    pub(super) async fn diff(&self, request: UpdateRequest<'_>) -> Result<Diff> {
        let (prior, config) = self.before_update(request).await?;
        let plan = self.plan(&prior, &config, request.inputs).await?;
        let changes = self.mapping.changes(&prior.value, &plan, &request.prior.inputs, request.inputs);
        Ok(Diff { changes, order: self.replace_order(&prior.value, &config, request.inputs) })
    }

    /// The old object goes first if the new one would collide with it. Where that cannot be told, it goes first as it
    /// does in Terraform, for which providers are written.
    fn replace_order(&self, prior: &host::Value, config: &host::Value, inputs: &Properties) -> ReplaceOrder {
        let collides = match self.name_rule(inputs) {
            Some((_, input)) if inputs.contains_key(input) => !naming::is_generated(inputs, input),
            _ if self.provider.table.names == Names::Derived => true,
            _ => self.provider.aws.is_some() && aws::identity::names_same_object(&self.schema().name, prior, config),
        };
        if collides || aws::deletes_first(&self.schema().name) {
            ReplaceOrder::DeleteFirst
        } else {
            ReplaceOrder::CreateFirst
        }
    }

    pub(super) async fn plan_create(&self, inputs: &Properties) -> Result<()> {
        self.plan(&State::default(), &self.mapping.config(inputs)?, inputs).await.map(drop)
    }

    pub(super) async fn plan_update(&self, request: UpdateRequest<'_>) -> Result<Properties> {
        let (prior, config) = self.before_update(request).await?;
        let plan = self.plan(&prior, &config, request.inputs).await?;
        Ok(self.mapping.outputs(&plan.planned.value, request.inputs))
    }

    pub(super) async fn plan(&self, prior: &State, config: &host::Value, inputs: &Properties) -> Result<Plan> {
        self.host().plan(self.schema(), prior, config).await.map_err(|error| self.mapping.failure(&error, inputs))
    }

    /// The state that an update starts from, and the configuration that it aims at.
    pub(super) async fn before_update(&self, request: UpdateRequest<'_>) -> Result<(State, host::Value)> {
        let mut prior = self.restore(request.prior).await?;
        if let Some(aws) = &self.provider.aws {
            aws.expose_dropped_default_tags(&mut prior.value);
        }
        let mut config = self.mapping.config(request.inputs)?;
        self.mapping.ignore(request.ignore_changes, &prior.value, &mut config);
        Ok((prior, config))
    }

    pub(super) async fn restore(&self, object: &Object) -> Result<State> {
        let saved = Saved::within(&object.outputs)?.ok_or_else(|| {
            Diagnostic::error("the stack's state lacks the provider's own record of this resource")
                .with_help("run `purlin refresh` to read it again")
        })?;
        let restored = saved.restore(self.host(), self.schema(), self.provider.table.release.version).await;
        restored.map_err(|error| self.mapping.failure(&error, &object.inputs))
    }

    /// An object as the engine keeps it.
    pub(super) async fn record(&self, state: &State, inputs: &Properties) -> Created {
        let mut outputs = self.mapping.outputs(&state.value, inputs);
        // After a failed change, what was still to be computed is unknown.
        outputs.values_mut().for_each(|output| output.rewrite(&mut |v| if v.is_unknown() { Value::Null } else { v }));
        outputs.retain(|_, output| !output.is_null());
        let account = match &self.provider.aws {
            Some(aws) => aws.account(self.host()).await.id.clone(),
            None => String::new(),
        };
        let saved = Saved::new(self.schema(), self.provider.table.release.version, account, state);
        let is_secret = inputs.values().chain(outputs.values()).any(Value::contains_secret);
        outputs.insert(PRIVATE_STATE_KEY.to_owned(), Value::from(saved.text()).secret_if(is_secret));
        Created { id: self.id(&state.value), outputs }
    }

    pub(super) fn id(&self, state: &host::Value) -> String {
        match state.get("id").as_str() {
            Some(id) if !id.is_empty() => id.to_owned(),
            _ => aws::identity::made_up_id(self.schema(), state).unwrap_or_else(|| "none".to_owned()),
        }
    }
}
