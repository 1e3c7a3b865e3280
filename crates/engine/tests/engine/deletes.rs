//! What is deleted, when, and what is spared.

use purlin_model::*;

use crate::kit::*;

#[test]
fn dependents_and_children_go_first() {
    let mut stack = Stack::with([resource("a"), resource("b").child_of("a"), resource("c").after("b")]);
    stack.up([resource("new")]).did(&["create new", "delete c", "delete b", "delete a"]);
    stack.destroy().did(&["delete new"]);
    assert!(stack.state().resources.is_empty());
}

#[test]
fn a_program_that_fails_deletes_nothing() {
    let mut stack = Stack::with([resource("a"), resource("b")]);
    stack.up(script([resource("a")]).throwing()).failed("threw").wrote(&[]);
    stack.up(script([]).first(|registrar| registrar.log(Diagnostic::error("logged")))).failed("logged").wrote(&[]);
    assert_eq!(stack.names(), ["a", "b"]);
}

#[test]
fn one_protected_resource_stops_every_delete() {
    let mut stack = Stack::with([resource("base"), resource("kept").within("base").protected(true), resource("free")]);
    stack.destroy().failed("cannot delete a protected resource").wrote(&[]);
    stack.up([resource("base")]).failed("Named::kept").wrote(&[]);
    stack.asking(|options| options.exclude_protected = true).destroy().did(&["delete free"]);
    assert_eq!(stack.names(), ["base", "kept"]);
}

#[test]
fn retained_and_external_objects_are_only_forgotten() {
    let mut stack = Stack::new();
    stack.cloud.plant("home/theirs", serde_json::json!({}));
    stack
        .up([
            resource("kept").fixed().with(|options| options.retain_on_delete = Some(true)),
            resource("seen").reading("home/theirs"),
        ])
        .succeeded();
    let report = stack.destroy().did(&[]);
    assert_eq!(report.step(Op::Delete, "kept").spared, Some(Spared::Retained));
    assert!(report.ops().contains(&"discard seen".to_owned()));
    assert_eq!(stack.cloud.ids(), ["home/kept", "home/theirs"]);
}

#[test]
fn deleted_with_saves_a_call_only_when_the_target_goes_too() {
    let program = || [resource("outer"), resource("inner").deleted_with("outer")];
    let mut stack = Stack::with(program());
    stack.up([resource("outer")]).did(&["delete inner"]);
    stack.up(program()).succeeded();
    assert_eq!(
        stack.destroy().did(&["delete outer"]).step(Op::Delete, "inner").spared,
        Some(Spared::DeletedWith(urn("outer")))
    );
    assert!(stack.cloud.ids().is_empty() && stack.state() == Snapshot::default());
}

#[test]
fn an_object_stays_in_state_if_the_delete_that_it_rode_on_fails() {
    let program = || [resource("outer"), resource("inner").deleted_with("outer")];
    let mut stack = Stack::with(program());
    stack.cloud.fail("outer", Mishap::Reject);
    stack.destroy().failed("failed to delete outer");
    assert_eq!(stack.names(), ["outer", "inner"]);
    assert!(!stack.up(program()).succeeded().writes.contains(&"create inner".to_owned()));
}

#[test]
fn a_rename_never_deletes_the_object_that_the_new_resource_stands_for() {
    let object = |name| [resource(name).of_type(UPSERT).set("name", "same")];
    let mut stack = Stack::with(object("before"));
    let report = stack.up(object("after")).did(&["create after"]);
    assert!(
        matches!(&report.step(Op::Delete, "before").spared, Some(Spared::StillClaimed(by)) if by.name() == "after")
    );
    assert_eq!((stack.cloud.ids(), stack.names()), (vec!["home/same".to_owned()], vec!["after".to_owned()]));
}

#[test]
fn a_replacement_never_deletes_the_object_that_it_has_just_written() {
    let object = |zone: i32| [resource("a").of_type(UPSERT).fixed().set("zone", zone)];
    let mut stack = Stack::with(object(1));
    stack.up(object(2)).did(&["create a"]);
    stack.destroy().did(&["delete a"]);
}

#[test]
fn a_preview_doubts_the_delete_of_what_hung_on_an_unknown() {
    let mut stack =
        Stack::with([resource("a").set("zone", 1), resource("derived").using("link", "a"), resource("plain")]);
    let report = stack.preview([resource("a").set("zone", 2)]).succeeded();
    assert_eq!(report.step(Op::Delete, "derived").doubt, Some(Doubt::Undeclared { unknown: urn("a") }));
    assert_eq!(report.step(Op::Delete, "plain").doubt, None);
}

#[test]
fn a_preview_doubts_the_delete_of_what_took_an_unknown_as_a_plain_value_and_of_its_dependents() {
    let source = |zone: i32| resource("a").fixed().set("zone", zone).set("tier", "standard-2").delete_first();
    let mut stack = Stack::with([
        source(1),
        resource("inner").set("link", "home/a"),
        resource("innermost").after("inner"),
        resource("alike").set("tier", "standard-2"),
    ]);
    let report = stack.preview([source(2)]).succeeded();
    for name in ["inner", "innermost"] {
        assert_eq!(report.step(Op::Delete, name).doubt, Some(Doubt::Undeclared { unknown: urn("a") }), "{name}");
    }
    assert_eq!(report.step(Op::Delete, "alike").doubt, None);

    let with_its_id_known = stack.preview([source(1).set("size", 2)]).succeeded();
    assert_eq!(with_its_id_known.step(Op::Delete, "inner").doubt, None);
}

#[test]
fn an_object_is_not_deleted_from_around_one_that_stays() {
    let inner = || resource("inner").set("name", "OUTER/inner");
    let mut stack = Stack::with([resource("outer").fixed(), inner(), resource("outermost").fixed()]);
    stack.preview([inner()]).failed("Named::inner");
    stack.up([inner()]).failed("lie inside it and are to stay").wrote(&[]);
    stack.up([resource("outer").fixed().set("zone", 2).delete_first(), inner()]).failed("are to stay").wrote(&[]);

    stack.up([resource("outer").fixed(), inner().with(|options| options.retain_on_delete = Some(true))]).succeeded();
    assert!(stack.destroy().succeeded().said(Severity::Warning)[0].contains("despite `retainOnDelete`"));
}

#[test]
fn a_destroy_leaves_no_provider_behind_a_half_done_replacement() {
    let mut stack =
        Stack::with([provider("p", "east"), resource("outer").served_by("p"), resource("inner").deleted_with("outer")]);
    stack.up(script([provider("p", "west")]).throwing()).failed("threw");
    stack.destroy().did(&["delete outer"]);
    assert_eq!(stack.state(), Snapshot::default());
}
