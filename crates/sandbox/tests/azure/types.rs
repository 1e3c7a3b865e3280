//! What particular types do.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use purlin_sandbox::azure::{Effect, Fault};
use serde_json::{Value, json};

use crate::client::{Answer, Azure, GROUP, id, interface_in};

fn container_group(mount: &str, key: &Value) -> Value {
    let container = json!({"name": "proxy", "properties": {
        "image": "docker.io/library/nginx:1.27",
        "ports": [{"port": 80}],
        "resources": {"requests": {"cpu": 1, "memoryInGB": 1.5}},
        "volumeMounts": [{"name": "v", "mountPath": mount}],
    }});
    json!({"properties": {
        "osType": "Linux",
        "containers": [container],
        "ipAddress": {"type": "Public", "ports": [{"port": 80}]},
        "volumes": [{"name": "v", "azureFile": {"shareName": "data", "storageAccountName": "files", "storageAccountKey": key}}],
    }})
}

#[tokio::test]
async fn a_mount_on_a_file_fails_the_operation_and_leaves_a_group_that_can_be_corrected() {
    let azure = Azure::start().await;
    azure.account("files").await;
    azure.put(&id("Storage/storageAccounts/files/fileServices/default/shares/data"), json!({})).await;
    let key = &azure.post(&id("Storage/storageAccounts/files/listKeys"), Value::Null).await["keys"][0]["value"];
    let path = id("ContainerInstance/containerGroups/web");
    assert_eq!(
        azure.try_put(&path, container_group("/etc/nginx", &json!("wrong"))).await.code(),
        "CannotAccessStorageAccount"
    );

    assert_eq!(azure.try_put(&path, container_group("/etc/nginx/nginx.conf", key)).await.code(), "DeploymentTimeout");
    assert_eq!(azure.get(&path).await["properties"]["provisioningState"], "Failed");

    let group = azure.put(&path, container_group("/etc/nginx", key)).await;
    assert_eq!(group["properties"]["provisioningState"], "Succeeded");
    assert!(group["properties"]["ipAddress"]["ip"].as_str().unwrap().starts_with("198.18."));
    assert_eq!(
        group["properties"]["volumes"][0]["azureFile"],
        json!({"shareName": "data", "storageAccountName": "files"})
    );
}

#[tokio::test]
async fn a_cluster_makes_and_removes_its_node_group_and_identity() {
    let azure = Azure::start().await;
    let path = id("ContainerService/managedClusters/apps");
    let mut body = json!({"identity": {"type": "SystemAssigned"}, "properties": {
        "dnsPrefix": "apps",
        "kubernetesVersion": "",
        "agentPoolProfiles": [{"name": "system", "mode": "System", "count": 3}],
        "windowsProfile": {"adminUsername": "operator", "adminPassword": "hunter2"},
    }});
    let cluster = azure.put(&path, body.clone()).await;
    assert_eq!(cluster["properties"]["nodeResourceGroup"], "MC_Web_apps_westus");
    assert_eq!(cluster["properties"]["windowsProfile"], json!({"adminUsername": "operator"}));
    let nodes = id("ManagedIdentity/userAssignedIdentities/apps-agentpool").replace("/Web/", "/MC_Web_apps_westus/");
    let kubelet = &cluster["properties"]["identityProfile"]["kubeletidentity"];
    assert_eq!(azure.get(&nodes).await["properties"]["clientId"].as_str().unwrap(), kubelet["clientId"]);

    azure.put(&format!("{path}/agentPools/extra"), json!({"properties": {"count": 2}})).await;
    let pools = &azure.put(&path, body.clone()).await["properties"]["agentPoolProfiles"];
    assert_eq!((&pools[0]["count"], &pools[1]["name"]), (&json!(3), &json!("extra")));
    body["properties"]["dnsPrefix"] = "other".into();
    assert_eq!(azure.try_put(&path, body).await.code(), "PropertyChangeNotAllowed");

    let credentials = azure.post(&format!("{path}/listClusterUserCredential"), Value::Null).await;
    let kubeconfig = STANDARD.decode(credentials["kubeconfigs"][0]["value"].as_str().unwrap()).unwrap();
    assert!(String::from_utf8(kubeconfig).unwrap().contains(cluster["properties"]["fqdn"].as_str().unwrap()));
    azure.delete(&path).await;
    assert_eq!(azure.simulator.control().objects().len(), 1);
}

#[tokio::test]
async fn subnets_are_the_same_inline_and_alone_and_a_put_without_them_drops_them() {
    let azure = Azure::start().await;
    let (subnet, network) = (azure.subnet().await, id("Network/virtualNetworks/net"));
    let second = |range| json!({"properties": {"addressPrefix": range}});
    let path = format!("{network}/subnets/b");
    assert_eq!(azure.try_put(&path, second("10.0.0.0/23")).await.code(), "NetcfgSubnetRangesOverlap");
    assert_eq!(azure.try_put(&path, second("10.1.0.0/24")).await.code(), "NetcfgSubnetRangeOutsideVnet");
    azure.put(&path, second("10.0.2.0/24")).await;
    assert_eq!(azure.get(&network).await["properties"]["subnets"][1]["id"], path);

    let bare = json!({"tags": {"a": "b"}, "properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}}});
    azure.put(&id("Network/networkInterfaces/n"), interface_in(&subnet)).await;
    assert_eq!(azure.try_put(&network, bare.clone()).await.code(), "InUseSubnetCannotBeDeleted");
    assert_eq!(azure.delete(&network).await.code(), "InUseSubnetCannotBeDeleted");
    assert_eq!(azure.get(&network).await["tags"], Value::Null);
    azure.delete(&id("Network/networkInterfaces/n")).await;
    assert_eq!(azure.put(&network, bare).await["properties"]["subnets"], json!([]));
}

#[tokio::test]
async fn interfaces_get_free_addresses_until_the_subnet_is_full() {
    let azure = Azure::start().await;
    let path = |name| id(&format!("Network/networkInterfaces/{name}"));
    let nowhere = interface_in(&id("Network/virtualNetworks/net/subnets/a"));
    assert_eq!(azure.try_put(&path("a"), nowhere).await.code(), "InvalidResourceReference");
    let body = interface_in(&azure.subnet().await);
    for (name, address) in [("a", "10.0.1.4"), ("b", "10.0.1.5"), ("a", "10.0.1.4"), ("c", "10.0.1.6")] {
        let made = azure.put(&path(name), body.clone()).await;
        assert_eq!(made["properties"]["ipConfigurations"][0]["properties"]["privateIPAddress"], address);
    }
    assert_eq!(azure.try_put(&path("d"), body).await.code(), "SubnetIsFull");
}

fn machine(interface: &str, delete_option: &str) -> Value {
    json!({"properties": {
        "hardwareProfile": {"vmSize": "Standard_D4s_v3"},
        "priority": "Spot",
        "evictionPolicy": "Delete",
        "osProfile": {"adminUsername": "u", "computerName": "c", "adminPassword": "hunter2"},
        "storageProfile": {"osDisk": {"name": "os", "createOption": "FromImage", "deleteOption": delete_option}},
        "networkProfile": {"networkInterfaces": [{"id": interface, "properties": {"deleteOption": delete_option}}]},
    }})
}

#[tokio::test]
async fn a_machine_holds_its_interface_and_disk_and_takes_them_along_if_asked() {
    let azure = Azure::start().await;
    let (interface, disk, path) =
        (id("Network/networkInterfaces/n"), id("Compute/disks/os"), id("Compute/virtualMachines/m"));
    azure.put(&interface, interface_in(&azure.subnet().await)).await;
    azure.simulator.control().configure(|settings| settings.core_quota = Some(3));
    assert_eq!(azure.try_put(&path, machine(&interface, "Detach")).await.code(), "OperationNotAllowed");
    azure.simulator.control().configure(|settings| settings.core_quota = Some(4));

    assert!(!azure.put(&path, machine(&interface, "Detach")).await.to_string().contains("hunter2"));
    assert_eq!(azure.get(&disk).await["managedBy"], path.replace("/Web/", "/WEB/"));
    assert_eq!(azure.delete(&interface).await.code(), "NicInUse");
    assert_eq!(azure.delete(&disk).await.code(), "OperationNotAllowed");
    azure.delete(&path).await;
    assert_eq!(azure.get(&disk).await["properties"]["diskState"], "Unattached");
    assert_eq!(azure.get(&interface).await["properties"]["virtualMachine"], Value::Null);

    azure.delete(&disk).await;
    azure.put(&path, machine(&interface, "Delete")).await;
    azure.post(&format!("{path}/simulateEviction"), Value::Null).await;
    assert!(!azure.exists(&path).await && !azure.exists(&interface).await && !azure.exists(&disk).await);
}

#[tokio::test]
async fn a_failed_machine_reserves_its_interface() {
    let azure = Azure::start().await;
    let (interface, path) = (id("Network/networkInterfaces/n"), id("Compute/virtualMachines/m"));
    azure.put(&interface, interface_in(&azure.subnet().await)).await;
    let control = azure.simulator.control();
    control.configure(|settings| settings.nic_reservation_millis = 3_600_000);
    control
        .inject(Fault::new(Effect::FailOperation { code: "AllocationFailed".into(), message: String::new() }).times(1));
    azure.try_put(&path, machine(&interface, "Delete")).await;
    azure.delete(&path).await;
    assert_eq!(azure.delete(&interface).await.code(), "NicReservedForAnotherVm");
}

#[tokio::test]
async fn a_sites_settings_are_read_only_by_post() {
    let azure = Azure::start().await;
    let (plan, site) = (id("Web/serverfarms/plan"), id("Web/sites/shop"));
    azure.put(&plan, json!({})).await;
    let config = json!({"linuxFxVersion": "PYTHON|3.12", "appSettings": [{"name": "KEY", "value": "hunter2"}]});
    let made = azure.put(&site, json!({"properties": {"serverFarmId": plan, "siteConfig": config}})).await;
    let shown = azure.get(&format!("{site}/config/web")).await;
    assert_eq!(made["properties"]["defaultHostName"], "shop.azurewebsites.net.invalid");
    assert_eq!(shown["properties"]["linuxFxVersion"], "PYTHON|3.12");
    assert!(!format!("{made}{shown}").contains("hunter2"));
    let listed = azure.post(&format!("{site}/config/appsettings/list"), Value::Null).await;
    assert_eq!(listed["properties"], json!({"KEY": "hunter2"}));
    assert_eq!(azure.delete(&plan).await.status, 409);
}

#[tokio::test]
async fn a_vaults_policies_are_edited_by_principal_and_its_secrets_deleted_on_the_data_plane() {
    let azure = Azure::start().await;
    let path = id("KeyVault/vaults/keys");
    let vault =
        azure.put(&path, json!({"properties": {"tenantId": "t", "sku": {"family": "A", "name": "standard"}}})).await;
    let policy = |secrets| json!([{"tenantId": "t", "objectId": "o", "permissions": {"secrets": secrets}}]);
    for (verb, given, left) in [
        ("add", json!(["get"]), policy(json!(["get"]))),
        ("add", json!(["list"]), policy(json!(["get", "list"]))),
        ("replace", json!(["set"]), policy(json!(["set"]))),
        ("remove", json!(["set"]), json!([])),
    ] {
        azure
            .run(
                "PUT",
                &format!("{path}/accessPolicies/{verb}"),
                json!({"properties": {"accessPolicies": policy(given)}}),
            )
            .await;
        assert_eq!(azure.get(&path).await["properties"]["accessPolicies"], left);
    }
    let secret = azure.put(&format!("{path}/secrets/s"), json!({"properties": {"value": "hunter2"}})).await;
    assert_eq!(secret["properties"]["value"], Value::Null);
    let url = format!("{}secrets/s?api-version=7.4", vault["properties"]["vaultUri"].as_str().unwrap());
    assert_eq!((azure.delete(&url).await.status, azure.delete(&url).await.status), (200, 404));
}

#[tokio::test]
async fn a_role_is_assigned_once_at_a_scope() {
    let azure = Azure::start().await;
    let roles = azure
        .get("/subscriptions/1/providers/Microsoft.Authorization/roleDefinitions?$filter=roleName eq 'Reader'")
        .await;
    let body =
        json!({"properties": {"roleDefinitionId": roles["value"][0]["id"].as_str().unwrap(), "principalId": "p"}});
    let fresh = || id(&format!("Authorization/roleAssignments/{}", uuid::Uuid::new_v4()));
    assert_eq!(azure.put(&format!("/{}", fresh()), body.clone()).await["properties"]["scope"], GROUP);
    assert_eq!(azure.try_put(&fresh(), body).await.code(), "RoleAssignmentExists");
}

#[tokio::test]
async fn a_static_website_serves_its_blobs_and_a_signature_opens_only_what_it_names() {
    let azure = Azure::start().await;
    let endpoints = &azure.account("files").await["properties"]["primaryEndpoints"];
    let [blob, web] = ["blob", "web"].map(|service| endpoints[service].as_str().unwrap());
    let website = "<StorageServiceProperties><StaticWebsite><Enabled>true</Enabled>\
        <IndexDocument>index.html</IndexDocument></StaticWebsite></StorageServiceProperties>";
    Answer::to(azure.request("PUT", &format!("{blob}?restype=service&comp=properties")).body(website)).await;
    let page = format!("{blob}$web/index.html");
    Answer::to(azure.request("PUT", &page).header("x-ms-blob-type", "BlockBlob").body("hello")).await;
    assert_eq!(Answer::to(azure.http.get(web)).await.text, "hello");
    assert_eq!(Answer::to(azure.http.get(&page)).await.status, 409);

    let wanted = json!({
        "canonicalizedResource": "/blob/files/$web",
        "signedResource": "c",
        "signedPermission": "r",
        "signedExpiry": "2100-01-01",
    });
    let sas = azure.post(&id("Storage/storageAccounts/files/ListServiceSas"), wanted).await;
    let signed = format!("{page}?{}", sas["serviceSasToken"].as_str().unwrap());
    assert_eq!(Answer::to(azure.http.get(&signed)).await.text, "hello");
    assert_eq!(Answer::to(azure.http.delete(&signed)).await.status, 403);
    assert_eq!(Answer::to(azure.http.get(signed.replace("$web", "other"))).await.status, 403);
}

#[tokio::test]
async fn a_private_endpoint_has_an_interface_whose_address_its_zone_group_records() {
    let azure = Azure::start().await;
    let connection = json!({"name": "c", "properties": {"privateLinkServiceId": id("Web/sites/shop")}});
    let properties = json!({"subnet": {"id": azure.subnet().await}, "privateLinkServiceConnections": [connection]});
    let path = id("Network/privateEndpoints/shop");
    let endpoint = azure.put(&path, json!({"properties": properties})).await;
    let interface = endpoint["properties"]["networkInterfaces"][0]["id"].as_str().unwrap();
    assert_eq!(azure.get(interface).await["properties"]["privateEndpoint"]["id"], path);

    let config = json!({"name": "z", "properties": {"privateDnsZoneId": id("Network/privateDnsZones/example")}});
    let group = json!({"properties": {"privateDnsZoneConfigs": [config]}});
    let group = azure.put(&format!("{path}/privateDnsZoneGroups/g"), group).await;
    let record = &group["properties"]["privateDnsZoneConfigs"][0]["properties"]["recordSets"][0];
    assert_eq!((&record["fqdn"], &record["ipAddresses"]), (&json!("shop.example.invalid"), &json!(["10.0.1.4"])));
    azure.delete(&path).await;
    assert!(!azure.exists(interface).await);
}
