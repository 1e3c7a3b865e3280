//! Data on disk.

use std::path::Path;

use purlin_sandbox::azure::{Effect, Fault, Simulator};
use purlin_sandbox::{Launcher, Part, Sandbox, Status};
use serde_json::{Value, json};

use crate::client::{Answer, Azure, GROUP, id};

const FIXTURE: &str = include_str!("../fixtures/azure-1.jsonl");

async fn open(folder: &Path) -> Azure {
    Azure::on(Simulator::open(folder).await.unwrap())
}

#[tokio::test]
async fn resources_keys_and_running_operations_survive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let azure = open(folder.path()).await;
    azure.put(GROUP, json!({})).await;
    azure.account("files").await;
    let keys = azure.post(&id("Storage/storageAccounts/files/listKeys"), Value::Null).await;
    azure.simulator.control().inject(Fault::new(Effect::SlowOperation { millis: 300 }));
    let begun = azure.send("PUT", &id("Network/routeTables/t"), json!({"location": "westus"})).await;
    let poll = begun.header("azure-asyncoperation").unwrap().replace(azure.simulator.endpoint(), "");
    drop(azure);

    let azure = open(folder.path()).await;
    let mut begun = begun;
    begun.headers.insert("azure-asyncoperation", poll.parse().unwrap());
    assert_eq!(azure.finish(begun).await.body["status"], "Succeeded");
    assert_eq!(azure.post(&id("Storage/storageAccounts/files/listKeys"), Value::Null).await, keys);
}

#[tokio::test]
async fn format_1_opens_and_a_torn_last_line_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("azure.jsonl"), format!("{FIXTURE}{{\"resources\":{{\"/subs")).unwrap();
    let azure = open(folder.path()).await;
    let network = azure.get(&id("Network/virtualNetworks/net")).await;
    assert_eq!(network["properties"]["provisioningState"], "Succeeded");
    assert_eq!(network["properties"]["subnets"][0]["name"], "a");
    assert_eq!(Answer::to(azure.request("GET", "/blob/files/site/a.txt")).await.text, "hello");
    azure.put(&format!("{GROUP}2"), json!({})).await;
    drop(azure);
    assert!(open(folder.path()).await.exists(&format!("{GROUP}2")).await);
}

#[tokio::test]
async fn a_damaged_or_newer_file_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("azure.jsonl");
    for (content, reason) in [
        (FIXTURE.replacen("\"version\":1", "\"version\":2", 1), "it has format 2"),
        (FIXTURE.replacen("\"resources\"", "resources", 1), "line 2 is damaged"),
    ] {
        std::fs::write(&file, &content).unwrap();
        let error = Simulator::open(folder.path()).await.err().unwrap();
        assert!(error.to_string().contains(reason), "{error}");
        assert_eq!(std::fs::read_to_string(&file).unwrap(), content);
    }
}

#[test]
fn the_files_of_a_part_in_format_1_say_where_it_runs_only_while_its_lock_is_held() {
    let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/home-1");
    let sandbox = Sandbox::new(&home, Launcher::current().unwrap());
    let Status::Stopped(Some(kept)) = sandbox.status(Part::Azure).unwrap() else { panic!("expected stopped data") };

    let lock = std::fs::File::open(home.join("sandbox/azure/alive.lock")).unwrap();
    lock.lock().unwrap();
    let Status::Running(running) = sandbox.status(Part::Azure).unwrap() else { panic!("expected a running part") };
    assert_eq!((running.endpoint.as_str(), running.pid, running.generation), ("http://127.0.0.1:24680", 4242, kept));
}
