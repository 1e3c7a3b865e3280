//! Following an object until it is ready or gone, and saying meanwhile what stands in the way.

use std::sync::Arc;
use std::time::Duration;

use purlin_model::{Diagnostic, Properties, Reporter};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep_until};

use super::companions::Companion;
use super::{Goal, Verdict, account, text, troubled_pod};
use crate::cluster::{Cluster, Feed, Kind, Listing, escaped};
use crate::manifest::{self, items};
use crate::secrets::Secrets;

/// How often the reason for a wait is worked out, and an object that no watch shows is read.
const TICK: Duration = Duration::from_secs(1);
/// How often the cluster's events are searched for a cause.
const EVENT_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Wait<'a> {
    pub(crate) cluster: &'a Arc<Cluster>,
    pub(crate) kind: &'a Kind,
    pub(crate) reporter: &'a Reporter,
    /// For the secrets among them, which the cluster's explanations may quote.
    pub(crate) inputs: &'a Properties,
    pub(crate) deadline: Instant,
}

/// With the reason.
pub(crate) enum Unready {
    Failed(String),
    TimedOut(String),
}

impl Wait<'_> {
    /// `object` is as a write returned it, and is kept current.
    pub(crate) async fn until_ready(&self, object: &mut Json, goal: &Goal) -> Result<(), Unready> {
        let companion = Companion::of(object).filter(|_| !matches!(goal, Goal::Expected(_)));
        if companion.is_none() && goal.judge(object) == Verdict::Ready {
            return Ok(());
        }
        let mut tracker = Tracker::new(self, object);
        let mut companion = companion.map(|it| (it, self.cluster.watch(&it.kind(), manifest::namespace(object))));
        let (started, mut causes) = (Instant::now(), Causes::new());
        loop {
            let is_due = tracker.is_due();
            if !tracker.refresh(object, is_due).await {
                return Err(Unready::Failed("it was deleted before it was seen to be ready".into()));
            }
            let mut verdict = goal.judge(object);
            if let Some((companion, feed)) = &mut companion {
                verdict = feed.look(|listing| companion.judge(object, verdict, listing, started.elapsed()));
            }
            match verdict {
                Verdict::Ready => break,
                Verdict::Failed(reason) => return Err(Unready::Failed(causes.conclude(self, object, reason).await)),
                Verdict::Waiting(reason) if Instant::now() >= self.deadline => {
                    return Err(Unready::TimedOut(causes.conclude(self, object, reason).await));
                }
                Verdict::Waiting(reason) if is_due => tracker.show(causes.add_to(self, object, reason).await),
                Verdict::Waiting(_) => {}
            }
            tracker.pause(companion.as_mut().map(|(_, feed)| feed)).await;
        }
        if let Some(remark) = companion.and_then(|(it, mut feed)| feed.look(|listing| it.remark(object, listing))) {
            self.reporter.report(Diagnostic::warning(remark));
        }
        Ok(())
    }

    /// Fails, at the deadline, with what keeps the object.
    pub(crate) async fn until_gone(&self, mut object: Json) -> Result<(), String> {
        let (mut tracker, uid) = (Tracker::new(self, &object), object["metadata"]["uid"].clone());
        loop {
            let is_due = tracker.is_due();
            if !tracker.refresh(&mut object, is_due).await || object["metadata"]["uid"] != uid {
                return Ok(());
            }
            if Instant::now() >= self.deadline {
                return Err(what_keeps(&object));
            }
            if is_due {
                tracker.show(what_keeps(&object));
            }
            tracker.pause(None).await;
        }
    }
}

fn what_keeps(object: &Json) -> String {
    let is_obstacle = |it: &&Json| it["status"] == "True" && text(&it["type"]).starts_with("Namespace");
    let of_namespace: Vec<_> = items(&object["status"]["conditions"]).filter(is_obstacle).map(account).collect();
    match items(&object["metadata"]["finalizers"]).map(text).collect::<Vec<_>>().as_slice() {
        _ if !of_namespace.is_empty() => of_namespace.join("; "),
        [] => "it is terminating".to_owned(),
        ["foregroundDeletion"] => "the objects that it owns are terminating".to_owned(),
        finalizers => format!("it is kept by the finalizers {}", finalizers.join(", ")),
    }
}

/// One object's changes, from the shared watch where that works and from reads where it does not.
struct Tracker<'a> {
    wait: &'a Wait<'a>,
    feed: Feed,
    next_tick: Instant,
    /// Whether the watch's last listing lacked the object.
    was_absent: bool,
    shown: String,
}

impl<'a> Tracker<'a> {
    fn new(wait: &'a Wait<'a>, object: &Json) -> Self {
        let feed = wait.cluster.watch(wait.kind, manifest::namespace(object));
        Self { wait, feed, next_tick: Instant::now() + TICK, was_absent: false, shown: String::new() }
    }

    fn is_due(&mut self) -> bool {
        let is_due = Instant::now() >= self.next_tick;
        if is_due {
            self.next_tick = Instant::now() + TICK;
        }
        is_due
    }

    /// Returns whether the object still exists. A watch may be behind, so only a read can say that it does not.
    async fn refresh(&mut self, object: &mut Json, is_due: bool) -> bool {
        let listed = self.feed.look(|listing| match listing {
            Listing::Current(objects) => Some(objects.get(manifest::name(object)).cloned()),
            Listing::Loading | Listing::Unavailable => None,
        });
        let is_absent = matches!(listed, Some(None));
        let has_vanished = !std::mem::replace(&mut self.was_absent, is_absent) && is_absent;
        match listed.flatten() {
            Some(seen) if supersedes(&seen, object) => *object = self.wait.kind.stamp(Arc::unwrap_or_clone(seen)),
            None if is_due || has_vanished => {
                let path = self.wait.kind.path(manifest::namespace(object), Some(manifest::name(object)));
                match self.wait.cluster.get(&path).await {
                    Ok(Some(read)) => *object = read,
                    Ok(None) => return false,
                    // A control plane may be away for a while. The deadline is the limit on that.
                    Err(_) => {}
                }
            }
            _ => {}
        }
        true
    }

    fn show(&mut self, reason: String) {
        if reason != self.shown {
            self.wait.reporter.waiting(Secrets::among(self.wait.inputs).hide(&reason));
            self.shown = reason;
        }
    }

    async fn pause(&mut self, other: Option<&mut Feed>) {
        let other = async {
            match other {
                Some(feed) => feed.changed().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = self.feed.changed() => {}
            () = other => {}
            () = sleep_until(self.next_tick.min(self.wait.deadline)) => {}
        }
    }
}

/// Versions are numbers that grow, except on some aggregated APIs.
pub(super) fn supersedes(seen: &Json, known: &Json) -> bool {
    let [seen, known] = [seen, known].map(|object| &object["metadata"]);
    match [seen, known].map(|metadata| text(&metadata["resourceVersion"]).parse::<u128>()) {
        [Ok(seen), Ok(known)] => seen > known,
        _ => seen["uid"] == known["uid"] && seen["generation"].as_i64() >= known["generation"].as_i64(),
    }
}

/// What lies behind a reason: a pod's trouble, and the last warning about that pod or the object.
struct Causes {
    pods: Option<Feed>,
    next_search: Instant,
    /// With the uid that it is about.
    warning: Option<(String, String)>,
}

impl Causes {
    fn new() -> Self {
        Self { pods: None, next_search: Instant::now() + EVENT_INTERVAL / 2, warning: None }
    }

    async fn add_to(&mut self, wait: &Wait<'_>, object: &Json, reason: String) -> String {
        if self.pods.is_none() && object["spec"]["selector"].is_object() {
            self.pods = Some(wait.cluster.watch(&Kind::pods(), manifest::namespace(object)));
        }
        let troubled = self.pods.as_mut().and_then(|pods| {
            pods.look(|listing| {
                let Listing::Current(pods) = listing else { return None };
                troubled_pod(object, pods.values().map(AsRef::as_ref)).map(|(pod, trouble)| (uid(pod), trouble))
            })
        });
        self.explain(wait, object, reason, troubled).await
    }

    /// The last word, for which nothing is taken from an earlier look.
    async fn conclude(&mut self, wait: &Wait<'_>, object: &Json, reason: String) -> String {
        let mut pods = Vec::new();
        if object["spec"]["selector"].is_object() {
            pods = wait.cluster.list(&Kind::pods().path(manifest::namespace(object), None)).await.unwrap_or_default();
        }
        self.next_search = Instant::now();
        let troubled = troubled_pod(object, &pods).map(|(pod, trouble)| (uid(pod), trouble));
        self.explain(wait, object, reason, troubled).await
    }

    async fn explain(
        &mut self,
        wait: &Wait<'_>,
        object: &Json,
        reason: String,
        troubled: Option<(String, String)>,
    ) -> String {
        let (pod, trouble) = troubled.unzip();
        let subject = pod.unwrap_or_else(|| uid(object));
        if Instant::now() >= self.next_search {
            self.warning = last_warning(wait.cluster, object, &subject).await.map(|it| (subject.clone(), it));
            self.next_search = Instant::now() + EVENT_INTERVAL;
        }
        let warning = self.warning.clone().filter(|(about, _)| *about == subject).map(|(_, warning)| warning);
        [reason].into_iter().chain(trouble).chain(warning).collect::<Vec<_>>().join("; ")
    }
}

fn uid(object: &Json) -> String {
    text(&object["metadata"]["uid"]).to_owned()
}

async fn last_warning(cluster: &Cluster, object: &Json, uid: &str) -> Option<String> {
    let events = Kind::new("v1", "Event", "events", true).path(manifest::namespace(object).or(Some("default")), None);
    let selector = escaped(&format!("type=Warning,involvedObject.uid={uid}"));
    let events = cluster.list(&format!("{events}?fieldSelector={selector}")).await.ok()?;
    events.iter().max_by_key(|event| event["lastTimestamp"].as_str().or(event["eventTime"].as_str())).map(account)
}
