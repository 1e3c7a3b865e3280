//! Making a machine: its interface first, then the machine, which makes its disk.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::{SignedDuration, Timestamp};
use purlin_arm::Outcome;
use serde_json::{Value, json};

use super::layout::Image;
use super::names::{BLOB, CLAIMED_UNTIL, CREATED_AT, DISK};
use super::remove::{Cleanup, Disk, Made};
use super::{Fleet, address_of};
use crate::set::{SECRET_FILE, secret_digest};
use crate::{Error, Instance, InstanceSpec, SshKey, ssh};

/// The most that Azure passes to a machine as custom data.
const LONGEST_SCRIPT: usize = 65_535;

pub(super) fn check_admin_user(user: &str) -> Result<(), Error> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if user.is_empty() || user.starts_with('-') || !user.bytes().all(is_plain) {
        return Err(Error::Invalid(format!("AdminUsername `{user}` is not a user name")));
    }
    Ok(())
}

pub(super) async fn create(fleet: &Arc<Fleet>, spec: &InstanceSpec) -> Result<Instance, Error> {
    let name = fleet.names.fresh();
    let mut cleanup = Cleanup::new(fleet, &name, Made::Nothing);
    let limit = fleet.limits.boot_timeout;
    let plan = Plan { fleet, spec, name: &name, began: Timestamp::now() };
    let outcome = tokio::time::timeout(limit, plan.provision(&mut cleanup.made)).await.unwrap_or_else(|_| {
        let limit = SignedDuration::try_from(limit).unwrap_or_default();
        Err(Error::TimedOut(format!("Azure did not provision {name} within {limit:#}")))
    });
    if outcome.is_ok() {
        cleanup.made = Made::Nothing;
    }
    cleanup.run().await;
    outcome
}

struct Plan<'a> {
    fleet: &'a Fleet,
    spec: &'a InstanceSpec,
    name: &'a str,
    began: Timestamp,
}

impl Plan<'_> {
    /// `made` always says what may exist, wherever this is dropped.
    async fn provision(&self, made: &mut Made) -> Result<Instance, Error> {
        let Fleet { client, layout, .. } = self.fleet;
        let (machine, disk) = self.machine().await?;
        let requests =
            (layout.interface(self.name)?.put(self.interface()), layout.machines.join(self.name)?.put(machine));
        let was_refused = |error: &purlin_arm::Error| error.outcome() == Outcome::Rejected;

        *made = Made::Interface;
        let interface = client.run(requests.0).await;
        if interface.as_ref().is_err_and(was_refused) {
            *made = Made::Nothing;
        }
        let address = address_of(&interface?);

        *made = Made::Machine(disk);
        let machine = client.run(requests.1).await;
        if machine.as_ref().is_err_and(was_refused) {
            *made = Made::Interface;
        }
        Ok(self.fleet.instance(&machine?, address))
    }

    fn tags(&self, last: (&str, String)) -> Value {
        let names = &self.fleet.names;
        let own = [
            (names.set_tag.as_str(), names.id.clone()),
            (names.type_tag.as_str(), self.spec.instance_type.clone()),
            (CREATED_AT, self.began.to_string()),
            last,
        ];
        self.spec.tags.iter().map(|(key, value)| (key.as_str(), value.clone())).chain(own).collect()
    }

    fn interface(&self) -> Value {
        let Fleet { layout, limits, .. } = self.fleet;
        let claimed_until = self.began.checked_add(limits.boot_timeout).unwrap_or(Timestamp::MAX);
        json!({
            "location": layout.placement.location,
            "tags": self.tags((CLAIMED_UNTIL, claimed_until.to_string())),
            "properties": {"ipConfigurations": [{
                "name": "ip1",
                "properties": {"subnet": {"id": layout.subnet.path.to_string()}, "privateIPAllocationMethod": "Dynamic"},
            }]},
        })
    }

    /// The machine's body. All that can be wrong with the spec shows here, before anything is made.
    async fn machine(&self) -> Result<(Value, Disk), Error> {
        let Fleet { layout, names, .. } = self.fleet;
        names.check_tags(&self.spec.tags)?;
        if self.spec.size.is_empty() {
            return Err(Error::Invalid("the machine has no size".to_owned()));
        }
        let secret = hex::encode(ssh::random::<20>()?);
        let os_profile = self.os_profile(&secret)?;
        let (storage_profile, disk) = self.storage_profile().await?;
        let interface = json!({
            "id": layout.interface(self.name)?.path.to_string(),
            "properties": {"primary": true, "deleteOption": "Delete"},
        });
        let mut properties = json!({
            "hardwareProfile": {"vmSize": self.spec.size},
            "storageProfile": storage_profile,
            "networkProfile": {"networkInterfaces": [interface]},
            "osProfile": os_profile,
        });
        if self.spec.spot {
            properties["priority"] = "Spot".into();
            properties["evictionPolicy"] = "Delete".into();
            properties["billingProfile"] = json!({"maxPrice": -1});
        }
        let tags = self.tags((&names.secret_tag, secret_digest(&secret)));
        Ok((json!({"location": layout.placement.location, "tags": tags, "properties": properties}), disk))
    }

    /// The secret travels in the custom data, which Azure never shows again.
    fn os_profile(&self, secret: &str) -> Result<Value, Error> {
        let admin_user = &self.fleet.admin_user;
        let script =
            format!("#!/bin/sh\n(umask 077 && printf %s {secret} >{SECRET_FILE})\n{}\n", self.spec.init_command);
        if script.len() > LONGEST_SCRIPT {
            return Err(Error::Invalid("the init command is over Azure's limit of 64 KiB".to_owned()));
        }
        // Azure wants a key where passwords are off. Nobody keeps the private half of this one.
        let key = match &self.spec.public_key {
            Some(key) => key.clone(),
            None => SshKey::generate()?.public_key().to_owned(),
        };
        let keys = [json!({"path": format!("/home/{admin_user}/.ssh/authorized_keys"), "keyData": key})];
        Ok(json!({
            "computerName": self.name,
            "adminUsername": admin_user,
            "customData": STANDARD.encode(script),
            "linuxConfiguration": {"disablePasswordAuthentication": true, "ssh": {"publicKeys": keys}},
        }))
    }

    async fn storage_profile(&self) -> Result<(Value, Disk), Error> {
        let mut disk = json!({"name": format!("{}{DISK}", self.name), "osType": "Linux", "createOption": "FromImage"});
        match self.fleet.layout.image(&self.spec.image)? {
            Image::Reference(image) => {
                disk["deleteOption"] = "Delete".into();
                Ok((json!({"imageReference": {"id": image.to_string()}, "osDisk": disk}), Disk::Managed))
            }
            Image::Vhd(image, storage) => {
                let blob = self.fleet.blob_url(storage, &format!("{}{BLOB}", self.name)).await?;
                disk["image"] = json!({"uri": image});
                disk["vhd"] = json!({"uri": blob});
                Ok((json!({"osDisk": disk}), Disk::Blob))
            }
        }
    }
}
