//! Sends each call to the part of the package that its token names.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    CheckRequest, Created, Diff, Object, Properties, Provider, ReadPurpose, Registered, Registrar, Registration,
    Reservation, Result, StepContext, TypeToken, UpdateRequest, Urn, WriteError,
};

use crate::components;
use crate::helm::Helm;
use crate::object::Objects;
use crate::target::Target;

const HELM_TYPES: &str = "kubernetes:helm.sh/";
const HELM_CHART: &str = "kubernetes:helm.sh/v4:Chart";
const HELM_TEMPLATE: &str = "kubernetes:helm:template";

pub(crate) struct Kubernetes {
    target: Arc<Target>,
    objects: Objects,
    helm: Helm,
}

impl Kubernetes {
    pub(crate) fn new(target: Arc<Target>) -> Self {
        Self { objects: Objects::new(target.clone()), helm: Helm::new(target.clone()), target }
    }

    fn part(&self, urn: &Urn) -> &dyn Provider {
        if urn.type_name().starts_with(HELM_TYPES) { &self.helm } else { &self.objects }
    }

    /// Whether the stack's objects and releases are left as state has them.
    async fn skips_cluster(&self) -> bool {
        self.target.settings.skip_update_unreachable && self.target.unreachable().await
    }
}

#[async_trait]
impl Provider for Kubernetes {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        match request.prior {
            Some(prior) if self.skips_cluster().await => Ok(prior.clone()),
            _ => self.part(&context.urn).check(context, request).await,
        }
    }

    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        self.part(&context.urn).diff(context, request).await
    }

    async fn plan_create(&self, context: &StepContext, inputs: &Properties) -> Result<Properties> {
        self.part(&context.urn).plan_create(context, inputs).await
    }

    async fn plan_update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        self.part(&context.urn).plan_update(context, request).await
    }

    async fn reserve(&self, context: &StepContext, inputs: &Properties) -> Result<Reservation> {
        self.part(&context.urn).reserve(context, inputs).await
    }

    async fn create(
        &self,
        context: &StepContext,
        inputs: &Properties,
        locator: Option<&str>,
    ) -> Result<Created, WriteError> {
        self.part(&context.urn).create(context, inputs, locator).await
    }

    async fn locate(&self, context: &StepContext, inputs: &Properties, locator: &str) -> Result<Option<Created>> {
        self.part(&context.urn).locate(context, inputs, locator).await
    }

    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        if purpose == ReadPurpose::Refresh && !self.target.settings.delete_unreachable && self.skips_cluster().await {
            return Ok(Some(known.clone()));
        }
        self.part(&context.urn).read(context, known, purpose).await
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        self.part(&context.urn).update(context, request).await
    }

    async fn delete(&self, context: &StepContext, object: &Object) -> Result<(), WriteError> {
        self.part(&context.urn).delete(context, object).await
    }

    fn object_key(&self, urn: &Urn, object: &Object) -> Option<String> {
        self.part(urn).object_key(urn, object)
    }

    fn contents_prefix(&self, urn: &Urn, object: &Object) -> Option<String> {
        self.part(urn).contents_prefix(urn, object)
    }

    async fn invoke(&self, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
        match token.as_str() {
            HELM_TEMPLATE => self.helm.template(arguments).await,
            _ => components::invoke(&self.target, token, arguments).await,
        }
    }

    async fn construct(&self, registrar: Arc<dyn Registrar>, component: Registration) -> Result<Registered> {
        match component.token.as_str() {
            HELM_CHART => self.helm.chart(registrar, component).await,
            _ => components::construct(&self.target, registrar, component).await,
        }
    }
}
