//! The `pulumi` package, which the engine serves itself: stack references and stashes.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Object, Package, Properties, Provider, ReadPurpose, Reservation, Result,
    StackOutputs, StackReader, StepContext, TypeToken, UpdateRequest, Urn, Value, WriteError,
};

pub(crate) const PACKAGE: &str = "pulumi";
const STASH: &str = "pulumi:index:Stash";
const READ_STACK_OUTPUTS: &str = "pulumi:pulumi:readStackOutputs";

#[derive(Clone)]
pub(crate) struct Builtin(pub Arc<dyn StackReader>);

impl Builtin {
    async fn stack(&self, name: Option<&Value>) -> Result<Properties> {
        let name = name.and_then(Value::as_str).ok_or_else(|| Diagnostic::error("a stack reference needs a `name`"))?;
        let (secret_names, outputs) = match self.0.outputs(name).await? {
            StackOutputs::Known(outputs) => {
                let secret = outputs.iter().filter(|(_, value)| value.contains_secret());
                (secret.map(|(key, _)| key.as_str()).collect(), outputs.into())
            }
            StackOutputs::Unknown => (Value::Array(Vec::new()), Value::Unknown),
        };
        Ok([("name", name.into()), ("outputs", outputs), ("secretOutputNames", secret_names)].map(owned_key).into())
    }

    /// A stash's `output` is the `input` that it was created with.
    async fn outputs(&self, urn: &Urn, inputs: &Properties, prior: Option<&Object>) -> Result<Properties> {
        if urn.type_name() != STASH {
            return self.stack(inputs.get("name")).await;
        }
        let input = inputs.get("input").cloned().unwrap_or_default();
        let output = prior.and_then(|prior| prior.outputs.get("output")).unwrap_or(&input).clone();
        Ok([("input", input), ("output", output)].map(owned_key).into())
    }
}

fn owned_key((key, value): (&str, Value)) -> (String, Value) {
    (key.to_owned(), value)
}

fn missing(token: &str) -> Diagnostic {
    Diagnostic::error(format!("purlin does not support `{token}`"))
}

#[async_trait]
impl Package for Builtin {
    async fn check_config(&self, _: &StepContext, _: Option<&Properties>, _: Properties) -> Result<Properties> {
        Ok(Properties::new())
    }

    async fn diff_config(&self, _: &StepContext, _: &Properties, _: &Properties) -> Result<Diff> {
        Ok(Diff::default())
    }

    async fn configure(&self, _: &StepContext, _: &Properties) -> Result<Arc<dyn Provider>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Provider for Builtin {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        match context.urn.type_name() {
            STASH | TypeToken::STACK_REFERENCE => Ok(request.inputs.clone()),
            other => Err(missing(other)),
        }
    }

    async fn diff(&self, _: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        Ok(Diff::of_inputs(&request.prior.inputs, request.inputs))
    }

    async fn plan_create(&self, context: &StepContext, inputs: &Properties) -> Result<Properties> {
        if inputs.values().any(Value::contains_unknown) {
            return Ok(Properties::new());
        }
        self.outputs(&context.urn, inputs, None).await
    }

    async fn plan_update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        match context.urn.type_name() {
            STASH => self.outputs(&context.urn, request.inputs, Some(request.prior)).await,
            _ => self.plan_create(context, request.inputs).await,
        }
    }

    async fn reserve(&self, _: &StepContext, _: &Properties) -> Result<Reservation> {
        Ok(Reservation::Repeatable)
    }

    async fn create(&self, context: &StepContext, inputs: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        let outputs = self.outputs(&context.urn, inputs, None).await.map_err(WriteError::Rejected)?;
        Ok(Created { id: uuid::Uuid::new_v4().to_string(), outputs })
    }

    async fn read(&self, context: &StepContext, known: &Object, _: ReadPurpose) -> Result<Option<Object>> {
        let outputs = match context.urn.type_name() {
            STASH => known.outputs.clone(),
            TypeToken::STACK_REFERENCE => {
                self.stack(known.inputs.get("name").or(Some(&known.id.as_str().into()))).await?
            }
            other => return Err(missing(other)),
        };
        Ok(Some(Object { outputs, ..known.clone() }))
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        self.outputs(&context.urn, request.inputs, Some(request.prior)).await.map_err(WriteError::Rejected)
    }

    async fn delete(&self, _: &StepContext, _: &Object) -> Result<(), WriteError> {
        Ok(())
    }

    fn object_key(&self, _: &Urn, _: &Object) -> Option<String> {
        None
    }

    async fn invoke(&self, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
        match token.as_str() {
            READ_STACK_OUTPUTS => self.stack(arguments.get("name")).await,
            other => Err(missing(other)),
        }
    }
}
