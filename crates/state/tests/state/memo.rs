//! What purlin knows of a stack, after Pulumi has written its checkpoint.

use purlin_state::{Removal, Sandbox, StackMeta, State};

use super::*;

const MEMO: &str = ".pulumi/history/shop/dev/dev-purlin.json";
const V1: &str = include_str!("../fixtures/memo-v1.json");

fn meta() -> StackMeta {
    let sandbox = Sandbox { parts: [("azure".into(), "g1".into())].into() };
    StackMeta { sandbox: Some(sandbox), providers: [("cloud".into(), "builtin".into())].into() }
}

/// A checkpoint of Pulumi's, whose one provider has this id.
fn pulumis(id: &str) -> String {
    let token = "pulumi:providers:cloud";
    let provider = serde_json::json!({"urn": format!("urn:pulumi:dev::shop::{token}::default"), "custom": true, "id": id, "type": token});
    let latest = serde_json::json!({"manifest": {}, "resources": [provider]});
    serde_json::json!({"version": 3, "checkpoint": {"stack": "organization/shop/dev", "latest": latest}}).to_string()
}

async fn deployed() -> (MemoryStore, Backend, StackId) {
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, pulumis("p-1")).await;
    let (backend, stack) = open(&store).await;
    let note = async |state: &mut State| {
        state.meta = meta();
        Ok(())
    };
    backend.edit(&stack, note).await.unwrap();
    (store, backend, stack)
}

#[tokio::test]
async fn the_sandbox_flag_and_the_providers_outlast_a_write_by_pulumi() {
    let (store, backend, stack) = deployed().await;
    assert_eq!(store.contents()[MEMO], V1);
    put(&store, CHECKPOINT, pulumis("p-1")).await;
    let reading = backend.read(&stack).await.unwrap();
    assert_eq!((reading.state.meta, reading.warnings), (meta(), Vec::new()));
}

#[tokio::test]
async fn a_package_that_pulumi_has_made_anew_is_pulumis() {
    let (store, backend, stack) = deployed().await;
    put(&store, CHECKPOINT, pulumis("p-2")).await;
    assert_eq!(backend.read(&stack).await.unwrap().state.meta, StackMeta { providers: [].into(), ..meta() });
}

#[tokio::test]
async fn an_import_of_pulumis_export_keeps_the_record_even_over_a_damaged_checkpoint() {
    let (store, backend, stack) = deployed().await;
    let export = || State::import(pulumis("p-1").as_bytes()).unwrap();
    backend.replace(&stack, export()).await.unwrap();
    assert_eq!(backend.read(&stack).await.unwrap().state.meta, meta());
    put(&store, CHECKPOINT, "{").await;
    backend.replace(&stack, export()).await.unwrap();
    assert_eq!(backend.read(&stack).await.unwrap().state.meta, meta());
}

#[tokio::test]
async fn a_later_stack_of_the_same_name_inherits_nothing() {
    let (store, backend, stack) = deployed().await;
    backend.remove(&stack, Removal { force: true, backups: false }).await.unwrap();
    put(&store, CHECKPOINT, pulumis("p-1")).await;
    assert_eq!(backend.read(&stack).await.unwrap().state.meta, StackMeta::default());
}

#[tokio::test]
async fn a_record_that_cannot_be_read_is_not_taken_for_none() {
    let (store, backend, stack) = deployed().await;
    put(&store, CHECKPOINT, pulumis("p-1")).await;
    put(&store, MEMO, &V1[..20]).await;
    assert_says(backend.read(&stack).await, "dev-purlin.json");
    put(&store, MEMO, V1.replace(r#""version":1"#, r#""version":2"#)).await;
    assert_says(backend.lock(&stack).await, "from a newer purlin");
}
