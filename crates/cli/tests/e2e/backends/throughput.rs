//! What a large run sends to a bucket.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use purlin_model::{Change, Journal, OperationId, OperationKind, PendingOperation, ResourceKind, ResourceState, Slot};
use purlin_state::testing::TestKey;
use purlin_state::{Backend, Options, State, Update};

use super::servers::{AWS_LOGIN, Server};
use crate::harness::Lab;

/// The worst case: all of a resource is inputs, so its intent is as large as its outcome.
async fn create(journal: &dyn Journal, number: u64) {
    let urn = format!("urn:pulumi:dev::demo::test:index:Thing::{number}").parse().unwrap();
    let mut thing = ResourceState::new(urn, ResourceKind::Managed);
    thing.inputs.insert("content".into(), "x".repeat(20_000).into());
    let intent = PendingOperation { kind: OperationKind::Creating, resource: Arc::new(thing.clone()), locator: None };
    journal.commit(vec![Change::Begin(OperationId(number), intent)]).await.unwrap();
    thing.id = Some(number.to_string());
    journal.commit(vec![Change::Put(Slot(number), Arc::new(thing)), Change::End(OperationId(number))]).await.unwrap();
}

#[test]
fn a_run_uploads_less_than_four_times_its_final_state() {
    const RESOURCES: u64 = 200;
    let lab = Lab::new();
    let server = Server::moto(&lab);
    server.conduct().latency = Duration::from_millis(20);
    let size = server.runtime.block_on(async {
        let url = format!("s3://state?endpoint=http://{}", server.address);
        let store = purlin_remote::open_store(&url, &AWS_LOGIN.into_iter().collect()).await.unwrap();
        let backend = Backend::open(store.clone(), Options::default()).await.unwrap();
        let stack = backend.resolve("dev", Some("demo")).unwrap();
        backend.create(&stack, State::default()).await.unwrap();
        let recording = backend.lock(&stack).await.unwrap().record(TestKey::named("key"));
        let journal = recording.journal();
        join_all((0..RESOURCES).map(|number| create(journal.as_ref(), number))).await;
        assert_eq!(recording.finish(Some(&Update::default())).await.unwrap().warnings, []);
        store.get(".pulumi/stacks/demo/dev.json").await.unwrap().unwrap().bytes.len()
    });
    let uploaded = server.conduct().uploaded;
    assert!(size > 4_000_000 && uploaded < 4 * size, "{uploaded} bytes were sent for a state of {size}");
}
