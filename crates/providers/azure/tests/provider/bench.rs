//! A configured provider, a simulator, and a second client for edits made behind the provider's back.

use std::sync::{Arc, Mutex};

use purlin_arm::{Client, Options, Request, ResourcePath, Settings};
use purlin_azure::{AzureSource, Environment};
use purlin_model::json::{Secrets, to_plain};
use purlin_model::{
    Autonaming, CheckRequest, Diff, Event, Events, Mode, Object, PackageSource, PackageSpec, Properties, Provider,
    ReadPurpose, Reservation, Result, Seed, StepContext, UpdateRequest, Urn, Value, WriteError,
};
use purlin_sandbox::azure::{Control, Simulator};
use serde_json::{Value as Json, json};

pub(crate) struct Bench {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) outside: Client,
    pub(crate) simulator: Simulator,
    events: Arc<Mutex<Vec<Event>>>,
}

/// A resource as the engine would hold it.
#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub(crate) context: StepContext,
    pub(crate) object: Object,
}

/// Properties from JSON, in which `"?"` is unknown and `{"secret!": x}` is a secret.
pub(crate) fn properties(json: Json) -> Properties {
    let mut value = Value::from(json);
    value.rewrite(&mut |value| match value.get("secret!") {
        Some(inner) => inner.clone().secret(),
        None if value == Value::from("?") => Value::Unknown,
        None => value,
    });
    value.as_object().unwrap().clone()
}

/// Properties as a user would see them.
pub(crate) fn shown(properties: &Properties) -> Json {
    to_plain(&properties.clone().into(), Secrets::Masked)
}

/// Each changed path, with `!` after those that replace.
pub(crate) fn changes(diff: &Diff) -> Vec<String> {
    diff.changes.iter().map(|change| format!("{}{}", change.path, if change.replaces { "!" } else { "" })).collect()
}

pub(crate) fn with(mut base: Json, more: Json) -> Json {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub(crate) fn account() -> Json {
    json!({"resourceGroupName": "group", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}})
}

pub(crate) fn network() -> Json {
    json!({"resourceGroupName": "group", "virtualNetworkName": "net", "addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}})
}

pub(crate) fn containers() -> Json {
    let container = json!({"name": "app", "image": "nginx", "resources": {"requests": {"cpu": 1, "memoryInGB": 1}}});
    json!({"resourceGroupName": "group", "osType": "Linux", "containers": [container]})
}

pub(crate) fn context(token: &str, name: &str, events: Events) -> StepContext {
    let token = if token.starts_with("pulumi:") { token.to_owned() } else { format!("azure-native:{token}") };
    StepContext::new(Urn::new("dev", "demo", None, &token.parse().unwrap(), name), Mode::Apply, events)
}

pub(crate) async fn configure(environment: Environment, version: &str, config: Json) -> Result<Arc<dyn Provider>> {
    let spec = PackageSpec { version: Some(version.into()), ..PackageSpec::named("azure-native") };
    let package = AzureSource::new(environment, None).load(&spec).await?;
    let context = context("pulumi:providers:azure-native", "default", Events::discard());
    package.configure(&context, &package.check_config(&context, None, properties(config)).await?).await
}

impl Bench {
    /// With a resource group named `group` in `westeurope`.
    pub(crate) async fn new() -> Self {
        Self::of("3.29.0", json!({})).await
    }

    pub(crate) async fn of(version: &str, config: Json) -> Self {
        let simulator = Simulator::start().await.unwrap();
        let env = simulator.env();
        let settings = Settings::resolve(|_| None, |name| env.get(name).cloned()).unwrap();
        let outside = Client::connect(settings, Options::default()).await.unwrap();
        let provider = configure(Environment::Forced(env), version, config).await.unwrap();
        let bench = Self { provider, outside, simulator, events: Arc::default() };
        bench
            .create("resources:ResourceGroup", "group", json!({"resourceGroupName": "group", "location": "westeurope"}))
            .await;
        bench
    }

    pub(crate) fn control(&self) -> &Control {
        self.simulator.control()
    }

    pub(crate) fn context(&self, token: &str, name: &str) -> StepContext {
        let events = self.events.clone();
        context(token, name, Events::new(move |event| events.lock().unwrap().push(event)))
    }

    /// Everything reported so far.
    pub(crate) fn reports(&self) -> String {
        format!("{:?}", self.events.lock().unwrap())
    }

    pub(crate) async fn check(
        &self,
        context: &StepContext,
        inputs: Json,
        prior: Option<&Properties>,
    ) -> Result<Properties> {
        let request =
            CheckRequest { inputs: &properties(inputs), prior, seed: Seed([1; 32]), autonaming: Autonaming::Default };
        self.provider.check(context, request).await
    }

    pub(crate) async fn try_create(&self, context: &StepContext, inputs: Json) -> Result<Held, WriteError> {
        let inputs = self.check(context, inputs, None).await.unwrap();
        let reservation = self.provider.reserve(context, &inputs).await.unwrap();
        assert!(matches!(reservation, Reservation::Free { .. } | Reservation::Repeatable), "{reservation:?}");
        let created = self.provider.create(context, &inputs, None).await?;
        Ok(Held { context: context.clone(), object: Object { id: created.id, inputs, outputs: created.outputs } })
    }

    pub(crate) async fn create(&self, token: &str, name: &str, inputs: Json) -> Held {
        self.try_create(&self.context(token, name), inputs).await.unwrap()
    }

    /// The diff of an update, and the outputs that its preview knows.
    pub(crate) async fn preview(&self, held: &Held, inputs: Json) -> (Diff, Properties) {
        let inputs = &self.check(&held.context, inputs, Some(&held.object.inputs)).await.unwrap();
        let request = UpdateRequest { prior: &held.object, inputs, ignore_changes: &[] };
        let diff = self.provider.diff(&held.context, request).await.unwrap();
        (diff, self.provider.plan_update(&held.context, request).await.unwrap())
    }

    pub(crate) async fn changes(&self, held: &Held, inputs: Json) -> Vec<String> {
        changes(&self.preview(held, inputs).await.0)
    }

    pub(crate) async fn update(&self, held: &mut Held, inputs: Json) {
        let inputs = self.check(&held.context, inputs, Some(&held.object.inputs)).await.unwrap();
        let request = UpdateRequest { prior: &held.object, inputs: &inputs, ignore_changes: &[] };
        held.object.outputs = self.provider.update(&held.context, request).await.unwrap();
        held.object.inputs = inputs;
    }

    pub(crate) async fn read(&self, held: &Held) -> Option<Object> {
        self.provider.read(&held.context, &held.object, ReadPurpose::Refresh).await.unwrap()
    }

    /// Refreshes, and returns the paths of the inputs that changed.
    pub(crate) async fn refresh(&self, held: &mut Held) -> Vec<String> {
        let now = self.read(held).await.unwrap();
        let before = std::mem::replace(&mut held.object, now);
        changes(&Diff::of_inputs(&before.inputs, &held.object.inputs))
    }

    pub(crate) async fn delete(&self, held: &Held) {
        self.provider.delete(&held.context, &held.object).await.unwrap();
    }

    pub(crate) async fn invoke(&self, token: &str, arguments: Json) -> Result<Properties> {
        self.provider.invoke(&format!("azure-native:{token}").parse().unwrap(), &properties(arguments)).await
    }

    /// The object as Azure has it.
    pub(crate) async fn live(&self, held: &Held) -> Json {
        self.outside.get(&ResourcePath::from_id(&held.object.id).unwrap(), "2024-01-01").await.unwrap().unwrap()
    }

    pub(crate) async fn edit_outside(&self, held: &Held, edit: impl FnOnce(&mut Json)) {
        let mut body = self.live(held).await;
        edit(&mut body);
        // Storage reads one model and writes another, which lacks the fields that it fills in.
        if body["type"] == "Microsoft.Storage/storageAccounts" {
            body.as_object_mut().unwrap().retain(|key, _| !["id", "name", "type"].contains(&key.as_str()));
            let settings = body["properties"].as_object_mut().unwrap();
            settings.retain(|key, _| ["accessTier", "minimumTlsVersion"].contains(&key.as_str()));
        }
        let request = Request::put(&ResourcePath::from_id(&held.object.id).unwrap(), "2024-01-01", body);
        self.outside.run(request).await.unwrap();
    }

    pub(crate) fn last_put(&self) -> Json {
        self.control().requests().into_iter().rfind(|request| request.method == "PUT").unwrap().body
    }
}
