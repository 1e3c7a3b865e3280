//! Stands in for the scheduler, the kubelet and the cloud's controllers. It runs nothing, and reports that all is well.

mod decide;

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use self::decide::{Kind, NODE, Write, text};
use super::api::Api;

const RETRY: Duration = Duration::from_millis(500);

enum Change {
    /// All the objects of a kind.
    Listed(Kind, Vec<Value>),
    Put(Kind, Value),
    Deleted(Kind, Value),
}

/// The objects of each kind that has been listed, by namespace and name.
#[derive(Default)]
struct Objects(BTreeMap<Kind, BTreeMap<(String, String), Value>>);

/// Makes the cluster's one node, unless it is there.
pub(super) async fn add_node(api: &Api) -> Result<(), String> {
    if api.get(&format!("/api/v1/nodes/{NODE}")).await.is_ok() {
        return Ok(());
    }
    api.send(Method::POST, "/api/v1/nodes", Some(&decide::node())).await.map(drop)
}

/// Never returns.
pub(super) async fn run(api: Api) {
    let (sender, mut receiver) = unbounded_channel();
    let watches = futures::future::join_all(Kind::ALL.map(|kind| follow(&api, kind, &sender)));
    let work = async {
        let mut objects = Objects::default();
        loop {
            // Each write names the version that it was decided on, so one that comes too late or twice is refused.
            let mut failed = false;
            for (method, path, body) in objects.writes() {
                failed |= api.send(method, &path, Some(&body)).await.is_err();
            }
            let (mut changes, patience) = (Vec::new(), if failed { RETRY } else { Duration::from_secs(3600) });
            let _ = tokio::time::timeout(patience, receiver.recv_many(&mut changes, usize::MAX)).await;
            changes.into_iter().for_each(|change| objects.apply(change));
        }
    };
    tokio::join!(watches, work);
}

async fn follow(api: &Api, kind: Kind, changes: &UnboundedSender<Change>) {
    loop {
        list_and_watch(api, kind, changes).await;
        tokio::time::sleep(RETRY).await;
    }
}

/// Returns when the watch ends, for whatever reason.
async fn list_and_watch(api: &Api, kind: Kind, changes: &UnboundedSender<Change>) -> Option<()> {
    let path = kind.collection("");
    let mut list: Value = api.get(&path).await.ok()?.json().await.ok()?;
    changes.send(Change::Listed(kind, serde_json::from_value(list["items"].take()).ok()?)).ok()?;
    let version = text(&list, "/metadata/resourceVersion");
    let mut watch = api.get(&format!("{path}?watch=true&resourceVersion={version}")).await.ok()?;
    let mut pending = Vec::new();
    loop {
        pending.extend(watch.chunk().await.ok()??);
        while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
            let mut event: Value = serde_json::from_slice(pending.drain(..=end).as_slice()).ok()?;
            let object = event["object"].take();
            let change = match event["type"].as_str()? {
                "ADDED" | "MODIFIED" => Change::Put(kind, object),
                "DELETED" => Change::Deleted(kind, object),
                _ => return None,
            };
            changes.send(change).ok()?;
        }
    }
}

impl Objects {
    fn apply(&mut self, change: Change) {
        match change {
            Change::Listed(kind, all) => {
                self.0.insert(kind, all.into_iter().map(|object| (key(&object), object)).collect());
            }
            Change::Put(kind, object) => drop(self.0.entry(kind).or_default().insert(key(&object), object)),
            Change::Deleted(kind, object) => drop(self.0.entry(kind).or_default().remove(&key(&object))),
        }
    }

    /// Nothing is decided before the object's namespace and the node have been seen, since either may hold it.
    fn writes(&self) -> Vec<(Method, String, Value)> {
        let (Some(nodes), Some(namespaces)) = (self.0.get(&Kind::Node), self.0.get(&Kind::Namespace)) else {
            return Vec::new();
        };
        let node = nodes.get(&(String::new(), NODE.to_owned())).unwrap_or(&Value::Null);
        let all = self.0.iter().flat_map(|(kind, objects)| objects.iter().map(move |entry| (*kind, entry)));
        all.filter_map(|(kind, ((namespace, name), object))| {
            let home = match namespace.as_str() {
                "" => &Value::Null,
                _ => namespaces.get(&(String::new(), namespace.clone()))?,
            };
            let write = decide::next(kind, object, [home, node])?;
            Some(request(write, &format!("{}/{name}", kind.collection(namespace)), object))
        })
        .collect()
    }
}

fn key(object: &Value) -> (String, String) {
    (text(object, "/metadata/namespace").to_owned(), text(object, "/metadata/name").to_owned())
}

fn request(write: Write, path: &str, object: &Value) -> (Method, String, Value) {
    let [name, uid, version] = ["name", "uid", "resourceVersion"].map(|field| &object["metadata"][field]);
    let metadata = json!({"name": name, "uid": uid, "resourceVersion": version});
    match write {
        Write::Bind => {
            (Method::POST, format!("{path}/binding"), json!({"metadata": metadata, "target": {"name": NODE}}))
        }
        Write::Status(status) => {
            (Method::PATCH, format!("{path}/status"), json!({"metadata": metadata, "status": status}))
        }
        Write::Remove => {
            (Method::DELETE, path.to_owned(), json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}))
        }
        Write::Finalize => {
            let mut namespace = object.clone();
            namespace["spec"] = json!({});
            (Method::PUT, format!("{path}/finalize"), namespace)
        }
    }
}
