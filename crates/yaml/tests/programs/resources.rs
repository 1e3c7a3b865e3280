use std::sync::atomic::Ordering;
use std::time::Duration;

use purlin_model::json::Secrets;
use purlin_model::{Alias, AliasParent, AliasSpec, Mode, RegistrationKind};
use serde_json::json;

use crate::engine::Engine;

#[tokio::test]
async fn short_types_become_the_tokens_that_sdks_send() {
    for (written, token, kind) in [
        ("aws:s3:Bucket", "aws:s3/bucket:Bucket", RegistrationKind::Custom),
        ("aws:s3/bucket:Bucket", "aws:s3/bucket:Bucket", RegistrationKind::Custom),
        ("random:RandomId", "random:index/randomId:RandomId", RegistrationKind::Custom),
        ("azure-native:web:WebApp", "azure-native:web:WebApp", RegistrationKind::Custom),
        ("awsx:ecs:FargateService", "awsx:ecs:FargateService", RegistrationKind::RemoteComponent),
        ("eks:Cluster", "eks:index:Cluster", RegistrationKind::RemoteComponent),
    ] {
        let engine = Engine::apply(&format!("resources:\n  a:\n    type: {written}\n")).await;
        let registration = engine.registration("a");
        assert_eq!((registration.token.as_str(), registration.kind), (token, kind));
        assert_eq!(registration.options.parent, Some(engine.urn("demo-dev")));
        assert_eq!(registration.position.unwrap().line, 4);
    }
}

#[tokio::test]
async fn options_reach_the_engine() {
    let engine = Engine::apply(
        "
packages:
  aws: 7.1.0
variables:
  first: ['${base}']
  found:
    fn::aws:ec2:getVpc: {}
resources:
  app:
    type: aws:ec2:Instance
    options:
      additionalSecretOutputs: [key]
      aliases: [old, 'urn:pulumi:dev::demo::a:b:C::older', {type: 'a:b:D', noParent: true}]
      customTimeouts: {create: 1h30m, update: 0s, delete: 90s}
      deleteBeforeReplace: true
      deletedWith: ${base}
      dependsOn: ${first}
      ignoreChanges: ['tags[\"a.b\"]']
      import: i-1
      parent: ${base}
      protect: true
      provider: ${east}
      providers: {aws: '${east}'}
      replaceOnChanges: ['*']
      replacementTrigger: ${base.id}
      retainOnDelete: false
      version: 6.10
  base: {type: 'aws:ec2:Vpc'}
  east: {type: 'pulumi:providers:aws'}
  west: {type: 'pulumi:providers:aws', defaultProvider: true, options: {version: 7.2.0}}
",
    )
    .await;
    let (options, base) = (engine.registration("app").options, engine.urn("base"));
    assert_eq!((&options.parent, &options.deleted_with), (&Some(base.clone()), &Some(base.clone())));
    assert_eq!((options.depends_on, options.additional_secret_outputs), (vec![base], vec!["key".to_owned()]));
    let aliases = [
        Alias::Spec(AliasSpec { name: Some("old".into()), ..Default::default() }),
        Alias::Urn("urn:pulumi:dev::demo::a:b:C::older".parse().unwrap()),
        Alias::Spec(AliasSpec { token: "a:b:D".parse().ok(), parent: AliasParent::None, ..Default::default() }),
    ];
    assert_eq!(options.aliases, aliases);
    let timeouts = options.custom_timeouts;
    assert_eq!(timeouts.update, None);
    assert_eq!([timeouts.create, timeouts.delete], [5400, 90].map(|seconds| Some(Duration::from_secs(seconds))));
    assert_eq!(
        [options.protect, options.delete_before_replace, options.retain_on_delete],
        [true, true, false].map(Some)
    );
    assert_eq!(
        [&options.ignore_changes, &options.replace_on_changes].map(|paths| paths[0].to_string()),
        ["tags[\"a.b\"]", "[*]"]
    );
    assert_eq!((options.import.as_deref(), options.replacement_trigger), (Some("i-1"), "base-id".into()));
    assert_eq!(options.provider.as_ref().unwrap().id.as_deref(), Some("east-id"));
    assert_eq!(options.providers.get("aws"), options.provider.as_ref());
    assert_eq!(options.package.unwrap().version.as_deref(), Some("6.10"));

    let defaults = engine.registration("base").options;
    assert_eq!(defaults.provider.unwrap().urn, engine.urn("west"));
    assert_eq!(defaults.package.unwrap().version.as_deref(), Some("7.2.0"));
    assert_eq!(engine.registration("east").options.package.unwrap().version.as_deref(), Some("7.1.0"));
    let call = engine.invocations.lock().unwrap()[0].clone();
    assert_eq!((call.token.as_str(), call.provider.unwrap().urn), ("aws:ec2/getVpc:getVpc", engine.urn("west")));
}

#[tokio::test]
async fn get_and_stack_references_are_reads() {
    let engine = Engine::apply(
        "
resources:
  made: {type: 'a:b:C'}
  found: {type: 'a:b:C', get: {id: '${made.id}', state: {zone: z}}}
  network: {type: 'pulumi:pulumi:StackReference', properties: {name: 'org/network/${pulumi.stack}'}}
outputs:
  all: ['${found.zone}', '${network.outputs[\"vpcId\"]}', {'fn::stackReference': [org/other/dev, vpcId]}]
",
    )
    .await;
    for (name, id) in [("found", "made-id"), ("network", "org/network/dev"), ("org/other/dev", "org/other/dev")] {
        assert_eq!(engine.registration(name).kind, RegistrationKind::Read { id: id.into() });
    }
    assert_eq!(engine.registration("found").options.depends_on, [engine.urn("made")]);
    assert_eq!(engine.outputs(Secrets::Masked)["all"], json!(["z", "vpc-1", "vpc-1"]));
}

#[tokio::test]
async fn a_failed_resource_stops_only_what_needs_it() {
    let program = "
resources:
  fails: {type: 'a:b:C'}
  needs: {type: 'a:b:C', properties: {a: '${fails.id}'}}
  free: {type: 'a:b:C'}
  later: {type: 'a:b:C', properties: {a: '${free.id}'}}
";
    let engine = Engine::new(Mode::Apply, program);
    assert_eq!(engine.run().await.unwrap_err(), "stopped by an earlier error");
    let mut names: Vec<String> = engine.registrations.lock().unwrap().iter().map(|r| r.name.clone()).collect();
    names.sort();
    assert_eq!(names, ["demo-dev", "fails", "free", "later"]);
}

/// 10,000 resources, each holding an output of the one at `parent`.
async fn large(parent: fn(usize) -> usize) -> usize {
    let resource = |n| format!("  r{n}:\n    type: a:b:C\n    properties:\n      v: ${{r{}.id}}\n", parent(n));
    let program: String = (1..10_000).rev().map(resource).collect();
    let engine = Engine::apply(&format!("resources:\n{program}  r0:\n    type: a:b:C\n")).await;
    assert_eq!(engine.registrations.lock().unwrap().len(), 10_001);
    assert_eq!(engine.registration("r9999").inputs["v"].as_str().unwrap(), format!("r{}-id", parent(9999)));
    engine.most_in_flight.load(Ordering::SeqCst)
}

#[tokio::test]
async fn independent_resources_overlap_within_a_bound() {
    assert!((64..=72).contains(&large(|n| (n - 1) / 10).await));
}

#[tokio::test]
async fn a_long_chain_runs_in_order_on_a_small_stack() {
    assert_eq!(large(|n| n - 1).await, 1);
}
