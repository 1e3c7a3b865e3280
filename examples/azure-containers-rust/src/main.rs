//! A monitoring container group with its settings and data on file shares.

use azure_native::{containerinstance as aci, resources, storage};
use purlin_sdk::{Context, Options, Result};

#[derive(serde::Deserialize)]
struct Config {
    location: String,
    #[serde(default)]
    mount_files: bool,
}

/// Name, image, port, settings file and data folder.
const SERVICES: [(&str, &str, u16, &str, Option<&str>); 4] = [
    ("proxy", "nginx", 80, "/etc/nginx/nginx.conf", Some("/var/cache/nginx")),
    ("login", "quay.io/vouch/vouch-proxy:latest", 9091, "/config/config.yml", None),
    ("metrics", "prom/prometheus:latest", 9090, "/etc/prometheus/prometheus.yml", Some("/prometheus")),
    ("alerts", "prom/alertmanager:latest", 9093, "/etc/alertmanager/alertmanager.yml", Some("/alertmanager")),
];

fn main() -> std::process::ExitCode {
    purlin_sdk::run(program)
}

fn program(cx: &Context) -> Result {
    let config: Config = cx.config()?;
    let group = resources::ResourceGroup::named("monitoring")
        .location(config.location)
        .tags([("team", "platform")])
        .with(Options::new().protect(true))
        .create(cx);
    let account = storage::StorageAccount::named("monitoring")
        .resource_group_name(group.name())
        .kind(storage::Kind::StorageV2)
        .sku(storage::SkuArgs::new().name(storage::SkuName::StandardLrs))
        .minimum_tls_version(storage::MinimumTlsVersion::Tls12)
        .allow_blob_public_access(false)
        .create(cx);
    let keys = storage::list_storage_account_keys().resource_group_name(group.name()).account_name(account.name());
    let key = keys.invoke(cx).keys().at(0).value().secret();

    let mut volumes = Vec::new();
    let mut mount = |name: String, path: &str, protect: bool| {
        let share = storage::FileShare::named(&name)
            .resource_group_name(group.name())
            .account_name(account.name())
            .share_quota(5)
            .with(Options::new().protect(protect))
            .create(cx);
        let file = aci::AzureFileVolumeArgs::new().share_name(share.name()).storage_account_name(account.name());
        volumes.push(aci::VolumeArgs::new().name(&name).azure_file(file.storage_account_key(&key)));
        aci::VolumeMountArgs::new().name(name).mount_path(path)
    };
    let containers = SERVICES.map(|(name, image, port, file, data)| {
        let settings = file.rsplit_once('/').filter(|_| !config.mount_files).map_or(file, |(folder, _)| folder);
        let mut mounts = vec![mount(format!("{name}-settings"), settings, false)];
        mounts.extend(data.map(|data| mount(format!("{name}-data"), data, name != "proxy")));
        let requests = aci::ResourceRequestsArgs::new().cpu(1).memory_in_gb(1.5);
        aci::ContainerArgs::new()
            .name(name)
            .image(image)
            .ports([aci::ContainerPortArgs::new().port(port)])
            .resources(aci::ResourceRequirementsArgs::new().requests(requests))
            .volume_mounts(mounts)
    });

    let address = aci::IpAddressArgs::new().r#type(aci::ContainerGroupIpAddressType::Public);
    let services = aci::ContainerGroup::named("monitoring")
        .resource_group_name(group.name())
        .location(group.location())
        .os_type(aci::OperatingSystemTypes::Linux)
        .containers(containers)
        .volumes(volumes)
        .ip_address(address.ports([aci::PortArgs::new().port(80)]))
        .create(cx);

    cx.export("publicIP", services.ip_address().ip());
    cx.export("storageKey", key);
    Ok(())
}
