//! Machines come and go while a fifth of all requests fail and the process is killed. Nothing may be left.

use std::collections::BTreeSet;
use std::time::Duration;

use purlin_sandbox::azure::{Effect, Fault, LoggedRequest, SUBSCRIPTION_ID};
use serde_json::{Value, json};

use super::{INTERFACES, MACHINES, id, lab, leave_disk, script};
use crate::harness::{Lab, wait_until};
use crate::sandbox::Azure;

const SEED: u64 = 8;
/// One config for each kind of image.
const CONFIGS: [&str; 3] = ["managed.yml", "gallery.yml", "vhd.yml"];

struct Soak {
    lab: Lab,
    azure: Azure,
    random: fastrand::Rng,
    requests: Vec<LoggedRequest>,
    kills: usize,
}

impl Soak {
    fn new() -> Self {
        let lab = lab();
        lab.edit("config.yml", "CreateOps: 4", "CreateOps: 50\n        TimeoutBooting: 20s");
        lab.edit("config.yml", "AdminUsername: crunch", "StorageAccount: disks\n          BlobContainer: vhds");
        let (managed, gallery) =
            (lab.read("config.yml"), "SharedImageGalleryName: shared\n          SharedImageGalleryImageVersion: 0.0.1");
        lab.write("gallery.yml", managed.replace("CloudEnvironment: AzurePublicCloud", gallery));
        lab.write(
            "vhd.yml",
            managed.replace("compute-image", "https://disks.blob.core.windows.net/images/compute.vhd"),
        );
        lab.write("managed.yml", managed);
        Self { azure: Azure::start(&lab), lab, random: fastrand::Rng::with_seed(SEED), requests: Vec::new(), kills: 0 }
    }

    /// Live machines of this set and of one with a longer id, that one's leftovers, and things of nobody's.
    fn add_bystanders(&self) {
        for config in CONFIGS {
            for set in ["soak", "soak-b"] {
                self.lab.ok(format!("fleet --sandbox --config {config} --set-id {set} create"));
            }
        }
        let gone = self.lab.ok("fleet --sandbox --config vhd.yml --set-id soak-b create --json").json();
        self.azure.ok("DELETE", gone["id"].as_str().unwrap(), &Value::Null);
        leave_disk(&self.azure, "compute-soak-b-xxxxxxxxxxxxxxx-os");
        leave_disk(&self.azure, "compute-soak-database-os");
        let subnet = self.azure.of_type("Microsoft.Network/virtualNetworks/subnets")[0]["id"].take();
        let properties = json!({"ipConfigurations": [{"name": "ip", "properties": {"subnet": {"id": subnet}}}]});
        let untagged = id(INTERFACES, "compute-soak-xxxxxxxxxxxxxxx-nic");
        self.azure.ok("PUT", &untagged, &json!({"location": "centralus", "properties": properties}));
    }

    fn inject_faults(&self) {
        let status = |status, code: &str| Effect::Status { status, code: code.into(), message: "Injected.".into() };
        let failure = Effect::FailOperation { code: "AllocationFailed".into(), message: "Injected.".into() };
        let faults = [
            (Fault::new(Effect::Throttle { retry_after: Some(1) }), 0.02),
            (Fault::new(Effect::Throttle { retry_after: None }), 0.05),
            (Fault::new(status(500, "InternalServerError")), 0.04),
            (Fault::new(status(503, "ServiceUnavailable")), 0.04),
            (Fault::new(Effect::LostReply), 0.06),
            (Fault::new(status(409, "QuotaExceeded")).method("PUT").path(MACHINES), 0.1),
            (Fault::new(failure).method("PUT").path(MACHINES), 0.1),
        ];
        for ((fault, rate), seed) in faults.into_iter().zip(SEED..) {
            self.azure.inject(fault.rate(rate, seed));
        }
    }

    /// Scales with one process that is killed part of the way, and then with others until one succeeds.
    fn scale(&mut self, config: &str, count: usize, change: usize) {
        let line = format!("fleet --sandbox --config {config} --set-id soak scale {count}");
        let (mut doomed, lines) = (self.lab.spawn(&line), 2 + self.random.usize(..change / 2));
        wait_until("the scale is under way", || doomed.printed().lines().count() >= lines || doomed.has_ended());
        self.kills += usize::from(doomed.kill().status.code().is_none());
        wait_until("a scale succeeds", || self.lab.run(&line).status.success());
        self.take_requests();
    }

    fn take_requests(&mut self) {
        self.requests.extend(self.azure.requests());
        self.azure.clear_requests();
    }

    /// The names of all machines, interfaces, disks and blobs, as Microsoft's clients list them.
    fn count(&self) -> BTreeSet<String> {
        let mut command = script(&self.lab, "count.py");
        serde_json::from_value(
            self.lab.execute(command.args([&self.azure.endpoint, SUBSCRIPTION_ID])).succeeded().json(),
        )
        .unwrap()
    }

    /// The machines that Azure agreed to make.
    fn made(&self) -> usize {
        let accepted =
            self.requests.iter().filter(|it| it.method == "PUT" && it.path.contains(MACHINES) && it.status == 201);
        accepted.count()
    }
}

#[allow(clippy::print_stdout, reason = "the manual quotes these figures")]
fn soak(machines: usize, at_once: usize) {
    let mut soak = Soak::new();
    soak.add_bystanders();
    let before = soak.count();
    assert_eq!(before.len(), 6 * 3 + 4);
    soak.azure.clear_requests();
    soak.inject_faults();

    for (round, config) in CONFIGS.into_iter().cycle().enumerate() {
        if round >= CONFIGS.len() && soak.made() >= machines {
            break;
        }
        soak.scale(config, CONFIGS.len() + at_once, at_once);
        soak.scale(config, CONFIGS.len(), at_once);
    }
    // The claims of killed creates must lapse first.
    let gc = "fleet --sandbox --config vhd.yml --set-id soak --json gc";
    wait_until("every leftover is due", || {
        std::thread::sleep(Duration::from_secs(1));
        !soak.lab.ok(format!("{gc} --dry-run")).stdout.contains("\"keep\"")
    });
    let collected = soak.lab.ok(gc).json().as_array().unwrap().len();
    soak.take_requests();
    soak.azure.clear_faults();
    assert_eq!(soak.count(), before);

    for request in &soak.requests {
        let name = request.path.rsplit('/').next().unwrap();
        assert!(request.method == "GET" || !before.contains(name), "a bystander was touched: {request:?}");
        // Deleting what is attached, or attaching what has been deleted, would be refused.
        assert!(request.fault.is_some() || request.status < 400 || request.status == 404, "{request:?}");
    }
    let (sent, struck) = (soak.requests.len(), soak.requests.iter().filter(|request| request.fault.is_some()).count());
    println!(
        "{} machines, {struck} faults in {sent} requests, {} kills, {collected} collected",
        soak.made(),
        soak.kills
    );
    assert!(struck * 100 >= sent * 16 && soak.kills > 0);
}

#[test]
fn thirty_machines_leave_nothing() {
    soak(30, 10);
}

mod full {
    #[test]
    fn a_thousand_machines_leave_nothing() {
        super::soak(1000, 100);
    }
}
