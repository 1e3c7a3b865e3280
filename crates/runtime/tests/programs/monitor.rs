//! Requests that only old or unusual SDKs send, from a plain client.

use std::sync::Arc;

use purlin_model::{Alias, AliasParent, Mode, Properties, Value};
use purlin_runtime::{Monitor, MonitorOptions};
use purlin_wire::proto::resource_monitor_client::ResourceMonitorClient;
use purlin_wire::proto::{self, RegisterResourceRequest, alias};
use purlin_wire::{Accepts, MAX_MESSAGE_BYTES, decode, encode};
use tokio::task::JoinSet;
use tonic::transport::Channel;

use crate::recorder::Recorder;

fn serve(recorder: &Arc<Recorder>) -> (Monitor, ResourceMonitorClient<Channel>) {
    let monitor = Monitor::start(Arc::clone(recorder) as _, MonitorOptions::default()).unwrap();
    let client = ResourceMonitorClient::new(purlin_wire::channel(monitor.address()).unwrap());
    (monitor, client.max_decoding_message_size(MAX_MESSAGE_BYTES))
}

fn thing(name: &str) -> RegisterResourceRequest {
    RegisterResourceRequest { r#type: "pkg:index:Thing".into(), name: name.into(), custom: true, ..<_>::default() }
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_calls_are_in_flight_at_once() {
    let recorder = Recorder::with(Mode::Apply, &[], 10_000);
    let (_monitor, client) = serve(&recorder);
    let calls = (0..10_000).map(|number| {
        let mut client = client.clone();
        async move { client.register_resource(thing(&format!("wait{number}"))).await.unwrap() }
    });
    assert_eq!(calls.collect::<JoinSet<_>>().join_all().await.len(), 10_000);
}

#[tokio::test]
async fn a_message_far_over_grpcs_usual_limit_passes() {
    let (_monitor, mut client) = serve(&Recorder::new(Mode::Apply));
    let inputs = Properties::from([("blob".into(), "x".repeat(40 << 20).into())]);
    let request = RegisterResourceRequest { object: Some(encode(&inputs, Accepts::ALL)), ..thing("large") };
    assert!(decode(client.register_resource(request).await.unwrap().into_inner().object).unwrap() == inputs);
}

#[tokio::test]
async fn an_sdk_gets_only_what_it_says_it_can_take() {
    let (_monitor, mut client) = serve(&Recorder::new(Mode::Apply));
    let inputs = Properties::from([
        ("partly".into(), Value::from_iter([Value::from(1), Value::Unknown])),
        ("key".into(), Value::from("k").secret()),
        ("__purlin".into(), "private".into()),
    ]);
    let modest = RegisterResourceRequest { object: Some(encode(&inputs, Accepts::ALL)), ..thing("a") };
    let able = RegisterResourceRequest { supports_partial_values: true, accept_secrets: true, ..modest.clone() };
    let answer = client.register_resource(modest).await.unwrap().into_inner();
    assert_eq!(decode(answer.object).unwrap(), [("key".into(), "k".into())].into());
    let answer = client.register_resource(able).await.unwrap().into_inner();
    assert_eq!(decode(answer.object).unwrap(), inputs.into_iter().filter(|(name, _)| name != "__purlin").collect());

    let reporting = RegisterResourceRequest { supports_result_reporting: true, ..thing("fail") };
    assert_eq!(client.register_resource(reporting).await.unwrap().into_inner().result(), proto::Outcome::Fail);
    assert_eq!(client.register_resource(thing("fail")).await.unwrap_err().code(), tonic::Code::Unavailable);
}

#[tokio::test]
async fn alias_specs_from_old_node_sdks_are_repaired() {
    let recorder = Recorder::new(Mode::Apply);
    let (_monitor, mut client) = serve(&recorder);
    let aliases = [None, Some(alias::spec::Parent::NoParent(true))]
        .map(|parent| proto::Alias { alias: Some(alias::Alias::Spec(alias::Spec { parent, ..<_>::default() })) });
    for (runtime, alias_specs, expected) in [
        ("nodejs", false, [AliasParent::None, AliasParent::Same]),
        ("nodejs", true, [AliasParent::Same, AliasParent::None]),
        ("go", false, [AliasParent::Same, AliasParent::None]),
    ] {
        let mut request =
            tonic::Request::new(RegisterResourceRequest { aliases: aliases.to_vec(), alias_specs, ..thing("a") });
        request.metadata_mut().insert("pulumi-runtime", runtime.parse().unwrap());
        client.register_resource(request).await.unwrap();
        let expected = expected.map(|parent| Alias::Spec(purlin_model::AliasSpec { parent, ..<_>::default() }));
        assert_eq!(recorder.registration("a").options.aliases, expected);
    }
}

#[tokio::test]
async fn delete_before_replace_is_set_by_either_field() {
    let recorder = Recorder::new(Mode::Apply);
    let (_monitor, mut client) = serve(&recorder);
    for (value, defined, expected) in [(false, false, None), (false, true, Some(false)), (true, false, Some(true))] {
        let request = RegisterResourceRequest {
            delete_before_replace: value,
            delete_before_replace_defined: defined,
            ..thing("a")
        };
        client.register_resource(request).await.unwrap();
        assert_eq!(recorder.registration("a").options.delete_before_replace, expected);
    }
}

#[tokio::test]
async fn equal_packages_share_a_reference() {
    let recorder = Recorder::new(Mode::Apply);
    let (_monitor, mut client) = serve(&recorder);
    let mut references = Vec::new();
    for value in ["a", "b", "a"] {
        let parameter = proto::Parameterization { name: "pkg".into(), version: "2.0.0".into(), value: value.into() };
        let request =
            proto::RegisterPackageRequest { name: "base".into(), parameterization: Some(parameter), ..<_>::default() };
        references.push(client.register_package(request).await.unwrap().into_inner().r#ref);
    }
    assert!(references[0] == references[2] && references[0] != references[1]);
    client
        .register_resource(RegisterResourceRequest { package_ref: references[1].clone(), ..thing("a") })
        .await
        .unwrap();
    let package = recorder.registration("a").options.package.unwrap();
    assert_eq!((package.name.as_str(), package.parameterization.unwrap().value.as_str()), ("base", "Yg=="));
}

#[tokio::test]
async fn an_unsupported_option_fails_the_run_by_name_and_nothing_is_finished() {
    let recorder = Recorder::new(Mode::Apply);
    let (monitor, mut client) = serve(&recorder);
    let request = RegisterResourceRequest { env_var_mappings: [("A".into(), "B".into())].into(), ..thing("a") };
    client.register_resource(request).await.unwrap_err();
    client.signal_and_wait_for_shutdown(()).await.unwrap();
    assert_eq!(recorder.said(), ["purlin does not support the `envVarMappings` option"]);
    assert!(monitor.has_reported_failure() && !recorder.record().finished);
}
