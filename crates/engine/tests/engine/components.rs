//! Components, local and remote, and the stack's own outputs.

use purlin_model::*;

use crate::kit::*;

fn exporting(outputs: Properties) -> Script {
    script([]).then(move |registrar, answers| {
        let outputs = outputs.clone();
        async move {
            assert!(answers["stack"].outputs.is_empty(), "a local component's registration has no outputs");
            Ok(registrar.register_outputs(&answers["stack"].urn, outputs).await?)
        }
    })
}

#[test]
fn stack_outputs_stay_until_the_program_gives_new_ones() {
    let first = Properties::from([("url".into(), "here".into()), ("key".into(), Value::from("hunter2").secret())]);
    let mut stack = Stack::with(exporting(first.clone()));
    stack.up(script([]).throwing()).failed("threw");
    assert_eq!(stack.state().outputs(), Some(&first));

    stack.up(exporting([("url".into(), Value::Unknown)].into())).succeeded();
    assert_eq!(stack.state().outputs(), Some(&[("url".into(), "here".into())].into()));
}

#[test]
fn depending_on_a_component_is_depending_on_its_objects() {
    let program = [
        component("group"),
        resource("part").child_of("group"),
        resource("gate").after("part"),
        resource("user").after("group").after("gate"),
    ];
    let stack = Stack::with(program);
    assert!(stack.entry("user").dependencies.contains(&stack.entry("part").urn));
}

#[test]
fn a_remote_component_gets_outputs_at_any_depth_and_its_children_show_in_preview() {
    let program = || {
        [
            resource("base"),
            component("remote").of_kind(RegistrationKind::RemoteComponent).within("base").protected(true),
        ]
    };
    let mut stack = Stack::new();
    assert_eq!(stack.preview(program()).succeeded().ops(), ["create base", "create remote", "create remote-part"]);
    stack.up(program()).did(&["create base", "create remote-part"]);
    let part = stack.entry("remote-part");
    assert_eq!((part.protect, &part.property_dependencies["within"]), (true, &vec![urn("base")]));
    assert_eq!(stack.entry("remote").outputs["address"], part.outputs["address"]);
    assert!(stack.up(program()).did(&[]).ops().is_empty());
}

#[test]
fn a_resource_reference_can_be_looked_up() {
    Stack::with(script([resource("a").fixed()]).then(async |registrar, _| {
        let arguments = [("urn".into(), urn("a").as_str().into())].into();
        let found = registrar.invoke(Invocation::new("pulumi:pulumi:getResource".parse()?, arguments)).await?.unwrap();
        assert_eq!((&found["id"], found["state"].get("name")), (&"home/a".into(), Some(&"a".into())));
        Ok(())
    }));
}
