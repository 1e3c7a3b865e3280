//! Leases, which is also how a machine holds the page blob that is its disk.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::items::{bad_header, stamp};
use super::{Blob, Kind, Target, new_etag};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::message::{Reply, Request};

const DISK_BYTES: u64 = (30 << 30) + 512;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Lease {
    /// With no term, it lasts until it is released or broken.
    Held {
        id: String,
        term: Option<Term>,
    },
    Broken,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) struct Term {
    seconds: u32,
    end: Timestamp,
}

impl Term {
    fn starting_now(cloud: &Cloud, seconds: u32) -> Self {
        Self { seconds, end: cloud.after(seconds * 1000) }
    }
}

impl Blob {
    fn holder(&self, now: Timestamp) -> Option<&str> {
        match &self.lease {
            Some(Lease::Held { id, term }) if term.is_none_or(|term| term.end > now) => Some(id),
            _ => None,
        }
    }

    /// The lease's state and status, in Azure's words.
    pub(super) fn lease_state(&self, now: Timestamp) -> (&'static str, &'static str) {
        match &self.lease {
            _ if self.holder(now).is_some() => ("leased", "locked"),
            Some(Lease::Held { .. }) => ("expired", "unlocked"),
            Some(Lease::Broken) => ("broken", "unlocked"),
            None => ("available", "unlocked"),
        }
    }

    /// Refuses a write by anyone but the holder of the lease.
    pub(super) fn check_lease(&self, request: &Request, now: Timestamp) -> Outcome {
        let (code, message) = match (self.holder(now), request.header("x-ms-lease-id")) {
            (holder, given) if holder == given => return Ok(()),
            (None, _) => ("LeaseNotPresentWithBlobOperation", "The blob has no lease."),
            (_, None) => ("LeaseIdMissing", "The blob has a lease, and the request names none."),
            _ => ("LeaseIdMismatchWithBlobOperation", "The blob has another lease."),
        };
        Err(ArmError::new(412, code, message))
    }
}

/// A lease breaks at once, whatever period is asked for.
pub(super) fn answer(cloud: &mut Cloud, request: &Request, target: &Target) -> Outcome<Reply> {
    let mut blob = target.find_blob(cloud)?.clone();
    let proposed =
        request.header("x-ms-proposed-lease-id").map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned);
    let own = match &blob.lease {
        Some(Lease::Held { id, term }) if Some(id.as_str()) == request.header("x-ms-lease-id") => {
            Some((id.clone(), *term))
        }
        _ => None,
    };
    let (status, lease) = match (request.header("x-ms-lease-action").unwrap_or_default(), own) {
        ("acquire", _) if blob.holder(cloud.now).is_some_and(|holder| holder != proposed) => {
            return Err(ArmError::conflict("LeaseAlreadyPresent", "The blob already has a lease."));
        }
        ("acquire", _) => (201, Some(Lease::Held { id: proposed, term: requested_term(cloud, request)? })),
        ("renew", Some((id, term))) => {
            (200, Some(Lease::Held { id, term: term.map(|term| Term::starting_now(cloud, term.seconds)) }))
        }
        ("change", Some((_, term))) => (200, Some(Lease::Held { id: proposed, term })),
        ("release", Some(_)) => (200, None),
        ("break", _) if blob.lease.is_some() => (202, Some(Lease::Broken)),
        ("renew" | "change" | "release" | "break", _) => {
            return Err(ArmError::conflict("LeaseIdMismatchWithLeaseOperation", "The blob does not have that lease."));
        }
        _ => return Err(bad_header("x-ms-lease-action")),
    };
    let reply = match &lease {
        Some(Lease::Held { id, .. }) => Reply::empty(status).header("x-ms-lease-id", id),
        Some(Lease::Broken) => Reply::empty(status).header("x-ms-lease-time", 0),
        None => Reply::empty(status),
    };
    let reply = stamp(reply, &blob);
    blob.lease = lease;
    cloud.store.blobs.put(target.key(), blob);
    Ok(reply)
}

fn requested_term(cloud: &Cloud, request: &Request) -> Outcome<Option<Term>> {
    match request.header("x-ms-lease-duration").map(|text| (text, text.parse())) {
        Some(("-1", _)) => Ok(None),
        Some((_, Ok(seconds @ 15..=60))) => Ok(Some(Term::starting_now(cloud, seconds))),
        _ => Err(bad_header("x-ms-lease-duration")),
    }
}

/// The blob at a disk's address: one of ours, or `https://ACCOUNT.blob.…/CONTAINER/BLOB`.
fn disk_target(cloud: &Cloud, uri: &str) -> Outcome<Target> {
    let url = url::Url::parse(uri).map_err(|_| ArmError::bad("InvalidParameter", format!("'{uri}' is not a URL.")))?;
    let path = match url.domain().and_then(|domain| domain.split_once(".blob.")) {
        Some((account, _)) => format!("{account}{}", url.path()),
        None => url.path().strip_prefix("/blob/").unwrap_or_default().to_owned(),
    };
    let target = Target::parse(cloud, &path).and_then(|target| target.find_container(cloud).map(drop).map(|()| target));
    target.map_err(|error| ArmError::bad("StorageAccountNotFound", format!("Cannot use '{uri}': {}", error.message)))
}

/// Leases the page blob at `uri` to a machine, making it if need be.
pub(in crate::azure) fn attach_disk(cloud: &mut Cloud, uri: &str, lease: &str) -> Outcome {
    let target = disk_target(cloud, uri)?;
    let fresh = || Blob { length: DISK_BYTES, ..Blob::new(Kind::Page, Vec::new(), cloud.now) };
    let mut blob = target.find_blob(cloud).map_or_else(|_| fresh(), Blob::clone);
    if blob.holder(cloud.now).is_some_and(|holder| holder != lease) {
        return Err(ArmError::conflict("DiskBlobAlreadyInUseByAnotherDisk", format!("The blob '{uri}' is in use.")));
    }
    blob.lease = Some(Lease::Held { id: lease.to_owned(), term: None });
    cloud.store.blobs.put(target.key(), blob);
    Ok(())
}

/// Releases a disk's blob, to which its machine wrote until now.
pub(in crate::azure) fn detach_disk(cloud: &mut Cloud, uri: &str) {
    let Ok(target) = disk_target(cloud, uri) else { return };
    if let Ok(blob) = target.find_blob(cloud).cloned() {
        cloud.store.blobs.put(target.key(), Blob { lease: None, modified: cloud.now, etag: new_etag(), ..blob });
    }
}
