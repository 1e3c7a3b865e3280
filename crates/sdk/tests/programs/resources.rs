use purlin_sdk::testing::Mocks;
use purlin_sdk::{Context, Json, Options, Output, Provider, Resource, Result, call, declare, json};

use crate::{THING, failure, thing};

struct TestProvider(Resource);

impl AsRef<Resource> for TestProvider {
    fn as_ref(&self) -> &Resource {
        &self.0
    }
}

impl Provider for TestProvider {
    const PACKAGE: &'static str = "test";
}

#[test]
fn a_long_chain_of_resources_that_nothing_uses_is_registered() {
    let stack = Mocks::new().run(|cx| {
        _ = (0..5000)
            .fold(Output::new(String::new()), |last, n| thing(&format!("r{n}")).input("after", last).create(cx).id());
        Ok(())
    });
    assert_eq!(stack.unwrap().resource("r4999").inputs["after"], "r4998-id");
}

#[test]
fn a_component_is_a_parent_and_stands_for_its_children() {
    let stack = Mocks::new().run(|cx| {
        let site = cx.component("acme:web:Site", "site", Options::new().protect(true), |cx| {
            cx.component("acme:web:Part", "part", Options::new(), |cx| thing("deep").create(cx));
            cx.export("inner", 1);
            thing("page").create(cx)
        });
        thing("after").with(Options::new().depends_on(&site)).create(cx);
        cx.export("page", site.id());
        Ok(())
    });
    let stack = stack.unwrap();
    assert!(stack.resource("site").protect);
    assert_eq!(stack.resource("deep").parent.as_deref(), Some("part"));
    assert_eq!(stack.resource("after").parent, None);
    assert_eq!(stack.resource("after").dependencies, ["deep", "page"]);
    assert_eq!(stack.outputs, json!({ "page": "page-id" }));
}

#[test]
fn a_provider_gets_its_settings_as_text_and_serves_only_its_package() {
    let provider = |cx: &Context| {
        TestProvider(declare("pulumi:providers:test", "east").input("retries", 3).input("zones", ["a"]).create(cx))
    };
    let stack = Mocks::new().run(|cx| {
        thing("a").with(Options::new().provider(&provider(cx))).create(cx);
        Ok(())
    });
    let stack = stack.unwrap();
    assert_eq!(stack.resource("east").inputs, json!({ "retries": "3", "zones": r#"["a"]"# }));
    assert_eq!(stack.resource("a").provider.as_deref(), Some("east"));
    let message = failure(Mocks::new(), |cx| {
        declare("other:index:Thing", "a").with(Options::new().provider(&provider(cx))).create(cx);
        Ok(())
    });
    assert!(message.ends_with("a `test` provider cannot manage `other:index:Thing`"), "{message}");
}

#[test]
fn a_function_waits_for_its_arguments_and_passes_on_their_marks() {
    fn program(cx: &Context) -> Result {
        let id = thing("a").create(cx).id();
        let echo = |value| call("test:index:echo").input("value", value).invoke::<Json>(cx);
        thing("b").input("open", echo(id.clone())).input("hidden", echo(id.secret())).create(cx);
        Ok(())
    }
    let stack = Mocks::new().function("test:index:echo", Json::clone).run(program).unwrap();
    assert_eq!(stack.resource("b").inputs, json!({ "open": { "value": "a-id" }, "hidden": "[secret]" }));
    assert_eq!(stack.resource("b").dependencies, ["a"]);
    // With no mock, a call that was sent would fail.
    assert_eq!(Mocks::new().preview().run(program).unwrap().resource("b").inputs["open"], "[unknown]");
    assert!(failure(Mocks::new(), program).contains("the function `test:index:echo` has no mock"));
}

#[test]
fn deferred_resources_are_declared_or_else_the_preview_says_so() {
    fn program(cx: &Context) -> Result {
        let zones = thing("region").create(cx).output::<Vec<String>>("zones");
        let made =
            cx.defer(&zones, |cx, zones| Ok(zones.iter().map(|zone| thing(zone).create(cx).id()).collect::<Vec<_>>()));
        cx.export("ids", made);
        Ok(())
    }
    let stack = Mocks::new().resource(THING, |_| json!({ "zones": ["x", "y"] })).run(program).unwrap();
    assert_eq!((stack.outputs, stack.warnings), (json!({ "ids": ["x-id", "y-id"] }), Vec::new()));
    let preview = Mocks::new().preview().run(program).unwrap();
    assert_eq!((preview.resources.len(), &preview.outputs), (1, &json!({ "ids": "[unknown]" })));
    assert!(preview.warnings[0].contains("resources.rs:") && preview.warnings[0].contains("leaves out what `defer`"));
}

#[test]
fn a_resource_inside_an_output_can_be_followed() {
    let stack = Mocks::new().run(|cx| {
        let inner = thing("inner").input("size", 3).create(cx);
        let outer = declare("test:index:Group", "outer").input("member", &inner).construct(cx);
        let member = outer.output::<Option<Resource>>("member");
        thing("user").input("size", member.output::<i64>("size")).input("id", member.id()).create(cx);
        cx.export("absent", outer.output::<Option<Resource>>("other").output::<Option<i64>>("size"));
        Ok(())
    });
    let stack = stack.unwrap();
    assert_eq!(stack.resource("user").inputs, json!({ "size": 3, "id": "inner-id" }));
    assert_eq!(stack.outputs, json!({}));
}

#[test]
fn a_stack_reference_reads_outputs_and_names_a_missing_one() {
    let mocks = || Mocks::new().stack("network/prod", json!({ "vpc": "v1" }));
    let stack = mocks().run(|cx| {
        let network = cx.stack_reference("network/prod");
        cx.export("vpc", network.output::<String>("vpc"));
        cx.export("nat", network.optional_output::<String>("nat").map(|nat| nat.is_some()));
        Ok(())
    });
    assert_eq!(stack.unwrap().outputs, json!({ "vpc": "v1", "nat": false }));
    let message = failure(mocks(), |cx| {
        cx.export("nat", cx.stack_reference("network/prod").output::<String>("nat"));
        Ok(())
    });
    assert!(message.ends_with("the output `nat` of stack `network/prod` has no value"), "{message}");
}

#[test]
fn a_program_that_fails_outright_declares_nothing() {
    let mocks = Mocks::new().resource(THING, |_| panic!("nothing should be registered"));
    let message = failure(mocks, |cx| {
        thing("a").create(cx);
        "many".parse::<u8>()?;
        Ok(())
    });
    assert!(message.contains("resources.rs:") && message.ends_with("invalid digit found in string"), "{message}");
}

#[test]
fn misuse_is_refused_by_name() {
    let refused = |program: fn(&Context), text: &str| {
        let message = failure(Mocks::new(), |cx| {
            program(cx);
            Ok(())
        });
        assert!(message.contains(text) && message.contains("resources.rs:"), "{message}");
    };
    refused(|cx| [1, 2].into_iter().for_each(|n| cx.export("n", n)), "`n` is exported twice");
    refused(|cx| _ = thing("a").with(Options::new().ignore_changes("tags[")).create(cx), "tags[");
    refused(
        |cx| _ = call("a:b:c").with(Options::new().protect(true)).invoke::<Json>(cx),
        "a function takes no options",
    );
}
