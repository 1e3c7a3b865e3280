use purlin_sandbox::azure::{Effect, Fault};
use serde_json::json;

use crate::bench::{Bench, account, containers, shown, with};

const PASSWORD: &str = "correct-horse-battery";

#[tokio::test]
async fn secrets_stay_secret_through_create_and_refresh() {
    let bench = Bench::new().await;
    let mut inputs = with(containers(), json!({"tags": {"note": {"secret!": PASSWORD}}}));
    inputs["containers"][0]["environmentVariables"] = json!([
        {"name": "DECLARED", "secureValue": PASSWORD},
        {"name": "MARKED", "value": {"secret!": PASSWORD}},
        {"name": "PLAIN", "value": "visible"},
    ]);
    let mut held = bench.create("containerinstance:ContainerGroup", "it", inputs).await;
    assert_eq!(bench.last_put().to_string().matches(PASSWORD).count(), 3);
    assert_eq!(bench.refresh(&mut held).await, [""; 0]);

    bench.edit_outside(&held, |body| body["tags"]["note"] = json!(format!("{PASSWORD}-2"))).await;
    assert_eq!(bench.refresh(&mut held).await, ["tags.note"]);
    for properties in [&held.object.inputs, &held.object.outputs] {
        let text = shown(properties).to_string();
        assert!(!text.contains(PASSWORD) && text.contains("visible"), "{text}");
    }
    assert_eq!(shown(&held.object.inputs)["containers"][0]["environmentVariables"][0]["secureValue"], "[secret]");
}

#[tokio::test]
async fn an_error_that_quotes_a_secret_is_masked() {
    let bench = Bench::new().await;
    let refusal = Effect::Status { status: 400, code: "Weak".into(), message: format!("'{PASSWORD}' is weak.") };
    bench.control().inject(Fault::new(refusal).method("PUT"));
    let inputs =
        json!({"resourceGroupName": "group", "administratorLogin": "op", "administratorLoginPassword": PASSWORD});
    let error = bench.try_create(&bench.context("sql:Server", "it"), inputs).await.unwrap_err().into_diagnostic();
    assert_eq!(error.detail.as_deref(), Some("Weak: '[secret]' is weak."));
}

#[tokio::test]
async fn functions_mark_the_secrets_that_they_return() {
    let bench = Bench::new().await;
    bench.create("storage:StorageAccount", "it", account()).await;
    let named = json!({"resourceGroupName": "group", "accountName": "it11111111"});
    let absent = with(named.clone(), json!({"accountName": "later"}));
    let refused = bench.invoke("storage:listStorageAccountKeys", absent).await.unwrap_err().to_string();
    assert!(refused.contains("ResourceNotFound") && refused.contains("output form"), "{refused}");
    let keys = shown(&bench.invoke("storage:listStorageAccountKeys", named.clone()).await.unwrap());
    assert_eq!([&keys["keys"][0]["keyName"], &keys["keys"][0]["value"]], ["key1", "[secret]"]);

    let terms = json!({"canonicalizedResource": "/blob/it11111111/c", "resource": "c", "permissions": "r"});
    let sas = bench.invoke("storage:listStorageAccountServiceSAS", with(named, terms)).await.unwrap();
    assert_eq!(shown(&sas), json!({"serviceSasToken": "[secret]"}));
    assert_eq!(bench.control().requests().pop().unwrap().body["signedPermission"], "r");
    assert_eq!(
        shown(&bench.invoke("authorization:getClientToken", json!({})).await.unwrap()),
        json!({"token": "[secret]"})
    );
}
