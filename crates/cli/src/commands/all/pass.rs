//! One pass over all the projects: a preview, or the real thing.

use std::sync::Arc;

use purlin_model::{Event, Mode, Properties, StackReader, Stream};
use purlin_workspace::{Finished, Graph, ProjectId, Schedule, Turn};
use tokio_util::sync::CancellationToken;

use super::references::PlatformReferences;
use super::site::Site;
use crate::display::{Display, Format};
use crate::failure::{Failure, Result};
use crate::run::args::RunArgs;
use crate::run::member::{MemberRun, Membership, Passed};
use crate::run::program::Environment;
use crate::run::{Goal, Request, Stages};
use crate::stack::sandbox;

/// How the projects are run.
#[derive(clap::Args, Default)]
pub(super) struct PassArgs {
    /// How many projects may run at once
    #[arg(short, long, value_name = "N", default_value_t = 4)]
    parallel: usize,
    /// Show every diff in full
    #[arg(long)]
    diff: bool,
    /// A message for each stack's history
    #[arg(short, long)]
    message: Option<String>,
}

pub(super) struct Pass<'a> {
    pub(super) site: &'a Site,
    pub(super) goal: Goal,
    pub(super) args: PassArgs,
    pub(super) stop: CancellationToken,
}

/// A project's successful turn.
pub(super) enum Done {
    /// It has no such stack.
    Absent,
    Ran(Passed),
    /// Its preview showed that there was nothing to do.
    Settled(Passed),
}

impl Done {
    pub(super) fn passed(&self) -> Option<&Passed> {
        match self {
            Self::Absent => None,
            Self::Ran(passed) | Self::Settled(passed) => Some(passed),
        }
    }

    pub(super) fn outputs(&self) -> Option<&Properties> {
        self.passed()?.record.outputs.as_ref().map(|outputs| &outputs.new)
    }
}

/// A pass's outcomes, and the projects that were deployed but whose `onSuccess` failed.
pub(super) struct Outcomes {
    pub(super) finished: Finished<Done>,
    pub(super) failed_hooks: Vec<ProjectId>,
}

impl Pass<'_> {
    pub(super) async fn preview(&self, graph: Graph) -> Outcomes {
        let work = async |turn: Arc<Turn<Done>>| {
            let preview = async |run: &MemberRun| run.preview().await.map(Done::Ran);
            self.with_member(turn.project, Some((&turn, Mode::Preview)), Done::Absent, preview).await
        };
        Outcomes { finished: self.schedule(graph).run(work).await, failed_hooks: Vec::new() }
    }

    /// A project is left alone if its preview found nothing to do, and those that it needs were left alone too.
    pub(super) async fn apply(&self, graph: Graph, previews: Option<&Finished<Done>>) -> Outcomes {
        let preview_of = |id: ProjectId| previews?.outcomes[id].done()?.passed();
        let mut settled = vec![false; self.site.stacks.len()];
        for id in graph.order().into_iter().filter(|_| matches!(self.goal, Goal::Update)) {
            settled[id] =
                preview_of(id).is_some_and(|preview| preview.settled) && graph.needs(id).all(|id| settled[id]);
        }
        let failed_hooks = std::cell::RefCell::new(Vec::new());
        let work = async |turn: Arc<Turn<Done>>| {
            let id = turn.project;
            let apply = async |run: &MemberRun| {
                let done = match preview_of(id) {
                    Some(preview) if settled[id] => Done::Settled(preview.clone()),
                    preview => Done::Ran(run.apply(preview).await?),
                };
                self.run_hooks(id, &done, run).await.inspect_err(|_| failed_hooks.borrow_mut().push(id))?;
                Ok(done)
            };
            self.with_member(id, Some((&turn, Mode::Apply)), Done::Absent, apply).await
        };
        let finished = self.schedule(graph).run(work).await;
        Outcomes { finished, failed_hooks: failed_hooks.into_inner() }
    }

    fn schedule(&self, graph: Graph) -> Schedule {
        Schedule { graph, parallel: self.args.parallel, stop: self.stop.clone() }
    }

    /// Does `work` for one project, on a display of its own that also shows any failure. A project that has no stack
    /// gives `absent`.
    pub(super) async fn with_member<T>(
        &self,
        id: ProjectId,
        turn: Option<(&Arc<Turn<Done>>, Mode)>,
        absent: T,
        work: impl AsyncFnOnce(&MemberRun) -> Result<T>,
    ) -> Option<T> {
        let site = self.site;
        let Some(stack) = &site.stacks[id] else { return Some(absent) };
        let (turn, stacks) = (turn.map(|(turn, mode)| (Arc::clone(turn), mode)), site.stacks.clone());
        let references = Box::new(move |stored| match turn.clone() {
            Some((turn, mode)) => {
                Arc::new(PlatformReferences { stored, stacks: stacks.clone(), turn, mode }) as Arc<dyn StackReader>
            }
            None => stored,
        });
        let args = RunArgs::plain(self.args.message.clone(), self.args.diff);
        let display = Display::labelled(args.display.options(&site.context, Format::Text), site.label(id));
        let request = Request {
            membership: Some(Membership {
                shared: site.platform.members[id].shared.clone(),
                kubeconfig: None,
                stop: self.stop.clone(),
                references,
            }),
            refresh: (!matches!(self.goal, Goal::Update)).then_some(false),
            ..Request::new(self.goal.clone(), Stages::Apply, args)
        };
        let result = work(&MemberRun { request, workspace: &site.workspaces[id], stack, display: &display }).await;
        let result = result.map_err(|failure| {
            if let Failure::Problem(problem) = failure {
                display.events().report(problem);
            }
        });
        display.close().await;
        result.ok()
    }

    async fn run_hooks(&self, id: ProjectId, done: &Done, run: &MemberRun<'_>) -> Result {
        let (member, home) = (&self.site.platform.members[id], &self.site.context.home);
        if member.hooks.is_empty() || !matches!(self.goal, Goal::Update) {
            return Ok(());
        }
        let simulated =
            self.site.simulated.then(|| sandbox::open(home)?.env().map_err(sandbox::explain)).transpose()?;
        let Environment { hidden, variables } = Environment::new(home, simulated);
        let (outputs, events) = (done.outputs().cloned().unwrap_or_default(), run.display.events());
        for hook in &member.hooks {
            let place = |command: &mut purlin_process::Command| {
                hidden.iter().for_each(|name| _ = command.env_remove(name));
                command.current_dir(member.project.root()).envs(variables.clone());
                command.env("PULUMI_PROJECT", &member.project.name).env("PULUMI_STACK", run.stack.name());
            };
            let print = |line| events.send(Event::Output { stream: Stream::Stdout, line });
            self.stop.run_until_cancelled(hook.run(&outputs, place, print)).await.ok_or(Failure::Interrupted)??;
        }
        Ok(())
    }
}
