//! One project's part in `purlin all`: a single pass, beside those of other projects in the same process.

use std::collections::BTreeSet;
use std::sync::Arc;

use purlin_engine::RunSeed;
use purlin_model::{
    Diagnostic, Mode, Op, PackageSource, PackageSpec, ResourceKind, ResourceState, StackReader, Step, StepContext,
    TypeToken, Urn,
};
use purlin_project::Settings;
use purlin_state::Outcome;
use purlin_workspace::Member;
use tokio_util::sync::CancellationToken;

use super::Request;
use super::session::Session;
use crate::context::Context;
use crate::display::Display;
use crate::display::changes::Record;
use crate::failure::Result;
use crate::providers::DefaultKubeconfig;
use crate::stack::Stack;

/// The packages whose providers log in when they are configured.
const CLOUDS: [&str; 2] = ["aws", "azure-native"];

type Reader = Arc<dyn StackReader>;

/// What a platform adds to a project's run.
pub struct Membership {
    /// Settings under those of the stack's own file.
    pub shared: Settings,
    pub kubeconfig: Option<DefaultKubeconfig>,
    pub stop: CancellationToken,
    /// Given the way to other stacks as they are stored, gives the way that the program is to use.
    pub references: Box<dyn Fn(Reader) -> Reader + Send + Sync>,
}

/// What a pass did or would do.
#[derive(Clone)]
pub struct Passed {
    pub record: Record,
    /// A preview found nothing to do and nothing to save, and the last run did not fail.
    pub settled: bool,
    seed: RunSeed,
}

/// A request, and the stack and the display that it runs on.
pub struct MemberRun<'a> {
    pub request: Request,
    pub member: &'a Member,
    pub simulated: bool,
    pub context: &'a Context,
    pub stack: &'a Stack,
    pub display: &'a Display,
}

impl MemberRun<'_> {
    /// Checks the config, the key to its secrets and the program's tools, and installs what the program lacks.
    pub async fn prepare(&self) -> Result {
        self.prepared().await.map(drop)
    }

    /// As [`Self::prepare`], and logs in to each cloud that the stack's config names or its default providers use.
    pub async fn validate(&self) -> Result {
        let session = self.prepared().await?;
        let (info, resources) = (&session.info, &session.base.resources);
        let defaults = resources.iter().filter(|resource| resource.urn.is_default_provider());
        let used: BTreeSet<&str> = defaults.filter_map(|provider| provider.urn.provided_package()).collect();
        for cloud in CLOUDS {
            let config = info.config.namespace(cloud);
            if used.contains(cloud) || !config.is_empty() {
                let urn = Urn::new(&info.stack, &info.project, None, &TypeToken::provider(cloud), "default");
                let context = StepContext::new(urn, Mode::Preview, self.display.events());
                let package = session.packages.load(&PackageSpec::named(cloud)).await?;
                package.configure(&context, &package.check_config(&context, None, config).await?).await?;
            }
        }
        Ok(())
    }

    async fn prepared(&self) -> Result<Session<'_>> {
        let session = Session::open(&self.request, self.context, self.stack, self.display, None).await;
        if !self.request.goal.runs_program() {
            return session;
        }
        // Tools are listed even if the config is wrong, so that one run shows all that is missing.
        let is_built_in = |package: &str| session.as_ref().map_or(true, |it| it.packages.is_built_in(package));
        let lacking = self.member.missing_tools(is_built_in, self.simulated);
        lacking.iter().for_each(|problem| self.display.events().report(problem.clone()));
        let session = session?;
        match session.source.is_yaml() {
            true => session.source.yaml(&session.packages)?.check(&session.info).await?,
            false => session.source.launcher()?.prepare(&self.display.events()).await?,
        }
        if lacking.is_empty() { Ok(session) } else { Err(Diagnostic::already_reported().into()) }
    }

    pub async fn preview(&self) -> Result<Passed> {
        let session = Session::open(&self.request, self.context, self.stack, self.display, None).await?;
        let record = session.preview().await?;
        let last = self.stack.last_update().await;
        let ended_well = last.is_ok_and(|last| last.is_none_or(|update| update.result == Outcome::Succeeded));
        let is_quiet = ended_well && session.base.pending.is_empty() && !record.changes_outputs();
        let settled = is_quiet && record.steps.iter().all(|step| saves_nothing(step)) && session.has_tags().await?;
        Ok(Passed { record, settled, seed: session.options.seed })
    }

    /// Makes the changes. With a `confirmed` preview, it keeps that preview's names and destroys nothing that it did
    /// not show.
    pub async fn apply(&self, confirmed: Option<&Passed>) -> Result<Passed> {
        let mut lock = self.stack.backend.lock(&self.stack.id).await?;
        let opened = Session::open(&self.request, self.context, self.stack, self.display, Some(&mut lock)).await;
        let mut session = match opened {
            Ok(session) => session,
            Err(failure) => {
                lock.release().await;
                return Err(failure);
            }
        };
        let approval = confirmed.map(|preview| {
            session.options.seed = preview.seed;
            session.guard(&preview.record)
        });
        Ok(Passed { record: session.apply(lock, approval).await?, settled: false, seed: session.options.seed })
    }
}

fn saves_nothing(step: &Step) -> bool {
    let (Op::Same | Op::Read, Some(old), Some(new), None) = (step.op, &step.old, &step.new, &step.doubt) else {
        return false;
    };
    // A component's outputs come after its step.
    let outputs = if new.kind == ResourceKind::Component { &old.outputs } else { &new.outputs };
    **old == ResourceState { outputs: outputs.clone(), modified: old.modified, ..ResourceState::clone(new) }
}
