//! `check` against a real sshd. The simulator's subnet is on loopback, so its first machine's address is the server's.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fs_err as fs;
use purlin_sandbox::azure::{CLIENT_SECRET, SUBSCRIPTION_ID};
use serde_json::{Value, json};

use super::{MACHINES, census, lab};
use crate::harness::{Lab, Running, tool, wait_until};
use crate::sandbox::Azure;

const ADDRESS: &str = "127.0.0.4";

/// A lab whose fleet takes the simulator for the real Azure, and a server that stands for its machine.
struct Site {
    _server: Running,
    azure: Azure,
    lab: Lab,
}

impl Site {
    fn new() -> Self {
        let mut lab = lab().on_path(tool("openssh/bin"));
        let azure = Azure::start(&lab);
        let group = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/network");
        let subnets = json!([{"name": "nodes", "properties": {"addressPrefix": "127.0.0.0/29"}}]);
        let properties = json!({"addressSpace": {"addressPrefixes": ["127.0.0.0/29"]}, "subnets": subnets});
        azure.ok("PUT", &group, &json!({"location": "centralus"}));
        let network = format!("{group}/providers/Microsoft.Network/virtualNetworks/cluster");
        azure.ok("PUT", &network, &json!({"location": "centralus", "properties": properties}));
        lab.ok("fleet --sandbox check");
        azure.clear_requests();

        let port = TcpListener::bind((ADDRESS, 0)).unwrap().local_addr().unwrap().port();
        let (server, user) = start_server(&lab, port);
        lab.set_env("ARM_METADATA_HOSTNAME", &azure.endpoint);
        lab.edit("config.yml", "replace-me", CLIENT_SECRET);
        lab.edit("config.yml", "00000000-0000-0000-0000-000000000000", SUBSCRIPTION_ID);
        lab.edit("config.yml", "crunch", &user);
        let settings =
            format!("test -e booted\n        SSHPort: {port}\n        InstanceInitCommand: touch initialised");
        lab.edit(
            "config.yml",
            "systemctl is-system-running",
            &settings.replace("booted", lab.path("booted").to_str().unwrap()),
        );
        Self { _server: server, azure, lab }
    }

    /// What Azure was asked to put on the machine: its key, and its script for a `/var/run` of our own.
    fn provisioning(&self) -> (String, String) {
        let mut sent = Value::Null;
        wait_until("the machine is requested", || {
            let put = self.azure.requests().into_iter().find(|it| it.method == "PUT" && it.path.contains(MACHINES));
            put.map(|mut put| sent = put.body["properties"]["osProfile"].take()).is_some()
        });
        let script = String::from_utf8(STANDARD.decode(sent["customData"].as_str().unwrap()).unwrap()).unwrap();
        let key = sent["linuxConfiguration"]["ssh"]["publicKeys"][0]["keyData"].as_str().unwrap();
        (key.to_owned(), script.replace(">/var/run/", ">machine/var/run/"))
    }

    fn boot(&self, key: &str, script: &str) {
        self.lab.write("machine/authorized_keys", key);
        self.lab.execute(self.lab.program("sh").args(["-c", script])).succeeded();
    }
}

fn make_key(lab: &Lab, kind: &str, file: &str) {
    lab.execute(lab.program("ssh-keygen").args(["-q", "-t", kind, "-N", "", "-f", file])).succeeded();
}

/// Starts sshd with a `sudo` that reads from the folder `machine`, and returns the user who can log in.
fn start_server(lab: &Lab, port: u16) -> (Running, String) {
    let root = lab.path("machine").to_str().unwrap().to_owned();
    fs::create_dir_all(lab.path("machine/var/run")).unwrap();
    lab.write_executable("machine/sudo", format!("#!/bin/sh\nexec \"$2\" \"{root}$3\"\n"));
    make_key(lab, "ed25519", "machine/host_key");
    let settings = [
        format!("ListenAddress {ADDRESS}:{port}"),
        format!("HostKey {root}/host_key"),
        format!("AuthorizedKeysFile {root}/authorized_keys"),
        format!("SetEnv PATH={root}:/usr/bin:/bin"),
        "StrictModes no\nPidFile none\nPerSourcePenalties no\n".to_owned(),
    ];
    lab.write("machine/sshd_config", settings.join("\n"));

    // As root, sshd wants a system account and folder of its own. In a private namespace it is an ordinary user.
    let (mut command, user) = if rustix::process::getuid().is_root() {
        lab.write("machine/passwd", format!("crunch:*:4242:4242::{root}:/bin/sh\n"));
        let enter = r#"mount --bind machine/passwd /etc/passwd && exec unshare --map-user=4242 --map-group=4242 "$@""#;
        let mut command = lab.program("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", enter, "sh"]).arg(tool("openssh/bin/sshd"));
        (command, "crunch".to_owned())
    } else {
        (lab.program(tool("openssh/bin/sshd")), lab.execute(lab.program("id").arg("-un")).stdout.trim().to_owned())
    };
    let server = lab.start(command.args(["-D", "-e", "-f", &format!("{root}/sshd_config")]));
    server.wait_for("Server listening");
    (server, user)
}

#[test]
fn a_check_waits_for_the_boot_then_verifies_the_secret_with_the_configs_key() {
    let site = Site::new();
    let lab = &site.lab;
    make_key(lab, "rsa", "dispatch");
    let private = lab.read("dispatch");
    let inline = format!("    Containers:\n      DispatchPrivateKey: {}\n", json!(private));
    lab.edit("config.yml", "    Containers:\n", &inline);
    fs::remove_file(lab.path("dispatch")).unwrap();

    let check = lab.spawn("fleet check --json");
    let (key, script) = site.provisioning();
    assert!(lab.read("dispatch.pub").starts_with(&key) && key.starts_with("ssh-rsa "));
    check.wait_for("Permission denied");
    site.boot(&key, &script);
    let secret = fs::metadata(lab.path("machine/var/run/arvados-instance-secret")).unwrap();
    assert_eq!((secret.permissions().mode() & 0o777, lab.path("initialised").exists()), (0o600, true));
    check.wait_for("the boot probe failed");
    assert_eq!(lab.files_containing(private.lines().nth(10).unwrap()), [lab.path("config.yml")]);
    lab.write("booted", "");

    let summary = check.wait().succeeded().json();
    assert_eq!((&summary["ssh"], &summary["passed"]), (&json!("verified"), &json!(true)));
    assert_eq!(census(&site.azure), [0, 0, 0]);
}

#[test]
fn a_host_with_another_secret_or_none_in_time_fails_the_check_and_the_machine_goes() {
    let site = Site::new();
    let check = site.lab.spawn("fleet check");
    site.boot(&site.provisioning().0, "printf stranger >machine/var/run/arvados-instance-secret");
    check.wait().failed().says("does not have the instance secret").says("Destroyed it.");
    assert_eq!(census(&site.azure), [0, 0, 0]);

    site.lab.fails("fleet check --timeout 5s").says("gave up after 5s");
    assert_eq!(census(&site.azure), [0, 0, 0]);

    site.lab.edit("config.yml", "    Containers:\n", "    Containers:\n      DispatchPrivateKey: nonsense\n");
    site.azure.clear_requests();
    site.lab.fails("fleet check").says("cannot use DispatchPrivateKey");
    assert!(site.azure.requests().iter().all(|request| request.method == "GET"));
}
