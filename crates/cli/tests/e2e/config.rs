//! `purlin config`.

use serde_json::json;

use crate::harness::{Lab, PASSPHRASE};

const PROJECT: &str = "\
name: demo
runtime: yaml
config:
  replicas: {type: integer, default: 2}
";

/// A project whose selected stack, `dev`, is a sandbox stack, since its key costs nothing to derive.
fn project() -> Lab {
    let lab = Lab::of_project(PROJECT);
    lab.ok("stack init dev --sandbox");
    lab
}

fn get(lab: &Lab, arguments: &str) -> String {
    lab.ok(format!("config get {arguments}")).stdout
}

#[test]
fn values_are_set_listed_and_removed() {
    let lab = project();
    lab.write("Pulumi.dev.yaml", format!("# Reviewed monthly.\n{}", lab.read("Pulumi.dev.yaml")));
    for arguments in [
        "version 1.20",
        "aws:region=eu-west-1",
        "query=a=b",
        "offset -5",
        "--type float ratio 0.5",
        "--path db.ports[0] 5432",
        "--path db.zone 007",
        "--path --secret db.password hunter2",
        "token --secret -- -hunter2",
    ] {
        lab.ok(format!("config set {arguments}"));
    }
    insta::assert_snapshot!(lab.ok("config").stdout, @r#"
    KEY         VALUE
    aws:region  eu-west-1
    db          {"ports":[5432],"zone":"007","password":"[secret]"}
    offset      -5
    query       a=b
    ratio       0.5
    replicas    2
    token       [secret]
    version     1.20
    "#);
    assert_eq!(
        [get(&lab, "version"), get(&lab, "token"), get(&lab, "--path db.password")],
        ["1.20\n", "-hunter2\n", "hunter2\n"]
    );
    assert!(lab.files_containing("hunter2").is_empty());
    assert!(lab.read("Pulumi.dev.yaml").starts_with("# Reviewed monthly.\n"));

    lab.ok("config rm-all version query offset ratio aws:region");
    lab.ok("config rm --path db.zone");
    lab.ok("config rm version").says("does not set `demo:version`");
    let listed = json!({"demo:db": {"secret": true}, "demo:replicas": {"value": "2", "secret": false}, "demo:token": {"secret": true}});
    assert_eq!(lab.ok("config --json").json(), listed);
    let db = json!({"ports": [5432], "password": "hunter2"});
    let shown = json!({"value": db.to_string(), "objectValue": db, "secret": true});
    assert_eq!(lab.ok("config --json --show-secrets").json()["demo:db"], shown);
    assert_eq!(lab.ok("config get db --json").json(), shown);
}

#[test]
fn a_value_may_come_from_standard_input_or_a_prompt() {
    let lab = project();
    lab.run_with_input("config set --secret pem", "one\ntwo\r\n").succeeded();
    lab.run_with_input("config set --raw text", "one\n").succeeded();
    assert_eq!([get(&lab, "pem"), get(&lab, "text")], ["one\ntwo\n", "one\n\n"]);
    lab.fails("config set empty").says("no value was given for `demo:empty`");

    let mut terminal = lab.terminal("config set --secret typed", 80);
    terminal.expect("Value of demo:typed");
    terminal.send_hidden("hunter2\r");
    assert!(terminal.wait().success());
    assert!(!terminal.transcript().contains("hunter2"));
    assert_eq!(get(&lab, "typed"), "hunter2\n");
}

#[test]
fn declarations_and_likely_secrets_are_respected() {
    let lab = project();
    lab.write("Pulumi.yaml", format!("{PROJECT}  apiKey: {{type: string, secret: true}}\n  login: {{secret: true}}\n"));
    let before = lab.read("Pulumi.dev.yaml");
    lab.fails("config set replicas many").says("`demo:replicas` must be an integer");
    lab.fails("config set --plaintext apiKey hunter2").says("is declared a secret").never_says("hunter2");
    lab.fails("config set --path login.pin 1234").says("is part of a setting that is declared a secret");
    lab.fails("config set dbPassword Xk39dMq0zLp2Vw").says("looks like a secret").never_says("Xk39");
    lab.fails("config set-all --plaintext fine=1 --secret hunter2").says("KEY=VALUE").never_says("hunter2");
    lab.fails("config set-all --plaintext fine=1 --plaintext replicas=x");
    lab.fails("config get replcas").says("configuration key 'replcas' not found").says("did you mean `replicas`?");
    assert_eq!(lab.read("Pulumi.dev.yaml"), before);

    lab.ok("config set apiKey hunter2");
    assert_eq!(lab.ok("config get apiKey -j").json(), json!({"value": "hunter2", "secret": true}));
}

#[test]
fn a_listing_can_be_set_on_another_stack() {
    let lab = project();
    lab.ok(r#"config set-all --path --plaintext 'tags["a=b"]=c' --plaintext on=true --secret key=hunter2"#);
    let listing = lab.ok("config --json --show-secrets");
    assert_eq!(listing.json()["demo:tags"]["objectValue"], json!({"a=b": "c"}));
    lab.ok(["config", "set-all", "--sandbox", "-s", "other", "--json", &listing.stdout]);
    assert_eq!(lab.ok("config -s other --json --show-secrets").json(), listing.json());
    assert!(lab.files_containing("hunter2").is_empty());
}

#[test]
fn secrets_are_copied_under_the_other_key_and_a_wrong_passphrase_changes_nothing() {
    let mut lab = project();
    lab.ok("config set-all --path --secret db.password=hunter2 --plaintext zone=a");
    lab.ok("stack init prod");
    lab.ok("config cp -s dev zone -d prod");
    lab.fails("config get db");
    lab.ok("config cp -s dev -d prod");
    let before = lab.read("Pulumi.prod.yaml");

    lab.ok("stack init rehearsal --sandbox --no-select");
    lab.fails("config cp db -d rehearsal").says("the secret `demo:db` is not copied");
    lab.ok("config cp -d rehearsal").says("the secret `demo:db` is not copied");
    lab.ok("config -s rehearsal").says("zone").never_says("db");

    lab.set_env("PULUMI_CONFIG_PASSPHRASE", "wrong");
    for command in ["config set --secret other x", "config get db", "up --yes"] {
        lab.fails(command).says_once("incorrect passphrase").says("PULUMI_CONFIG_PASSPHRASE").never_says("hunter2");
    }
    assert_eq!(lab.read("Pulumi.prod.yaml"), before);
    assert_eq!(lab.ok("stack export").json()["deployment"]["resources"].as_array().map_or(0, Vec::len), 0);

    lab.unset_env("PULUMI_CONFIG_PASSPHRASE");
    lab.ok("config").says("[secret]");
    lab.fails("config --show-secrets").says("need a passphrase");
    let mut terminal = lab.terminal("config get --path db.password", 80);
    terminal.expect("Passphrase for the stack's secrets");
    terminal.send_hidden(&format!("{PASSPHRASE}\r"));
    terminal.expect("hunter2");
    assert!(terminal.wait().success());
}

#[test]
fn a_relative_passphrase_file_is_found_from_where_the_command_starts() {
    let mut lab = Lab::new().env("PULUMI_CONFIG_PASSPHRASE_FILE", "passphrase.txt");
    lab.unset_env("PULUMI_CONFIG_PASSPHRASE");
    lab.write("passphrase.txt", PASSPHRASE);
    lab.write("Pulumi.yaml", "name: demo\nruntime: yaml\nmain: program\n");
    lab.write("program/Main.yaml", "outputs:\n  key:\n    fn::secret: hunter2\n");
    lab.ok("stack init dev");
    lab.ok("up --skip-preview").says("[secret]");
}

#[test]
fn a_run_sets_config_as_config_set_does_and_checks_the_tags_in_its_preview() {
    let lab = project();
    lab.ok(r#"preview --config-path -c db.zone=007 -c db.note=null -c db.port=5432 -c 'db["a=b"]=c'"#);
    let db = json!({"zone": "007", "note": "null", "port": 5432, "a=b": "c"});
    assert_eq!(lab.ok("config get db --json").json()["objectValue"], db);
    lab.fails("preview -c pulumi:tags=web").says("`pulumi:tags` must be a map");
}

#[test]
fn tags_in_the_config_have_the_limits_of_stack_tag() {
    let lab = project();
    let (name, value) = ("n".repeat(40), "v".repeat(256));
    let set = |tags: serde_json::Value| lab.ok(["config", "set", "pulumi:tags", &tags.to_string()]);
    set(json!({"two words": "x", format!("{name}n"): "x", "long": format!("{value}v")}));
    let warned = lab.ok("up --skip-preview");
    warned
        .says("the tag 'two words' of `pulumi:tags` is left out")
        .says(&format!("'{name}n'"))
        .says("cannot exceed 256 bytes");
    assert_eq!(lab.ok("stack tag ls --json").json(), json!({}));

    let longest = json!({name: value});
    set(longest.clone());
    lab.ok("up --skip-preview");
    assert_eq!(lab.ok("stack tag ls --json").json(), longest);
}

#[test]
fn refresh_restores_the_config_of_the_last_update() {
    let lab = project();
    lab.fails("config refresh").says("has never been updated");
    lab.ok("config set-all --plaintext zone=1.20 --secret key=hunter2");
    lab.ok("up --yes");
    let deployed = lab.ok("config --json --show-secrets").json();
    lab.write("Pulumi.dev.yaml", "config:\n  stray: x\n");
    lab.ok("config refresh");
    assert_eq!(lab.ok("config --json --show-secrets").json(), deployed);
    assert_eq!(lab.read("Pulumi.dev.yaml.bak"), "config:\n  stray: x\n");
}

#[test]
fn refresh_never_restores_secrets_that_the_stacks_key_cannot_open() {
    let lab = Lab::of_project(PROJECT);
    lab.ok("stack init dev");
    lab.ok("config set --secret key hunter2");
    lab.ok("up --skip-preview");
    lab.run_with_input("stack change-secrets-provider passphrase", format!("{PASSPHRASE}\n")).succeeded();
    lab.fails("config refresh --force").says("`demo:key` under a key that the stack no longer uses");
    assert_eq!(get(&lab, "key"), "hunter2\n");
}

#[test]
fn variables_mean_the_same_to_every_command() {
    let mut lab = project().env("PULUMI_PARALLEL", "").env("PULUMI_SKIP_CONFIRMATIONS", "never");
    lab.ok("preview");
    for command in ["up", "stack rm"] {
        lab.fails(command).says("pass `--yes`");
    }
    lab.set_env("PULUMI_SKIP_CONFIRMATIONS", "1");
    lab.ok("stack rm");
}

#[test]
fn files_saved_on_windows_work_from_a_folder_with_any_name() {
    let lab = Lab::new();
    let utf16 = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    lab.write(
        "größe 项目/Pulumi.yml",
        utf16(&format!("{PROJECT}stackConfigDir: env\noutputs:\n  city: ${{city}} ${{v}}\n")),
    );
    lab.write("größe 项目/env/Pulumi.sandbox.json", "\u{feff}{\r\n\t\"config\": {\"city\": \"Zürich\"}\r\n}");
    lab.ok("-C 'größe 项目' config set --sandbox v=1.20");
    lab.ok("-C 'größe 项目' up --sandbox --yes").says("Zürich 1.20");

    lab.write("größe 项目/env/Pulumi.sandbox.json", "{\n\"config\": {},\n\"config\": {}\n}");
    lab.fails("-C 'größe 项目' config --sandbox").says("duplicate key `config`").says("Pulumi.sandbox.json:3:1");
}
