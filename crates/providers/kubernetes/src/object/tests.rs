use purlin_model::json::properties;
use purlin_model::{Autonaming, ReplaceOrder, Seed, Value};
use serde_json::{Value as Json, json};

use super::*;
use crate::settings::Settings;

fn urn(token: &str) -> Urn {
    Urn::new("dev", "demo", None, &format!("kubernetes:{token}").parse().unwrap(), "web")
}

fn subject(token: &str) -> Subject {
    Subject::of(&urn(token), &Properties::new()).unwrap()
}

/// `"?"` stands for an unknown value.
fn inputs(json: Json) -> Properties {
    let mut fields = properties(json);
    let unknown = &mut |value: Value| if value.as_str() == Some("?") { Value::Unknown } else { value };
    fields.values_mut().for_each(|field| field.rewrite(unknown));
    fields
}

fn check(token: &str, given: Json, prior: Option<&Properties>, seed: u8) -> Result<Properties> {
    let (inputs, seed) = (&inputs(given), Seed([seed; 32]));
    let request = CheckRequest { inputs, prior, seed, autonaming: Autonaming::Default };
    check::complete(&urn(token), &Subject::of(&urn(token), inputs)?, &request, Some("apps".into()))
}

fn compare(token: &str, old: Json, new: Json) -> Diff {
    let [old, new] = [old, new].map(|mut given| {
        given["metadata"]["name"] = given["metadata"].get("name").cloned().unwrap_or("web".into());
        check(token, given, None, 0).unwrap()
    });
    let outputs = properties(json!({"spec": {"podManagementPolicy": "OrderedReady"}}));
    let prior = Object { id: "apps/web".into(), inputs: old, outputs };
    changes::between(&subject(token), &prior, &new, "apps", &Settings::default())
}

#[test]
fn a_token_gives_the_kind_and_the_role() {
    let of = |token: &str, given: Json| {
        let subject = Subject::of(&urn(token), &properties(given)).unwrap();
        format!("{} {} {:?}", subject.api_version, subject.kind, subject.role)
    };
    assert_eq!(of("core/v1:ServicePatch", json!({})), "v1 Service Patch");
    assert_eq!(of("v1:ConfigMap", json!({})), "v1 ConfigMap Owner");
    assert_eq!(of("a.io/v1:EnvoyPatch", json!({"kind": "EnvoyPatch"})), "a.io/v1 EnvoyPatch Owner");
    assert_eq!(of("a.io/v1:EnvoyPatch", json!({"kind": "Envoy"})), "a.io/v1 Envoy Patch");
    assert_eq!(
        of("apiextensions.k8s.io:CustomResource", json!({"apiVersion": "a.io/v2", "kind": "B"})),
        "a.io/v2 B Owner"
    );
    assert!(Subject::of(&urn("apps:Deployment"), &Properties::new()).is_err());
}

#[test]
fn a_generated_name_is_kept_and_a_given_one_is_not_mistaken_for_it() {
    let name =
        |given, prior, seed| metadata(&check("core/v1:Pod", given, prior, seed).unwrap(), "name").cloned().unwrap();
    let generated = check("core/v1:Pod", json!({}), None, 1).unwrap();
    let given = check("core/v1:Pod", json!({"metadata": {"name": "mine"}}), None, 1).unwrap();
    assert_eq!(name(json!({}), Some(&generated), 2), "web-11111111".into());
    assert_eq!(name(json!({}), Some(&given), 2), "web-22222222".into());
    assert_eq!(name(json!({"metadata": {"generateName": "run-"}}), Some(&generated), 2), "run-22222".into());
    assert_eq!(name(json!({"metadata": "?"}), Some(&generated), 2), Value::Unknown);
}

#[test]
fn inputs_that_name_no_object_are_refused() {
    let faults = [
        ("core/v1:PodPatch", json!({})),
        ("core/v1:Pod", json!({"kind": "Service"})),
        ("core/v1:Pod", json!({"metadata": "web"})),
        ("core/v1:Pod", json!({"metadata": {"name": 7}})),
        ("core/v1:Pod", json!({"metadata": {"name": "a/b"}})),
        ("core/v1:Pod", json!({"metadata": {"namespace": ".."}})),
    ];
    for (token, given) in faults {
        assert!(check(token, given.clone(), None, 0).is_err_and(|error| error.property.is_some()), "{given}");
    }
}

#[test]
fn only_what_cannot_change_in_place_replaces() {
    let pod = |image: &str, command: &str| json!({"spec": {"containers": [{"image": image, "command": [command]}]}});
    let spec = |key: &str, value: Json| json!({"spec": {key: value}});
    let cases = [
        ("apps/v1:Deployment", spec("replicas", json!(1)), spec("replicas", json!(2)), false),
        ("apps/v1:Deployment", spec("selector", json!({"a": "1"})), spec("selector", json!({"a": "2"})), true),
        ("apps/v1:Deployment", spec("selector", json!({"a": "1"})), json!({"spec": "?"}), true),
        ("apps/v1:Deployment", json!({}), json!({"metadata": {"namespace": "other"}}), true),
        ("apps/v1:DeploymentPatch", spec("selector", json!({"a": "1"})), spec("selector", json!({"a": "2"})), false),
        ("apps/v1:StatefulSet", spec("a", json!(1)), spec("podManagementPolicy", json!("OrderedReady")), false),
        ("apps/v1:StatefulSet", spec("a", json!(1)), spec("podManagementPolicy", json!("Parallel")), true),
        ("core/v1:Pod", pod("a", "x"), pod("b", "x"), false),
        ("core/v1:Pod", pod("a", "x"), pod("a", "y"), true),
        ("core/v1:Service", spec("type", json!("NodePort")), json!({"spec": "?"}), false),
        ("core/v1:Service", spec("a", json!(1)), spec("clusterIP", json!("None")), true),
        ("core/v1:PersistentVolumeClaim", spec("resources", json!(1)), spec("resources", json!(2)), false),
        ("core/v1:PersistentVolumeClaim", spec("volumeName", json!("a")), spec("volumeName", json!("b")), true),
        ("core/v1:ConfigMap", json!({"data": {"a": "1"}}), json!({"data": {"a": "?"}}), true),
        (
            "rbac.authorization.k8s.io/v1:RoleBinding",
            json!({"roleRef": {"name": "a"}}),
            json!({"roleRef": {"name": "b"}}),
            true,
        ),
    ];
    for (token, old, new, replaces) in cases {
        let diff = compare(token, old, new.clone());
        assert!(!diff.changes.is_empty() && diff.replaces() == replaces, "{token} {new}: {diff:?}");
    }
}

#[test]
fn the_old_object_goes_first_only_if_it_is_in_the_way() {
    let order = |new| compare("core/v1:ConfigMap", json!({}), new).order;
    assert_eq!(order(json!({"data": {"a": "b"}})), ReplaceOrder::DeleteFirst);
    assert_eq!(order(json!({"metadata": {"name": "other"}})), ReplaceOrder::CreateFirst);
    assert_eq!(order(json!({"metadata": {"namespace": "other"}})), ReplaceOrder::CreateFirst);
}

#[test]
fn a_secret_is_compared_by_content_and_its_keys_stay_hidden() {
    let text = |text: &str| json!({"stringData": {"key": text}});
    assert_eq!(compare("core/v1:Secret", text("a"), json!({"data": {"key": "YQ=="}})).changes, []);
    let diff = compare("core/v1:Secret", text("a"), text("b"));
    assert_eq!((diff.changes[0].path.to_string().as_str(), diff.replaces()), ("stringData", true));

    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "YQ=="});
    let live = json!({"metadata": {"annotations": annotations}, "data": {"key": "YQ=="}});
    let outputs = body::outputs(&subject("core/v1:Secret"), &Properties::new(), live);
    assert!(outputs["data"].is_secret() && !format!("{outputs:?}").contains("YQ=="));
}

#[test]
fn a_refresh_takes_only_what_another_has_changed() {
    let declared = json!({"spec": {"paused": false, "cpu": "0.5", "image": "a", "gone": 1, "args": ["x"],
        "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]}});
    let owned =
        json!({"f:spec": {"f:cpu": {}, "f:env": {r#"k:{"name":"A"}"#: {".": {}, "f:name": {}, "f:value": {}}}}});
    let live = json!({
        "metadata": {"managedFields": [{"manager": "purlin", "operation": "Apply", "fieldsV1": owned}]},
        "spec": {"cpu": "500m", "image": "b", "args": ["x", "y"], "default": 1,
            "env": [{"name": "INJECTED", "value": "0"}, {"name": "A", "value": "1"}]},
    });
    let found = drift::refreshed(&subject("apps/v1:Deployment"), &properties(declared), &live, "purlin");
    let expected =
        json!({"paused": false, "cpu": "0.5", "image": "b", "args": ["x", "y"], "env": [{"name": "A", "value": "1"}]});
    assert_eq!(body::plain(&found["spec"]), expected);
}

#[test]
fn a_respelt_quantity_is_no_drift_even_where_purlin_manages_nothing() {
    let declared = json!({"limits": {"cpu": 0.5, "memory": "1024Mi", "disk": "1G", "pods": "1e3"}, "version": "1.0"});
    let live = json!({"limits": {"cpu": "500m", "memory": "1Gi", "disk": "1Gi", "pods": "1k"}, "version": "1"});
    let found = drift::refreshed(&subject("a.io/v1:Thing"), &properties(declared), &live, "purlin");
    let limits = json!({"cpu": 0.5, "memory": "1024Mi", "disk": "1Gi", "pods": "1e3"});
    assert_eq!((body::plain(&found["limits"]), &found["version"]), (limits, &"1".into()));
}

#[test]
fn a_preview_knows_nothing_that_the_server_allocates() {
    let given = properties(json!({"spec": {"ports": [{"port": 80}, {"port": 81, "nodePort": 30001}]}}));
    let ports = json!([{"port": 80, "nodePort": 30000}, {"port": 81, "nodePort": 30001}]);
    let rehearsed = json!({"metadata": {"name": "web", "uid": "x"}, "spec": {"clusterIP": "10.0.0.1", "ports": ports}, "status": {}});
    let outputs = plan::of_create(&subject("core/v1:Service"), &given, Some(rehearsed));
    let ports = json!([{"port": 80, "nodePort": "?"}, {"port": 81, "nodePort": 30001}]);
    let metadata = json!({"name": "web", "uid": "?", "creationTimestamp": "?", "resourceVersion": "?"});
    assert_eq!(outputs, inputs(json!({"metadata": metadata, "spec": {"clusterIP": "?", "ports": ports}})));
}

#[test]
fn a_slip_in_an_annotation_is_remarked_on() {
    let annotations =
        json!({"pulumi.com/skipawait": "true", "pulumi.com/timeoutSeconds": "5m", "pulumi.com/owner": "x"});
    let read = Annotations::of(&properties(json!({"metadata": {"annotations": annotations}})));
    assert_eq!((read.skip_await, read.timeout, read.remarks.len()), (false, None, 2));
}

#[test]
fn version_1_of_the_record_is_read_and_written() {
    let text = r#"{"version":1,"fieldManager":"purlin","home":{"cluster":"5f0c","server":"https://east.invalid","selectors":7}}"#;
    let outputs = properties(json!({"__purlin": text}));
    let record = Record::of(&outputs).unwrap();
    assert_eq!(Record::new("purlin".into(), record.home).add_to(Properties::new()), outputs);
}
