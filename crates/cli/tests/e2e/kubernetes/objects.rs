//! Who owns an object and its fields, and what a preview catches.

use serde_json::{Value as Json, json};

use super::{WEB, declare, exists, live, planned, project};

#[test]
fn a_preview_reports_all_that_the_server_would_refuse_even_in_a_namespace_that_is_yet_to_come() {
    let lab = project(
        "refused",
        "
  space: {type: 'kubernetes:core/v1:Namespace', properties: {metadata: {name: refused-later}}}
  port:
    type: kubernetes:core/v1:Service
    properties: {metadata: {namespace: '${space.metadata.name}'}, spec: {ports: [{port: 80, protocol: HTTP}]}}
  typo: {type: 'kubernetes:core/v1:ConfigMap', properties: {date: {a: b}}}
  kind: {type: 'kubernetes:core/v1:ConfigMop'}
  version: {type: 'kubernetes:apps/v9:Deployment'}
  list: {type: 'kubernetes:core/v1:ConfigMapList'}
  taken: {type: 'kubernetes:core/v1:ConfigMap', properties: {metadata: {name: taken}}}
  wait: {type: 'kubernetes:core/v1:ConfigMap', properties: {metadata: {annotations: {pulumi.com/waitFor: ready}}}}
  quoted:
    type: kubernetes:core/v1:Service
    properties: {spec: {sessionAffinity: {'fn::secret': hunter2}, ports: [{port: 80}]}}",
    );
    lab.kubectl("create -n refused configmap taken");
    lab.fails("up --yes")
        .says(r#"spec.ports[0].protocol: Unsupported value: "HTTP""#)
        .says("date: field not declared in schema")
        .says("did you mean `ConfigMap`?")
        .says("does not serve Deployment in `apps/v9`")
        .says("it serves that kind as `apps/v1`")
        .says("a ConfigMapList is not an object")
        .says("`refused/taken` already exists")
        .says("cannot wait for `ready`")
        .says(r#"spec.sessionAffinity: Unsupported value: "[secret]""#)
        .never_says("hunter2");
    assert!(!exists(&lab, "namespace/refused-later"));
}

#[test]
fn an_edit_by_hand_is_found_and_undone_but_a_controllers_field_is_not_taken() {
    let lab = project("fields", WEB);
    let web = || live(&lab, "-n fields deployment/web");
    lab.ok("up --yes");
    lab.kubectl("-n fields label deployment/web theirs=kept");
    assert_eq!(planned(&lab, "--refresh"), [""; 0]);
    lab.kubectl("-n fields set image deployment/web web=example.invalid/other:1");
    lab.ok("up --yes --refresh --diff").says("example.invalid/other:1").never_says("500m");
    assert_eq!(web()["spec"]["template"]["spec"]["containers"][0]["image"], "example.invalid/web:1");

    lab.kubectl(r#"-n fields patch deployment/web --field-manager autoscaler -p '{"spec": {"replicas": 2}}'"#);
    lab.edit("Pulumi.yaml", "note: first", "other: second");
    lab.fails("preview").says(r#"spec.replicas: conflict with "autoscaler""#).says("pulumi.com/patchForce");
    lab.edit("Pulumi.yaml", "    properties:", "    options: {ignoreChanges: [spec.replicas]}\n    properties:");
    lab.ok("up --yes");
    let now = web();
    assert_eq!((&now["spec"]["replicas"], &now["metadata"]["labels"]["theirs"]), (&2.into(), &"kept".into()));
    assert_eq!(now["metadata"]["annotations"].get("note"), None);

    declare(&lab, &WEB.replace("note: first", "pulumi.com/patchForce: 'true'"));
    lab.ok("up --yes");
    assert_eq!(web()["spec"]["replicas"], 1);
}

#[test]
fn a_change_of_strategy_gets_past_the_old_ones_defaults_and_a_deprecation_is_told_once() {
    let lab = project("strategy", WEB);
    lab.ok("up --yes");
    lab.edit("Pulumi.yaml", "replicas: 1", "strategy: {type: Recreate}");
    lab.edit("Pulumi.yaml", "{containers:", "{nodeSelector: {beta.kubernetes.io/os: linux}, containers:");
    lab.ok("up --yes").says_once("deprecated since v1.14").says("resource: web");
    assert_eq!(live(&lab, "-n strategy deployment/web")["spec"]["strategy"], json!({"type": "Recreate"}));
}

#[test]
fn a_replacement_is_validated_before_the_delete_and_minds_no_other_kind_of_the_same_name() {
    let program =
        format!("{WEB}\n  map: {{type: 'kubernetes:core/v1:ConfigMap', properties: {{metadata: {{name: web}}}}}}");
    let lab = project("replaced", &program);
    let uid = || live(&lab, "-n replaced deployment/web")["metadata"]["uid"].clone();
    lab.ok("up --yes");
    let first = uid();
    declare(&lab, &program.replace("app: web", "app: site").replace("replicas: 1", "replicas: -1"));
    lab.fails("up --yes").says("spec.replicas: Invalid value");
    assert_eq!(uid(), first);
    lab.edit("Pulumi.yaml", "replicas: -1", "replicas: 1");
    assert_eq!(planned(&lab, ""), ["replace Deployment web"]);
    lab.ok("up --yes");
    assert_ne!(uid(), first);
}

#[test]
fn each_patch_takes_back_its_own_fields_and_leaves_the_object() {
    let patch = |name: &str, key: &str| {
        format!(
            "\n  {name}: {{type: 'kubernetes:core/v1:ConfigMapPatch', properties: {{metadata: {{name: theirs}}, data: {{{key}: new}}}}}}"
        )
    };
    let lab = project("patches", &(patch("one", "a") + &patch("two", "b")));
    let data = || live(&lab, "-n patches configmap/theirs")["data"].clone();
    lab.kubectl("create -n patches configmap theirs --from-literal own=old");
    lab.ok("up --yes");
    assert_eq!(data(), json!({"own": "old", "a": "new", "b": "new"}));
    declare(&lab, &patch("one", "own"));
    lab.fails("up --yes").says(r#"conflict with "kubectl-create""#);
    declare(&lab, &patch("one", "c"));
    lab.ok("up --yes");
    assert_eq!(data(), json!({"own": "old", "c": "new"}));
    lab.ok("destroy --yes");
    assert_eq!(data(), json!({"own": "old"}));
}

#[test]
fn an_imported_object_loses_what_the_program_drops() {
    let lab = project(
        "imported",
        "
  map:
    type: kubernetes:core/v1:ConfigMap
    properties: {metadata: {name: made}, data: {a: one, b: two}}
    options: {import: imported/made}",
    );
    lab.kubectl("create -n imported configmap made --from-literal a=one --from-literal b=two");
    lab.ok("config set kubernetes:enableConfigMapMutable true");
    let before = live(&lab, "-n imported configmap/made");
    lab.ok("up --yes");
    assert_eq!(live(&lab, "-n imported configmap/made"), before);
    lab.edit("Pulumi.yaml", "a: one, b: two", "a: new");
    lab.ok("up --yes");
    let after = live(&lab, "-n imported configmap/made");
    assert_eq!((&after["data"], &after["metadata"]["uid"]), (&json!({"a": "new"}), &before["metadata"]["uid"]));
}

#[test]
fn a_namespace_is_not_deleted_from_under_the_objects_that_stay() {
    let inside =
        "\n  map: {type: 'kubernetes:core/v1:ConfigMap', properties: {metadata: {name: map, namespace: holder-own}}}";
    let space = "\n  space: {type: 'kubernetes:core/v1:Namespace', properties: {metadata: {name: holder-own}}}";
    let lab = project("holder", &format!("{inside}{space}"));
    lab.ok("up --yes");
    declare(&lab, inside);
    lab.fails("up --yes").says("would also delete resources that lie inside it");
    assert_eq!(live(&lab, "namespace/holder-own")["metadata"]["deletionTimestamp"], Json::Null);
}
