//! Why pods are not ready.

use serde_json::Value as Json;

use super::{account, condition_at, text};
use crate::manifest::{self, items};

pub(super) struct Trouble {
    pub(super) text: String,
    /// Whether every pod passes through this on its way up.
    is_routine: bool,
}

/// The pod of a workload or a Service that best explains why it is not ready, and that explanation.
pub(crate) fn troubled_pod<'a>(
    workload: &Json,
    pods: impl IntoIterator<Item = &'a Json>,
) -> Option<(&'a Json, String)> {
    let is_own = |pod: &&Json| {
        manifest::namespace(pod) == manifest::namespace(workload)
            && pod["metadata"]["deletionTimestamp"].is_null()
            && selects(&workload["spec"]["selector"], &pod["metadata"]["labels"])
    };
    let troubled = pods.into_iter().filter(is_own).filter_map(|pod| Some((pod, trouble(pod)?)));
    let (pod, trouble) = troubled.min_by_key(|(_, trouble)| trouble.is_routine)?;
    Some((pod, format!("pod {}: {}", manifest::name(pod), trouble.text)))
}

/// `selector` is a label selector, or the plain labels of a Service's. An empty one selects nothing.
pub(crate) fn selects(selector: &Json, labels: &Json) -> bool {
    let Some(fields) = selector.as_object().filter(|fields| !fields.is_empty()) else { return false };
    fields.iter().all(|(key, wanted)| match wanted {
        Json::Object(wanted) => wanted.iter().all(|(key, value)| labels[key] == *value),
        Json::Array(expressions) => expressions.iter().all(|expression| {
            let label = &labels[text(&expression["key"])];
            let is_listed = items(&expression["values"]).any(|value| value == label);
            match text(&expression["operator"]) {
                "In" => is_listed,
                "NotIn" => !is_listed,
                operator => label.is_null() != (operator == "Exists"),
            }
        }),
        value => labels[key] == *value,
    })
}

/// `None` for a pod that is ready or has succeeded.
pub(super) fn trouble(pod: &Json) -> Option<Trouble> {
    let status = &pod["status"];
    let phase = text(&status["phase"]);
    if phase == "Succeeded" || (phase == "Running" && condition_at(pod, "Ready", "True").is_some()) {
        return None;
    }
    let containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    let of_container = containers.filter_map(container_trouble).min_by_key(|trouble| trouble.is_routine);
    let of_pod = condition_at(pod, "PodScheduled", "False").or(status.get("reason").map(|_| status));
    let of_pod = of_pod.map(|cause| Trouble { text: account(cause), is_routine: false });
    of_pod
        .or(of_container)
        .or_else(|| Some(Trouble { text: format!("it is {phase}, and not ready"), is_routine: true }))
}

fn container_trouble(container: &Json) -> Option<Trouble> {
    let (name, state) = (text(&container["name"]), &container["state"]);
    let exit = |ended: &Json| format!("exited with code {} ({})", ended["exitCode"], account(ended));
    let (what, is_routine) = match (state.get("waiting"), state.get("terminated")) {
        (Some(waiting), _) => match container["lastState"].get("terminated") {
            Some(ended) => (format!("is in {}, and last {}", text(&waiting["reason"]), exit(ended)), false),
            None => {
                let is_routine = matches!(text(&waiting["reason"]), "ContainerCreating" | "PodInitializing");
                (format!("is in {}", account(waiting)), is_routine)
            }
        },
        (_, Some(ended)) if ended["exitCode"] != 0 => (exit(ended), false),
        (_, None) if container["ready"] != true => ("is running, and not ready".to_owned(), true),
        _ => return None,
    };
    Some(Trouble { text: format!("container `{name}` {what}"), is_routine })
}
