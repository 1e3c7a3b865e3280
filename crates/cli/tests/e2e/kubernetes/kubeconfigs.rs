//! Finding the cluster and logging in to it.

use serde_json::{Value as Json, json};

use super::{WEB, exists, planned, project};
use crate::harness::{Lab, shared_kubeconfig};

const MAP: &str = "\n  map: {type: 'kubernetes:core/v1:ConfigMap', properties: {metadata: {name: map}}}";
const GROUP: &str = "client.authentication.k8s.io";

fn shared() -> Json {
    serde_json::from_slice(&fs_err::read(shared_kubeconfig()).unwrap()).unwrap()
}

pub(super) fn pointing_at(server: &str) -> Json {
    let mut kubeconfig = shared();
    kubeconfig["clusters"][0]["cluster"]["server"] = server.into();
    kubeconfig
}

/// Makes `KUBECONFIG` lead to a server of our own that hangs up on every connection.
pub(crate) fn lose_the_cluster(lab: &mut Lab) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    lab.write("gone", pointing_at(&format!("https://{}", listener.local_addr().unwrap())).to_string());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    lab.set_env("KUBECONFIG", lab.path("gone"));
}

/// Writes a kubeconfig whose user, `deployer`, logs in by running `script` in a shell.
fn with_plugin(lab: &Lab, version: &str, script: &str) {
    let mut kubeconfig = shared();
    let exec = json!({
        "apiVersion": format!("{GROUP}/{version}"), "command": "sh", "args": ["-c", script], "interactiveMode": "Never",
        "env": [{"name": "TOKEN", "value": kubeconfig["users"][0]["user"]["token"]}],
    });
    kubeconfig["users"] = json!([{"name": "deployer", "user": {"exec": exec}}]);
    kubeconfig["contexts"][0]["context"]["user"] = "deployer".into();
    lab.write("kubeconfig", kubeconfig.to_string());
}

fn answering_in(version: &str) -> String {
    let credential =
        json!({"apiVersion": format!("{GROUP}/{version}"), "kind": "ExecCredential", "status": {"token": "%s"}});
    format!("echo \"$KUBERNETES_EXEC_INFO\" >> calls; printf '{credential}' \"$TOKEN\"")
}

#[test]
fn a_credential_plugin_runs_once_for_a_command_in_either_version() {
    let lab = project("plugins", MAP);
    lab.ok("config set kubernetes:kubeconfig kubeconfig");
    for (version, command, is_there) in [("v1beta1", "up --yes", true), ("v1", "destroy --yes", false)] {
        lab.write("calls", "");
        with_plugin(&lab, version, &answering_in(version));
        lab.ok(command);
        assert_eq!(exists(&lab, "-n plugins configmap/map"), is_there);
        let request: Json = serde_json::from_str(&lab.read("calls")).unwrap();
        assert_eq!(request["apiVersion"], format!("{GROUP}/{version}"));
    }
}

#[test]
fn a_login_that_cannot_work_stops_the_preview_with_the_user_and_the_fix() {
    let program = format!(
        "{MAP}
  old: {{type: 'pulumi:providers:kubernetes', properties: {{kubeconfig: kubeconfig, namespace: logins}}}}
  late: {{type: 'kubernetes:core/v1:ConfigMap', options: {{provider: '${{old}}', dependsOn: ['${{map}}']}}}}"
    );
    let lab = project("logins", &program);
    with_plugin(&lab, "v1alpha1", &answering_in("v1alpha1"));
    lab.fails("up --yes").says_once("the user `deployer`").says("v1alpha1").says(&format!("`{GROUP}/v1beta1`"));
    assert!(!lab.path("calls").exists());
    with_plugin(&lab, "v1beta1", &answering_in("v1alpha1"));
    lab.fails("up --yes").says("the user `deployer`").says("answered in").says("v1alpha1");
    with_plugin(&lab, "v1", "echo 'session expired' >&2; exit 3");
    lab.fails("up --yes").says("the user `deployer`").says("session expired");
    with_plugin(&lab, "v1", &answering_in("v1").replace("$TOKEN", "hunter2"));
    lab.fails("up --yes").says("does not accept the user `deployer`").never_says("hunter2");
    assert!(!exists(&lab, "-n logins configmap/map"));
}

#[test]
fn kubeconfig_may_list_files_that_are_missing_or_have_null_lists_and_none_is_written() {
    let mut lab = project("listed", MAP);
    let mut rest = shared();
    let users = json!({"users": rest["users"].take(), "contexts": null});
    let files = [
        (
            "emptied",
            "apiVersion: v1\nkind: Config\nclusters: null\ncontexts: null\nusers: null\ncurrent-context: ''\n".into(),
        ),
        ("users", users.to_string()),
        ("rest", rest.to_string()),
    ];
    files.iter().for_each(|(name, text)| lab.write(name, text));
    lab.set_env("KUBECONFIG", lab.path("emptied"));
    lab.ok("preview").says_once("no kubeconfig leads to the cluster");
    lab.fails("up --yes").says("has no current context");
    let paths = ["missing", "emptied", "users", "rest"].map(|name| lab.path(name));
    lab.set_env("KUBECONFIG", std::env::join_paths(paths).unwrap());
    lab.ok("up --yes");
    assert!(exists(&lab, "-n listed configmap/map"));
    assert!(files.iter().all(|(name, text)| lab.read(name) == *text));
}

#[test]
fn the_objects_of_an_unreachable_cluster_are_forgotten_only_on_request() {
    let mut lab = project("unreachable", MAP);
    lab.ok("up --yes");
    lose_the_cluster(&mut lab);
    assert_eq!(planned(&lab, ""), [""; 0]);
    lab.fails("destroy --yes").says("is unreachable").says("PULUMI_K8S_DELETE_UNREACHABLE");
    lab.set_env("PULUMI_K8S_SKIP_UPDATE_UNREACHABLE", "true");
    lab.ok("refresh --yes");
    lab.ok("stack export").says("unreachable/map");
    lab.set_env("PULUMI_K8S_DELETE_UNREACHABLE", "true");
    lab.ok("destroy --yes").says("forgetting `unreachable/map`");
    lab.ok("stack export").never_says("unreachable/map");
}

#[test]
fn a_user_who_may_only_read_and_write_one_kind_in_one_namespace_can_deploy() {
    let lab = project("narrow", WEB);
    lab.kubectl("-n narrow create serviceaccount deployer");
    lab.kubectl("-n narrow create role deployer --verb get,create,patch,delete --resource deployments");
    lab.kubectl("-n narrow create rolebinding deployer --role deployer --serviceaccount narrow:deployer");
    let mut kubeconfig = shared();
    kubeconfig["users"][0]["user"] = json!({"token": lab.kubectl("-n narrow create token deployer").stdout.trim()});
    lab.write("narrow", kubeconfig.to_string());
    lab.ok("config set kubernetes:kubeconfig narrow");
    lab.ok("up --yes").never_says("warning");
    assert_eq!(super::live(&lab, "-n narrow deployment/web")["status"]["availableReplicas"], 1);
    lab.ok("destroy --yes");
    assert!(!exists(&lab, "-n narrow deployment/web"));
}

mod full {
    use super::*;
    use crate::harness::wait_until;
    use crate::kubernetes::declare;

    #[test]
    fn a_create_that_was_killed_is_not_forgotten_after_a_switch_of_context() {
        let other = Lab::new().with_kubernetes();
        other.ok("sandbox start kubernetes");
        let mut lab = project("strayed", WEB);
        lab.hold("namespace/strayed", "ContainerCreating");
        let up = lab.spawn("up --yes");
        wait_until("the Deployment exists", || exists(&lab, "-n strayed deployments"));
        up.kill();

        lab.set_env("KUBECONFIG", other.pulumi_home().join("sandbox/kubernetes/default.kubeconfig"));
        lab.fails("destroy --yes").says("this object is in another cluster");
        lab.set_env("KUBECONFIG", shared_kubeconfig());
        lab.ok("destroy --yes").says("found `strayed/web`, which an interrupted create had made");
        assert!(!exists(&lab, "-n strayed deployments"));
    }

    #[test]
    fn a_switch_of_context_touches_nothing_and_a_move_by_config_takes_the_objects_along() {
        let other = Lab::new().with_kubernetes();
        other.ok("sandbox start kubernetes");
        let theirs = other.pulumi_home().join("sandbox/kubernetes/default.kubeconfig");
        let mut lab = project("switched", "");
        let space = "\n  space: {type: 'kubernetes:core/v1:Namespace', properties: {metadata: {name: moved}}}";
        declare(
            &lab,
            &format!("{space}{}", MAP.replace("name: map", "name: map, namespace: '${space.metadata.name}'")),
        );
        lab.ok("up --yes");

        lab.set_env("KUBECONFIG", &theirs);
        for command in ["up --yes", "refresh --yes", "destroy --yes"] {
            lab.fails(command).says("this object is in another cluster");
        }
        lab.set_env("KUBECONFIG", shared_kubeconfig());
        lab.ok(["config", "set", "kubernetes:kubeconfig", theirs.to_str().unwrap()]);
        assert_eq!(planned(&lab, ""), ["replace ConfigMap map", "replace Namespace space"]);
        lab.ok("up --yes");
        assert!(exists(&other, "-n moved configmap/map") && !exists(&lab, "namespace/moved"));
    }
}
