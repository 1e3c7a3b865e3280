//! The sandbox's Kubernetes part, with kubectl as the witness.

use std::net::{TcpListener, TcpStream};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use purlin_sandbox::azure::SUBSCRIPTION_ID;
use serde_json::{Value, json};

use super::Azure;
use crate::harness::{Lab, files_under, wait_until};

#[test]
fn the_stand_in_makes_ready_what_is_not_held() {
    let lab = Lab::new().on_shared_cluster();
    let wait = |what: &str| lab.kubectl(format!("wait -n stand-in --timeout=300s {what}"));
    lab.kubectl("create namespace stand-in");
    lab.hold("namespace/stand-in", "ImagePullBackOff");
    lab.write("workloads.yaml", include_str!("workloads.yaml"));
    lab.kubectl("apply -n stand-in -f workloads.yaml");
    wait("--for=create pod/db-0");
    wait("--for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=ImagePullBackOff pod/db-0");
    lab.release("pod/db-0 -n stand-in");
    wait("--for=jsonpath={.status.readyReplicas}=1 statefulset/db");
    let held = lab.kubectl("get -n stand-in -o json deployment/web service/web pvc/data-db-0").json();
    assert_eq!(held["items"][0]["status"]["readyReplicas"], Value::Null);
    assert_eq!(held["items"][1]["status"]["loadBalancer"], json!({}));
    assert_eq!(held["items"][2]["status"]["phase"], "Pending");

    lab.release("namespace/stand-in");
    wait("--for=jsonpath={.status.readyReplicas}=2 deployment/web statefulset/db");
    wait("--for=jsonpath={.status.numberReady}=1 daemonset/agent");
    wait("--for=condition=Complete job/works");
    wait("--for=condition=Failed job/breaks");
    wait("--for=jsonpath={.status.phase}=Bound pvc/data-db-0 pvc/data-db-1");
    wait("--for=jsonpath={.status.loadBalancer.ingress[0].ip} service/web ingress/web");
    wait("--for=jsonpath={.subsets[0].addresses[1].ip} endpoints/web");
    lab.kubectl("delete -n stand-in --cascade=foreground --timeout=300s deployment/web");
}

/// With no control plane's programs on `PATH`, whatever this machine has installed.
fn bare() -> Lab {
    Lab::new().env("PATH", "/nonexistent")
}

fn cluster_path(name: &str) -> String {
    let group = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/aks");
    format!("{group}/providers/Microsoft.ContainerService/managedClusters/{name}")
}

/// Makes an AKS cluster, and writes its kubeconfig to the project's file of the same name.
fn make_aks_cluster(lab: &Lab, azure: &Azure, name: &str) {
    azure.ok("PUT", &format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/aks"), &json!({"location": "westus"}));
    let properties = json!({"dnsPrefix": name, "agentPoolProfiles": [{"name": "system", "mode": "System"}]});
    azure.ok("PUT", &cluster_path(name), &json!({"location": "westus", "properties": properties}));
    let listed = azure.ok("POST", &format!("{}/listClusterUserCredential", cluster_path(name)), &Value::Null);
    lab.write(name, STANDARD.decode(listed["kubeconfigs"][0]["value"].as_str().unwrap()).unwrap());
}

fn clusters(lab: &Lab) -> Value {
    lab.ok("sandbox status --json").json()[2]["clusters"].take()
}

#[test]
fn a_missing_program_is_named_with_its_install_command() {
    let lab = bare();
    lab.fails("sandbox start kubernetes").says("needs `etcd`").says("conda-forge etcd kubernetes-server");
    make_aks_cluster(&lab, &Azure::start(&lab), "web");
    lab.try_kubectl("--kubeconfig web get --raw /version").failed().says("needs `etcd`").says("conda-forge");
}

mod full {
    use super::*;

    #[test]
    fn each_aks_cluster_has_its_own_control_plane_for_as_long_as_it_exists() {
        let lab = Lab::new().with_kubernetes();
        let azure = Azure::start(&lab);
        make_aks_cluster(&lab, &azure, "one");
        make_aks_cluster(&lab, &azure, "two");
        let planes = lab.pulumi_home().join("sandbox/kubernetes/data/clusters");
        assert!(files_under(&planes).is_empty(), "a control plane started before its first use");
        let patient = |line: &str| lab.kubectl(format!("--request-timeout=400s {line}"));
        patient("--kubeconfig one create configmap kept");
        patient("--kubeconfig two get configmaps").never_says("kept");
        lab.try_kubectl("--kubeconfig one --token k8s-aws-v1.x get pods").failed().says("logged in");
        let listed = clusters(&lab);
        lab.ok("sandbox status").says("one (azure)").says(listed[1]["endpoint"].as_str().unwrap());

        azure.ok("DELETE", &cluster_path("two"), &Value::Null);
        azure.objects();
        let address = listed[1]["endpoint"].as_str().unwrap().trim_start_matches("https://");
        wait_until("its port closes", || TcpStream::connect(address).is_err());
        wait_until("its data is removed", || fs_err::read_dir(&planes).unwrap().count() == 1);

        lab.ok("sandbox stop kubernetes");
        lab.ok("sandbox start kubernetes");
        assert_eq!(clusters(&lab), json!([listed[0]]));
        assert_eq!(
            lab.ok("sandbox env --json").json()["KUBECONFIG"],
            json!(planes.parent().unwrap().with_file_name("kubeconfig"))
        );
        patient("--context one get configmap kept");
        lab.ok("sandbox reset kubernetes");
        patient("--kubeconfig one get configmaps").never_says("kept");
    }

    #[test]
    fn no_object_makes_the_api_server_dial_out_or_keeps_a_namespace_from_going() {
        let lab = Lab::new().with_kubernetes();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        lab.ok("sandbox start kubernetes");
        lab.write("hooks.yaml", include_str!("hooks.yaml").replace("1234", &port.to_string()));
        lab.kubectl("apply -f hooks.yaml");
        lab.kubectl("wait --for=condition=Established crd/widgets.example.invalid");
        lab.write(
            "widget.json",
            r#"{"apiVersion": "example.invalid/v2", "kind": "Widget", "metadata": {"name": "w"}}"#,
        );
        lab.try_kubectl("create -f widget.json").failed().says("conversion webhook");
        lab.kubectl("create namespace brief");
        lab.kubectl("delete namespace brief --timeout=300s");
        assert!(listener.accept().is_err(), "the API server connected");
    }
}
