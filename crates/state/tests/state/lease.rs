//! One writer at a time, and no manual step when it dies.

use std::time::Duration;

use futures::future::join_all;
use purlin_state::{Options, testing::Fault};
use tokio::time::sleep;

use super::*;

const PULUMI_LOCK: &str = ".pulumi/locks/organization/shop/dev/6f1c.json";

#[tokio::test(start_paused = true)]
async fn of_many_one_gets_the_lock_and_the_rest_are_told_who() {
    let store = MemoryStore::like_bucket().with_latency(Duration::from_millis(20));
    let (backend, stack) = open(&store).await;
    let (won, lost): (Vec<_>, Vec<_>) =
        join_all((0..8).map(|_| backend.lock(&stack))).await.into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1);
    for result in lost {
        let message = assert_says(result, "the stack is currently locked by");
        assert!(message.contains(&format!("(pid {})", std::process::id())), "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_lease_lasts_while_it_is_renewed_and_no_longer() {
    let (store, term) = (MemoryStore::like_bucket(), Options::default().lease);
    assert!(term < Duration::from_secs(60));
    let holder = record(&store).await;
    let (backend, stack) = open(&store.other_process()).await;

    store.inject(0, Fault::LoseReply);
    store.inject(3, Fault::Refuse);
    sleep(term * 10).await;
    assert_says(backend.lock(&stack).await, "frees itself within 40 s");
    create(&holder, 0).await;

    drop(holder);
    sleep(term + Duration::from_secs(1)).await;
    assert_eq!(backend.locks(&stack).await.unwrap(), []);
    assert_eq!(names(&backend.lock(&stack).await.unwrap().state().snapshot), ["0"]);
}

/// The clock stands still, so the old holder has not yet noticed, as if it had been paused all along.
#[tokio::test(start_paused = true)]
async fn a_holder_that_was_taken_over_cannot_write_even_after_later_runs() {
    for (store, earlier_disks) in (0..2).flat_map(|disks| stores().map(|store| (store, disks))) {
        let stale = record(&store).await;
        join_all((0..earlier_disks).map(|number| create(&stale, number))).await;
        let other = store.other_process();
        let (backend, stack) = open(&other).await;
        assert_eq!(backend.cancel(&stack).await.unwrap().0.len(), 1);
        let finished = record(&other).await;
        create(&finished, 5).await;
        finished.finish(None).await.unwrap();
        let current = record(&other).await;
        let before = read(&other).await;

        assert_says(stale.journal().commit(intent(9, disk("late"))).await, "lost the stack's lock");
        assert!(stale.finish(None).await.unwrap_err().is_already_reported());
        assert_eq!(read(&other).await, before);
        assert_eq!(backend.locks(&stack).await.unwrap().len(), 1);
        create(&current, 6).await;
    }
}

/// A takeover starts at each moment of a holder's run, up to and past its fold.
#[tokio::test(start_paused = true)]
async fn a_takeover_at_any_moment_keeps_every_commit() {
    for (delay, pace) in (0..60).flat_map(|delay| [1, 7, 25].map(|pace| (delay * 3, pace))) {
        for store in stores() {
            let holder = record(&store.clone().with_latency(Duration::from_millis(10))).await;
            let run = async {
                let mut durable = 0;
                while durable < 4 && holder.journal().commit(outcome(durable, disk(&durable.to_string()))).await.is_ok()
                {
                    durable += 1;
                }
                let _ = holder.finish(None).await;
                durable
            };
            let takeover = async {
                sleep(Duration::from_millis(delay)).await;
                let other = store.other_process().with_latency(Duration::from_millis(pace));
                let (backend, stack) = open(&other).await;
                backend.cancel(&stack).await.unwrap();
                // The old holder's last request may remove the next lease. That stops a run, and no more.
                let Ok(locked) = backend.lock(&stack).await else { return false };
                locked.record(TestKey::named("key")).journal().commit(intent(0, disk("next"))).await.is_ok()
            };
            let (durable, next_is_durable) = tokio::join!(run, takeover);

            let (backend, stack) = open(&store.restart()).await;
            let reading = backend.read(&stack).await.unwrap();
            assert_eq!(reading.warnings, []);
            assert!(reading.state.snapshot.resources.len() as u64 >= durable, "after {delay} ms");
            assert_eq!(reading.state.snapshot.pending.len(), usize::from(next_is_durable));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn pulumis_locks_are_honoured_for_ever_and_ours_looks_like_one() {
    let store = MemoryStore::like_folder();
    let (backend, stack) = open(&store).await;
    put(
        &store,
        PULUMI_LOCK,
        r#"{"pid":7,"username":"ci","hostname":"build-7","timestamp":"2026-01-02T04:04:05.5+01:00"}"#,
    )
    .await;
    sleep(Duration::from_secs(86_400)).await;
    let message = assert_says(backend.lock(&stack).await, "created by ci@build-7 (pid 7) at 2026-01-02T03:04:05Z");
    assert!(message.contains("purlin cancel"));
    assert_eq!(keys(&store, "locks/"), [PULUMI_LOCK]);

    backend.cancel(&stack).await.unwrap();
    let locked = backend.lock(&stack).await.unwrap();
    let ours: serde_json::Value = serde_json::from_slice(&store.contents()[&keys(&store, "locks/")[0]]).unwrap();
    assert!(ours["pid"].is_u64() && ["username", "hostname", "timestamp"].iter().all(|field| ours[field].is_string()));
    locked.release().await;
    assert_eq!(keys(&store, "locks/"), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_holder_stops_once_pulumi_has_cancelled_its_lock() {
    let store = MemoryStore::like_bucket();
    let holder = record(&store).await;
    store.delete(&keys(&store, "locks/")).await.unwrap();
    sleep(Options::default().lease / 2).await;
    assert_says(holder.journal().commit(intent(0, disk("0"))).await, "lost the stack's lock");
}
