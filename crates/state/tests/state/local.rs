//! The store in a folder.

use std::os::unix::fs::PermissionsExt;

use futures::future::join_all;
use purlin_state::store::{LocalStore, StoreError};

use super::*;

#[tokio::test]
async fn of_racing_conditional_writes_exactly_one_happens() {
    let folder = tempfile::tempdir().unwrap();
    let store = LocalStore::new(folder.path().join("not/yet/made"));
    let mut condition = Condition::Absent;
    for round in 0..3 {
        let results =
            join_all((0..8).map(|writer| store.put("a/b", format!("{round} {writer}").into(), condition.clone())))
                .await;
        let (won, lost): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
        assert!(lost.iter().all(|result| matches!(result, Err(StoreError::Conflict(_)))));
        let version = store.get("a/b").await.unwrap().unwrap().version;
        assert_eq!(won, [Ok(version.clone())]);
        condition = Condition::Unchanged(version);
    }
    assert_eq!(store.list(".pulumi/purlin/staging").await.unwrap(), []);
}

#[tokio::test]
async fn files_are_private_and_pulumis_sidecars_are_not_objects() {
    let folder = tempfile::tempdir().unwrap();
    let store = LocalStore::new(folder.path());
    put(&store, "a/b", "content").await;
    store.copy("a/b", "a/c/d").await.unwrap();
    std::fs::write(folder.path().join("a/b.attrs"), "{}").unwrap();

    let mode = |path| folder.path().join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["a", "a/b", "a/c/d"].map(mode), [0o700, 0o600, 0o600]);
    assert_eq!(store.list("a").await.unwrap().iter().map(|file| &file.key).collect::<Vec<_>>(), ["a/b", "a/c/d"]);
    store.delete(&["a/b".into(), "absent".into()]).await.unwrap();
    assert!(!folder.path().join("a/b.attrs").exists());
}

#[tokio::test]
async fn an_append_fails_behind_a_fence_or_on_a_file_that_is_gone() {
    let folder = tempfile::tempdir().unwrap();
    let store = LocalStore::new(folder.path());
    let append = async || store.appender().unwrap().append("0", "b".into(), "1").await;
    assert!(matches!(append().await, Err(StoreError::Conflict(_))));
    put(&store, "0", "a").await;
    append().await.unwrap();
    assert_eq!(store.get("0").await.unwrap().unwrap().bytes, "ab");
    put(&store, "1", "").await;
    assert!(matches!(append().await, Err(StoreError::Conflict(_))));
}
