//! One registration, from the program's request to its answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use purlin_model::{
    Diagnostic, Op, PRIVATE_STATE_KEY, Registered, Registration, RegistrationKind, ResourceKind, Result, Status, Step,
    Unregistered, Urn, Value,
};

use crate::admission::{self, Admitted, Goal};
use crate::book::Entry;
use crate::roster::{Ending, Heritage};
use crate::run::Run;
use crate::{reconcile, recovery, steps};

/// The work goes on in a task of its own, so a caller that gives up cannot cut a step short.
pub(crate) fn register(
    run: Arc<Run>,
    registration: Registration,
) -> BoxFuture<'static, Result<Registered, Unregistered>> {
    Box::pin(async move {
        let (urn, position) = (admission::urn_of(&run, &registration), registration.position.clone());
        let task = run.tasks.spawn({
            let run = Arc::clone(&run);
            async move {
                let answer = prepare_and_answer(&run, urn.clone(), registration).await;
                answer.unwrap_or_else(|error| Err(abort(&run, error.on(&urn).at(position))))
            }
        });
        task.await.unwrap_or_else(|panic| Err(abort(&run, Diagnostic::error("a step crashed").caused_by(&panic))))
    })
}

fn abort(run: &Run, error: Diagnostic) -> Unregistered {
    run.abort(error);
    Unregistered::Aborted
}

/// The outer error is a fault in the request itself, which no run goes on from.
async fn prepare_and_answer(
    run: &Arc<Run>,
    urn: Urn,
    registration: Registration,
) -> Result<Result<Registered, Unregistered>> {
    run.ensure_running()?;
    run.lifetime.ensure_declaring()?;
    let (registration, heritage) = admission::prepare(run, &urn, registration).await?;
    if registration.kind == RegistrationKind::RemoteComponent {
        return Box::pin(construct(run, urn, registration, heritage)).await;
    }
    let admitted = admission::admit(run, urn, registration, heritage).await?;
    answer(run, admitted, settle).await
}

/// Enrols a resource, has `work` bring it to an end, and turns that into the program's answer.
pub(crate) async fn answer(
    run: &Arc<Run>,
    admitted: Admitted,
    work: impl for<'a> FnOnce(&'a Arc<Run>, Admitted, Option<Entry>) -> BoxFuture<'a, Result<Ending>>,
) -> Result<Result<Registered, Unregistered>> {
    let (member, position) = (Arc::clone(&admitted.member), admitted.goal.position.clone());
    let urn = &member.urn;
    recovery::look_again(run, urn, &member.heritage.aliases).await?;
    let old_urn = {
        let mut roster = run.roster.lock();
        roster.enrol(Arc::clone(&member), &admitted.goal.state, &run.book())?
    };
    let slot = old_urn.as_ref().and_then(|old| run.book().current(old)).map(|entry| entry.slot);
    let turn = slot.map(|slot| run.roster.lock().turn(slot));
    let _turn = match &turn {
        Some(turn) => Some(turn.lock().await),
        None => None,
    };
    if let Some(old) = old_urn.filter(|old| old != urn) {
        run.record(|book| book.rename(&old, urn));
    }

    let old = slot.and_then(|slot| run.book().get(slot));
    let ending = work(run, admitted, old).await.unwrap_or_else(|error| {
        let error = error.on(urn).at(position);
        // A preview goes on, to report all that is wrong at once. Nothing can be said without the provider, though.
        if run.is_preview() && urn.provided_package().is_none() {
            run.fail(error);
            Ending::Unplanned
        } else {
            run.fail_step(error);
            Ending::Failed
        }
    });
    _ = member.ending.set(ending);
    Ok(match ending {
        Ending::Failed | Ending::Skipped if run.halt.is_cancelled() => Err(Unregistered::Aborted),
        Ending::Failed => Err(Unregistered::Failed(urn.clone())),
        Ending::Skipped => Err(Unregistered::Skipped(urn.clone())),
        _ if member.kind == ResourceKind::Component => {
            Ok(Registered { outputs: BTreeMap::new(), ..registered(run, urn, ending) })
        }
        _ => Ok(registered(run, urn, ending)),
    })
}

/// A resource that has ended, as the program may see it.
pub(crate) fn registered(run: &Run, urn: &Urn, ending: Ending) -> Registered {
    let entry = run.book().current(urn).filter(|entry| entry.state.status == Status::Live);
    let id = entry.as_ref().and_then(|entry| entry.state.id.clone());
    let public = entry.iter().flat_map(|entry| &entry.state.outputs).filter(|(key, _)| *key != PRIVATE_STATE_KEY);
    let outputs = public.map(|(key, value)| (key.clone(), value.clone())).collect();
    let certainty = ending.certainty(run.is_preview());
    Registered { urn: urn.clone(), id, outputs, certainty, output_dependencies: BTreeMap::new() }
}

fn settle(run: &Arc<Run>, admitted: Admitted, old: Option<Entry>) -> BoxFuture<'_, Result<Ending>> {
    Box::pin(async move {
        let Admitted { goal, member, needs } = admitted;
        let ended =
            |test: fn(Ending) -> bool| needs.iter().find(|needed| needed.ending.get().copied().is_some_and(test));
        if ended(Ending::is_failure).is_some() {
            return Ok(Ending::Skipped);
        }
        let is_selected = run.scope.applies_declaration(member.named);
        let is_incidental =
            goal.state.is_provider() || goal.state.urn.is_root_stack() || is_plain_read(&goal, old.as_ref());
        let obstacle = obstacle(run, &goal, ended(|ending| ending == Ending::Uncreated).map(|needed| &needed.urn));
        match obstacle {
            Some(obstacle) if is_selected => Err(obstacle),
            None if is_selected || is_incidental => reconcile::reconcile(run, goal, old, &needs).await,
            _ => Ok(carry(run, old)),
        }
    })
}

/// A read changes nothing in the cloud, unless it takes the place of an object that the stack owns.
fn is_plain_read(goal: &Goal, old: Option<&Entry>) -> bool {
    goal.lookup.is_some() && old.is_none_or(|old| old.state.kind == ResourceKind::External)
}

/// Why a resource cannot be brought in line with its declaration while others are left as they are.
fn obstacle(run: &Run, goal: &Goal, uncreated: Option<&Urn>) -> Option<Diagnostic> {
    let has_unknowns = || goal.state.values().chain(&goal.lookup).any(Value::contains_unknown);
    let problem = if let Some(uncreated) = uncreated {
        format!("it depends on {uncreated}, which does not exist and is left out of this run")
    } else if !run.is_preview() && goal.state.kind != ResourceKind::Component && has_unknowns() {
        return Some(Diagnostic::error("an input of this resource is unknown, which only a preview allows"));
    } else if let Some(other) = run.scope.is_partial().then(|| run.book().closes_cycle(&goal.state)).flatten() {
        format!("it now depends on {other}, which is left out of this run and whose state still depends on it")
    } else {
        return None;
    };
    Some(
        Diagnostic::error(format!("this resource cannot be deployed: {problem}"))
            .with_help("include that resource too"),
    )
}

/// Leaves a resource as state has it.
fn carry(run: &Run, old: Option<Entry>) -> Ending {
    match old.filter(|old| old.state.status == Status::Live) {
        Some(Entry { state, .. }) => {
            run.preflight.lock().remember(Arc::clone(&state));
            steps::announce(run, Step::new(Op::Same, state.urn.clone(), Some(Arc::clone(&state)), Some(state)));
            Ending::Carried
        }
        None => Ending::Uncreated,
    }
}

/// Has a provider build a component. It takes no turn, since the children that it waits for need theirs.
async fn construct(
    run: &Arc<Run>,
    urn: Urn,
    mut registration: Registration,
    heritage: Heritage,
) -> Result<Result<Registered, Unregistered>> {
    let spec = registration.options.package.as_ref();
    let reference = admission::choose_provider(run, urn.package(), &heritage.providers, spec).await?;
    let is_usable = run
        .roster
        .lock()
        .ending(&reference.urn)
        .is_some_and(|ending| !ending.is_failure() && ending != Ending::Uncreated);
    let provider = if is_usable { run.provider(&reference).await? } else { None };
    let Some(provider) = provider else {
        registration.options.depends_on.push(reference.urn);
        let admitted = admission::admit(run, urn, registration, heritage).await?;
        return answer(run, admitted, stand_in).await;
    };

    registration.options.providers = heritage.providers;
    run.roster.lock().constructing.insert(urn.clone(), registration.options.clone());
    let position = registration.position.clone();
    let built = provider.construct(Arc::new(crate::registrar::Handle(Arc::clone(run))), registration).await;
    Ok(built.map_err(|error| {
        // Children that it did not get to register must not be taken for removed.
        run.lifetime.mark_incomplete();
        let is_aftermath = run.halt.is_cancelled();
        run.fail_step(if is_aftermath { Diagnostic::already_reported() } else { error.on(&urn).at(position) });
        if run.halt.is_cancelled() { Unregistered::Aborted } else { Unregistered::Failed(urn) }
    }))
}

/// Registers a remote component whose provider cannot be asked, with every output unknown.
fn stand_in(run: &Arc<Run>, admitted: Admitted, old: Option<Entry>) -> BoxFuture<'_, Result<Ending>> {
    Box::pin(async move {
        let ending = settle(run, admitted, old).await?;
        if !run.is_preview() {
            run.lifetime.mark_incomplete();
        }
        Ok(if ending.is_failure() || !run.is_preview() { ending } else { Ending::Unplanned })
    })
}
