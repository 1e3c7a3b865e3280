use purlin_model::{Object, ReadPurpose};
use serde_json::{Value as Json, json};

use crate::bench::{Bench, Held, account, network, properties, shown, with};

fn rules() -> Json {
    let rule = |name: &str, priority: u32| {
        json!({
            "name": name, "priority": priority, "access": "Allow", "direction": "Inbound", "protocol": "Tcp",
            "sourceAddressPrefix": "*", "sourcePortRange": "*", "destinationAddressPrefix": "*", "destinationPortRange": "22",
        })
    };
    json!({"resourceGroupName": "group", "securityRules": [rule("z", 100), rule("a", 200)]})
}

#[tokio::test]
async fn a_refresh_shows_outside_edits_and_nothing_else() {
    let bench = Bench::new().await;
    let inputs = with(account(), json!({"location": "West Europe", "minimumTlsVersion": "TLS1_2"}));
    let mut held = bench.create("storage:StorageAccount", "it", inputs.clone()).await;
    assert_eq!(bench.refresh(&mut held).await, [""; 0]);

    bench
        .edit_outside(&held, |body| {
            body["tags"] = json!({"owner": "portal"});
            body["properties"]["minimumTlsVersion"] = json!("TLS1_0");
            body["properties"]["accessTier"] = json!("Cool");
        })
        .await;
    assert_eq!(bench.refresh(&mut held).await, ["minimumTlsVersion", "tags"]);
    assert_eq!(shown(&held.object.outputs)["accessTier"], "Cool");
    assert_eq!(bench.refresh(&mut held).await, [""; 0]);

    assert_eq!(bench.changes(&held, inputs.clone()).await, ["minimumTlsVersion", "tags"]);
    bench.update(&mut held, inputs).await;
    let live = bench.live(&held).await;
    assert_eq!((&live["tags"], &live["properties"]["minimumTlsVersion"]), (&json!({}), &json!("TLS1_2")));
}

#[tokio::test]
async fn list_items_are_followed_by_name() {
    let bench = Bench::new().await;
    let mut held = bench.create("network:NetworkSecurityGroup", "it", rules()).await;
    let edit = |body: &mut Json| {
        let rules = body["properties"]["securityRules"].as_array_mut().unwrap();
        rules
            .iter_mut()
            .filter(|rule| rule["name"] == "a")
            .for_each(|rule| rule["properties"]["access"] = json!("Deny"));
        let mut added = json!({"name": "door", "properties": rules[0]["properties"]});
        added["properties"]["priority"] = json!(300);
        rules.insert(0, added);
    };
    bench.edit_outside(&held, edit).await;
    assert_eq!(bench.refresh(&mut held).await, ["securityRules[1].access", "securityRules[2]"]);
    bench.update(&mut held, rules()).await;
    assert_eq!(bench.live(&held).await["properties"]["securityRules"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn an_import_describes_the_object_in_the_programs_terms() {
    let bench = Bench::new().await;
    let subnets = json!({"subnets": [{"name": "a", "addressPrefix": "10.0.1.0/24"}]});
    let Held { context, object } = bench.create("network:VirtualNetwork", "it", with(network(), subnets)).await;
    let import = async |id: &str, inputs| {
        let known = Object { id: id.into(), inputs: properties(inputs), ..Object::default() };
        let found = bench.provider.read(&context, &known, ReadPurpose::Import).await;
        found.map(|found| found.map(|object| Held { context: context.clone(), object }))
    };

    let program = json!({"resourceGroupName": "group", "addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}});
    let held = import(&object.id.to_uppercase(), program.clone()).await.unwrap().unwrap();
    assert_eq!((&held.object.id, bench.changes(&held, program).await), (&object.id, vec![]));

    let wrong = with(network(), json!({"addressSpace": {"addressPrefixes": ["10.9.0.0/16"]}}));
    let held = import(&object.id, wrong.clone()).await.unwrap().unwrap();
    assert_eq!(bench.changes(&held, wrong).await, ["addressSpace.addressPrefixes[0]"]);

    let inputs = shown(&import(&object.id, json!({})).await.unwrap().unwrap().object.inputs);
    assert_eq!([&inputs["virtualNetworkName"], &inputs["location"]], ["net", "westeurope"]);
    assert_eq!((&inputs["addressSpace"], &inputs["subnets"]), (&network()["addressSpace"], &Json::Null));

    assert!(import(&format!("{}2", object.id), json!({})).await.unwrap().is_none());
    let refused = import("/subscriptions/s/resourceGroups/group", json!({})).await.unwrap_err();
    assert!(refused.to_string().ends_with("/virtualNetworks/{virtualNetworkName}"), "{refused}");
}
