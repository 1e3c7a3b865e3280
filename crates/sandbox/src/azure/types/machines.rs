//! Virtual machines, and the interfaces, disks and blobs attached to them.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Action;
use crate::azure::arm::{self, Draft};
use crate::azure::blob;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::Record;

pub(super) const MACHINE_TYPE: &str = "Microsoft.Compute/virtualMachines";
const INTERFACES: &str = "properties.networkProfile.networkInterfaces";
const OS_DISK: &str = "properties.storageProfile.osDisk";
const DATA_DISKS: &str = "properties.storageProfile.dataDisks";

pub(super) fn machine(cloud: &mut Cloud, draft: &mut Draft) -> Outcome {
    check_profiles(&draft.record.body)?;
    check_quota(cloud, &draft.record)?;
    draft.computed(json!({"vmId": draft.record.guid("machine")}));
    let machine = draft.record.clone();
    let previous = draft.previous.take().unwrap_or_default();

    for interface in interfaces(&machine.body) {
        attach_interface(cloud, &machine.id, &interface)?;
    }
    let body = &mut draft.record.body;
    let mut os_disk = body.cut(OS_DISK);
    let is_windows = machine.body.at("properties.osProfile.windowsConfiguration").is_object()
        || machine.body.text("properties.storageProfile.imageReference.offer").contains("Windows");
    os_disk.fill("osType", if is_windows { "Windows" } else { "Linux" });
    attach_disk(cloud, &machine, &mut os_disk, "OsDisk_1")?;
    body.set(OS_DISK, os_disk);
    body.fill(DATA_DISKS, json!([]));
    for disk in body.items_mut(DATA_DISKS) {
        attach_disk(cloud, &machine, disk, &format!("disk_lun{}", disk["lun"]))?;
    }

    for interface in interfaces(&previous).filter(|old| interfaces(body).all(|new| new != *old)) {
        detach_interface(cloud, &interface);
    }
    for disk in disks(&previous).filter(|old| disks(body).all(|new| new["name"] != old["name"])) {
        detach_disk(cloud, disk);
    }
    Ok(())
}

fn interfaces(machine: &Value) -> impl Iterator<Item = Id> {
    machine.items(INTERFACES).iter().map(|interface| Id::new(interface.text("id")))
}

fn disks(machine: &Value) -> impl Iterator<Item = &Value> {
    machine.items(DATA_DISKS).iter().chain([machine.at(OS_DISK)]).filter(|disk| disk.is_object())
}

fn check_profiles(machine: &Value) -> Outcome {
    let invalid = |message: String| Err(ArmError::bad("InvalidParameter", message));
    for required in ["hardwareProfile.vmSize", "storageProfile", "networkProfile"] {
        if machine["properties"].at(required).is_null() {
            return invalid(format!("Required parameter '{required}' is missing."));
        }
    }
    let os = machine.at("properties.osProfile");
    let path = format!("/home/{}/.ssh/authorized_keys", os.text("adminUsername"));
    let keys = os.items("linuxConfiguration.ssh.publicKeys");
    if keys.iter().any(|key| key.text("path") != path) {
        return invalid(format!("The destination of SSH public keys is limited to {path}."));
    }
    if keys.is_empty() && os.at("linuxConfiguration.disablePasswordAuthentication") == true {
        return invalid("A Linux profile needs an SSH public key or password authentication.".to_owned());
    }
    Ok(())
}

/// The first number in a size's name, as in `Standard_D4s_v3`.
fn cores(machine: &Record) -> u32 {
    let mut numbers = machine.body.text("properties.hardwareProfile.vmSize").split(|c: char| !c.is_ascii_digit());
    numbers.find_map(|number| number.parse::<u16>().ok()).unwrap_or(1).into()
}

fn check_quota(cloud: &Cloud, machine: &Record) -> Outcome {
    let Some(limit) = cloud.settings.core_quota else { return Ok(()) };
    let location = machine.body.text("location");
    let others = cloud.of_type(&machine.id.subscription(), MACHINE_TYPE).filter(|other| other.id != machine.id);
    let used: u32 = others.filter(|other| other.body.text("location") == location).map(cores).sum();
    if used + cores(machine) <= limit || cloud.get(&machine.id).is_some_and(|before| cores(before) >= cores(machine)) {
        return Ok(());
    }
    let message = format!(
        "Operation could not be completed as it results in exceeding approved Total Regional Cores quota. \
         Location: {location}, Current Limit: {limit}, Current Usage: {used}, Additional Required: {}.",
        cores(machine)
    );
    Err(ArmError::conflict("OperationNotAllowed", message))
}

fn attach_interface(cloud: &mut Cloud, machine: &Id, interface: &Id) -> Outcome {
    let Some(record) = cloud.get(interface) else {
        return Err(ArmError::bad("InvalidResourceReference", format!("The interface '{interface}' was not found.")));
    };
    if let Some(user) = record.body.at("properties.virtualMachine.id").as_str().filter(|user| Id::new(user) != *machine)
    {
        return Err(ArmError::bad("NicInUse", format!("The interface '{interface}' is used by '{user}'.")));
    }
    cloud.edit(interface, |record| record.body.set("properties.virtualMachine.id", machine.as_str()));
    Ok(())
}

fn detach_interface(cloud: &mut Cloud, interface: &Id) {
    cloud.edit(interface, |record| drop(record.body.cut("properties.virtualMachine")));
}

/// Attaches the managed disk or the page blob that `disk` describes, making it if need be.
fn attach_disk(cloud: &mut Cloud, machine: &Record, disk: &mut Value, role: &str) -> Outcome {
    disk.fill("deleteOption", "Detach");
    disk.fill("createOption", "FromImage");
    if let Some(uri) = disk.at("vhd.uri").as_str() {
        return blob::attach_disk(cloud, uri, &machine.guid("lease"));
    }
    let named = disk.at("managedDisk.id").as_str().map(Id::new);
    let generated = || format!("{}_{role}_{}", machine.id.name(), machine.label(role));
    disk.fill("name", named.as_ref().map_or_else(generated, |id| id.name().to_owned()));
    let id =
        named.unwrap_or_else(|| machine.id.first(4).join("providers/Microsoft.Compute/disks").join(disk.text("name")));
    disk.fill("managedDisk.storageAccountType", "Standard_LRS");
    disk.set("managedDisk.id", id.with_capital_group());

    match cloud.get(&id).map(|existing| Id::new(existing.body.text("managedBy"))) {
        Some(user) if user == machine.id => return Ok(()),
        Some(user) if user.as_str().is_empty() && disk.text("createOption") == "Attach" => {}
        Some(_) => {
            return Err(ArmError::conflict("ConflictingUserInput", format!("The disk '{id}' exists or is in use.")));
        }
        None => {
            let properties = json!({
                "osType": disk["osType"],
                "diskSizeGB": disk["diskSizeGB"],
                "creationData": {"createOption": disk["createOption"]},
            });
            let (location, sku) =
                (&machine.body["location"], json!({"name": disk.at("managedDisk.storageAccountType")}));
            arm::provide(cloud, &id, json!({"location": location, "sku": sku, "properties": properties}))?;
        }
    }
    set_disk_user(cloud, &id, Some(&machine.id));
    Ok(())
}

fn detach_disk(cloud: &mut Cloud, disk: &Value) {
    match disk.at("vhd.uri").as_str() {
        Some(uri) => blob::detach_disk(cloud, uri),
        None => set_disk_user(cloud, &Id::new(disk.text("managedDisk.id")), None),
    }
}

fn set_disk_user(cloud: &mut Cloud, disk: &Id, machine: Option<&Id>) {
    let state = if machine.is_some() { "Attached" } else { "Unattached" };
    let properties = json!({"diskState": state, "LastOwnershipUpdateTime": cloud.now});
    let change = json!({"managedBy": machine.map(Id::with_capital_group), "properties": properties});
    cloud.edit(disk, |record| record.body.merge(change));
}

pub(super) fn disk(draft: &mut Draft) {
    draft.record.body.fill("sku.name", "Standard_LRS");
    draft.defaults(json!({"diskSizeGB": 30, "diskState": "Unattached"}));
    if let Some(previous) = &draft.previous {
        let kept = ["diskState", "LastOwnershipUpdateTime"].map(|key| (key, previous["properties"][key].clone()));
        draft.record.body.merge(json!({"managedBy": previous["managedBy"], "properties": Value::from_iter(kept)}));
    }
}

pub(super) fn check_detached(disk: &Record) -> Outcome {
    disk.body["managedBy"].as_str().map_or(Ok(()), |machine| {
        Err(ArmError::conflict("OperationNotAllowed", format!("Disk {} is attached to VM {machine}.", disk.id.name())))
    })
}

/// After a machine fails, Azure holds its interfaces for a while.
pub(super) fn reserve_interfaces(cloud: &mut Cloud, machine: &Id) {
    let until = cloud.after(cloud.settings.nic_reservation_millis).to_string();
    for interface in cloud.get(machine).map(|machine| interfaces(&machine.body).collect::<Vec<_>>()).unwrap_or_default()
    {
        cloud.edit(&interface, |record| record.private.set("reservedUntil", until.as_str()));
    }
}

pub(super) fn check_unreserved(cloud: &Cloud, interface: &Record) -> Outcome {
    if interface.private.text("reservedUntil").parse::<Timestamp>().is_ok_and(|until| until > cloud.now) {
        let message = format!("The interface '{}' is reserved for another virtual machine.", interface.id.name());
        return Err(ArmError::bad("NicReservedForAnotherVm", message));
    }
    Ok(())
}

/// Detaches what a machine had, and deletes what it had with `deleteOption: Delete`. A page blob always stays.
pub(super) fn removed(cloud: &mut Cloud, machine: &Record) {
    for interface in machine.body.items(INTERFACES) {
        let id = Id::new(interface.text("id"));
        detach_interface(cloud, &id);
        let is_free = cloud.get(&id).is_some_and(|record| check_unreserved(cloud, record).is_ok());
        if is_free && interface.text("properties.deleteOption") == "Delete" {
            arm::remove(cloud, &id);
        }
    }
    for disk in disks(&machine.body) {
        detach_disk(cloud, disk);
        let id = Id::new(disk.text("managedDisk.id"));
        if disk.text("deleteOption") == "Delete" && id.is("Microsoft.Compute/disks") {
            arm::remove(cloud, &id);
        }
    }
}

pub(super) fn act(cloud: &mut Cloud, action: &Action) -> Option<Outcome<Value>> {
    let machine = action.owner;
    let power = match action.name {
        "instanceview" => return Some(Ok(instance_view(machine))),
        "start" | "restart" => "running",
        "poweroff" => "stopped",
        "deallocate" => "deallocated",
        "simulateeviction" if machine.body.text("properties.priority") != "Spot" => {
            return Some(Err(ArmError::conflict("OperationNotAllowed", "Only a spot machine can be evicted.")));
        }
        "simulateeviction" if machine.body.text("properties.evictionPolicy") == "Delete" => {
            arm::remove(cloud, &machine.id);
            return Some(Ok(Value::Null));
        }
        "simulateeviction" => "deallocated",
        _ => return None,
    };
    cloud.edit(&machine.id, |record| record.private.set("power", power));
    Some(Ok(Value::Null))
}

fn instance_view(machine: &Record) -> Value {
    let provisioning = machine.body.text("properties.provisioningState").to_ascii_lowercase();
    let power = machine.private["power"].as_str().unwrap_or("running");
    let codes = [format!("ProvisioningState/{provisioning}"), format!("PowerState/{power}")];
    json!({"statuses": codes.map(|code| json!({"code": code, "level": "Info"}))})
}
