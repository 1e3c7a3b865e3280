//! What must hold after every run, however it ended.

use std::collections::BTreeSet;

use purlin_model::*;

use super::programs::Design;
use crate::kit::*;

fn objects(state: &Snapshot) -> impl Iterator<Item = (&ResourceState, &str)> {
    let owned = state.resources.iter().filter(|entry| entry.kind == ResourceKind::Managed && !entry.is_provider());
    owned
        .filter(|entry| entry.status != Status::PendingReplacement)
        .map(|entry| (&**entry, entry.id.as_deref().unwrap()))
}

/// Nothing protected or claimed was deleted, and nothing is lost. `design` is the program that ran, if one did.
pub(super) fn check_run(cloud: &Cloud, before: &Snapshot, after: &Snapshot, design: Option<&Design>) {
    let world = cloud.world();
    let is_lifted = |entry: &ResourceState| {
        let mut sketches = design.into_iter().flat_map(|design| &design.0);
        sketches.any(|sketch| sketch.lifts_protection_of(&entry.urn))
    };
    for (entry, id) in
        objects(before).filter(|(entry, _)| entry.protect && entry.status == Status::Live && !is_lifted(entry))
    {
        assert!(!world.deleted.iter().any(|deleted| deleted == id), "protected {} was deleted", entry.urn);
    }

    let is_pending = |id: &str| after.pending.iter().any(|step| step.resource.id.as_deref() == Some(id));
    for (entry, id) in objects(after).filter(|(entry, _)| entry.status == Status::Live) {
        assert!(world.objects.contains_key(id) || is_pending(id), "{} claims {id}, which is gone", entry.urn);
    }

    let creates = || after.pending.iter().filter(|step| step.kind == OperationKind::Creating);
    for id in world.objects.keys().filter(|id| !world.released.contains(*id)) {
        let is_intended = creates().any(|step| match &step.locator {
            Some(locator) => locator == id,
            None => step.resource.inputs["name"].as_str() == Some(&world.makers[id]),
        });
        assert!(is_intended || objects(after).any(|(_, held)| held == id), "{id} is an orphan");
    }
}

/// Nothing is half done, and the cloud and the state hold the same objects.
pub(super) fn check_settled(cloud: &Cloud, state: &Snapshot) {
    assert_eq!(state.pending, []);
    assert!(state.resources.iter().all(|entry| entry.status == Status::Live && entry.init_errors.is_empty()));
    let owned: BTreeSet<_> = objects(state).map(|(_, id)| id).collect();
    let world = cloud.world();
    let in_cloud = world.objects.keys().filter(|id| owned.contains(id.as_str()) || !world.released.contains(*id));
    assert_eq!(in_cloud.map(String::as_str).collect::<BTreeSet<_>>(), owned);
}
