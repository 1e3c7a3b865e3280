//! The component packages, as the engine sees them.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Invocation, MethodResult, Object, Package, Properties, Provider,
    ReadPurpose, Registered, Registrar, Registration, Reservation, Result, StepContext, TypeToken, UpdateRequest, Urn,
    WriteError,
};

use crate::args::{Args, way_out};
use crate::awsx::{self, BUILT_IMAGE, Images};
use crate::eks::{self, Login};
use crate::scope::Scope;

/// What components know of the machine that they run on.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `docker`, `podman` or `buildah`. Without one, the first of them that works is used.
    pub image_builder: Option<String>,
    /// On a sandbox stack, an image is pushed only to a registry on loopback, and a cluster needs no AWS login.
    pub sandbox: bool,
}

#[derive(Clone, Copy)]
enum Name {
    Awsx,
    Eks,
}

impl Name {
    fn as_str(self) -> &'static str {
        match self {
            Self::Awsx => "awsx",
            Self::Eks => "eks",
        }
    }

    fn components(self) -> &'static [&'static str] {
        match self {
            Self::Awsx => &awsx::COMPONENTS,
            Self::Eks => &eks::COMPONENTS,
        }
    }

    fn lacks(self, token: &str) -> Diagnostic {
        let short =
            |token: &&str| token.split(':').skip(1).filter(|part| *part != "index").collect::<Vec<_>>().join(".");
        Diagnostic::error(format!("purlin's {} does not have `{token}`", self.as_str()))
            .with_detail(format!("it has {}", self.components().iter().map(short).collect::<Vec<_>>().join(", ")))
            .with_help(way_out(self.as_str()))
    }
}

/// A package and, as it takes no configuration, its provider. The one kind of object is awsx's pushed image.
#[derive(Clone)]
pub struct Components {
    name: Name,
    images: Arc<Images>,
    login: Arc<Login>,
}

impl Components {
    /// Every package. A run must keep to these and their clones: an image is pushed with what its component noted.
    pub fn all(settings: &Settings) -> Vec<Self> {
        let (images, login) = (Arc::new(Images::new(settings.clone())), Arc::new(Login::new(settings)));
        [Name::Awsx, Name::Eks].map(|name| Self { name, images: images.clone(), login: login.clone() }).into()
    }

    /// The package's name.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }
}

#[async_trait]
impl Package for Components {
    async fn check_config(&self, _: &StepContext, _: Option<&Properties>, config: Properties) -> Result<Properties> {
        Args::of_component(self.name.as_str(), config.clone(), Default::default()).refuse_others(&[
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
impl Provider for Components {
    async fn construct(&self, registrar: Arc<dyn Registrar>, component: Registration) -> Result<Registered> {
        if !self.name.components().contains(&component.token.as_str()) {
            return Err(self.name.lacks(component.token.as_str()));
        }
        let args =
            Args::of_component(self.name.as_str(), component.inputs.clone(), component.property_dependencies.clone());
        let scope = Scope::open(registrar, component).await?;
        let outputs = match self.name {
            Name::Awsx => awsx::build(&scope, args, &self.images).await,
            Name::Eks => eks::build(&scope, args, &self.login).await,
        };
        scope.close(outputs.map_err(|error| error.on(scope.urn()))?).await
    }

    async fn call(&self, registrar: Arc<dyn Registrar>, method: Invocation) -> Result<MethodResult> {
        match method.token.as_str() {
            eks::GET_KUBECONFIG => {
                let args = Args::of_component(self.name.as_str(), method.arguments, Default::default());
                self.login.get_kubeconfig(&*registrar, args)
            }
            other => Err(self.name.lacks(other)),
        }
    }

    async fn invoke(&self, token: &TypeToken, _: &Properties) -> Result<Properties> {
        Err(self.name.lacks(token.as_str()))
    }

    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        match context.urn.type_name() {
            BUILT_IMAGE => self.images.check(request.inputs.clone()).await,
            other => Err(self.name.lacks(other)),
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
