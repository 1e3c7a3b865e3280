use std::time::Duration;

use purlin_model::{Reservation, UpdateRequest, WriteError};
use purlin_sandbox::azure::{Effect, Fault};
use serde_json::json;

use crate::bench::{Bench, account, containers, network, shown, with};

const GROUP: &str = "containerinstance:ContainerGroup";

fn status(status: u16, code: &str) -> Fault {
    Fault::new(Effect::Status { status, code: code.into(), message: "No.".into() })
}

#[tokio::test]
async fn a_name_in_use_is_reported_as_taken() {
    let bench = Bench::new().await;
    let held = bench.create("network:VirtualNetwork", "it", network()).await;
    let rival = bench.check(&held.context, with(network(), json!({"virtualNetworkName": "NET"})), None).await.unwrap();
    let Reservation::Taken { id } = bench.provider.reserve(&held.context, &rival).await.unwrap() else {
        panic!("free")
    };
    let key = |id: &str| {
        let object = purlin_model::Object { id: id.into(), ..held.object.clone() };
        bench.provider.object_key(&held.context.urn, &object)
    };
    assert_eq!(key(&id), key(&held.object.id));

    // Not being allowed to look is not the same as finding nothing.
    bench.control().inject(status(403, "AuthorizationFailed"));
    assert!(bench.provider.reserve(&held.context, &rival).await.is_err());
}

#[tokio::test]
async fn a_failed_create_says_what_it_left() {
    let bench = Bench::new().await;
    let context = bench.context(GROUP, "it");
    bench.control().inject(status(400, "InvalidParameter").method("PUT").times(1));
    let Err(WriteError::Rejected(error)) = bench.try_create(&context, containers()).await else {
        panic!("not rejected")
    };
    assert_eq!(error.to_string(), "Azure refused to create the resource\nInvalidParameter: No.");

    let failure = Effect::FailOperation { code: "InternalError".into(), message: "It broke.".into() };
    bench.control().inject(Fault::new(failure).method("PUT").times(1));
    let Err(WriteError::Partial { object, error }) = bench.try_create(&context, containers()).await else {
        panic!("whole")
    };
    assert_eq!(error.to_string(), "Azure failed to create the resource\nInternalError: It broke.");
    assert!(object.id.ends_with("/containerGroups/it11111111"));
    assert_eq!(shown(&object.outputs)["provisioningState"], "Failed");
}

#[tokio::test]
async fn a_failed_update_stays_open_if_it_was_to_remove_something() {
    let bench = Bench::new().await;
    let subnets = json!([{"name": "a", "addressPrefix": "10.0.1.0/24"}]);
    let both = with(network(), json!({"subnets": subnets, "tags": {"a": "1"}}));
    let held = bench.create("network:VirtualNetwork", "it", both.clone()).await;
    let failure = Effect::FailOperation { code: "InternalError".into(), message: "It broke.".into() };
    bench.control().inject(Fault::new(failure).method("PUT"));
    let fail = async |change| {
        let inputs = bench.check(&held.context, with(both.clone(), change), Some(&held.object.inputs)).await.unwrap();
        let request = UpdateRequest { prior: &held.object, inputs: &inputs, ignore_changes: &[] };
        bench.provider.update(&held.context, request).await.unwrap_err()
    };
    assert!(matches!(fail(json!({"tags": {"a": "2"}})).await, WriteError::Partial { .. }));
    assert!(matches!(fail(json!({"tags": null})).await, WriteError::Uncertain(_)));
    assert!(matches!(fail(json!({"subnets": []})).await, WriteError::Uncertain(_)));
}

#[tokio::test]
async fn a_create_that_may_yet_land_is_uncertain() {
    let bench = Bench::new().await;
    bench.control().inject(status(500, "InternalError").method("PUT").times(1));
    bench.control().inject(status(400, "InvalidParameter").method("PUT").times(1));
    let result = bench.try_create(&bench.context(GROUP, "it"), containers()).await;
    assert!(matches!(result, Err(WriteError::Uncertain(_))), "{result:?}");
}

#[tokio::test]
async fn a_create_that_times_out_is_kept_and_can_be_found_again() {
    let bench = Bench::new().await;
    let mut context = bench.context(GROUP, "it");
    let inputs = bench.check(&context, containers(), None).await.unwrap();
    let Reservation::Free { locator } = bench.provider.reserve(&context, &inputs).await.unwrap() else {
        panic!("taken")
    };
    assert_eq!(bench.provider.locate(&context, &inputs, &locator).await.unwrap(), None);

    bench.control().inject(Fault::new(Effect::SlowOperation { millis: 6000 }).method("PUT"));
    context.timeout = Some(Duration::from_secs(2));
    let result = bench.provider.create(&context, &inputs, Some(&locator)).await;
    let Err(WriteError::Partial { object, error }) = result else { panic!("{result:?}") };
    assert_eq!((error.message.as_str(), &object.id), ("Azure did not create the resource within 2s", &locator));
    assert!(bench.reports().contains("waiting for Azure ("), "{}", bench.reports());

    context.timeout = None;
    let found = bench.provider.locate(&context, &inputs, &locator).await.unwrap().unwrap();
    assert_eq!(shown(&found.outputs)["provisioningState"], "Succeeded");
}

#[tokio::test]
async fn throttling_server_errors_and_lost_replies_are_ridden_out() {
    let bench = Bench::new().await;
    let disturb = |method| {
        bench.control().inject(Fault::new(Effect::Throttle { retry_after: None }).method(method).times(1));
        bench.control().inject(status(503, "ServiceUnavailable").method(method).times(1));
        bench.control().inject(Fault::new(Effect::LostReply).method(method).times(1));
    };
    disturb("PUT");
    let held = bench.create("storage:StorageAccount", "it", account()).await;
    assert_eq!(bench.control().objects().len(), 2);
    assert!(bench.reports().contains("Azure is throttling requests"));
    disturb("DELETE");
    bench.delete(&held).await;
    assert_eq!((bench.read(&held).await, bench.control().objects().len()), (None, 1));
}

#[tokio::test]
async fn a_role_assignment_waits_for_a_new_principal() {
    let bench = Bench::new().await;
    let identity =
        bench.create("managedidentity:UserAssignedIdentity", "it", json!({"resourceGroupName": "group"})).await;
    bench.control().inject(status(400, "PrincipalNotFound").method("PUT").times(1));
    let grant = json!({
        "scope": identity.object.id,
        "principalId": shown(&identity.object.outputs)["principalId"],
        "roleDefinitionId": "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7",
    });
    let mut held = bench.create("authorization:RoleAssignment", "grant", grant).await;
    assert!(held.object.id.starts_with(&identity.object.id) && bench.reports().contains("waiting for the principal"));
    assert!(bench.refresh(&mut held).await.is_empty());
}
