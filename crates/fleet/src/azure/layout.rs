//! Where a set's objects are in Azure. Every configured name is checked here, before the first call.

use purlin_arm::{Request, ResourcePath};
use serde_json::Value;

use super::names::{DISK, INTERFACE};
use crate::{Error, Gallery, Placement, Storage};

pub(super) const COMPUTE: &str = "2024-07-01";
pub(super) const DISKS: &str = "2024-03-02";
pub(super) const NETWORK: &str = "2024-05-01";
pub(super) const STORAGE: &str = "2024-01-01";

/// An object or a list in ARM, with the API version that it is called in.
#[derive(Clone)]
pub(super) struct Place {
    pub path: ResourcePath,
    pub version: &'static str,
}

impl Place {
    pub(super) fn join(&self, name: &str) -> Result<Self, Error> {
        Ok(Self { path: self.path.join(name)?, version: self.version })
    }

    pub(super) fn get(&self) -> Request {
        Request::get(&self.path, self.version)
    }

    pub(super) fn put(&self, body: Value) -> Request {
        Request::put(&self.path, self.version, body)
    }
}

/// What a machine's disk is made from.
pub(super) enum Image<'a> {
    /// A VHD, which needs a blob for the disk.
    Vhd(&'a str, &'a Storage),
    /// A managed image, or a version in a gallery.
    Reference(ResourcePath),
}

pub(super) struct Layout {
    pub placement: Placement,
    pub subscription: String,
    pub machines: Place,
    pub interfaces: Place,
    pub disks: Place,
    pub subnet: Place,
}

pub(super) fn check(placement: &Placement) -> Result<(), Error> {
    let required = [
        ("Location", &placement.location),
        ("ResourceGroup", &placement.resource_group),
        ("Network", &placement.network),
        ("Subnet", &placement.subnet),
    ];
    let groups = [("NetworkResourceGroup", &placement.network_group), ("ImageResourceGroup", &placement.image_group)];
    let groups = groups.into_iter().filter_map(|(key, group)| Some((key, group.as_ref()?)));
    let storage =
        placement.storage.iter().flat_map(|it| [("StorageAccount", &it.account), ("BlobContainer", &it.container)]);
    let gallery = placement.gallery.iter();
    let gallery =
        gallery.flat_map(|it| [("SharedImageGalleryName", &it.name), ("SharedImageGalleryImageVersion", &it.version)]);
    required.into_iter().chain(groups).chain(storage).chain(gallery).try_for_each(|(key, name)| check_name(key, name))
}

fn check_name(key: &str, name: &str) -> Result<(), Error> {
    if matches!(name.trim(), "" | "." | "..") || name.contains(['/', '?', '#', '{', '}']) {
        return Err(Error::Invalid(format!("{key} must be one name, not `{name}`")));
    }
    Ok(())
}

fn place(subscription: &str, group: &str, rest: &str, version: &'static str) -> Result<Place, Error> {
    let path =
        ResourcePath::from_id(&format!("/subscriptions/{subscription}/resourceGroups/{group}/providers/{rest}"))?;
    Ok(Place { path, version })
}

impl Layout {
    pub(super) fn new(placement: Placement, subscription: &str) -> Result<Self, Error> {
        let own = |rest, version| place(subscription, &placement.resource_group, rest, version);
        let network_group = placement.network_group.as_ref().unwrap_or(&placement.resource_group);
        let subnet = format!("Microsoft.Network/virtualNetworks/{}/subnets/{}", placement.network, placement.subnet);
        Ok(Self {
            machines: own("Microsoft.Compute/virtualMachines", COMPUTE)?,
            interfaces: own("Microsoft.Network/networkInterfaces", NETWORK)?,
            disks: own("Microsoft.Compute/disks", DISKS)?,
            subnet: place(subscription, network_group, &subnet, NETWORK)?,
            subscription: subscription.to_owned(),
            placement,
        })
    }

    pub(super) fn interface(&self, machine: &str) -> Result<Place, Error> {
        self.interfaces.join(&format!("{machine}{INTERFACE}"))
    }

    pub(super) fn disk(&self, machine: &str) -> Result<Place, Error> {
        self.disks.join(&format!("{machine}{DISK}"))
    }

    pub(super) fn account(&self, storage: &Storage) -> Result<Place, Error> {
        let account = format!("Microsoft.Storage/storageAccounts/{}", storage.account);
        place(&self.subscription, &self.placement.resource_group, &account, STORAGE)
    }

    pub(super) fn image<'a>(&'a self, image: &'a str) -> Result<Image<'a>, Error> {
        if image.starts_with("https://") || image.starts_with("http://") {
            let lacking =
                || Error::Invalid("a VHD image needs StorageAccount and BlobContainer for its disks".to_owned());
            return Ok(Image::Vhd(image, self.placement.storage.as_ref().ok_or_else(lacking)?));
        }
        if image.starts_with("/subscriptions/") {
            return Ok(Image::Reference(ResourcePath::from_id(image)?));
        }
        check_name("the image", image)?;
        let rest = match &self.placement.gallery {
            Some(Gallery { name, version }) => {
                format!("Microsoft.Compute/galleries/{name}/images/{image}/versions/{version}")
            }
            None => format!("Microsoft.Compute/images/{image}"),
        };
        let group = self.placement.image_group.as_ref().unwrap_or(&self.placement.resource_group);
        Ok(Image::Reference(place(&self.subscription, group, &rest, COMPUTE)?.path))
    }
}
