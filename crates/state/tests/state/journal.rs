//! What a run's journal promises, whatever fails and whenever.

use std::time::Duration;

use futures::future::join_all;
use purlin_model::Value;
use purlin_state::{State, testing::Fault};

use super::*;

const DISKS: u64 = 3;
const FAULTS: [Fault; 8] = [
    Fault::Refuse,
    Fault::LoseReply,
    Fault::Outage,
    Fault::CrashBefore,
    Fault::Tear(1),
    Fault::Tear(128),
    Fault::Tear(255),
    Fault::CrashAfter,
];

/// Makes the disks that the state lacks. `cloud` gains each one whose intent was said to be durable.
async fn converge(store: &MemoryStore, cloud: &mut Vec<String>) -> purlin_model::Result<()> {
    let (backend, stack) = testing::open(store, "shop", "dev").await?;
    let mut locked = backend.lock(&stack).await?;
    assert_eq!(locked.take_warnings().iter().filter(|warning| !warning.message.contains("backup")).count(), 0);
    let base = locked.state().snapshot.clone();
    let recording = locked.record(TestKey::named("key"));
    let steps = async {
        for number in base.resources.len() as u64..DISKS {
            let name = number.to_string();
            recording.journal().commit(intent(0, disk(&name))).await?;
            cloud.push(name.clone());
            let done = vec![Change::Put(Slot(number), Arc::new(disk(&name))), Change::End(OperationId(0))];
            recording.journal().commit(done).await?;
        }
        Ok(())
    };
    let result = steps.await;
    recording.finish(None).await.and(result)
}

async fn assert_tracks(store: &MemoryStore, cloud: &[String]) {
    let snapshot = read(store).await;
    let pending = snapshot.pending.iter().map(|operation| operation.resource.urn.name());
    let known: Vec<_> = names(&snapshot).into_iter().chain(pending).collect();
    assert!(cloud.iter().all(|name| known.contains(&name.as_str())), "{cloud:?} against {known:?}");
}

/// Every fault at every write of a run, and then a crash at every write of the recovery.
#[tokio::test(start_paused = true)]
async fn no_fault_loses_what_was_said_to_be_durable() {
    for make in [MemoryStore::like_folder, MemoryStore::like_bucket] {
        let clean = make();
        converge(&clean, &mut Vec::new()).await.unwrap();
        for (write, fault) in (0..clean.writes()).flat_map(|write| FAULTS.map(|fault| (write, fault))) {
            let second_crashes = if fault == Fault::CrashAfter { 0..clean.writes() } else { 0..1 };
            for second in second_crashes {
                let (mut store, mut cloud) = (make(), Vec::new());
                for (write, fault) in [(write, fault), (second, Fault::CrashAfter)] {
                    store.inject(write, fault);
                    let _ = converge(&store, &mut cloud).await;
                    store = store.restart();
                    assert_tracks(&store, &cloud).await;
                }
                converge(&store, &mut cloud).await.unwrap();
                let snapshot = read(&store).await;
                assert_eq!((names(&snapshot), snapshot.pending.len()), (vec!["0", "1", "2"], 0));
                assert_eq!(keys(&store, "locks/"), [""; 0]);
                assert!(
                    keys(&store, "journals/").iter().all(|key| store.contents()[key].is_empty()),
                    "only seals stay"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_reader_sees_a_run_in_progress_and_writes_nothing() {
    for store in stores() {
        let recording = record(&store).await;
        create(&recording, 0).await;
        recording.journal().commit(intent(1, disk("1"))).await.unwrap();

        let reader = store.other_process();
        let snapshot = read(&reader).await;
        assert_eq!((names(&snapshot), snapshot.pending.len(), reader.writes()), (vec!["0"], 1, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn commits_are_grouped_and_cost_the_same_in_a_large_stack() {
    let mut cost = Vec::new();
    for size in [100, 1000] {
        let store = MemoryStore::like_bucket().with_latency(Duration::from_millis(20));
        let recording = record(&store).await;
        let before = store.writes();
        join_all((0..size).map(|number| create(&recording, number))).await;
        assert!(store.writes() - before <= 40, "{} writes for {size} resources", store.writes() - before);

        let before = store.bytes_written();
        create(&recording, 9999).await;
        cost.push(store.bytes_written() - before);
    }
    assert!(cost[1] <= cost[0] + 4, "{cost:?}");
}

#[tokio::test]
async fn secrets_are_sealed_everywhere_and_the_key_is_asked_for_only_then() {
    let (store, key) = (MemoryStore::like_bucket(), TestKey::named("key"));
    let (backend, stack) = open(&store).await;
    let recording = backend.lock(&stack).await.unwrap().record(key.clone());
    create(&recording, 0).await;
    assert_eq!(key.unlocks(), 0);

    let secret = Value::object([("deep", Value::from("hunter2").secret())]);
    let resource = ResourceState { inputs: [("key".to_owned(), secret.clone())].into(), ..disk("1") };
    for changes in [intent(1, resource.clone()), outcome(1, resource)] {
        recording.journal().commit(changes).await.unwrap();
    }
    recording.journal().amend(|meta| _ = meta.providers.insert("cloud".into(), "plugin".into())).await.unwrap();
    let leaks =
        |store: &MemoryStore| store.contents().values().any(|bytes| String::from_utf8_lossy(bytes).contains("hunter2"));
    assert!(!leaks(&store));

    let store = store.restart();
    let (backend, stack) = open(&store).await;
    let locked = backend.lock(&stack).await.unwrap();
    assert!(!leaks(&store));
    assert_eq!(locked.state().secrets_provider.as_ref().unwrap().state["salt"], "key");
    assert_eq!(locked.state().meta.providers["cloud"], "plugin");
    assert_eq!(locked.state().unsealed(key.as_ref()).await.unwrap().resources[1].inputs["key"], secret);

    let mixed = locked.record(TestKey::named("other"));
    assert_says(mixed.journal().commit(intent(0, disk("2"))).await, "sealed with another key");
}

#[tokio::test]
async fn a_store_that_comes_back_in_time_gets_the_outcomes_that_it_refused() {
    for store in stores() {
        let recording = record(&store).await;
        recording.journal().commit(intent(0, disk("0"))).await.unwrap();
        store.inject(0, Fault::Refuse);
        assert_says(recording.journal().commit(outcome(0, disk("0"))).await, "no further step is begun");
        assert_says(recording.journal().commit(Vec::new()).await, "no further step is begun");
        recording.finish(None).await.unwrap();
        assert_eq!(names(&read(&store).await), ["0"]);
    }
}

#[tokio::test]
async fn a_fold_that_fails_leaves_the_journal_and_keeps_pulumi_out() {
    let store = MemoryStore::like_bucket();
    let recording = record(&store).await;
    create(&recording, 0).await;
    store.inject(1, Fault::Refuse);
    assert_says(recording.finish(None).await, "checkpoint was not written");
    assert_eq!(keys(&store, "locks/").len(), 1);

    let (backend, stack) = open(&store).await;
    assert_eq!(names(&backend.lock(&stack).await.unwrap().state().snapshot), ["0"]);
}

#[tokio::test]
async fn a_journal_is_never_replayed_on_a_checkpoint_that_pulumi_rewrote() {
    for store in stores() {
        create(&record(&store).await, 0).await;
        let store = store.restart();
        put(&store, CHECKPOINT, V4).await;
        let (backend, stack) = open(&store).await;
        let report = format!("{} was recorded with id id-0", urn("0"));

        let reading = backend.read(&stack).await.unwrap();
        assert_eq!(reading.state.snapshot, State::import(V4).unwrap().snapshot);
        assert!(reading.warnings[0].to_string().contains(&report));

        let ((), warnings) = backend.edit(&stack, async |_| Ok(())).await.unwrap();
        assert!(warnings[0].to_string().contains(&report));
        assert!(!keys(&store, "set-aside/").is_empty());
        let after = backend.read(&stack).await.unwrap();
        assert_eq!((after.state.snapshot, after.warnings), (reading.state.snapshot, Vec::new()));
    }
}

#[tokio::test]
async fn a_damaged_journal_stops_writers_until_its_loss_is_accepted() {
    for lose_the_segment in [false, true] {
        let store = MemoryStore::like_bucket();
        let recording = record(&store).await;
        create(&recording, 0).await;
        create(&recording, 1).await;
        let store = store.restart();
        let key = keys(&store, "journals/").remove(3);
        if lose_the_segment {
            store.delete(&[key]).await.unwrap();
        } else {
            put(&store, &key, String::from_utf8_lossy(&store.contents()[&key]).replace("Disk", "Dusk")).await;
        }
        let (backend, stack) = open(&store).await;

        assert_says(
            backend.lock(&stack).await,
            if lose_the_segment { "commit 3 is missing" } else { "fails its checksum" },
        );
        let salvaged = backend.salvage(&stack).await.unwrap();
        assert_eq!(names(&salvaged.state.snapshot), ["0"]);
        assert!(backend.replace(&stack, salvaged.state).await.unwrap()[0].message.contains("was moved to"));
        assert_eq!(names(&read(&store).await), ["0"]);
    }
}

#[tokio::test]
async fn a_journal_outlasts_damage_to_its_checkpoint() {
    let store = MemoryStore::like_folder();
    create(&record(&store).await, 0).await;
    let store = store.restart();
    let (backend, stack) = open(&store).await;

    store.delete(&[CHECKPOINT.into()]).await.unwrap();
    assert_says(backend.create(&stack, State::default()).await, "it is missing, although a run has left a journal");
    put(&store, CHECKPOINT, "{").await;
    assert_says(backend.lock(&stack).await, "cut short");
    store.copy(&keys(&store, "backups/").pop().unwrap(), CHECKPOINT).await.unwrap();
    assert_eq!(names(&backend.lock(&stack).await.unwrap().state().snapshot), ["0"]);
}

/// The fixture is a stack whose holder died, in the first version of each of purlin's formats.
#[tokio::test]
async fn files_of_the_first_formats_are_recovered() {
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, include_bytes!("../fixtures/interrupted/dev.json")).await;
    put(
        &store,
        ".pulumi/locks/organization/shop/dev/purlin.json",
        include_bytes!("../fixtures/interrupted/purlin.json"),
    )
    .await;
    let journal = include_bytes!("../fixtures/interrupted/0000000000.journal");
    put(&store, ".pulumi/purlin/journals/shop/dev/0000000000.journal", journal).await;
    let (backend, stack) = open(&store).await;
    assert_says(backend.lock(&stack).await, "created by ci@build-7 (pid 4242)");

    let (backend, stack) = open(&store.restart()).await;
    let mut locked = backend.lock(&stack).await.unwrap();
    assert_eq!(locked.take_warnings(), []);
    let state = locked.state();
    assert_eq!(names(&state.snapshot), ["new"]);
    assert_eq!(state.snapshot.pending[0].locator.as_deref(), Some("disks/next"));
    assert!(state.is_sandbox() && state.secrets_provider.is_some());
    assert_eq!(state.meta.providers["cloud"], "builtin");
}
