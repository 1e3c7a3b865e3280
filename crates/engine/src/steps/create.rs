//! Making a new object, such that no failure can lose it.

use std::sync::Arc;

use jiff::Timestamp;
use purlin_model::{
    Created, Diagnostic, Object, OperationId, OperationKind, Provider, Reservation, ResourceKind, ResourceState,
    Result, Slot, Status, Step, StepContext, Value, WriteError,
};

use super::{Weight, perform, within};
use crate::backing::Backing;
use crate::book::Entry;
use crate::run::Run;
use crate::{secrets, teardown};

pub(crate) enum Creation {
    Done,
    /// Nothing was created: this older object of the same resource has the name, and is its current one again.
    Revived(Entry),
}

/// Runs a `Create` or a `CreateReplacement`.
pub(crate) async fn create(run: &Run, backing: &Backing, step: Step) -> Result<Creation> {
    let Some(goal) = step.new.clone() else { return Ok(Creation::Done) };
    let context = StepContext { timeout: goal.custom_timeouts.create, ..run.context(&goal.urn) };
    let provider = match backing {
        Backing::Cloud(provider) if !run.is_preview() => provider,
        _ => {
            let old = step.old.clone();
            return perform(run, step, backing.weight(), create_in_state(run, backing, &context, old, goal))
                .await
                .map(|()| Creation::Done);
        }
    };

    let reservation = run.in_turn(provider.reserve(&context, &goal.inputs)).await?;
    match &reservation {
        Reservation::Taken { id } => {
            let holders = owners(run, &**provider, &goal, id).await?;
            return revive(run, &goal, id, &holders).map(Creation::Revived);
        }
        Reservation::Free { locator } => hold(run, &**provider, &goal, locator)?,
        Reservation::Untraceable | Reservation::Repeatable => {}
    }
    if reservation != Reservation::Repeatable {
        run.prove_key().await?;
    }
    perform(run, step, Weight::CallsProvider, create_in_cloud(run, &**provider, &context, goal, reservation))
        .await
        .map(|()| Creation::Done)
}

/// A create that calls no cloud: a component, a provider, or anything in a preview.
async fn create_in_state(
    run: &Run,
    backing: &Backing,
    context: &StepContext,
    old: Option<Arc<ResourceState>>,
    goal: Arc<ResourceState>,
) -> Result<Option<Arc<ResourceState>>> {
    let outputs = match backing {
        Backing::Cloud(provider) => provider.plan_create(context, &goal.inputs).await?,
        _ => backing.local_outputs(old.as_deref(), &goal),
    };
    let id = (goal.is_provider() && !run.is_preview()).then(|| uuid::Uuid::new_v4().to_string());
    let state = born(ResourceState { id, outputs, ..Arc::unwrap_or_clone(goal) });
    run.record(|book| book.install(Arc::clone(&state)));
    Ok(Some(state))
}

async fn create_in_cloud(
    run: &Run,
    provider: &dyn Provider,
    context: &StepContext,
    goal: Arc<ResourceState>,
    reservation: Reservation,
) -> Result<Option<Arc<ResourceState>>> {
    let locator = if let Reservation::Free { locator } = &reservation { Some(locator.as_str()) } else { None };
    let intent = if reservation != Reservation::Repeatable {
        Some(run.intend(|book| book.begin(OperationKind::Creating, Arc::clone(&goal), locator.map(Into::into))).await?)
    } else {
        None
    };
    let mut result = within(context.timeout, provider.create(context, &goal.inputs, locator)).await;
    if let (Err(WriteError::Uncertain(error)), Some(locator)) = (&result, locator)
        && let Ok(Some(object)) = provider.locate(context, &goal.inputs, locator).await
    {
        result = Err(WriteError::Partial { object, error: error.clone() });
    }

    match result {
        Ok(object) => save(run, intent, record_object(&goal, object, Vec::new())).await.map(Some),
        Err(WriteError::Partial { object, error }) => {
            let state = record_object(&goal, object, vec!["its create did not finish".to_owned()]);
            let note = "the object exists and is in the stack's state; the next `purlin up` updates or replaces it";
            save(run, intent, state).await?;
            Err(with_next_step(error, note))
        }
        Err(WriteError::Rejected(error)) => {
            run.record(|book| intent.into_iter().for_each(|intent| book.end(intent)));
            Err(error)
        }
        Err(WriteError::Uncertain(error)) => Err(match reservation {
            Reservation::Untraceable => with_next_step(error, &crate::recovery::how_to_settle(&goal.urn)),
            Reservation::Free { .. } => with_next_step(error, "the object may yet appear; the next run looks for it"),
            Reservation::Repeatable | Reservation::Taken { .. } => error,
        }),
    }
}

fn with_next_step(error: Diagnostic, next: &str) -> Diagnostic {
    let help = error.help.as_ref().map_or_else(|| next.to_owned(), |help| format!("{help}\n{next}"));
    error.with_help(help)
}

/// The entry for an object that a create has made.
pub(crate) fn record_object(goal: &ResourceState, object: Created, init_errors: Vec<String>) -> Arc<ResourceState> {
    born(ResourceState { id: Some(object.id), outputs: object.outputs, init_errors, ..goal.clone() })
}

pub(super) fn born(mut state: ResourceState) -> Arc<ResourceState> {
    let now = Some(Timestamp::now());
    (state.created, state.modified) = (now, now);
    secrets::mark_written(&mut state);
    Arc::new(state)
}

async fn save(run: &Run, intent: Option<OperationId>, state: Arc<ResourceState>) -> Result<Arc<ResourceState>> {
    let saved = run.commit(|book| {
        intent.into_iter().for_each(|intent| book.end(intent));
        book.install(Arc::clone(&state));
    });
    match saved.await {
        Ok(()) => Ok(state),
        Err(reported) if intent.is_none() => Err(reported),
        Err(_) => {
            let id = state.id.as_deref().unwrap_or_default();
            Err(Diagnostic::error(format!("the object `{id}` was created, but the journal could not record that"))
                .with_help("the intent to create it is recorded, so the next run settles it or says how to"))
        }
    }
}

/// Two resources of one run can both see a name free. Only the first may use it.
fn hold(run: &Run, provider: &dyn Provider, goal: &ResourceState, locator: &str) -> Result<()> {
    let object = Object { id: locator.to_owned(), inputs: goal.inputs.clone(), ..Object::default() };
    let within_provider = || format!("{:?}/{}/{locator}", goal.provider, goal.urn.type_name());
    let key = provider.object_key(&goal.urn, &object).unwrap_or_else(within_provider);
    let mut roster = run.roster.lock();
    let holder = roster.reservations.entry((goal.urn.package().to_owned(), key)).or_insert_with(|| goal.urn.clone());
    if *holder == goal.urn {
        return Ok(());
    }
    Err(Diagnostic::error(format!("this resource and {holder} would be the same object"))
        .with_help("give one of them another name"))
}

/// Takes back an object that an unfinished replacement left behind, or refuses to take over one that is another's.
fn revive(run: &Run, goal: &ResourceState, id: &str, holders: &[Entry]) -> Result<Entry> {
    let own = holders.iter().find(|entry| entry.state.urn == goal.urn && entry.state.status == Status::Condemned);
    let is_unclaimed = holders.iter().all(|entry| entry.state.status == Status::Condemned);
    // A delete that is under way holds the turn.
    let turn = own.filter(|_| is_unclaimed).map(|own| (own, run.roster.lock().turn(own.slot)));
    if let Some((own, turn)) = turn
        && let Ok(_turn) = turn.try_lock()
        && let Some(revived) = run.record(|book| book.revive(own.slot, goal))
    {
        return Ok(revived);
    }

    Err(taken(goal, id, holders))
}

/// Refuses a name that is in the way ahead of the create itself: in a preview, or before the deletes that make way for
/// it, which free the name in slot `freed`. The create asks again, so a provider that cannot tell yet is no error here.
pub(crate) async fn foresee_conflict(
    run: &Run,
    backing: &Backing,
    goal: &ResourceState,
    freed: Option<Slot>,
) -> Result<()> {
    let Backing::Cloud(provider) = backing else { return Ok(()) };
    if goal.inputs.values().any(Value::contains_unknown) {
        return Ok(());
    }
    let reservation = run.in_turn(provider.reserve(&run.context(&goal.urn), &goal.inputs)).await;
    if !matches!(reservation, Ok(Reservation::Repeatable)) {
        run.expect_key();
    }
    let Ok(Reservation::Taken { id }) = reservation else { return Ok(()) };
    let mut holders = owners(run, &**provider, goal, &id).await?;
    let is_revivable = |entry: &Entry| entry.state.urn == goal.urn && entry.state.status == Status::Condemned;
    holders.retain(|entry| !is_revivable(entry) && (Some(entry.slot) != freed || entry.state.retain_on_delete));
    if holders.is_empty() && run.book().has_known(&id) { Ok(()) } else { Err(taken(goal, &id, &holders)) }
}

/// The entries that own the object in the way. An id alone does not say so: a Service and a Deployment may share one.
async fn owners(run: &Run, provider: &dyn Provider, goal: &ResourceState, id: &str) -> Result<Vec<Entry>> {
    let object = Object { id: id.to_owned(), inputs: goal.inputs.clone(), ..Object::default() };
    let key = provider.object_key(&goal.urn, &object);
    let holders: Vec<_> = run.book().holders(goal.urn.package(), id).collect();
    let mut owners = Vec::new();
    for holder in holders.into_iter().filter(|holder| holder.state.kind == ResourceKind::Managed) {
        let theirs = teardown::object_key(run, &holder.state).await?;
        if key.as_ref().zip(theirs).is_none_or(|(key, theirs)| *key == theirs) {
            owners.push(holder);
        }
    }
    Ok(owners)
}

fn taken(goal: &ResourceState, id: &str, holders: &[Entry]) -> Diagnostic {
    let help = match holders.first().map(|holder| &holder.state) {
        Some(holder) if holder.urn == goal.urn && holder.retain_on_delete => {
            "the replacement has the same name as the object that `retainOnDelete` keeps; give it another".to_owned()
        }
        Some(holder) if holder.urn == goal.urn => {
            "the replacement has the same name; set `deleteBeforeReplace`".to_owned()
        }
        Some(holder) if holder.status == Status::Condemned => {
            format!("{} has been replaced and is about to give it up; deploy that change alone first", holder.urn)
        }
        Some(holder) => {
            let (urn, name) = (&holder.urn, holder.urn.name());
            format!("it belongs to {urn}; if this is that resource under a new name, give it the alias `{name}`")
        }
        None => "choose another name, or give this resource the `import` option with that id to manage the object"
            .to_owned(),
    };
    Diagnostic::error(format!("`{id}` already exists, and a create never takes an object over")).with_help(help)
}
