//! A stack whose every run has a runtime of its own, so that a crash takes all its tasks with it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use purlin_engine::{Deployment, Named, Operation, Options, Outcome, RunSeed, Storage, Verdict};
use purlin_model::*;
use purlin_state::testing::{self, MemoryStore, TestKey};
use tokio_util::sync::CancellationToken;

use super::{Cloud, Script};

pub(crate) struct Stack {
    pub cloud: Cloud,
    pub store: MemoryStore,
    pub config: Config,
    pub others: OtherStacks,
    pub parallel: usize,
    /// These apply to the next run only.
    pub options: Options,
    pub interrupt_after: Option<Duration>,
    pub crypter: Arc<dyn Crypter>,
    stored: Snapshot,
}

/// What a run did.
#[derive(Debug)]
pub(crate) struct Report {
    /// `None` if the run crashed or could not start.
    pub verdict: Option<Verdict>,
    pub needs_key: bool,
    pub events: Vec<Event>,
    pub writes: Vec<String>,
    pub calls: Vec<String>,
}

#[derive(Clone, Default)]
pub(crate) struct OtherStacks(pub BTreeMap<String, StackOutputs>);

#[async_trait]
impl StackReader for OtherStacks {
    async fn outputs(&self, name: &str) -> Result<StackOutputs> {
        self.0.get(name).cloned().ok_or_else(|| Diagnostic::error(format!("no stack named {name}")))
    }
}

/// The URN of a top-level [`super::resource`].
pub(crate) fn urn(name: &str) -> Urn {
    Urn::new("dev", "app", None, &super::script::NAMED.parse().unwrap(), name)
}

/// Resources of any type, by name.
pub(crate) fn named(names: &[&str]) -> Named {
    Named {
        patterns: names.iter().map(|name| format!("**::{name}").parse().unwrap()).collect(),
        with_dependents: false,
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(86_400), work).await.expect("the run is stuck") })
}

impl Stack {
    pub(crate) fn new() -> Self {
        Self::on(MemoryStore::like_folder())
    }

    pub(crate) fn on(store: MemoryStore) -> Self {
        block_on(testing::open(&store, "app", "dev")).unwrap();
        let (cloud, config, others, options, interrupt_after) = Default::default();
        Self {
            cloud,
            store,
            config,
            others,
            parallel: 16,
            options,
            interrupt_after,
            crypter: TestKey::named("key"),
            stored: Snapshot::default(),
        }
    }

    /// A stack on which `program` has been deployed.
    pub(crate) fn with(program: impl Into<Script>) -> Self {
        let mut stack = Self::new();
        stack.up(program).succeeded();
        stack
    }

    pub(crate) fn asking(&mut self, edit: impl FnOnce(&mut Options)) -> &mut Self {
        edit(&mut self.options);
        self
    }

    pub(crate) fn up(&mut self, program: impl Into<Script>) -> Report {
        self.run(Mode::Apply, Operation::Update(Arc::new(program.into())))
    }

    pub(crate) fn preview(&mut self, program: impl Into<Script>) -> Report {
        self.run(Mode::Preview, Operation::Update(Arc::new(program.into())))
    }

    pub(crate) fn refresh(&mut self) -> Report {
        self.run(Mode::Apply, Operation::Refresh(None))
    }

    pub(crate) fn destroy(&mut self) -> Report {
        self.run(Mode::Apply, Operation::Destroy(None))
    }

    /// Runs as the command line would, and checks that the stored state is whole afterwards.
    pub(crate) fn run(&mut self, mode: Mode, operation: Operation) -> Report {
        self.cloud.world().begin_run();
        let seed = RunSeed(u128::from(self.cloud.world().run).to_le_bytes());
        let options = Options { seed, ..std::mem::take(&mut self.options) };
        let events = Arc::new(Mutex::new(Vec::new()));
        let (sink, cloud) = (Arc::clone(&events), self.cloud.clone());
        let (stop, interrupt_after) = (CancellationToken::new(), self.interrupt_after.take());
        let deployment = Deployment {
            info: self.info(mode),
            base: Snapshot::default(),
            storage: None,
            packages: Arc::new(self.cloud.clone()),
            stacks: Arc::new(self.others.clone()),
            asset_root: None,
            events: Events::new(move |event| {
                if let (Event::StepFinished(step), Mode::Apply) = (&event, mode) {
                    cloud.let_go(step);
                }
                sink.lock().push(event);
            }),
            options,
            stop: stop.clone(),
        };
        let outcome = block_on(async {
            if let Some(delay) = interrupt_after {
                tokio::spawn(async move {
                    tokio::time::sleep(delay).await;
                    stop.cancel()
                });
            }
            tokio::select! {
                biased;
                () = self.store.crashed() => None,
                outcome = self.deploy(deployment, operation) => outcome.ok(),
            }
        });
        self.reopen();
        let (world, events) = (self.cloud.world(), std::mem::take(&mut *events.lock()));
        let (verdict, needs_key) = outcome.map_or((None, false), |outcome| (Some(outcome.verdict), outcome.needs_key));
        Report { verdict, needs_key, events, writes: world.writes.clone(), calls: world.calls.clone() }
    }

    fn info(&self, mode: Mode) -> RunInfo {
        let (organization, project, stack) = ("organization".into(), "app".into(), "dev".into());
        RunInfo { organization, project, stack, config: self.config.clone(), mode, parallel: self.parallel }
    }

    async fn deploy(&self, deployment: Deployment, operation: Operation) -> Result<Outcome> {
        let key = TestKey::named("key");
        let (backend, id) = testing::open(&self.store, "app", "dev").await?;
        let locked = backend.lock(&id).await?;
        let base = locked.state().unsealed(&*key).await?;
        let recording = locked.record(key);
        let storage = Some(Storage { journal: recording.journal(), crypter: Arc::clone(&self.crypter) });
        let outcome = Deployment { base, storage, ..deployment }.run(operation).await;
        recording.finish(None).await.map(|_| outcome)
    }

    /// The state as a new process reads it.
    pub(crate) fn state(&self) -> Snapshot {
        self.stored.clone()
    }

    fn reopen(&mut self) {
        self.store = self.store.restart();
        self.stored = block_on(async {
            let (backend, id) = testing::open(&self.store.other_process(), "app", "dev").await?;
            backend.read(&id).await?.state.unsealed(&*TestKey::named("key")).await
        })
        .unwrap();
        self.stored.verify().unwrap();
    }

    /// Edits the state as a `purlin state` command does.
    pub(crate) fn edit(&mut self, edit: impl FnOnce(&mut Snapshot)) {
        block_on(async {
            let (backend, id) = testing::open(&self.store, "app", "dev").await?;
            let mut locked = backend.lock(&id).await?;
            let mut state = locked.state().clone();
            edit(&mut state.snapshot);
            locked.save(state).await?;
            locked.release().await;
            Ok::<_, Diagnostic>(())
        })
        .unwrap();
        self.reopen();
    }

    pub(crate) fn entry(&self, name: &str) -> Arc<ResourceState> {
        let mut entries = self.state().resources.into_iter();
        entries.find(|state| state.urn.name() == name && state.status != Status::Condemned).expect(name)
    }

    /// The entries' names in order, without the stack and default providers, and with the status of any that is not live.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = self.state().resources.into_iter().filter(|state| is_declared(&state.urn));
        let each = entries.map(|state| match state.status {
            Status::Live => state.urn.name().to_owned(),
            status => format!("{} {status:?}", state.urn.name()),
        });
        each.collect()
    }
}

fn is_declared(urn: &Urn) -> bool {
    !urn.is_root_stack() && !urn.is_default_provider()
}

impl Report {
    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert_eq!(self.verdict, Some(Verdict::Succeeded), "{:#?}", self.said(Severity::Error));
        self
    }

    /// The run failed with exactly one error, which holds `text`.
    #[track_caller]
    pub(crate) fn failed(self, text: &str) -> Self {
        let errors = self.said(Severity::Error);
        assert!(matches!(&errors[..], [error] if error.contains(text)), "expected `{text}`: {errors:#?}");
        assert_eq!(self.verdict, Some(Verdict::Failed));
        self
    }

    /// The run succeeded with exactly these writes, in this order.
    #[track_caller]
    pub(crate) fn did(self, writes: &[&str]) -> Self {
        self.succeeded().wrote(writes)
    }

    #[track_caller]
    pub(crate) fn wrote(self, writes: &[&str]) -> Self {
        assert_eq!(self.writes, writes);
        self
    }

    pub(crate) fn said(&self, severity: Severity) -> Vec<String> {
        let each = self.events.iter().filter_map(|event| match event {
            Event::Diagnostic(diagnostic) if diagnostic.severity == severity => Some(diagnostic.to_string()),
            _ => None,
        });
        each.collect()
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.events.iter().filter_map(|event| if let Event::StepFinished(step) = event { Some(&**step) } else { None })
    }

    /// The finished steps of declared resources that are not `same`, as `op name`.
    pub(crate) fn ops(&self) -> Vec<String> {
        let changes = self.steps().filter(|step| step.op != Op::Same && is_declared(&step.urn));
        changes.map(|step| format!("{} {}", step.op.as_str(), step.urn.name())).collect()
    }

    #[track_caller]
    pub(crate) fn step(&self, op: Op, name: &str) -> &Step {
        self.steps().find(|step| step.op == op && step.urn.name() == name).expect("no such step")
    }

    pub(crate) fn called(&self, call: &str) -> bool {
        self.calls.iter().any(|made| made == call)
    }
}
