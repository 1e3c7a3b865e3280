//! Pulumi's formats, and what a damaged checkpoint gives.

use std::sync::Arc;

use purlin_model::Value;
use purlin_state::{Backend, Compression, Options, State};
use serde_json::Value as Json;

use super::*;

fn json(bytes: &[u8]) -> Json {
    serde_json::from_slice(bytes).unwrap()
}

#[tokio::test]
async fn every_field_survives_a_rewrite_known_or_not() {
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, V4).await;
    let (backend, stack) = open(&store).await;
    backend.edit(&stack, async |_| Ok(())).await.unwrap();

    let (mut before, mut after) = (json(V4), json(&store.contents()[CHECKPOINT]));
    assert_eq!(after["checkpoint"]["latest"]["manifest"]["magic"].as_str().unwrap().len(), 64);
    for document in [&mut before, &mut after] {
        document["purlin"].take();
        document["checkpoint"]["latest"]["manifest"].take();
    }
    assert_eq!(after, before);
    assert_eq!(store.contents()[&format!("{CHECKPOINT}.bak")], V4);
}

#[tokio::test]
async fn an_old_checkpoint_in_the_legacy_layout_is_read_and_kept_there() {
    let store = MemoryStore::like_folder();
    put(&store, ".pulumi/stacks/dev.json", include_bytes!("../fixtures/checkpoint-v1.json")).await;
    let (backend, stack) = open(&store).await;
    backend.edit(&stack, async |_| Ok(())).await.unwrap();

    assert_eq!(backend.stacks().await.unwrap(), [stack]);
    assert_eq!(read(&store).await.outputs().unwrap()["bucket"], "files-1".into());
    let written = json(&store.contents()[".pulumi/stacks/dev.json"]);
    assert_eq!((&written["version"], &written["checkpoint"]["stack"]), (&3.into(), &"dev".into()));
    assert_eq!(written["checkpoint"]["latest"]["manifest"]["plugins"][0]["name"], "aws");
    assert_eq!(keys(&store, "meta.yaml"), [""; 0]);
}

#[tokio::test]
async fn a_version_2_checkpoint_becomes_version_3_and_loses_nothing() {
    const V2: &[u8] = include_bytes!("../fixtures/checkpoint-v2.json");
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, V2).await;
    let snapshot = read(&store).await;
    assert_eq!(names(&snapshot), ["shop-dev", "default", "shared", "web"]);
    assert_eq!(
        (snapshot.resources[2].kind, snapshot.pending[0].kind),
        (ResourceKind::External, OperationKind::Creating)
    );

    let (backend, stack) = open(&store).await;
    backend.edit(&stack, async |_| Ok(())).await.unwrap();
    let (before, after) = (json(V2), json(&store.contents()[CHECKPOINT]));
    assert_eq!(after["version"], 3);
    for part in ["config", "latest/resources", "latest/pending_operations", "latest/manifest/plugins"] {
        let pointer = format!("/checkpoint/{part}");
        assert_eq!(after.pointer(&pointer).unwrap(), before.pointer(&pointer).unwrap());
    }
}

#[tokio::test]
async fn a_stack_keeps_the_compression_that_it_was_made_with() {
    for (compression, suffix, magic) in [(Compression::Gzip, ".gz", 0x1f), (Compression::Zstd, ".zst", 0x28)] {
        let store = MemoryStore::like_bucket();
        let backend =
            Backend::open(Arc::new(store.clone()), Options { compression, ..Options::default() }).await.unwrap();
        backend.create(&backend.resolve("dev", Some("shop")).unwrap(), State::default()).await.unwrap();
        let recording = record(&store).await;
        create(&recording, 0).await;
        recording.finish(None).await.unwrap();

        let key = format!("{CHECKPOINT}{suffix}");
        assert_eq!(keys(&store, "stacks/"), [key.clone(), format!("{key}.bak")]);
        assert_eq!(store.contents()[&key][0], magic);
        assert_eq!(names(&read(&store).await), ["0"]);
    }
}

#[tokio::test]
async fn what_is_newer_than_purlin_is_refused_by_name() {
    let store = MemoryStore::like_folder();
    let (backend, stack) = open(&store).await;
    put(&store, CHECKPOINT, r#"{"version":5,"checkpoint":{"stack":"dev"}}"#).await;
    assert_says(backend.read(&stack).await, "it has version 5");
    put(&store, CHECKPOINT, r#"{"version":4,"features":["teleport"],"checkpoint":{"stack":"dev"}}"#).await;
    assert_says(backend.lock(&stack).await, "the feature `teleport`");
    put(&store, ".pulumi/meta.yaml", "version: 2\n").await;
    assert_says(Backend::open(Arc::new(store), Options::default()).await, "it has version 2");
}

async fn two_disks(store: &MemoryStore) -> String {
    let recording = record(store).await;
    create(&recording, 0).await;
    recording.journal().commit(outcome(1, ResourceState { dependencies: vec![urn("0")], ..disk("1") })).await.unwrap();
    recording.finish(None).await.unwrap();
    String::from_utf8(store.contents()[CHECKPOINT].to_vec()).unwrap()
}

#[tokio::test]
async fn damage_is_named_with_the_backup_and_is_never_an_empty_stack() {
    let store = MemoryStore::like_folder();
    let sound = two_disks(&store).await;
    let (backend, stack) = open(&store).await;
    let backup = keys(&store, "backups/").pop().unwrap();
    assert_eq!(store.contents()[&backup], sound);

    let truncations = (1..sound.len()).map(|length| (sound[..length].to_owned(), "it is cut short"));
    let edits = [
        (String::new(), "it is empty"),
        ("{}".to_owned(), "missing field `version`"),
        (r#"{"version":3}"#.to_owned(), "it has no `checkpoint`"),
        (r#"{"version":3,"checkpoint":{}}"#.to_owned(), "missing field `stack`"),
        (sound.replacen("\"resources\"", "\"resorces\"", 1), "holds 0 of the 2 resources"),
        (sound.replacen("\"latest\"", "\"last\"", 1), "holds 0 of the 2 resources"),
        (sound.replacen("Disk::0", "Disk::9", 1), "which does not come before it"),
        (sound.replacen("urn:pulumi", "urn", 1), "is not a URN"),
    ];
    for (content, damage) in truncations.chain(edits) {
        put(&store, CHECKPOINT, &content).await;
        let message = assert_says(backend.read(&stack).await, damage);
        assert!(message.contains(&backup), "{message}");
        assert_says(backend.lock(&stack).await, damage);
        assert_says(backend.create(&stack, State::default()).await, "already exists");
        assert_eq!(store.contents()[CHECKPOINT], content);
    }

    backend.replace(&stack, State::import(&store.contents()[&backup]).unwrap()).await.unwrap();
    assert_eq!(names(&read(&store).await), ["0", "1"]);
}

#[tokio::test]
async fn an_edit_that_breaks_nothing_is_used_and_pointed_out() {
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, two_disks(&store).await.replace("id-1", "id-one")).await;
    let (backend, stack) = open(&store).await;

    let reading = backend.read(&stack).await.unwrap();
    assert_eq!(reading.state.snapshot.resources[1].id.as_deref(), Some("id-one"));
    assert_says(
        Err::<(), _>(reading.warnings[0].clone()),
        "was edited after it was saved\nhelp: if that was not meant, copy",
    );
}

#[tokio::test]
async fn a_checkpoint_with_a_secret_in_plain_text_is_not_run_on() {
    let store = MemoryStore::like_folder();
    let ciphertext = format!(r#""ciphertext": "key:{}""#, hex::encode("\"hunter2\""));
    put(&store, CHECKPOINT, String::from_utf8_lossy(V4).replace(&ciphertext, r#""plaintext": "1""#)).await;
    let (backend, stack) = open(&store).await;
    assert_says(backend.lock(&stack).await, "holds secrets in plain text");
}

#[tokio::test]
async fn an_export_shows_secrets_only_when_asked_and_imports_either_way() {
    let (state, key) = (State::import(V4).unwrap(), TestKey::named("key"));
    let sealed = state.export().unwrap();
    assert!(!sealed.contains("hunter2"));
    assert_eq!(State::import(sealed.as_bytes()).unwrap().snapshot, state.snapshot);

    let shown = state.export_with_secrets(key.as_ref()).await.unwrap();
    assert_eq!(shown.matches(r#""plaintext": "\"hunter2\"""#).count(), 2);
    let mut imported = State::import(shown.as_bytes()).unwrap();
    assert_says(imported.export(), "a secret was about to be written in plain text");

    let other = TestKey::named("other");
    imported.seal(other.as_ref()).await.unwrap();
    assert_says(imported.unsealed(key.as_ref()).await, "wrong key");
    let opened = imported.unsealed(other.as_ref()).await.unwrap();
    assert_eq!(opened.outputs().unwrap()["password"], Value::from("hunter2").secret());
}

const NEW_FROM_PULUMI: &str = r#"{"version":3,"checkpoint":{"stack":"organization/shop/dev"}}"#;

fn emptied_by_pulumi(stack: &str) -> String {
    let manifest = r#"{"time":"2026-01-02T03:04:05Z","magic":"","version":"v3.260.0"}"#;
    format!(r#"{{"version":3,"checkpoint":{{"stack":"{stack}","latest":{{"manifest":{manifest}}}}}}}"#)
}

#[tokio::test]
async fn a_well_formed_checkpoint_that_is_not_the_stacks_own_is_refused() {
    let store = MemoryStore::like_folder();
    let sound = two_disks(&store).await;
    let (backend, stack) = open(&store).await;
    let backup = keys(&store, "backups/").pop().unwrap();
    let mut gutted = json(sound.as_bytes());
    gutted.as_object_mut().unwrap().remove("purlin");
    gutted["checkpoint"]["latest"]["resources"] = serde_json::json!([]);
    gutted["checkpoint"]["latest"]["purlin"] = serde_json::json!({"version": 1, "sandbox": {}});
    let legacy = String::from_utf8_lossy(V4).replace("organization/shop/dev", "dev");
    let cases = [
        (gutted.to_string(), "has neither resources nor"),
        (NEW_FROM_PULUMI.to_owned(), "this stack has been in use"),
        (emptied_by_pulumi("organization/other/dev"), "this stack has been in use"),
        (sound.replace("shop", "other"), "another stack, 'organization/other/dev'"),
        (legacy.replace("::shop::", "::other::"), "another stack"),
    ];
    for (content, damage) in cases {
        put(&store, CHECKPOINT, &content).await;
        assert!(assert_says(backend.read(&stack).await, damage).contains(&backup));
        assert_says(backend.lock(&stack).await, damage);
    }
    store.delete(&[CHECKPOINT.into()]).await.unwrap();
    assert!(assert_says(backend.read(&stack).await, "no stack named 'dev' found").contains(&backup));
}

#[tokio::test]
async fn history_tells_a_lost_checkpoint_from_a_new_one() {
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, NEW_FROM_PULUMI).await;
    let (backend, stack) = open(&store).await;
    put(&store, ".pulumi/history/shop/dev/dev-1.checkpoint.json", NEW_FROM_PULUMI).await;
    backend.read(&stack).await.unwrap();
    put(&store, ".pulumi/history/shop/dev/dev-2.checkpoint.json", V4).await;
    assert_says(backend.read(&stack).await, "this stack has been in use");
}

#[tokio::test]
async fn what_pulumi_writes_over_a_deployed_stack_opens() {
    let store = MemoryStore::like_folder();
    let sound = two_disks(&store).await;
    let (backend, stack) = open(&store).await;
    for name in ["organization/shop/dev", "dev"] {
        put(&store, CHECKPOINT, emptied_by_pulumi(name)).await;
        assert_eq!(read(&store).await, Snapshot::default());
    }
    for name in ["dev", "organization/shop/before-a-rename"] {
        put(&store, CHECKPOINT, String::from_utf8_lossy(V4).replace("organization/shop/dev", name)).await;
        assert!(!read(&store).await.resources.is_empty());
    }
    put(&store, CHECKPOINT, sound).await;
    backend.remove(&stack, purlin_state::Removal { force: true, backups: false }).await.unwrap();
    put(&store, CHECKPOINT, NEW_FROM_PULUMI).await;
    assert_eq!(read(&store).await, Snapshot::default());
}
