//! `--target` and `--exclude`.

use purlin_engine::{Named, Selection};

use crate::kit::*;

fn only<'a>(stack: &'a mut Stack, names: &[&str]) -> &'a mut Stack {
    stack.asking(|options| options.selection = Selection::Only(named(names)))
}

fn with_dependents(names: &[&str]) -> Named {
    Named { with_dependents: true, ..named(names) }
}

fn sized(size: i32) -> [Declaration; 3] {
    [
        resource("a").set("size", size),
        resource("user").after("a").set("size", size),
        resource("other").set("size", size),
    ]
}

#[test]
fn others_keep_their_old_inputs_and_are_not_checked() {
    let mut stack = Stack::with(sized(1));
    let report = only(&mut stack, &["a"]).up(sized(2)).did(&["update a"]);
    assert!(!report.called("check other"));
    assert_eq!(stack.entry("other").inputs["size"], 1.into());
    stack
        .asking(|options| options.selection = Selection::Only(with_dependents(&["a"])))
        .up(sized(3))
        .did(&["update a", "update user"]);
}

#[test]
fn exclusion_is_the_reverse() {
    let mut stack = Stack::with(sized(1));
    stack
        .asking(|options| options.selection = Selection::Except(with_dependents(&["a"])))
        .up(sized(2))
        .did(&["update other"]);
    stack.asking(|options| options.selection = Selection::Except(named(&["user"]))).destroy().did(&["delete other"]);
    assert_eq!(stack.names(), ["a", "user"]);
}

#[test]
fn the_stack_and_providers_are_always_in_scope() {
    let mut stack = Stack::new();
    only(&mut stack, &["a"])
        .up([provider("p", "east"), resource("a").served_by("p"), resource("b")])
        .did(&["create a"]);
    assert_eq!(stack.names(), ["p", "a"]);
}

#[test]
fn a_target_cannot_depend_on_what_is_left_uncreated() {
    let mut stack = Stack::new();
    only(&mut stack, &["user"]).up(sized(1)).failed("Named::a, which does not exist").wrote(&[]);
    assert!(stack.names().is_empty());
}

#[test]
fn what_an_untargeted_resource_still_needs_is_carried_over() {
    let mut stack = Stack::with([
        resource("base"),
        resource("middle").after("base"),
        resource("top").after("middle"),
        resource("a"),
    ]);
    only(&mut stack, &["a"]).up([resource("top"), resource("a").set("size", 2)]).did(&["update a"]);
    assert_eq!(stack.names().into_iter().filter(|name| name != "a").collect::<Vec<_>>(), ["base", "middle", "top"]);
}

#[test]
fn a_targeted_delete_does_not_strand_dependents() {
    let mut stack = Stack::with(sized(1));
    only(&mut stack, &["a"]).destroy().failed("pass `--target-dependents`").wrote(&[]);
    stack
        .asking(|options| options.selection = Selection::Only(with_dependents(&["a"])))
        .destroy()
        .did(&["delete user", "delete a"]);
    assert_eq!(stack.names(), ["other"]);
}

#[test]
fn a_replaced_provider_stays_for_the_resources_that_were_left_out() {
    let program = |region| [provider("p", region), resource("a").served_by("p"), resource("b").served_by("p")];
    let mut stack = Stack::with(program("east"));
    only(&mut stack, &["a"]).up(program("west")).did(&["create a", "delete a"]);
    assert!(stack.names().contains(&"p Condemned".to_owned()));
    stack.up(program("west")).did(&["create b", "delete b"]);
}

#[test]
fn deleting_first_does_not_reach_outside_the_targets() {
    let program = |zone: i32| [resource("a").set("zone", zone).delete_first(), resource("inner").within("a")];
    only(&mut Stack::with(program(1)), &["a"]).up(program(2)).failed("which is left out of this run").wrote(&[]);
}

#[test]
fn half_of_a_reversed_dependency_is_refused() {
    let mut stack = Stack::with([resource("a"), resource("b").after("a")]);
    only(&mut stack, &["a"]).up([resource("b"), resource("a").after("b")]).failed("whose state still depends on it");
}

#[test]
fn a_urn_that_names_nothing_is_an_error() {
    let mut stack = Stack::with(sized(1));
    let slip = Named { patterns: vec![(&urn("othre")).into()], with_dependents: false };
    stack
        .asking(|options| options.selection = Selection::Except(slip))
        .destroy()
        .failed("has a resource urn:")
        .wrote(&[]);
}

#[test]
fn a_refresh_reads_only_its_targets() {
    assert_eq!(only(&mut Stack::with(sized(1)), &["other"]).refresh().succeeded().calls, ["read other"]);
}
