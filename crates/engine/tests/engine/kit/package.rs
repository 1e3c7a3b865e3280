//! The `test` package, which manages the model cloud.
//!
//! A change of `name`, `zone` or `within` replaces an object, and one of `region` replaces a provider.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::*;

use super::cloud::{self, Cloud};
use super::script::{BLIND, UPSERT, resource};

#[async_trait]
impl PackageSource for Cloud {
    async fn load(&self, _: &PackageSpec) -> Result<Arc<dyn Package>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Package for Cloud {
    async fn check_config(&self, _: &StepContext, _: Option<&Properties>, config: Properties) -> Result<Properties> {
        Ok(config)
    }

    async fn diff_config(&self, _: &StepContext, prior: &Properties, config: &Properties) -> Result<Diff> {
        Ok(Diff::of_inputs(prior, config).replacing(|path| path.root_key() == Some("region")))
    }

    async fn configure(&self, _: &StepContext, config: &Properties) -> Result<Arc<dyn Provider>> {
        assert!(!config.values().any(Value::contains_unknown), "a provider was configured with {config:?}");
        match config.get("region").and_then(Value::as_str).unwrap_or("home") {
            "nowhere" => Err(Diagnostic::error("there is no such region")),
            region => Ok(Arc::new(Region { cloud: self.clone(), name: region.into() })),
        }
    }
}

struct Region {
    cloud: Cloud,
    name: String,
}

impl Region {
    fn id(&self, inputs: &Properties) -> String {
        format!("{}/{}", self.name, inputs["name"].as_str().unwrap())
    }

    async fn write(
        &self,
        verb: &str,
        context: &StepContext,
        id: &str,
        inputs: Option<&Properties>,
    ) -> Result<Created, WriteError> {
        assert_eq!(context.mode, Mode::Apply);
        assert!(!inputs.into_iter().flatten().any(|(_, value)| value.contains_unknown()), "{verb} got {inputs:?}");
        self.cloud.write(verb, context.urn.name(), id, inputs.cloned()).await
    }
}

#[async_trait]
impl Provider for Region {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        self.cloud.call("check", context.urn.name()).await;
        if request.inputs.contains_key("invalid") {
            return Err(Diagnostic::error("no such input").with_property(PropertyPath::of("invalid")));
        }
        let generated = match request.autonaming {
            Autonaming::Propose(name) | Autonaming::Enforce(name) => name,
            _ => format!("{}-{}", context.urn.name(), request.seed.hex(8)),
        };
        let name = request.prior.and_then(|prior| prior.get("name").cloned()).unwrap_or(generated.into());
        let mut checked = request.inputs.clone();
        checked.entry("name".into()).or_insert(name);
        Ok(checked)
    }

    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        self.cloud.call("diff", context.urn.name()).await;
        let order = if request.inputs.contains_key("exclusive") {
            ReplaceOrder::DeleteFirst
        } else {
            ReplaceOrder::CreateFirst
        };
        let diff = Diff { order, ..Diff::of_inputs(&request.prior.inputs, request.inputs) };
        Ok(diff.replacing(|path| matches!(path.root_key(), Some("name" | "zone" | "within"))))
    }

    async fn plan_update(&self, _: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        Ok(cloud::outputs(&request.prior.id, request.inputs))
    }

    async fn reserve(&self, context: &StepContext, inputs: &Properties) -> Result<Reservation> {
        self.cloud.call("reserve", context.urn.name()).await;
        let id = self.id(inputs);
        Ok(match context.urn.type_name() {
            BLIND | UPSERT => Reservation::Untraceable,
            _ if self.cloud.world().objects.contains_key(&id) => Reservation::Taken { id },
            _ => Reservation::Free { locator: id },
        })
    }

    async fn create(&self, context: &StepContext, inputs: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        let id = if context.urn.type_name() == BLIND { self.cloud.fresh_id() } else { self.id(inputs) };
        self.cloud.world().makers.insert(id.clone(), inputs["name"].as_str().unwrap().into());
        self.write("create", context, &id, Some(inputs)).await
    }

    async fn locate(&self, context: &StepContext, _: &Properties, locator: &str) -> Result<Option<Created>> {
        self.cloud.call("locate", context.urn.name()).await;
        Ok(self.cloud.locate(locator))
    }

    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        self.cloud.world().looked_up.extend((purpose == ReadPurpose::Lookup).then(|| known.id.clone()));
        self.cloud.call("read", context.urn.name()).await;
        let fields = self.cloud.world().objects.get(&known.id).cloned();
        let plain = fields
            .map(|fields| fields.into_iter().map(|(key, value)| (key, value.without_marks())).collect::<Properties>());
        match plain {
            Some(inputs) if inputs.contains_key("unreadable") => Err(Diagnostic::error("access denied")),
            plain => Ok(plain.map(|inputs| Object {
                id: known.id.clone(),
                outputs: cloud::outputs(&known.id, &inputs),
                inputs,
            })),
        }
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        Ok(self.write("update", context, &request.prior.id, Some(request.inputs)).await?.outputs)
    }

    async fn delete(&self, context: &StepContext, object: &Object) -> Result<(), WriteError> {
        assert!(
            object.id.starts_with("serial") || object.id.starts_with(&self.name),
            "{} deletes {}",
            self.name,
            object.id
        );
        self.write("delete", context, &object.id, None).await.map(drop)
    }

    fn object_key(&self, _: &Urn, object: &Object) -> Option<String> {
        Some(object.id.clone())
    }

    fn contents_prefix(&self, _: &Urn, object: &Object) -> Option<String> {
        Some(format!("{}/", object.id))
    }

    async fn invoke(&self, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
        self.cloud.call("invoke", token.name()).await;
        Ok(arguments.clone().into_iter().chain([("region".to_owned(), self.name.as_str().into())]).collect())
    }

    /// A component with one child, which takes the component's inputs.
    async fn construct(&self, registrar: Arc<dyn Registrar>, component: Registration) -> Result<Registered> {
        let mut child = resource(&format!("{}-part", component.name)).registration;
        child.inputs = component.inputs.clone();
        let local = Registration { kind: RegistrationKind::Component, inputs: Properties::new(), ..component };
        let own = registrar.register(local).await?;
        child.options.parent = Some(own.urn.clone());
        let outputs = registrar.register(child).await?.outputs;
        registrar.register_outputs(&own.urn, outputs.clone()).await?;
        Ok(Registered { outputs, ..own })
    }
}
