//! Objects that were there before: reads, imports, and names that are taken.

use purlin_engine::{Import, Operation};
use purlin_model::*;
use serde_json::json;

use crate::kit::*;

fn with_foreign_object() -> Stack {
    let stack = Stack::new();
    stack.cloud.plant("home/theirs", json!({"zone": 1, "size": 1}));
    stack
}

fn importing(name: &str, id: &str) -> Declaration {
    resource(name).set("zone", 1).set("size", 1).with(|options| options.import = Some(id.into()))
}

#[test]
fn a_create_never_takes_an_object_over() {
    let mut stack = with_foreign_object();
    stack.preview([resource("theirs").fixed()]).failed("`home/theirs` already exists");
    stack.up([resource("theirs").fixed()]).failed("`home/theirs` already exists").wrote(&[]);
    assert!(stack.names().is_empty() && stack.state().pending.is_empty());

    stack.up([resource("old").set("name", "mine")]).succeeded();
    stack.preview([resource("new").set("name", "mine")]).failed("give it the alias `old`");
    stack.up([resource("new").set("name", "mine")]).failed("give it the alias `old`").wrote(&[]);
}

#[test]
fn two_resources_of_one_run_cannot_take_the_same_name() {
    let report = Stack::new().up([
        provider("p", "home"),
        resource("a").set("name", "one"),
        resource("b").set("name", "one").served_by("p"),
    ]);
    assert!(report.failed("would be the same object").writes.len() <= 1);
}

#[test]
fn a_read_runs_in_preview_unless_its_id_is_unknown() {
    let report = with_foreign_object()
        .preview([resource("seen").reading("home/theirs"), resource("later").reading(Value::Unknown)]);
    assert_eq!(report.succeeded().calls, ["read seen"]);
    Stack::new().up([resource("seen").reading("home/none")]).failed("there is no object with the id `home/none`");
}

#[test]
fn reading_an_owned_object_gives_it_up_and_reading_another_deletes_it() {
    let mut stack = with_foreign_object();
    stack.up([resource("a").fixed(), resource("b").fixed()]).succeeded();
    let report = stack.up([resource("a").reading("home/a"), resource("b").reading("home/theirs")]).did(&["delete b"]);
    assert!(report.ops().contains(&"read-replacement b".to_owned()));
    stack.destroy().did(&[]);
    assert_eq!(stack.cloud.ids(), ["home/a", "home/theirs"]);
}

#[test]
fn declaring_what_was_only_read_creates_a_new_object() {
    let mut stack = with_foreign_object();
    stack.up([resource("a").reading("home/theirs")]).succeeded();
    assert_eq!(stack.up([resource("a")]).did(&["create a"]).ops(), ["create-replacement a", "discard-replaced a"]);
}

#[test]
fn an_import_happens_once_and_may_update_but_not_replace() {
    let mut stack = with_foreign_object();
    stack.up([importing("a", "home/theirs").set("zone", 2)]).failed("zone: this input differs").wrote(&[]);
    assert!(stack.names().is_empty());
    assert_eq!(
        stack.up([importing("a", "home/theirs").set("size", 2)]).did(&["update a"]).ops(),
        ["import a", "update a"]
    );
    assert!(stack.up([importing("a", "home/theirs").set("size", 2)]).did(&[]).ops().is_empty());
    stack.up([importing("a", "home/theirs").set("zone", 2)]).failed("has the `import` option").wrote(&[]);
}

#[test]
fn the_saved_import_id_counts_before_the_id() {
    let mut stack = with_foreign_object();
    stack.up([importing("a", "home/theirs")]).succeeded();
    stack.edit(|snapshot| {
        std::sync::Arc::make_mut(snapshot.resources.last_mut().unwrap()).import_id = Some("THEIRS".into())
    });
    assert!(stack.up([importing("a", "THEIRS")]).did(&[]).ops().is_empty());
}

#[test]
fn importing_another_object_replaces_the_one_in_state() {
    let mut stack = with_foreign_object();
    stack.up([resource("a")]).succeeded();
    assert_eq!(
        stack.up([importing("a", "home/theirs")]).did(&["delete a"]).ops(),
        ["import-replacement a", "delete-replaced a"]
    );
}

#[test]
fn the_import_operation_adds_objects_and_touches_nothing_else() {
    let import = |name: &str| {
        let (token, id) = (urn(name).token(), "home/theirs".to_owned());
        Operation::Import(vec![Import {
            token,
            name: name.into(),
            id,
            parent: None,
            provider: None,
            package: None,
            protect: true,
        }])
    };
    let mut stack = with_foreign_object();
    stack.up([resource("mine")]).succeeded();
    stack.run(Mode::Apply, import("mine")).failed("has this resource already");
    assert_eq!(stack.run(Mode::Apply, import("found")).did(&[]).ops(), ["import found"]);
    assert_eq!(
        (stack.entry("found").protect, stack.entry("found").provider.clone()),
        (true, stack.entry("mine").provider.clone())
    );
    assert!(stack.up([resource("mine"), resource("found").set("zone", 1).set("size", 1)]).did(&[]).ops().is_empty());

    let mut empty = with_foreign_object();
    empty.run(Mode::Apply, import("found")).succeeded();
    assert_eq!(empty.state().resources.len(), 3, "the stack, a provider and the object");
}

#[test]
fn a_stack_reference_gives_outputs_and_names_the_secret_ones() {
    let mut stack = Stack::new();
    let outputs = Properties::from([("url".into(), "here".into()), ("key".into(), Value::from("hunter2").secret())]);
    stack.others.0.insert("network".into(), StackOutputs::Known(outputs.clone()));
    stack.others.0.insert("later".into(), StackOutputs::Unknown);
    let reference = |name: &str| resource(name).of_type(TypeToken::STACK_REFERENCE).set("name", name).reading(name);

    stack.up([reference("network")]).succeeded();
    assert_eq!(stack.entry("network").outputs["outputs"], outputs.into());
    assert_eq!(stack.entry("network").outputs["secretOutputNames"], ["key"].into_iter().collect());
    let report = stack.preview([reference("later")]).succeeded();
    assert_eq!(report.step(Op::Read, "later").new.as_ref().unwrap().outputs["outputs"], Value::Unknown);
    stack.preview([reference("absent")]).failed("no stack named absent");
}

#[test]
fn a_stash_keeps_its_first_input() {
    let stash = |input: i32| [resource("s").of_type("pulumi:index:Stash").set("input", input)];
    let mut stack = Stack::with(stash(1));
    stack.up(stash(2)).succeeded();
    assert_eq!(stack.entry("s").outputs, json::properties(json!({"input": 2, "output": 1})));
}
