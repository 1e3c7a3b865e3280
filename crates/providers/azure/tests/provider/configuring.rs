use purlin_azure::{AzureSource, Environment};
use purlin_model::{Events, PackageSource, PackageSpec, Properties};
use purlin_sandbox::azure::{self, Simulator};
use serde_json::json;

use crate::bench::{changes, configure, context, properties, shown};

#[tokio::test]
async fn config_leads_elsewhere_unless_the_environment_is_forced() {
    let (home, elsewhere) = (Simulator::start().await.unwrap(), Simulator::start().await.unwrap());
    let config = json!({"metadataHost": elsewhere.endpoint(), "subscriptionId": "another"});
    let identity = async |environment| {
        let provider = configure(environment, "3.29.0", config.clone()).await.unwrap();
        let token = "azure-native:authorization:getClientConfig".parse().unwrap();
        shown(&provider.invoke(&token, &Properties::new()).await.unwrap())
    };
    assert_eq!(
        identity(Environment::Forced(home.env())).await,
        json!({
            "clientId": azure::CLIENT_ID,
            "objectId": azure::OBJECT_ID,
            "subscriptionId": azure::SUBSCRIPTION_ID,
            "tenantId": azure::TENANT_ID,
        })
    );
    assert!(elsewhere.control().requests().is_empty());
    assert_eq!(identity(Environment::Open(home.env())).await["subscriptionId"], "another");
    assert!(!elsewhere.control().requests().is_empty());
}

#[tokio::test]
async fn bad_settings_fail_before_any_resource() {
    let simulator = Simulator::start().await.unwrap();
    let refusal = async |version, config| {
        configure(Environment::Open(simulator.env()), version, config).await.err().unwrap().to_string()
    };
    let wrong = refusal("3.0.0", json!({"clientSecret": "hunter2"})).await;
    assert!(wrong.starts_with("cannot log in to Azure with a client secret") && !wrong.contains("hunter2"), "{wrong}");
    assert!(
        refusal("3.0.0", json!({"subscriptionID": "s"})).await.ends_with("did you mean `azure-native:subscriptionId`?")
    );
    assert!(refusal("9.0.0", json!({})).await.contains("does not support azure-native 9.0.0"));
}

#[tokio::test]
async fn credentials_are_secret_and_only_another_subscription_replaces() {
    let source = AzureSource::new(Environment::Open([].into()), None);
    let package = source.load(&PackageSpec::named("azure-native")).await.unwrap();
    let context = context("pulumi:providers:azure-native", "it", Events::discard());
    let prior = properties(json!({"subscriptionId": "a", "clientSecret": "x"}));
    let prior = package.check_config(&context, None, prior).await.unwrap();
    assert_eq!(shown(&prior), json!({"subscriptionId": "a", "clientSecret": "[secret]"}));
    let diff = async |config| changes(&package.diff_config(&context, &prior, &properties(config)).await.unwrap());
    assert_eq!(diff(json!({"clientSecret": "y"})).await, ["clientSecret", "subscriptionId"]);
    assert_eq!(diff(json!({"clientSecret": "x", "subscriptionId": "b"})).await, ["subscriptionId!"]);
}
