//! A stack made ready for the engine: its state and config in plain text, its program and its providers.

use std::sync::Arc;

use purlin_engine::{Approval, Deployment, Operation, Options, Outcome, Storage, Verdict};
use purlin_model::json::Secrets;
use purlin_model::{Config, Diagnostic, Mode, Program, RunInfo, Snapshot, StackReader};
use purlin_project::{Project, StackFile};
use purlin_state::{Locked, ORGANIZATION, Tags};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::guard::Guard;
use super::history::Entry;
use super::program::Source;
use super::references::References;
use super::watch::Watched;
use super::{Goal, Request, Stages, base, settings};
use crate::context::Context;
use crate::display::changes::Record;
use crate::display::{self, Display, Pass};
use crate::failure::{Failure, Result};
use crate::providers::{Packages, SandboxAccess, SandboxLink, Usage, Wiring};
use crate::stack::{Stack, StackKey, tags};

/// What the passes of one command share.
pub(super) struct Session<'a> {
    pub(super) stack: &'a Stack,
    pub(super) key: Arc<StackKey>,
    pub(super) options: Options,
    pub(super) shown: display::Options,
    pub(super) stop: CancellationToken,
    request: &'a Request,
    display: &'a Display,
    file: StackFile,
    pub(super) info: RunInfo,
    pub(super) base: Snapshot,
    pub(super) source: Source,
    simulated: bool,
    tags: Tags,
    operation: Operation,
    pub(super) packages: Arc<Packages>,
    usage: Arc<Usage>,
    references: Arc<dyn StackReader>,
}

impl<'a> Session<'a> {
    pub(super) async fn open(
        request: &'a Request,
        context: &Context,
        stack: &'a Stack,
        display: &'a Display,
        mut lock: Option<&mut Locked>,
    ) -> Result<Self> {
        let project = stack.require_project()?;
        project.required_version.as_deref().map(purlin_runtime::require_version).transpose()?;
        let shown = request.args.display.options(context, request.format);
        let file = settings::file_with_flags(stack, project, &request.args)?;
        let state = base::read(context, stack, lock.as_deref_mut()).await?;
        let key = stack.key(&state)?;
        let config = settings::resolve(request, stack, &file, &*key).await?;
        let base = base::unseal(&state, &key, lock).await?;
        if shown.detail.secrets == Secrets::Masked {
            display::secrets::learn_config(&config);
            base.resources.iter().for_each(|resource| display::secrets::learn_state(resource));
        }

        let membership = request.membership.as_ref();
        let usage = Arc::new(Usage::new(&state));
        let link = state.is_sandbox().then(|| SandboxLink::new(&context.home, Arc::clone(&usage))).transpose()?;
        let variables = match &link {
            Some(link) => Some(link.variables(&state).await?),
            None => None,
        };
        let source = Source::new(project, &context.home, variables.clone(), shown.debug);
        let wiring = Wiring {
            home: context.home.clone(),
            project_dir: project.root().to_owned(),
            project: project.name.clone(),
            stack: stack.name().to_owned(),
            config: config.clone(),
            events: display.events(),
            sandbox: link.map(|link| Arc::new(link) as Arc<dyn SandboxAccess>),
            variables: variables.unwrap_or_default(),
            default_kubeconfig: membership.and_then(|member| member.kubeconfig.clone()),
            launcher: source.launcher(),
        };
        let info = run_info(request, project, stack, config);
        let packages = Arc::new(Packages::new(wiring, &state, Arc::clone(&usage))?);
        let references: Arc<dyn StackReader> =
            Arc::new(References { from: stack.clone(), simulated: state.is_sandbox(), events: display.events() });
        if membership.is_none() {
            source.enter()?;
        }
        Ok(Self {
            options: settings::engine_options(request, project, &info)?,
            operation: operation(request, &source, &packages, shown.detail.secrets)?,
            references: membership.map_or(Arc::clone(&references), |member| (member.references)(references)),
            packages,
            source,
            simulated: state.is_sandbox(),
            tags: tags::configured(&info.config, &display.events())?,
            stop: membership.map(|member| member.stop.clone()).unwrap_or_default(),
            stack,
            key,
            shown,
            request,
            display,
            file,
            info,
            base,
            usage,
        })
    }

    pub(super) async fn preview(&self) -> Result<Record> {
        let Outcome { verdict, needs_key, .. } = self.pass(None, None).await;
        if needs_key && matches!(self.request.stages, Stages::PreviewAskAndApply | Stages::PreviewAndApply) {
            self.key.prepare();
        }
        conclude(verdict, self.display.end(verdict).await)
    }

    /// What keeps the update from destroying more than `preview` showed.
    pub(super) fn guard(&self, preview: &Record) -> Arc<dyn Approval> {
        Arc::new(Guard::new(preview, self.display.clone(), self.stop.clone()))
    }

    /// Makes the changes, saves the state and the history however that goes, and gives up the lock.
    pub(super) async fn apply(&self, lock: Locked, approval: Option<Arc<dyn Approval>>) -> Result<Record> {
        let entry = Entry::begin(self.request, &self.file);
        let recording = lock.record(Arc::clone(&self.key) as _);
        let storage = Storage { journal: recording.journal(), crypter: Arc::clone(&self.key) as _ };
        let mut verdict = match self.usage.record_in(recording.journal()).await.and(self.save_tags().await) {
            Ok(()) => self.pass(Some(storage), approval).await.verdict,
            Err(error) => {
                self.display.events().report(error);
                Verdict::Failed
            }
        };
        let update = entry.end(verdict, self.display.counts().await).await;
        match recording.finish(Some(&update)).await {
            Ok(finished) => finished.warnings.into_iter().for_each(|warning| self.display.events().report(warning)),
            Err(error) => {
                self.display.events().report(error);
                verdict = Verdict::Failed;
            }
        }
        conclude(verdict, self.display.end(verdict).await)
    }

    /// Whether the stack has the tags in its `pulumi:tags` setting already.
    pub(super) async fn has_tags(&self) -> Result<bool, Diagnostic> {
        if self.tags.is_empty() {
            return Ok(true);
        }
        let saved = self.stack.backend.tags(&self.stack.id).await?;
        Ok(self.tags.iter().all(|(name, value)| saved.get(name) == Some(value)))
    }

    /// Gives the stack the tags in its `pulumi:tags` setting.
    async fn save_tags(&self) -> Result<(), Diagnostic> {
        if self.tags.is_empty() {
            return Ok(());
        }
        self.stack.backend.edit_tags(&self.stack.id, |saved| saved.extend(self.tags.clone())).await
    }

    async fn pass(&self, storage: Option<Storage>, approval: Option<Arc<dyn Approval>>) -> Outcome {
        let mode = if storage.is_some() { Mode::Apply } else { Mode::Preview };
        let (noun, doing) = self.request.goal.words();
        let (stack, config) = (format!("{}/{}", self.info.project, self.info.stack), self.info.config.clone());
        self.display.begin(Pass { mode, noun, doing, stack, simulated: self.simulated, config });
        let deployment = Deployment {
            info: RunInfo { mode, ..self.info.clone() },
            base: self.base.clone(),
            storage,
            packages: Arc::clone(&self.packages) as _,
            stacks: Arc::clone(&self.references),
            asset_root: self.request.membership.as_ref().map(|_| self.source.directory()),
            events: self.source.locating(self.display.events()),
            options: Options { approval, ..self.options.clone() },
            stop: self.stop.clone(),
        };
        // On the main thread, every answer that the pass waits for would have to wake it from a worker.
        let running = AbortOnDropHandle::new(tokio::spawn(deployment.run(self.operation.clone())));
        running.await.unwrap_or_else(|crash| std::panic::resume_unwind(crash.into_panic()))
    }
}

fn conclude(verdict: Verdict, record: Option<Record>) -> Result<Record> {
    match verdict {
        Verdict::Succeeded => Ok(record.ok_or_else(Diagnostic::already_reported)?),
        Verdict::Failed => Err(Diagnostic::already_reported().into()),
        Verdict::Cancelled => Err(Failure::Interrupted),
    }
}

fn run_info(request: &Request, project: &Project, stack: &Stack, config: Config) -> RunInfo {
    RunInfo {
        organization: ORGANIZATION.to_owned(),
        project: project.name.clone(),
        stack: stack.name().to_owned(),
        config,
        mode: Mode::Preview,
        parallel: request.args.parallel(),
    }
}

fn operation(request: &Request, source: &Source, packages: &Arc<Packages>, secrets: Secrets) -> Result<Operation> {
    let program = || -> Result<Arc<dyn Program>> {
        let program = source.program(request.args.client.as_deref(), packages)?;
        Ok(if secrets == Secrets::Masked { Arc::new(Watched(program)) } else { program })
    };
    Ok(match &request.goal {
        Goal::Update => Operation::Update(program()?),
        Goal::Refresh { run_program } => Operation::Refresh(run_program.then(program).transpose()?),
        Goal::Destroy { run_program } => Operation::Destroy(run_program.then(program).transpose()?),
        Goal::Import(imports) => Operation::Import(imports.clone()),
    })
}
