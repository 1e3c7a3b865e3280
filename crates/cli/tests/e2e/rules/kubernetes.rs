//! The Kubernetes rules against a real API server.

use purlin_model::json::properties;
use purlin_model::{ResourceKind, ResourceState, Severity, Urn};
use purlin_preflight::Preflight;
use serde_json::{Value as Json, json};

use crate::harness::Lab;

/// An object that the cluster takes, named `name`.
fn valid(kind: &str, name: &str) -> Json {
    let labels = json!({"app": "web"});
    let container = json!({"name": "web", "image": "nginx", "resources": {"limits": {"cpu": "0.7", "memory": "1G"}}});
    let pod = |policy| json!({"containers": [container], "volumes": [{"name": "data"}], "restartPolicy": policy});
    let job = json!({"template": {"spec": pod("Never")}});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("Always")});
    let (version, field, content) = match kind {
        "Deployment" => ("apps/v1", "spec", json!({"selector": {"matchLabels": labels}, "template": template})),
        "Job" => ("batch/v1", "spec", job),
        "CronJob" => ("batch/v1", "spec", json!({"schedule": "@daily", "jobTemplate": {"spec": job}})),
        "Service" => ("v1", "spec", json!({"ports": [{"port": 80}]})),
        _ => ("v1", "data", json!({})),
    };
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, field: content})
}

/// A rule, a kind, a dotted path in an object of that kind, and values for it. Some of the values are mistakes.
fn cases() -> Vec<(&'static str, &'static str, String, Json)> {
    let container = |path| format!("spec.template.spec.containers.0.{path}");
    let long = |length| "a".repeat(length);
    let tested = |operator, values| json!([{"key": "app", "operator": operator, "values": values}]);
    let tests =
        json!([tested("In", json!(["web"])), tested("NotIn", json!(["web"])), tested("DoesNotExist", json!([]))]);
    let two = |name| json!([{"port": 80, "name": "http"}, {"port": 81, "name": name}]);
    let port_names = json!([long(15), long(16), "80", "80-a", "a--b", "Web"]);
    let named_ports = port_names.as_array().unwrap().iter().map(|name| json!([{"containerPort": 80, "name": name}]));
    let keys = ["a.b/c", "a/b/c", "A.b/c", "/c", "a b"].map(|key| json!({key: "a"}));
    let amounts =
        ["512Mi", "512MB", "512 Mi", "5e8", ".5Gi", "+1G", "1.G", "1gi", "1.5.0G", "900000K", "unlimited", "", "Mi"];
    vec![
        ("removed-api", "CronJob", "apiVersion".into(), json!(["batch/v1", "batch/v1beta1"])),
        ("name", "Secret", "metadata.name".into(), json!(["a.b", "aB", "a..b", "a-", long(253), long(254)])),
        ("name", "Service", "metadata.name".into(), json!(["a-b", "a.b", long(63), long(64)])),
        ("name", "Job", "metadata.name".into(), json!([long(63), long(64)])),
        ("name", "CronJob", "metadata.name".into(), json!([long(52), long(53)])),
        ("name", "Deployment", container("name"), json!(["my-app", "my_app"])),
        ("label", "Secret", "metadata.labels.a".into(), json!(["", "A_b.2", "a/b", "1.0+2", long(63), long(64)])),
        ("label", "Secret", "metadata.labels".into(), json!(keys)),
        (
            "selector",
            "Deployment",
            "spec.template.metadata.labels".into(),
            json!([{"app": "web", "b": "c"}, {"app": "Web"}, {}]),
        ),
        ("selector", "Deployment", "spec.selector.matchExpressions".into(), tests),
        ("restart-policy", "Job", "spec.template.spec.restartPolicy".into(), json!(["OnFailure", "Always", null])),
        ("restart-policy", "Deployment", "spec.template.spec.restartPolicy".into(), json!([null, "Never"])),
        (
            "mount-volume",
            "Deployment",
            container("volumeMounts"),
            json!(["data", "date"].map(|name| json!([{"name": name, "mountPath": "/a"}]))),
        ),
        ("quantity", "Deployment", container("resources.limits.memory"), json!(amounts)),
        ("request-limit", "Deployment", container("resources.requests.cpu"), json!(["700m", "699500u", "701m"])),
        ("request-limit", "Deployment", container("resources.requests.memory"), json!(["1000M", "1Gi"])),
        ("port-name", "Deployment", container("ports"), named_ports.collect()),
        ("port-name", "Service", "spec.ports.0.targetPort".into(), json!([8080, "8080", "http"])),
        ("service-ports", "Service", "spec.ports".into(), json!([two("https"), two("http"), two(""), []])),
        ("base64", "Secret", "data.key".into(), json!(["YQ==", "YQ", "YW\nJj", "YW Jj", "YQ=a", "YR==", "a-_b", ""])),
    ]
}

fn errors(object: &Json) -> Vec<String> {
    let version = object["apiVersion"].as_str().unwrap();
    let group = if version == "v1" { "core/" } else { "" };
    let token = format!("kubernetes:{group}{version}:{}", object["kind"].as_str().unwrap());
    let urn = Urn::new("dev", "app", None, &token.parse().unwrap(), "web");
    let resource =
        ResourceState { inputs: properties(object.clone()), ..ResourceState::new(urn, ResourceKind::Managed) };
    let findings = Preflight::default().examine(&resource, None).into_iter();
    findings.filter(|found| found.severity == Severity::Error).filter_map(|found| found.rule.clone()).collect()
}

#[test]
fn a_rule_refuses_what_the_api_server_refuses_and_nothing_else() {
    let lab = Lab::new().on_shared_cluster();
    let mut objects = Vec::new();
    for (rule, kind, path, values) in cases() {
        for value in values.as_array().unwrap() {
            let mut object = valid(kind, &format!("case-{}", objects.len()));
            let place = path.split('.').fold(&mut object, |within, key| match key.parse::<usize>() {
                Ok(index) => &mut within[index],
                Err(_) => &mut within[key],
            });
            *place = value.clone();
            objects.push((format!("kubernetes-{rule}"), object));
        }
    }
    for (number, (_, object)) in objects.iter().enumerate() {
        lab.write(format!("objects/{number}.json"), object.to_string());
    }
    let verdicts = lab.try_kubectl("create --dry-run=server --validate=false --output name --filename objects");
    let disagreements = objects.iter().filter(|(rule, object)| {
        let name = object["metadata"]["name"].as_str().unwrap();
        let made = format!("{}/{name}", object["kind"].as_str().unwrap().to_lowercase());
        let is_taken = verdicts.stdout.lines().any(|line| line.replace(".apps/", "/").replace(".batch/", "/") == made);
        errors(object) != Vec::from_iter((!is_taken).then(|| rule.clone()))
    });
    assert_eq!(Vec::from_iter(disagreements.map(|(_, object)| object.to_string())), [""; 0], "{verdicts}");
}

const BEFORE_ITS_CLUSTER: &str = "\
name: demo
runtime: yaml
resources:
  group:
    type: azure-native:resources:ResourceGroup
    properties: {location: westus}
  cluster:
    type: pulumi:providers:kubernetes
    properties:
      kubeconfig: ${group.id}
  web:
    type: kubernetes:apps/v1:Deployment
    options: {provider: '${cluster}'}
    properties:
      spec:
        selector:
          matchLabels: {app: web}
        template:
          metadata:
            labels: {app: shop}
          spec:
            containers:
              - name: web
                image: nginx
                resources:
                  limits: {memory: 512m}
";

#[test]
fn the_rules_hold_while_the_cluster_is_unknown() {
    let lab = Lab::new().with_kubernetes();
    lab.write("Pulumi.yaml", BEFORE_ITS_CLUSTER);
    insta::assert_snapshot!(lab.fails("preview --sandbox").stderr);
}
