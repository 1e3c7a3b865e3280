//! SIGKILL at seeded points, and a full disk. The next plain run must always converge.

use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use purlin_sandbox::azure::{Effect, Fault};
use serde_json::json;

use crate::harness::{Lab, PURLIN};
use crate::sandbox::Azure;
use crate::state::deployed::{assert_converged, deployment, identity, resource, write_program};

const UP: &str = "up --yes -f";
const DESTROY: &str = "destroy --yes -f";
/// In either version of the program.
const OBJECTS: usize = 7;

/// From one version to the other, the program updates, replaces in both orders, creates and deletes.
fn write_version(lab: &Lab, second: bool) {
    let (location, extra) = if second { ("eastus", "added") } else { ("westus", "removed") };
    let movable = |name: Option<&str>| {
        let properties =
            name.map_or(json!({"location": location}), |name| json!({"location": location, "resourceName": name}));
        resource("managedidentity:UserAssignedIdentity", properties, &[])
    };
    let tags = json!({"uses": "${generated.name} ${fixed.name}", "version": extra});
    let account = json!({"location": "westus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}, "tags": tags});
    write_program(
        lab,
        json!({
            "generated": movable(None),
            "fixed": movable(Some("fixed")),
            "account": resource("storage:StorageAccount", account, &[]),
            "share": resource("storage:FileShare", json!({"accountName": "${account.name}"}), &[]),
            "rules": resource("network:NetworkSecurityGroup", json!({"location": "westus"}), &[]),
            extra: identity(&["rules"]),
        }),
    );
}

struct Trial {
    lab: Lab,
    azure: Azure,
    random: fastrand::Rng,
    /// What has happened since the stack was last empty.
    story: String,
    kills: usize,
}

impl Trial {
    fn new() -> Self {
        let lab = Lab::new();
        write_version(&lab, false);
        lab.ok("stack init dev --sandbox");
        let azure = Azure::start(&lab);
        // Most kills should fall between an object's change and purlin's hearing of it.
        azure.inject(Fault::new(Effect::LateReply { millis: 10 }).path("/subscriptions"));
        Self { lab, azure, random: fastrand::Rng::with_seed(0), story: String::new(), kills: 0 }
    }

    /// How far the run whose lock and journal these are has come: 1 for the lock, and 1 for each record.
    fn progress(&self, pid: u32) -> usize {
        let home = self.lab.pulumi_home();
        let lock = fs_err::read_to_string(home.join("locks/organization/demo/dev/purlin.json")).unwrap_or_default();
        if !lock.contains(&format!("\"pid\":{pid},")) {
            return 0;
        }
        let segments = fs_err::read_dir(home.join("purlin/journals/demo/dev")).into_iter().flatten().flatten();
        let newest = segments.map(|entry| entry.path()).max();
        let journal = newest.and_then(|path| fs_err::read_to_string(path).ok()).unwrap_or_default();
        1 + journal.matches("{\"begin\":").count() + journal.matches("{\"end\":").count()
    }

    /// Kills a run shortly after a seeded amount of progress, or of none.
    fn kill(&mut self, command: &str) {
        let (point, delay) = (self.random.usize(0..=2 * OBJECTS + 1), self.random.u64(0..15_000));
        self.story += &format!("; `{command}` killed {delay} µs after point {point}");
        let mut run = self.lab.spawn(command);
        while self.progress(run.id()) < point && !run.has_ended() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(delay));
        let ended = run.kill();
        assert!(ended.status.success() || ended.status.signal().is_some(), "{}\n{}", self.story, ended.printed());
        self.kills += usize::from(ended.status.signal().is_some());
    }

    fn converge(&mut self, command: &str) {
        self.story += &format!("; `{command}`");
        let ended = self.lab.run(command);
        assert!(ended.status.success(), "{}\n{}", self.story, ended.printed());
        ended.never_says("state settle");
        assert_converged(&self.lab, &self.azure, if command == UP { OBJECTS } else { 0 }, &self.story);
    }

    /// Takes the stack from empty to empty. A kill may be followed by another, or by the opposite command.
    fn lifecycle(&mut self, seed: u64) {
        (self.random, self.story) = (fastrand::Rng::with_seed(seed), format!("seed {seed}"));
        for second in [false, true] {
            write_version(&self.lab, second);
            (0..self.random.usize(1..=2)).for_each(|_| self.kill(UP));
            if self.random.usize(..4) == 0 {
                return self.converge(DESTROY);
            }
            self.converge(UP);
        }
        self.lab.ok("preview --refresh --expect-no-changes");
        self.kill(DESTROY);
        if self.random.usize(..4) == 0 {
            self.converge(UP);
            self.kill(DESTROY);
        }
        self.converge(DESTROY);
    }
}

/// Runs lifecycles until `kills` runs have been killed before they could end.
fn survive(kills: usize, seeds: Range<u64>) {
    let mut trial = Trial::new();
    for seed in seeds {
        trial.lifecycle(seed);
        if trial.kills >= kills {
            return;
        }
    }
    panic!("only {} runs were still running when they were killed", trial.kills);
}

#[test]
fn twenty_kills_lose_nothing() {
    survive(20, 0..100);
}

/// A limit on the size of files stands in for the disk: a write is cut short, and the next one fails.
#[test]
fn a_full_disk_stops_new_steps_and_loses_nothing() {
    let mut trial = Trial::new();
    for blocks in [6, 11, 16] {
        trial.story = format!("files of at most {blocks} blocks");
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {UP}");
        let stopped = trial.lab.execute(trial.lab.program("sh").args(["-c", &script, PURLIN])).failed();
        stopped.says_once("the stack's journal cannot be written").says("File too large");

        let (known, objects) = (deployment(&trial.lab).to_string(), trial.azure.objects());
        assert!(objects.len() < OBJECTS, "{}", trial.story);
        assert!(objects.iter().all(|object| known.contains(object["name"].as_str().unwrap())), "{}", trial.story);
        trial.converge(UP);
        trial.converge(DESTROY);
    }
}

mod full {
    #[test]
    fn two_hundred_kills_lose_nothing() {
        super::survive(200, 100..1000);
    }
}
