//! Replacing, in both orders.

use std::sync::Arc;

use purlin_model::*;

use crate::kit::*;

fn zoned(name: &str, zone: i32) -> Declaration {
    resource(name).set("zone", zone)
}

fn causes(report: &Report, name: &str) -> Vec<ReplaceCause> {
    report.step(Op::CreateReplacement, name).replacement.clone().unwrap().causes
}

#[test]
fn a_replacement_gets_a_fresh_name_and_the_old_object_goes_last() {
    let program = |zone| [zoned("a", zone), resource("inner").within("a"), resource("user").using("link", "a")];
    let mut stack = Stack::with(program(1));
    let before = stack.entry("a").id.clone();
    let report = stack.up(program(2)).did(&["create a", "update user", "create inner", "delete inner", "delete a"]);
    assert_ne!(stack.entry("a").id, before);
    assert_eq!(
        causes(&report, "inner"),
        [ReplaceCause::Property { path: PropertyPath::of("within"), upstream: vec![urn("a")] }]
    );
}

#[test]
fn old_objects_pile_up_under_one_urn_until_they_can_be_deleted() {
    let mut stack = Stack::with([zoned("a", 1)]);
    for zone in [2, 3] {
        stack.up(script([zoned("a", zone)]).throwing()).failed("threw").wrote(&["create a"]);
    }
    assert_eq!(stack.names(), ["a Condemned", "a Condemned", "a"]);
    stack.up([zoned("a", 3)]).did(&["delete a", "delete a"]);
}

#[test]
fn the_program_overrides_the_providers_order_both_ways() {
    let run = |declared: fn(Declaration) -> Declaration| {
        Stack::with([declared(zoned("a", 1))]).up([declared(zoned("a", 2))]).succeeded().writes
    };
    assert_eq!(run(|a| a.set("exclusive", true)), ["delete a", "create a"]);
    assert_eq!(
        run(|a| a.set("exclusive", true).with(|options| options.delete_before_replace = Some(false))),
        ["create a", "delete a"]
    );
    assert_eq!(run(Declaration::delete_first), ["delete a", "create a"]);
}

#[test]
fn a_preview_asks_once_whether_the_replacements_name_is_free() {
    for declared in [std::convert::identity, Declaration::delete_first] {
        let report = Stack::with([declared(zoned("a", 1))]).preview([declared(zoned("a", 2))]).succeeded();
        assert_eq!(report.calls.iter().filter(|call| *call == "reserve a").count(), 1);
    }
}

#[test]
fn a_naming_pattern_without_a_random_part_deletes_first() {
    struct Verbatim;
    impl AutonamingRules for Verbatim {
        fn naming(&self, urn: &Urn, _: &Seed) -> Autonaming {
            Autonaming::Propose(urn.name().into())
        }
        fn repeats_names(&self, _: &Urn) -> bool {
            true
        }
    }
    let mut stack = Stack::new();
    let mut up = |zone| stack.asking(|options| options.autonaming = Some(Arc::new(Verbatim))).up([zoned("a", zone)]);
    up(1).succeeded();
    up(2).did(&["delete a", "create a"]);
    assert_eq!(stack.cloud.ids(), ["home/a"]);
}

#[test]
fn deleting_first_takes_only_the_dependents_that_would_be_replaced() {
    let program = |zone| {
        let bystanders =
            [resource("user").using("link", "a"), resource("ordered").after("a"), resource("child").child_of("a")];
        script(
            [zoned("a", zone).delete_first(), resource("inner").within("a"), resource("innermost").within("inner")]
                .into_iter()
                .chain(bystanders),
        )
    };
    let mut stack = Stack::with(program(1));
    let previewed = stack.preview(program(2)).did(&[]).ops();
    assert_eq!(
        previewed[..4],
        ["delete-replaced innermost", "delete-replaced inner", "delete-replaced a", "create-replacement a"]
    );
    let writes =
        ["delete innermost", "delete inner", "delete a", "create a", "create inner", "update user", "create innermost"];
    let report = stack.up(program(2)).did(&writes);
    assert_eq!(
        causes(&report, "inner"),
        [ReplaceCause::Property { path: PropertyPath::of("within"), upstream: vec![urn("a")] }]
    );
}

#[test]
fn deleting_first_skips_a_dependent_that_this_run_has_moved_away() {
    let mut stack = Stack::with([zoned("a", 1).delete_first(), resource("user").using("zone", "a")]);
    let report = stack.up([
        zoned("a", 2).delete_first().after("user"),
        resource("user").set("zone", stack.entry("a").id.clone().unwrap()),
    ]);
    report.did(&["delete a", "create a"]);
}

#[test]
fn deleting_a_provider_first_takes_its_resources() {
    let program = |region| [provider("p", region).delete_first(), resource("a").served_by("p")];
    Stack::with(program("east")).up(program("west")).did(&["delete a", "create a"]);
}

#[test]
fn deleting_first_takes_along_what_is_deleted_with_the_object() {
    let program = |zone| [zoned("a", zone).delete_first(), resource("inner").deleted_with("a")];
    let mut stack = Stack::with(program(1));
    stack.up(program(2)).did(&["delete a", "create a", "create inner"]);
    assert_eq!(stack.cloud.ids().len(), 2);
}

#[test]
fn a_replacement_that_failed_between_its_halves_is_not_deleted_again() {
    let program = |zone| [zoned("a", zone).delete_first()];
    let mut stack = Stack::with(program(1));
    stack.cloud.fail("a", Mishap::Reject);
    stack.up(program(2)).failed("failed to delete");
    assert_eq!(stack.names(), ["a"]);

    stack.cloud.world().mishaps.insert("a".into(), [Mishap::None, Mishap::Reject].into());
    stack.up(program(2)).failed("failed to create").wrote(&["delete a"]);
    assert_eq!(stack.names(), ["a PendingReplacement"]);
    assert!(!stack.refresh().succeeded().called("read a"));
    assert_eq!(causes(&stack.up(program(2)).did(&["create a"]), "a"), [ReplaceCause::Resumed]);
}

#[test]
fn protection_blocks_a_replacement_only_while_both_sides_have_it() {
    let mut stack = Stack::with([zoned("a", 1).protected(true)]);
    stack.up([zoned("a", 2).protected(true)]).failed("zone: this resource is protected").wrote(&[]);
    stack.up([zoned("a", 2).protected(false)]).did(&["create a", "delete a"]);
    stack.up([zoned("a", 3).protected(true)]).did(&["create a", "delete a"]);
}

#[test]
fn a_protected_dependent_blocks_deleting_first() {
    let program = |zone| [zoned("a", zone).delete_first(), resource("inner").within("a").protected(true)];
    Stack::with(program(1)).up(program(2)).failed("inner first, which is protected").wrote(&[]);
}

#[test]
fn changing_between_component_and_object_replaces() {
    let as_component = || [resource("a").of_kind(RegistrationKind::Component)];
    let mut stack = Stack::with(as_component());
    assert_eq!(causes(&stack.up([resource("a")]).did(&["create a"]), "a"), [ReplaceCause::Kind]);
    stack.up(as_component()).did(&["delete a"]);
    assert_eq!(stack.names(), ["a"]);
}

#[test]
fn replace_on_changes_turns_a_matching_update_into_a_replacement() {
    let declared = |tags: serde_json::Value| {
        [resource("a")
            .set("tags", tags)
            .with(|options| options.replace_on_changes = vec!["tags.tier".parse().unwrap()])]
    };
    let mut stack = Stack::with(declared(serde_json::json!(null)));
    stack.up(declared(serde_json::json!({"owner": 1}))).did(&["update a"]);
    stack.up(declared(serde_json::json!({"owner": 1, "tier": 1}))).did(&["create a", "delete a"]);
}

#[test]
fn taint_the_replace_flag_and_replace_with_each_force_a_replacement() {
    let program = || [resource("a"), resource("follower").replaced_with("a")];
    let both = ["create a", "create follower", "delete follower", "delete a"];
    let mut stack = Stack::with(program());
    let report = stack.asking(|options| options.replace = named(&["a"]).patterns).up(program()).did(&both);
    assert_eq!(
        (causes(&report, "a"), causes(&report, "follower")),
        (vec![ReplaceCause::Requested], vec![ReplaceCause::Follows(urn("a"))])
    );

    stack.edit(|snapshot| {
        _ = purlin_state::edit::taint(snapshot, purlin_state::edit::Selection::These(&[urn("a")]), true).unwrap()
    });
    assert_eq!(causes(&stack.up(program()).did(&both), "a"), [ReplaceCause::Tainted]);
    stack.up(program()).did(&[]);
}

#[test]
fn a_trigger_fires_on_a_change_or_an_unknown_and_never_to_or_from_null() {
    let triggered = |trigger: Value| [resource("a").with(|options| options.replacement_trigger = trigger)];
    let mut stack = Stack::with(triggered(Value::Null));
    stack.up(triggered(1.into())).did(&[]);
    assert_eq!(causes(&stack.preview(triggered(Value::Unknown)), "a"), [ReplaceCause::Trigger]);
    stack.up(triggered(2.into())).did(&["create a", "delete a"]);
    stack.up(triggered(Value::Null)).did(&[]);
}

#[test]
fn going_back_to_a_name_that_is_not_yet_deleted_takes_the_object_back() {
    let mut stack = Stack::with([resource("a").set("name", "first")]);
    stack.up(script([resource("a").set("name", "second")]).throwing()).failed("threw");
    stack.up([resource("a").set("name", "first")]).did(&["delete a"]);
    assert_eq!(stack.cloud.ids(), ["home/first"]);
}

#[test]
fn nothing_is_deleted_first_for_a_replacement_whose_name_is_taken() {
    let program = |name: &str| [resource("a").set("name", name).delete_first(), resource("inner").within("a")];
    let mut stack = Stack::with(program("mine"));
    stack.cloud.plant("home/theirs", serde_json::json!({}));
    stack.preview(program("theirs")).failed("`home/theirs` already exists");
    stack.up(program("theirs")).failed("`home/theirs` already exists").wrote(&[]);

    let retained =
        |zone| [zoned("a", zone).fixed().delete_first().with(|options| options.retain_on_delete = Some(true))];
    Stack::with(retained(1)).up(retained(2)).failed("that `retainOnDelete` keeps");
    Stack::with([zoned("a", 1).fixed()]).preview([zoned("a", 2).fixed()]).failed("set `deleteBeforeReplace`");
}
