//! Edits of state that involve no provider. Each works on sealed state, so none needs a key.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use purlin_model::{
    Change, Diagnostic, Ledger, OperationKind, ResourceKind, ResourceState, Result, Snapshot, Status, Urn, Value,
    nearest,
};

use crate::state::{entries, entries_mut};

/// Which resources an edit is for.
#[derive(Debug, Clone, Copy)]
pub enum Selection<'a> {
    /// Every one.
    All,
    /// These, each of which must exist.
    These(&'a [Urn]),
}

/// What [`delete`] may do beyond removing unprotected resources that nothing needs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reach {
    /// Remove protected resources.
    pub protected: bool,
    /// Remove children and dependents too.
    pub dependents: bool,
}

/// What became of a create whose outcome was not known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Settlement {
    /// The object exists, with this id.
    Exists(String),
    /// There is no such object.
    Absent,
}

/// Sets or clears protection, and returns how many resources changed.
pub fn protect(snapshot: &mut Snapshot, selection: Selection<'_>, protect: bool) -> Result<usize> {
    let chosen = select(snapshot, selection)?;
    let differs = |resource: &ResourceState| chosen.contains(&resource.urn) && resource.protect != protect;
    // An entry that was replaced is deleted by the next run, which protection would block.
    let applies = |resource: &ResourceState| !protect || resource.status != Status::Condemned;
    Ok(change(snapshot, |resource| differs(resource) && applies(resource), |resource| resource.protect = protect))
}

/// Marks resources to be replaced by the next update, or unmarks them. Returns how many changed.
pub fn taint(snapshot: &mut Snapshot, selection: Selection<'_>, taint: bool) -> Result<usize> {
    let chosen = select(snapshot, selection)?;
    let differs = |resource: &ResourceState| {
        chosen.contains(&resource.urn) && resource.status != Status::Condemned && resource.tainted != taint
    };
    let unreplaceable = |resource: &&Arc<ResourceState>| differs(resource) && resource.kind != ResourceKind::Managed;
    if let Some(resource) = snapshot.resources.iter().find(unreplaceable).filter(|_| taint) {
        return Err(Diagnostic::error(format!("{} has no object of the stack's own to replace", resource.urn)));
    }
    Ok(change(snapshot, differs, |resource| resource.tainted = taint))
}

/// Forgets resources, and leaves their objects alone. Returns the URN of each entry that was forgotten,
/// those of pending operations included.
pub fn delete(snapshot: &mut Snapshot, selection: Selection<'_>, reach: Reach) -> Result<Vec<Urn>> {
    let mut doomed = select(snapshot, selection)?;
    let needs = |resource: &ResourceState, doomed: &HashSet<Urn>| {
        resource
            .references()
            .chain(resource.provider.iter().map(|provider| &provider.urn))
            .any(|urn| doomed.contains(urn))
    };
    let mut dependents = Vec::new();
    for resource in entries(snapshot) {
        if needs(resource, &doomed) && doomed.insert(resource.urn.clone()) {
            dependents.push(resource.urn.as_str());
        }
    }
    if !dependents.is_empty() && !reach.dependents {
        return Err(Diagnostic::error("the resource can't be safely deleted, because these depend on it")
            .with_detail(dependents.join("\n"))
            .with_help("delete those first, or pass `--target-dependents` to delete them with it"));
    }
    let going: Vec<_> = entries(snapshot).filter(|resource| doomed.contains(&resource.urn)).collect();
    if let Some(protected) = going.iter().find(|resource| resource.protect && !reach.protected) {
        return Err(Diagnostic::error(format!("{} can't be safely deleted, because it is protected", protected.urn))
            .with_help("pass `--force` to delete it from the state all the same"));
    }
    let urns = going.into_iter().map(|resource| resource.urn.clone()).collect();
    snapshot.resources.retain(|resource| !doomed.contains(&resource.urn));
    snapshot.pending.retain(|operation| !doomed.contains(&operation.resource.urn));
    Ok(urns)
}

/// Gives a resource another name, and returns its new URN. Names play no part in its children's URNs.
pub fn rename(snapshot: &mut Snapshot, urn: &Urn, name: &str) -> Result<Urn> {
    select(snapshot, Selection::These(std::slice::from_ref(urn)))?;
    if name.is_empty() {
        return Err(Diagnostic::error("a resource's name cannot be empty"));
    }
    if urn.is_root_stack() {
        return Err(
            Diagnostic::error("the root resource is named after the stack").with_help("use `purlin stack rename`")
        );
    }
    let renamed = urn.with_name(name);
    if entries(snapshot).any(|resource| resource.urn == renamed) {
        return Err(Diagnostic::error(format!("the stack already has a resource {renamed}")));
    }
    rewrite_urns(snapshot, |old| (old == urn).then(|| renamed.clone()));
    Ok(renamed)
}

/// Rewrites every URN for another stack, and for another project if one is given.
pub fn move_to_stack(snapshot: &mut Snapshot, stack: &str, project: Option<&str>) {
    let moves: HashMap<_, _> = entries(snapshot)
        .map(|resource| {
            let project = project.unwrap_or(resource.urn.project());
            let moved = resource.urn.moved_to(stack, project);
            let moved = if moved.is_root_stack() { moved.with_name(&format!("{project}-{stack}")) } else { moved };
            (resource.urn.clone(), moved)
        })
        .collect();
    rewrite_urns(snapshot, |urn| moves.get(urn).cloned());
}

/// Resolves the oldest pending create of `urn`. An object that exists is recorded as not yet initialised, so that the
/// next run updates it, and takes the place of any object that it was to replace.
pub fn settle(snapshot: &mut Snapshot, urn: &Urn, settlement: Settlement) -> Result<()> {
    let creates =
        || snapshot.pending.iter().enumerate().filter(|(_, operation)| operation.kind == OperationKind::Creating);
    let Some((place, _)) = creates().find(|(_, operation)| operation.resource.urn == *urn) else {
        let pending: Vec<_> = creates().map(|(_, operation)| operation.resource.urn.as_str()).collect();
        let help = match &pending[..] {
            [] => "the stack has no pending create".to_owned(),
            urns => format!("these have one:\n{}", urns.join("\n")),
        };
        return Err(Diagnostic::error(format!("{urn} has no pending create")).with_help(help));
    };
    if settlement == Settlement::Exists(String::new()) {
        return Err(Diagnostic::error("an id cannot be empty"));
    }
    let operation = snapshot.pending.remove(place);
    if let Settlement::Exists(id) = settlement {
        adopt(snapshot, Arc::unwrap_or_clone(operation.resource), id);
    }
    Ok(())
}

fn adopt(snapshot: &mut Snapshot, mut adopted: ResourceState, id: String) {
    adopted.id = Some(id);
    adopted.status = Status::Live;
    adopted.init_errors = vec!["its create was interrupted, and it was recorded by `state settle`".to_owned()];
    let present: HashSet<_> = snapshot.resources.iter().map(|resource| &resource.urn).collect();
    adopted.retain_dependencies(|urn| present.contains(urn));

    let mut ledger = Ledger::new(std::mem::take(snapshot));
    let former = ledger.entries().find(|(_, entry)| entry.urn == adopted.urn && entry.status != Status::Condemned);
    match former.map(|(slot, entry)| (slot, Arc::clone(entry))) {
        Some((slot, entry)) if entry.status == Status::Live && entry.id != adopted.id => {
            let condemned = ResourceState { status: Status::Condemned, ..Arc::unwrap_or_clone(entry) };
            ledger.apply(Change::Put(slot, Arc::new(condemned)));
        }
        Some((slot, _)) => ledger.apply(Change::Remove(slot)),
        None => {}
    }
    let slot = ledger.fresh_slot();
    ledger.apply(Change::Put(slot, Arc::new(adopted)));
    *snapshot = ledger.snapshot();
}

fn select(snapshot: &Snapshot, selection: Selection<'_>) -> Result<HashSet<Urn>> {
    let known: HashSet<_> = snapshot.resources.iter().map(|resource| resource.urn.clone()).collect();
    let Selection::These(urns) = selection else { return Ok(known) };
    Diagnostic::fail_on(urns.iter().filter(|urn| !known.contains(*urn)).map(|urn| {
        let help = match nearest(urn.as_str(), snapshot.resources.iter().map(|resource| resource.urn.as_str())) {
            Some(similar) => format!("did you mean {similar}?"),
            None => "`purlin stack --show-urns` lists the resources".to_owned(),
        };
        Diagnostic::error(format!("no such resource {urn} exists in the current state")).with_help(help)
    }))?;
    Ok(urns.iter().cloned().collect())
}

fn change(
    snapshot: &mut Snapshot,
    applies: impl Fn(&ResourceState) -> bool,
    edit: impl Fn(&mut ResourceState),
) -> usize {
    let mut changed = 0;
    for resource in snapshot.resources.iter_mut().filter(|resource| applies(resource)) {
        edit(Arc::make_mut(resource));
        changed += 1;
    }
    changed
}

/// Rewrites URNs wherever they appear, except inside sealed secrets.
fn rewrite_urns(snapshot: &mut Snapshot, rename: impl Fn(&Urn) -> Option<Urn>) {
    for resource in entries_mut(snapshot).map(Arc::make_mut) {
        resource.urn = rename(&resource.urn).unwrap_or_else(|| resource.urn.clone());
        resource.rename_references(&rename);
        if let Some(owner) = resource.extra.get_mut("viewOf")
            && let Some(renamed) = owner.as_str().and_then(|text| rename(&text.parse().ok()?))
        {
            *owner = renamed.as_str().into();
        }
        for value in resource.values_mut() {
            value.rewrite(&mut |mut inner| {
                if let Value::Reference(reference) = &mut inner
                    && let Some(renamed) = rename(&reference.urn)
                {
                    reference.urn = renamed;
                }
                inner
            });
        }
    }
}
