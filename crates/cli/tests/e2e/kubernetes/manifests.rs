//! `ConfigFile`, `ConfigGroup` and kustomizations.

use super::{declare, exists, live, planned, project, python};

/// Each object comes before what it needs.
const BACKWARDS: &str = "
apiVersion: files.example.invalid/v1
kind: Gadget
metadata:
  name: one
  annotations:
    config.kubernetes.io/depends-on: /namespaces/files-v2/ConfigMap/listed
    pulumi.com/deletionPropagationPolicy: background
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed, creationTimestamp: null}, data: {a: b}}
---
# Nothing here.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.files.example.invalid}
spec:
  group: files.example.invalid
  names: {kind: Gadget, plural: gadgets}
  scope: Cluster
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
";

#[test]
fn both_versions_make_a_resource_of_each_object() {
    let lab = python(
        r#"
import pulumi, pulumi_kubernetes as k8s
def label(obj, opts):
    obj["metadata"]["labels"] = {"transformed": "yes"}
old = k8s.yaml.ConfigFile("old", file="old.yaml", transformations=[label])
k8s.yaml.ConfigGroup("olds", yaml=["{apiVersion: v1, kind: ConfigMap, metadata: {name: text, namespace: files-v2}}"])
new = k8s.yaml.v2.ConfigGroup("new", files=["app/*.yaml"], objs=[
    {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "given"}, "stringData": {"key": "hunter2"}},
])
k8s.yaml.v2.ConfigFile("one", file="one.yaml", resource_prefix="")
pulumi.export("old", old.get_resource("v1/ConfigMap", "old", "files-v2").data["from"])
pulumi.export("new", new.resources.apply(len))
"#,
    );
    lab.kubectl("create namespace files-v2");
    lab.write(
        "old.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: files-v2}, data: {from: v1}}",
    );
    lab.write("one.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: one}}");
    lab.write("app/all.yaml", BACKWARDS);
    lab.ok("stack init dev");
    lab.ok("config set kubernetes:namespace files-v2");
    let mut objects = planned(&lab, "");
    objects.retain(|line| !line.contains("ConfigFile") && !line.contains("ConfigGroup"));
    let expected = [
        "create ConfigMap files-v2/old",
        "create ConfigMap files-v2/text",
        "create ConfigMap new:files-v2/listed",
        "create CustomResourceDefinition new:gadgets.files.example.invalid",
        "create Gadget new:one",
        "create Secret new:files-v2/given",
        "create ServiceAccount files-v2/one",
    ];
    assert_eq!(objects, expected);

    lab.ok("up --yes --skip-preview");
    assert_eq!(lab.ok("stack output --json").json(), serde_json::json!({"old": "v1", "new": 4}));
    assert_eq!(live(&lab, "-n files-v2 configmap/old")["metadata"]["labels"]["transformed"], "yes");
    let state = lab.ok("stack export").never_says("hunter2").json();
    let gadget = state["deployment"]["resources"].as_array().unwrap().iter().find(|it| it["id"] == "one").unwrap();
    assert_eq!(gadget["dependencies"].as_array().unwrap().len(), 2, "{gadget}");
    assert_eq!(planned(&lab, "--refresh"), [""; 0]);
    lab.ok("destroy --yes");
    assert!(!exists(&lab, "-n files-v2 configmap/old secret/given crd/gadgets.files.example.invalid"));
}

#[test]
fn a_faulty_manifest_is_explained_and_deletes_nothing() {
    let lab =
        project("files-faulty", "\n  app: {type: 'kubernetes:yaml/v2:ConfigGroup', properties: {files: ['*.yml']}}");
    let map = |metadata: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}}}\n---\n");
    let after = |other: &str| {
        map(&format!(
            "{{name: kept, annotations: {{config.kubernetes.io/depends-on: /namespaces/files-faulty/ConfigMap/{other}}}}}"
        ))
    };
    lab.write("app.yml", map("{name: kept}"));
    lab.ok("up --yes");
    let faults = [
        ("a: 1\nb: c: d".to_owned(), "app.yml is not valid YAML at line 2"),
        (map("{}"), "a ConfigMap in the manifest has no `metadata.name`"),
        (map("{name: kept}").repeat(2), "the ConfigMap `files-faulty/kept` twice"),
        (after("absent"), "which is not in the manifests"),
        (after("kept"), "form a cycle"),
    ];
    for (text, message) in faults {
        lab.write("app.yml", text);
        lab.fails("up --yes --skip-preview").says(message);
    }
    fs_err::remove_file(lab.path("app.yml")).unwrap();
    lab.fails("up --yes --skip-preview").says("no file matches `*.yml`");
    assert!(exists(&lab, "-n files-faulty configmap/kept"));
}

#[test]
fn a_kustomization_is_built_and_its_generated_name_follows_its_content() {
    let lab = project("kustomized", "");
    declare(&lab, "\n  app: {type: 'kubernetes:kustomize/v2:Directory', properties: {directory: app}}");
    lab.fails("preview").says("cannot build `app`");
    lab.write("app/kustomization.yaml", "configMapGenerator: [{name: made, literals: [key=one]}]");
    lab.ok("up --yes");
    lab.edit("app/kustomization.yaml", "one", "two");
    lab.ok("up --yes");
    let maps = live(&lab, "-n kustomized configmaps --field-selector metadata.name!=kube-root-ca.crt");
    let data: Vec<_> = maps["items"].as_array().unwrap().iter().map(|map| &map["data"]["key"]).collect();
    assert_eq!(data, ["two"]);
}
