use purlin_model::{Autonaming, CheckRequest, Mode, Seed};
use serde_json::{Value as Json, json};

use crate::bench::{Bench, account, network, properties, shown, with};

const ACCOUNT: &str = "storage:StorageAccount";

async fn checked(bench: &Bench, token: &str, name: &str, inputs: Json) -> Json {
    shown(&bench.check(&bench.context(token, name), inputs, None).await.unwrap())
}

async fn refusal(bench: &Bench, token: &str, inputs: Json) -> String {
    bench.check(&bench.context(token, "it"), inputs, None).await.unwrap_err().to_string()
}

#[tokio::test]
async fn names_are_generated_within_the_rules_and_then_kept() {
    let bench = Bench::new().await;
    let stored = checked(&bench, ACCOUNT, "My-Very-Long-Storage-Account", account()).await;
    assert_eq!(stored["accountName"], "myverylongstorag11111111");
    let share = json!({"resourceGroupName": "group", "accountName": "a1a"});
    assert_eq!(checked(&bench, "storage:FileShare", "logs", share).await["shareName"], "logs");
    let grant = json!({"scope": "?", "principalId": "?", "roleDefinitionId": "?"});
    let grant = checked(&bench, "authorization:RoleAssignment", "grant", grant).await;
    assert_eq!(grant["roleAssignmentName"], "01010101-0101-4101-8101-010101010101");

    let prior = properties(json!({"accountName": "earlier", "location": "eastus"}));
    let kept = shown(&bench.check(&bench.context(ACCOUNT, "it"), account(), Some(&prior)).await.unwrap());
    assert_eq!([&kept["accountName"], &kept["location"]], ["earlier", "eastus"]);
}

#[tokio::test]
async fn autonaming_settings_are_followed() {
    let bench = Bench::new().await;
    let name = async |autonaming| {
        let request = CheckRequest { inputs: &properties(account()), prior: None, seed: Seed([1; 32]), autonaming };
        let checked = bench.provider.check(&bench.context(ACCOUNT, "it"), request).await;
        checked.map(|inputs| shown(&inputs)["accountName"].clone()).map_err(|error| error.message.clone())
    };
    assert_eq!(name(Autonaming::Propose("demo-dev-Logs".into())).await.unwrap(), "demodevlogs");
    assert_eq!(name(Autonaming::Enforce("exact".into())).await.unwrap(), "exact");
    assert_eq!(name(Autonaming::Enforce("a-b".into())).await.unwrap_err(), "Azure does not accept the name \"a-b\"");
    assert!(name(Autonaming::Disabled).await.unwrap_err().contains("`pulumi:autonaming` is disabled"));
}

#[tokio::test]
async fn the_location_is_the_providers_or_else_the_groups() {
    let bench = Bench::new().await;
    bench.control().clear_requests();
    for name in ["one", "two"] {
        assert_eq!(checked(&bench, ACCOUNT, name, account()).await["location"], "westeurope");
    }
    assert_eq!(bench.control().requests().len(), 1);
    let in_group = |name| with(account(), json!({"resourceGroupName": name}));
    assert_eq!(checked(&bench, ACCOUNT, "it", in_group("?")).await["location"], "[unknown]");

    assert!(refusal(&bench, ACCOUNT, in_group("later")).await.contains("ResourceGroupNotFound"));
    let mut preview = bench.context(ACCOUNT, "it");
    preview.mode = Mode::Preview;
    assert!(bench.check(&preview, in_group("later"), None).await.unwrap()["location"].is_unknown());
    assert!(refusal(&bench, "resources:ResourceGroup", json!({})).await.contains("config set azure-native:location"));

    let bench = Bench::of("3.29.0", json!({"location": "eastus"})).await;
    assert_eq!(checked(&bench, ACCOUNT, "it", account()).await["location"], "eastus");
}

#[tokio::test]
async fn every_bad_input_is_named_at_once() {
    let bench = Bench::new().await;
    let bad =
        json!({"sku": {"nmae": "Standard_LRS"}, "kind": null, "isHnsEnabled": "yes", "tags": {"a": 1}, "colour": 1});
    let refused = refusal(&bench, ACCOUNT, with(account(), bad)).await;
    for line in [
        "colour: StorageAccount has no input `colour`",
        "isHnsEnabled: expected a boolean, found a string",
        "sku.nmae: Sku has no input `nmae`\nhelp: did you mean `name`?",
        "tags.a: expected a string, found a number",
        "kind: StorageAccount needs the input `kind`",
    ] {
        assert!(refused.contains(line), "{line} is not in {refused}");
    }
    assert!(!refused.contains("needs the input `name`"));
    assert!(refusal(&bench, ACCOUNT, with(account(), json!({"accountName": "A_b"}))).await.contains("3 to 24"));
}

#[tokio::test]
async fn a_type_that_is_lacking_is_refused_with_the_way_out() {
    let bench = Bench::new().await;
    let refused = refusal(&bench, "quantum:Workspace", json!({})).await;
    assert!(refused.contains("lacks the resource type `azure-native:quantum:Workspace`"), "{refused}");
    assert!(refused.contains("purlin:providers.azure-native plugin"), "{refused}");
    assert!(refusal(&bench, "storage:StorageAcount", json!({})).await.contains("storage:StorageAccount`"));
}

#[tokio::test]
async fn nothing_is_sent_with_a_hole_in_its_url() {
    let bench = Bench::new().await;
    bench.control().clear_requests();
    for group in [json!(""), json!("?"), json!(null), json!(".."), json!("{resourceGroupName}"), json!("a/b")] {
        let arguments = json!({"resourceGroupName": group, "resourceName": "it"});
        let refused = bench.invoke("managedidentity:getUserAssignedIdentity", arguments).await.unwrap_err();
        assert!(refused.message.contains("`resourceGroupName`"), "{refused}");
    }
    let nameless = with(network(), json!({"virtualNetworkName": ""}));
    assert!(
        refusal(&bench, "network:VirtualNetwork", nameless).await.contains("`virtualNetworkName` must not be empty")
    );
    assert!(bench.control().requests().is_empty());
}

#[tokio::test]
async fn each_sdk_sends_its_own_api_version() {
    for (sdk, token, version) in [
        ("1.103.0", ACCOUNT, "2021-02-01"),
        ("2.64.1", ACCOUNT, "2022-09-01"),
        ("2.64.1", "storage/v20230101:StorageAccount", "2023-01-01"),
        ("3.29.0", ACCOUNT, "2024-01-01"),
    ] {
        let bench = Bench::of(sdk, json!({})).await;
        bench.create(token, "it", with(account(), json!({"enableHttpsTrafficOnly": true}))).await;
        let put = bench.control().requests().into_iter().rfind(|request| request.method == "PUT").unwrap();
        assert_eq!(put.query, format!("api-version={version}"));
        assert_eq!(put.body["properties"], json!({"supportsHttpsTrafficOnly": true}));
    }
}
