//! What the stand-in does next about one object. Pure, but for the time.

use serde_json::{Value, json};

pub(super) const NODE: &str = "sandbox";
const NODE_ADDRESS: &str = "10.240.0.4";

/// Keeps what is not ready yet from becoming so. Its value is the reason that a pod's containers give.
const HOLD: &str = "purlin.sandbox/hold";
/// Makes a pod that runs to completion fail, with this message.
const FAIL: &str = "purlin.sandbox/fail";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Node,
    Namespace,
    Pod,
    Service,
    Ingress,
    Claim,
    Volume,
}

impl Kind {
    pub(super) const ALL: [Self; 7] =
        [Self::Node, Self::Namespace, Self::Pod, Self::Service, Self::Ingress, Self::Claim, Self::Volume];

    /// The path of its objects in `namespace`, or of them all if that is empty.
    pub(super) fn collection(self, namespace: &str) -> String {
        let (api, plural) = match self {
            Self::Node => ("/api/v1", "nodes"),
            Self::Namespace => ("/api/v1", "namespaces"),
            Self::Pod => ("/api/v1", "pods"),
            Self::Service => ("/api/v1", "services"),
            Self::Ingress => ("/apis/networking.k8s.io/v1", "ingresses"),
            Self::Claim => ("/api/v1", "persistentvolumeclaims"),
            Self::Volume => ("/api/v1", "persistentvolumes"),
        };
        if namespace.is_empty() { format!("{api}/{plural}") } else { format!("{api}/namespaces/{namespace}/{plural}") }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Write {
    /// Puts a pod on the node.
    Bind,
    /// Merges this into the status.
    Status(Value),
    /// Deletes a pod with no grace period.
    Remove,
    /// Lets a namespace go.
    Finalize,
}

pub(super) fn node() -> Value {
    let room = json!({"cpu": "64", "memory": "256Gi", "pods": "1000"});
    let labels = json!({"kubernetes.io/hostname": NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
    json!({
        "metadata": {"name": NODE, "labels": labels},
        "status": {
            "addresses": [{"type": "InternalIP", "address": NODE_ADDRESS}],
            "allocatable": room,
            "capacity": room,
            "conditions": [condition("Ready", true)],
        },
    })
}

/// `around` is the object's namespace, then the node. The nearest annotation counts, and `false` cancels those further out.
pub(super) fn next(kind: Kind, object: &Value, around: [&Value; 2]) -> Option<Write> {
    let annotation = |name: &str| {
        let nearest = [object].into_iter().chain(around).find_map(|one| one["metadata"]["annotations"][name].as_str());
        nearest.filter(|value| *value != "false")
    };
    let is_pending = text(object, "/status/phase") == "Pending";
    let lacks_address = object["status"]["loadBalancer"]["ingress"].is_null();
    let status = match kind {
        Kind::Pod => return pod(object, annotation(HOLD), annotation(FAIL)),
        Kind::Namespace => return waits_only_for_discovery(object).then_some(Write::Finalize),
        _ if annotation(HOLD).is_some() => return None,
        Kind::Service if lacks_address && text(object, "/spec/type") == "LoadBalancer" => load_balancer(object),
        Kind::Ingress if lacks_address => load_balancer(object),
        Kind::Claim if is_pending => {
            let spec = &object["spec"];
            json!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec["resources"]["requests"]})
        }
        Kind::Volume if is_pending => json!({"phase": "Available"}),
        _ => return None,
    };
    Some(Write::Status(status))
}

fn pod(pod: &Value, hold: Option<&str>, fail: Option<&str>) -> Option<Write> {
    if !pod["metadata"]["deletionTimestamp"].is_null() {
        return (pod["metadata"]["deletionGracePeriodSeconds"] != 0).then_some(Write::Remove);
    }
    if text(pod, "/status/phase") != "Pending" || !items(pod, "/spec/schedulingGates").is_empty() {
        return None;
    }
    if text(pod, "/spec/nodeName").is_empty() {
        return Some(Write::Bind);
    }
    let ended = |code: u8, reason: &str, message: Option<&str>| {
        let (started, finished) = (now(), now());
        json!({"terminated": {
            "exitCode": code, "reason": reason, "message": message, "startedAt": started, "finishedAt": finished,
        }})
    };
    let (phase, state) = match (hold, text(pod, "/spec/restartPolicy"), fail) {
        (Some(reason), ..) => {
            let state = json!({"waiting": {"reason": reason, "message": format!("held by the annotation {HOLD}")}});
            let shown = items(pod, "/status/containerStatuses").first().map(|status| &status["state"]["waiting"]);
            if shown.is_some_and(|shown| text(shown, "/reason") == reason) {
                return None;
            }
            ("Pending", state)
        }
        (None, "Always", _) => ("Running", json!({"running": {"startedAt": now()}})),
        (None, _, None) => ("Succeeded", ended(0, "Completed", None)),
        (None, _, Some(message)) => ("Failed", ended(1, "Error", Some(message))),
    };
    Some(Write::Status(pod_status(pod, phase, &state)))
}

fn pod_status(pod: &Value, phase: &str, state: &Value) -> Value {
    let ready = phase == "Running";
    let containers = items(pod, "/spec/containers").iter().map(|container| {
        json!({
            "name": container["name"], "image": container["image"], "imageID": "",
            "ready": ready, "started": ready, "restartCount": 0, "state": state,
        })
    });
    let gates = items(pod, "/spec/readinessGates").iter().map(|gate| text(gate, "/conditionType"));
    let passed = ["PodScheduled", "Initialized"].map(|name| condition(name, true));
    let readiness = ["ContainersReady", "Ready"].into_iter().chain(gates).map(|name| condition(name, ready));
    let address = address("10.244", pod);
    json!({
        "phase": phase,
        "conditions": Value::from_iter(passed.into_iter().chain(readiness)),
        "containerStatuses": Value::from_iter(containers),
        "hostIP": NODE_ADDRESS,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": now(),
    })
}

/// An address that is set aside for benchmarks, and a name that never resolves.
fn load_balancer(object: &Value) -> Value {
    let hostname = format!("{}.sandbox.invalid", text(object, "/metadata/uid"));
    json!({"loadBalancer": {"ingress": [{"ip": address("198.18", object), "hostname": hostname}]}})
}

/// An aggregated API has no server here, which would keep every deleted namespace from going.
fn waits_only_for_discovery(namespace: &Value) -> bool {
    let is = |name: &str, status: &str| {
        items(namespace, "/status/conditions").iter().any(|found| found["type"] == name && found["status"] == status)
    };
    !items(namespace, "/spec/finalizers").is_empty()
        && is("NamespaceDeletionDiscoveryFailure", "True")
        && is("NamespaceDeletionContentFailure", "False")
        && is("NamespaceContentRemaining", "False")
}

/// An address in a /16 that follows from the object's uid.
fn address(network: &str, object: &Value) -> String {
    let uid = uuid::Uuid::parse_str(text(object, "/metadata/uid")).unwrap_or_default();
    let [high, low, ..] = uid.into_bytes();
    format!("{network}.{high}.{}", low.clamp(1, 254))
}

fn condition(name: &str, holds: bool) -> Value {
    json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now()})
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

pub(super) fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn items<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
