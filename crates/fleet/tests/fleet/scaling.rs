//! `scale`, `keep` and `check`.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Duration;

use purlin_arm::Request;
use purlin_fleet::{AzureSet, Error, Event, Instance, InstanceSet, InstanceSpec, Tags, check, keep, scale};
use purlin_sandbox::azure::{Effect, Fault, LoggedRequest};

use crate::world::{INTERFACES, MACHINES, World, failure, path, refusal, until};

/// The most requests that arrived within any one second.
fn busiest_second(requests: &[LoggedRequest]) -> usize {
    let times: Vec<_> = requests.iter().map(|request| request.time.as_microsecond()).collect();
    times
        .iter()
        .enumerate()
        .map(|(at, start)| times[at..].partition_point(|time| time - start < 1_000_000))
        .max()
        .unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn scaling_to_200_keeps_to_its_limits_and_a_list_then_costs_a_request_a_page() {
    const RATE: usize = 60;
    const AT_ONCE: usize = 8;
    let mut world = World::new().await;
    (world.config.limits.requests_per_second, world.config.limits.concurrent_creates) = (RATE as u32, AT_ONCE as u32);
    let set = world.set("a").await;
    assert_eq!(scale(&set, &world.spec(), 200, &world.config.limits, |_| ()).await.unwrap().len(), 200);

    let mut requests = world.control().requests();
    requests.retain(|request| request.path.contains("/providers/"));
    let seconds = requests.last().unwrap().time.duration_since(requests[0].time).as_secs_f64();
    let busiest = busiest_second(&requests);
    println!("{} requests in {seconds:.1} s, at most {busiest} in one second", requests.len());
    assert!(requests.len() as f64 <= RATE as f64 * seconds + 1.0);
    // Requests that were sent apart can reach a stalled simulator together, one for each create under way.
    assert!(busiest <= RATE + AT_ONCE);

    let mut under_way = 0;
    for request in &requests {
        match request.method.as_str() {
            "PUT" if request.path.contains(INTERFACES) => under_way += 1,
            "GET" if request.path.contains("/virtualMachines/") => under_way -= 1,
            _ => {}
        }
        assert!(under_way <= AT_ONCE);
    }
    world.control().clear_requests();
    assert!(set.list().await.unwrap().iter().all(|instance| instance.address.is_some()));
    assert_eq!(world.control().requests().len(), 4);
}

#[tokio::test]
async fn scale_replaces_failed_machines_and_destroys_the_newest_first() {
    let world = World::new().await;
    let (set, spec) = (world.set("a").await, world.spec());
    let mut names = Vec::new();
    for _ in 0..4 {
        names.push(set.create(&spec).await.unwrap().name);
    }
    world.once("PATCH", MACHINES, failure("InternalError"));
    set.set_tags(&names[0], &spec.tags).await.unwrap_err();
    let left = scale(&set, &spec, 2, &world.config.limits, |_| ()).await.unwrap();
    assert_eq!(left.into_iter().map(|instance| instance.name).collect::<Vec<_>>(), names[1..3]);
    assert_eq!(world.names().await.len(), 6);
}

#[tokio::test]
async fn scale_pauses_as_long_as_each_error_calls_for() {
    let mut world = World::new().await;
    (world.config.limits.concurrent_creates, world.config.limits.sync_interval) = (1, Duration::from_millis(400));
    world.once("PUT", MACHINES, Effect::Throttle { retry_after: Some(1) });
    world.once("PUT", MACHINES, refusal(409, "QuotaExceeded", "Too many."));
    let set = world.set("a").await;
    assert_eq!(scale(&set, &world.spec(), 3, &world.config.limits, |_| ()).await.unwrap().len(), 3);

    let mut puts = world.control().requests();
    puts.retain(|request| request.method == "PUT");
    let pause_after = |at: usize| puts[at + 1].time.duration_since(puts[at].time).as_millis();
    assert_eq!((puts[1].status, puts[3].status, puts.len()), (429, 409, 10));
    assert!(pause_after(1) >= 1000 && pause_after(3) >= 400);
}

#[tokio::test]
async fn scale_gives_up_on_a_quota_that_stays_and_at_once_on_a_missing_image() {
    let mut world = World::new().await;
    (world.config.limits.concurrent_creates, world.config.limits.max_instances) = (1, 5);
    world.control().configure(|settings| settings.core_quota = Some(4));
    let (set, limits) = (world.set("a").await, &world.config.limits);
    assert!(matches!(scale(&set, &world.spec(), 6, limits, |_| ()).await, Err(Error::Invalid(_))));
    assert!(matches!(scale(&set, &world.spec(), 5, limits, |_| ()).await, Err(Error::Quota(_))));
    assert_eq!(world.names().await.len(), 2 * 3);

    world.control().clear_requests();
    let error = keep(&set, &world.config.spec(None, Some("missing")).unwrap(), 5, limits, |_| ()).await;
    assert!(error.to_string().contains("images/missing"), "{error}");
    assert_eq!((world.count("PUT", MACHINES), world.names().await.len()), (1, 2 * 3));
}

#[tokio::test]
async fn keep_replaces_an_evicted_machine() {
    let world = World::new().await;
    let (set, spec) = (world.set("a").await, world.config.spec(Some("large.spot"), None).unwrap());
    let settled = Mutex::new(Vec::new());
    let report = |event: Event| {
        if let Event::Settled(instances) = event {
            settled.lock().unwrap().push(instances.to_vec());
        }
    };
    let evict = async {
        until(async || settled.lock().unwrap().len() == 1).await;
        let victim = path(MACHINES, &settled.lock().unwrap()[0][0].name);
        world.client.run(Request::post(&victim.join("simulateEviction").unwrap(), "1")).await.unwrap();
        until(async || settled.lock().unwrap().len() == 2).await;
    };
    tokio::select! {
        error = keep(&set, &spec, 2, &world.config.limits, report) => panic!("{error}"),
        () = evict => {}
    }
    assert_eq!((world.count("PUT", MACHINES), set.list().await.unwrap().len()), (3, 2));
}

#[tokio::test]
async fn check_destroys_its_machine_when_it_fails_or_is_interrupted() {
    let world = World::new().await;
    let (set, spec, limits) = (world.set("a").await, world.spec(), &world.config.limits);
    world
        .control()
        .inject(Fault::new(refusal(403, "AuthorizationFailed", "No.")).method("GET").path(INTERFACES).skip(1).times(1));
    let error = check(&set, &spec, None, limits, std::future::pending(), |_| ()).await.unwrap_err();
    assert_eq!((error.to_string().as_str(), world.count("PUT", MACHINES)), ("AuthorizationFailed: No.", 1));
    assert_eq!(world.names().await, [""; 0]);

    world.control().clear_requests();
    world
        .control()
        .inject(Fault::new(Effect::LateReply { millis: 3_600_000 }).method("GET").path(MACHINES).skip(1).times(1));
    let interrupted = until(async || world.count("GET", MACHINES) == 2);
    assert!(matches!(check(&set, &spec, None, limits, interrupted, |_| ()).await, Err(Error::Interrupted)));
    assert_eq!(world.names().await, [""; 0]);
}

/// A set whose list is one call behind, as Azure's can be.
struct Lagging(AzureSet, Mutex<Vec<Instance>>);

#[async_trait::async_trait]
impl InstanceSet for Lagging {
    async fn create(&self, spec: &InstanceSpec) -> Result<Instance, Error> {
        self.0.create(spec).await
    }

    async fn list(&self) -> Result<Vec<Instance>, Error> {
        let fresh = self.0.list().await?;
        Ok(std::mem::replace(&mut self.1.lock().unwrap(), fresh))
    }

    async fn set_tags(&self, name: &str, tags: &Tags) -> Result<(), Error> {
        self.0.set_tags(name, tags).await
    }

    async fn destroy(&self, name: &str) -> Result<(), Error> {
        self.0.destroy(name).await
    }

    async fn address(&self, name: &str) -> Result<Option<IpAddr>, Error> {
        self.0.address(name).await
    }

    async fn stop(&self) -> Result<(), Error> {
        self.0.stop().await
    }
}

#[tokio::test]
async fn scale_does_not_overshoot_when_the_list_lags() {
    let world = World::new().await;
    let set = Lagging(world.set("a").await, Mutex::default());
    assert_eq!(scale(&set, &world.spec(), 2, &world.config.limits, |_| ()).await.unwrap().len(), 2);
    assert_eq!(world.count("PUT", MACHINES), 2);
}
