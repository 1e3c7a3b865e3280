//! The pure edits behind `purlin state`.

use purlin_model::Status;
use purlin_state::{
    State,
    edit::{self, Reach, Selection, Settlement},
};

use super::*;

fn sample() -> Snapshot {
    State::import(V4).unwrap().snapshot
}

#[test]
fn a_delete_strands_nothing_and_respects_protection() {
    let (mut snapshot, disks) = (sample(), [urn("disk")]);
    let mut delete =
        |protected, dependents| edit::delete(&mut snapshot, Selection::These(&disks), Reach { protected, dependents });
    assert_says(delete(true, false), "Machine::machine");
    assert_says(delete(false, true), "it is protected");
    assert_eq!(delete(true, true).unwrap().len(), 3);
    assert_eq!(names(&snapshot), ["shop-dev", "default", "image"]);

    let provider = [snapshot.resources[1].urn.clone()];
    assert_says(edit::delete(&mut snapshot, Selection::These(&provider), Reach::default()), "Disk::spare");
    assert_says(edit::protect(&mut snapshot, Selection::These(&[urn("disk")]), true), "no such resource");
}

#[test]
fn a_rename_follows_every_reference() {
    let mut snapshot = sample();
    assert_says(edit::rename(&mut snapshot, &urn("disk"), "spare"), "already has");
    let provider = snapshot.resources[1].urn.clone();
    edit::rename(&mut snapshot, &provider, "main").unwrap();
    edit::rename(&mut snapshot, &urn("disk"), "data").unwrap();

    snapshot.verify().unwrap();
    let text = format!("{snapshot:?}");
    assert!(!text.contains("Disk::disk") && !text.contains("::default"), "{text}");
}

#[test]
fn flags_go_on_live_entries_only() {
    let (mut snapshot, disks) = (sample(), [urn("disk")]);
    assert_eq!(edit::taint(&mut snapshot, Selection::These(&disks), true), Ok(1));
    assert_eq!(edit::taint(&mut snapshot, Selection::All, false), Ok(2));
    assert_eq!(edit::protect(&mut snapshot, Selection::All, true), Ok(4));
    assert_eq!(edit::protect(&mut snapshot, Selection::All, false), Ok(5));
    let root = [snapshot.resources[0].urn.clone()];
    assert_says(edit::taint(&mut snapshot, Selection::These(&root), true), "no object of the stack's own");
}

#[test]
fn a_settled_create_is_recorded_or_forgotten() {
    let mut forgotten = sample();
    assert_says(edit::settle(&mut forgotten, &urn("disk"), Settlement::Absent), "Disk::spare");
    edit::settle(&mut forgotten, &urn("spare"), Settlement::Absent).unwrap();
    assert_eq!(forgotten, Snapshot { pending: Vec::new(), ..sample() });

    let mut adopted = sample();
    edit::settle(&mut adopted, &urn("spare"), Settlement::Exists("d7".into())).unwrap();
    let spare = adopted.resources.last().unwrap();
    assert_eq!((spare.id.as_deref(), spare.init_errors.len(), adopted.pending.len()), (Some("d7"), 1, 0));
}

#[test]
fn a_settled_replacement_condemns_the_object_that_it_replaces() {
    let mut snapshot = sample();
    Arc::make_mut(&mut snapshot.pending[0].resource).urn = urn("disk");
    edit::settle(&mut snapshot, &urn("disk"), Settlement::Exists("d2".into())).unwrap();

    snapshot.verify().unwrap();
    let disks = snapshot.resources.iter().filter(|resource| resource.urn == urn("disk"));
    let disks: Vec<_> = disks.map(|disk| (disk.id.as_deref().unwrap(), disk.status)).collect();
    assert_eq!(disks, [("d0", Status::Condemned), ("d1", Status::Condemned), ("d2", Status::Live)]);
}
