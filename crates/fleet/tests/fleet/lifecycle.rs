//! Creating, destroying and collecting.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use purlin_arm::Request;
use purlin_arm::blob::BlobKind;
use purlin_fleet::{Error, Gallery, InstanceSet, State, Tags};
use purlin_sandbox::azure::{Effect, Fault};
use serde_json::json;

use crate::world::{INTERFACES, MACHINES, VHD, World, failure, name_in_a, path, refusal, until};

#[tokio::test]
async fn each_kind_of_image_makes_a_machine_that_leaves_nothing() {
    let mut world = World::new().await;
    let mut gallery = Gallery::default();
    (gallery.name, gallery.version) = ("shared".into(), "0.0.1".into());
    let group = "/resourceGroups/images/providers/Microsoft.Compute";
    for (image, gallery, source, expected, disk) in [
        ("plain", None, "/imageReference/id", format!("{group}/images/plain"), "-os"),
        (
            "base",
            Some(gallery),
            "/imageReference/id",
            format!("{group}/galleries/shared/images/base/versions/0.0.1"),
            "-os",
        ),
        (VHD, None, "/osDisk/image/uri", VHD.to_owned(), "-os.vhd"),
    ] {
        world.config.placement.gallery = gallery;
        let set = world.set("a").await;
        set.furnish_simulator_with(image).await.unwrap();
        let made = set.create(&world.config.spec(None, Some(image)).unwrap()).await.unwrap();
        assert_eq!(world.names().await, ["", "-nic", disk].map(|suffix| format!("{}{suffix}", made.name)));
        let profile = &world.get(MACHINES, &made.name).await["properties"]["storageProfile"];
        assert!(profile.pointer(source).unwrap().as_str().unwrap().ends_with(&expected), "{profile}");

        let listed = &set.list().await.unwrap()[0];
        assert_eq!(
            (listed.state, listed.instance_type.as_str(), &listed.tags),
            (State::Ready, "small", &world.config.resource_tags)
        );
        let address = Some("10.0.0.4".parse().unwrap());
        assert_eq!([made.address, listed.address, set.address(&made.name).await.unwrap()], [address; 3]);
        set.destroy(&made.name).await.unwrap();
        set.destroy(&made.name).await.unwrap();
        assert_eq!(world.names().await, [""; 0]);
    }
}

#[tokio::test]
async fn a_spot_machine_has_its_key_and_init_command_and_its_eviction_leaves_nothing() {
    let world = World::new().await;
    let mut spec = world.config.spec(Some("large.spot"), None).unwrap();
    (spec.public_key, spec.init_command) = (Some("ssh-ed25519 AAAA".into()), "touch /ready".into());
    let made = world.set("a").await.create(&spec).await.unwrap();

    let put =
        world.control().requests().into_iter().find(|it| it.method == "PUT" && it.path.contains(MACHINES)).unwrap();
    let sent = &put.body["properties"];
    assert_eq!(
        (made.spot, &sent["evictionPolicy"], &sent["billingProfile"]),
        (true, &json!("Delete"), &json!({"maxPrice": -1}))
    );
    assert_eq!(sent["osProfile"]["linuxConfiguration"]["ssh"]["publicKeys"][0]["keyData"], "ssh-ed25519 AAAA");
    assert!(STANDARD.decode(sent["osProfile"]["customData"].as_str().unwrap()).unwrap().ends_with(b"\ntouch /ready\n"));

    let evict = Request::post(&path(MACHINES, &made.name).join("simulateEviction").unwrap(), "1");
    world.client.run(evict).await.unwrap();
    assert_eq!(world.names().await, [""; 0]);
}

#[tokio::test]
async fn a_create_that_fails_at_any_step_has_removed_what_it_made_when_it_returns() {
    let world = World::new().await;
    let set = world.set("a").await;
    for image in ["compute-image", VHD] {
        for kind in [INTERFACES, MACHINES] {
            for effect in [refusal(403, "AuthorizationFailed", "No."), failure("InternalError")] {
                world.once("PUT", kind, effect);
                set.create(&world.config.spec(None, Some(image)).unwrap()).await.unwrap_err();
                assert_eq!(world.names().await, [""; 0], "{image} {kind}");
            }
        }
    }
    // The machine is made, the reply is lost, and the second attempt is refused.
    world.once("PUT", MACHINES, Effect::LostReply);
    world.once("PUT", MACHINES, refusal(409, "OperationNotAllowed", "Over quota."));
    set.create(&world.spec()).await.unwrap_err();
    assert_eq!(world.names().await, [""; 0]);
}

#[tokio::test]
async fn a_create_that_is_dropped_or_takes_too_long_is_removed() {
    let mut world = World::new().await;
    world.control().inject(Fault::new(Effect::SlowOperation { millis: 3_600_000 }).method("PUT").path(MACHINES));
    let (set, spec) = (world.set("a").await, world.spec());
    tokio::select! {
        _ = set.create(&spec) => panic!("the operation runs for an hour"),
        () = until(async || world.count("PUT", MACHINES) == 1) => {}
    }
    set.stop().await.unwrap();
    assert_eq!(world.names().await, [""; 0]);

    world.config.limits.boot_timeout = Duration::from_secs(2);
    let set = world.set("a").await;
    assert!(matches!(set.create(&spec).await, Err(Error::TimedOut(_))));
    set.stop().await.unwrap();
    assert_eq!(world.names().await, [""; 0]);
}

#[tokio::test]
async fn a_removal_that_azure_forbids_is_reported_by_stop() {
    let world = World::new().await;
    let set = world.set("a").await;
    world.once("PUT", MACHINES, failure("InternalError"));
    world.control().inject(Fault::new(refusal(403, "AuthorizationFailed", "No.")).method("DELETE"));
    set.create(&world.spec()).await.unwrap_err();
    let Err(Error::NotRemoved { name, .. }) = set.stop().await else { panic!("expected a report") };
    let listed = &set.list().await.unwrap()[0];
    assert_eq!((&listed.name, listed.state), (&name, State::Failed));
}

#[tokio::test]
async fn nothing_attached_leased_or_foreign_is_touched() {
    let world = World::new().await;
    let set = world.set("a").await;
    for image in ["compute-image", VHD] {
        set.create(&world.config.spec(None, Some(image)).unwrap()).await.unwrap();
    }
    let [lookalike, borrowed, other, leased] = ['l', 'b', 'o', 'x'].map(name_in_a);
    world.machine(&lookalike, json!({}), &[]).await;
    world
        .interface(
            &format!("{borrowed}-nic"),
            json!({"ArvadosInstanceSetID": "a", "created-at": "2020-01-01T00:00:00Z"}),
        )
        .await;
    world.machine("borrower", json!({}), &[crate::world::id(INTERFACES, &format!("{borrowed}-nic"))]).await;
    world.interface(&format!("{other}-nic"), json!({"created-at": "2020-01-01T00:00:00Z"})).await;
    world.blob(&format!("{other}-os.vhd"), BlobKind::Block).await;
    world.blob(&format!("{leased}-os.vhd"), BlobKind::Page).await;
    let lease = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let lease =
        lease.put(format!("{}/blob/disks/vhds/{leased}-os.vhd?comp=lease", world.endpoint())).bearer_auth("any");
    assert_eq!(
        lease.header("x-ms-lease-action", "acquire").header("x-ms-lease-duration", "-1").send().await.unwrap().status(),
        201
    );

    assert!(set.leftovers().await.unwrap().is_empty());
    set.collect().await.unwrap();
    for name in [lookalike.as_str(), "borrower", "../.."] {
        assert!(matches!(set.destroy(name).await, Err(Error::NotFound(_))), "{name}");
        assert!(matches!(set.set_tags(name, &Tags::new()).await, Err(Error::NotFound(_))), "{name}");
    }
    assert_eq!(world.count("DELETE", "") + world.count("PATCH", ""), 0);
}

#[tokio::test]
async fn collection_goes_on_after_the_storage_key_is_rotated() {
    let world = World::new().await;
    let set = world.set("a").await;
    set.collect().await.unwrap();
    world.litter(&name_in_a('x'), "a").await;
    let rotate =
        Request::post(&path("Storage/storageAccounts", "disks/regenerateKey"), "1").body(json!({"keyName": "key1"}));
    world.client.run(rotate).await.unwrap();
    assert_eq!(set.collect().await.unwrap().deleted.len(), 3);
    assert_eq!(world.names().await, [""; 0]);
}
