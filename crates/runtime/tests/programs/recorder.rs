use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use purlin_model::*;
use tokio::sync::Barrier;

/// Stands in for the engine. A resource's outputs are its inputs, except that a preview has none. A resource named
/// `abort` or `fail` does that, and those named `wait…` are held until the barrier has them all.
pub(crate) struct Recorder {
    info: RunInfo,
    events: Events,
    said: Arc<Mutex<Vec<String>>>,
    record: Mutex<Record>,
    barrier: Barrier,
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) registrations: BTreeMap<String, Registration>,
    pub(crate) invocations: Vec<Invocation>,
    pub(crate) exports: Properties,
    pub(crate) finished: bool,
}

impl Recorder {
    pub(crate) fn new(mode: Mode) -> Arc<Self> {
        Self::with(mode, &[], 1)
    }

    pub(crate) fn with(mode: Mode, config: &[(&str, &str, bool)], barrier: usize) -> Arc<Self> {
        let config = config.iter().map(|&(key, text, secret)| (key.into(), ConfigValue { text: text.into(), secret }));
        let said = Arc::new(Mutex::new(Vec::new()));
        let listener = Arc::clone(&said);
        Arc::new(Self {
            info: RunInfo {
                organization: "organization".into(),
                project: "app".into(),
                stack: "dev".into(),
                config: Config(config.collect()),
                mode,
                parallel: 8,
            },
            events: Events::new(move |event| match event {
                Event::Output { line, .. } => listener.lock().unwrap().push(line),
                Event::Diagnostic(diagnostic) => listener.lock().unwrap().push(diagnostic.to_string()),
                other => panic!("unexpected {other:?}"),
            }),
            said,
            record: Mutex::default(),
            barrier: Barrier::new(barrier),
        })
    }

    pub(crate) fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }

    pub(crate) fn registration(&self, name: &str) -> Registration {
        self.record().registrations[name].clone()
    }

    pub(crate) fn said(&self) -> Vec<String> {
        self.said.lock().unwrap().clone()
    }
}

#[async_trait]
impl Registrar for Recorder {
    fn info(&self) -> &RunInfo {
        &self.info
    }

    fn events(&self) -> &Events {
        &self.events
    }

    fn log(&self, diagnostic: Diagnostic) {
        self.events.report(diagnostic);
    }

    async fn register(&self, mut resource: Registration) -> Result<Registered, Unregistered> {
        for transform in resource.options.transforms.clone() {
            resource = transform.apply(resource).await.unwrap();
        }
        let urn = Urn::new("dev", "app", resource.options.parent.as_ref(), &resource.token, &resource.name);
        self.record().registrations.insert(resource.name.clone(), resource.clone());
        match resource.name.as_str() {
            "abort" => return Err(Unregistered::Aborted),
            "fail" => return Err(Unregistered::Failed(urn)),
            name if name.starts_with("wait") => _ = self.barrier.wait().await,
            _ => {}
        }
        let (id, outputs, certainty) = match self.info.mode {
            Mode::Preview => (None, Properties::new(), Certainty::Planned),
            Mode::Apply => (Some(format!("{}-id", resource.name)), resource.inputs, Certainty::Actual),
        };
        Ok(Registered { urn, id, outputs, certainty, output_dependencies: BTreeMap::new() })
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result<(), Unregistered> {
        if urn.is_root_stack() {
            self.record().exports = outputs;
        }
        Ok(())
    }

    fn resource(&self, _: &Urn) -> Option<Registered> {
        None
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>> {
        self.record().invocations.push(invocation.clone());
        match invocation.token.name() {
            "broken" => Err(Diagnostic::error("there is no such thing").with_help("make one")),
            _ => Ok(Some(invocation.arguments)),
        }
    }

    async fn call(&self, _: Invocation) -> Result<Option<MethodResult>> {
        Ok(None)
    }

    fn add_transform(&self, _: Arc<dyn Transform>) {}

    fn add_invoke_transform(&self, _: Arc<dyn InvokeTransform>) {}

    fn add_hook(&self, _: &str, _: Arc<dyn Hook>) -> Result<()> {
        Ok(())
    }

    async fn finish(&self) {
        self.record().finished = true;
    }
}
