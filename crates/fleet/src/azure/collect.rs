//! Finding and deleting what machines have left behind. Whatever is in doubt stays.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use purlin_arm::blob::{Blob, BlobKind};
use serde::Serialize;
use serde_json::Value;

use super::Fleet;
use super::names::{BLOB, CLAIMED_UNTIL, CREATED_AT, DISK, INTERFACE, Names, name_of, tag, time_tag};
use crate::Error;

/// Deletes that run at once.
const WORKERS: usize = 8;

/// Something of the set's that no machine has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Leftover {
    /// What it is.
    pub kind: LeftoverKind,
    /// Its name in the resource group or the container.
    pub name: String,
    /// Whether it goes, and why.
    pub verdict: Verdict,
    etag: Option<String>,
}

/// The kinds of thing that a machine leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LeftoverKind {
    /// A network interface.
    Nic,
    /// A managed disk.
    Disk,
    /// The page blob that was a disk.
    Blob,
}

impl LeftoverKind {
    /// The kind in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nic => "nic",
            Self::Disk => "disk",
            Self::Blob => "blob",
        }
    }
}

/// What collection does with a leftover. It displays as the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It goes: nothing has used it since this time.
    Due(Timestamp),
    /// It stays: its grace period lasts until this time.
    Recent(Timestamp),
    /// It stays: a create may use it until this time.
    Claimed(Timestamp),
    /// It stays: nothing says how long it has been unused.
    Undated,
}

impl Verdict {
    /// Whether the leftover goes.
    pub fn is_due(self) -> bool {
        matches!(self, Self::Due(_))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Due(time) => write!(f, "no machine has it, and it is unused since {time:.0}"),
            Self::Recent(time) => write!(f, "its grace period lasts until {time:.0}"),
            Self::Claimed(time) => write!(f, "a create may still use it until {time:.0}"),
            Self::Undated => f.write_str("nothing says how long it has been unused"),
        }
    }
}

/// What one collection did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Collection {
    /// The leftovers that are gone.
    pub deleted: Vec<Leftover>,
    /// The leftovers that were not due.
    pub kept: Vec<Leftover>,
    /// The leftovers that were due and are still there. The next collection tries again.
    pub failed: Vec<(Leftover, Error)>,
}

impl Fleet {
    pub(super) async fn leftovers(&self) -> Result<Vec<Leftover>, Error> {
        // Ages count up to before the first list, and machines are listed last, so a create that ends in between is seen.
        let now = Timestamp::now();
        let survey = Survey {
            disks: self.client.list(self.layout.disks.get()).await?,
            blobs: self.list_blobs().await?,
            interfaces: self.client.list(self.layout.interfaces.get()).await?,
            machines: self.client.list(self.layout.machines.get()).await?,
        };
        Ok(survey.leftovers(&self.names, self.limits.grace, now))
    }

    pub(super) async fn collect(&self) -> Result<Collection, Error> {
        let (due, kept): (Vec<_>, _) = self.leftovers().await?.into_iter().partition(|it| it.verdict.is_due());
        let mut collection = Collection { kept, ..Collection::default() };
        let deletes = due.into_iter().map(|leftover| async { (self.delete_leftover(&leftover).await, leftover) });
        let mut deletes = futures::stream::iter(deletes).buffer_unordered(WORKERS);
        while let Some((outcome, leftover)) = deletes.next().await {
            match outcome {
                Ok(()) => collection.deleted.push(leftover),
                Err(error) => collection.failed.push((leftover, error)),
            }
        }
        Ok(collection)
    }

    /// If something has taken it since the survey, Azure refuses.
    async fn delete_leftover(&self, leftover: &Leftover) -> Result<(), Error> {
        match leftover.kind {
            LeftoverKind::Nic => self.delete(&self.layout.interfaces.join(&leftover.name)?).await,
            LeftoverKind::Disk => self.delete(&self.layout.disks.join(&leftover.name)?).await,
            LeftoverKind::Blob => self.delete_blob(&leftover.name, leftover.etag.as_deref()).await,
        }
    }
}

/// Everything in the set's resource group and container, whoever's it is.
struct Survey {
    disks: Vec<Value>,
    blobs: Vec<Blob>,
    interfaces: Vec<Value>,
    machines: Vec<Value>,
}

/// An object with one of the set's names that nothing is attached to.
struct Unused<'a> {
    kind: LeftoverKind,
    name: &'a str,
    machine: &'a str,
    since: Option<Timestamp>,
    etag: Option<&'a str>,
}

impl Survey {
    fn leftovers(&self, names: &Names, grace: Duration, now: Timestamp) -> Vec<Leftover> {
        let machines: HashSet<_> = self.machines.iter().map(|machine| name_of(machine).to_ascii_lowercase()).collect();
        let claim =
            |interface| Some((names.machine_of(name_of(interface), INTERFACE)?, time_tag(interface, CLAIMED_UNTIL)?));
        let claims: HashMap<_, _> = self.interfaces.iter().filter_map(claim).collect();

        let interfaces = self.interfaces.iter().filter_map(|interface| unused_interface(names, interface));
        let disks = self.disks.iter().filter_map(|disk| unused_disk(names, disk));
        let blobs = self.blobs.iter().filter_map(|blob| unused_blob(names, blob));
        let orphans = interfaces.chain(disks).chain(blobs).filter(|unused| !machines.contains(unused.machine));
        let leftovers = orphans.map(|Unused { kind, name, machine, since, etag }| Leftover {
            kind,
            name: name.to_owned(),
            verdict: judge(since, claims.get(machine).copied(), grace, now),
            etag: etag.map(str::to_owned),
        });
        leftovers.collect()
    }
}

/// The grace period also follows a claim, which leaves room for the clocks of two hosts to differ.
fn judge(since: Option<Timestamp>, claim: Option<Timestamp>, grace: Duration, now: Timestamp) -> Verdict {
    let Some(since) = since else { return Verdict::Undated };
    match (claim, since.max(claim.unwrap_or(since)).checked_add(grace).unwrap_or(Timestamp::MAX)) {
        (Some(claim), _) if claim > now => Verdict::Claimed(claim),
        (_, end) if end > now => Verdict::Recent(end),
        _ => Verdict::Due(since),
    }
}

fn unused_interface<'a>(names: &Names, interface: &'a Value) -> Option<Unused<'a>> {
    let name = name_of(interface);
    let machine = names.machine_of(name, INTERFACE).filter(|_| names.owns(interface, INTERFACE))?;
    let is_free = ["virtualMachine", "privateEndpoint"].iter().all(|user| interface["properties"][user].is_null());
    is_free.then(|| Unused {
        kind: LeftoverKind::Nic,
        name,
        machine,
        since: time_tag(interface, CREATED_AT),
        etag: None,
    })
}

/// Azure makes a machine's disk and need not tag it, so a disk is the set's by its name unless a tag says otherwise.
fn unused_disk<'a>(names: &Names, disk: &'a Value) -> Option<Unused<'a>> {
    let (name, properties) = (name_of(disk), &disk["properties"]);
    let machine = names.machine_of(name, DISK).filter(|_| tag(disk, &names.set_tag).is_none_or(|id| id == names.id))?;
    let time = |key: &str| properties[key].as_str()?.parse().ok();
    let since = time("LastOwnershipUpdateTime").max(time("timeCreated"));
    let is_free = properties["diskState"] == "Unattached" && disk["managedBy"].is_null();
    is_free.then_some(Unused { kind: LeftoverKind::Disk, name, machine, since, etag: None })
}

fn unused_blob<'a>(names: &Names, blob: &'a Blob) -> Option<Unused<'a>> {
    let machine = names.machine_of(&blob.name, BLOB)?;
    let (since, etag) = (blob.last_modified, blob.etag.as_deref());
    let is_free = blob.kind == Some(BlobKind::Page) && blob.is_unleased();
    is_free.then_some(Unused { kind: LeftoverKind::Blob, name: &blob.name, machine, since, etag })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_that_lacks_a_field_stays() {
        let name = |suffix| format!("compute-a-{}{suffix}", "x".repeat(15));
        let disk = |properties| json!({"name": name(DISK), "properties": properties});
        let disks = vec![
            Value::Null,
            json!({"name": name(DISK)}),
            disk(json!({"timeCreated": "2020-01-01T00:00:00Z"})),
            disk(json!({"diskState": "Unattached", "timeCreated": "soon"})),
        ];
        let interfaces = vec![json!({"name": name(INTERFACE), "tags": {"InstanceSetID": "a", CREATED_AT: "soon"}})];
        let mut blob = Blob::default();
        blob.name = name(BLOB);
        let survey = Survey { disks, blobs: vec![blob], interfaces, machines: vec![Value::Null] };

        let found = survey.leftovers(&Names::new("a", "").unwrap(), Duration::ZERO, Timestamp::now());
        let found: Vec<_> = found.iter().map(|leftover| (leftover.kind, leftover.verdict)).collect();
        assert_eq!(found, [(LeftoverKind::Nic, Verdict::Undated), (LeftoverKind::Disk, Verdict::Undated)]);
    }
}
