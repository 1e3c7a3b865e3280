//! The lock and the journal on each backend: a folder, S3 (moto) and Azure Blob Storage (Azurite).

mod logins;
mod servers;
mod throughput;

use std::time::{Duration, Instant};

use purlin_state::store::{Condition, LocalStore, Store};
use rustix::process::Signal;
use serde_json::Value;

use self::servers::{AWS_LOGIN, AZURE_ACCOUNT, AZURE_KEY, Server};
use crate::harness::{Lab, Running, wait_until};
use crate::sandbox::Azure;
use crate::state::deployed::{assert_converged, close_gate, wait_at_gate, write_chain, writes};

const UP: &str = "up --yes -f";
const LOCK: &str = ".pulumi/locks/organization/demo/dev/purlin.json";
const LOCKED: &str = "the stack is currently locked by";

/// An ordinary stack in some backend, whose Azure is the simulator.
struct Site {
    server: Option<Server>,
    url: String,
    azure: Azure,
    lab: Lab,
}

impl Site {
    fn folder() -> Self {
        let lab = Lab::new();
        Self::new(format!("file://{}", lab.root().join("state").display()), None, lab)
    }

    fn s3() -> Self {
        let lab = Lab::new().envs(AWS_LOGIN);
        let server = Server::moto(&lab);
        let url = format!("s3://state/team/a?endpoint={}&disableSSL=true&s3ForcePathStyle=true", server.address);
        Self::new(url, Some(server), lab)
    }

    fn azure_blob() -> Self {
        let lab = Lab::new().env("AZURE_STORAGE_KEY", AZURE_KEY);
        let server = Server::azurite(&lab);
        let url =
            format!("azblob://state/team/a?storage_account={AZURE_ACCOUNT}&domain={}&protocol=http", server.address);
        Self::new(url, Some(server), lab)
    }

    fn new(url: String, server: Option<Server>, lab: Lab) -> Self {
        let azure = Azure::start(&lab);
        let variables = lab.sandbox_variables();
        let lab = lab.envs(variables);
        write_chain(&lab);
        lab.ok(["login", &url]);
        lab.ok("stack init dev");
        Self { server, url, azure, lab }
    }

    /// Starts an update, and returns once it is held just before it would record its intent to make `gate`.
    fn hold(&self, lease_seconds: &str) -> Running {
        close_gate(&self.azure, "GET");
        let mut run = self.lab.start(self.lab.command(UP).env("PURLIN_LEASE_SECONDS", lease_seconds));
        wait_at_gate(&self.azure, &mut run);
        run
    }

    /// Updates as soon as the lock allows.
    fn take_over(&self) {
        self.azure.clear_faults();
        wait_until("the lock frees itself", || self.lab.ok("stack ls --json").json()[0]["updateInProgress"] == false);
        self.lab.ok(UP);
    }

    fn check_and_destroy(&self, story: &str) {
        assert_converged(&self.lab, &self.azure, 4, story);
        self.lab.ok("destroy --yes -f");
    }

    /// Makes the lock say that its holder is on another host.
    fn move_holder(&self) {
        let edit = async |store: &dyn Store| {
            let mut lock: Value = serde_json::from_slice(&store.get(LOCK).await.unwrap().unwrap().bytes).unwrap();
            lock["hostname"] = "elsewhere".into();
            lock["purlin"]["process"]["table"] = "elsewhere".into();
            store.put(LOCK, lock.to_string().into(), Condition::Always).await.unwrap();
        };
        let variables = AWS_LOGIN.into_iter().chain([("AZURE_STORAGE_KEY", AZURE_KEY)]).collect();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            match self.url.strip_prefix("file://") {
                Some(folder) => edit(&LocalStore::new(folder)).await,
                None => edit(purlin_remote::open_store(&self.url, &variables).await.unwrap().as_ref()).await,
            }
        });
    }

    fn one_of_eight_writes_and_the_rest_name_it(&self) {
        close_gate(&self.azure, "GET");
        let mut runs: Vec<_> = (0..8).map(|_| self.lab.spawn(UP)).collect();
        wait_until("seven runs give way", || {
            runs.iter_mut().filter_map(|run| run.has_ended().then_some(())).count() >= 7
        });
        let place = runs.iter_mut().position(|run| !run.has_ended()).unwrap();
        let holder = runs.remove(place);
        for run in runs {
            run.wait().failed().says(LOCKED).says(&format!("(pid {})", holder.id()));
        }
        self.azure.clear_faults();
        holder.wait().succeeded();
        assert_eq!(writes(&self.azure), 4);
        self.check_and_destroy("eight at once");
    }

    fn a_dead_holder_on_this_host_is_no_obstacle(&self) {
        self.hold("3600").kill();
        self.azure.clear_faults();
        self.lab.ok(UP);
        self.check_and_destroy("dead on this host");
    }

    fn a_paused_holder_commits_nothing_more(&self) {
        let mut paused = self.hold("2");
        paused.signal(Signal::STOP);
        self.take_over();
        self.azure.clear_requests();
        paused.signal(Signal::CONT);
        paused.wait().failed().says_once("lost the stack's lock");
        assert_eq!(writes(&self.azure), 0);
        self.check_and_destroy("paused");
    }

    fn keeps_one_writer(&self) {
        self.one_of_eight_writes_and_the_rest_name_it();
        self.a_dead_holder_on_this_host_is_no_obstacle();
        self.a_paused_holder_commits_nothing_more();
        self.lab.ok("stack tag set team web");
        self.lab.ok("stack rename old");
        assert_eq!(self.lab.ok("stack history --json").json().as_array().unwrap().len(), 6);
        self.lab.ok("stack rm --yes");
        assert_eq!(self.lab.ok("stack ls --json").stdout, "[]\n");
    }

    fn frees_a_dead_holders_lock_elsewhere_within_a_minute(&self) {
        self.hold("").kill();
        self.move_holder();
        let died = Instant::now();
        self.lab.fails(UP).says(LOCKED).says("@elsewhere").says("frees itself within 40 s");
        self.azure.clear_faults();
        std::thread::sleep(Duration::from_secs(45).saturating_sub(died.elapsed()));
        self.lab.ok(UP);
        assert_converged(&self.lab, &self.azure, 4, "dead elsewhere");
    }

    /// Not for Azure, where the signature covers these headers.
    fn refuses_a_server_that_ignores_conditions(&self) {
        let server = self.server.as_ref().unwrap();
        for header in ["if-none-match", "if-match"] {
            server.conduct().ignored_header = Some(header);
            self.lab.fails(UP).says("ignores the condition");
            self.lab.fails(["login", &self.url]).says("ignores the condition");
        }
        server.conduct().ignored_header = None;
        assert_eq!(self.azure.objects().len(), 0);
    }

    fn survives_lost_replies_and_an_outage(&self) {
        let server = self.server.as_ref().unwrap();
        server.conduct().lose_every = Some(3);
        self.lab.ok(UP);
        server.conduct().lose_every = None;
        self.check_and_destroy("lost replies");

        close_gate(&self.azure, "PUT");
        let mut run = self.lab.spawn(UP);
        wait_at_gate(&self.azure, &mut run);
        server.conduct().down = true;
        self.azure.clear_faults();
        run.wait().failed().says_once("the stack's journal cannot be written");
        assert_eq!(self.azure.objects().len(), 3, "the step in flight ends, and no other begins");
        server.conduct().down = false;
        self.lab.ok(UP);
        assert_converged(&self.lab, &self.azure, 4, "outage");
    }
}

#[test]
fn a_folder_keeps_one_writer() {
    Site::folder().keeps_one_writer();
}

#[test]
fn s3_keeps_one_writer() {
    Site::s3().keeps_one_writer();
}

#[test]
fn azure_blob_keeps_one_writer() {
    Site::azure_blob().keeps_one_writer();
}

#[test]
fn s3_that_ignores_conditions_loses_replies_or_goes_down_loses_nothing() {
    let site = Site::s3();
    site.refuses_a_server_that_ignores_conditions();
    site.survives_lost_replies_and_an_outage();
}

mod full {
    use super::Site;

    #[test]
    fn azure_blob_that_loses_replies_or_goes_down_loses_nothing() {
        Site::azure_blob().survives_lost_replies_and_an_outage();
    }

    #[test]
    fn a_dead_holders_lock_frees_itself_elsewhere_on_each_backend() {
        std::thread::scope(|scope| {
            for site in [Site::folder, Site::s3, Site::azure_blob] {
                scope.spawn(move || site().frees_a_dead_holders_lock_elsewhere_within_a_minute());
            }
        });
    }
}
