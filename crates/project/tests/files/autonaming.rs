use std::sync::Arc;

use purlin_model::{Autonaming, AutonamingRules, Config, ConfigValue, Mode, Result, RunInfo, Seed, Urn};
use purlin_project::autonaming_rules;
use serde_json::{Value as Json, json};

fn rules(setting: Json) -> Result<Arc<dyn AutonamingRules>> {
    let values = [
        ("pulumi:autonaming", setting.to_string(), false),
        ("demo:site", r#"{"code":"ams"}"#.into(), false),
        ("demo:key", "x".into(), true),
    ];
    autonaming_rules(&RunInfo {
        organization: "organization".into(),
        project: "demo".into(),
        stack: "dev".into(),
        config: Config(values.map(|(key, text, secret)| (key.to_owned(), ConfigValue { text, secret })).into()),
        mode: Mode::Preview,
        parallel: 1,
    })
}

fn urn(token: &str) -> Urn {
    format!("urn:pulumi:dev::demo::{token}::web").parse().unwrap()
}

#[test]
fn the_most_specific_rule_wins() {
    let rules = rules(json!({
        "pattern": "${project}-${stack}-${config.site.code}-${name}",
        "providers": {
            "aws": {"mode": "verbatim", "resources": {"aws:s3/bucket:Bucket": {"mode": "default"}}},
            "gcp": {"resources": {"gcp:a:B": {"mode": "disabled"}}},
        },
    }))
    .unwrap();
    for (token, naming, repeats) in [
        ("gcp:a:Other", Autonaming::Propose("demo-dev-ams-web".into()), true),
        ("gcp:a:B", Autonaming::Disabled, true),
        ("aws:a:B", Autonaming::Enforce("web".into()), true),
        ("aws:s3/bucket:Bucket", Autonaming::Default, false),
    ] {
        assert_eq!((rules.naming(&urn(token), &Seed([0; 32])), rules.repeats_names(&urn(token))), (naming, repeats));
    }
}

#[test]
fn random_parts_follow_from_the_seed_and_differ_from_each_other() {
    let rules =
        rules(json!({"pattern": "${hex(8)} ${hex(8)} ${num(3)} ${string(4)} ${uuid}", "enforce": true})).unwrap();
    let name = |seed| match rules.naming(&urn("a:b:C"), &Seed([seed; 32])) {
        Autonaming::Enforce(name) => name,
        other => panic!("{other:?}"),
    };
    assert_eq!(name(1), name(1));
    assert_ne!(name(1), name(2));
    let name = name(1);
    let parts: Vec<&str> = name.split(' ').collect();
    assert_eq!(parts.iter().map(|part| part.len()).collect::<Vec<_>>(), [8, 8, 3, 4, 36]);
    assert_ne!(parts[0], parts[1]);
    assert!(parts[2].parse::<u32>().is_ok() && !rules.repeats_names(&urn("a:b:C")));
}

#[test]
fn a_setting_that_makes_no_sense_is_refused() {
    for (setting, message) in [
        (json!("verbatim"), "expected a map"),
        (json!({"mode": "exact"}), "unknown variant `exact`"),
        (json!({"patern": "x"}), "unknown field `patern`"),
        (json!({"mode": "default", "pattern": "x"}), "cannot be combined"),
        (json!({"pattern": "${hex(99999999999)}"}), "cannot hold"),
        (json!({"pattern": "${config.absent}"}), "not set"),
        (json!({"pattern": "${config.key}"}), "the secret `key`"),
    ] {
        let error = rules(setting).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}
