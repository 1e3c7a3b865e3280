//! Azure Kubernetes Service: a cluster, its pools, and what it makes in its node resource group.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::Action;
use crate::azure::arm::{self, Draft};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::{Record, host};
use crate::kubernetes::Entrance;

const DEFAULT_VERSION: &str = "1.33";

pub(super) fn cluster(cloud: &mut Cloud, draft: &mut Draft) -> Outcome {
    let Record { id, body, .. } = &draft.record;
    if draft.previous.is_none() && body.items("properties.agentPoolProfiles").is_empty() {
        return Err(ArmError::bad("InvalidParameter", "Required parameter 'agentPoolProfiles' is missing."));
    }
    let (group, location) = (id.first(4), body.text("location").to_owned());
    let version =
        draft.previous.as_ref().map_or(DEFAULT_VERSION, |previous| previous.text("properties.kubernetesVersion"));
    draft.defaults(json!({
        "kubernetesVersion": version,
        "nodeResourceGroup": format!("MC_{}_{}_{location}", group.name(), id.name()),
        "enableRBAC": true,
        "networkProfile": {
            "networkPlugin": "azure",
            "loadBalancerSku": "standard",
            "outboundType": "loadBalancer",
            "serviceCidr": "10.0.0.0/16",
            "dnsServiceIP": "10.0.0.10",
        },
    }));
    draft.record.body.fill("sku", json!({"name": "Base", "tier": "Free"}));

    let record = &draft.record;
    let label = record.label("fqdn");
    if record.body.at("properties.oidcIssuerProfile.enabled") == true {
        let issuer =
            format!("https://{}/{}/", host(format!("{location}.oic.prod-aks.azure.com")), record.guid("issuer"));
        draft.computed(json!({"oidcIssuerProfile": {"issuerURL": issuer}}));
    }
    let body = &draft.record.body;
    draft.computed(json!({
        "fqdn": host(format!("{}-{label}.hcp.{location}.azmk8s.io", body.text("properties.dnsPrefix"))),
        "currentKubernetesVersion": with_patch(body.text("properties.kubernetesVersion")),
        "powerState": {"code": "Running"},
        "maxAgentPools": 100,
    }));
    provide_node_group(cloud, draft)
}

fn with_patch(version: &str) -> String {
    if version.matches('.').count() == 1 { format!("{version}.0") } else { version.to_owned() }
}

fn node_group(cluster: &Record) -> Id {
    cluster.id.subscription().join("resourceGroups").join(cluster.body.text("properties.nodeResourceGroup"))
}

fn provide_node_group(cloud: &mut Cloud, draft: &mut Draft) -> Outcome {
    let Record { id, body, .. } = &draft.record;
    let (group, location) = (node_group(&draft.record), body.text("location"));
    match cloud.get(&group) {
        None => drop(arm::provide(cloud, &group, json!({"location": location, "managedBy": id.as_str()}))?),
        Some(existing) if Id::new(existing.body.text("managedBy")) == *id => {}
        Some(_) => {
            let message = format!("The node resource group '{}' already exists.", group.name());
            return Err(ArmError::bad("NodeResourceGroupAlreadyExists", message));
        }
    }
    if matches!(body.text("identity.type"), "" | "None") {
        return Ok(());
    }
    if body.at("properties.identityProfile.kubeletidentity").is_null() {
        let name = format!("providers/Microsoft.ManagedIdentity/userAssignedIdentities/{}-agentpool", id.name());
        let identity = arm::provide(cloud, &group.join(&name), json!({"location": location}))?;
        draft.computed(json!({"identityProfile": {"kubeletidentity": {
            "resourceId": identity.id.as_str(),
            "clientId": identity.body.at("properties.clientId"),
            "objectId": identity.body.at("properties.principalId"),
        }}}));
    }
    draft.defaults(json!({"servicePrincipalProfile": {"clientId": "msi"}}));
    Ok(())
}

pub(super) fn pool(cloud: &Cloud, draft: &mut Draft) {
    let cluster = draft.record.id.parent().and_then(|cluster| cloud.get(&cluster));
    draft.defaults(json!({
        "count": 1,
        "vmSize": "Standard_D2s_v3",
        "osType": "Linux",
        "osDiskSizeGB": 128,
        "osDiskType": "Managed",
        "maxPods": 110,
        "mode": "User",
        "type": "VirtualMachineScaleSets",
        "orchestratorVersion": cluster.map_or(DEFAULT_VERSION, |cluster| cluster.body.text("properties.kubernetesVersion")),
    }));
    let version = with_patch(draft.record.body.text("properties.orchestratorVersion"));
    draft.computed(json!({"currentOrchestratorVersion": version, "powerState": {"code": "Running"}}));
}

pub(super) fn removed(cloud: &mut Cloud, cluster: &Record) {
    if let Some(clusters) = &cloud.clusters {
        // A delete cannot be refused any more. A control plane that is left goes with the simulator's data.
        let _ = clusters.remove(&cluster.seed);
    }
    let group = node_group(cluster);
    if cloud.get(&group).is_some_and(|group| Id::new(group.body.text("managedBy")) == cluster.id) {
        arm::remove(cloud, &group);
    }
}

pub(super) fn act(cloud: &mut Cloud, action: &Action) -> Option<Outcome<Value>> {
    let role = match action.name {
        "listclusterusercredential" => "clusterUser",
        "listclusteradmincredential" => "clusterAdmin",
        "listclustermonitoringusercredential" => "clusterMonitoringUser",
        _ => return None,
    };
    let kubeconfig = entrance(cloud, action.owner, role).map(|entrance| kubeconfig(action.owner, role, entrance));
    Some(kubeconfig.map(|kubeconfig| json!({"kubeconfigs": [{"name": role, "value": STANDARD.encode(kubeconfig)}]})))
}

fn entrance(cloud: &mut Cloud, cluster: &Record, role: &str) -> Outcome<Entrance> {
    let Some(clusters) = &cloud.clusters else {
        let server = format!("https://{}:443", cluster.body.text("properties.fqdn"));
        return Ok(Entrance { server, authority: String::new(), token: cluster.guid(role) });
    };
    cloud.to_open = Some(clusters.clone());
    clusters.entrance(&cluster.seed, cluster.id.name()).map_err(|error| {
        ArmError::new(507, "SandboxStorageFailed", format!("The sandbox cannot give the cluster an address: {error}"))
    })
}

fn kubeconfig(cluster: &Record, role: &str, Entrance { server, authority, token }: Entrance) -> String {
    let name = cluster.id.name();
    let user = format!("{role}_{}_{name}", cluster.id.first(4).name());
    format!(
        "apiVersion: v1
kind: Config
clusters:
- name: {name}
  cluster:
    certificate-authority-data: {authority}
    server: {server}
contexts:
- name: {name}
  context:
    cluster: {name}
    user: {user}
current-context: {name}
users:
- name: {user}
  user:
    token: {token}
"
    )
}
