//! The keys of an Arvados cluster config that a set needs. All others are passed over.

use std::cell::RefCell;
use std::time::Duration;

use serde_json::Value;

use super::section::Section;
use super::{Account, Config, Gallery, InstanceType, Limits, Placement, Storage};
use crate::Error;

pub(super) fn read(text: &str) -> Result<Config, Error> {
    // The parser's own message quotes the file, which holds secrets.
    let document: Value = serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map(|place| format!(" at line {}", place.line())).unwrap_or_default();
        Error::Invalid(format!("it is not valid YAML{line}"))
    })?;
    let problems = RefCell::new(Vec::new());
    let cluster = cluster(Section::root(&document, &problems))?;
    let containers = if cluster.has("Containers") { cluster.section("Containers") } else { cluster.clone() };
    let vms = if containers.has("CloudVMs") { containers.section("CloudVMs") } else { containers.clone() };
    if !vms.has("DriverParameters") {
        return Err(Error::Invalid("it has no Containers.CloudVMs.DriverParameters".to_owned()));
    }
    if let Some(driver) = vms.text("Driver").filter(|driver| driver != "azure") {
        return Err(Error::Invalid(format!("its Driver is `{driver}`, and only `azure` is supported")));
    }
    let config = config(&cluster, &containers, &vms);
    match problems.take() {
        problems if problems.is_empty() => Ok(config),
        problems => Err(Error::Invalid(problems.join("\n"))),
    }
}

/// The one cluster that has cloud machines, or the document itself if it is only a part of a config.
fn cluster(root: Section) -> Result<Section, Error> {
    let mut clusters = root.entries("Clusters");
    clusters.retain(|(_, cluster)| cluster.section("Containers").section("CloudVMs").has("DriverParameters"));
    if clusters.len() > 1 {
        let names: Vec<_> = clusters.into_iter().map(|(name, _)| name).collect();
        return Err(Error::Invalid(format!("several of its clusters have CloudVMs ({}); keep one", names.join(", "))));
    }
    Ok(clusters.pop().map_or(root, |(_, cluster)| cluster))
}

fn config(cluster: &Section, containers: &Section, vms: &Section) -> Config {
    let (defaults, driver) = (Config::default(), vms.section("DriverParameters"));
    let port = || vms.number("SSHPort", "a port number").unwrap_or(defaults.ssh_port);
    Config {
        account: account(&driver),
        placement: placement(&driver),
        limits: limits(vms, &driver),
        instance_types: cluster.entries("InstanceTypes").into_iter().map(instance_type).collect(),
        image: vms.text("ImageID"),
        resource_tags: vms.entries("ResourceTags").into_iter().map(|(name, tag)| (name, tag.own_text())).collect(),
        tag_prefix: vms.text("TagKeyPrefix").unwrap_or(defaults.tag_prefix),
        admin_user: driver.text("AdminUsername").unwrap_or(defaults.admin_user),
        private_key: containers.text("DispatchPrivateKey").map(Into::into),
        deploy_public_key: vms.flag("DeployPublicKey").unwrap_or(defaults.deploy_public_key),
        ssh_port: if vms.text("SSHPort").as_deref() == Some("ssh") { defaults.ssh_port } else { port() },
        init_command: vms.text("InstanceInitCommand").unwrap_or_default(),
        boot_probe: vms.text("BootProbeCommand").unwrap_or_default(),
    }
}

fn account(driver: &Section) -> Account {
    let client_secret = driver.text("ClientSecret").map(Into::into);
    let goes_with_secret = |key| if client_secret.is_some() { Some(driver.required(key)) } else { driver.text(key) };
    Account {
        subscription_id: goes_with_secret("SubscriptionID"),
        tenant_id: goes_with_secret("TenantID"),
        client_id: goes_with_secret("ClientID"),
        client_secret,
        environment: driver.text("CloudEnvironment"),
        metadata_host: None,
    }
}

fn placement(driver: &Section) -> Placement {
    let gallery = driver.pair("SharedImageGalleryName", "SharedImageGalleryImageVersion");
    Placement {
        location: driver.text("Location").unwrap_or_else(|| "centralus".to_owned()),
        resource_group: driver.required("ResourceGroup"),
        network: driver.required("Network"),
        subnet: driver.required("Subnet"),
        network_group: driver.text("NetworkResourceGroup"),
        image_group: driver.text("ImageResourceGroup"),
        storage: driver
            .pair("StorageAccount", "BlobContainer")
            .map(|(account, container)| Storage { account, container }),
        gallery: gallery.map(|(name, version)| Gallery { name, version }),
    }
}

fn limits(vms: &Section, driver: &Section) -> Limits {
    let defaults = Limits::default();
    let count = |key, default| vms.number(key, "a whole number, zero or more").unwrap_or(default);
    let interval =
        |key, default| vms.duration(key).filter(|duration: &Duration| !duration.is_zero()).unwrap_or(default);
    Limits {
        requests_per_second: count("MaxCloudOpsPerSecond", defaults.requests_per_second),
        concurrent_creates: count("MaxConcurrentInstanceCreateOps", defaults.concurrent_creates),
        max_instances: count("MaxInstances", defaults.max_instances),
        grace: driver.duration("DeleteDanglingResourcesAfter").unwrap_or(defaults.grace),
        boot_timeout: interval("TimeoutBooting", defaults.boot_timeout),
        sync_interval: interval("SyncInterval", defaults.sync_interval),
        probe_interval: interval("ProbeInterval", defaults.probe_interval),
        throttle_patience: defaults.throttle_patience,
    }
}

fn instance_type((name, entry): (String, Section)) -> InstanceType {
    InstanceType {
        size: entry.text("ProviderType").unwrap_or_else(|| name.clone()),
        name,
        price: entry.number("Price", "a number").unwrap_or_default(),
        spot: entry.flag("Preemptible").unwrap_or_default(),
        adds_scratch: entry.text("AddedScratch").is_some_and(|size| size.contains(|digit| matches!(digit, '1'..='9'))),
    }
}
