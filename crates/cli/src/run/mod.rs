//! A command that runs the engine: the preview, the question, and then the real thing.

pub mod args;
mod base;
mod event_log;
mod guard;
mod history;
pub mod interrupt;
pub mod member;
mod plan;
pub mod program;
pub mod references;
mod schemas;
mod session;
mod settings;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

use purlin_engine::{Approval, Import, Options};
use purlin_model::Diagnostic;
use purlin_state::Locked;
use tokio_util::sync::CancellationToken;

use self::args::RunArgs;
use self::event_log::EventLog;
use self::plan::Plan;
use self::session::Session;
use crate::context::Context;
use crate::display::changes::Record;
use crate::display::{self, Detail, Display, Format};
use crate::failure::{Failure, Result};
use crate::stack::{Stack, Workspace};
use crate::ui::{self, Text};

/// What a command wants from the engine.
pub struct Request {
    pub goal: Goal,
    pub stages: Stages,
    pub args: RunArgs,
    pub format: Format,
    /// The part of the engine's options that comes from flags.
    pub options: Options,
    /// Whether an update or a destroy reads every resource first. `None` leaves it to the project.
    pub refresh: Option<bool>,
    pub expect_no_changes: bool,
    pub plan: Option<Planning>,
    /// Present when the project runs beside others.
    pub membership: Option<member::Membership>,
}

/// What a run is for.
#[derive(Clone)]
pub enum Goal {
    Update,
    Refresh { run_program: bool },
    Destroy { run_program: bool },
    Import(Vec<Import>),
}

/// Which passes there are, and whether a question comes between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stages {
    Preview,
    PreviewAskAndApply,
    PreviewAndApply,
    Apply,
}

/// What to do about a plan.
pub enum Planning {
    Save(PathBuf),
    Follow(PathBuf),
    /// Follow the plan that the run's own preview makes.
    Strict,
}

impl Goal {
    /// Its name as a noun, and what is said while it runs.
    fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Update => ("update", "Updating"),
            Self::Refresh { .. } => ("refresh", "Refreshing"),
            Self::Destroy { .. } => ("destroy", "Destroying"),
            Self::Import(_) => ("import", "Importing into"),
        }
    }

    fn runs_program(&self) -> bool {
        matches!(self, Self::Update | Self::Refresh { run_program: true } | Self::Destroy { run_program: true })
    }
}

impl Request {
    /// A request with no options of its own.
    pub fn new(goal: Goal, stages: Stages, args: RunArgs) -> Self {
        let format = if args.display.json { Format::Events } else { Format::Text };
        let options = Options::default();
        Self {
            goal,
            stages,
            args,
            format,
            options,
            refresh: None,
            expect_no_changes: false,
            plan: None,
            membership: None,
        }
    }

    /// Runs it, and returns the stack that it ran on.
    pub async fn run(mut self, context: &Context) -> Result<(Workspace, Stack)> {
        let workspace = Workspace::open(context)?;
        let stack = workspace.project_stack(self.args.stack.name(), self.args.sandbox).await?;
        let stack = stack.with_config_file(self.args.config_file.clone());
        // The working folder is about to become the program's.
        if let Some(Planning::Save(path) | Planning::Follow(path)) = &mut self.plan {
            *path = context.cwd.join(&*path);
        }

        let log = self.args.display.event_log.as_deref().map(EventLog::open).transpose()?;
        let display =
            Display::start(self.args.display.options(context, self.format), log.as_ref().map(EventLog::sender));
        let result = self.run_locked(context, &stack, &display).await;
        display.close().await;
        let logged = match log {
            Some(log) => log.close().await,
            None => Ok(()),
        };
        result.and(logged.map_err(Into::into)).map(|()| (workspace, stack))
    }

    /// The lock is held from before the preview, so that the state that is confirmed is the state that is changed.
    async fn run_locked(&self, context: &Context, stack: &Stack, display: &Display) -> Result {
        let mut lock = match self.stages {
            Stages::Preview => None,
            _ => Some(stack.backend.lock(&stack.id).await?),
        };
        let result = self.run_stages(context, stack, display, &mut lock).await;
        if let Some(unused) = lock {
            unused.release().await;
        }
        result
    }

    async fn run_stages(
        &self,
        context: &Context,
        stack: &Stack,
        display: &Display,
        lock: &mut Option<Locked>,
    ) -> Result {
        // Opening may ask for a passphrase, and Ctrl-C there must still give up the lock.
        let stop = CancellationToken::new();
        interrupt::watch(stop.clone());
        let opening = stop.run_until_cancelled(self.open(context, stack, display, lock.as_mut()));
        let (mut session, plan) = opening.await.ok_or(Failure::Interrupted)??;
        session.stop = stop;

        let mut approval = plan.clone().map(|plan| plan as Arc<dyn Approval>);
        if self.stages != Stages::Apply {
            let preview = session.preview().await?;
            self.review(&session, &preview, plan.as_deref()).await?;
            if let Some(Planning::Strict) = self.plan {
                approval = Some(Arc::new(Plan::of(&preview, session.options.seed)));
            }
            approval = approval.or_else(|| Some(session.guard(&preview)));
        }
        let Some(lock) = lock.take() else { return Ok(()) };
        let record = session.apply(lock, approval).await?;
        self.check_expectation(&record, "occurred")
    }

    async fn open<'a>(
        &'a self,
        context: &Context,
        stack: &'a Stack,
        display: &'a Display,
        lock: Option<&mut Locked>,
    ) -> Result<(Session<'a>, Option<Arc<Plan>>)> {
        let mut session = Session::open(self, context, stack, display, lock).await?;
        let Some(Planning::Follow(path)) = &self.plan else { return Ok((session, None)) };
        let plan = Plan::load(path, &stack.id, &*session.key).await?;
        session.options.seed = plan.seed;
        Ok((session, Some(Arc::new(plan))))
    }

    /// Everything that stands between a preview and the changes.
    async fn review(&self, session: &Session<'_>, preview: &Record, plan: Option<&Plan>) -> Result {
        self.check_expectation(preview, "were proposed")?;
        if let Some(plan) = plan {
            Diagnostic::fail_on(preview.steps.iter().filter_map(|step| plan.admit(step).err()))?;
        }
        if let Some(Planning::Save(path)) = &self.plan {
            Plan::of(preview, session.options.seed).save(path, &session.stack.id, &*session.key).await?;
            ui::note(format!("The plan is in {}. `purlin up --plan` with that file keeps to it.", path.display()));
        }
        if self.stages == Stages::PreviewAskAndApply {
            self.confirm(session, preview).await?;
        }
        Ok(())
    }

    async fn confirm(&self, session: &Session<'_>, preview: &Record) -> Result {
        let question = format!("Go ahead with this {}? [y]es, [N]o, [d]etails", self.goal.words().0);
        ui::note("");
        loop {
            match interrupt::ask(&session.stop, question.clone()).await?.as_str() {
                "y" | "yes" => return Ok(()),
                "" | "n" | "no" => return Err(Diagnostic::error("not confirmed, so nothing was changed").into()),
                "d" | "details" => {
                    let tree = display::tree(preview, Detail { full: true, ..session.shown.detail });
                    ui::note(Text::from("\n").then(Text::lines(tree)).then("\n"));
                }
                _ => {}
            }
        }
    }

    fn check_expectation(&self, record: &Record, verb: &str) -> Result {
        if self.expect_no_changes && record.changes_resources() {
            return Err(Diagnostic::error(format!("no changes were expected but changes {verb}")).into());
        }
        Ok(())
    }
}
