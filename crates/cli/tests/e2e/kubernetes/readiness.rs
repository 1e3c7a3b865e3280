//! Waiting for objects, and what a failed or interrupted wait leaves.

use super::{WEB, declare, exists, live, planned, project};
use crate::harness::wait_until;

#[test]
fn a_time_out_says_what_is_unready_and_why_and_the_next_up_goes_on_with_the_same_object() {
    let lab = project("slow", WEB);
    lab.hold("namespace/slow", "ImagePullBackOff");
    let mut terminal = lab.terminal("up --yes", 200);
    terminal.expect("0 of 1 replicas are available; pod web-");
    terminal.expect("ImagePullBackOff");
    drop(terminal);
    let uid = live(&lab, "-n slow deployment/web")["metadata"]["uid"].clone();

    lab.edit("Pulumi.yaml", "note: first", "pulumi.com/timeoutSeconds: '2'");
    lab.fails("up --yes")
        .says("found `slow/web`, which an interrupted create had made")
        .says("the Deployment `slow/web` is not ready after 2 s")
        .says("container `web` is in ImagePullBackOff")
        .says("pulumi.com/timeoutSeconds");
    assert_eq!(planned(&lab, ""), ["update Deployment web"]);

    lab.edit("Pulumi.yaml", "pulumi.com/timeoutSeconds: '2'", "note: first");
    lab.release("namespace/slow");
    lab.ok("up --yes");
    let web = live(&lab, "-n slow deployment/web");
    assert_eq!((&web["metadata"]["uid"], &web["status"]["availableReplicas"]), (&uid, &1.into()));
    assert_eq!(planned(&lab, ""), [""; 0]);
}

#[test]
fn a_destroy_finds_the_generated_name_of_a_create_that_was_killed() {
    let lab = project("killed", &WEB.replace("name: web, annotations", "annotations"));
    lab.hold("namespace/killed", "ContainerCreating");
    let up = lab.spawn("up --yes");
    wait_until("the Deployment exists", || exists(&lab, "-n killed deployments"));
    up.kill();
    lab.ok("destroy --yes").says("which an interrupted create had made");
    assert!(!exists(&lab, "-n killed deployments,pods"));
}

#[test]
fn each_kind_with_a_rule_is_ready_when_up_ends() {
    let lab = project("kinds", "\n  all: {type: 'kubernetes:yaml/v2:ConfigFile', properties: {file: all.yaml}}");
    lab.write("all.yaml", include_str!("kinds.yaml"));
    lab.ok("up --yes");
    let expected = [
        ("statefulset/db", "/status/readyReplicas", "2"),
        ("daemonset/agent", "/status/numberAvailable", "1"),
        ("job/once", "/status/succeeded", "1"),
        ("pod/lone", "/status/phase", "\"Running\""),
        ("pvc/data", "/status/phase", "\"Bound\""),
        ("pvc/lazy", "/status/phase", "\"Pending\""),
        ("ingress/db", "/status/loadBalancer/ingress/0/ip", "\"198.18."),
    ];
    let found = live(&lab, &format!("-n kinds {}", expected.map(|(what, ..)| what).join(" ")));
    for ((what, pointer, start), object) in expected.iter().zip(found["items"].as_array().unwrap()) {
        assert!(object.pointer(pointer).is_some_and(|it| it.to_string().starts_with(start)), "{what}: {object}");
    }
    assert_eq!(planned(&lab, "--refresh"), [""; 0]);
}

#[test]
fn a_failed_job_ends_the_wait_at_once_and_is_run_again_if_it_asks_to_be() {
    let lab = project(
        "jobs",
        "
  migrate:
    type: kubernetes:batch/v1:Job
    properties:
      metadata: {name: migrate, annotations: {pulumi.com/replaceUnready: 'true'}}
      spec:
        backoffLimit: 0
        template: {spec: {restartPolicy: Never, containers: [{name: job, image: 'example.invalid/job:1'}]}}",
    );
    lab.kubectl("annotate namespace/jobs 'purlin.sandbox/fail=no such table'");
    lab.fails("up --yes").says("the Job `jobs/migrate` has failed").says("BackoffLimitExceeded").says("no such table");
    lab.kubectl("annotate namespace/jobs purlin.sandbox/fail-");
    assert_eq!(planned(&lab, ""), ["replace Job migrate"]);
    lab.ok("up --yes");
    assert_eq!(planned(&lab, ""), [""; 0]);
}

#[test]
fn annotations_choose_what_is_waited_for_and_a_stuck_delete_names_its_finalizer() {
    let gate = "
  gate:
    type: kubernetes:core/v1:ConfigMap
    properties:
      metadata:
        name: gate
        finalizers: [example.invalid/keeper]
        annotations: {pulumi.com/waitFor: 'jsonpath={.metadata.labels.example\\.invalid/is-open}=yes'}
    options: {customTimeouts: {delete: 1s}, dependsOn: ['${web}']}";
    let lab = project("gated", &(WEB.replace("note: first", "pulumi.com/skipAwait: 'true'") + gate));
    lab.hold("namespace/gated", "ImagePullBackOff");
    let mut up = lab.spawn("up --yes");
    wait_until("the gate exists", || exists(&lab, "-n gated configmap/gate") || up.has_ended());
    lab.kubectl("-n gated label configmap/gate example.invalid/is-open=no");
    assert!(!up.has_ended(), "{}", up.printed());
    lab.kubectl("-n gated label --overwrite configmap/gate example.invalid/is-open=yes");
    up.wait().succeeded();

    declare(&lab, " {}");
    lab.fails("up --yes").says("`gated/gate` is still there").says("example.invalid/keeper");
    lab.kubectl(r#"-n gated patch configmap/gate --type merge -p '{"metadata": {"finalizers": null}}'"#);
    lab.ok("up --yes");
    lab.ok("stack export").never_says("gated/");
}

/// The server counts requests by kind, and no other test has ReplicationControllers.
#[test]
fn waits_on_one_kind_share_a_watch() {
    let controller = |number: u8| {
        format!(
            "
  web{number}:
    type: kubernetes:core/v1:ReplicationController
    properties:
      spec: {{template: {{metadata: {{labels: {{app: web{number}}}}}, spec: {{containers: [{{name: web, image: web}}]}}}}}}"
        )
    };
    let lab = project("watched", &(0..5).map(controller).collect::<String>());
    let watches = || {
        let metrics = lab.kubectl("get --raw /metrics").stdout;
        let labels = ["apiserver_longrunning_requests{", r#""replicationcontrollers",scope="namespace""#, "WATCH"];
        let line = metrics.lines().find(|line| labels.iter().all(|label| line.contains(label)));
        line.map(|line| line.rsplit(' ').next().unwrap().to_owned())
    };
    lab.hold("namespace/watched", "ContainerCreating");
    let up = lab.spawn("up --yes");
    wait_until("all have pods", || lab.kubectl("get -n watched -o name pods").stdout.lines().count() == 5);
    wait_until("they are watched", || watches().is_some());
    assert_eq!(watches().unwrap(), "1");
    lab.release("namespace/watched");
    up.wait().succeeded();
}
