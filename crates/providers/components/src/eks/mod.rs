//! The `eks` package, with the child names and defaults of Pulumi's.

mod access;
mod addons;
mod cluster;
mod contents;
mod control_plane;
mod fargate;
mod kubeconfig;
mod network;
mod nodes;
mod own_nodes;
mod roles;
mod storage;

use purlin_model::{Diagnostic, Properties, ResourceOptions, Result, Value};

pub(crate) use self::kubeconfig::Login;
use crate::args::{Args, properties};
use crate::scope::Scope;

pub(crate) const COMPONENTS: [&str; 6] = [
    "eks:index:Addon",
    "eks:index:Cluster",
    "eks:index:ManagedNodeGroup",
    "eks:index:NodeGroupSecurityGroup",
    "eks:index:NodeGroupV2",
    addons::VPC_CNI,
];
pub(crate) const GET_KUBECONFIG: &str = "eks:index:Cluster/getKubeconfig";

/// Adds the children of one of [`COMPONENTS`], and returns its outputs.
pub(crate) async fn build(scope: &Scope, args: Args, login: &Login) -> Result<Properties> {
    match scope.urn().type_name() {
        "eks:index:Addon" => addons::addon(scope, args).await,
        "eks:index:Cluster" => cluster::cluster(scope, args, login).await,
        "eks:index:ManagedNodeGroup" => nodes::managed_node_group(scope, args).await,
        "eks:index:NodeGroupSecurityGroup" => network::node_group_security_group(scope, args).await,
        "eks:index:NodeGroupV2" => nodes::node_group(scope, args).await,
        addons::VPC_CNI => addons::vpc_cni_addon(scope, args).await,
        other => Err(Diagnostic::error(format!("`{other}` is not a component of eks"))),
    }
}

/// The name of a component's child.
fn named(scope: &Scope, suffix: &str) -> String {
    format!("{}-{suffix}", scope.name())
}

/// Adds a Kubernetes object of a kind such as `core/v1:ConfigMap`, with the fields that an SDK would fill in.
async fn add_object(
    scope: &Scope,
    kind: &str,
    name: &str,
    mut fields: Properties,
    options: ResourceOptions,
) -> Result<Scope> {
    let (version, short) = kind.split_once(':').unwrap_or_default();
    fields.extend(properties([
        ("apiVersion", version.trim_start_matches("core/").into()),
        ("kind", short.trim_end_matches("Patch").into()),
    ]));
    scope.add_with(&format!("kubernetes:{kind}"), name, fields, options).await
}

/// The metadata of an object in `kube-system` that EKS may have written first.
fn shared_with_eks(name: &str) -> Value {
    serde_json::json!({"name": name, "namespace": "kube-system", "annotations": {"pulumi.com/patchForce": "true"}})
        .into()
}

/// A value as a YAML document.
fn yaml(value: &serde_json::Value) -> Result<String> {
    serde_saphyr::to_string(value).map_err(|_| Diagnostic::error("a value cannot be written as YAML"))
}
