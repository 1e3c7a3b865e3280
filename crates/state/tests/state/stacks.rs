//! Whole stacks: their history, their names and their removal.

use purlin_state::{Page, Removal, Sandbox, StackMeta, State, Update};

use super::*;

const ALL: Page = Page { size: 0, number: 1 };

async fn run(store: &MemoryStore, number: u64) {
    let recording = record(store).await;
    create(&recording, number).await;
    recording.finish(Some(&Update { message: format!("run {number}"), ..Update::default() })).await.unwrap();
}

#[tokio::test]
async fn history_is_paged_from_the_newest_and_includes_pulumis() {
    let store = MemoryStore::like_folder();
    let pulumis = r#"{"kind":"update","startTime":1700000000,"message":"theirs","environment":null,"config":{},"version":0,"result":"succeeded","endTime":1700000009}"#;
    put(&store, ".pulumi/history/shop/dev/dev-1700000009000000000.history.json", pulumis).await;
    run(&store, 0).await;
    run(&store, 1).await;
    let (backend, stack) = open(&store).await;
    let page = async |size, number| {
        let updates = backend.history(&stack, Page { size, number }).await.unwrap();
        updates.iter().map(|update| format!("{} {}", update.version, update.message)).collect::<Vec<_>>()
    };

    assert_eq!(page(0, 1).await, ["3 run 1", "2 run 0", "1 theirs"]);
    assert_eq!(page(2, 2).await, ["1 theirs"]);
    assert_eq!(page(usize::MAX, usize::MAX).await, [""; 0]);
    assert_eq!(store.contents()[&keys(&store, ".checkpoint.json")[1]], store.contents()[CHECKPOINT]);
}

#[tokio::test]
async fn a_rename_takes_urns_history_and_tags_along() {
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, V4).await;
    run(&store, 9).await;
    let (backend, stack) = open(&store).await;
    backend.edit_tags(&stack, |tags| _ = tags.insert("team".into(), "web".into())).await.unwrap();
    assert_says(backend.rename(&stack, &stack).await, "already exists");

    let renamed = backend.resolve("organization/store/prod", None).unwrap();
    backend.rename(&stack, &renamed).await.unwrap();
    assert_eq!(backend.stacks().await.unwrap(), std::slice::from_ref(&renamed));
    let state = backend.read(&renamed).await.unwrap().state;
    assert_eq!(state.snapshot.resources[0].urn.as_str(), "urn:pulumi:prod::store::pulumi:pulumi:Stack::store-prod");
    assert_eq!(state.export().unwrap().matches("dev::shop").count(), 1, "only the alias is left");
    assert_eq!(backend.history(&renamed, ALL).await.unwrap().len(), 1);
    assert_eq!(backend.tags(&renamed).await.unwrap()["team"], "web");
}

#[tokio::test]
async fn a_stack_that_may_own_an_object_is_removed_only_by_force() {
    let store = MemoryStore::like_bucket();
    record(&store).await.journal().commit(intent(0, disk("0"))).await.unwrap();
    let store = store.restart();
    let (backend, stack) = open(&store).await;
    assert_says(backend.remove(&stack, Removal::default()).await, "still has resources");

    backend.remove(&stack, Removal { force: true, backups: false }).await.unwrap();
    assert_says(backend.read(&stack).await, "no stack named 'dev' found");
    assert_says(backend.lock(&stack).await, "no stack named 'dev' found");
    assert_eq!(State::import(&store.contents()[&format!("{CHECKPOINT}.bak")]).unwrap().snapshot.pending.len(), 1);

    assert_eq!(read(&store).await, Snapshot::default());
    backend.remove(&stack, Removal { force: false, backups: true }).await.unwrap();
    assert!(store.contents().iter().all(|(key, bytes)| key.ends_with("meta.yaml") || bytes.is_empty()));
}

#[tokio::test]
async fn an_import_is_checked_and_cannot_change_whether_a_stack_is_a_sandbox_stack() {
    let store = MemoryStore::like_folder();
    let (backend, real) = open(&store).await;
    let simulated = State::new(None, StackMeta { sandbox: Some(Sandbox::default()), ..StackMeta::default() });
    let sandbox = backend.resolve("sandbox", Some("shop")).unwrap();
    backend.create(&sandbox, simulated.clone()).await.unwrap();

    assert_says(
        backend.replace(&real, State::import(simulated.export().unwrap().as_bytes()).unwrap()).await,
        "is a real one",
    );
    backend.replace(&sandbox, State::import(V4).unwrap()).await.unwrap();
    assert!(backend.read(&sandbox).await.unwrap().state.is_sandbox());

    let mut broken = State::import(V4).unwrap();
    broken.snapshot.resources.reverse();
    assert_says(backend.replace(&real, broken).await, "would not be valid");
    assert_eq!(read(&store).await, Snapshot::default());
}
