//! The simulator's blob storage and the fleet's blob client, each held against Azurite.

use purlin_arm::Options;
use purlin_arm::blob::{BlobAuth, BlobClient};
use purlin_sandbox::azure::SUBSCRIPTION_ID;
use serde_json::{Value, json};

use super::{id, script};
use crate::harness::{Lab, tool};
use crate::sandbox::Azure;

/// What Microsoft's client sees of a service, and then which page blobs ours finds free and can delete.
async fn observe(lab: &Lab, endpoint: &str, key: &str) -> Value {
    let mut seen = lab.execute(script(lab, "blobs.py").args([endpoint, key])).succeeded().json();
    let auth = BlobAuth::SharedKey { account: "disks".into(), key: key.into() };
    let client = BlobClient::new(endpoint, auth, Options::default()).unwrap();
    for blob in client.list("vhds", "").await.unwrap().into_iter().filter(|blob| blob.name.ends_with(".vhd")) {
        let refusal =
            client.delete("vhds", &blob.name, blob.etag.as_deref()).await.err().and_then(|error| error.status());
        seen["ours"][&blob.name] = json!([blob.is_unleased(), refusal]);
    }
    seen
}

#[tokio::test]
async fn blobs_and_leases_are_the_same_on_the_simulator_and_on_azurite() {
    let lab = Lab::new();
    let azure = Azure::start(&lab);
    let account = id("Microsoft.Storage/storageAccounts", "disks");
    azure.ok(
        "PUT",
        &format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/compute"),
        &json!({"location": "westus"}),
    );
    azure.ok("PUT", &account, &json!({"location": "westus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}}));
    let keys = azure.ok("POST", &format!("{account}/listKeys"), &Value::Null);
    let key = keys["keys"][0]["value"].as_str().unwrap();

    let mut azurite = lab.program(tool("azurite/node_modules/.bin/azurite-blob"));
    azurite.args([
        "--blobHost",
        "127.0.0.1",
        "--blobPort",
        "0",
        "--inMemoryPersistence",
        "--disableTelemetry",
        "--silent",
    ]);
    let azurite = lab.start(azurite.env("AZURITE_ACCOUNTS", format!("disks:{key}")));
    azurite.wait_for("listens on http://");
    let printed = azurite.printed();
    let address = printed.split_whitespace().find(|word| word.starts_with("http://")).unwrap();

    let real = observe(&lab, &format!("{address}/disks"), key).await;
    let expected = json!({"broken.vhd": [false, null], "free.vhd": [true, null], "leased.vhd": [false, 412], "released.vhd": [true, null]});
    assert_eq!(real["ours"], expected);
    assert_eq!(observe(&lab, &format!("{}/blob/disks", azure.endpoint), key).await, real);
}
