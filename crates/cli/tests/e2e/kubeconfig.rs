//! `purlin kubeconfig merge`, with kubectl as the judge of what it writes.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::harness::{Lab, files_under, tool};

/// Like every kubeconfig that `eks.Cluster` makes, these differ in everything but their names.
fn cluster(port: u16) -> Json {
    let exec =
        json!({ "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws", "args": [port.to_string()] });
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{ "name": "kubernetes", "cluster": { "server": format!("https://127.0.0.1:{port}") } }],
        "users": [{ "name": "aws", "user": { "exec": exec } }],
        "contexts": [{ "name": "aws", "context": { "cluster": "kubernetes", "user": "aws" } }],
        "current-context": "aws",
    })
}

const OWN: &str = "\
# Mine.
apiVersion: v1
clusters:
- cluster:
    server: https://127.0.0.1:1 # the old one
  name: kubernetes
contexts:
- context: {cluster: kubernetes, user: me}
  name: home
current-context: home
kind: Config
users:
- name: me
  user:
    token: my-own-token
";

fn lab(own: &str) -> Lab {
    let lab = Lab::new();
    lab.write("config", own);
    lab.write("new.json", cluster(2).to_string());
    let path = lab.path("config");
    lab.env("KUBECONFIG", path)
}

fn kubectl_config(lab: &Lab, line: &str) -> String {
    lab.execute(lab.program(tool("kubernetes/bin/kubectl")).arg("config").args(line.split(' '))).succeeded().stdout
}

fn server_of(lab: &Lab, context: &str) -> String {
    kubectl_config(lab, &format!("view --minify --context={context} -o jsonpath={{.clusters[0].cluster.server}}"))
}

fn backups(lab: &Lab) -> Vec<PathBuf> {
    files_under(lab.root()).into_iter().filter(|file| file.to_string_lossy().contains(".backup-")).collect()
}

#[test]
fn the_null_lists_that_kubectl_leaves_are_empty_lists() {
    let lab = lab(OWN);
    for line in ["delete-context home", "delete-cluster kubernetes", "delete-user me", "unset current-context"] {
        kubectl_config(&lab, line);
    }
    assert!(lab.read("config").contains("clusters: null"));
    lab.ok("kubeconfig merge --file new.json").says("The current context is now `aws`");
    assert_eq!(server_of(&lab, "aws"), "https://127.0.0.1:2");
}

#[test]
fn nothing_of_the_users_is_lost_and_a_repeat_changes_nothing() {
    let lab = lab(OWN);
    lab.ok("kubeconfig merge --file new.json --dry-run").says("Would write");
    assert_eq!(lab.read("config"), OWN);

    lab.ok("kubeconfig merge --file new.json").says("+ cluster kubernetes-2").says("stays `home`");
    let merged = lab.read("config");
    let mut lines = merged.lines();
    assert!(OWN.lines().all(|own| lines.any(|line| line == own)), "{merged}");
    assert_eq!([server_of(&lab, "home"), server_of(&lab, "aws")], ["https://127.0.0.1:1", "https://127.0.0.1:2"]);
    let [backup] = &backups(&lab)[..] else { panic!("expected one backup") };
    assert_eq!(lab.read(backup), OWN);
    assert_eq!(backup.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    kubectl_config(&lab, "set-context aws --namespace=mine");
    lab.ok("kubeconfig merge --file new.json").says("has all of it already");
    assert_eq!(backups(&lab).len(), 1);

    lab.run_with_input("kubeconfig merge --file - --use", cluster(3).to_string()).succeeded();
    assert_eq!(kubectl_config(&lab, "current-context"), "aws-2\n");
    assert_eq!([server_of(&lab, "aws"), server_of(&lab, "aws-2")], ["https://127.0.0.1:2", "https://127.0.0.1:3"]);
}

#[test]
fn in_a_list_of_files_each_entry_stays_where_it_is_defined() {
    let lab = lab(OWN);
    lab.write("first", "");
    lab.link("link", &lab.path("first"));
    let list = ["missing", "link", "config"].map(|file| lab.path(file).display().to_string()).join("::");
    let lab = lab.env("KUBECONFIG", format!("/dev/null:{list}"));
    lab.ok("kubeconfig merge --file new.json --overwrite").says("~ cluster kubernetes");
    assert!(lab.read("config").contains("127.0.0.1:2") && !lab.read("first").contains("127.0.0.1"));
    assert_eq!(server_of(&lab, "aws"), "https://127.0.0.1:2");
    assert!(lab.path("link").is_symlink() && !lab.path("missing").exists());
    assert_eq!(backups(&lab).len(), 2);
}

#[test]
fn an_output_may_be_an_object_or_text_or_base64() {
    let lab = Lab::new();
    let outputs = json!({
        "kubeconfig": { "fn::secret": cluster(2) },
        "text": cluster(3).to_string(),
        "encoded": BASE64_STANDARD.encode(cluster(4).to_string()),
        "other": "not-a-kubeconfig",
    });
    lab.write("Pulumi.yaml", json!({ "name": "demo", "runtime": "yaml", "outputs": outputs }).to_string());
    lab.ok("up --sandbox --yes");
    lab.ok("kubeconfig merge -s sandbox");
    lab.ok("kubeconfig merge -s sandbox --output text --name staging");
    lab.ok("kubeconfig merge -s sandbox --output encoded --name production");
    for (context, port) in [("aws", 2), ("staging", 3), ("production", 4)] {
        assert_eq!(server_of(&lab, context), format!("https://127.0.0.1:{port}"));
    }
    assert_eq!(lab.root().join("home/.kube/config").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    lab.fails("kubeconfig merge -s sandbox --output other").says("must be a map").never_says("not-a-kubeconfig");
    lab.fails("kubeconfig merge -s sandbox --output txt").says("did you mean 'text'");
}

#[test]
fn relative_paths_keep_their_meaning_and_an_old_exec_version_is_named() {
    let lab = lab("");
    let mut config = cluster(2);
    config["clusters"][0]["cluster"]["certificate-authority"] = "ca.crt".into();
    config["users"][0]["user"]["exec"]["apiVersion"] = "client.authentication.k8s.io/v1alpha1".into();
    lab.write("elsewhere/config", config.to_string());
    lab.ok("kubeconfig merge --file elsewhere/config").says("the user `aws`").says("v1beta1");
    let merged = lab.read("config");
    assert!(merged.contains(lab.path("elsewhere/ca.crt").to_str().unwrap()), "{merged}");
    assert!(merged.contains("command: aws\n"), "{merged}");
}

#[test]
fn a_broken_or_locked_file_is_left_alone_and_its_lines_are_not_shown() {
    let broken = format!("{OWN}    token: my-other-token\n");
    let lab = lab(&broken);
    lab.fails("kubeconfig merge --file new.json").says("config:16").never_says("my-other-token");
    assert_eq!(lab.read("config"), broken);

    lab.write("config", OWN);
    lab.write("config.lock", "");
    lab.fails("kubeconfig merge --file new.json").says("another program is changing").says("config.lock");
    assert_eq!(lab.read("config"), OWN);
    assert!(backups(&lab).is_empty() && lab.path("config.lock").exists());
}

#[test]
fn merges_at_the_same_time_all_arrive() {
    let lab = lab(OWN);
    let runs = ["a", "b", "c"].map(|name| lab.spawn(format!("kubeconfig merge --file new.json --name {name}")));
    runs.into_iter().for_each(|run| _ = run.wait().succeeded());
    assert_eq!(kubectl_config(&lab, "get-contexts -o name"), "a\nb\nc\nhome\n");
}
