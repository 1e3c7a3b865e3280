//! A stack made ready for the engine: its state and config in plain text, its program and its providers.

use std::sync::Arc;

use purlin_engine::{Approval, Deployment, Operation, Options, Outcome, Storage, Verdict};
use purlin_model::json::Secrets;
use purlin_model::{Config, Diagnostic, Mode, Program, RunInfo, Snapshot, StackReader};
use purlin_preflight::Ignored;
use purlin_project::{Project, StackFile, autonaming_rules};
use purlin_state::{Keyring, Locked, ORGANIZATION, State, Tags};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::args::RunArgs;
use super::history::Entry;
use super::program::Source;
use super::references::References;
use super::watch::Watched;
use super::{Goal, Request, Stages};
use crate::commands::all::shared_settings;
use crate::commands::config::PathArg;
use crate::commands::config::set::{guess_type, split_pair};
use crate::display::changes::Record;
use crate::display::{self, Display, Pass};
use crate::failure::{Failure, Result};
use crate::providers::{Packages, SandboxAccess, SandboxLink, Usage, Wiring, list_setting};
use crate::stack::{Stack, StackKey, Workspace, sandbox, state_crypter, tags};
use crate::ui;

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
        workspace: &Workspace,
        stack: &'a Stack,
        display: &'a Display,
        mut lock: Option<&mut Locked>,
    ) -> Result<Self> {
        let (context, project) = (&workspace.context, stack.require_project()?);
        project.required_version.as_deref().map(purlin_runtime::require_version).transpose()?;
        let shown = request.args.display.options(context, request.format);
        let file = file_with_flags(stack, project, &request.args)?;
        let state = current_state(workspace, stack, lock.as_deref_mut()).await?;
        let key = stack.key(&state)?;
        let membership = request.membership.as_ref();
        let shared = membership.map_or_else(|| shared_settings(project), |member| Ok(member.shared.clone()))?;
        let settings = file.settings().clone().or(shared);
        let config = match request.goal.runs_program() && !request.args.skip_config_validation {
            true => project.resolve(stack.name(), &settings, &*key).await?,
            false => settings.or(project.defaults()).decrypt(&*key).await?,
        };
        let base = unseal(&state, &key, lock).await?;
        if shown.detail.secrets == Secrets::Masked {
            display::secrets::learn_config(&config);
            base.resources.iter().for_each(|resource| display::secrets::learn_state(resource));
        }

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
            Arc::new(References::new(workspace, stack, state.is_sandbox(), display.events()));
        if membership.is_none() {
            source.enter()?;
        }
        Ok(Self {
            options: options(request, project, &info)?,
            operation: operation(request, &source, &packages, shown.detail.secrets)?,
            references: membership.map_or(Arc::clone(&references), |member| (member.references)(references)),
            packages,
            source,
            simulated: state.is_sandbox(),
            tags: tags::configured(&info.config)?,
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

/// The stack's config file, after the settings of `--config` have been saved in it: all of them, or none.
fn file_with_flags(stack: &Stack, project: &Project, args: &RunArgs) -> Result<StackFile> {
    let mut file = stack.file()?;
    if let Some(path) = args.config_file.as_ref().filter(|_| !file.path().exists()) {
        return Err(Diagnostic::error(format!("the config file {} does not exist", path.display())).into());
    }
    let mut changes = Vec::new();
    for setting in &args.config {
        let (key, text) = split_pair(setting).unwrap_or((setting, ""));
        let path = PathArg { path: args.config_path }.parse(key, &project.name)?;
        let value = guess_type(&path, text);
        project.check_not_secret(stack.name(), &path.key)?;
        if !args.skip_config_validation && !path.is_nested() {
            project.check_type(&path.key, &value)?;
        }
        changes.push((path, value));
    }
    if !changes.is_empty() {
        file.edit(|edit| changes.into_iter().try_for_each(|(path, value)| edit.set(&path, value)))?;
    }
    Ok(file)
}

/// The state to start from. A sandbox stack whose resources are gone is emptied first.
async fn current_state(workspace: &Workspace, stack: &Stack, mut lock: Option<&mut Locked>) -> Result<State> {
    let state = match &mut lock {
        Some(lock) => {
            lock.take_warnings().iter().for_each(ui::diagnostic);
            lock.state().clone()
        }
        None => stack.read().await?,
    };
    let stale = match state.is_sandbox() {
        true => sandbox::emptied_if_stale(&sandbox::open(&workspace.context.home)?, stack, &state)?,
        false => None,
    };
    let Some((emptied, notice)) = stale else { return Ok(state) };
    match lock {
        Some(lock) => lock.save(emptied.clone()).await?,
        None => _ = stack.backend.replace(&stack.id, emptied.clone()).await?,
    }
    ui::diagnostic(&notice);
    Ok(emptied)
}

/// Opens the state's secrets. If the config file names another key than sealed them, they move to that key.
async fn unseal(state: &State, key: &StackKey, lock: Option<&mut Locked>) -> Result<Snapshot> {
    if !state.has_secrets() {
        return Ok(state.snapshot.clone());
    }
    let crypter = state_crypter(state)?;
    let snapshot = state.unsealed(&*crypter).await.map_err(|error| key.explain(error))?;
    if let Some(lock) = lock.filter(|_| state.secrets_provider != key.provider()) {
        let mut moved = state.clone();
        moved.rekey(&*crypter, key).await?;
        lock.save(moved).await?;
    }
    Ok(snapshot)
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

/// The engine's options: those from flags, and those from the project and the stack's config.
fn options(request: &Request, project: &Project, info: &RunInfo) -> Result<Options> {
    const KNOWN: [&str; 4] = ["purlin:awsCreateTags", "purlin:ignoreRules", "purlin:providers", "purlin:sandboxAllow"];
    let unknown = info.config.0.keys().filter(|key| key.starts_with("purlin:") && !KNOWN.contains(&key.as_str()));
    Diagnostic::fail_on(unknown.map(|key| {
        Diagnostic::error(format!("purlin has no setting `{key}`")).with_help(format!("it has {}", KNOWN.join(", ")))
    }))?;
    Ok(Options {
        refresh_first: request.refresh.unwrap_or(project.always_refresh),
        autonaming: Some(autonaming_rules(info)?),
        ignored_rules: info.config.get("purlin:ignoreRules").map(Ignored::parse).transpose()?.unwrap_or_default(),
        disabled_default_providers: list_setting(&info.config, "pulumi:disable-default-providers")?,
        ..request.options.clone()
    })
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
