//! Running a step that has been decided: hooks and events around it, and the journal on both sides of its cloud call.

mod create;
mod read;
mod update;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use create::{Creation, create, foresee_conflict, record_object};
use purlin_model::{Diagnostic, Event, HookCall, HookPoint, Op, ResourceKind, ResourceState, Result, Step, WriteError};
pub(crate) use read::{import, import_as_found, read};
pub(crate) use update::{keep, update};

use crate::run::Run;

/// How long past its own time limit a provider gets to say what became of the object.
const GRACE: Duration = Duration::from_secs(30);

pub(crate) async fn approve(run: &Run, step: &Step) -> Result<()> {
    run.ensure_running()?;
    match run.options.approval.as_ref().filter(|_| !run.is_preview()) {
        Some(approval) => approval.approve(step).await.map_err(|refusal| run.abort(refusal.on(&step.urn))),
        None => Ok(()),
    }
}

/// Reports a step that takes no time.
pub(crate) fn announce(run: &Run, step: Step) {
    let step = Arc::new(step);
    run.events.send(Event::StepStarted(Arc::clone(&step)));
    run.events.send(Event::StepFinished(step));
}

/// Whether a step counts towards the limit on parallel steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Weight {
    CallsProvider,
    Local,
}

/// Runs `work`, which gives the resource's new state, between the step's hooks and events. A step that is still
/// waiting for its turn when the run stops never starts.
pub(crate) async fn perform(
    run: &Run,
    step: Step,
    weight: Weight,
    work: impl Future<Output = Result<Option<Arc<ResourceState>>>>,
) -> Result<()> {
    run.ensure_running()?;
    let step = Arc::new(step);
    let points = hook_points(step.op);
    // A hook may call functions, which need turns of their own.
    let allowed = match points {
        Some((before, _)) => run_hooks(run, before, &step).await,
        None => Ok(()),
    };
    let turn = if weight == Weight::CallsProvider && allowed.is_ok() { Some(run.permit().await?) } else { None };
    run.events.send(Event::StepStarted(Arc::clone(&step)));
    let done = async {
        allowed?;
        work.await
    };
    let new = done.await.inspect_err(|_| run.events.send(Event::StepFailed(Arc::clone(&step))))?;
    drop(turn);
    let step = Arc::new(Step { new, ..Arc::unwrap_or_clone(step) });
    run.events.send(Event::StepFinished(Arc::clone(&step)));
    match points {
        Some((_, after)) if step.new.as_ref().is_some_and(|new| new.kind == ResourceKind::Component) => {
            run.callbacks.lock().awaiting_outputs.insert(step.urn.clone(), (after, step));
        }
        Some((_, after)) => run_after_hooks(run, after, &step).await,
        None => {}
    }
    Ok(())
}

fn hook_points(op: Op) -> Option<(HookPoint, HookPoint)> {
    match op {
        Op::Create | Op::CreateReplacement => Some((HookPoint::BeforeCreate, HookPoint::AfterCreate)),
        Op::Update => Some((HookPoint::BeforeUpdate, HookPoint::AfterUpdate)),
        Op::Delete | Op::DeleteReplaced => Some((HookPoint::BeforeDelete, HookPoint::AfterDelete)),
        _ => None,
    }
}

/// The step is done and saved, so a failure here fails the run and not the step.
pub(crate) async fn run_after_hooks(run: &Run, point: HookPoint, step: &Step) {
    if let Err(error) = run_hooks(run, point, step).await {
        run.fail_step(error.on(&step.urn));
    }
}

async fn run_hooks(run: &Run, point: HookPoint, step: &Step) -> Result<()> {
    let is_create = matches!(point, HookPoint::BeforeCreate | HookPoint::AfterCreate);
    for name in hook_names(step, point) {
        let hook = run.callbacks.lock().hook(name)?;
        if !run.is_preview() || hook.runs_in_preview() {
            let call = HookCall { old: step.old.clone().filter(|_| !is_create), new: step.new.clone() };
            let failed = |error: Diagnostic| Diagnostic::error(format!("the hook `{name}` failed")).caused_by(&error);
            hook.call(call).await.map_err(failed)?;
        }
    }
    Ok(())
}

fn hook_names(step: &Step, point: HookPoint) -> impl Iterator<Item = &String> {
    step.new.as_ref().or(step.old.as_ref()).and_then(|state| state.hooks.get(&point)).into_iter().flatten()
}

/// Fails if the step names a hook that the program has not registered.
pub(crate) fn ensure_hooks(run: &Run, step: &Step) -> Result<()> {
    let points = hook_points(step.op).into_iter().flat_map(<[HookPoint; 2]>::from);
    points.flat_map(|point| hook_names(step, point)).try_for_each(|name| run.callbacks.lock().hook(name).map(drop))
}

/// Ends a write whose provider has ignored its time limit.
pub(crate) async fn within<T>(
    limit: Option<Duration>,
    write: impl Future<Output = Result<T, WriteError>>,
) -> Result<T, WriteError> {
    let Some(limit) = limit else { return write.await };
    tokio::time::timeout(limit.saturating_add(GRACE), write).await.unwrap_or_else(|_| {
        let error = Diagnostic::error(format!("the provider did not finish within {} s", limit.as_secs()));
        Err(WriteError::Uncertain(error.with_help("raise the resource's `customTimeouts` if it needs longer")))
    })
}
