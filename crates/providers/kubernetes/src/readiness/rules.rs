//! What an object's own status says of its readiness.

use serde_json::Value as Json;

use super::{Verdict, account, condition, condition_at, text};
use crate::cluster::lasting_group;
use crate::manifest::{group_kind, items};

/// An object whose kind has no rule is ready.
pub(crate) fn judge(object: &Json) -> Verdict {
    of_kind(object).unwrap_or(Verdict::Ready)
}

pub(super) fn of_kind(object: &Json) -> Option<Verdict> {
    let (group, kind) = group_kind(object);
    let (spec, status) = (&object["spec"], &object["status"]);
    let phase = text(&status["phase"]);
    let missing = match (lasting_group(group, kind), kind) {
        ("batch", "Job") => return Some(job(object)),
        ("", "Pod") => return Some(pod(object)),
        ("apps", "Deployment") => unobserved(object).or_else(|| deployment(object)),
        ("apps", "StatefulSet") => unobserved(object).or_else(|| stateful_set(spec, status)),
        ("apps", "DaemonSet") => unobserved(object).or_else(|| daemon_set(spec, status)),
        ("", "ReplicationController") => {
            unobserved(object).or_else(|| short(&status["availableReplicas"], replicas(spec), "replicas are available"))
        }
        ("", "Service") if spec["type"] != "LoadBalancer" => None,
        ("", "Service") | ("networking.k8s.io", "Ingress") => items(&status["loadBalancer"]["ingress"])
            .next()
            .is_none()
            .then(|| "no load balancer has given it an address".into()),
        ("", "PersistentVolumeClaim") => (phase != "Bound").then(|| "no volume is bound to it".into()),
        ("", "PersistentVolume") => {
            (!matches!(phase, "Available" | "Bound")).then(|| format!("the volume is {phase}, not Available"))
        }
        ("", "ResourceQuota") => (status["hard"] != spec["hard"]).then(|| "the quota is not enforced yet".into()),
        ("", "Secret") if object["type"] == "kubernetes.io/service-account-token" => {
            object["data"]["token"].is_null().then(|| "no token has been issued".into())
        }
        _ => return None,
    };
    Some(missing.map_or(Verdict::Ready, Verdict::Waiting))
}

/// The conditions that most controllers use.
pub(super) fn conventional(object: &Json) -> Verdict {
    if object["status"]["observedGeneration"].is_number()
        && let Some(reason) = unobserved(object)
    {
        return Verdict::Waiting(reason);
    }
    let pending = condition_at(object, "Stalled", "True")
        .or(condition_at(object, "Reconciling", "True"))
        .or(condition(object, "Ready").filter(|ready| ready["status"] != "True"));
    pending.map_or(Verdict::Ready, |pending| {
        let said = format!("{} is {}: {}", text(&pending["type"]), text(&pending["status"]), account(pending));
        Verdict::Waiting(said.trim_end_matches([':', ' ']).to_owned())
    })
}

fn count(value: &Json) -> i64 {
    value.as_i64().unwrap_or_default()
}

fn replicas(spec: &Json) -> i64 {
    spec["replicas"].as_i64().unwrap_or(1)
}

fn short(have: &Json, want: i64, what: &str) -> Option<String> {
    (count(have) < want).then(|| format!("{} of {want} {what}", count(have)))
}

fn surplus(status: &Json, want: i64) -> Option<String> {
    let extra = count(&status["replicas"]) - want;
    (extra > 0).then(|| format!("old replicas are still running ({extra})"))
}

/// Until the controller has seen a change, the status is about what came before.
fn unobserved(object: &Json) -> Option<String> {
    (count(&object["status"]["observedGeneration"]) < count(&object["metadata"]["generation"]))
        .then(|| "its controller has not seen it yet".into())
}

fn deployment(object: &Json) -> Option<String> {
    let (spec, status) = (&object["spec"], &object["status"]);
    if spec["paused"] == true {
        return None;
    }
    let is_rolled_out =
        condition(object, "Progressing").is_none_or(|progress| progress["reason"] == "NewReplicaSetAvailable");
    let is_available = is_rolled_out && condition_at(object, "Available", "True").is_some();
    let unavailable = || short(&status["availableReplicas"], replicas(spec), "replicas are available");
    let missing = short(&status["updatedReplicas"], replicas(spec), "replicas are up to date")
        .or_else(|| unavailable().filter(|_| !is_available))
        .or_else(|| surplus(status, count(&status["updatedReplicas"])))
        .or_else(|| (!is_available).then(|| "the rollout has not finished".into()))?;
    let obstacle = condition_at(object, "ReplicaFailure", "True").or(condition_at(object, "Progressing", "False"));
    Some(obstacle.map_or_else(|| missing.clone(), |obstacle| format!("{missing} ({})", account(obstacle))))
}

fn stateful_set(spec: &Json, status: &Json) -> Option<String> {
    let (want, strategy) = (replicas(spec), &spec["updateStrategy"]);
    let outdated = || match count(&strategy["rollingUpdate"]["partition"]) {
        _ if strategy["type"] == "OnDelete" => None,
        0 => short(&status["updatedReplicas"], want, "replicas are up to date").or_else(|| {
            (status["currentRevision"] != status["updateRevision"]).then(|| "the rollout has not finished".into())
        }),
        kept => short(&status["updatedReplicas"], want - kept, "replicas are up to date"),
    };
    short(&status["readyReplicas"], want, "replicas are ready").or_else(|| surplus(status, want)).or_else(outdated)
}

fn daemon_set(spec: &Json, status: &Json) -> Option<String> {
    let want = count(&status["desiredNumberScheduled"]);
    short(&status["updatedNumberScheduled"], want, "pods are up to date")
        .filter(|_| spec["updateStrategy"]["type"] != "OnDelete")
        .or_else(|| short(&status["numberAvailable"], want, "pods are available"))
}

fn job(object: &Json) -> Verdict {
    if let Some(failure) = condition_at(object, "Failed", "True") {
        return Verdict::Failed(account(failure));
    }
    if condition_at(object, "Complete", "True").is_some() || object["spec"]["suspend"] == true {
        return Verdict::Ready;
    }
    let want = object["spec"]["completions"].as_i64().unwrap_or(1);
    Verdict::Waiting(format!("{} of {want} pods have succeeded", count(&object["status"]["succeeded"])))
}

fn pod(object: &Json) -> Verdict {
    match (text(&object["status"]["phase"]), super::pods::trouble(object)) {
        (_, None) => Verdict::Ready,
        ("Failed", Some(trouble)) => Verdict::Failed(trouble.text),
        (_, Some(trouble)) => Verdict::Waiting(trouble.text),
    }
}
