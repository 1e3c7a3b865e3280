use purlin_model::ReplaceOrder;
use serde_json::{Value as Json, json};

use crate::bench::{Bench, account, changes, containers, network, shown, with};

#[tokio::test]
async fn only_what_azure_cannot_change_replaces() {
    let bench = Bench::new().await;
    let held = bench.create("storage:StorageAccount", "it", account()).await;
    let after = async |more| bench.changes(&held, with(account(), more)).await;
    assert_eq!(after(json!({"location": "West Europe", "resourceGroupName": "GROUP"})).await, [""; 0]);
    assert_eq!(after(json!({"tags": {"a": "b"}, "accessTier": "Cool"})).await, ["accessTier", "tags"]);
    assert_eq!(after(json!({"location": "eastus", "isHnsEnabled": true})).await, ["isHnsEnabled!", "location!"]);
    assert_eq!(after(json!({"resourceGroupName": "?"})).await, ["resourceGroupName!"]);

    // Neither saying `false` nor ceasing to say it costs the account's data.
    let flat = with(account(), json!({"isHnsEnabled": false}));
    assert_eq!(bench.changes(&held, flat.clone()).await, ["isHnsEnabled"]);
    let held = bench.create("storage:StorageAccount", "flat", flat).await;
    assert_eq!(bench.changes(&held, account()).await, ["isHnsEnabled"]);

    let held = bench.create("containerinstance:ContainerGroup", "it", containers()).await;
    let edited = |key: &str, value: Json| {
        let mut inputs = containers();
        inputs["containers"][0][key] = value;
        inputs
    };
    let bigger = edited("resources", json!({"requests": {"cpu": 2, "memoryInGB": 1}}));
    let hidden = |inputs: Json| with(containers(), json!({"containers": {"secret!": inputs["containers"]}}));
    assert_eq!(bench.changes(&held, bigger.clone()).await, ["containers[0].resources.requests.cpu!"]);
    assert_eq!(bench.changes(&held, hidden(bigger)).await, ["containers!"]);
    assert_eq!(bench.changes(&held, hidden(edited("image", json!("httpd")))).await, ["containers"]);
    // This is the policy that Azure chose.
    assert_eq!(bench.changes(&held, with(containers(), json!({"restartPolicy": "Always"}))).await, ["restartPolicy"]);
    assert_eq!(bench.changes(&held, with(containers(), json!({"restartPolicy": "Never"}))).await, ["restartPolicy!"]);
}

#[tokio::test]
async fn a_replacement_comes_first_only_under_a_generated_name() {
    let bench = Bench::new().await;
    let held = bench.create("storage:StorageAccount", "it", account()).await;
    let moved = with(account(), json!({"location": "eastus"}));
    assert_eq!(bench.preview(&held, moved.clone()).await.0.order, ReplaceOrder::CreateFirst);
    let (pinned, _) = bench.preview(&held, with(moved, json!({"accountName": "it11111111"}))).await;
    assert_eq!((pinned.order, changes(&pinned)), (ReplaceOrder::DeleteFirst, vec!["location!".into()]));
}

#[tokio::test]
async fn a_preview_keeps_the_outputs_that_the_update_keeps() {
    let bench = Bench::new().await;
    let mut held = bench.create("storage:StorageAccount", "it", account()).await;
    assert!(bench.provider.plan_create(&held.context, &held.object.inputs).await.unwrap().is_empty());
    for (more, unknown) in [(json!({"tags": {"a": "b"}}), "tags"), (json!({"accessTier": "Cool"}), "accessTier")] {
        let (_, planned) = bench.preview(&held, with(account(), more.clone())).await;
        assert!(["name", "location", "primaryEndpoints"].iter().all(|key| !planned[*key].is_null()));
        assert!(!planned.contains_key(unknown));
        bench.update(&mut held, with(account(), more)).await;
        let actual = shown(&held.object.outputs);
        shown(&planned).as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&actual[key], value, "{key}"));
    }
    assert_eq!(bench.last_put()["tags"], json!({}));
}

#[tokio::test]
async fn a_network_keeps_the_subnets_that_are_resources_of_their_own() {
    let bench = Bench::new().await;
    let inline = |names: &[(&str, &str)]| {
        let subnets: Json = names.iter().map(|(name, prefix)| json!({"name": name, "addressPrefix": prefix})).collect();
        with(network(), json!({"subnets": subnets}))
    };
    let mut held = bench.create("network:VirtualNetwork", "it", network()).await;
    let subnet = json!({"resourceGroupName": "group", "virtualNetworkName": "net", "addressPrefix": "10.0.9.0/24"});
    let mut own = bench.create("network:Subnet", "own", subnet).await;
    assert_eq!(bench.refresh(&mut held).await, [""; 0]);

    for (inputs, expected) in [
        (with(network(), json!({"tags": {"a": "b"}})), vec!["own"]),
        (inline(&[("a", "10.0.1.0/24"), ("b", "10.0.2.0/24")]), vec!["a", "b", "own"]),
        (inline(&[("b", "10.0.2.0/24")]), vec!["b", "own"]),
        (network(), vec!["own"]),
    ] {
        bench.update(&mut held, inputs).await;
        let live = bench.live(&held).await;
        let mut names: Vec<_> =
            live["properties"]["subnets"].as_array().unwrap().iter().map(|it| it["name"].clone()).collect();
        names.sort_by_key(Json::to_string);
        assert_eq!(names, expected);
        assert_eq!((bench.refresh(&mut held).await, bench.refresh(&mut own).await), (vec![], vec![]));
    }
}

#[tokio::test]
async fn identities_are_a_list_going_in_and_a_map_coming_out() {
    let bench = Bench::new().await;
    let identity =
        bench.create("managedidentity:UserAssignedIdentity", "it", json!({"resourceGroupName": "group"})).await;
    let id = &identity.object.id;
    let inputs = with(account(), json!({"identity": {"type": "UserAssigned", "userAssignedIdentities": [id]}}));
    let mut held = bench.create("storage:StorageAccount", "it", inputs).await;
    assert_eq!(bench.last_put()["identity"]["userAssignedIdentities"], json!({id: {}}));
    assert!(shown(&held.object.outputs)["identity"]["userAssignedIdentities"][id].is_object());
    assert_eq!(bench.refresh(&mut held).await, [""; 0]);
}

#[tokio::test]
async fn a_cluster_and_a_pool_of_its_own_leave_each_other_alone() {
    let bench = Bench::new().await;
    let pool = json!({"count": 1, "vmSize": "Standard_DS2_v2"});
    let inputs = json!({
        "resourceGroupName": "group",
        "resourceName": "apps",
        "dnsPrefix": "apps",
        "identity": {"type": "SystemAssigned"},
        "agentPoolProfiles": [with(pool.clone(), json!({"name": "system", "mode": "System"}))],
    });
    let mut cluster = bench.create("containerservice:ManagedCluster", "it", inputs.clone()).await;
    let pool = with(pool, json!({"resourceGroupName": "group", "resourceName": "apps"}));
    let mut pool = bench.create("containerservice:AgentPool", "gpu-pool", pool).await;
    assert_eq!(bench.refresh(&mut cluster).await, [""; 0]);

    // The Python SDK adds the default ranges to any network profile, and those are what the cluster has.
    let profile =
        |range| with(inputs.clone(), json!({"networkProfile": {"serviceCidr": range, "networkPolicy": "calico"}}));
    assert_eq!(bench.changes(&cluster, profile("10.0.0.0/16")).await, ["networkProfile"]);
    assert_eq!(bench.changes(&cluster, profile("10.9.0.0/16")).await, ["networkProfile!"]);

    bench.update(&mut cluster, with(inputs, json!({"tags": {"a": "b"}}))).await;
    assert_eq!(bench.refresh(&mut pool).await, [""; 0]);
}
