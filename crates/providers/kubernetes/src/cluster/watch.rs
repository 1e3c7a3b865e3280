//! One watch for each kind in a namespace, shared by everything that waits on it, and ended with the last of them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde_json::Value as Json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{ApiError, Cluster, Kind, escaped};
use crate::manifest;

/// How long one watch request lasts. A connection that a middlebox dropped in silence is replaced after this.
const SPAN: Duration = Duration::from_secs(120);

/// What is known of a collection.
pub(crate) enum Listing {
    Loading,
    /// By name.
    Current(BTreeMap<String, Arc<Json>>),
    /// The collection cannot be watched, for now or for this user.
    Unavailable,
}

/// By the collection's path.
#[derive(Default)]
pub(super) struct Watches(Mutex<HashMap<String, Weak<Watch>>>);

struct Watch {
    listing: watch::Receiver<Listing>,
    _task: AbortOnDropHandle<()>,
}

/// One waiter's view of a watch.
pub(crate) struct Feed {
    listing: watch::Receiver<Listing>,
    _watch: Arc<Watch>,
}

impl Feed {
    /// Looks at the collection, which stands still meanwhile.
    pub(crate) fn look<T>(&mut self, at: impl FnOnce(&Listing) -> T) -> T {
        at(&self.listing.borrow_and_update())
    }

    /// Waits for a change since the last look.
    pub(crate) async fn changed(&mut self) {
        if self.listing.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

impl Cluster {
    pub(crate) fn watch(self: &Arc<Self>, kind: &Kind, namespace: Option<&str>) -> Feed {
        let path = kind.path(namespace, None);
        let mut watches = self.watches.0.lock();
        let watch = watches.get(&path).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (sender, listing) = watch::channel(Listing::Loading);
            let task = tokio::spawn(keep_current(self.clone(), path.clone(), sender));
            Arc::new(Watch { listing, _task: AbortOnDropHandle::new(task) })
        });
        watches.insert(path, Arc::downgrade(&watch));
        Feed { listing: watch.listing.clone(), _watch: watch }
    }
}

async fn keep_current(cluster: Arc<Cluster>, path: String, listing: watch::Sender<Listing>) {
    loop {
        let pause = match list_and_follow(&cluster, &path, &listing).await {
            Ok(()) => 1,
            Err(error) => {
                listing.send_replace(Listing::Unavailable);
                if error.code() == Some(403) { 60 } else { 2 }
            }
        };
        sleep(Duration::from_secs(pause)).await;
    }
}

async fn list_and_follow(cluster: &Cluster, path: &str, listing: &watch::Sender<Listing>) -> Result<(), ApiError> {
    let (objects, version) = cluster.list_with_version(path).await?;
    let named = objects.into_iter().map(|object| (manifest::name(&object).to_owned(), Arc::new(object)));
    listing.send_replace(Listing::Current(named.collect()));
    let path = format!("{path}?watch=true&resourceVersion={}", escaped(&version));
    timeout(SPAN, follow(cluster, &path, listing)).await.unwrap_or(Ok(()))
}

/// Applies events until the stream ends or says that its version is too old.
async fn follow(cluster: &Cluster, path: &str, listing: &watch::Sender<Listing>) -> Result<(), ApiError> {
    let (mut body, mut unread) = (cluster.transport.stream(path).await?, Vec::new());
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| ApiError::Lost(error.to_string()))?;
        unread.extend(frame.into_data().unwrap_or_default());
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let mut event: Json = serde_json::from_slice(&unread[..end]).unwrap_or_default();
            unread.drain(..=end);
            let Some(object) = event.get_mut("object").map(Json::take).filter(|_| event["type"] != "ERROR") else {
                return Ok(());
            };
            listing.send_modify(|listing| {
                let Listing::Current(objects) = listing else { return };
                let name = manifest::name(&object).to_owned();
                _ = if event["type"] == "DELETED" {
                    objects.remove(&name)
                } else {
                    objects.insert(name, object.into())
                };
            });
        }
    }
    Ok(())
}
