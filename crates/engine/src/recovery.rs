//! Settling the steps that an earlier run began and did not see end. Recovery only ever reads the cloud.
//!
//! A create that is not found may still be on its way. So its record stays, its name is used again, and it is looked for
//! twice more: when the program declares the resource, and before the deletes at the end.

use std::sync::Arc;

use futures::future::join_all;
use purlin_model::{
    Diagnostic, OperationId, OperationKind, PendingOperation, ResourceKind, ResourceState, Result, Status, Urn,
};

use crate::book::{Book, Entry};
use crate::run::Run;
use crate::{refresh, secrets, steps, teardown};

/// Settles what can be settled at the start of a run.
pub(crate) async fn recover(run: &Run) -> Result<()> {
    let pending = run.book().pending();
    let (creates, others): (Vec<_>, Vec<_>) =
        pending.into_iter().partition(|(_, step)| step.kind == OperationKind::Creating);
    let reread = join_all(others.iter().map(|(id, operation)| reread(run, *id, operation))).await;
    Diagnostic::fail_on(reread.into_iter().filter_map(Result::err))?;

    for (id, operation) in creates {
        match &operation.locator {
            Some(_) => Box::pin(look_for(run, id, Occasion::BeforeDeclaration)).await?,
            None if run.options.clear_pending_creates => run.record(|book| book.end(id)),
            None => {
                let mut notice = unsettled(&operation.resource.urn);
                notice.severity = purlin_model::Severity::Warning;
                run.events.report(notice);
            }
        }
    }
    Ok(())
}

/// Looks again for the interrupted creates of a resource that the program is declaring.
pub(crate) async fn look_again(run: &Run, urn: &Urn, aliases: &[Urn]) -> Result<()> {
    let is_undeclared = |name: &Urn| run.roster.lock().member(name).is_none();
    for (id, operation) in inherited_creates(run) {
        let name = &operation.resource.urn;
        if (name == urn || aliases.contains(name)) && is_undeclared(name) {
            look_for(run, id, Occasion::BeforeDeclaration).await?;
        }
    }
    Ok(())
}

/// Looks once more for the creates that earlier runs left, and forgets those that made nothing.
pub(crate) async fn look_last(run: &Run) -> Result<()> {
    for (id, _) in inherited_creates(run) {
        look_for(run, id, Occasion::Last).await?;
    }
    Ok(())
}

/// What an earlier run meant to create for this resource, if that object is still unaccounted for.
///
/// Fails if there is no way to look for it, as another create might make a second one.
pub(crate) fn interrupted_create(run: &Run, urn: &Urn) -> Result<Option<Arc<ResourceState>>> {
    let mut own = inherited_creates(run).into_iter().filter(|(_, operation)| operation.resource.urn == *urn);
    own.try_fold(None, |_, (_, operation)| {
        operation.locator.map(|_| Some(operation.resource)).ok_or_else(|| unsettled(urn))
    })
}

pub(crate) fn unsettled(urn: &Urn) -> Diagnostic {
    Diagnostic::error("a create of this resource was interrupted, and its provider has no way to look for the object")
        .on(urn)
        .with_help(how_to_settle(urn))
}

pub(crate) fn how_to_settle(urn: &Urn) -> String {
    let quoted = format!("'{}'", urn.as_str().replace('\'', r"'\''"));
    let (token, command) = (urn.type_name(), format!("purlin state settle {quoted}"));
    format!("a {token} may exist; if it does, run `{command} --id ID`, and if not, `{command} --forget`")
}

fn inherited_creates(run: &Run) -> Vec<(OperationId, PendingOperation)> {
    let book = run.book();
    let inherited = book.ledger().pending().take_while(|(id, _)| book.is_inherited(*id));
    inherited.filter(|(_, step)| step.kind == OperationKind::Creating).map(|(id, step)| (id, step.clone())).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    BeforeDeclaration,
    Last,
}

async fn look_for(run: &Run, id: OperationId, occasion: Occasion) -> Result<()> {
    let operation = run.book().ledger().operation(id).cloned();
    let Some(PendingOperation { resource, locator: Some(locator), .. }) = operation else { return Ok(()) };
    let Some(provider) = run.provider_of(&resource).await? else { return Ok(()) };
    run.prove_key().await?;
    let found = run.in_turn(provider.locate(&run.context(&resource.urn), &resource.inputs, &locator)).await;
    let Some(object) = found.map_err(|error| error.on(&resource.urn))? else {
        if occasion == Occasion::Last {
            run.record(|book| book.end(id));
        }
        return Ok(());
    };

    let errors = vec!["its create was interrupted".to_owned()];
    let holder = holder(run, &steps::record_object(&resource, object.clone(), Vec::new())).await?;
    let adopted = run.commit(|book| {
        // The record is read again, as an alias may have renamed what it refers to.
        let intended = Arc::clone(&book.ledger().operation(id)?.resource);
        book.end(id);
        let Some(Entry { slot, mut state }) = holder.and_then(|holder| book.get(holder.slot)) else {
            return adopt(book, steps::record_object(&intended, object, errors), occasion);
        };
        // Either of two interrupted creates may be the one that landed.
        if state.urn == intended.urn && !state.init_errors.is_empty() {
            allow_for(book, Arc::make_mut(&mut state), &intended);
            book.put(slot, state);
        }
        None
    });
    if let Some(Entry { state, .. }) = adopted.await? {
        let id = state.id.as_deref().unwrap_or_default();
        run.events
            .report(Diagnostic::info(format!("found `{id}`, which an interrupted create had made")).on(&state.urn));
    }
    Ok(())
}

/// The entry that has the object already, because another create used the same name.
async fn holder(run: &Run, found: &ResourceState) -> Result<Option<Entry>> {
    let holders: Vec<_> = run.book().holders(found.urn.package(), found.id.as_deref().unwrap_or_default()).collect();
    for holder in holders.iter().filter(|holder| holder.state.kind == ResourceKind::Managed) {
        if teardown::object_key(run, &holder.state).await? == teardown::object_key(run, found).await? {
            return Ok(Some(holder.clone()));
        }
    }
    Ok(None)
}

/// The object becomes its resource's current one, unless the resource has moved on, in which case it is left to delete.
fn adopt(book: &mut Book, mut state: Arc<ResourceState>, occasion: Occasion) -> Option<Entry> {
    let fresh = Arc::make_mut(&mut state);
    fresh.retain_dependencies(|urn| book.named(urn).next().is_some());
    fresh.parent.take_if(|parent| book.named(parent).next().is_none());
    let current = book.current(&state.urn).filter(|current| current.state.status == Status::Live);
    let has_moved_on =
        current.is_some_and(|current| occasion == Occasion::Last || (current.state.protect && state.protect));
    let slot = if has_moved_on || book.closes_cycle(&state).is_some() {
        book.add(Arc::new(ResourceState { status: Status::Condemned, protect: false, ..Arc::unwrap_or_clone(state) }))
    } else {
        book.install(state)
    };
    book.get(slot)
}

/// After an interrupted update or delete, the object may be in any state or gone, and only a read can tell.
async fn reread(run: &Run, id: OperationId, operation: &PendingOperation) -> Result<()> {
    let PendingOperation { kind, resource, .. } = operation;
    let verb = match kind {
        OperationKind::Updating => Some("update"),
        OperationKind::Deleting => Some("delete"),
        OperationKind::Creating | OperationKind::Reading | OperationKind::Importing => None,
    };
    let is_subject = |entry: &Entry| entry.state.id == resource.id && entry.state.status == resource.status;
    let entry = run.book().named(&resource.urn).find(is_subject);
    let (Some(verb), Some(entry)) = (verb, entry.filter(|entry| entry.state.provider.is_some())) else {
        run.record(|book| book.end(id));
        return Ok(());
    };
    let found = refresh::read(run, &entry.state).await?;
    run.record(|book| {
        book.end(id);
        match found {
            Some(object) => {
                let Some(Entry { mut state, .. }) = book.get(entry.slot) else { return };
                let found = Arc::make_mut(&mut state);
                refresh::absorb(found, object);
                found.init_errors = vec![format!("its {verb} was interrupted")];
                allow_for(book, found, resource);
                book.put(entry.slot, state);
            }
            None if entry.state.status == Status::Condemned => book.remove(entry.slot),
            None => book.vacate(entry.slot),
        }
    });
    Ok(())
}

/// The object may have taken on what the interrupted step `intended`, so its entry has to be right in either case.
fn allow_for(book: &Book, found: &mut ResourceState, intended: &ResourceState) {
    secrets::carry_marks(&intended.inputs, &mut found.inputs);
    secrets::carry_marks(&intended.inputs, &mut found.outputs);
    secrets::mark_written(found);
    found.deleted_with.take_if(|target| intended.deleted_with.as_ref() != Some(target));
    if found.status == Status::Live && book.closes_cycle(intended).is_none() {
        let gained =
            intended.dependencies.iter().filter(|urn| !found.dependencies.contains(urn) && book.current(urn).is_some());
        found.dependencies.extend(gained.cloned().collect::<Vec<_>>());
    }
}
