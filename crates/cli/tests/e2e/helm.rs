//! Helm releases and charts, with the real Helm 3 and 4 against a real API server.

mod charts;
mod recovery;
mod repositories;

use serde_json::{Value as Json, json};

use crate::harness::{Lab, copy_folder, files_under, repository, tool, wait_until};

const UP: &str = "up --sandbox --yes";
const RELEASE: &str = "kubernetes:helm.sh/v3:Release";
const PASSWORD: &str = "open-sesame-42";

/// A YAML project with the chart `store`, and a namespace of its own on the shared cluster.
struct Store {
    lab: Lab,
    namespace: String,
}

impl Store {
    fn new(test: &str, major: u8) -> Self {
        let lab = Lab::new().on_shared_cluster();
        let programs = lab.path("bin");
        let lab = lab.on_path(programs);
        copy_folder(&repository("crates/cli/tests/e2e/helm/chart"), &lab.path("chart"));
        let store = Self { lab, namespace: format!("helm{major}-{test}") };
        let helm = tool(&format!("kubernetes/helm{major}/bin/helm"));
        let log = store.lab.path("calls.log");
        store.script(
            "helm",
            &format!("{{ echo \"$$ $*\"; env; }} >> '{}'\nexec '{}' \"$@\"", log.display(), helm.display()),
        );
        store.lab.kubectl(format!("create namespace {}", store.namespace));
        store
    }

    /// Puts a program on `PATH`.
    fn script(&self, name: &str, body: &str) {
        self.lab.write_executable(format!("bin/{name}"), format!("#!/bin/sh\n{body}\n"));
    }

    /// Makes the program one resource of the local chart, with these properties as well.
    fn declare_as(&self, token: &str, properties: Json, outputs: Json) {
        let mut all = json!({ "name": "store", "chart": "./chart", "namespace": self.namespace });
        all.as_object_mut().unwrap().extend(properties.as_object().unwrap().clone());
        let resources = json!({ "store": { "type": token, "properties": all } });
        let program = json!({ "name": "demo", "runtime": "yaml", "resources": resources, "outputs": outputs });
        self.lab.write("Pulumi.yaml", serde_json::to_string_pretty(&program).unwrap());
    }

    fn declare(&self, properties: Json) {
        self.declare_as(RELEASE, properties, json!({ "status": "${store.status}", "names": "${store.resourceNames}" }));
    }

    /// Gives the stack a secret, and returns how the program refers to it.
    fn with_password(&self) -> Json {
        self.declare(json!({}));
        self.lab.ok("stack init sandbox --sandbox");
        self.lab.ok(format!("config set --secret password {PASSWORD}"));
        "${password}".into()
    }

    fn outputs(&self) -> Json {
        self.lab.ok("stack output --json -s sandbox").json()
    }

    /// A field of an object in the namespace, or nothing if there is no such object.
    fn field(&self, object: &str, path: &str) -> String {
        self.lab.kubectl(format!("get -n {} {object} --ignore-not-found -o jsonpath={{{path}}}", self.namespace)).stdout
    }

    fn uid(&self) -> String {
        self.field("deployment/store", ".metadata.uid")
    }

    /// The status of each revision, by Helm's own account.
    fn history(&self) -> Vec<String> {
        let history = self.lab.helm(format!("history store -n {} -o json", self.namespace)).json();
        history.as_array().unwrap().iter().map(|revision| revision["status"].as_str().unwrap().to_owned()).collect()
    }

    fn hold(&self) {
        self.lab.hold(&format!("namespace {}", self.namespace), "ImagePullBackOff");
    }

    fn release(&self) {
        self.lab.release(&format!("namespace {}", self.namespace));
    }

    /// No file has the text, and the log of Helm's command lines and environments is one of the files.
    #[track_caller]
    fn assert_nowhere(&self, secret: &str) {
        wait_until("the temporary files are gone", || files_under(&self.lab.root().join("tmp")).is_empty());
        assert!(self.lab.read("calls.log").contains("--values=-"));
        let files = self.lab.files_containing(secret);
        assert!(files.is_empty(), "{files:?}");
    }
}

fn lifecycle(major: u8) {
    let store = Store::new("lifecycle", major);
    let (lab, namespace, password) = (&store.lab, &store.namespace, store.with_password());
    lab.write("more.yaml", "replicas: 2\nprobe: {path: /health}\n");
    let files = json!([{ "fn::fileAsset": "more.yaml" }]);
    let mut inputs = json!({ "values": { "password": password }, "valueYamlFiles": files, "forceUpdate": true });
    store.declare(inputs.clone());
    lab.ok(UP).never_says(PASSWORD);
    let status = json!({
        "name": "store", "namespace": namespace, "revision": 1, "status": "deployed",
        "chart": "store", "version": "0.1.0", "appVersion": "8.1",
    });
    let id = [format!("{namespace}/store")];
    assert_eq!(
        store.outputs(),
        json!({ "status": status, "names": { "ConfigMap/v1": id, "Deployment.apps/apps/v1": id } })
    );
    assert_eq!(store.field("deployment/store", ".status.readyReplicas"), "2");
    assert_eq!(store.field("configmap/store", ".data.address"), format!("db://admin:{PASSWORD}@db"));
    let uid = store.uid();
    lab.ok("up --sandbox --yes --refresh --expect-no-changes");

    inputs["timeout"] = 600.into();
    store.declare(inputs);
    lab.ok(UP);
    assert_eq!(store.history(), ["deployed"]);

    lab.edit("chart/templates/store.yaml", "edition: first", "edition: second");
    lab.ok(UP);
    assert_eq!(store.field("configmap/store", ".data.edition"), "second");

    store.declare(json!({}));
    lab.ok(UP);
    assert_eq!(store.field("configmap/store", ".data.address"), "db://admin:none@db");
    assert_eq!((store.uid(), &store.outputs()["status"]["revision"]), (uid, &json!(3)));

    lab.ok("destroy --sandbox --yes");
    assert_eq!(lab.kubectl(format!("get -n {namespace} deployments,secrets -o name")).stdout, "");
    store.assert_nowhere(PASSWORD);
}

#[test]
fn a_release_lives_and_goes_with_helm_4() {
    lifecycle(4);
}

#[test]
fn what_would_fail_is_refused_at_preview() {
    let store = Store::new("refusals", 4);
    let password = store.with_password();
    let refused = |properties: Json| {
        store.declare(properties);
        store.lab.fails("preview --sandbox")
    };
    refused(json!({ "timeOut": 5, "atomic": "yes" })).says("did you mean `timeout`").says("expected a boolean");
    refused(json!({ "name": "My_Store" })).says("Helm does not take `My_Store`");
    refused(json!({ "chart": "./chrat" })).says("cannot read the chart");
    refused(json!({ "recreatePods": true })).says("Helm 4 cannot recreate pods");
    refused(json!({ "postrender": "./absent" })).says("the post-renderer `./absent`");
    refused(json!({ "values": { "replicas": "two" } })).says("cannot render the chart `store`").says("replicas");

    store.lab.write("chart/templates/check.yaml", r#"{{ fail (printf "weak: %s" (b64enc .Values.password)) }}"#);
    refused(json!({ "values": { "password": password } })).says("check.yaml:1").says("weak: [secret]");

    store.script("helm", "printf v3.9.4");
    refused(json!({})).says("has the version `v3.9.4`").says("install Helm 3.13");
}

mod full {
    use super::*;

    #[test]
    fn a_release_lives_and_goes_with_helm_3() {
        lifecycle(3);
    }

    #[test]
    fn a_release_made_by_hand_is_imported_and_never_taken_over() {
        let store = Store::new("import", 3);
        let (lab, namespace) = (&store.lab, &store.namespace);
        lab.helm(format!("install store ./chart -n {namespace} --set replicas=2"));
        let uid = store.uid();
        store.declare(json!({ "values": { "replicas": 2 }, "skipAwait": true }));
        lab.fails("preview --sandbox").says("already exists").says("`import`");
        let import = format!(r#""options": {{"import": "{namespace}/store"}}, "properties""#);
        lab.edit("Pulumi.yaml", r#""properties""#, &import);
        lab.ok(UP);
        lab.ok("preview --sandbox --expect-no-changes");

        lab.helm(format!("upgrade store ./chart -n {namespace} --set replicas=3"));
        lab.ok("refresh --sandbox --yes").says("replicas");
        lab.ok(UP);
        assert_eq!((store.field("deployment/store", ".spec.replicas").as_str(), store.uid()), ("2", uid));

        lab.helm(format!("uninstall store -n {namespace} --keep-history"));
        lab.edit("Pulumi.yaml", &import, r#""properties""#);
        lab.ok("up --sandbox --yes --refresh");
        assert_eq!(store.field("deployment/store", ".spec.replicas"), "2");
    }

    #[test]
    fn the_values_of_a_release_that_is_only_read_are_secret() {
        let store = Store::new("get", 4);
        let (lab, id) = (&store.lab, format!("{}/store", store.namespace));
        let resources = json!({ "store": { "type": RELEASE, "get": { "id": id } } });
        let outputs = json!({ "version": "${store.status.version}", "values": "${store.values}" });
        let program = json!({ "name": "demo", "runtime": "yaml", "resources": resources, "outputs": outputs });
        lab.write("Pulumi.yaml", program.to_string());
        lab.write("own.yaml", format!("password: {PASSWORD}"));
        lab.helm(format!("install store ./chart -n {} --values own.yaml", store.namespace));
        lab.ok(UP).never_says(PASSWORD);
        assert_eq!(store.outputs(), json!({ "version": "0.1.0", "values": "[secret]" }));
        assert_eq!(lab.files_containing(PASSWORD), [lab.path("own.yaml")]);
    }

    #[test]
    fn a_switch_of_context_neither_moves_nor_forgets_a_release() {
        let other = Lab::new().with_kubernetes();
        other.ok("sandbox start kubernetes");
        let mut store = Store::new("switched", 4);
        store.declare(json!({ "skipAwait": true }));
        store.lab.ok("stack init real");
        store.lab.ok("up --yes");
        store.lab.set_env("KUBECONFIG", other.pulumi_home().join("sandbox/kubernetes/default.kubeconfig"));
        for command in ["up --yes", "refresh --yes", "destroy --yes"] {
            store.lab.fails(command).says("in another cluster");
        }
        store.lab.set_env("PULUMI_K8S_DELETE_UNREACHABLE", "true");
        store.lab.ok("destroy --yes").says("forgetting");
    }

    #[test]
    fn a_release_and_an_object_fare_alike_when_their_cluster_is_unreachable() {
        let mut store = Store::new("unreachable", 4);
        let (lab, namespace) = (&mut store.lab, &store.namespace);
        let program = |edition: &str| {
            let values = json!({ "password": edition });
            let release = json!({ "name": "store", "chart": "./chart", "namespace": namespace, "values": values });
            let map =
                json!({ "metadata": { "name": "map", "namespace": namespace, "labels": { "edition": edition } } });
            let resources = json!({
                "store": { "type": RELEASE, "properties": release },
                "map": { "type": "kubernetes:core/v1:ConfigMap", "properties": map },
            });
            json!({ "name": "demo", "runtime": "yaml", "resources": resources }).to_string()
        };
        let ids = ["store", "map"].map(|name| format!("{namespace}/{name}"));
        lab.write("Pulumi.yaml", program("first-edition"));
        lab.ok("stack init real");
        lab.ok("up --yes");

        crate::kubernetes::lose_the_cluster(lab);
        lab.set_env("PULUMI_K8S_SKIP_UPDATE_UNREACHABLE", "true");
        lab.write("Pulumi.yaml", program("second-edition"));
        lab.ok("up --yes --refresh");
        lab.ok("stack export").says(&ids[0]).says(&ids[1]).says("first-edition").never_says("second-edition");

        lab.set_env("PULUMI_K8S_DELETE_UNREACHABLE", "true");
        lab.ok("refresh --yes").says("forgetting");
        lab.ok("stack export").never_says(&ids[0]).never_says(&ids[1]);
    }

    #[test]
    fn a_post_renderer_a_null_and_the_configmap_driver_work_with_either_helm() {
        for major in [3, 4] {
            let mut store = Store::new("options", major);
            store.lab.set_env("HELM_DRIVER", "configmap");
            store.lab.set_env("HELM_KUBECONTEXT", "another");
            store.script("renew", "sed s/first/renewed/");
            store.declare(json!({ "name": null, "postrender": "renew", "skipAwait": true, "values": { "probe": { "path": null } } }));
            store.lab.ok(UP);
            let name = store.outputs()["status"]["name"].as_str().unwrap().to_owned();
            assert!(name.starts_with("store-") && name.len() == 14, "{name}");
            assert_eq!(store.field(&format!("configmap/{name}"), ".data.edition}{.data.probe"), "renewednone");
            assert_eq!(
                store.field(&format!("configmap/sh.helm.release.v1.{name}.v1"), ".metadata.labels.status"),
                "deployed"
            );
            store.lab.ok("preview --sandbox --expect-no-changes");
        }
    }
}
