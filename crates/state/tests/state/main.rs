//! Tests of state at rest, through the public API.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod checkpoint;
mod damage;
mod edits;
mod journal;
mod lease;
mod local;
mod memo;
mod stacks;

use std::sync::Arc;

use bytes::Bytes;
use purlin_model::{
    Change, Journal, OperationId, OperationKind, PendingOperation, ResourceKind, ResourceState, Slot, Snapshot, Urn,
};
use purlin_state::{
    Backend, Recording, StackId,
    store::{Condition, Store},
    testing::{self, MemoryStore, TestKey},
};

const CHECKPOINT: &str = ".pulumi/stacks/shop/dev.json";
const V4: &[u8] = include_bytes!("../fixtures/checkpoint-v4.json");

fn stores() -> [MemoryStore; 2] {
    [MemoryStore::like_folder(), MemoryStore::like_bucket()]
}

async fn open(store: &MemoryStore) -> (Backend, StackId) {
    testing::open(store, "shop", "dev").await.unwrap()
}

async fn record(store: &MemoryStore) -> Recording {
    let (backend, stack) = open(store).await;
    backend.lock(&stack).await.unwrap().record(TestKey::named("key"))
}

async fn read(store: &MemoryStore) -> Snapshot {
    let (backend, stack) = open(store).await;
    backend.read(&stack).await.unwrap().state.snapshot
}

async fn put(store: &dyn Store, key: &str, bytes: impl AsRef<[u8]>) {
    store.put(key, Bytes::copy_from_slice(bytes.as_ref()), Condition::Always).await.unwrap();
}

fn urn(name: &str) -> Urn {
    format!("urn:pulumi:dev::shop::cloud:index:Disk::{name}").parse().unwrap()
}

fn disk(name: &str) -> ResourceState {
    ResourceState { id: Some(format!("id-{name}")), ..ResourceState::new(urn(name), ResourceKind::Managed) }
}

fn intent(number: u64, resource: ResourceState) -> Vec<Change> {
    let resource = Arc::new(ResourceState { id: None, ..resource });
    vec![Change::Begin(
        OperationId(number),
        PendingOperation { kind: OperationKind::Creating, resource, locator: None },
    )]
}

fn outcome(number: u64, resource: ResourceState) -> Vec<Change> {
    vec![Change::Put(Slot(number), Arc::new(resource)), Change::End(OperationId(number))]
}

/// Journals the creation of the disk with this number.
async fn create(recording: &Recording, number: u64) {
    for changes in [intent, outcome].map(|step| step(number, disk(&number.to_string()))) {
        recording.journal().commit(changes).await.unwrap();
    }
}

fn names(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.resources.iter().map(|resource| resource.urn.name()).collect()
}

fn keys(store: &MemoryStore, part: &str) -> Vec<String> {
    store.contents().into_keys().filter(|key| key.contains(part)).collect()
}

#[track_caller]
fn assert_says<T>(result: purlin_model::Result<T>, expected: &str) -> String {
    let text = result.err().expect("this should fail").to_string();
    assert!(text.contains(expected), "expected {expected:?} in: {text}");
    text
}
