//! A simulator with the example's groups, network and images, and a way round the fleet to look at it.

use std::time::Duration;

use purlin_arm::blob::{BlobAuth, BlobClient, BlobKind, BlobUpload};
use purlin_arm::{Client, Options, Request, ResourcePath, Settings};
use purlin_fleet::{AzureSet, Config, InstanceSpec, Storage};
use purlin_sandbox::azure::{CLIENT_ID, CLIENT_SECRET, Control, Effect, Fault, SUBSCRIPTION_ID, Simulator, TENANT_ID};
use serde_json::{Value, json};

pub(crate) const EXAMPLE: &str = include_str!("../../../../examples/fleet/config.yml");
pub(crate) const VHD: &str = "https://disks.blob.core.windows.net/images/compute.vhd";
pub(crate) const MACHINES: &str = "Compute/virtualMachines";
pub(crate) const INTERFACES: &str = "Network/networkInterfaces";
pub(crate) const DISKS: &str = "Compute/disks";
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

pub(crate) struct World {
    simulator: Simulator,
    pub client: Client,
    pub config: Config,
}

pub(crate) fn id(kind: &str, name: &str) -> String {
    format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/compute/providers/Microsoft.{kind}/{name}")
}

pub(crate) fn path(kind: &str, name: &str) -> ResourcePath {
    ResourcePath::from_id(&id(kind, name)).unwrap()
}

/// A name that set `a` could have made.
pub(crate) fn name_in_a(letter: char) -> String {
    format!("compute-a-{}", letter.to_string().repeat(15))
}

pub(crate) fn refusal(status: u16, code: &str, message: &str) -> Effect {
    Effect::Status { status, code: code.into(), message: message.into() }
}

pub(crate) fn failure(code: &str) -> Effect {
    Effect::FailOperation { code: code.into(), message: "It failed.".into() }
}

pub(crate) async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), waiting).await.unwrap();
}

impl World {
    /// No rate limit, no grace period, no patience with throttling, and short intervals.
    pub(crate) async fn new() -> Self {
        let simulator = Simulator::start().await.unwrap();
        let mut config = Config::from_yaml(EXAMPLE).unwrap();
        config.account.metadata_host = Some(simulator.endpoint().into());
        config.account.subscription_id = Some(SUBSCRIPTION_ID.into());
        config.account.tenant_id = Some(TENANT_ID.into());
        config.account.client_id = Some(CLIENT_ID.into());
        config.account.client_secret = Some(CLIENT_SECRET.into());
        let mut storage = Storage::default();
        (storage.account, storage.container) = ("disks".into(), "vhds".into());
        config.placement.storage = Some(storage);
        let limits = &mut config.limits;
        (limits.requests_per_second, limits.grace, limits.throttle_patience) = (0, Duration::ZERO, Duration::ZERO);
        (limits.sync_interval, limits.probe_interval) = (Duration::from_millis(100), Duration::from_millis(100));

        let env = simulator.env();
        let settings = Settings::resolve(|_| None, |name| env.get(name).cloned()).unwrap();
        let world = Self { client: Client::connect(settings, Options::default()).await.unwrap(), simulator, config };
        let set = world.set("a").await;
        set.furnish_simulator().await.unwrap();
        set.furnish_simulator_with("compute-image").await.unwrap();
        world.control().clear_requests();
        world
    }

    pub(crate) fn control(&self) -> &Control {
        self.simulator.control()
    }

    pub(crate) fn endpoint(&self) -> &str {
        self.simulator.endpoint()
    }

    pub(crate) async fn set(&self, id: &str) -> AzureSet {
        AzureSet::connect(&self.config, id).await.unwrap()
    }

    pub(crate) fn spec(&self) -> InstanceSpec {
        self.config.spec(None, None).unwrap()
    }

    /// Strikes the next request of this method to this kind of object.
    pub(crate) fn once(&self, method: &str, kind: &str, effect: Effect) {
        self.control().inject(Fault::new(effect).method(method).path(kind).times(1));
    }

    /// How many requests of this method have gone to this kind of object.
    pub(crate) fn count(&self, method: &str, kind: &str) -> usize {
        self.control().requests().iter().filter(|it| it.method == method && it.path.contains(kind)).count()
    }

    /// The names of all machines, interfaces, disks and blobs, sorted.
    pub(crate) async fn names(&self) -> Vec<String> {
        let is_wanted = |object: &Value| {
            [MACHINES, INTERFACES, DISKS].iter().any(|kind| object["type"] == format!("Microsoft.{kind}"))
        };
        let objects = self.control().objects().into_iter().filter(is_wanted);
        let mut names: Vec<_> = objects.map(|object| object["name"].as_str().unwrap().to_owned()).collect();
        names.extend(self.blobs().list("vhds", "").await.unwrap().into_iter().map(|blob| blob.name));
        names.sort();
        names
    }

    pub(crate) fn blobs(&self) -> BlobClient {
        let auth = BlobAuth::Bearer(self.client.credential().clone());
        self.client.blobs(&format!("{}/blob/disks/", self.endpoint()), auth).unwrap()
    }

    pub(crate) async fn get(&self, kind: &str, name: &str) -> Value {
        self.client.get(&path(kind, name), "1").await.unwrap().unwrap()
    }

    pub(crate) async fn put(&self, kind: &str, name: &str, mut body: Value) {
        body["location"] = "centralus".into();
        self.client.run(Request::put(&path(kind, name), "1", body)).await.unwrap();
    }

    /// Leaves an interface, a disk and a blob as a long-gone machine of this name and set would have.
    pub(crate) async fn litter(&self, machine: &str, set: &str) {
        self.interface(
            &format!("{machine}-nic"),
            json!({"ArvadosInstanceSetID": set, "created-at": "2020-01-01T00:00:00Z"}),
        )
        .await;
        self.put(DISKS, &format!("{machine}-os"), json!({"properties": {"creationData": {"createOption": "Empty"}}}))
            .await;
        self.blob(&format!("{machine}-os.vhd"), BlobKind::Page).await;
    }

    pub(crate) async fn interface(&self, name: &str, tags: Value) {
        let subnet = id("Network/virtualNetworks", "cluster/subnets/nodes").replace("/compute/", "/network/");
        let configurations = json!([{"name": "ip1", "properties": {"subnet": {"id": subnet}}}]);
        self.put(INTERFACES, name, json!({"tags": tags, "properties": {"ipConfigurations": configurations}})).await;
    }

    pub(crate) async fn blob(&self, name: &str, kind: BlobKind) {
        self.blobs().put("vhds", name, BlobUpload { kind, ..BlobUpload::default() }).await.unwrap();
    }

    /// Makes a machine as another tool would: deleting it leaves its interfaces and its disk.
    pub(crate) async fn machine(&self, name: &str, tags: Value, interfaces: &[String]) {
        let properties = json!({
            "hardwareProfile": {"vmSize": "Standard_B1s"},
            "storageProfile": {"osDisk": {"name": format!("{name}-os"), "createOption": "FromImage"}},
            "networkProfile": {"networkInterfaces": interfaces.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()},
        });
        self.put(MACHINES, name, json!({"tags": tags, "properties": properties})).await;
    }

    /// Deletes a machine behind the fleet's back.
    pub(crate) async fn delete_machine(&self, name: &str) {
        self.client.delete(&path(MACHINES, name), "1").await.unwrap();
    }
}
