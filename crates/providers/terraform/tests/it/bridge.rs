//! `random` and `tls` through the traits that the engine uses.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use purlin_model::json::properties;
use purlin_model::{
    Autonaming, CheckRequest, Diff, Events, Mode, Object, PRIVATE_STATE_KEY, PackageSpec, Properties, Provider,
    ReadPurpose, Reservation, Result, Seed, StepContext, UpdateRequest, Urn, Value, WriteError,
};
use purlin_terraform::install::{Release, Source};
use purlin_terraform::{Bridge, Settings};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

const RANDOM_ID: &str = "random:index/randomId:RandomId";
const RANDOM_STRING: &str = "random:index/randomString:RandomString";
const PRIVATE_KEY: &str = "tls:index/privateKey:PrivateKey";

struct Rig {
    home: TempDir,
    provider: Arc<dyn Provider>,
}

fn context(token: &str) -> StepContext {
    StepContext::new(Urn::new("dev", "demo", None, &token.parse().unwrap(), "thing"), Mode::Apply, Events::discard())
}

fn settings(home: &TempDir, patience: u64) -> Settings {
    let (source, cache) = (Source::Mirror(home.path().into()), home.path().join("cache"));
    Settings { source, cache, patience: Duration::from_secs(patience), log: None, create_tags: true }
}

impl Rig {
    async fn new(package: &'static str) -> Self {
        Self::with_patience(package, 120).await
    }

    /// The real provider, behind a script that notes its process id.
    async fn with_patience(package: &'static str, patience: u64) -> Self {
        let home = tempfile::tempdir().unwrap();
        let version = if package == "tls" { "4.3.0" } else { "3.9.0" };
        let real = Source::Mirror(crate::mirror()).binary(Release::hashicorp(package, version)).await.unwrap();
        let script = home.path().join(real.strip_prefix(crate::mirror()).unwrap());
        fs::create_dir_all(script.parent().unwrap()).unwrap();
        // Written by another process: a descriptor that a concurrent fork inherited would make the script "busy".
        let text = format!("#!/bin/sh\necho $$ >{}/pid\nexec {}\n", home.path().display(), real.display());
        let mut write = std::process::Command::new("sh");
        assert!(write.args(["-c", "printf %s \"$1\" >\"$0\""]).arg(&script).arg(text).status().unwrap().success());
        fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();

        let package = Bridge::new(settings(&home, patience)).package(&PackageSpec::named(package), None).unwrap();
        let context = context("pulumi:providers:test");
        let config = package.check_config(&context, None, properties(json!({"version": "4.0.0"}))).await.unwrap();
        Self { provider: package.configure(&context, &config).await.unwrap(), home }
    }

    fn signal(&self, signal: Signal) {
        let pid = fs::read_to_string(self.home.path().join("pid")).unwrap().trim().parse().unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
    }

    async fn check(&self, token: &str, inputs: &Properties) -> Result<Properties> {
        let request = CheckRequest { inputs, prior: None, seed: Seed([0; 32]), autonaming: Autonaming::Default };
        self.provider.check(&context(token), request).await
    }

    async fn create(&self, token: &str, inputs: Properties) -> Object {
        let inputs = self.check(token, &inputs).await.unwrap();
        let created = self.provider.create(&context(token), &inputs, None).await.unwrap();
        Object { id: created.id, inputs, outputs: created.outputs }
    }

    async fn diff(&self, token: &str, prior: &Object, inputs: &Properties) -> Vec<String> {
        let request = UpdateRequest { prior, inputs, ignore_changes: &[] };
        let Diff { changes, .. } = self.provider.diff(&context(token), request).await.unwrap();
        changes
            .iter()
            .map(|change| format!("{:?} {}{}", change.kind, change.path, if change.replaces { "!" } else { "" }))
            .collect()
    }

    /// A create that keeps the provider busy for minutes.
    async fn slow_create(&self, timeout: Option<Duration>) -> WriteError {
        let inputs = properties(json!({"algorithm": "RSA", "rsaBits": 32768}));
        self.provider.create(&StepContext { timeout, ..context(PRIVATE_KEY) }, &inputs, None).await.unwrap_err()
    }

    /// Returns once calls that were started before it are at work.
    async fn quick_creates(&self) {
        for _ in 0..3 {
            self.create(PRIVATE_KEY, properties(json!({"algorithm": "ED25519"}))).await;
        }
    }
}

#[tokio::test]
async fn a_random_id_goes_through_its_whole_life() {
    let rig = Rig::new("random").await;
    let (context, provider) = (context(RANDOM_ID), &rig.provider);
    let inputs = properties(json!({"byteLength": 4, "keepers": {"a": "1", "b": 2}}));
    assert_eq!(provider.plan_create(&context, &inputs).await.unwrap(), Properties::new());
    assert_eq!(provider.reserve(&context, &inputs).await.unwrap(), Reservation::Repeatable);

    let object = rig.create(RANDOM_ID, inputs.clone()).await;
    assert_eq!(object.outputs["hex"].as_str().unwrap().len(), 8);
    assert_eq!(object.outputs["b64Url"], object.id.as_str().into());
    assert!(!object.outputs.values().any(Value::contains_secret));
    assert_eq!(rig.diff(RANDOM_ID, &object, &inputs).await, [""; 0]);
    assert_eq!(provider.read(&context, &object, ReadPurpose::Refresh).await.unwrap().as_ref(), Some(&object));

    let mut changed = properties(json!({"byteLength": 4, "keepers": {"a": "other", "b": 2}}));
    assert_eq!(rig.diff(RANDOM_ID, &object, &changed).await, ["Update keepers.a!"]);
    let ignore_changes = &["keepers.a".parse().unwrap()];
    let ignoring = UpdateRequest { prior: &object, inputs: &changed, ignore_changes };
    assert_eq!(provider.diff(&context, ignoring).await.unwrap().changes, []);
    changed.extend([("keepers".into(), inputs["keepers"].clone()), ("byteLength".into(), Value::Unknown)]);
    assert_eq!(rig.diff(RANDOM_ID, &object, &changed).await, ["Update byteLength!"]);

    let wanted = Object { id: object.id.clone(), ..Object::default() };
    let imported = provider.read(&context, &wanted, ReadPurpose::Import).await.unwrap().unwrap();
    assert_eq!(
        (&imported.inputs, &imported.outputs["hex"]),
        (&properties(json!({"byteLength": 4})), &object.outputs["hex"])
    );
    provider.delete(&context, &object).await.unwrap();
}

#[tokio::test]
async fn every_wrong_input_is_named() {
    let rig = Rig::new("random").await;
    let problems = async |token, inputs: Json| {
        let error = rig.check(token, &properties(inputs)).await.unwrap_err();
        error.flatten().iter().map(|problem| problem.to_string().replace('\n', " / ")).collect::<Vec<_>>()
    };
    assert_eq!(
        problems(RANDOM_ID, json!({"bytLength": 4, "hex": "aa", "keepers": {"a": []}})).await,
        [
            "bytLength: there is no input named `bytLength` / help: did you mean `byteLength`?",
            "hex: there is no input named `hex` / help: it is an output; remove it",
            "byteLength: the required input `byteLength` is missing",
            "keepers.a: expected a string, found a list",
        ]
    );
    assert!(problems(RANDOM_STRING, json!({"length": 0})).await[0].starts_with("length: Invalid Attribute Value"));
    let unknown_type = &problems("random:index/randomPat:RandomPat", json!({})).await[0];
    assert!(unknown_type.contains("did you mean `random:index/randomPet:RandomPet`"), "{unknown_type}");
    assert!(unknown_type.contains("purlin:providers.random plugin"), "{unknown_type}");
}

#[test]
fn a_newer_major_sdk_is_refused() {
    let bridge = Bridge::new(settings(&tempfile::tempdir().unwrap(), 1));
    let spec = |version: &str| PackageSpec { version: Some(version.into()), ..PackageSpec::named("aws") };
    assert!(bridge.package(&spec("6.66.0"), None).is_ok() && bridge.package(&spec("7.51.1"), None).is_ok());
    assert!(bridge.package(&spec("8.0.0"), None).err().unwrap().message.contains("8.0.0"));
}

#[tokio::test]
async fn state_of_format_1_from_an_older_provider_is_upgraded() {
    let rig = Rig::new("random").await;
    let inputs = properties(json!({"length": 4}));
    let outputs = [(PRIVATE_STATE_KEY.into(), include_str!("../fixtures/v1-state.json").into())].into();
    let prior = Object { id: "aB3$".into(), inputs: inputs.clone(), outputs };
    assert_eq!(rig.diff(RANDOM_STRING, &prior, &inputs).await, [""; 0]);
    let request = UpdateRequest { prior: &prior, inputs: &inputs, ignore_changes: &[] };
    let outputs = rig.provider.update(&context(RANDOM_STRING), request).await.unwrap();
    assert_eq!((&outputs["result"], &outputs["numeric"]), (&"aB3$".into(), &true.into()));
}

#[tokio::test]
async fn secrets_stay_secret_and_flattened_blocks_round_trip() {
    const CERTIFICATE: &str = "tls:index/selfSignedCert:SelfSignedCert";
    let rig = Rig::new("tls").await;
    let key = rig.create(PRIVATE_KEY, properties(json!({"algorithm": "ED25519"}))).await;
    assert!(key.outputs["privateKeyPem"].is_secret() && key.outputs[PRIVATE_STATE_KEY].is_secret());
    assert!(!key.outputs["publicKeyPem"].is_secret());

    let subject = json!({"commonName": "example.com", "streetAddresses": ["1 High St"]});
    let mut inputs = properties(json!({"subject": subject, "validityPeriodHours": 12, "allowedUses": ["server_auth"]}));
    inputs.insert("privateKeyPem".into(), key.outputs["privateKeyPem"].unmarked().clone());
    let certificate = rig.create(CERTIFICATE, inputs).await;
    assert!(certificate.inputs["privateKeyPem"].is_secret());
    assert_eq!(certificate.outputs["subject"], subject.into());

    let mut inputs = certificate.inputs.clone();
    inputs.insert("earlyRenewalHours".into(), 1.into());
    assert_eq!(rig.diff(CERTIFICATE, &certificate, &inputs).await, ["Add earlyRenewalHours"]);
    let request = UpdateRequest { prior: &certificate, inputs: &inputs, ignore_changes: &[] };
    let planned = rig.provider.plan_update(&context(CERTIFICATE), request).await.unwrap();
    let updated = rig.provider.update(&context(CERTIFICATE), request).await.unwrap();
    assert_eq!([&planned["certPem"], &updated["certPem"]], [&certificate.outputs["certPem"]; 2]);

    let arguments = [("content".into(), certificate.outputs["certPem"].clone())].into();
    let parsed =
        rig.provider.invoke(&"tls:index/getCertificate:getCertificate".parse().unwrap(), &arguments).await.unwrap();
    let subject = parsed["certificates"].as_array().unwrap()[0].get("subject").unwrap();
    assert!(subject.as_str().unwrap().contains("CN=example.com"));

    let error =
        rig.check(PRIVATE_KEY, &[("algorithm".into(), Value::from("hunter2").secret())].into()).await.unwrap_err();
    assert!(error.to_string().contains("[secret]") && !error.to_string().contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other_and_a_crash_leaves_it_uncertain() {
    let rig = Rig::new("tls").await;
    let crash = async {
        rig.quick_creates().await;
        rig.signal(Signal::KILL);
    };
    let (WriteError::Uncertain(error), ()) = tokio::join!(rig.slow_create(None), crash) else {
        panic!("it is certain")
    };
    assert_eq!(error.message, "terraform-provider-tls was killed by signal 9 during ApplyResourceChange");
    let error = rig.check(PRIVATE_KEY, &properties(json!({"algorithm": "RSA"}))).await.unwrap_err();
    assert!(error.message.contains("was killed by signal 9"), "{error}");
}

#[tokio::test]
async fn a_frozen_provider_is_killed() {
    let rig = Rig::with_patience("tls", 10).await;
    let freeze = async {
        rig.quick_creates().await;
        rig.signal(Signal::STOP);
    };
    let (WriteError::Uncertain(error), ()) = tokio::join!(rig.slow_create(None), freeze) else {
        panic!("it is certain")
    };
    assert_eq!(
        error.message,
        "terraform-provider-tls stopped answering for 10 s and was killed during ApplyResourceChange"
    );
}

#[tokio::test]
async fn a_call_ends_at_the_programs_time_limit() {
    let error = Rig::new("tls").await.slow_create(Some(Duration::from_secs(1))).await;
    assert!(matches!(&error, WriteError::Uncertain(error) if error.message.contains("limit of 1 s")), "{error:?}");
}
