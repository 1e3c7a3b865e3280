//! Refreshing, importing and finding objects.

use purlin_model::{Created, Object, Properties, ReadPurpose, Reservation, Result, Value};

use super::changes::{alike, is_blank};
use super::resource::Resource;
use super::saved::Saved;
use super::table::{Holds, Names};
use crate::aws::settle::{Claim, Subject};
use crate::host::{self, Kind, State, Step};

impl Resource<'_> {
    pub(super) async fn read(&self, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        if purpose == ReadPurpose::Refresh && Saved::within(&known.outputs)?.is_some() {
            return self.refresh(known).await;
        }
        let found = self.find(known, purpose).await.map_err(|error| self.mapping.failure(&error, &known.inputs))?;
        let Some(state) = found else { return Ok(None) };
        let inputs = match purpose {
            ReadPurpose::Import => self.describe(&state.value, &known.inputs).await,
            ReadPurpose::Refresh | ReadPurpose::Lookup => known.inputs.clone(),
        };
        let Created { id, outputs } = self.record(&state, &inputs).await;
        Ok(Some(Object { id, inputs, outputs }))
    }

    async fn refresh(&self, known: &Object) -> Result<Option<Object>> {
        let prior = self.restore(known).await?;
        let now = self.host().read(self.schema(), &prior).await;
        let Some(now) = now.map_err(|error| self.mapping.failure(&error, &known.inputs))? else { return Ok(None) };
        if alike(&prior.value, &now.value) {
            return Ok(Some(known.clone()));
        }
        let Created { id, outputs } = self.record(&now, &known.inputs).await;
        let mut inputs = known.inputs.clone();
        for (member, field) in self.mapping.fields() {
            let is_input = inputs.contains_key(&member.name) || (field.settable && !field.computed);
            if is_input && !alike(prior.value.get(&member.key), now.value.get(&member.key)) {
                match outputs.get(&member.name) {
                    Some(drifted) => inputs.insert(member.name.clone(), drifted.clone()),
                    None => inputs.remove(&member.name),
                };
            }
        }
        Ok(Some(Object { id, inputs, outputs }))
    }

    /// Finds an object by its id, in the region that its inputs name if they name one.
    async fn find(&self, known: &Object, purpose: ReadPurpose) -> Result<Option<State>, host::Error> {
        let region = known.inputs.get("region").and_then(Value::as_str).map(|region| format!("@{region}"));
        let id = known.id.clone() + &region.filter(|suffix| !known.id.ends_with(suffix)).unwrap_or_default();
        match self.host().import(self.schema(), &id).await {
            Ok(Some(imported)) => match self.mapping.config(&known.inputs) {
                // Content that the cloud never returns may differ from the program's, so an update is left to send it.
                Ok(config) if purpose != ReadPurpose::Lookup => {
                    self.fill_unread(imported, &config, |value| {
                        matches!(value, host::Value::Bool(_) | host::Value::Number(_))
                    })
                    .await
                }
                _ => Ok(Some(imported)),
            },
            // Some types cannot be imported, or not by their id, and can still be read by it.
            Err(host::Error::Refused(_)) if purpose != ReadPurpose::Import && self.schema().field("id").is_some() => {
                let mut stub = self.mapping.config(&known.inputs).unwrap_or_else(|_| self.schema().root.blank());
                stub.insert("id", known.id.as_str().into());
                self.host().read(self.schema(), &State { value: stub, ..State::default() }).await
            }
            other => other,
        }
    }

    /// Takes from `config` what the cloud never returns, such as `forceDestroy`. A second read puts right whatever the
    /// cloud does return.
    async fn fill_unread(
        &self,
        mut state: State,
        config: &host::Value,
        is_trusted: fn(&host::Value) -> bool,
    ) -> Result<Option<State>, host::Error> {
        let imported = state.value.clone();
        // A plan to create has the provider's defaults as well.
        let planned = self.host().plan(self.schema(), &State::default(), config).await?.planned.value;
        for (member, field) in self.mapping.fields().filter(|(_, field)| field.settable && !field.write_only) {
            let (has, wanted) = (imported.get(&member.key), planned.get(&member.key));
            let unread = has.is_null() || (*has == host::Value::Bool(false) && !field.computed);
            if unread && !wanted.is_null() && wanted.is_wholly_known() && is_trusted(wanted) {
                state.value.insert(&member.key, wanted.clone());
            }
        }
        if state.value == imported { Ok(Some(state)) } else { self.host().read(self.schema(), &state).await }
    }

    /// Inputs that would make the object as it is: what can be set and is, less what the provider would then refuse.
    async fn describe(&self, state: &host::Value, given: &Properties) -> Properties {
        let mut outputs = self.mapping.outputs(state, given);
        let mut inputs = Properties::new();
        for (member, field) in
            self.mapping.fields().filter(|(member, field)| field.settable && member.holds != Holds::File)
        {
            let is_given = given.contains_key(&member.name);
            let says_something = !is_blank(state.get(&member.key)) && !["tags_all", "region"].contains(&&*member.key);
            let value = if field.write_only { given.get(&member.name).cloned() } else { outputs.remove(&member.name) };
            if let Some(value) = value.filter(|value| !value.is_null())
                && (is_given || field.required || says_something)
            {
                inputs.insert(member.name.clone(), value);
            }
        }
        let Ok(config) = self.mapping.config(&inputs) else { return inputs };
        let report = self.host().validate(Kind::Resource, self.schema(), &config).await.unwrap_or_default();
        let name = self.name_rule(&Properties::new()).map(|(rule, _)| rule.field);
        for problem in report.errors.iter().chain(&report.warnings) {
            if let Some(Step::Key(key)) = problem.path.first()
                && let Some(member) = self.mapping.member(key)
                && self.schema().field(key).is_some_and(|field| !field.required)
                && !given.contains_key(&member.name)
                && name != Some(key)
            {
                inputs.remove(&member.name);
            }
        }
        inputs
    }

    pub(super) async fn reserve(&self, inputs: &Properties) -> Result<Reservation> {
        if self.provider.table.names == Names::Derived {
            return Ok(Reservation::Untraceable);
        }
        // The objects of `random` and `tls` exist only in state.
        let Some(aws) = &self.provider.aws else { return Ok(Reservation::Repeatable) };
        let config = self.mapping.config(inputs)?;
        let subject = Subject { aws, host: self.host(), schema: self.schema(), config: &config };
        let claim = subject.claim(self.random_name_field(inputs)).await;
        Ok(match claim.map_err(|error| self.mapping.failure(&error, inputs))? {
            Claim::Free(locator) => Reservation::Free { locator: locator.to_string() },
            Claim::Taken(state) => Reservation::Taken { id: self.id(&state.value) },
            Claim::Overwrites => Reservation::Repeatable,
            Claim::Untraceable => Reservation::Untraceable,
        })
    }

    pub(super) async fn locate(&self, inputs: &Properties, locator: &str) -> Result<Option<Created>> {
        let Some(aws) = &self.provider.aws else { return Ok(None) };
        let config = self.mapping.config(inputs)?;
        let found = async {
            let subject = Subject { aws, host: self.host(), schema: self.schema(), config: &config };
            match subject.locate(&locator.parse()?).await? {
                Some(state) => self.fill_unread(state, &config, |_| true).await,
                None => Ok(None),
            }
        };
        match found.await.map_err(|error| self.mapping.failure(&error, inputs))? {
            Some(state) => Ok(Some(self.record(&state, inputs).await)),
            None => Ok(None),
        }
    }
}
