//! Watching the objects that Helm waits for, to say which are unready and whether they advance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;

use super::history::{History, Record};
use crate::cluster::{Feed, Kind, Listing};
use crate::manifest::{self, items};
use crate::readiness::{self, Verdict};

const WORKLOADS: [(&str, &str); 6] = [
    ("", "ReplicationController"),
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    JOB,
];
const OTHERS: [(&str, &str); 3] = [("", "PersistentVolumeClaim"), ("", "Pod"), ("", "Service")];
const JOB: (&str, &str) = ("batch", "Job");

/// How a revision's objects stand at one moment.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// One line for each object, with the reason.
    pub(super) unready: Vec<String>,
    /// What has been achieved. A pod that crashes and starts again achieves nothing new.
    pub(super) milestones: BTreeSet<String>,
    /// Whether some objects cannot be watched, so that they may be advancing unseen.
    pub(super) is_partial: bool,
}

struct Subject {
    kind: Kind,
    name: String,
    feed: Feed,
    pods: Option<Feed>,
}

pub(super) struct Subjects(Vec<Subject>);

impl Subjects {
    /// Helm waits for the Jobs that are hooks, and for others only if it is told to.
    pub(super) async fn of(history: &History, record: &Record, waits_for_jobs: bool) -> Self {
        let mut objects = record.objects();
        objects.retain(|object| waits_for_jobs || manifest::group_kind(object) != JOB);
        let hooks = record.hooks(|event| event.ends_with("-install") || event.ends_with("-upgrade"));
        let mut subjects = Vec::new();
        for object in hooks.iter().chain(&objects) {
            let group_kind = manifest::group_kind(object);
            let is_workload = WORKLOADS.contains(&group_kind);
            if (is_workload || OTHERS.contains(&group_kind))
                && let Ok(Some(kind)) = history.cluster.kind_of(object).await
            {
                let watch =
                    |kind: &Kind| history.cluster.watch(kind, manifest::namespace(object).or(Some(&history.namespace)));
                let (feed, pods) = (watch(&kind), is_workload.then(|| watch(&Kind::pods())));
                subjects.push(Subject { kind, name: manifest::name(object).to_owned(), feed, pods });
            }
        }
        Self(subjects)
    }

    pub(super) fn survey(&mut self) -> Survey {
        let mut survey = Survey::default();
        for Subject { kind, name, feed, pods } in &mut self.0 {
            let live = survey.look(feed, |objects| objects.get(name.as_str()).map(|live| Json::clone(live)));
            let Some(live) = live.map(|live| kind.stamp(live)) else { continue };
            let is_own = |pod: &&Arc<Json>| readiness::selects(&live["spec"]["selector"], &pod["metadata"]["labels"]);
            let selected = |pods: &BTreeMap<String, Arc<Json>>| pods.values().filter(is_own).cloned().collect();
            let pods: Vec<_> = pods.as_mut().map(|feed| survey.look(feed, selected)).unwrap_or_default();
            survey.add(&live, &pods);
        }
        survey
    }
}

impl Survey {
    fn look<T: Default>(&mut self, feed: &mut Feed, at: impl FnOnce(&BTreeMap<String, Arc<Json>>) -> T) -> T {
        feed.look(|listing| match listing {
            Listing::Current(objects) => at(objects),
            Listing::Loading | Listing::Unavailable => {
                self.is_partial = true;
                T::default()
            }
        })
    }

    fn add(&mut self, object: &Json, pods: &[Arc<Json>]) {
        let label = format!("{} {}", manifest::group_kind(object).1, manifest::id(object));
        let pods = || pods.iter().map(Arc::as_ref);
        self.milestones.extend(pods().chain([object]).flat_map(milestones));
        match readiness::judge(object) {
            Verdict::Ready => _ = self.milestones.insert(label),
            Verdict::Waiting(why) | Verdict::Failed(why) => {
                let pod = readiness::troubled_pod(object, pods()).map(|(_, trouble)| format!("; {trouble}"));
                self.unready.push(format!("{label}: {why}{}", pod.unwrap_or_default()));
            }
        }
    }
}

/// That the object exists, each condition that holds, and each container that has begun.
fn milestones(object: &Json) -> impl Iterator<Item = String> {
    let status = &object["status"];
    let conditions = items(&status["conditions"]).filter(|condition| condition["status"] == "True");
    let containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    let begun = containers.filter(|container| container["state"]["waiting"].is_null());
    let reached = conditions.map(|condition| &condition["type"]).chain(begun.map(|container| &container["name"]));
    reached.chain([&Json::Null]).map(|what| format!("{} {what}", object["metadata"]["uid"]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_container_that_starts_is_progress_and_one_that_starts_again_is_not() {
        let mut seen = BTreeSet::new();
        let mut advances = |state: &str, restarts: u8| {
            let container = json!({"name": "store", "restartCount": restarts, "state": {state: {}}});
            let pod = json!({"metadata": {"uid": "1"}, "status": {"containerStatuses": [container]}});
            let before = seen.len();
            seen.extend(milestones(&pod));
            seen.len() > before
        };
        let states = [("waiting", 0), ("running", 0), ("terminated", 0), ("waiting", 1), ("running", 1)];
        assert_eq!(states.map(|(state, restarts)| advances(state, restarts)), [true, true, false, false, false]);
    }
}
