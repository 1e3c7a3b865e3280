use purlin_arm::ResourcePath;
use purlin_arm::blob::{BlobAuth, BlobUpload};
use purlin_model::{Asset, AssetSource, Object, Reservation, UpdateRequest};
use purlin_sandbox::azure::TENANT_ID;
use serde_json::{Value as Json, json};

use crate::bench::{Bench, Held, account, shown, with};

fn in_account(more: Json) -> Json {
    with(json!({"resourceGroupName": "group", "accountName": "it11111111"}), more)
}

#[tokio::test]
async fn a_blob_is_uploaded_again_after_someone_overwrites_it() {
    for allow_keys in [true, false] {
        let bench = Bench::new().await;
        let stored = with(account(), json!({"allowSharedKeyAccess": allow_keys}));
        let stored = bench.create("storage:StorageAccount", "it", stored).await;
        let mut site =
            bench.create("storage:StorageAccountStaticWebsite", "it", in_account(json!({"indexDocument": "a"}))).await;
        assert_eq!(shown(&site.object.outputs), json!({"containerName": "$web", "indexDocument": "a"}));

        let context = bench.context("storage:Blob", "docs/Read me.txt");
        let inputs =
            in_account(json!({"containerName": "$web", "contentType": "text/plain", "metadata": {"Team": "a"}}));
        let mut inputs = bench.check(&context, inputs, None).await.unwrap();
        inputs.insert("source".into(), Asset::from(AssetSource::Text("hello".into())).into());
        let created = bench.provider.create(&context, &inputs, None).await.unwrap();
        let mut held =
            Held { context, object: Object { id: created.id, inputs: inputs.clone(), outputs: created.outputs } };
        let outputs = shown(&held.object.outputs);
        assert!(outputs["url"].as_str().unwrap().ends_with("/$web/docs/Read%20me.txt"), "{outputs}");
        assert_eq!(outputs["contentMd5"], "XUFAKrxLKna5cZ2REBfFkg==");
        assert_eq!((bench.refresh(&mut held).await, bench.refresh(&mut site).await), (vec![], vec![]));
        assert!(matches!(bench.provider.reserve(&held.context, &inputs).await, Ok(Reservation::Taken { .. })));

        let endpoint = &shown(&stored.object.outputs)["primaryEndpoints"]["blob"];
        let auth = BlobAuth::Bearer(bench.outside.credential().clone());
        let blobs = bench.outside.blobs(endpoint.as_str().unwrap(), auth).unwrap();
        blobs
            .put("$web", "docs/Read me.txt", BlobUpload { content: "other".into(), ..BlobUpload::default() })
            .await
            .unwrap();
        assert_eq!(bench.refresh(&mut held).await, ["contentType", "metadata.Team", "source"]);
        let request = UpdateRequest { prior: &held.object, inputs: &inputs, ignore_changes: &[] };
        assert_eq!(shown(&bench.provider.update(&held.context, request).await.unwrap()), outputs);

        bench.delete(&site).await;
        assert_eq!(bench.read(&site).await, None);
        bench.delete(&stored).await;
        assert_eq!(bench.read(&held).await, None);
        bench.delete(&held).await;
    }
}

#[tokio::test]
async fn an_update_of_a_blob_with_no_source_keeps_its_content() {
    let bench = Bench::new().await;
    let stored = bench.create("storage:StorageAccount", "it", account()).await;
    bench.create("storage:BlobContainer", "data", in_account(json!({}))).await;
    let blob = |more| with(in_account(json!({"containerName": "data"})), more);
    let mut held = bench.create("storage:Blob", "records", blob(json!({}))).await;
    let endpoint = &shown(&stored.object.outputs)["primaryEndpoints"]["blob"];
    let auth = BlobAuth::Bearer(bench.outside.credential().clone());
    let blobs = bench.outside.blobs(endpoint.as_str().unwrap(), auth).unwrap();
    blobs.put("data", "records", BlobUpload { content: "hello".into(), ..BlobUpload::default() }).await.unwrap();

    let settings = json!({"contentType": "text/csv", "accessTier": "Cool", "metadata": {"team": "a"}});
    bench.update(&mut held, blob(settings.clone())).await;
    let outputs = shown(&held.object.outputs);
    assert_eq!(with(outputs.clone(), settings), outputs);
    assert_eq!(outputs["contentMd5"], "XUFAKrxLKna5cZ2REBfFkg==");

    bench.update(&mut held, blob(json!({}))).await;
    let found = blobs.properties("data", "records").await.unwrap().unwrap();
    assert_eq!((found.size, found.content_type.as_deref()), (Some(5), Some("application/octet-stream")));
    assert!(found.metadata.is_empty());

    let holds = |held: &Held| bench.provider.contents_prefix(&held.context.urn, &held.object).is_some();
    assert!(holds(&stored) && !holds(&held));
}

#[tokio::test]
async fn a_setting_is_reset_and_not_deleted() {
    let bench = Bench::new().await;
    let stored = bench.create("storage:StorageAccount", "it", account()).await;
    let inputs = in_account(json!({"isVersioningEnabled": true, "blobServicesName": "default"}));
    let held = bench.create("storage:BlobServiceProperties", "it", inputs).await;
    bench.delete(&held).await;
    assert_eq!(bench.last_put(), json!({"properties": {}}));

    // An encryption scope can only be switched off, which frees its name for the next create.
    let scope = bench.create("storage:EncryptionScope", "scope", in_account(json!({"state": "Enabled"}))).await;
    let reserve = async || bench.provider.reserve(&scope.context, &scope.object.inputs).await.unwrap();
    assert!(matches!(reserve().await, Reservation::Taken { .. }));
    bench.delete(&scope).await;
    assert!(matches!(reserve().await, Reservation::Free { .. }));

    bench.delete(&stored).await;
    bench.delete(&held).await;
}

#[tokio::test]
async fn a_vault_keeps_its_policies_and_gives_up_its_secrets() {
    let bench = Bench::new().await;
    let properties = json!({"tenantId": TENANT_ID, "sku": {"family": "A", "name": "standard"}, "accessPolicies": []});
    let named = json!({"resourceGroupName": "group", "vaultName": "vault"});
    let vault_inputs = with(named.clone(), json!({"properties": properties}));
    let mut vault = bench.create("keyvault:Vault", "it", vault_inputs.clone()).await;
    let policy = |secrets: Json| {
        with(
            named.clone(),
            json!({"policy": {"tenantId": TENANT_ID, "objectId": "op", "permissions": {"secrets": secrets}}}),
        )
    };
    let mut held = bench.create("keyvault:AccessPolicy", "it", policy(json!(["get", "list"]))).await;
    assert_eq!(bench.refresh(&mut vault).await, [""; 0]);
    bench.update(&mut held, policy(json!(["get"]))).await;
    bench.update(&mut vault, with(vault_inputs, json!({"tags": {"a": "b"}}))).await;
    assert_eq!((bench.refresh(&mut held).await, bench.refresh(&mut vault).await), (vec![], vec![]));
    assert_eq!(bench.live(&vault).await["properties"]["accessPolicies"][0]["permissions"]["secrets"], json!(["get"]));
    bench.delete(&held).await;
    assert_eq!(bench.read(&held).await, None);

    let mut secret =
        bench.create("keyvault:Secret", "password", with(named, json!({"properties": {"value": "hunter2"}}))).await;
    assert_eq!(bench.refresh(&mut secret).await, [""; 0]);
    assert_eq!(shown(&secret.object.inputs)["properties"]["value"], "[secret]");
    bench.delete(&secret).await;
    assert_eq!(bench.read(&secret).await, None);
}

#[tokio::test]
async fn an_app_is_read_with_its_config_and_deleted_without_its_plan() {
    let bench = Bench::new().await;
    let plan =
        bench.create("web:AppServicePlan", "it", json!({"resourceGroupName": "group", "sku": {"name": "B1"}})).await;
    let inputs =
        json!({"resourceGroupName": "group", "serverFarmId": plan.object.id, "siteConfig": {"alwaysOn": true}});
    let mut app = bench.create("web:WebApp", "it", inputs).await;
    assert_eq!(shown(&app.object.outputs)["siteConfig"]["alwaysOn"], true);
    assert_eq!(bench.refresh(&mut app).await, [""; 0]);
    bench.delete(&app).await;
    let delete = bench.control().requests().into_iter().rfind(|request| request.method == "DELETE").unwrap();
    assert!(delete.query.ends_with("&deleteEmptyServerFarm=false"));
    assert!(bench.outside.get(&ResourcePath::from_id(&plan.object.id).unwrap(), "2024-01-01").await.unwrap().is_some());
}
