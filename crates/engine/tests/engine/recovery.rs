//! Steps whose outcome was not known.

use purlin_model::*;
use purlin_state::edit::{self, Settlement};

use crate::kit::*;

/// A stack whose create of `declared` has an unknown outcome.
fn after_mishap(declared: Declaration, mishap: Mishap) -> Stack {
    let mut stack = Stack::new();
    stack.cloud.fail(declared.name(), mishap);
    stack.up([declared]).failed("failed to create");
    stack
}

#[test]
fn a_lost_reply_is_settled_at_once() {
    let stack = after_mishap(resource("a"), Mishap::LoseReply);
    assert_eq!((stack.names(), stack.state().pending), (vec!["a".to_owned()], vec![]));
}

#[test]
fn a_lost_request_is_repeated_under_the_journalled_name() {
    let mut stack = after_mishap(resource("a"), Mishap::LoseRequest);
    let name = stack.state().pending[0].resource.inputs["name"].clone();
    stack.up([resource("a")]).did(&["create a"]);
    assert_eq!((&stack.entry("a").inputs["name"], stack.state().pending), (&name, vec![]));
}

#[test]
fn a_create_that_lands_late_is_adopted_and_not_made_twice() {
    let mut stack = after_mishap(resource("a"), Mishap::Straggle);
    let report = stack.up([resource("a")]).did(&["create late", "update a"]);
    assert!(report.said(Severity::Info)[0].contains("which an interrupted create had made"));
    assert_eq!(stack.cloud.ids().len(), 1);
}

#[test]
fn recovery_in_a_destroy_deletes_what_it_finds_and_creates_nothing() {
    after_mishap(resource("a"), Mishap::Straggle).destroy().did(&["create late", "delete a"]);
    let mut stack = after_mishap(resource("a"), Mishap::LoseRequest);
    stack.destroy().did(&[]);
    assert_eq!(stack.state(), Snapshot::default());
}

#[test]
fn an_untraceable_create_is_never_repeated_until_the_user_settles_it() {
    let program = || [resource("a").of_type(BLIND)];
    let mut stack = after_mishap(resource("a").of_type(BLIND), Mishap::LoseReply);
    let pending = stack.state().pending[0].resource.urn.clone();
    stack.up(program()).failed(&format!("purlin state settle '{pending}' --id ID")).wrote(&[]);
    stack.destroy().failed("may exist").wrote(&[]);
    assert_eq!(stack.up([resource("other")]).did(&["create other"]).said(Severity::Warning).len(), 1);

    let id = stack.cloud.ids().into_iter().find(|id| id.starts_with("serial")).unwrap();
    stack.edit(|snapshot| edit::settle(snapshot, &pending, Settlement::Exists(id)).unwrap());
    stack.up(program()).did(&["update a", "delete other"]);
}

#[test]
fn an_untraceable_create_can_be_cleared_by_a_refresh() {
    let mut stack = after_mishap(resource("a").of_type(BLIND), Mishap::LoseRequest);
    stack.asking(|options| options.clear_pending_creates = true).refresh().succeeded();
    stack.up([resource("a").of_type(BLIND)]).did(&["create a"]);
}

#[test]
fn an_update_with_a_lost_reply_is_undone_if_the_program_goes_back() {
    let program = |size: i32| [resource("a").fixed().set("size", size)];
    let mut stack = Stack::with(program(1));
    stack.cloud.fail("a", Mishap::LoseReply);
    stack.up(program(2)).failed("failed to update");
    stack.up(program(1)).did(&["update a"]);
    assert_eq!(stack.cloud.world().objects["home/a"]["size"], 1.into());
}

#[test]
fn an_object_whose_delete_lost_its_reply_is_made_again_if_it_is_still_wanted() {
    let mut stack = Stack::with([resource("a")]);
    stack.cloud.fail("a", Mishap::LoseReply);
    stack.destroy().failed("failed to delete");
    stack.up([resource("a")]).did(&["create a"]);
}

#[test]
fn an_interrupted_update_may_have_left_its_old_relations_for_its_new_ones() {
    let mut stack = Stack::with([resource("outer"), resource("a").deleted_with("outer"), resource("b")]);
    stack.cloud.fail("a", Mishap::LoseReply);
    stack
        .up([resource("outer"), resource("a").within("outer").using("link", "b"), resource("b")])
        .failed("failed to update");
    let writes = stack.destroy().succeeded().writes;
    assert_eq!((writes[0].as_str(), writes.len()), ("delete a", 3));
}
