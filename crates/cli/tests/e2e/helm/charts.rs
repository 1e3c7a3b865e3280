//! `Chart`, whose objects are resources of the stack.

mod full {
    use serde_json::json;

    use crate::helm::{PASSWORD, Store, UP};

    const EXTRAS: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations: {helm.sh/resource-policy: keep}
data:
  cluster: {{ dig "metadata" "uid" "unseen" (lookup "v1" "Namespace" "" "default") }}
  jobs: {{ .Capabilities.APIVersions.Has "batch/v1/Job" | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hook
  annotations: {helm.sh/hook: pre-install}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: test
  annotations: {helm.sh/hook: test}
"#;

    const VERSION_3: &str = r#"
import os
import pulumi
from pulumi_kubernetes.helm.v3 import Chart, LocalChartOpts

def renew(manifest: dict, options: pulumi.ResourceOptions) -> None:
    if "edition" in manifest.get("data", {}):
        manifest["data"]["edition"] = "transformed"

namespace = os.environ["NAMESPACE"]
chart = Chart("store", LocalChartOpts("chart", namespace=namespace, values={"replicas": 2}, transformations=[renew]))
pulumi.export("ready", chart.get_resource("apps/v1/Deployment", "store", namespace).status.ready_replicas)
"#;

    fn config_maps(store: &Store) -> String {
        let selector = "metadata.name!=kube-root-ca.crt";
        store.field(&format!("configmaps --field-selector {selector}"), ".items[*].metadata.name")
    }

    #[test]
    fn version_4_looks_up_keeps_and_hides_with_either_helm() {
        for major in [3, 4] {
            let store = Store::new("chart-v4", major);
            let password = store.with_password();
            store.lab.write("chart/templates/extras.yaml", EXTRAS);
            let renderer = json!({ "command": "sed", "args": ["s/first/a, b/"] });
            let inputs = json!({ "values": { "password": password }, "postRenderer": renderer });
            store.declare_as("kubernetes:helm.sh/v4:Chart", inputs, json!({}));
            store.lab.ok("up --sandbox --yes --diff").says("are left out").never_says(PASSWORD);

            assert_eq!(config_maps(&store), "kept store");
            assert_eq!(
                store.field("configmap/store", ".data.edition}{.data.address"),
                format!("a, bdb://admin:{PASSWORD}@db")
            );
            let cluster = store.field("namespace/default", ".metadata.uid");
            assert_eq!(store.field("configmap/kept", ".data.cluster}{.data.jobs"), format!("{cluster}true"));
            assert_eq!(store.field("deployment/store", ".status.readyReplicas"), "1");
            assert_eq!(store.field("secrets", ".items[*].metadata.name"), "");
            store.lab.ok("preview --sandbox --expect-no-changes");
            store.assert_nowhere(PASSWORD);

            store.lab.ok("destroy --sandbox --yes");
            assert_eq!(config_maps(&store), "kept");
        }
    }

    #[test]
    fn helm_4_says_when_a_new_kind_keeps_it_from_looking_up() {
        let store = Store::new("chart-new-kind", 4);
        store.lab.write("chart/templates/extras.yaml", EXTRAS);
        store.lab.write("chart/templates/new.yaml", "apiVersion: later.test/v1\nkind: Shelf\nmetadata: {name: one}\n");
        store.declare_as("kubernetes:helm.sh/v4:Chart", json!({}), json!({}));
        store.lab.ok("preview --sandbox").says("the lookups of the chart `store` are not answered").says("Shelf");
    }

    #[test]
    fn version_3_is_rendered_for_the_sdk_to_transform() {
        let Store { lab, namespace } = Store::new("chart-v3", 4);
        let store = Store { lab: lab.kubernetes_python().env("NAMESPACE", &namespace), namespace };
        store.lab.write("Pulumi.yaml", "name: demo\nruntime: {name: python, options: {virtualenv: venv}}\n");
        store.lab.write("__main__.py", VERSION_3);
        store.lab.write("chart/templates/extras.yaml", EXTRAS);
        store.lab.ok(UP).says("are created like any other object");
        assert_eq!(store.outputs(), json!({ "ready": 2 }));
        assert_eq!(config_maps(&store), "hook kept store");
        assert_eq!(store.field("configmap/store", ".data.edition"), "transformed");
        assert_eq!(store.field("configmap/kept", ".data.cluster"), "unseen");
    }
}
