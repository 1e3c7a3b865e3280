//! The set on Azure.

mod collect;
mod create;
mod layout;
mod names;
mod rehearsal;
mod remove;
mod storage;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use purlin_arm::{Client, Gate, Options, Request, RetryPolicy};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::collect::{Collection, Leftover, LeftoverKind, Verdict};
use self::layout::{Layout, Place};
use self::names::{CREATED_AT, INTERFACE, Names, name_of, tag, tags_of, time_tag};
use self::remove::{Cleanup, Disk, Made};
use self::storage::Blobs;
use crate::pace::Pace;
use crate::{Config, Error, Instance, InstanceSet, InstanceSpec, Limits, State, Tags};

/// A set of Azure virtual machines. Clones share one rate limit and one set of background tasks.
#[derive(Clone)]
pub struct AzureSet(Arc<Fleet>);

struct Fleet {
    client: Client,
    layout: Layout,
    names: Names,
    limits: Limits,
    admin_user: String,
    blobs: Blobs,
    background: TaskTracker,
    stopping: CancellationToken,
    /// The first removal that the background gave up on.
    not_removed: OnceLock<Error>,
}

impl AzureSet {
    /// Checks the config and finds the cloud. The id is up to 40 lower-case letters, digits and hyphens.
    pub async fn connect(config: &Config, id: &str) -> Result<Self, Error> {
        let names = Names::new(id, &config.tag_prefix)?;
        names.check_tags(&config.resource_tags)?;
        layout::check(&config.placement)?;
        create::check_admin_user(&config.admin_user)?;
        let options = Options {
            retry: RetryPolicy { patience: config.limits.throttle_patience, ..RetryPolicy::default() },
            gate: Pace::per_second(config.limits.requests_per_second).map(|pace| Arc::new(pace) as Arc<dyn Gate>),
            ..Options::default()
        };
        let client = Client::connect(config.account.settings()?, options).await?;
        Ok(Self(Arc::new(Fleet {
            layout: Layout::new(config.placement.clone(), client.subscription_id())?,
            client,
            names,
            limits: config.limits,
            admin_user: config.admin_user.clone(),
            blobs: Blobs::default(),
            background: TaskTracker::new(),
            stopping: CancellationToken::new(),
            not_removed: OnceLock::new(),
        })))
    }

    /// The set's interfaces, disks and blobs that no machine has, and whether each is due for collection.
    pub async fn leftovers(&self) -> Result<Vec<Leftover>, Error> {
        self.0.leftovers().await
    }

    /// Deletes the leftovers that are due, and waits until they are gone.
    pub async fn collect(&self) -> Result<Collection, Error> {
        self.0.collect().await
    }

    /// Collects in the background until [`stop`](InstanceSet::stop): now, and then with this pause between passes.
    pub fn collect_every(&self, pause: Duration, report: impl Fn(Result<Collection, Error>) + Send + 'static) {
        let fleet = Arc::clone(&self.0);
        self.0.background.spawn(self.0.stopping.clone().run_until_cancelled_owned(async move {
            loop {
                let outcome = fleet.collect().await;
                let asked = outcome.as_ref().err().and_then(Error::retry_after).unwrap_or_default();
                report(outcome);
                tokio::time::sleep(pause.max(asked)).await;
            }
        }));
    }

    /// Makes the groups, subnet and storage that the config names, so that a simulator can run the set.
    /// It is refused for any cloud that is not on this machine.
    pub async fn furnish_simulator(&self) -> Result<(), Error> {
        self.0.furnish().await
    }

    /// The same for an image.
    pub async fn furnish_simulator_with(&self, image: &str) -> Result<(), Error> {
        self.0.furnish_image(image).await
    }
}

#[async_trait]
impl InstanceSet for AzureSet {
    async fn create(&self, spec: &InstanceSpec) -> Result<Instance, Error> {
        create::create(&self.0, spec).await
    }

    async fn list(&self) -> Result<Vec<Instance>, Error> {
        let Fleet { client, layout, names, .. } = &*self.0;
        let mut machines = client.list(layout.machines.get()).await?;
        machines.retain(|machine| names.owns(machine, ""));
        let interfaces = client.list(layout.interfaces.get()).await?;
        let addresses: HashMap<_, _> = interfaces.iter().map(|it| (folded_id(it), address_of(it))).collect();
        let address = |machine: &Value| {
            *addresses.get(&folded_id(&machine["properties"]["networkProfile"]["networkInterfaces"][0]))?
        };
        Ok(machines.iter().map(|machine| self.0.instance(machine, address(machine))).collect())
    }

    async fn set_tags(&self, name: &str, tags: &Tags) -> Result<(), Error> {
        let Fleet { client, layout, names, .. } = &*self.0;
        names.check_tags(tags)?;
        let machine = self.0.machine(name).await?.ok_or_else(|| Error::NotFound(name.to_owned()))?;
        // The set's own tags never change, so this read cannot undo another writer's work.
        let own = tags_of(&machine).filter(|(key, _)| names.is_reserved(key));
        let all: Value = own.chain(tags.iter().map(|(key, value)| (key.as_str(), value.as_str()))).collect();
        let Place { path, version } = layout.machines.join(name)?;
        client.run(Request::patch(&path, version, json!({"tags": all})).idempotent()).await?;
        Ok(())
    }

    async fn destroy(&self, name: &str) -> Result<(), Error> {
        let Some(machine) = self.0.machine(name).await? else { return Ok(()) };
        self.0.delete(&self.0.layout.machines.join(name)?).await?;
        let is_blob = machine["properties"]["storageProfile"]["osDisk"]["vhd"].is_object();
        let made = Made::Parts(if is_blob { Disk::Blob } else { Disk::Managed });
        Cleanup::new(&self.0, name, made).run().await;
        Ok(())
    }

    async fn address(&self, name: &str) -> Result<Option<IpAddr>, Error> {
        let missing = || Error::NotFound(name.to_owned());
        self.0.names.machine_of(name, "").ok_or_else(missing)?;
        let interface = self.0.read(&self.0.layout.interface(name)?).await?;
        Ok(address_of(&interface.filter(|it| self.0.names.owns(it, INTERFACE)).ok_or_else(missing)?))
    }

    async fn stop(&self) -> Result<(), Error> {
        self.0.stopping.cancel();
        self.0.background.close();
        self.0.background.wait().await;
        self.0.not_removed.get().cloned().map_or(Ok(()), Err)
    }
}

impl Fleet {
    async fn read(&self, place: &Place) -> Result<Option<Value>, Error> {
        Ok(self.client.get(&place.path, place.version).await?)
    }

    async fn delete(&self, place: &Place) -> Result<(), Error> {
        Ok(self.client.delete(&place.path, place.version).await?)
    }

    /// One of the set's machines, unless it is gone. Anyone else's is an error.
    async fn machine(&self, name: &str) -> Result<Option<Value>, Error> {
        let foreign = || Error::NotFound(name.to_owned());
        self.names.machine_of(name, "").ok_or_else(foreign)?;
        let machine = self.read(&self.layout.machines.join(name)?).await?;
        machine.map(|machine| self.names.owns(&machine, "").then_some(machine).ok_or_else(foreign)).transpose()
    }

    fn instance(&self, machine: &Value, address: Option<IpAddr>) -> Instance {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let properties = &machine["properties"];
        let callers = tags_of(machine).filter(|(key, _)| !self.names.is_reserved(key));
        Instance {
            name: name_of(machine).to_owned(),
            id: text(&machine["id"]),
            instance_type: tag(machine, &self.names.type_tag).unwrap_or_default().to_owned(),
            size: text(&properties["hardwareProfile"]["vmSize"]),
            spot: properties["priority"] == "Spot",
            state: match text(&properties["provisioningState"]).to_ascii_lowercase().as_str() {
                "creating" => State::Creating,
                "failed" => State::Failed,
                "deleting" => State::Deleting,
                _ => State::Ready,
            },
            address,
            created_at: time_tag(machine, CREATED_AT),
            tags: callers.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            secret_digest: tag(machine, &self.names.secret_tag).unwrap_or_default().to_owned(),
        }
    }
}

/// Azure does not keep to one case in ids.
fn folded_id(object: &Value) -> String {
    object["id"].as_str().unwrap_or_default().to_lowercase()
}

fn address_of(interface: &Value) -> Option<IpAddr> {
    interface["properties"]["ipConfigurations"][0]["properties"]["privateIPAddress"].as_str()?.parse().ok()
}
