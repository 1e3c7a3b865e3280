//! Transforms, hooks and approval.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_engine::{Approval, Operation};
use purlin_model::*;

use crate::kit::*;

/// Appends its mark to the input `trail`.
#[derive(Debug)]
struct Mark(&'static str);

#[async_trait]
impl Transform for Mark {
    async fn apply(&self, mut registration: Registration) -> Result<Registration> {
        let trail = registration.inputs.get("trail").and_then(Value::as_str).unwrap_or_default();
        registration.inputs.insert("trail".into(), format!("{trail}{}", self.0).into());
        Ok(registration)
    }
}

/// Writes its name among the cloud's writes, and fails if that is `broken`.
struct Note(Cloud, String);

#[async_trait]
impl Hook for Note {
    fn runs_in_preview(&self) -> bool {
        self.1 == "eager"
    }

    async fn call(&self, call: HookCall) -> Result<()> {
        let has_id = call.new.or(call.old).unwrap().id.is_some();
        self.0.world().writes.push(format!("{}{}", self.1, if has_id { " with id" } else { "" }));
        if self.1 == "broken" { Err(Diagnostic::error("no")) } else { Ok(()) }
    }
}

fn hooked(declared: Declaration, hooks: &[(HookPoint, &str)]) -> Declaration {
    declared
        .with(|options| options.hooks = hooks.iter().map(|(point, name)| (*point, vec![(*name).to_owned()])).collect())
}

fn with_hooks(stack: &Stack, program: impl Into<Script>) -> Script {
    let cloud = stack.cloud.clone();
    program.into().first(move |registrar| {
        for name in ["before", "after", "eager", "broken"] {
            registrar.add_hook(name, Arc::new(Note(cloud.clone(), name.into()))).unwrap();
        }
    })
}

#[test]
fn transforms_run_from_the_resource_outwards_and_once() {
    let marked = |declared: Declaration, mark| declared.with(|options| options.transforms.push(Arc::new(Mark(mark))));
    let remote = marked(component("remote").of_kind(RegistrationKind::RemoteComponent), "r");
    let program = script([marked(component("group"), "p"), marked(resource("a").child_of("group"), "o"), remote]);
    let stack = Stack::with(program.first(|registrar| registrar.add_transform(Arc::new(Mark("s")))));
    assert_eq!(stack.entry("a").inputs["trail"], "ops".into());
    assert_eq!(
        stack.entry("remote-part").inputs["trail"],
        "rsrs".into(),
        "once for the component, and once for the child"
    );
}

#[test]
fn hooks_run_around_each_kind_of_step() {
    use HookPoint::*;
    let all = [
        (BeforeCreate, "before"),
        (AfterCreate, "after"),
        (BeforeUpdate, "eager"),
        (AfterUpdate, "after"),
        (BeforeDelete, "before"),
        (AfterDelete, "after"),
    ];
    let mut stack = Stack::new();
    let program = |stack: &Stack, size: i32| with_hooks(stack, [hooked(resource("a").set("size", size), &all)]);
    stack.preview(program(&stack, 1)).did(&[]);
    stack.up(program(&stack, 1)).did(&["before", "create a", "after with id"]);
    stack.preview(program(&stack, 2)).did(&["eager"]);
    stack.up(program(&stack, 2)).did(&["eager", "update a", "after with id"]);

    stack.destroy().failed("the hook `before` is not registered").wrote(&[]);
    let destroy = Operation::Destroy(Some(Arc::new(program(&stack, 3))));
    stack.run(Mode::Apply, destroy).did(&["before with id", "delete a", "after with id"]);
}

#[test]
fn a_failed_before_hook_stops_the_step_and_a_failed_after_hook_does_not_lose_it() {
    let mut stack = Stack::new();
    let program = |stack: &Stack, point| with_hooks(stack, [hooked(resource("a"), &[(point, "broken")])]);
    stack.up(program(&stack, HookPoint::BeforeCreate)).failed("the hook `broken` failed").wrote(&["broken"]);
    stack
        .up(program(&stack, HookPoint::AfterCreate))
        .failed("the hook `broken` failed")
        .wrote(&["create a", "broken with id"]);
    assert_eq!(stack.names(), ["a"]);
}

#[test]
fn a_components_after_hook_waits_for_its_outputs() {
    let mut stack = Stack::new();
    let program = with_hooks(
        &stack,
        [hooked(component("group"), &[(HookPoint::AfterCreate, "after")]), resource("a").child_of("group")],
    );
    let program = program.then(async |registrar, answers| {
        Ok(registrar.register_outputs(&answers["group"].urn, Properties::new()).await?)
    });
    stack.up(program).did(&["create a", "after"]);
}

#[test]
fn a_refused_delete_stops_all_that_go_with_it() {
    struct Keep(&'static str);
    #[async_trait]
    impl Approval for Keep {
        async fn approve(&self, step: &Step) -> Result<()> {
            if step.urn.name() == self.0 { Err(Diagnostic::error("not in the plan")) } else { Ok(()) }
        }
    }
    let mut stack = Stack::with([resource("a"), resource("b").within("a")]);
    stack.asking(|options| options.approval = Some(Arc::new(Keep("a")))).destroy().failed("not in the plan").wrote(&[]);
}
