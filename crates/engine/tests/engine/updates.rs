//! Creating, keeping and updating.

use purlin_model::*;
use serde_json::json;

use crate::kit::*;

#[test]
fn resources_are_created_in_dependency_order_and_then_left_alone() {
    let program = || [resource("c").within("b"), resource("b").within("a"), resource("a")];
    let mut stack = Stack::new();
    assert_eq!(stack.preview(program()).did(&[]).ops(), ["create a", "create b", "create c"]);
    assert!(stack.state().resources.is_empty());
    stack.up(program()).did(&["create a", "create b", "create c"]);
    assert_eq!(stack.names(), ["a", "b", "c"]);
    assert!(stack.up(program()).did(&[]).ops().is_empty());
}

#[test]
fn independent_steps_run_at_once_up_to_the_limit() {
    let mut stack = Stack::new();
    stack.parallel = 4;
    stack.up(script((0..20).map(|n| resource(&n.to_string())))).succeeded();
    assert_eq!(stack.cloud.world().most_in_flight, 4);
    stack.destroy().succeeded();
    assert_eq!(stack.cloud.world().most_in_flight, 4);
}

#[test]
fn state_keeps_checked_inputs_and_a_generated_name_stays() {
    let mut stack = Stack::with([resource("a").set("size", 1)]);
    let name = stack.entry("a").inputs["name"].clone();
    let report = stack.up([resource("a").set("size", 2)]).did(&["update a"]);
    assert_eq!(stack.entry("a").inputs["name"], name);
    let size = PropertyChange { path: PropertyPath::of("size"), kind: ChangeKind::Update, replaces: false };
    assert_eq!(report.step(Op::Update, "a").changes, [size]);
}

#[test]
fn a_previewed_create_has_no_id_or_outputs_and_a_previewed_update_keeps_them() {
    let mut stack = Stack::with([resource("old").fixed()]);
    let program = script([resource("old").fixed().set("size", 2), resource("new")]).then(async |_, answers| {
        let (old, new) = (&answers["old"], &answers["new"]);
        assert_eq!((&new.id, new.outputs.len(), new.certainty), (&None, 0, Certainty::Planned));
        assert_eq!((old.id.as_deref(), &old.outputs["address"]), (Some("home/old"), &"home/old.invalid".into()));
        Ok(())
    });
    stack.preview(program).did(&[]);
}

#[test]
fn an_unknown_input_never_reaches_a_provider_in_an_update() {
    let report = Stack::new().up([resource("a").set("size", vec![Value::Unknown])]).failed("unknown").wrote(&[]);
    assert!(!report.called("check a"));
}

#[test]
fn ignored_changes_keep_the_old_value() {
    let declared = |size: i32, tags| {
        let ignored = ["size", "tags.owner"].map(|path| path.parse().unwrap());
        resource("a").set("size", size).set("tags", tags).with(|options| options.ignore_changes = ignored.into())
    };
    let mut stack = Stack::with([declared(1, json!({"owner": "x"}))]);
    stack.up([declared(2, json!({"owner": "y"}))]).did(&[]);
    stack.up([declared(2, json!({"owner": "y", "tier": 1}))]).did(&["update a"]);
    assert_eq!(stack.entry("a").inputs["tags"], json!({"owner": "x", "tier": 1}).into());

    let report = stack.up([declared(2, json!(null))]).did(&["update a"]);
    assert!(report.said(Severity::Info)[0].contains("cannot ignore changes to `tags.owner`"));
}

#[test]
fn a_value_that_only_becomes_secret_is_no_change_and_is_sealed_in_the_checkpoint() {
    let mut stack = Stack::with([resource("a").set("key", "hunter2")]);
    stack.up([resource("a").set("key", Value::from("hunter2").secret())]).did(&[]);
    assert!(stack.entry("a").inputs["key"].is_secret() && stack.entry("a").outputs["key"].is_secret());
    assert!(!String::from_utf8_lossy(&stack.store.contents()[".pulumi/stacks/app/dev.json"]).contains("hunter2"));
}

#[test]
fn an_output_that_repeats_a_secret_input_is_secret() {
    let declared = resource("a").set("key", Value::from("hunter22").secret()).set("url", "db://me:hunter22@host");
    let mut stack = Stack::new();
    for size in [1, 2] {
        stack.up([declared.clone().set("size", size)]).succeeded();
        assert!(stack.entry("a").outputs["url"].is_secret() && !stack.entry("a").outputs["address"].is_secret());
    }
}

#[test]
fn additional_secret_outputs_hold_through_a_refresh_and_leave_out_the_id() {
    let mut stack = Stack::new();
    let declared =
        resource("a").with(|options| options.additional_secret_outputs = vec!["address".into(), "id".into()]);
    let report = stack.up([declared.set("nested", Value::object([("key", Value::from("hunter2").secret())]))]);
    assert_eq!(report.succeeded().said(Severity::Warning), ["a resource's `id` cannot be made secret"]);
    stack.refresh().succeeded();
    let entry = stack.entry("a");
    assert!(entry.outputs["address"].is_secret() && entry.outputs["nested"].get("key").unwrap().is_secret());
    assert!(!stack.store.contents().values().any(|bytes| String::from_utf8_lossy(bytes).contains("hunter2")));
}

#[test]
fn an_unchanged_resource_still_takes_new_options_and_references() {
    let mut stack = Stack::with([resource("a"), resource("b")]);
    let timeout = Some(std::time::Duration::from_secs(90));
    stack
        .up([
            resource("a").after("b").protected(true).with(|options| options.custom_timeouts.delete = timeout),
            resource("b"),
        ])
        .did(&[]);
    let entry = stack.entry("a");
    assert_eq!((entry.protect, entry.custom_timeouts.delete, &entry.dependencies), (true, timeout, &vec![urn("b")]));
    assert_eq!(stack.names(), ["b", "a"]);
}

#[test]
fn options_are_inherited_only_when_unset() {
    let parent = component("group").protected(true).with(|options| options.retain_on_delete = Some(true));
    let stack =
        Stack::with([parent, resource("unset").child_of("group"), resource("off").child_of("group").protected(false)]);
    assert!(stack.entry("unset").protect && stack.entry("unset").retain_on_delete);
    assert!(!stack.entry("off").protect && stack.entry("off").retain_on_delete);

    let holder = resource("inner").deleted_with("outer").served_by("east");
    let stack = Stack::with([
        provider("east", "east"),
        resource("outer").served_by("east"),
        holder,
        resource("child").fixed().child_of("inner"),
    ]);
    assert_eq!(
        (stack.entry("child").deleted_with.clone(), stack.entry("child").id.as_deref()),
        (Some(urn("outer")), Some("east/child"))
    );
}

#[test]
fn without_property_dependencies_every_input_depends_on_everything() {
    let stack = Stack::with(script([resource("a")]).then(async |registrar, _| {
        let mut bare = resource("b").set("size", 1).registration;
        bare.options.depends_on.push(urn("a"));
        Ok(registrar.register(bare).await.map(drop)?)
    }));
    assert_eq!(stack.entry("b").property_dependencies["size"], [urn("a")]);
}

#[test]
fn an_edited_asset_is_an_update() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let program = || [resource("a").set("code", Asset::from(AssetSource::Path(file.path().to_str().unwrap().into())))];
    let mut stack = Stack::with(program());
    stack.up(program()).did(&[]);
    std::fs::write(file.path(), "edited").unwrap();
    stack.up(program()).did(&["update a"]);
}

#[test]
fn a_refresh_takes_in_edits_and_drops_what_is_gone() {
    let program = || {
        [
            resource("edited").fixed().set("size", 1),
            resource("gone").fixed(),
            resource("user").after("gone").child_of("gone"),
            component("group"),
        ]
    };
    let mut stack = Stack::with(program());
    stack.cloud.plant("home/edited", json!({"size": 5}));
    stack.cloud.world().objects.remove("home/gone");
    let report = stack.refresh().did(&[]);
    assert_eq!(report.step(Op::Refresh, "edited").changes[0].path, PropertyPath::of("size"));
    assert!(report.step(Op::Refresh, "gone").new.is_none() && report.step(Op::Refresh, "user").changes.is_empty());
    assert_eq!(report.calls.len(), 3, "components and providers are not read");
    assert!(
        stack.entry("user").dependencies.is_empty() && stack.entry("user").parent.as_ref().unwrap().is_root_stack()
    );
    stack.up(program()).did(&["update edited", "create gone"]);
}

#[test]
fn an_update_can_refresh_first() {
    let program = || [resource("a").fixed().set("size", 1)];
    let mut stack = Stack::with(program());
    stack.cloud.plant("home/a", json!({"size": 5}));
    stack.up(program()).did(&[]);
    stack.asking(|options| options.refresh_first = true).up(program()).did(&["update a"]);
}

#[test]
fn one_unreadable_object_does_not_stop_a_refresh_of_the_others() {
    let mut stack = Stack::with([resource("a").fixed(), resource("b").fixed()]);
    stack.cloud.plant("home/a", json!({"unreadable": true}));
    stack.cloud.plant("home/b", json!({"size": 5}));
    stack.refresh().failed("access denied");
    assert_eq!(stack.entry("b").inputs["size"], 5.into());
}

#[test]
fn a_preview_says_whether_the_update_needs_the_key() {
    let mut stack = Stack::with([resource("a")]);
    assert!(stack.preview([resource("a"), resource("b")]).needs_key);
    assert!(stack.preview([resource("a").set("size", 2)]).needs_key);
    assert!(!stack.preview([resource("a")]).needs_key);
    assert!(!stack.run(Mode::Preview, purlin_engine::Operation::Destroy(None)).succeeded().needs_key);
}
