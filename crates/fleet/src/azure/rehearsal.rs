//! Giving an empty simulator what a real subscription already has.

use purlin_arm::ResourcePath;
use serde_json::{Value, json};

use super::Fleet;
use super::layout::{COMPUTE, Image, NETWORK, Place, STORAGE};
use crate::Error;

impl Fleet {
    pub(super) async fn furnish(&self) -> Result<(), Error> {
        let layout = &self.layout;
        self.ensure(&layout.machines.path, 4, COMPUTE, json!({})).await?;
        self.furnish_subnet().await?;
        if let Some(storage) = &layout.placement.storage {
            let account = layout.account(storage)?;
            let container = ["blobServices", "default", "containers", &storage.container];
            let container = container.iter().try_fold(account, |place, segment| place.join(segment))?.path;
            self.ensure(&container, 8, STORAGE, json!({"kind": "StorageV2", "sku": {"name": "Standard_LRS"}})).await?;
            self.ensure(&container, 12, STORAGE, json!({})).await?;
        }
        Ok(())
    }

    pub(super) async fn furnish_image(&self, image: &str) -> Result<(), Error> {
        if let Image::Reference(image) = self.layout.image(image)? {
            // The group, and then the image, or the gallery, the image's definition and its version.
            let depths = [4, 8, 10, 12].into_iter().filter(|depth| *depth <= image.segments().len());
            for depth in depths.filter(|depth| image.segments()[depth - 1] != "latest") {
                self.ensure(&image, depth, COMPUTE, json!({})).await?;
            }
        }
        Ok(())
    }

    async fn furnish_subnet(&self) -> Result<(), Error> {
        let subnet = &self.layout.subnet.path;
        self.ensure(subnet, 4, NETWORK, json!({})).await?;
        let space = json!({"properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/8"]}}});
        let network = self.ensure(subnet, 8, NETWORK, space).await?;
        let taken = network["properties"]["subnets"].as_array().map_or(0, Vec::len);
        self.ensure(subnet, 10, NETWORK, json!({"properties": {"addressPrefix": format!("10.{taken}.0.0/16")}}))
            .await
            .map(drop)
    }

    /// The object named by the first `depth` segments of `path`, made from `body` if it is missing.
    async fn ensure(
        &self,
        path: &ResourcePath,
        depth: usize,
        version: &'static str,
        mut body: Value,
    ) -> Result<Value, Error> {
        let manager = &self.client.cloud().resource_manager;
        if !purlin_arm::is_loopback(manager) {
            return Err(Error::Invalid(format!("{manager} is not a simulator on this machine")));
        }
        let id: String = path.segments().iter().take(depth).flat_map(|segment| ["/", segment]).collect();
        let place = Place { path: ResourcePath::from_id(&id)?, version };
        if let Some(existing) = self.read(&place).await? {
            return Ok(existing);
        }
        body["location"] = self.layout.placement.location.as_str().into();
        Ok(self.client.run(place.put(body)).await?)
    }
}
