//! The `awsx` package, with the child names and defaults of Pulumi's.

mod ec2;
mod ecr;
mod ecs;
mod lb;

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Object, Package, Properties, Provider, ReadPurpose, Registered, Registrar,
    Registration, Reservation, Result, StepContext, TypeToken, UpdateRequest, Urn, WriteError,
};

use self::ecr::Images;
use crate::args::{Args, WAY_OUT};
use crate::scope::Scope;

const COMPONENTS: [&str; 7] = [
    "awsx:ec2:DefaultVpc",
    "awsx:ec2:Vpc",
    "awsx:ecr:Image",
    "awsx:ecr:Repository",
    "awsx:ecs:FargateService",
    ecs::TASK_DEFINITION,
    "awsx:lb:ApplicationLoadBalancer",
];

/// How images are built.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `docker`, `podman` or `buildah`. Without one, the first of them that works is used.
    pub image_builder: Option<String>,
    /// On a sandbox stack, an image is pushed only to a registry on loopback.
    pub sandbox: bool,
}

/// The package and, as it takes no configuration, its provider. Its one kind of object is a pushed image.
#[derive(Clone)]
pub struct Awsx {
    images: Arc<Images>,
}

impl Awsx {
    pub fn new(settings: Settings) -> Self {
        Self { images: Arc::new(Images::new(settings)) }
    }

    async fn build(&self, scope: &Scope, args: Args) -> Result<Properties> {
        match scope.urn().type_name() {
            "awsx:ec2:DefaultVpc" => ec2::default_vpc(scope, args).await,
            "awsx:ec2:Vpc" => ec2::vpc(scope, args).await,
            "awsx:ecr:Image" => self.images.component(scope, args).await,
            "awsx:ecr:Repository" => ecr::repository(scope, args).await,
            "awsx:ecs:FargateService" => ecs::service(scope, args).await,
            ecs::TASK_DEFINITION => ecs::task_definition(scope, args).await,
            "awsx:lb:ApplicationLoadBalancer" => lb::application_load_balancer(scope, args).await,
            other => Err(lacks(other)),
        }
    }
}

fn lacks(token: &str) -> Diagnostic {
    let has = COMPONENTS.map(|token| token.trim_start_matches("awsx:").replace(':', "."));
    Diagnostic::error(format!("purlin's awsx does not have `{token}`"))
        .with_detail(format!("it has {}", has.join(", ")))
        .with_help(WAY_OUT)
}

/// The first 8 hex digits of the SHA-1 of `text`, as awsx puts in names.
fn short_hash(text: &str) -> String {
    hex::encode(&ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes()).as_ref()[..4])
}

#[async_trait]
impl Package for Awsx {
    async fn check_config(&self, _: &StepContext, _: Option<&Properties>, config: Properties) -> Result<Properties> {
        Args::of_component(config.clone(), Default::default()).refuse_others(&[
            "version",
            "pluginDownloadURL",
            "__internal",
        ])?;
        Ok(config)
    }

    async fn diff_config(&self, _: &StepContext, prior: &Properties, config: &Properties) -> Result<Diff> {
        Ok(Diff::of_inputs(prior, config))
    }

    async fn configure(&self, _: &StepContext, _: &Properties) -> Result<Arc<dyn Provider>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Provider for Awsx {
    async fn construct(&self, registrar: Arc<dyn Registrar>, component: Registration) -> Result<Registered> {
        if !COMPONENTS.contains(&component.token.as_str()) {
            return Err(lacks(component.token.as_str()));
        }
        let args = Args::of_component(component.inputs.clone(), component.property_dependencies.clone());
        let scope = Scope::open(registrar, component).await?;
        let outputs = self.build(&scope, args).await.map_err(|error| error.on(scope.urn()))?;
        scope.close(outputs).await
    }

    async fn invoke(&self, token: &TypeToken, _: &Properties) -> Result<Properties> {
        Err(lacks(token.as_str()))
    }

    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        match context.urn.type_name() {
            ecr::BUILT_IMAGE => self.images.check(request.inputs.clone()).await,
            other => Err(lacks(other)),
        }
    }

    async fn diff(&self, _: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        Ok(Diff::of_inputs(&request.prior.inputs, request.inputs))
    }

    async fn plan_update(&self, _: &StepContext, _: UpdateRequest<'_>) -> Result<Properties> {
        Ok(Properties::new())
    }

    async fn reserve(&self, _: &StepContext, _: &Properties) -> Result<Reservation> {
        Ok(Reservation::Repeatable)
    }

    async fn create(&self, context: &StepContext, inputs: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        let outputs = self.images.publish(context, inputs).await.map_err(WriteError::Rejected)?;
        Ok(Created { id: context.urn.name().to_owned(), outputs })
    }

    async fn read(&self, _: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        match purpose {
            ReadPurpose::Refresh => Ok(Some(known.clone())),
            ReadPurpose::Import | ReadPurpose::Lookup => {
                Err(Diagnostic::error("a built image cannot be imported or read"))
            }
        }
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        self.images.publish(context, request.inputs).await.map_err(WriteError::Rejected)
    }

    /// An image stays in its repository, where running tasks and roll-backs may still need it.
    async fn delete(&self, _: &StepContext, _: &Object) -> Result<(), WriteError> {
        Ok(())
    }

    fn object_key(&self, _: &Urn, _: &Object) -> Option<String> {
        None
    }
}
