//! What a set needs to know, and reading it from an Arvados cluster config.

mod arvados;
mod section;

use std::time::Duration;

use purlin_arm::{Secret, Settings};

use crate::{Error, InstanceSpec, Tags};

/// Everything about a set but its id. The default lacks only the [`Placement`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// How to log in.
    pub account: Account,
    /// Where machines go.
    pub placement: Placement,
    /// Rates and deadlines.
    pub limits: Limits,
    /// The kinds of machine on offer.
    pub instance_types: Vec<InstanceType>,
    /// The image to use when none is named.
    pub image: Option<String>,
    /// Tags for every machine.
    pub resource_tags: Tags,
    /// Starts the names of the set's own tags.
    pub tag_prefix: String,
    /// The administrator's account on each machine.
    pub admin_user: String,
    /// The key that logs in to that account: its text, or a `file://` URL.
    pub private_key: Option<Secret>,
    /// Whether the key's public half is put on each machine, and not already in the image.
    pub deploy_public_key: bool,
    /// The port of each machine's SSH server.
    pub ssh_port: u16,
    /// Shell commands that run as root at first boot.
    pub init_command: String,
    /// A shell command that succeeds once a machine has booted.
    pub boot_probe: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            account: Account::default(),
            placement: Placement::default(),
            limits: Limits::default(),
            instance_types: Vec::new(),
            image: None,
            resource_tags: Tags::new(),
            tag_prefix: "Arvados".to_owned(),
            admin_user: "crunch".to_owned(),
            private_key: None,
            deploy_public_key: true,
            ssh_port: 22,
            init_command: String::new(),
            boot_probe: String::new(),
        }
    }
}

/// How to log in. Without a client secret, the `ARM_*` variables choose the login, and the Azure CLI is the fallback.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Account {
    /// The subscription that machines are billed to.
    pub subscription_id: Option<String>,
    /// The service principal's tenant.
    pub tenant_id: Option<String>,
    /// The service principal.
    pub client_id: Option<String>,
    /// The service principal's secret.
    pub client_secret: Option<Secret>,
    /// A cloud's name, such as `AzurePublicCloud`.
    pub environment: Option<String>,
    /// The host that describes a cloud with no name. It wins over `environment`.
    pub metadata_host: Option<String>,
}

impl Account {
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let configured = |key: &str| match key {
            "subscriptionId" => self.subscription_id.clone(),
            "tenantId" => self.tenant_id.clone(),
            "clientId" => self.client_id.clone(),
            "clientSecret" => self.client_secret.as_ref().map(|secret| secret.expose().to_owned()),
            "environment" => self.environment.clone(),
            "metadataHost" => self.metadata_host.clone(),
            _ => None,
        };
        let may_read = |name: &str| self.client_secret.is_none() || name == "ARM_METADATA_HOSTNAME";
        Ok(Settings::resolve(configured, |name| std::env::var(name).ok().filter(|_| may_read(name)))?)
    }
}

/// Where machines go.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Placement {
    /// Such as `centralus`.
    pub location: String,
    /// The group of the machines, their interfaces and disks, and the storage account.
    pub resource_group: String,
    /// The virtual network.
    pub network: String,
    /// The subnet in that network.
    pub subnet: String,
    /// The network's group, if it is another.
    pub network_group: Option<String>,
    /// The images' group, if it is another.
    pub image_group: Option<String>,
    /// Where the disks of machines made from a VHD go.
    pub storage: Option<Storage>,
    /// Where images are looked up by name. Without it they are managed images.
    pub gallery: Option<Gallery>,
}

/// A blob container.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Storage {
    /// The storage account's name.
    pub account: String,
    /// The container's name.
    pub container: String,
}

/// A shared image gallery.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Gallery {
    /// The gallery's name.
    pub name: String,
    /// The version of the image.
    pub version: String,
}

/// Rates and deadlines.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Requests to Azure each second, polls and retries included. Zero is no limit.
    pub requests_per_second: u32,
    /// Creates that [`scale`](crate::scale) runs at once. Zero is no limit.
    pub concurrent_creates: u32,
    /// The most machines that [`scale`](crate::scale) may be asked for. Zero is no limit.
    pub max_instances: u32,
    /// How long a leftover is left alone.
    pub grace: Duration,
    /// How long a create may take. For this long, no process collects what was made for it.
    pub boot_timeout: Duration,
    /// The time between looks at a set that is as it should be, and the pause after a quota or capacity error.
    pub sync_interval: Duration,
    /// The time between looks at a machine that is expected to change.
    pub probe_interval: Duration,
    /// How long one request waits out throttling before it fails as [`Error::RateLimited`].
    pub throttle_patience: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests_per_second: 10,
            concurrent_creates: 1,
            max_instances: 0,
            grace: Duration::from_secs(20),
            boot_timeout: Duration::from_secs(600),
            sync_interval: Duration::from_secs(60),
            probe_interval: Duration::from_secs(10),
            throttle_patience: Duration::from_secs(30),
        }
    }
}

/// A kind of machine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InstanceType {
    /// The scheduler's name for it.
    pub name: String,
    /// Azure's name for its size.
    pub size: String,
    /// Its price, in any unit.
    pub price: f64,
    /// Whether it is a spot machine.
    pub spot: bool,
    /// Whether it asks for a scratch disk, which is not supported.
    pub adds_scratch: bool,
}

impl Config {
    /// Reads an Arvados cluster config, or the part of one that has `CloudVMs`. All of its problems are reported at once.
    pub fn from_yaml(text: &str) -> Result<Self, Error> {
        arvados::read(text)
    }

    /// The machine that the config describes: of the named type or the cheapest, from the named image or the config's.
    ///
    /// If the config lists no types, the name is Azure's for a size. The spec has no public key; see
    /// [`SshKey`](crate::SshKey).
    pub fn spec(&self, instance_type: Option<&str>, image: Option<&str>) -> Result<InstanceSpec, Error> {
        let InstanceType { name, size, spot, adds_scratch, .. } = self.instance_type(instance_type)?;
        if adds_scratch {
            return Err(Error::Invalid(format!("instance type `{name}` has AddedScratch, which is not supported")));
        }
        let image = image.or(self.image.as_deref());
        let image =
            image.ok_or_else(|| Error::Invalid("no image is named, and the config has no ImageID".to_owned()))?;
        Ok(InstanceSpec {
            instance_type: name,
            size,
            spot,
            image: image.to_owned(),
            tags: self.resource_tags.clone(),
            public_key: None,
            init_command: self.init_command.clone(),
        })
    }

    fn instance_type(&self, wanted: Option<&str>) -> Result<InstanceType, Error> {
        let types = self.instance_types.iter();
        let Some(name) = wanted else {
            let cheapest = types.min_by(|a, b| a.adds_scratch.cmp(&b.adds_scratch).then(a.price.total_cmp(&b.price)));
            let none = || Error::Invalid("no instance type is named, and the config has no InstanceTypes".to_owned());
            return cheapest.cloned().ok_or_else(none);
        };
        if self.instance_types.is_empty() {
            return Ok(InstanceType { name: name.to_owned(), size: name.to_owned(), ..InstanceType::default() });
        }
        types.clone().find(|known| known.name == name).cloned().ok_or_else(|| {
            let names: Vec<_> = types.map(|known| known.name.as_str()).collect();
            Error::Invalid(format!("the config has no instance type `{name}`; it has {}", names.join(", ")))
        })
    }
}
