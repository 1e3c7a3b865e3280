//! One pass over all the projects: a preview, or the real thing.

use std::sync::Arc;

use purlin_model::{Event, Mode, Properties, Severity, StackReader, Stream};
use purlin_workspace::{Finished, Graph, ProjectId, Schedule, Turn};
use tokio_util::sync::CancellationToken;

use super::cluster::DefaultCluster;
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

impl PassArgs {
    fn for_project(&self) -> RunArgs {
        RunArgs::plain(self.message.clone(), self.diff)
    }
}

pub(super) struct Pass<'a> {
    pub(super) site: &'a Site,
    pub(super) goal: Goal,
    pub(super) stop: CancellationToken,
    args: PassArgs,
    /// By project. Each lasts from the checks to the update, so that it shows a warning once.
    displays: Vec<Display>,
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

impl<'a> Pass<'a> {
    pub(super) fn new(site: &'a Site, goal: Goal, args: PassArgs) -> Self {
        let options = args.for_project().display.options(&site.context, Format::Text);
        let displays = (0..site.stacks.len()).map(|id| Display::labelled(options, site.label(id))).collect();
        Self { site, goal, stop: CancellationToken::new(), args, displays }
    }

    /// A project is previewed again if it used the default cluster before the reference that decides which that is.
    pub(super) async fn preview(&self, graph: Graph) -> Outcomes {
        let work = async |turn: Arc<Turn<Done>>| loop {
            let cluster = DefaultCluster::of(&turn);
            let preview = async |run: &MemberRun| run.preview().await.map(Done::Ran);
            let done = self.with_member(turn.project, Some((&cluster, Mode::Preview)), Done::Absent, preview).await;
            let Some(mut notice) = cluster.came_too_early().await.filter(|_| !self.stop.is_cancelled()) else {
                break done;
            };
            notice.severity = Severity::Warning;
            self.displays[turn.project].events().report(notice.with_detail("the next preview replaces this one"));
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
                self.run_hooks(&done, run).await.inspect_err(|_| failed_hooks.borrow_mut().push(id))?;
                Ok(done)
            };
            self.with_member(id, Some((&DefaultCluster::of(&turn), Mode::Apply)), Done::Absent, apply).await
        };
        let finished = self.schedule(graph).run(work).await;
        Outcomes { finished, failed_hooks: failed_hooks.into_inner() }
    }

    fn schedule(&self, graph: Graph) -> Schedule {
        Schedule { graph, parallel: self.args.parallel, stop: self.stop.clone() }
    }

    /// Does `work` for one project, on its display, which also shows any failure. A project that has no stack
    /// gives `absent`.
    pub(super) async fn with_member<T>(
        &self,
        id: ProjectId,
        turn: Option<(&Arc<DefaultCluster>, Mode)>,
        absent: T,
        work: impl AsyncFnOnce(&MemberRun) -> Result<T>,
    ) -> Option<T> {
        let site = self.site;
        let Some(stack) = &site.stacks[id] else { return Some(absent) };
        let (member, display) = (&site.platform.members[id], &self.displays[id]);
        // Only an update changes outputs, so any other run reads them as they are stored.
        let turn = turn.filter(|_| matches!(self.goal, Goal::Update));
        let kubeconfig = turn.map(|(cluster, _)| cluster.for_providers());
        let (turn, stacks) = (turn.map(|(cluster, mode)| (Arc::clone(cluster), mode)), site.stacks.clone());
        let references = Box::new(move |stored| match turn.clone() {
            Some((cluster, mode)) => {
                Arc::new(PlatformReferences { stored, stacks: stacks.clone(), cluster, mode }) as Arc<dyn StackReader>
            }
            None => stored,
        });
        let request = Request {
            membership: Some(Membership {
                shared: member.shared.clone(),
                kubeconfig,
                stop: self.stop.clone(),
                references,
            }),
            ..Request::new(self.goal.clone(), Stages::Apply, self.args.for_project())
        };
        let (context, simulated) = (&site.context, site.simulated);
        let result =
            work(&MemberRun { request, member, simulated, context, stack, display }).await.map_err(|failure| {
                if let Failure::Problem(problem) = failure {
                    display.events().report(problem);
                }
            });
        display.flush().await;
        result.ok()
    }

    async fn run_hooks(&self, done: &Done, run: &MemberRun<'_>) -> Result {
        let (member, home) = (run.member, &self.site.context.home);
        if member.hooks.is_empty() || !matches!(self.goal, Goal::Update) {
            return Ok(());
        }
        let simulated = match run.simulated {
            true => Some(sandbox::open(home)?.hook_env().await.map_err(sandbox::explain)?),
            false => None,
        };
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
