//! `examples/platform`: a VPC, an EKS cluster in it, and a Helm release in that.

use serde_json::{Value as Json, json};

use super::{PASSWORD, table, updates};
use crate::aws::{equipped, inventory};
use crate::harness::Lab;

const PROJECTS: [&str; 3] = ["network", "cluster", "logstore"];

fn without_helm() -> Lab {
    equipped(Lab::example("platform")).kubernetes_python().with_kubernetes()
}

fn platform() -> Lab {
    without_helm().with_helm(4)
}

fn set_password(lab: &Lab) {
    lab.ok(format!("all config set --sandbox --secret logstore:adminPassword {PASSWORD}"));
}

#[track_caller]
fn assert_nothing_ran(lab: &Lab) {
    assert_eq!(PROJECTS.map(|project| updates(lab, project)), [0; 3]);
    let parts = lab.ok("sandbox status --json").json();
    assert!(parts.as_array().unwrap().iter().all(|part| part["state"] == "stopped"), "{parts}");
}

#[test]
fn a_missing_password_and_a_missing_helm_are_listed_together_before_anything_is_created() {
    let lab = without_helm();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(std::env::split_paths(&path).filter(|folder| !folder.join("helm").exists()));
    let lab = lab.env("PATH", path.unwrap());
    let refusal = lab.fails("all up --sandbox --yes");
    refusal.says("purlin all config set --stack sandbox --secret logstore:adminPassword");
    refusal.says("needs `helm`").says("__main__.py:17").says("not every project is ready: logstore");

    let lab = lab.with_helm(3);
    lab.fails("all up --sandbox --yes").says("logstore:adminPassword").never_says("needs `helm`");
    assert_nothing_ran(&lab);
}

#[test]
fn a_terminal_is_asked_for_the_password_and_offered_the_timeout() {
    let lab = platform();
    let mut terminal = lab.terminal("all validate --sandbox", 120);
    terminal.expect("logstore:adminPassword (Password of the log store's administrator; a string)");
    terminal.send_hidden(&format!("{PASSWORD}\r"));
    terminal.expect("logstore:helmTimeout (Seconds to wait for the release; an integer) [300]");
    terminal.send("600\r");
    assert!(terminal.wait().success(), "{}", terminal.transcript());
    assert!(!terminal.transcript().contains(PASSWORD));
    let saved = lab.ok("all config --sandbox --json --show-secrets").json()["logstore"].take();
    assert_eq!(saved["logstore:adminPassword"], json!({"value": PASSWORD, "secret": true}));
    assert_eq!(saved["logstore:helmTimeout"]["value"], "600");
}

#[test]
fn mistakes_in_the_config_of_all_projects_are_refused_with_their_lines() {
    let lab = platform();
    set_password(&lab);
    lab.ok("all config set --sandbox logstore:helmTimeout=600");
    assert_eq!(lab.ok("-C logstore config get --sandbox helmTimeout").stdout, "600\n");
    lab.fails("all config set --sandbox logstore:helmTimeout=10m").says("must be an integer");

    lab.edit(
        "cluster/Pulumi.yaml",
        "config:\n",
        "config:\n  zones: {type: array, items: {type: string}, default: []}\n",
    );
    let file = "cluster/Pulumi.sandbox.yaml";
    let write = |settings: &str| lab.write(file, format!("config:\n{settings}"));
    for (settings, said, line) in [
        ("  cluster:nodeCount: 3  cluster:instanceType: t3.large\n", "error", 2),
        ("  cluster:version: '1.33'\n  cluster:version: '1.34'\n", "duplicate key `cluster:version`", 3),
        ("  cluster:zones: us-west-2a\n    us-west-2b\n", "`zones` must be a list", 2),
    ] {
        write(settings);
        lab.fails("all up --sandbox --yes").says(said).says(&format!("Pulumi.sandbox.yaml:{line}"));
    }
    write("  cluster:version: 1.20\n");
    assert_eq!(lab.ok("all config --sandbox --json").json()["cluster"]["cluster:version"]["value"], "1.20");
    assert_nothing_ran(&lab);
}

mod full {
    use super::*;

    #[test]
    fn it_is_previewed_before_it_exists_then_deployed_and_destroyed() {
        let lab = platform();
        set_password(&lab);
        let preview = lab.ok("all preview --sandbox");
        for (project, kind) in [
            ("network", "aws:ec2/vpc:Vpc"),
            ("cluster", "aws:eks/cluster:Cluster"),
            ("logstore", "Namespace"),
            ("logstore", "Secret"),
            ("logstore", "Release"),
        ] {
            let shows = |line: &str| line.starts_with(project) && line.contains(kind);
            assert!(preview.stdout.lines().any(shows), "no {kind} in {project}\n{preview}");
        }
        assert_eq!(inventory(&lab), json!({}));

        lab.ok("all up --sandbox --yes").never_says(PASSWORD);
        assert_eq!(lab.ok("all graph --sandbox").stdout, "network\ncluster needs network\nlogstore needs cluster\n");
        let output = |project: &str, name: &str| {
            lab.ok(format!("-C {project} stack output -s sandbox --show-secrets {name}")).stdout.trim().to_owned()
        };
        let cluster = output("cluster", "name");
        assert_eq!(lab.kubectl("config current-context").stdout.trim(), cluster);
        let release = lab.helm("list --namespace logstore --output json").json()[0].take();
        assert_eq!([&release["name"], &release["status"], &release["revision"]], ["store", "deployed", "1"]);
        lab.write("exported", output("cluster", "kubeconfig"));
        let store = lab.kubectl("--kubeconfig exported get -n logstore -o json deployment/store service/store").json();
        assert_eq!(store["items"][0]["status"]["readyReplicas"], 2);
        assert_eq!(store["items"][1]["spec"]["clusterIP"], output("logstore", "clusterIP"));

        lab.kubectl("--token k8s-aws-v1.any get namespace logstore");
        let holders = lab.files_containing(PASSWORD);
        assert!(holders.iter().all(|file| file.starts_with(lab.pulumi_home().join("sandbox"))), "{holders:?}");

        let again = lab.ok("all up --sandbox --yes");
        assert!(table(&again.stdout).iter().all(|row| row.contains(" up to date ")), "{again}");
        assert_eq!(PROJECTS.map(|project| updates(&lab, project)), [1; 3]);

        lab.ok("all destroy --sandbox --yes");
        assert_eq!(inventory(&lab), json!({}));
        assert_eq!(lab.ok("sandbox status --json").json()[2]["clusters"], json!([]));
        let statuses = lab.ok("all status --sandbox --json").json();
        let counts: Vec<&Json> = statuses.as_array().unwrap().iter().map(|status| &status["resourceCount"]).collect();
        assert_eq!(counts, [0; 3]);
    }
}
