//! Helm releases and charts.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Object, Properties, Provider, ReadPurpose, Result, StepContext,
    UpdateRequest, Urn, WriteError,
};

use crate::target::Target;

pub(crate) struct Helm;

impl Helm {
    pub(crate) fn new(_: Arc<Target>) -> Self {
        Self
    }
}

fn unsupported() -> Diagnostic {
    Diagnostic::error("the built-in Kubernetes provider does not support Helm").with_help(crate::USE_THE_PLUGIN)
}

#[async_trait]
impl Provider for Helm {
    async fn check(&self, _: &StepContext, _: CheckRequest<'_>) -> Result<Properties> {
        Err(unsupported())
    }

    async fn diff(&self, _: &StepContext, _: UpdateRequest<'_>) -> Result<Diff> {
        Err(unsupported())
    }

    async fn plan_update(&self, _: &StepContext, _: UpdateRequest<'_>) -> Result<Properties> {
        Err(unsupported())
    }

    async fn create(&self, _: &StepContext, _: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        Err(WriteError::Rejected(unsupported()))
    }

    async fn read(&self, _: &StepContext, _: &Object, _: ReadPurpose) -> Result<Option<Object>> {
        Err(unsupported())
    }

    async fn update(&self, _: &StepContext, _: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        Err(WriteError::Rejected(unsupported()))
    }

    async fn delete(&self, _: &StepContext, _: &Object) -> Result<(), WriteError> {
        Err(WriteError::Rejected(unsupported()))
    }

    fn object_key(&self, _: &Urn, _: &Object) -> Option<String> {
        None
    }
}
