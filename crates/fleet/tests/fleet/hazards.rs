//! Ways in which a driver for this job can leak, lose or expose something. None may happen here.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use purlin_arm::Request;
use purlin_fleet::{AzureSet, Config, Error, InstanceSet, LeftoverKind, Tags, Verdict};
use purlin_sandbox::azure::{Effect, Fault};
use serde_json::json;

use crate::world::{
    DISKS, EXAMPLE, HOUR, INTERFACES, MACHINES, VHD, World, failure, id, name_in_a, path, refusal, until,
};

#[tokio::test]
async fn disks_are_collected_in_the_machines_group_and_not_the_images() {
    let world = World::new().await;
    assert_ne!(world.config.placement.image_group.as_ref().unwrap(), &world.config.placement.resource_group);
    world.machine(&name_in_a('x'), json!({}), &[]).await;
    world.delete_machine(&name_in_a('x')).await;
    assert_eq!(world.set("a").await.collect().await.unwrap().deleted[0].kind, LeftoverKind::Disk);
    assert_eq!(world.names().await, [""; 0]);
    assert_eq!(world.count("GET", "/resourceGroups/images/"), 0);
}

#[tokio::test]
async fn a_wrong_image_config_is_refused_before_the_first_call() {
    for (key, partner) in [
        ("StorageAccount", "BlobContainer"),
        ("BlobContainer", "StorageAccount"),
        ("SharedImageGalleryName", "SharedImageGalleryImageVersion"),
        ("SharedImageGalleryImageVersion", "SharedImageGalleryName"),
    ] {
        let error = Config::from_yaml(&EXAMPLE.replace("AdminUsername", key)).err().unwrap();
        assert!(error.to_string().ends_with(&format!("{partner} is missing, and {key} needs it")), "{error}");
    }
    let mut world = World::new().await;
    assert!(matches!(AzureSet::connect(&world.config, "A/b").await, Err(Error::Invalid(_))));
    assert_eq!(world.control().requests().len(), 0);

    world.config.placement.storage = None;
    let set = world.set("a").await;
    world.control().clear_requests();
    for image in [VHD, "a/b", ""] {
        assert!(
            matches!(set.create(&world.config.spec(None, Some(image)).unwrap()).await, Err(Error::Invalid(_))),
            "{image}"
        );
    }
    assert_eq!(world.control().requests().len(), 0);
}

#[tokio::test]
async fn a_disk_counts_as_deleted_only_once_it_is_gone() {
    let world = World::new().await;
    let set = world.set("a").await;
    world.litter(&name_in_a('x'), "a").await;
    world.once("DELETE", DISKS, failure("InternalError"));
    let first = set.collect().await.unwrap();
    assert_eq!((first.deleted.len(), first.failed[0].0.kind), (2, LeftoverKind::Disk));

    world.once("DELETE", DISKS, Effect::SlowOperation { millis: 500 });
    assert_eq!(set.collect().await.unwrap().deleted.len(), 1);
    assert_eq!(world.names().await, [""; 0]);
}

#[tokio::test]
async fn a_disks_grace_period_starts_when_it_is_detached() {
    let mut world = World::new().await;
    world.machine(&name_in_a('x'), json!({}), &[]).await;
    let before_detaching = jiff::Timestamp::now();
    world.delete_machine(&name_in_a('x')).await;
    world.config.limits.grace = HOUR;
    let kept = world.set("a").await.collect().await.unwrap().kept;
    assert!(
        matches!(kept[0].verdict, Verdict::Recent(end) if end > before_detaching.checked_add(HOUR).unwrap()),
        "{kept:?}"
    );
}

#[tokio::test]
async fn set_a_never_touches_set_a_b() {
    let world = World::new().await;
    let (a, a_b) = (world.set("a").await, world.set("a-b").await);
    let theirs = a_b.create(&world.spec()).await.unwrap();
    world.litter(&format!("compute-a-b-{}", "x".repeat(15)), "a-b").await;
    // As long as one of set a's own names.
    world.litter(&format!("compute-a-b-{}", "x".repeat(13)), "a").await;

    assert!(a.list().await.unwrap().is_empty() && a.collect().await.unwrap().deleted.is_empty());
    assert!(matches!(a.destroy(&theirs.name).await, Err(Error::NotFound(_))));
    assert_eq!(world.count("DELETE", ""), 0);
    assert_eq!(a_b.collect().await.unwrap().deleted.len(), 3);
}

#[tokio::test]
async fn a_failed_machine_is_deleted_and_its_reserved_interface_waited_for() {
    let world = World::new().await;
    let set = world.set("a").await;
    world.control().configure(|settings| settings.nic_reservation_millis = 1000);
    world.once("PUT", MACHINES, failure("AllocationFailed"));
    world.control().inject(
        Fault::new(refusal(400, "NicReservedForAnotherVm", "Wait.")).method("DELETE").path(INTERFACES).times(2),
    );
    set.create(&world.spec()).await.unwrap_err();
    assert!(set.list().await.unwrap().is_empty());
    set.stop().await.unwrap();
    assert!(world.count("DELETE", INTERFACES) > 2);
    assert_eq!(world.names().await, [""; 0]);
}

#[tokio::test]
async fn a_429_gives_a_time_to_retry_with_or_without_the_header() {
    let world = World::new().await;
    let set = world.set("a").await;
    for (retry_after, seconds) in [(Some(7), 7), (None, 20)] {
        world.once("PUT", MACHINES, Effect::Throttle { retry_after });
        let error = set.create(&world.spec()).await.unwrap_err();
        assert!(
            matches!(error, Error::RateLimited { retry_after, .. } if retry_after == Duration::from_secs(seconds)),
            "{error:?}"
        );
    }
    assert_eq!(world.names().await, [""; 0]);
}

#[tokio::test]
async fn errors_are_classed_by_code_whether_from_the_request_or_the_wait() {
    let world = World::new().await;
    let set = world.set("a").await;
    let class = async || match set.create(&world.spec()).await.unwrap_err() {
        Error::Quota(_) => "quota",
        Error::Capacity(_) => "capacity",
        Error::Azure(_) => "other",
        error => panic!("{error:?}"),
    };
    for (effect, expected) in [
        (refusal(400, "InvalidParameter", "The path is limited, and must not exceed the quota of one."), "other"),
        (refusal(409, "OperationNotAllowed", "The disk size limit cannot be lowered."), "other"),
        (refusal(409, "SkuNotAvailable", "Not here."), "capacity"),
        (refusal(400, "ResourceQuotaExceeded", "Too many."), "quota"),
        (failure("AllocationFailed"), "capacity"),
        (failure("QuotaExceeded"), "quota"),
    ] {
        world.once("PUT", MACHINES, effect.clone());
        assert_eq!(class().await, expected, "{effect:?}");
    }
    world.control().configure(|settings| settings.core_quota = Some(1));
    assert_eq!(class().await, "quota");
}

#[tokio::test]
async fn a_list_copes_with_strange_machines_and_is_whole_or_an_error() {
    let world = World::new().await;
    let set = world.set("a").await;
    let (bare, shouting) = (name_in_a('b'), name_in_a('s'));
    world.machine("foreign", json!({}), &[]).await;
    world.machine(&bare, json!({"ArvadosInstanceSetID": "a"}), &[]).await;
    for name in ["another", &format!("{shouting}-nic")] {
        world.interface(name, json!({})).await;
    }
    world
        .machine(
            &shouting,
            json!({"arvadosinstancesetid": "a"}),
            &[id(INTERFACES, &format!("{shouting}-nic")).to_uppercase()],
        )
        .await;
    world.control().configure(|settings| settings.page_size = 1);

    let listed: Vec<_> = set.list().await.unwrap().into_iter().map(|it| (it.name, it.address)).collect();
    assert_eq!(listed, [(bare, None), (shouting, Some("10.0.0.5".parse().unwrap()))]);
    world.control().inject(Fault::new(refusal(403, "AuthorizationFailed", "No.")).path(INTERFACES).skip(1));
    set.list().await.unwrap_err();
}

#[tokio::test]
async fn a_delayed_create_keeps_its_interface_even_from_another_process() {
    let mut world = World::new().await;
    world.config.limits.throttle_patience = HOUR;
    let (creator, collector, spec) = (world.set("a").await, world.set("a").await, world.spec());
    world.control().inject(Fault::new(Effect::Throttle { retry_after: None }).method("PUT").path(MACHINES));
    let collect = async {
        until(async || world.count("PUT", MACHINES) > 0).await;
        let collection = collector.collect().await.unwrap();
        world.control().clear_faults();
        collection
    };
    let (created, collection) = tokio::join!(creator.create(&spec), collect);
    assert!(collection.deleted.is_empty() && matches!(collection.kept[0].verdict, Verdict::Claimed(_)));
    assert_eq!(creator.address(&created.unwrap().name).await.unwrap(), Some("10.0.0.4".parse().unwrap()));
}

#[tokio::test]
async fn a_list_does_not_wait_for_the_bounded_delete_workers() {
    let world = World::new().await;
    let set = world.set("a").await;
    for letter in 'a'..='l' {
        world.litter(&name_in_a(letter), "a").await;
    }
    world.control().inject(Fault::new(Effect::SlowOperation { millis: 3_600_000 }).method("DELETE"));
    set.collect_every(HOUR, |_| ());
    until(async || world.count("DELETE", "") >= 8).await;
    assert!(set.list().await.unwrap().is_empty());
    set.stop().await.unwrap();
    assert_eq!(world.count("DELETE", ""), 8);
}

#[tokio::test]
async fn tags_are_replaced_and_never_merged_with_an_old_copy() {
    let world = World::new().await;
    let set = world.set("a").await;
    let made = set.create(&world.spec()).await.unwrap();
    let tags = |key: &str| Tags::from([(key.to_owned(), "1".to_owned())]);
    let (one, other) = (tags("one"), tags("other"));
    let (first, second) = tokio::join!(set.set_tags(&made.name, &one), set.set_tags(&made.name, &other));
    first.and(second).unwrap();
    let listed = &set.list().await.unwrap()[0];
    assert!(listed.tags == one || listed.tags == other, "{listed:?}");
    assert_eq!((&listed.secret_digest, listed.created_at), (&made.secret_digest, made.created_at));
    assert!(matches!(set.set_tags(&made.name, &tags("arvadosinstancesetid")).await, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn reading_azure_does_not_give_the_instance_secret() {
    let world = World::new().await;
    let made = world.set("a").await.create(&world.spec()).await.unwrap();
    let put =
        world.control().requests().into_iter().find(|it| it.method == "PUT" && it.path.contains(MACHINES)).unwrap();
    let custom_data = put.body["properties"]["osProfile"]["customData"].as_str().unwrap();
    let script = String::from_utf8(STANDARD.decode(custom_data).unwrap()).unwrap();
    let secret = script.split(' ').find(|word| made.has_secret(word)).unwrap();
    assert_eq!(secret.len(), 40);

    let machine = world.client.send(Request::get(&path(MACHINES, &made.name), "1")).await.unwrap().body;
    let readable = format!("{machine}{:?}{made:?}", world.control().objects());
    assert!(!readable.contains(secret) && !readable.contains(custom_data));
}
