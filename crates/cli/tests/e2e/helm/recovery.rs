//! Releases that time out, fail or are killed.

mod full {
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, test_kill_process};
    use serde_json::json;

    use crate::harness::wait_until;
    use crate::helm::{PASSWORD, Store, UP};

    const SEED: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata:
  name: seed
  annotations: {helm.sh/hook: post-install}
"#;

    /// Kills purlin while Helm waits, and sees that Helm ends too.
    fn kill_while_waiting(store: &Store, verb: &str, is_waiting: impl Fn() -> bool) {
        let mut run = store.lab.spawn(UP);
        wait_until("Helm waits", || run.has_ended() || is_waiting());
        let log = store.lab.read("calls.log");
        let call = log.lines().rev().find_map(|line| line.split_once(&format!(" {verb} store ")));
        let Some((helm, _)) = call else { panic!("Helm never ran\n{}", run.wait()) };
        let helm = Pid::from_raw(helm.parse().unwrap()).unwrap();
        assert!(test_kill_process(helm).is_ok(), "{}", run.printed());
        run.kill();
        wait_until("Helm has ended", || test_kill_process(helm).is_err());
    }

    fn times_out_and_converges(major: u8) {
        let store = Store::new("timeout", major);
        store.hold();
        store.declare(json!({ "timeout": 6, "forceUpdate": true, "cleanupOnFail": true }));
        let failure = store.lab.fails(UP);
        failure.says("was not ready after 6 s").says("raise the release's `timeout`");
        failure.says(&format!("Deployment {}/store", store.namespace)).says("ImagePullBackOff");
        assert_eq!(store.history(), ["failed"]);
        let uid = store.uid();

        store.release();
        store.lab.edit("Pulumi.yaml", r#""timeout": 6"#, r#""timeout": 300"#);
        store.lab.ok(UP);
        assert_eq!((store.history().last().unwrap().as_str(), store.uid()), ("deployed", uid));
        store.lab.ok("preview --sandbox --expect-no-changes");
    }

    #[test]
    fn a_release_that_timed_out_converges_with_helm_3() {
        times_out_and_converges(3);
    }

    #[test]
    fn a_release_that_timed_out_converges_with_helm_4() {
        times_out_and_converges(4);
    }

    fn is_killed_and_converges(major: u8) {
        let store = Store::new("killed", major);
        let password = store.with_password();
        store.hold();
        store.declare(json!({ "values": { "password": password } }));
        kill_while_waiting(&store, "install", || !store.uid().is_empty());
        assert_eq!(store.history(), ["pending-install"]);
        store.assert_nowhere(PASSWORD);
        let uid = store.uid();

        store.declare(json!({ "values": { "password": password, "replicas": 2 } }));
        kill_while_waiting(&store, "upgrade", || store.field("deployment/store", ".spec.replicas") == "2");
        assert_eq!(store.history(), ["failed", "pending-upgrade"]);

        store.release();
        store.lab.ok(UP).says("revision 2 was left `pending-upgrade`").never_says("another helm");
        assert_eq!((store.history().last().unwrap().as_str(), store.uid()), ("deployed", uid));
        assert_eq!(store.field("deployment/store", ".status.readyReplicas"), "2");
        store.lab.ok("preview --sandbox --expect-no-changes");
        store.assert_nowhere(PASSWORD);
    }

    #[test]
    fn a_killed_install_and_a_killed_upgrade_converge_with_helm_3() {
        is_killed_and_converges(3);
    }

    #[test]
    fn a_killed_install_and_a_killed_upgrade_converge_with_helm_4() {
        is_killed_and_converges(4);
    }

    #[test]
    fn a_destroy_finds_a_killed_install() {
        let store = Store::new("killed-destroy", 4);
        store.hold();
        store.declare(json!({}));
        kill_while_waiting(&store, "install", || !store.uid().is_empty());
        store.lab.ok("destroy --sandbox --yes");
        assert_eq!(store.lab.kubectl(format!("get -n {} deployments,secrets -o name", store.namespace)).stdout, "");
    }

    #[test]
    fn a_corrected_install_drops_its_mistake_and_still_runs_its_install_hooks() {
        for major in [3, 4] {
            let mut store = Store::new("hooks", major);
            store.lab.write("chart/templates/seed.yaml", SEED);
            store.lab.set_env("PURLIN_HELM_PATIENCE", "4");
            store.declare(json!({ "values": { "annotations": { "purlin.sandbox/hold": "CrashLoopBackOff" } } }));
            store.lab.fails(UP).says("made no progress for 4 s").says("CrashLoopBackOff").says("PURLIN_HELM_PATIENCE");
            assert_eq!((store.history(), store.field("configmap/seed", ".kind")), (vec!["failed".into()], "".into()));
            let uid = store.uid();

            store.lab.unset_env("PURLIN_HELM_PATIENCE");
            store.declare(json!({}));
            store.lab.ok(UP);
            assert_eq!((store.uid(), store.field("configmap/seed", ".kind")), (uid, "ConfigMap".into()));
        }
    }

    #[test]
    fn with_no_timeout_the_wait_lasts_while_pods_become_ready() {
        const PATIENCE: Duration = Duration::from_secs(10);
        let mut store = Store::new("progress", 3);
        store.lab.set_env("PURLIN_HELM_PATIENCE", PATIENCE.as_secs().to_string());
        store.hold();
        store.declare(json!({ "values": { "replicas": 3 } }));
        let run = store.lab.spawn(UP);
        let pods = || store.lab.kubectl(format!("get pods -n {} -o name", store.namespace)).stdout;
        wait_until("there are three pods", || pods().lines().count() == 3);
        let start = Instant::now();
        for (pod, turn) in pods().lines().zip(1..) {
            wait_until("it is the pod's turn", || start.elapsed() > PATIENCE / 2 * turn);
            store.lab.release(&format!("-n {} {pod}", store.namespace));
        }
        run.wait().succeeded();
        assert_eq!(store.history(), ["deployed"]);
    }

    #[test]
    fn an_atomic_failure_is_undone_and_tried_again() {
        let store = Store::new("atomic", 4);
        let held = json!({ "atomic": true, "timeout": 8, "values": { "annotations": { "purlin.sandbox/hold": "ErrImagePull" } } });
        store.declare(held.clone());
        store.lab.fails(UP).says("ErrImagePull").says("Nothing is left installed");
        assert_eq!(store.uid(), "");

        store.declare(json!({ "atomic": true }));
        store.lab.ok(UP);
        store.declare(held);
        store.lab.fails(UP).says("ErrImagePull").says("Helm has rolled it back");
        assert_eq!(store.field("deployment/store", ".spec.template.metadata.annotations"), "");
        store.lab.fails("preview --sandbox --expect-no-changes");
    }

    #[test]
    fn another_helm_is_waited_for_and_what_it_leaves_is_recovered_with_no_refresh() {
        let store = Store::new("stranger", 3);
        store.declare(json!({}));
        store.lab.ok(UP);
        let uid = store.uid();
        store.hold();
        let line = format!("upgrade store ./chart -n {} --set replicas=3 --wait", store.namespace);
        let mut other = store.lab.start(store.lab.program("helm").args(line.split(' ')));
        wait_until("the other Helm waits", || store.field("deployment/store", ".spec.replicas") == "3");

        let mut run = store.lab.spawn("up --sandbox --yes --event-log events.json");
        let events = || std::fs::read_to_string(store.lab.path("events.json")).unwrap_or_default();
        wait_until("purlin waits", || run.has_ended() || events().contains("another helm has revision 2"));
        assert_eq!(store.history(), ["deployed", "pending-upgrade"], "{}", run.printed());
        other.signal(rustix::process::Signal::TERM);
        other.wait();
        store.release();
        run.wait().succeeded().says("will be recovered in place");
        assert_eq!((store.field("deployment/store", ".spec.replicas").as_str(), store.uid()), ("1", uid));
    }
}
