//! Gathering the facts about one declared resource, and running the step that follows from them.
//!
//! A future is as large as its largest branch, and thousands of these may be waiting, so the larger steps are boxed.

use std::sync::Arc;

use purlin_model::{
    Diagnostic, Diff, Doubt, Op, ReplaceCause, ReplaceOrder, Replacement, ResourceKind, ResourceState, Result,
    Severity, SourcePosition, Status, Step,
};

use crate::admission::Goal;
use crate::backing::Backing;
use crate::book::Entry;
use crate::decide::{self, Decision, Facts};
use crate::roster::{Ending, Member};
use crate::run::Run;
use crate::steps::{self, Creation};
use crate::{dependents, ignore, recovery};

pub(crate) async fn reconcile(run: &Run, goal: Goal, mut old: Option<Entry>, needs: &[Arc<Member>]) -> Result<Ending> {
    if goal.state.additional_secret_outputs.iter().any(|key| key == "id") {
        run.events.report(Diagnostic::warning("a resource's `id` cannot be made secret").on(&goal.state.urn));
    }
    let backing = Backing::of(run, &goal.state).await?;
    if let Some(id) = &goal.lookup {
        return Box::pin(steps::read(run, &backing, goal.state.clone(), id, old)).await;
    }
    let imported = match goal.import.as_deref().filter(|id| !is_imported(old.as_ref(), id)) {
        Some(id) => Some(Box::pin(steps::import(run, &backing, &goal.state, id, &mut old)).await?),
        None => None,
    };

    let work = Reconciliation { run, backing: &backing, goal: &goal, needs };
    let ending = loop {
        match work.attempt(old).await? {
            Attempt::Ended(ending) => break ending,
            Attempt::Revived(entry) => old = Some(entry),
        }
    };
    let entry = run.book().current(&goal.state.urn);
    if let Some(entry) = entry {
        if let Backing::Config(package) = &backing {
            run.providers.offer(&entry, Arc::clone(package));
        }
        // The rules share the entry from here on, so that no second copy of its inputs stays in memory.
        run.preflight.lock().remember(entry.state);
    }
    Ok(imported.filter(|ending| *ending == Ending::Replaced).unwrap_or(ending))
}

fn is_imported(old: Option<&Entry>, id: &str) -> bool {
    let owned = old.map(|old| &old.state).filter(|old| old.kind == ResourceKind::Managed && old.status == Status::Live);
    owned.is_some_and(|old| old.import_id.as_deref() == Some(id) || old.id.as_deref() == Some(id))
}

enum Attempt {
    Ended(Ending),
    /// The object that was to be created is one that this resource had before and has not yet deleted.
    Revived(Entry),
}

struct Reconciliation<'a> {
    run: &'a Run,
    backing: &'a Backing,
    goal: &'a Goal,
    needs: &'a [Arc<Member>],
}

impl Reconciliation<'_> {
    async fn attempt(&self, old: Option<Entry>) -> Result<Attempt> {
        let Self { run, backing, goal, .. } = *self;
        let Some(old) = old else {
            let new = self.checked_as_new(goal.state.clone()).await?;
            return Box::pin(self.create(self.step(Op::Create, None, new)?, None, Ending::Created)).await;
        };

        let mut new = goal.state.clone();
        if old.state.kind == new.kind {
            self.ignore_changes(&old.state, &mut new);
        }
        let (unchecked, diff) = if decide::is_comparable(&old.state, &new) {
            let checked = backing.check(run, &new, Some(&old.state.inputs)).await?;
            (std::mem::replace(&mut new.inputs, checked), backing.diff(run, &old.state, &new).await?)
        } else {
            (new.inputs.clone(), Diff::default())
        };
        let changed =
            self.needs.iter().filter(|needed| needed.ending.get().is_some_and(|ending| ending.changes_outputs()));
        let decision = decide::decide(Facts {
            outside_causes: self.outside_causes(&old, &new).await?,
            order: self.order(),
            changed_upstream: &changed.map(|needed| needed.urn.clone()).collect::<Vec<_>>(),
            old: &old.state,
            new: &new,
            diff,
        })?;

        match decision {
            Decision::Same => {
                steps::keep(run, backing, old.slot, self.step(Op::Same, Some(&old), new)?).await?;
                Ok(Attempt::Ended(Ending::Unchanged))
            }
            Decision::Update(changes) => {
                let step = Step { changes, ..self.step(Op::Update, Some(&old), new)? };
                Box::pin(steps::update(run, backing, old.slot, step)).await?;
                Ok(Attempt::Ended(Ending::Updated))
            }
            Decision::Replace(..) if goal.import.is_some() => {
                Err(Diagnostic::error("this resource has the `import` option, and its inputs would replace the object")
                    .with_help("make the inputs match the object, or remove the option"))
            }
            Decision::Replace(changes, replacement) => {
                let new = self.checked_as_new(ResourceState { inputs: unchecked, ..new }).await?;
                let step = Step { changes, ..self.step(Op::CreateReplacement, Some(&old), new)? };
                Box::pin(self.replace(old, step, replacement)).await
            }
        }
    }

    fn ignore_changes(&self, old: &ResourceState, declared: &mut ResourceState) {
        for path in ignore::restore(&declared.ignore_changes, &old.inputs, &mut declared.inputs) {
            let message =
                format!("cannot ignore changes to `{path}`: the path leads through something added or removed");
            self.run.events.report(Diagnostic::info(message).on(&declared.urn));
        }
    }

    /// A new object gets a fresh name, unless an interrupted create has journalled one for it.
    async fn checked_as_new(&self, declared: ResourceState) -> Result<ResourceState> {
        let interrupted = recovery::interrupted_create(self.run, &declared.urn)?;
        let inputs = self.backing.check(self.run, &declared, interrupted.as_ref().map(|state| &state.inputs)).await?;
        Ok(ResourceState { inputs, ..declared })
    }

    async fn outside_causes(&self, old: &Entry, new: &ResourceState) -> Result<Vec<ReplaceCause>> {
        let run = self.run;
        if old.state.status == Status::PendingReplacement {
            let earlier = run.roster.lock().vacated.remove(&old.slot);
            return Ok(earlier.map_or_else(|| vec![ReplaceCause::Resumed], |replacement| replacement.causes));
        }
        if new.urn.is_root_stack() {
            return Ok(Vec::new());
        }
        let provider = self.provider_forces_replacement(&old.state, new).await?.then_some(ReplaceCause::Provider);
        let requested = run.options.replace.iter().any(|pattern| pattern.matches(&new.urn));
        let roster = run.roster.lock();
        let leaders = new.replace_with.iter().filter(|leader| roster.ending(leader) == Some(Ending::Replaced));
        let causes = provider.into_iter().chain(requested.then_some(ReplaceCause::Requested));
        Ok(causes.chain(leaders.cloned().map(ReplaceCause::Follows)).collect())
    }

    /// Moving to another provider replaces an object only if the package says that the two configs are too far apart.
    async fn provider_forces_replacement(&self, old: &ResourceState, new: &ResourceState) -> Result<bool> {
        let (Some(before), Some(now)) = (&old.provider, &new.provider) else { return Ok(false) };
        if before == now {
            return Ok(false);
        }
        self.run.providers_differ(before, now).await
    }

    fn order(&self) -> Option<ReplaceOrder> {
        let rules = self.run.options.autonaming.as_ref();
        let repeats_name = || rules.is_some_and(|rules| rules.repeats_names(&self.goal.state.urn)).then_some(true);
        let delete_first = self.goal.delete_before_replace.or_else(repeats_name)?;
        Some(if delete_first { ReplaceOrder::DeleteFirst } else { ReplaceOrder::CreateFirst })
    }

    /// The step towards `new`, once the rules have passed it. What is deployed and unchanged has nothing to prove.
    fn step(&self, op: Op, old: Option<&Entry>, new: ResourceState) -> Result<Step> {
        let new = Arc::new(new);
        if op != Op::Same {
            let updated = old.filter(|_| op == Op::Update).map(|old| &*old.state);
            apply_rules(self.run, &new, updated, self.goal.position.as_ref())?;
        }
        let doubt = (matches!(self.backing, Backing::Unconfigured) && old.is_some()).then_some(Doubt::ProviderUnknown);
        Ok(Step { doubt, ..Step::new(op, new.urn.clone(), old.map(|old| Arc::clone(&old.state)), Some(new)) })
    }

    async fn replace(&self, old: Entry, step: Step, replacement: Replacement) -> Result<Attempt> {
        let step = Step { replacement: Some(replacement.clone()), ..step };
        let goes_first = replacement.order == ReplaceOrder::DeleteFirst && old.state.status == Status::Live;
        self.create(step, goes_first.then_some((old, replacement)), Ending::Replaced).await
    }

    /// `in_the_way` is an object to delete first, and why.
    async fn create(&self, step: Step, in_the_way: Option<(Entry, Replacement)>, ending: Ending) -> Result<Attempt> {
        steps::approve(self.run, &step).await?;
        let freed = in_the_way.as_ref().map(|(old, _)| old.slot);
        if let Some(new) = step.new.as_ref().filter(|_| self.run.is_preview() || freed.is_some()) {
            steps::foresee_conflict(self.run, self.backing, new, freed).await?;
        }
        if let Some((old, replacement)) = in_the_way {
            Box::pin(dependents::make_way(self.run, old, replacement)).await?;
        }
        Ok(match steps::create(self.run, self.backing, step).await? {
            Creation::Done => Attempt::Ended(ending),
            Creation::Revived(entry) => Attempt::Revived(entry),
        })
    }
}

fn apply_rules(
    run: &Run,
    resource: &Arc<ResourceState>,
    updated: Option<&ResourceState>,
    position: Option<&SourcePosition>,
) -> Result<()> {
    let findings = {
        let mut preflight = run.preflight.lock();
        let findings = preflight.examine(resource, updated);
        preflight.remember(Arc::clone(resource));
        findings
    };
    let (errors, warnings): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|found| found.severity == Severity::Error);
    warnings.into_iter().for_each(|warning| run.events.report(warning.on(&resource.urn).at(position.cloned())));
    Diagnostic::fail_on(errors)
}
