use purlin_sdk::testing::Mocks;
use purlin_sdk::{Secret, json};
use serde::Deserialize;

use crate::failure;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Tier {
    Free,
}

#[derive(Debug, Deserialize)]
struct Settings {
    zip_code: String,
    node_count: Option<u32>,
    tier: Option<Tier>,
    #[serde(default)]
    zones: Vec<String>,
    pin: Option<Secret<u32>>,
}

fn located() -> Mocks {
    Mocks::new().config("zipCode", "01234")
}

fn refusal(mocks: Mocks) -> String {
    failure(mocks, |cx| cx.config::<Settings>().map(drop))
}

#[test]
fn each_key_is_read_as_its_fields_type() {
    let mocks = located().config("node_count", "3").config("tier", "free").config("zones", r#"["a"]"#);
    let stack = mocks.secret_config("pin", "4711").secret_config("unused", "x").config("aws:region", "r").run(|cx| {
        let settings: Settings = cx.config()?;
        assert!(!format!("{settings:?}").contains("4711"));
        assert_eq!((settings.zip_code.as_str(), settings.node_count), ("01234", Some(3)));
        assert_eq!((settings.tier, settings.zones), (Some(Tier::Free), vec!["a".to_owned()]));
        cx.export("pin", settings.pin);
        Ok(())
    });
    assert_eq!(stack.unwrap().outputs, json!({ "pin": "[secret]" }));
}

#[test]
fn a_missing_key_comes_with_its_command() {
    let message = refusal(Mocks::new());
    assert!(message.contains("the config key `project:zipCode` is not set"), "{message}");
    assert!(message.contains("purlin config set zipCode VALUE") && message.contains("config.rs:"), "{message}");
}

#[test]
fn a_wrong_value_names_its_key_and_a_secret_one_is_not_quoted() {
    let message = refusal(located().config("nodeCount", "many"));
    assert!(message.contains("`project:nodeCount`: invalid type: string \"many\", expected u32"), "{message}");
    let message = refusal(located().secret_config("pin", "hunter2"));
    assert!(message.contains("`project:pin`") && !message.contains("hunter2"), "{message}");
}

#[test]
fn a_secret_cannot_be_read_as_a_plain_value() {
    let message = refusal(Mocks::new().secret_config("zipCode", "hunter2"));
    assert!(message.contains("`project:zipCode` is secret") && !message.contains("hunter2"), "{message}");
}
