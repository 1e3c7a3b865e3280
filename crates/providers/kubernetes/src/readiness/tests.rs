use std::sync::Arc;

use serde_json::json;

use super::companions::Companion;
use super::*;
use crate::cluster::Listing;

fn workload(kind: &str, spec: &Json, status: &Json) -> Json {
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": status})
}

fn reason(verdict: Verdict) -> String {
    match verdict {
        Verdict::Ready => "ready".into(),
        Verdict::Waiting(reason) | Verdict::Failed(reason) => reason,
    }
}

#[test]
fn a_deployment_is_ready_only_when_this_rollout_is_done() {
    let with = |observed: u8, [all, updated, available]: [u8; 3], progress: &str| {
        let conditions = json!([{"type": "Available", "status": "True"}, {"type": "Progressing", "reason": progress}]);
        let status = json!({"observedGeneration": observed, "replicas": all, "updatedReplicas": updated,
            "availableReplicas": available, "conditions": conditions});
        reason(judge(&workload("Deployment", &json!({"replicas": 2}), &status)))
    };
    assert_eq!(with(1, [2, 2, 2], "NewReplicaSetAvailable"), "its controller has not seen it yet");
    assert_eq!(with(2, [3, 1, 2], "NewReplicaSetAvailable"), "1 of 2 replicas are up to date");
    assert_eq!(with(2, [2, 2, 1], "ReplicaSetUpdated"), "1 of 2 replicas are available");
    assert_eq!(with(2, [3, 2, 2], "ReplicaSetUpdated"), "old replicas are still running (1)");
    assert_eq!(with(2, [2, 2, 2], "NewReplicaSetAvailable"), "ready");
}

#[test]
fn a_stateful_set_is_held_to_its_update_strategy() {
    let status = json!({"observedGeneration": 2, "replicas": 3, "readyReplicas": 3, "updatedReplicas": 1,
        "currentRevision": "a", "updateRevision": "b"});
    let with = |strategy| {
        reason(judge(&workload("StatefulSet", &json!({"replicas": 3, "updateStrategy": strategy}), &status)))
    };
    assert_eq!(with(json!({})), "1 of 3 replicas are up to date");
    assert_eq!(with(json!({"rollingUpdate": {"partition": 2}})), "ready");
    assert_eq!(with(json!({"type": "OnDelete"})), "ready");
}

#[test]
fn the_small_rules_wait_for_their_status() {
    let cases = [
        ("PersistentVolume", json!({}), "status", json!({"phase": "Available"})),
        ("ReplicationController", json!({}), "status", json!({"availableReplicas": 1})),
        ("ResourceQuota", json!({"hard": {"pods": "1"}}), "status", json!({"hard": {"pods": "1"}})),
        ("Secret", json!({}), "data", json!({"token": "eA=="})),
        ("Service", json!({"type": "LoadBalancer"}), "status", json!({"loadBalancer": {"ingress": [{}]}})),
    ];
    for (kind, spec, key, value) in cases {
        let mut object =
            json!({"apiVersion": "v1", "kind": kind, "type": "kubernetes.io/service-account-token", "spec": spec});
        assert!(matches!(judge(&object), Verdict::Waiting(_)), "{kind}");
        object[key] = value;
        assert_eq!(judge(&object), Verdict::Ready, "{kind}");
    }
}

#[test]
fn a_custom_kind_is_waited_for_only_on_request() {
    let conditions = json!([{"type": "Ready", "status": "False", "reason": "Issuing"}]);
    let object = json!({"apiVersion": "a.io/v1", "kind": "Deployment", "status": {"conditions": conditions}});
    assert_eq!(Goal::OfKind.judge(&object), Verdict::Ready);
    assert_eq!(reason(Goal::Conventional.judge(&object)), "Ready is False: Issuing");
}

#[test]
fn the_pod_with_a_real_fault_explains_its_workload() {
    let pod = |name: &str, app: &str, container: Json| json!({"metadata": {"name": name, "labels": {"app": app}}, "status": {"phase": "Pending", "containerStatuses": [container]}});
    let crashing = json!({"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}});
    let pods = [
        pod("other", "db", crashing.clone()),
        pod("starting", "web", json!({"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}})),
        pod("broken", "web", crashing),
    ];
    let expression = json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["db"]}]});
    for selector in [json!({"matchLabels": {"app": "web"}}), json!({"app": "web"}), expression] {
        let (_, trouble) = troubled_pod(&json!({"spec": {"selector": selector}}), &pods).unwrap();
        assert_eq!(
            trouble,
            "pod broken: container `main` is in CrashLoopBackOff, and last exited with code 137 (OOMKilled)"
        );
    }
    assert!(troubled_pod(&json!({}), &pods).is_none());
}

#[test]
fn a_service_waits_for_unready_addresses_and_an_ingress_only_warns_of_a_missing_service() {
    let listing = |object: Json| Listing::Current([("web".to_owned(), Arc::new(object))].into());
    let service = json!({"metadata": {"name": "web"}});
    let with =
        |endpoints| reason(Companion::Endpoints.judge(&service, Verdict::Ready, &listing(endpoints), Duration::ZERO));
    assert_eq!(with(json!({})), "ready");
    assert_eq!(
        with(json!({"subsets": [{"addresses": [{}], "notReadyAddresses": [{}]}]})),
        "1 of 2 endpoints are ready"
    );

    let (ingress, services) = (json!({"spec": {"defaultBackend": {"service": {"name": "api"}}}}), listing(json!({})));
    let after = |seconds| Companion::Backends.judge(&ingress, Verdict::Ready, &services, Duration::from_secs(seconds));
    assert!(after(1) != Verdict::Ready && after(60) == Verdict::Ready);
    assert!(Companion::Backends.remark(&ingress, &services).unwrap().contains("`api`"));
}

#[test]
fn wait_for_takes_what_kubectl_takes() {
    let object = json!({
        "metadata": {"generation": 2, "labels": {"a.io/b-c": "x"}},
        "status": {"phase": "Running", "count": 2, "conditions": [
            {"type": "Ready", "status": "True"}, {"type": "Old", "status": "True", "observedGeneration": 1},
        ]},
    });
    let is_met = |text: &str| Goal::Expected(Expectation::parse_all(text).unwrap()).judge(&object) == Verdict::Ready;
    let met = [
        "condition=ready",
        "jsonpath={.status.phase}=Running",
        "jsonpath='{.status.count}'=2",
        r"jsonpath={.metadata.labels.a\.io/b-c}",
        r#"jsonpath={.status.conditions[?(@.type=="Ready")].status}=True"#,
        "jsonpath={..conditions[0].type}=Ready",
        r#"["condition=Ready", "jsonpath={.status}"]"#,
    ];
    met.iter().for_each(|text| assert!(is_met(text), "{text}"));
    let unmet =
        ["condition=Ready=False", "condition=Old", "jsonpath={.status.ip}", r#"["condition=Ready", "condition=X"]"#];
    unmet.iter().for_each(|text| assert!(!is_met(text), "{text}"));
    for text in ["", "Ready", "condition=", "jsonpath=.a", "jsonpath={.a[}", "jsonpath={.a}b", "[1]"] {
        assert!(Expectation::parse_all(text).is_err(), "{text}");
    }
}

#[test]
fn a_watch_that_is_behind_does_not_undo_a_write() {
    let at = |version: &str| json!({"metadata": {"resourceVersion": version}});
    assert!(wait::supersedes(&at("10"), &at("9")) && !wait::supersedes(&at("9"), &at("10")));
}
