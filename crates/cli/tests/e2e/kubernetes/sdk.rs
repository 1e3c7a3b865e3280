//! Programs on the published Python SDK.

use super::{exists, live, planned, python};

#[test]
fn an_application_is_deployed_changed_and_destroyed_in_the_sandbox_whatever_the_kubeconfig_says() {
    let lab = python(include_str!("shop.py"));
    // The user's own cluster, which must see no connection.
    let real = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    real.set_nonblocking(true).unwrap();
    let elsewhere = super::kubeconfigs::pointing_at(&format!("https://{}", real.local_addr().unwrap()));
    lab.write("real.kubeconfig", elsewhere.to_string());
    lab.ok("stack init dev --sandbox");
    lab.ok("config set kubernetes:kubeconfig real.kubeconfig");

    assert_eq!(planned(&lab, "").len(), 8);
    assert!(!exists(&lab, "crd/carts.shop.example.invalid"));
    lab.ok("up --yes --diff").never_says("hunter2");
    let outputs = lab.ok("stack output --json").json();
    let namespace = outputs["namespace"].as_str().unwrap();
    let get = |what: &str| live(&lab, &format!("-n {namespace} {what}"));
    assert!(regex::Regex::new("^shop-[0-9a-f]{8}$").unwrap().is_match(namespace), "{namespace}");
    assert_eq!(outputs["address"], get("service/web")["status"]["loadBalancer"]["ingress"][0]["ip"]);
    assert_eq!((&outputs["password"], &outputs["api"]), (&"[secret]".into(), &443.into()));
    assert_eq!(get("deployment/web")["status"]["availableReplicas"], 2);
    assert_eq!(get("cart/cart")["spec"]["items"], 3);
    assert_eq!(get("serviceaccount/default")["metadata"]["labels"]["patched"], "yes");
    assert_eq!(planned(&lab, "--refresh"), [""; 0]);

    let uid = get("deployment/web")["metadata"]["uid"].clone();
    lab.edit("__main__.py", "hello", "hi");
    lab.edit("__main__.py", "first-hunter2", "second-hunter2");
    assert_eq!(planned(&lab, ""), ["replace ConfigMap settings", "replace Secret login", "update Deployment web"]);
    lab.ok("up --yes --diff --skip-preview").never_says("hunter2");
    assert_eq!(get("deployment/web")["metadata"]["uid"], uid);
    assert_eq!(get("secret/login")["data"]["password"], "c2Vjb25kLWh1bnRlcjI=");
    assert!(!exists(&lab, &format!("-n {namespace} configmap {}", outputs["settings"].as_str().unwrap())));
    for plaintext in ["hunter2", "Zmlyc3QtaHVudGVyMg", "c2Vjb25kLWh1bnRlcjI"] {
        let mut files = lab.files_containing(plaintext);
        files.retain(|file| !file.to_string_lossy().contains("__main__"));
        assert!(files.is_empty(), "{plaintext} is in {files:?}");
    }

    lab.ok("destroy --yes");
    assert!(!exists(&lab, &format!("namespace/{namespace} crd/carts.shop.example.invalid")));
    assert!(real.accept().is_err(), "a sandbox stack connected to the configured cluster");
}

#[test]
fn objects_of_a_cluster_that_does_not_exist_yet_are_previewed_and_then_deployed() {
    let lab = python(
        r#"
import os, pathlib, pulumi, pulumi_kubernetes as k8s
# An output that is unknown until the update, as a new cluster's kubeconfig is.
first = k8s.core.v1.ConfigMap("first", metadata={"name": "late-first"})
kubeconfig = first.id.apply(lambda _: pathlib.Path(os.environ["KUBECONFIG"]).read_text())
late = pulumi.ResourceOptions(provider=k8s.Provider("late", kubeconfig=kubeconfig))
k8s.core.v1.ConfigMap("second", metadata={"name": "late-second"}, opts=late)
k8s.yaml.v2.ConfigGroup("more", yaml="{apiVersion: v1, kind: ConfigMap, metadata: {name: late-third}}", opts=late)
"#,
    );
    lab.ok("stack init dev");
    assert_eq!(planned(&lab, ""), ["create ConfigGroup more", "create ConfigMap first", "create ConfigMap second"]);
    lab.ok("up --yes");
    lab.kubectl("get configmap late-second late-third");
    lab.ok("stack export").never_says("certificate-authority-data");
    lab.ok("destroy --yes");
    assert!(!exists(&lab, "configmap late-first late-second late-third"));
}
