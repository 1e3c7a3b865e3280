//! `purlin sandbox`, and a handle on the simulator for other tests.

mod kubernetes;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use purlin_sandbox::azure::{Fault, LoggedRequest, SUBSCRIPTION_ID};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Lab, wait_until};

/// The Azure part of a lab's sandbox, seen from outside purlin.
pub(crate) struct Azure {
    /// `http://127.0.0.1:PORT`
    pub endpoint: String,
}

impl Azure {
    /// Starts the part, unless it is running.
    pub(crate) fn start(lab: &Lab) -> Self {
        lab.ok("sandbox start azure");
        Self { endpoint: lab.sandbox_variables()["ARM_METADATA_HOSTNAME"].clone() }
    }

    /// Sends one request to a path with no query, and returns the first reply's status and JSON.
    pub(crate) fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut stream = TcpStream::connect(self.endpoint.trim_start_matches("http://")).unwrap();
        let headers = format!("Authorization: Bearer test\r\nContent-Length: {}\r\n", body.len());
        let request = format!("{method} {path}?api-version=2024-01-01 HTTP/1.0\r\n{headers}\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
    }

    /// Sends a request that must be accepted. An operation that it starts is over by the next request.
    #[track_caller]
    pub(crate) fn ok(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, reply) = self.send(method, path, body);
        assert!(status < 300, "{method} {path}: {status} {reply}");
        reply
    }

    pub(crate) fn inject(&self, fault: Fault) {
        self.ok("POST", "/sandbox/faults", &json!(fault));
    }

    pub(crate) fn clear_faults(&self) {
        self.ok("DELETE", "/sandbox/faults", &Value::Null);
    }

    /// Changes some settings, such as `{"pageSize": 2}`.
    pub(crate) fn configure(&self, settings: &Value) {
        self.ok("PATCH", "/sandbox/settings", settings);
    }

    pub(crate) fn requests(&self) -> Vec<LoggedRequest> {
        serde_json::from_value(self.ok("GET", "/sandbox/requests", &Value::Null)).unwrap()
    }

    pub(crate) fn clear_requests(&self) {
        self.ok("DELETE", "/sandbox/requests", &Value::Null);
    }

    /// Every resource and resource group.
    pub(crate) fn objects(&self) -> Vec<Value> {
        serde_json::from_value(self.ok("GET", "/sandbox/objects", &Value::Null)).unwrap()
    }

    /// The objects of one type, such as `Microsoft.Storage/storageAccounts`.
    pub(crate) fn of_type(&self, resource_type: &str) -> Vec<Value> {
        self.objects().into_iter().filter(|object| object["type"] == resource_type).collect()
    }
}

fn make_group(azure: &Azure) {
    azure.ok("PUT", &format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/kept"), &json!({"location": "westus"}));
}

fn status(lab: &Lab) -> Value {
    lab.ok("sandbox status --json").json()[0].take()
}

#[test]
fn concurrent_starts_share_one_process_that_outlives_them() {
    let lab = Lab::new();
    assert_eq!(status(&lab)["state"], "stopped");
    lab.ok("sandbox env").says("no part of the sandbox is running");

    let starts: Vec<_> = (0..6).map(|_| lab.spawn("sandbox start azure")).collect();
    let said: Vec<_> = starts.into_iter().map(|start| start.wait().succeeded().stderr).collect();
    let running = status(&lab);
    let endpoint = running["endpoint"].as_str().unwrap();
    assert!(endpoint.starts_with("http://127.0.0.1:") && said.iter().all(|text| text.contains(endpoint)), "{said:?}");
    lab.ok("sandbox status").says("running").says(&running["pid"].to_string());
    let exported = lab.execute(lab.program("sh").args(["-c", &(lab.ok("sandbox env").stdout + "env")])).succeeded();
    exported.says(&format!("ARM_METADATA_HOSTNAME={endpoint}\n"));
    for (name, value) in lab.sandbox_variables() {
        exported.says(&format!("{name}={value}\n"));
    }
    let names: Vec<_> = lab.ok("sandbox env --json").json().as_object().unwrap().keys().cloned().collect();
    assert_eq!(
        names,
        ["CLIENT_ID", "CLIENT_SECRET", "METADATA_HOSTNAME", "SUBSCRIPTION_ID", "TENANT_ID"]
            .map(|name| format!("ARM_{name}"))
    );

    let environment = fs_err::read_to_string(format!("/proc/{}/environ", running["pid"])).unwrap();
    assert!(!environment.contains("PULUMI_CONFIG_PASSPHRASE"), "{environment}");
}

#[test]
fn the_port_and_the_data_survive_a_stop_and_a_kill_and_only_the_port_a_reset() {
    let lab = Lab::new();
    let azure = Azure::start(&lab);
    make_group(&azure);

    let pid = status(&lab)["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
    wait_until("the part is seen to be dead", || status(&lab)["state"] == "stopped");
    assert_eq!(Azure::start(&lab).endpoint, azure.endpoint);
    assert_eq!(azure.objects().len(), 1);

    lab.ok("sandbox stop").says("Stopped the sandbox's azure part");
    lab.ok("sandbox stop").says("Nothing was running");
    assert_eq!(Azure::start(&lab).endpoint, azure.endpoint);
    assert_eq!(azure.objects().len(), 1);

    lab.ok("sandbox reset azure");
    assert_eq!(azure.objects().len(), 0);
}

#[test]
fn a_start_that_is_killed_does_not_get_in_the_way_of_the_next() {
    let lab = Lab::new();
    let mut start = lab.spawn("sandbox start azure");
    wait_until("the start is under way", || lab.pulumi_home().join("sandbox/azure/log").exists() || start.has_ended());
    start.kill();
    make_group(&Azure::start(&lab));
}

#[test]
fn a_taken_port_and_damaged_data_are_explained_and_a_reset_gets_past_them() {
    let lab = Lab::new();
    let azure = Azure::start(&lab);
    lab.ok("sandbox stop");
    let _squatter = TcpListener::bind(azure.endpoint.trim_start_matches("http://")).unwrap();
    lab.fails("sandbox start azure").says("is in use by another program").says("purlin sandbox reset azure");
    lab.ok("sandbox reset azure");
    assert_ne!(Azure::start(&lab).endpoint, azure.endpoint);

    for (file, content) in [("data/azure.jsonl", "{\"version\":1}\nnonsense\n"), ("address.json", "{\"version\":2}")] {
        lab.ok("sandbox stop");
        fs_err::write(lab.pulumi_home().join("sandbox/azure").join(file), content).unwrap();
        lab.fails("sandbox start azure").says(file).says("purlin sandbox reset");
        lab.ok("sandbox reset azure");
        Azure::start(&lab);
    }
}

#[test]
fn a_part_that_does_not_exist_is_refused_by_name() {
    let lab = Lab::new();
    lab.fails("sandbox start gcp").says("gcp").says("azure");
}

#[test]
fn a_part_ends_when_its_home_is_removed() {
    let lab = Lab::new();
    let azure = Azure::start(&lab);
    fs_err::remove_dir_all(lab.pulumi_home()).unwrap();
    wait_until("the port closes", || TcpStream::connect(azure.endpoint.trim_start_matches("http://")).is_err());
}
