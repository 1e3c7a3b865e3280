//! Container instances. Nothing runs, but a group fails as it does on Azure when a volume covers a file.

use serde_json::{Value, json};

use super::{ACCOUNT_TYPE, account_keys};
use crate::azure::arm::Draft;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::json::Json;
use crate::azure::record::host;

/// Files known to be in an image, by repository.
const IMAGE_FILES: [(&str, &str); 1] = [("nginx", "/etc/nginx/nginx.conf")];

pub(super) fn group(cloud: &Cloud, draft: &mut Draft) -> Outcome {
    draft.defaults(json!({"sku": "Standard", "restartPolicy": "Always", "initContainers": []}));
    let body = &draft.record.body;
    check_ports(body)?;
    check_volumes(cloud, body)?;
    if draft.previous.as_ref().is_some_and(|previous| fixed_parts(previous) != fixed_parts(body)) {
        let message = "To change the OS type, restart policy, CPU, memory or GPU, delete the container group first.";
        return Err(ArmError::bad("InvalidContainerGroupUpdate", message));
    }
    draft.failure = draft.failure.take().or_else(|| body.items("properties.containers").iter().find_map(mount_failure));

    let (group_state, container_state) =
        if draft.failure.is_some() { ("Failed", "Waiting") } else { ("Running", "Running") };
    draft.computed(json!({"instanceView": {"state": group_state, "events": []}}));
    for container in draft.record.body.items_mut("properties.containers") {
        container
            .set("properties.instanceView", json!({"restartCount": 0, "currentState": {"state": container_state}}));
        container.fill("properties.environmentVariables", json!([]));
    }
    for volume in
        draft.record.body.items_mut("properties.volumes").iter_mut().filter(|volume| volume["secret"].is_object())
    {
        volume.set("secret", json!({}));
    }
    assign_address(draft);
    Ok(())
}

fn assign_address(draft: &mut Draft) {
    let public = draft.record.public_address();
    let location = draft.record.body.text("location").to_owned();
    let Some(address) = draft.record.body.pointer_mut("/properties/ipAddress") else { return };
    if address.text("type") == "Private" {
        address.fill("ip", "10.0.0.4");
    } else if draft.failure.is_none() {
        address.set("ip", public);
    }
    if let Some(label) = address["dnsNameLabel"].as_str() {
        address.set("fqdn", host(format!("{label}.{location}.azurecontainer.io")));
    }
    address.items_mut("ports").iter_mut().for_each(|port| port.fill("protocol", "TCP"));
}

fn check_ports(group: &Value) -> Outcome {
    let containers = group.items("properties.containers");
    let exposed = group.items("properties.ipAddress.ports");
    if exposed.is_empty() && !group.at("properties.ipAddress").is_null() {
        return Err(ArmError::bad(
            "MissingIpAddressPorts",
            "The ports in the 'ipAddress' of the group cannot be empty.",
        ));
    }
    let is_declared =
        |port: &Value| containers.iter().flat_map(|it| it.items("properties.ports")).any(|own| own["port"] == *port);
    match exposed.iter().map(|exposed| &exposed["port"]).find(|port| !is_declared(port)) {
        Some(port) if group.at("properties.containerGroupProfile").is_null() => Err(ArmError::bad(
            "UnreferencedIpAddressPorts",
            format!("Port {port} of 'ipAddress' is not used by any container."),
        )),
        _ => Ok(()),
    }
}

/// A share is checked if its account is in the sandbox.
fn check_volumes(cloud: &Cloud, group: &Value) -> Outcome {
    let volumes = group.items("properties.volumes");
    let mut mounts = group.items("properties.containers").iter().flat_map(|it| it.items("properties.volumeMounts"));
    if let Some(mount) = mounts.find(|mount| volumes.iter().all(|volume| volume["name"] != mount["name"])) {
        return Err(ArmError::bad("ContainerVolumeNotFound", format!("There is no volume '{}'.", mount.text("name"))));
    }
    for file in volumes.iter().map(|volume| &volume["azureFile"]) {
        let Some(account) = cloud.named(ACCOUNT_TYPE, file.text("storageAccountName")) else { continue };
        let share = account.id.join("fileServices/default/shares").join(file.text("shareName"));
        let key_fits =
            file["storageAccountKey"].as_str().is_none_or(|key| account_keys(account).iter().any(|own| own == key));
        if !key_fits || cloud.get(&share).is_none() {
            let message =
                format!("Share '{}' of '{}' is missing, or the key is wrong.", share.name(), account.id.name());
            return Err(ArmError::bad("CannotAccessStorageAccount", message));
        }
    }
    Ok(())
}

/// What an update in place cannot change. Resources are compared in total, so containers may be renamed.
fn fixed_parts(group: &Value) -> (&str, &str, [f64; 3]) {
    let total = |amount| {
        let containers = group.items("properties.containers").iter();
        containers.filter_map(|container| container.at("properties.resources.requests").at(amount).as_f64()).sum()
    };
    (
        group.text("properties.osType"),
        group.text("properties.restartPolicy"),
        ["cpu", "memoryInGB", "gpu.count"].map(total),
    )
}

fn mount_failure(container: &Value) -> Option<ArmError> {
    let image = container.text("properties.image").rsplit('/').next()?.split([':', '@']).next()?;
    let covers = |file: &str, path: &str| std::path::Path::new(path).starts_with(file);
    let mut paths = container.items("properties.volumeMounts").iter().map(|mount| mount.text("mountPath"));
    let path =
        paths.find(|path| IMAGE_FILES.iter().any(|(repository, file)| *repository == image && covers(file, path)))?;
    let message = format!(
        "The container group did not start within 30 minutes. Container '{}' failed to mount '{path}': not a directory.",
        container.text("name")
    );
    Some(ArmError::bad("DeploymentTimeout", message))
}
