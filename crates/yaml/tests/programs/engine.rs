//! A stand-in for the engine. A resource's outputs are its inputs; in a preview, they are all unknown.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use purlin_model::json::{Secrets, to_plain};
use purlin_model::*;
use purlin_project::Project;
use purlin_yaml::YamlProgram;
use tempfile::TempDir;

pub(crate) struct Engine {
    info: RunInfo,
    events: Events,
    folder: TempDir,
    in_flight: AtomicUsize,
    pub(crate) most_in_flight: AtomicUsize,
    pub(crate) registrations: Mutex<Vec<Registration>>,
    pub(crate) invocations: Mutex<Vec<Invocation>>,
    pub(crate) warnings: Mutex<Vec<String>>,
    resources: Mutex<HashMap<Urn, Registered>>,
    outputs: Mutex<Option<Properties>>,
}

impl Engine {
    /// The stack sets `size`, `zone`, `aws:region` and the secret `password`.
    pub(crate) fn new(mode: Mode, program: &str) -> Arc<Self> {
        let settings = [("demo:size", "3"), ("demo:zone", "1.20"), ("aws:region", "eu"), ("demo:password", "hunter2")];
        let setting =
            |(key, text): (&str, &str)| (key.into(), ConfigValue { text: text.into(), secret: text == "hunter2" });
        let config = Config(settings.map(setting).into());
        let [organization, project, stack] = ["organization", "demo", "dev"].map(String::from);
        let engine = Self {
            info: RunInfo { organization, project, stack, config, mode, parallel: 8 },
            events: Events::discard(),
            folder: tempfile::tempdir().unwrap(),
            in_flight: 0.into(),
            most_in_flight: 0.into(),
            registrations: Mutex::default(),
            invocations: Mutex::default(),
            warnings: Mutex::default(),
            resources: Mutex::default(),
            outputs: Mutex::default(),
        };
        engine.write("Pulumi.yaml", &format!("name: demo\nruntime: yaml\n{program}"));
        Arc::new(engine)
    }

    pub(crate) async fn apply(program: &str) -> Arc<Self> {
        let engine = Self::new(Mode::Apply, program);
        engine.run().await.unwrap();
        engine
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, content).unwrap();
    }

    pub(crate) fn load(&self) -> Result<YamlProgram> {
        YamlProgram::load(&Project::find(self.folder.path())?)
    }

    pub(crate) async fn run(self: &Arc<Self>) -> Result<(), String> {
        let outcome = async { self.load()?.run(self.clone(), Default::default()).await };
        outcome.await.map_err(|error| self.relative(&error))
    }

    pub(crate) fn relative(&self, diagnostic: &Diagnostic) -> String {
        diagnostic.to_string().replace(&format!("{}/", self.folder.path().canonicalize().unwrap().display()), "")
    }

    pub(crate) fn outputs(&self, secrets: Secrets) -> serde_json::Value {
        to_plain(&self.outputs.lock().unwrap().clone().unwrap().into(), secrets)
    }

    pub(crate) fn registration(&self, name: &str) -> Registration {
        self.registrations.lock().unwrap().iter().find(|registration| registration.name == name).unwrap().clone()
    }

    pub(crate) fn urn(&self, name: &str) -> Urn {
        self.resources.lock().unwrap().keys().find(|urn| urn.name() == name).unwrap().clone()
    }
}

#[async_trait]
impl Registrar for Engine {
    fn info(&self) -> &RunInfo {
        &self.info
    }

    fn events(&self) -> &Events {
        &self.events
    }

    fn log(&self, diagnostic: Diagnostic) {
        self.warnings.lock().unwrap().push(self.relative(&diagnostic));
    }

    async fn register(&self, registration: Registration) -> Result<Registered, Unregistered> {
        self.most_in_flight.fetch_max(self.in_flight.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        tokio::task::yield_now().await;
        self.in_flight.fetch_sub(1, Ordering::SeqCst);
        let urn = Urn::new("dev", "demo", None, &registration.token, &registration.name);
        let mut outputs = registration.inputs.clone();
        outputs.values_mut().for_each(Value::drop_dependencies);
        if registration.token.as_str() == TypeToken::STACK_REFERENCE {
            outputs.insert("outputs".into(), Value::object([("vpcId", "vpc-1".into())]));
        }
        let (id, outputs, certainty) = match self.info.mode {
            Mode::Apply => (Some(format!("{}-id", registration.name)), outputs, Certainty::Actual),
            Mode::Preview => (None, Properties::new(), Certainty::Planned),
        };
        self.registrations.lock().unwrap().push(registration);
        if urn.name() == "fails" {
            return Err(Unregistered::Failed(urn));
        }
        let registered =
            Registered { urn: urn.clone(), id, outputs, certainty, output_dependencies: Default::default() };
        self.resources.lock().unwrap().insert(urn, registered.clone());
        Ok(registered)
    }

    async fn register_outputs(&self, _: &Urn, outputs: Properties) -> Result<(), Unregistered> {
        *self.outputs.lock().unwrap() = Some(outputs);
        Ok(())
    }

    fn resource(&self, urn: &Urn) -> Option<Registered> {
        self.resources.lock().unwrap().get(urn).cloned()
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>> {
        let arguments = Value::from(invocation.arguments.clone()).without_marks();
        self.invocations.lock().unwrap().push(invocation);
        Ok(arguments.as_object().filter(|_| !arguments.contains_unknown()).cloned())
    }

    async fn call(&self, _: Invocation) -> Result<Option<MethodResult>> {
        unreachable!("YAML has no methods")
    }

    fn add_transform(&self, _: Arc<dyn Transform>) {}

    fn add_invoke_transform(&self, _: Arc<dyn InvokeTransform>) {}

    fn add_hook(&self, _: &str, _: Arc<dyn Hook>) -> Result<()> {
        unreachable!("YAML has no hooks")
    }

    async fn finish(&self) {}
}
