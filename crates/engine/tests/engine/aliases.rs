//! Resources under new names.

use purlin_model::*;

use crate::kit::*;

#[test]
fn an_alias_keeps_the_object_and_every_reference_follows() {
    let mut stack = Stack::with([resource("old"), resource("user").within("old").child_of("old")]);
    let id = stack.entry("old").id.clone();
    stack.up(script([resource("new").formerly("old")]).throwing()).failed("threw").wrote(&[]);
    let user = stack.entry("user");
    assert_eq!(stack.entry("new").id, id);
    assert_eq!((&user.parent, &user.property_dependencies["within"]), (&Some(urn("new")), &vec![urn("new")]));
}

#[test]
fn a_resources_own_urn_comes_before_its_aliases() {
    let mut stack = Stack::with([resource("a"), resource("b")]);
    stack.up([resource("a").formerly("b")]).did(&["delete b"]);
}

#[test]
fn two_resources_cannot_share_a_urn_or_an_old_entry() {
    let mut stack = Stack::with([resource("old")]);
    stack.preview([resource("old"), resource("old")]).failed("two resources have the URN");
    stack.preview([resource("a").formerly("old"), resource("b").formerly("old")]).failed("claim the state of");
    stack.preview([resource("a").formerly("old"), resource("old").after("a")]).failed("claim the state of");
    stack.preview([resource("old"), resource("a").formerly("old").after("old")]).failed("claim the state of");
}

#[test]
fn children_follow_their_parents_name_and_type() {
    let mut stack = Stack::with([
        component("web"),
        resource("web-disk").child_of("web"),
        resource("web-disk-copy").child_of("web-disk"),
        resource("log").child_of("web"),
    ]);
    let earlier =
        AliasSpec { name: Some("web".into()), token: "test:index:Group".parse().ok(), ..AliasSpec::default() };
    let report = stack.up([
        component("site").of_type("test:index:Site").with(|options| options.aliases.push(Alias::Spec(earlier))),
        resource("site-disk").child_of("site"),
        resource("site-disk-copy").child_of("site-disk"),
        resource("audit").child_of("site").formerly("log"),
    ]);
    assert!(report.did(&[]).ops().is_empty());
}

#[test]
fn a_resource_can_move_under_a_component() {
    let mut stack = Stack::with([resource("a")]);
    let unparented = Alias::Spec(AliasSpec { parent: AliasParent::None, ..AliasSpec::default() });
    stack
        .up([component("group"), resource("a").child_of("group").with(|options| options.aliases.push(unparented))])
        .did(&[]);
    assert_eq!(stack.entry("a").urn.qualified_type(), "test:index:Group$test:index:Named");
}

#[test]
fn a_renamed_provider_keeps_its_resources() {
    let mut stack = Stack::with([provider("old", "east"), resource("a").served_by("old")]);
    let report = stack.up([provider("new", "east").formerly("old"), resource("a").served_by("new")]);
    assert!(report.did(&[]).ops().is_empty());
}
