//! Making the state match the cloud.

use std::sync::Arc;

use futures::stream::{self, StreamExt};
use jiff::Timestamp;
use purlin_model::{
    Diagnostic, Event, Object, Op, PRIVATE_STATE_KEY, PropertyChange, PropertyPath, ReadPurpose, ResourceKind,
    ResourceState, Result, Status, Step, diff,
};

use crate::book::Entry;
use crate::run::Run;
use crate::{scope, secrets, sweep};

/// Reads every object in scope. One that cannot be read fails the run, after the others have been read.
pub(crate) async fn refresh(run: &Run) -> Result<()> {
    let entries = run.book().ordered();
    if run.scope.is_of_state() {
        scope::ensure_known(run.scope.patterns(), &entries.iter().map(|entry| &entry.state.urn).collect::<Vec<_>>())?;
    }
    let named = sweep::named_entries(&entries, &run.scope);
    let selected = entries.into_iter().zip(named).filter(|(_, named)| run.scope.includes(*named));
    let readable: Vec<_> = selected.map(|(entry, _)| entry).filter(|entry| is_readable(&entry.state)).collect();
    let reads = stream::iter(readable).map(|entry| refresh_one(run, entry)).buffer_unordered(run.info.parallel.max(1));
    Diagnostic::fail_on(reads.collect::<Vec<_>>().await.into_iter().filter_map(Result::err))
}

fn is_readable(state: &ResourceState) -> bool {
    state.kind != ResourceKind::Component && state.status != Status::PendingReplacement && !state.is_provider()
}

async fn refresh_one(run: &Run, Entry { slot, state: old }: Entry) -> Result<()> {
    run.ensure_running()?;
    let step = Arc::new(Step::new(Op::Refresh, old.urn.clone(), Some(Arc::clone(&old)), Some(Arc::clone(&old))));
    run.events.send(Event::StepStarted(Arc::clone(&step)));
    let found = read(run, &old).await.inspect_err(|_| run.events.send(Event::StepFailed(Arc::clone(&step))))?;
    let new = run.record(|book| {
        match found {
            Some(object) => book.edit(slot, |state| absorb(state, object)),
            None => book.remove(slot),
        }
        book.get(slot).map(|entry| entry.state)
    });
    let changes = new.as_ref().map(|new| drift(&old, new)).unwrap_or_default();
    run.events.send(Event::StepFinished(Arc::new(Step { new, changes, ..Arc::unwrap_or_clone(step) })));
    Ok(())
}

/// What was edited outside. A cloud changes outputs such as etags by itself, so of an owned object's outputs only those
/// count that are named like an input.
fn drift(old: &ResourceState, new: &ResourceState) -> Vec<PropertyChange> {
    let of_inputs = diff::between(&old.inputs, &new.inputs);
    if !of_inputs.is_empty() {
        return of_inputs;
    }
    let counts = |path: &PropertyPath| match old.kind {
        ResourceKind::External => path.root_key() != Some(PRIVATE_STATE_KEY),
        _ => path.find(&old.inputs).is_some(),
    };
    diff::between(&old.outputs, &new.outputs).into_iter().filter(|change| counts(&change.path)).collect()
}

/// The object of a state entry as it is now, or `None` if it is gone.
pub(crate) async fn read(run: &Run, state: &ResourceState) -> Result<Option<Object>> {
    let (Some(provider), Some(_)) = (run.provider_of(state).await?, &state.id) else { return Ok(Some(state.object())) };
    let found = run.in_turn(provider.read(&run.context(&state.urn), &state.object(), ReadPurpose::Refresh)).await;
    Ok(found.map_err(|error| error.on(&state.urn))?.filter(|object| !object.id.is_empty()))
}

/// Takes in what a read found. What was secret stays so.
pub(crate) fn absorb(state: &mut ResourceState, Object { id, mut inputs, mut outputs }: Object) {
    secrets::carry_marks(&state.inputs, &mut inputs);
    secrets::carry_marks(&state.outputs, &mut outputs);
    if !diff::same_properties(&state.outputs, &outputs) {
        state.modified = Some(Timestamp::now());
    }
    state.id = state.id.is_some().then_some(id);
    state.outputs = outputs;
    if state.kind == ResourceKind::Managed {
        state.inputs = inputs;
    }
    secrets::mark_additional(state);
}
