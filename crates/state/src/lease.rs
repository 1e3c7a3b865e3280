//! The lock on a stack: a file that Pulumi honours as one of its own, and that expires unless it is renewed.
//!
//! The lease decides who may try to write. It is not what keeps a stale holder out: the journal's fence does that,
//! so taking a lease too early can stop a run but cannot corrupt anything.

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use purlin_model::Result;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    Holder, StackId, errors,
    holder::Identity,
    store::{Condition, Object, Store, StoreError, Version},
    token::Token,
};

/// Every purlin contends for this one file, among the files that Pulumi names at random.
const LEASE_FILE: &str = "purlin.json";
const FORMAT: u32 = 1;
const RENEWALS_PER_TERM: u32 = 4;
/// How often to look again when the file changes hands between two requests.
const ATTEMPTS: usize = 5;
/// How long to wait for a store that has just failed, when the lease would expire anyway.
const LAST_TRY: Duration = Duration::from_secs(3);

/// A lock that someone holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lock {
    /// The lock's file.
    pub place: String,
    /// Who holds it, if the file can be understood.
    pub holder: Option<Holder>,
    /// How long it lasts after its holder dies. Pulumi's locks last for ever.
    pub term: Option<Duration>,
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.holder {
            Some(holder) => write!(f, "{}: created by {holder}", self.place),
            None => write!(f, "{}: its holder is not known", self.place),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct LockFile {
    #[serde(flatten)]
    holder: Holder,
    purlin: Option<Terms>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Terms {
    version: u32,
    id: Token,
    milliseconds: u64,
    /// Makes each renewal a new content, and so a new version in stores that derive one from the other.
    renewals: u64,
    process: Identity,
}

/// Whether to wait one's turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Polite,
    /// Takes the lease from a live holder, and removes Pulumi's locks.
    Forced,
}

/// A lease that this process holds and keeps renewing. Dropping it lets it expire.
pub(crate) struct Lease {
    tenancy: Arc<Tenancy>,
    heartbeat: AbortOnDropHandle<()>,
}

struct Tenancy {
    store: Arc<dyn Store>,
    key: String,
    written: Mutex<(LockFile, Version)>,
    lost: CancellationToken,
}

impl Lease {
    pub(crate) async fn acquire(
        store: &Arc<dyn Store>,
        stack: &StackId,
        term: Duration,
        manner: Manner,
    ) -> Result<Self> {
        let key = format!("{}/{LEASE_FILE}", stack.lock_folder());
        let file = LockFile::new(term);
        let version = take(store.as_ref(), &key, &file, manner).await?;
        let written = Mutex::new((file, version));
        let tenancy = Arc::new(Tenancy { store: store.clone(), key, written, lost: CancellationToken::new() });
        let heartbeat = AbortOnDropHandle::new(tokio::spawn(tenancy.clone().beat(term / RENEWALS_PER_TERM)));
        let lease = Self { tenancy, heartbeat };
        match lease.exclude_pulumi(stack, manner).await {
            Ok(()) => Ok(lease),
            Err(error) => {
                lease.release().await;
                Err(error)
            }
        }
    }

    /// Pulumi writes its file and then looks for others, as this does, so at least one of the two backs off.
    async fn exclude_pulumi(&self, stack: &StackId, manner: Manner) -> Result<()> {
        let store = self.tenancy.store.as_ref();
        let listing = store.list(&stack.lock_folder()).await?;
        let others: Vec<_> = listing.into_iter().map(|file| file.key).filter(|key| *key != self.tenancy.key).collect();
        if manner == Manner::Forced {
            return Ok(store.delete(&others).await?);
        }
        let locks = live_among(store, &others).await?;
        if locks.is_empty() { Ok(()) } else { Err(errors::locked(&locks)) }
    }

    /// Renews the lease now, which proves that it is still ours.
    pub(crate) async fn confirm(&self) -> Result<(), StoreError> {
        self.tenancy.rewrite(|terms| terms.renewals += 1).await
    }

    /// Cancelled once another process is seen to have taken or removed the lease.
    pub(crate) fn lost(&self) -> CancellationToken {
        self.tenancy.lost.clone()
    }

    /// Removes the lease. If that fails, it expires.
    pub(crate) async fn release(self) {
        // Not every store can delete on a condition, so this makes sure of not removing a successor's file.
        if self.confirm().await.is_ok() {
            let _no_more_renewals = self.tenancy.written.lock().await;
            self.heartbeat.abort();
            let _ = self.tenancy.store.delete(std::slice::from_ref(&self.tenancy.key)).await;
        }
    }

    /// Frees the lease for the next purlin, but leaves the file to keep Pulumi from a checkpoint that is out of date.
    pub(crate) async fn abandon(self) {
        let _ = tokio::time::timeout(LAST_TRY, self.tenancy.rewrite(|terms| terms.milliseconds = 0)).await;
    }
}

impl Tenancy {
    async fn beat(self: Arc<Self>, interval: Duration) {
        while !self.lost.is_cancelled() {
            tokio::time::sleep(interval).await;
            // A store that is down may be back in time for the next renewal.
            let _ = self.rewrite(|terms| terms.renewals += 1).await;
        }
    }

    async fn rewrite(&self, change: impl FnOnce(&mut Terms)) -> Result<(), StoreError> {
        let (file, version) = &mut *self.written.lock().await;
        if let Some(terms) = &mut file.purlin {
            change(terms);
        }
        let mut result = self.store.put(&self.key, file.to_bytes(), Condition::Unchanged(version.clone())).await;
        if matches!(result, Err(StoreError::Conflict(_))) {
            // An earlier renewal may have arrived although its reply did not.
            let current = self.store.get(&self.key).await?;
            if let Some(ours) = current.filter(|object| LockFile::id_in(object) == file.id()) {
                result = self.store.put(&self.key, file.to_bytes(), Condition::Unchanged(ours.version)).await;
            }
        }
        if matches!(result, Err(StoreError::Conflict(_))) {
            self.lost.cancel();
        }
        result.map(|written| *version = written)
    }
}

impl LockFile {
    fn new(term: Duration) -> Self {
        let terms = Terms {
            version: FORMAT,
            id: Token::fresh(),
            milliseconds: u64::try_from(term.as_millis()).unwrap_or(u64::MAX),
            renewals: 0,
            process: Identity::of_this_process(),
        };
        Self { holder: Holder::this_process(), purlin: Some(terms) }
    }

    fn id(&self) -> Option<Token> {
        self.purlin.as_ref().map(|terms| terms.id)
    }

    fn id_in(object: &Object) -> Option<Token> {
        serde_json::from_slice::<Self>(&object.bytes).ok()?.id()
    }

    fn to_bytes(&self) -> Bytes {
        crate::json::encode_plain(self).into()
    }
}

/// Puts `file` at `key`, unless a live holder's is there.
async fn take(store: &dyn Store, key: &str, file: &LockFile, manner: Manner) -> Result<Version> {
    let mut condition = Condition::Absent;
    for _ in 0..ATTEMPTS {
        match store.put(key, file.to_bytes(), condition).await {
            Err(StoreError::Conflict(_)) => {}
            result => return Ok(result?),
        }
        let current = store.get(key).await?;
        if let Some(object) = current.as_ref().filter(|_| manner == Manner::Polite)
            && let Some(lock) = if_live(store, key, object).await?
        {
            return Err(errors::locked(&[lock]));
        }
        condition = current.map_or(Condition::Absent, |object| Condition::Unchanged(object.version));
    }
    Err(errors::locked(&[Lock { place: store.locate(key), holder: None, term: None }]))
}

/// The locks on a stack that have not freed themselves.
pub(crate) async fn live_locks(store: &dyn Store, stack: &StackId) -> Result<Vec<Lock>, StoreError> {
    let keys: Vec<_> = store.list(&stack.lock_folder()).await?.into_iter().map(|file| file.key).collect();
    live_among(store, &keys).await
}

async fn live_among(store: &dyn Store, keys: &[String]) -> Result<Vec<Lock>, StoreError> {
    let mut locks = Vec::new();
    for key in keys {
        if let Some(object) = store.get(key).await? {
            locks.extend(if_live(store, key, &object).await?);
        }
    }
    Ok(locks)
}

async fn if_live(store: &dyn Store, key: &str, object: &Object) -> Result<Option<Lock>, StoreError> {
    let place = store.locate(key);
    let Ok(LockFile { holder, purlin }) = serde_json::from_slice(&object.bytes) else {
        return Ok(Some(Lock { place, holder: None, term: None }));
    };
    let Some(terms) = purlin else { return Ok(Some(Lock { place, holder: Some(holder), term: None })) };
    let term = Duration::from_millis(terms.milliseconds);
    let free =
        term.is_zero() || terms.process.has_ended(holder.pid) || age(store, object).await.is_some_and(|age| age > term);
    Ok((!free).then_some(Lock { place, holder: Some(holder), term: Some(term) }))
}

/// How long ago an object was written. The store's own clock tells, since those of two hosts need not agree.
/// Reading that clock takes a write, so to someone who may only read, no lease has expired.
async fn age(store: &dyn Store, object: &Object) -> Option<Duration> {
    let key = format!(".pulumi/purlin/staging/clock-{}", Token::fresh());
    store.put(&key, Bytes::new(), Condition::Always).await.ok()?;
    let probe = store.get(&key).await;
    let _ = store.delete(&[key]).await;
    probe.ok()??.modified.duration_since(object.modified).try_into().ok()
}
