//! Saved plans: the steps of a preview, which a later update may not go beyond.

use std::collections::BTreeMap;
use std::path::Path;

use async_trait::async_trait;
use purlin_engine::{Approval, RunSeed};
use purlin_model::{Crypter, Diagnostic, Doubt, Op, Properties, PropertyPath, Result, Step, Value, diff};
use purlin_state::StackId;
use serde::{Deserialize, Serialize};

use crate::display::changes::Record;
use crate::display::reasons;

const VERSION: u32 = 1;

pub(super) struct Plan {
    /// With the same seed, the update generates the names that were reviewed.
    pub(super) seed: RunSeed,
    steps: BTreeMap<String, Vec<Planned>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    purlin_plan: u32,
    stack: String,
    seed: String,
    /// By URN. Secrets are sealed with the stack's key.
    steps: BTreeMap<String, Vec<Planned>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Planned {
    /// The step's op, or `any` where its provider could not be asked.
    op: String,
    /// The object that the step acts on, unless it makes the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(default, skip_serializing_if = "Properties::is_empty")]
    inputs: Properties,
}

const ANY: &str = "any";

impl Plan {
    pub(super) fn of(preview: &Record, seed: RunSeed) -> Self {
        let mut steps: BTreeMap<String, Vec<Planned>> = BTreeMap::new();
        for step in preview.steps.iter().filter(|step| needs_planning(step) || step.doubt.is_some()) {
            let op = if step.doubt == Some(Doubt::ProviderUnknown) { ANY } else { step.op.as_str() };
            let inputs = step.new.as_ref().map(|new| new.inputs.clone()).unwrap_or_default();
            steps.entry(step.urn.to_string()).or_default().push(Planned {
                op: op.into(),
                id: id(step).cloned(),
                inputs,
            });
        }
        Self { seed, steps }
    }

    pub(super) async fn save(mut self, path: &Path, stack: &StackId, key: &dyn Crypter) -> Result<()> {
        for value in self.secrets() {
            value.seal(&*key.unlock().await?)?;
        }
        let seed = hex::encode(self.seed.0);
        let document = Document { purlin_plan: VERSION, stack: stack.to_string(), seed, steps: self.steps };
        let json = serde_json::to_string_pretty(&document);
        let json = json.map_err(|error| Diagnostic::error("cannot encode the plan").caused_by(&error))?;
        purlin_project::write_atomically(path, (json + "\n").as_bytes())
    }

    pub(super) async fn load(path: &Path, stack: &StackId, key: &dyn Crypter) -> Result<Self> {
        let unusable = |why: String| {
            Diagnostic::error(format!("cannot follow the plan in {}: {why}", path.display()))
                .with_help("make a plan with `purlin preview --save-plan FILE`")
        };
        let bytes = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(|error| unusable(error.to_string()))?;
        match json["purlinPlan"].as_u64() {
            Some(version) if version == u64::from(VERSION) => {}
            Some(version) => return Err(unusable(format!("it has version {version}, and purlin knows {VERSION}"))),
            None => return Err(unusable("purlin did not write it".into())),
        }
        let document = Document::deserialize(json).map_err(|error| unusable(error.to_string()))?;
        if document.stack != stack.to_string() {
            return Err(unusable(format!("it is for stack {}, not {stack}", document.stack)));
        }
        let mut seed = RunSeed([0; 16]);
        hex::decode_to_slice(&document.seed, &mut seed.0).map_err(|_| unusable("its seed is damaged".into()))?;
        let mut plan = Self { seed, steps: document.steps };
        for value in plan.secrets() {
            value.unseal(&*key.unlock().await?)?;
        }
        Ok(plan)
    }

    fn secrets(&mut self) -> impl Iterator<Item = &mut Value> {
        let values = self.steps.values_mut().flatten().flat_map(|planned| planned.inputs.values_mut());
        values.filter(|value| value.contains_secret())
    }

    /// Fails unless the plan has this step, or a more drastic one with the same inputs.
    pub(super) fn admit(&self, step: &Step) -> Result<()> {
        if !needs_planning(step) {
            return Ok(());
        }
        let refuse = |message: String| {
            Diagnostic::error(message)
                .on(&step.urn)
                .with_help("review a new plan from `purlin preview --save-plan FILE`")
        };
        let name = reasons::name(&step.urn);
        let mut candidates = self.steps.get(step.urn.as_str()).into_iter().flatten();
        let Some(planned) = candidates.find(|planned| planned.covers(step)) else {
            return Err(refuse(format!("the plan has no `{}` step for {name}", step.op.as_str())));
        };
        match step.new.as_ref().and_then(|new| planned.departure(&new.inputs)) {
            Some(path) => Err(refuse(format!("an input of {name} is not as in the plan")).with_property(path)),
            None => Ok(()),
        }
    }
}

impl Planned {
    fn covers(&self, step: &Step) -> bool {
        // Once unknown inputs are known, a replacement may turn out to need only an update.
        let milder = step.op == Op::Update && self.op == Op::CreateReplacement.as_str();
        let anything = self.op == ANY && step.op != Op::Delete;
        self.id.as_ref() == id(step) && (self.op == step.op.as_str() || milder || anything)
    }

    /// The first input that differs from the plan. What is unknown on either side differs from nothing.
    fn departure(&self, inputs: &Properties) -> Option<PropertyPath> {
        let differences = diff::between(&self.inputs, inputs).into_iter().map(|change| change.path);
        differences.filter(|path| path.root_key() != Some("__defaults")).find(|path| {
            match (path.find(&self.inputs), path.find(inputs)) {
                (Some(planned), Some(actual)) => !agree(planned, actual),
                // A provider that could not be asked has not filled in its defaults.
                (None, Some(_)) if self.op == ANY => false,
                (planned, actual) => !planned.or(actual).is_some_and(Value::is_unknown),
            }
        })
    }
}

/// Like [`diff::same`], but an unknown agrees with anything. This also looks inside secrets.
fn agree(planned: &Value, actual: &Value) -> bool {
    match (planned.unmarked(), actual.unmarked()) {
        (Value::Unknown, _) | (_, Value::Unknown) => true,
        (Value::Array(planned), Value::Array(actual)) => {
            planned.len() == actual.len() && planned.iter().zip(actual).all(|(planned, actual)| agree(planned, actual))
        }
        (Value::Object(ours), Value::Object(theirs)) => (ours.keys().chain(theirs.keys()))
            .all(|key| agree(ours.get(key).unwrap_or(&Value::Null), theirs.get(key).unwrap_or(&Value::Null))),
        (Value::Reference(planned), Value::Reference(actual)) => {
            planned.urn == actual.urn && agree(&planned.id, &actual.id)
        }
        (planned, actual) => diff::same(planned, actual),
    }
}

fn needs_planning(step: &Step) -> bool {
    !matches!(step.op, Op::Same | Op::Read | Op::Refresh)
}

fn id(step: &Step) -> Option<&String> {
    step.old.as_ref()?.id.as_ref()
}

#[async_trait]
impl Approval for Plan {
    async fn approve(&self, step: &Step) -> Result<()> {
        self.admit(step)
    }
}
