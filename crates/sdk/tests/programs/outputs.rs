use purlin_sdk::testing::Mocks;
use purlin_sdk::{
    Archive, Arg, Asset, Context, Error, Json, Map, Output, Result, format_output, json, json_text, list, map,
};

use crate::{THING, failure, thing};

#[test]
fn plain_values_and_outputs_mix_at_any_depth() {
    let stack = Mocks::new().run(|cx| {
        let (a, b) = (thing("a").create(cx), thing("b").create(cx));
        let nested = map! { "ids" => list!["plain", a.id(), &b.id()], "unset" => None::<bool>, "ports" => [80, 443] };
        thing("c").input("nested", list![nested]).input("tags", [("owner", a.id())]).create(cx);
        Ok(())
    });
    let stack = stack.unwrap();
    let nested = json!([{ "ids": ["plain", "a-id", "b-id"], "ports": [80, 443] }]);
    assert_eq!(stack.resource("c").inputs, json!({ "nested": nested, "tags": { "owner": "a-id" } }));
    assert_eq!(stack.resource("c").dependencies, ["a", "b"]);
}

#[test]
fn an_output_with_no_value_is_left_out_and_still_orders_the_resources() {
    let stack = Mocks::new().run(|cx| {
        let absent = |name| thing(name).create(cx).output::<Option<String>>("ip");
        thing("c").input("ip", absent("a")).input("nested", map! { "ip" => absent("b") }).create(cx);
        Ok(())
    });
    let c = stack.unwrap().resource("c").clone();
    assert_eq!((c.inputs, c.dependencies.join(" ")), (json!({ "nested": {} }), "a b".into()));
}

#[test]
fn combinators_keep_secrecy_and_dependencies() {
    let stack = Mocks::new().run(|cx| {
        let (a, b) = (thing("a").create(cx).id(), thing("b").create(cx).id());
        thing("zipped").input("v", a.zip(&b).map(|(a, b)| a + &b)).create(cx);
        thing("all").input("v", Output::all([a.clone(), b.secret()])).create(cx);
        thing("text").input("v", format_output!("{}/{:>3}/{}", a, 7, true)).create(cx);
        thing("document").input("v", json_text(map! { "of" => [b] })).create(cx);
        Ok(())
    });
    let stack = stack.unwrap();
    let seen = |name| (stack.resource(name).inputs["v"].clone(), stack.resource(name).dependencies.join(" "));
    assert_eq!(seen("zipped"), (json!("a-idb-id"), "a b".into()));
    assert_eq!(seen("all"), (json!("[secret]"), "a b".into()));
    assert_eq!(seen("text"), (json!("a-id/  7/true"), "a".into()));
    assert_eq!(seen("document"), (json!(r#"{"of":["b-id"]}"#), "b".into()));
}

#[test]
fn an_unknown_value_skips_closures_and_keeps_its_marks() {
    let stack = Mocks::new().preview().run(|cx| {
        let name = thing("a").create(cx).output::<String>("name");
        let mapped = name.map(|_| -> String { panic!("the value is unknown") });
        thing("b").input("both", list!["known", mapped]).input("hidden", name.secret()).create(cx);
        Ok(())
    });
    let b = stack.unwrap().resource("b").clone();
    assert_eq!(b.inputs, json!({ "both": ["known", "[unknown]"], "hidden": "[secret]" }));
    assert_eq!(b.dependencies, ["a"]);
}

#[test]
fn a_part_of_an_output_has_its_own_secrecy() {
    let stack = Mocks::new().run(|cx| {
        let login = map! { "user" => "ada", "password" => Output::new("hunter2").secret() };
        let login = thing("a").input("login", login).create(cx).output::<Map<String>>("login");
        cx.export("user", login.get("user"));
        cx.export("password", login.get("password"));
        cx.export("size", login.map(|login| login.len()));
        cx.export("hidden user", login.secret().get("user"));
        Ok(())
    });
    let expected = json!({ "user": "ada", "password": "[secret]", "size": "[secret]", "hidden user": "[secret]" });
    assert_eq!(stack.unwrap().outputs, expected);
}

#[test]
fn an_argument_becomes_an_output_for_a_component_to_compute_with() {
    let stack = Mocks::new().run(|cx| {
        cx.export("upper", Output::from(Arg::<String>::new("web")).map(|name| name.to_uppercase()));
        cx.export("second", Output::new(vec![1_i64, 2]).at(1));
        Ok(())
    });
    assert_eq!(stack.unwrap().outputs, json!({ "upper": "WEB", "second": 2 }));
}

#[test]
fn assets_and_archives_are_inputs() {
    let stack = Mocks::new().run(|cx| {
        let site = Archive::of([("index.html", Asset::text("hi")), ("static", Archive::path("static").into())]);
        thing("a").input("code", site).create(cx);
        Ok(())
    });
    let members = stack.unwrap().resource("a").inputs["code"]["assets"].clone();
    assert_eq!((&members["index.html"]["text"], &members["static"]["path"]), (&json!("hi"), &json!("static")));
}

#[test]
fn a_value_that_does_not_fit_is_named_with_its_line_and_never_shown() {
    let fails = |export: fn(&purlin_sdk::Resource) -> Arg<Json>| {
        let mocks = Mocks::new().resource(THING, |_| json!({ "keys": ["hunter2"] }));
        let message = failure(mocks, |cx: &Context| -> Result {
            cx.export("value", export(&thing("a").create(cx)));
            Ok(())
        });
        assert!(message.contains("outputs.rs:") && !message.contains("hunter2"), "{message}");
        message
    };
    let says = |message: String, text: &str| assert!(message.contains(text), "{message}");
    says(
        fails(|a| Arg::new(a.output::<Vec<i64>>("keys").map(|keys| keys.len()))),
        "`keys` of `a` has a string at `[0]`, where the program expects a whole number",
    );
    says(fails(|a| Arg::new(a.output::<Vec<String>>("keys").at(3))), "`keys` of `a` has no item 3: it has 1");
    says(fails(|a| Arg::new(a.output::<Option<String>>("ip").required())), "`ip` of `a` has no value");
    says(fails(|a| Arg::new(format_output!("{}", a.output::<Option<String>>("ip")))), "argument 1 of `format_output!`");
    says(fails(|a| Arg::new(a.id().try_map(|_| Err::<bool, _>(Error::new("no good"))))), "no good");
}
