//! Calls on one blob.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::Method;
use md5::{Digest, Md5};

use super::{Blob, Kind, Target, http_date, lease, new_etag, unsupported, xml};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::message::{Reply, Request};

pub(super) const METADATA: &str = "x-ms-meta-";
pub(super) const TIER: &str = "x-ms-access-tier";
/// Follows a container's key in the keys of blocks that are not yet part of a blob.
pub(super) const STAGED: char = '#';
const CONTENT_HEADERS: [&str; 6] =
    ["content-type", "content-md5", "content-encoding", "content-language", "content-disposition", "cache-control"];
/// The most of a page blob that is written or read at once, since content is held in memory.
const LARGEST_CONTENT: u64 = 256 << 20;

pub(super) fn answer(cloud: &mut Cloud, request: &Request, target: &Target, component: &str) -> Outcome<Reply> {
    target.find_container(cloud)?;
    if ["snapshot", "versionid"].iter().any(|name| request.parameter(name).is_some())
        || request.header("x-ms-copy-source").is_some()
    {
        return Err(ArmError::not_simulated("blob snapshots, versions and copies"));
    }
    let existing = cloud.store.blobs.get(&target.key());
    check_conditions(request, existing)?;
    match (&request.method, component) {
        (&Method::GET | &Method::HEAD, "" | "metadata") => return read(cloud, request, target.find_blob(cloud)?),
        (&Method::PUT, "lease") => return lease::answer(cloud, request, target),
        _ => existing.map_or(Ok(()), |blob| blob.check_lease(request, cloud.now))?,
    }
    match (request.method.as_str(), component) {
        ("PUT", "") => {
            let blob = uploaded(cloud, request)?;
            Ok(create(cloud, request, target, blob))
        }
        ("PUT", "block") => {
            let key = staged_key(target, &request.parameter("blockid").unwrap_or_default());
            cloud.store.blobs.put(key, Blob::new(Kind::Block, request.body.to_vec(), cloud.now));
            Ok(Reply::empty(201))
        }
        ("PUT", "blocklist") => {
            let blob = Blob::new(Kind::Block, join_blocks(cloud, request, target)?, cloud.now);
            Ok(create(cloud, request, target, blob))
        }
        ("PUT", _) => update(cloud, request, target, component),
        ("DELETE", "") => {
            target.find_blob(cloud)?;
            cloud.store.blobs.remove(&target.key());
            Ok(Reply::empty(202))
        }
        _ => Err(unsupported(request)),
    }
}

fn check_conditions(request: &Request, blob: Option<&Blob>) -> Outcome {
    let matches = |wanted: &str| blob.is_some_and(|blob| wanted == "*" || wanted.trim_matches('"') == blob.etag);
    let unmet = |status| Err(ArmError::new(status, "ConditionNotMet", "A conditional header does not hold."));
    let is_put = request.method == Method::PUT;
    match (request.header("if-match"), request.header("if-none-match")) {
        (Some(wanted), _) if !matches(wanted) && (blob.is_some() || is_put) => unmet(412),
        (_, Some("*")) if blob.is_some() && is_put => {
            Err(ArmError::conflict("BlobAlreadyExists", "The blob already exists."))
        }
        (_, Some(unwanted)) if matches(unwanted) => unmet(if request.method.is_safe() { 304 } else { 412 }),
        _ => Ok(()),
    }
}

pub(super) fn metadata(request: &Request) -> impl Iterator<Item = (String, String)> {
    let names = request.headers.keys().map(|name| name.as_str()).filter(|name| name.starts_with(METADATA));
    names.filter_map(|name| Some((name.to_owned(), request.header(name)?.to_owned())))
}

fn content_headers(request: &Request) -> impl Iterator<Item = (String, String)> {
    let given = |name: &str| Some((name.to_owned(), request.header(&format!("x-ms-blob-{name}"))?.to_owned()));
    CONTENT_HEADERS.into_iter().filter_map(given)
}

fn uploaded(cloud: &Cloud, request: &Request) -> Outcome<Blob> {
    let mut blob = match request.header("x-ms-blob-type") {
        Some("BlockBlob") => Blob::new(Kind::Block, request.body.to_vec(), cloud.now),
        Some("AppendBlob") => Blob::new(Kind::Append, Vec::new(), cloud.now),
        Some("PageBlob") => {
            let length = request.header("x-ms-blob-content-length").and_then(|length| length.parse::<u64>().ok());
            let length = length
                .filter(|length| length.is_multiple_of(512))
                .ok_or_else(|| bad_header("x-ms-blob-content-length"))?;
            Blob { length, ..Blob::new(Kind::Page, Vec::new(), cloud.now) }
        }
        _ => return Err(bad_header("x-ms-blob-type")),
    };
    let sent = |name: &str| Some((name.to_owned(), request.header(name)?.to_owned()));
    blob.headers.extend(CONTENT_HEADERS.into_iter().filter_map(sent));
    if blob.kind == Kind::Block {
        blob.headers.insert("content-md5".to_owned(), STANDARD.encode(Md5::digest(&blob.content)));
    }
    Ok(blob)
}

pub(super) fn bad_header(name: &str) -> ArmError {
    ArmError::bad("InvalidHeaderValue", format!("The header {name} is missing or not valid."))
}

fn create(cloud: &mut Cloud, request: &Request, target: &Target, mut blob: Blob) -> Reply {
    blob.headers.extend(content_headers(request).chain(metadata(request)));
    blob.headers.entry("content-type".to_owned()).or_insert_with(|| "application/octet-stream".to_owned());
    if blob.kind == Kind::Block {
        blob.headers.insert(TIER.to_owned(), request.header(TIER).unwrap_or("Hot").to_owned());
    }
    blob.lease = cloud.store.blobs.get(&target.key()).and_then(|old| old.lease.clone());
    cloud.store.blobs.remove_under(&staged_key(target, ""));
    save(cloud, target, blob, 201)
}

fn save(cloud: &mut Cloud, target: &Target, blob: Blob, status: u16) -> Reply {
    let blob = Blob { modified: cloud.now, etag: new_etag(), ..blob };
    let reply = stamp(Reply::empty(status), &blob);
    cloud.store.blobs.put(target.key(), blob);
    reply
}

pub(super) fn stamp(reply: Reply, blob: &Blob) -> Reply {
    reply.header("etag", format!("\"{}\"", blob.etag)).header("last-modified", http_date(blob.modified))
}

fn staged_key(target: &Target, block: &str) -> String {
    format!("{}{STAGED}{}\0{block}", target.container_id().key(), target.name)
}

fn join_blocks(cloud: &Cloud, request: &Request, target: &Target) -> Outcome<Vec<u8>> {
    let list = String::from_utf8_lossy(&request.body);
    let tags = list.split('<').filter_map(|tag| tag.split_once('>'));
    let ids = tags
        .filter(|(name, _)| matches!(*name, "Latest" | "Uncommitted" | "Committed"))
        .map(|(_, id)| xml::unescape(id));
    let blocks = ids.map(|id| Some(cloud.store.blobs.get(&staged_key(target, &id))?.content.as_slice()));
    let blocks = blocks.collect::<Option<Vec<_>>>();
    Ok(blocks.ok_or_else(|| ArmError::bad("InvalidBlockList", "The list names a block that is not staged."))?.concat())
}

fn update(cloud: &mut Cloud, request: &Request, target: &Target, component: &str) -> Outcome<Reply> {
    let mut blob = target.find_blob(cloud)?.clone();
    match (component, blob.kind) {
        ("metadata", _) => {
            blob.headers.retain(|name, _| !name.starts_with(METADATA));
            blob.headers.extend(metadata(request));
        }
        ("properties", _) => {
            blob.headers.retain(|name, _| !CONTENT_HEADERS.contains(&name.as_str()));
            blob.headers.extend(content_headers(request));
        }
        ("tier", _) => {
            blob.headers.insert(TIER.to_owned(), request.header(TIER).ok_or_else(|| bad_header(TIER))?.to_owned());
        }
        ("appendblock", Kind::Append) => return append(cloud, request, target, blob),
        ("page", Kind::Page) => write_pages(&mut blob, request)?,
        ("appendblock" | "page", _) => {
            return Err(ArmError::conflict("InvalidBlobType", "The blob is of another type."));
        }
        _ => return Err(unsupported(request)),
    }
    Ok(save(cloud, target, blob, if component == "page" { 201 } else { 200 }))
}

fn append(cloud: &mut Cloud, request: &Request, target: &Target, mut blob: Blob) -> Outcome<Reply> {
    let offset = blob.length;
    if request.header("x-ms-blob-condition-appendpos").is_some_and(|expected| expected != offset.to_string()) {
        return Err(ArmError::new(412, "AppendPositionConditionNotMet", "The blob does not end at that position."));
    }
    blob.content.extend_from_slice(&request.body);
    blob.length = blob.content.len() as u64;
    Ok(save(cloud, target, blob, 201).header("x-ms-blob-append-offset", offset))
}

fn write_pages(blob: &mut Blob, request: &Request) -> Outcome {
    let range = requested_range(request, blob.length)?.ok_or_else(|| bad_header("x-ms-range"))?;
    if range.end > LARGEST_CONTENT {
        return Err(ArmError::not_simulated("pages beyond the first 256 MiB of a blob"));
    }
    let range = range.start as usize..range.end as usize;
    blob.content.resize(blob.content.len().max(range.end), 0);
    match request.header("x-ms-page-write") {
        Some("clear") => blob.content[range].fill(0),
        _ if request.body.len() == range.len() => blob.content[range].copy_from_slice(&request.body),
        _ => return Err(bad_header("x-ms-range")),
    }
    Ok(())
}

fn requested_range(request: &Request, length: u64) -> Outcome<Option<Range<u64>>> {
    let Some(header) = request.header("x-ms-range").or(request.header("range")) else { return Ok(None) };
    let (first, last) = header.trim_start_matches("bytes=").split_once('-').unwrap_or_default();
    let end = last.parse::<u64>().map_or(length, |last| last.saturating_add(1).min(length));
    match first.parse() {
        Ok(start) if start < end => Ok(Some(start..end)),
        _ => Err(ArmError::new(416, "InvalidRange", "The range is not valid for the size of the blob.")),
    }
}

pub(super) fn read(cloud: &Cloud, request: &Request, blob: &Blob) -> Outcome<Reply> {
    let (state, status) = blob.lease_state(cloud.now);
    let mut reply = stamp(Reply::empty(200), blob)
        .header("x-ms-creation-time", http_date(blob.created))
        .header("x-ms-blob-type", blob.kind.name())
        .header("x-ms-lease-state", state)
        .header("x-ms-lease-status", status)
        .header("accept-ranges", "bytes");
    reply.headers.extend(blob.headers.clone());
    if request.method == Method::HEAD {
        return Ok(reply.header("content-length", blob.length));
    }
    if request.parameter("comp").is_some() {
        return Ok(reply);
    }
    let part = requested_range(request, blob.length)?;
    if let Some(Range { start, end }) = part {
        reply.status = 206;
        reply.headers.retain(|(name, _)| name != "content-md5");
        reply = reply.header("content-range", format!("bytes {start}-{}/{}", end - 1, blob.length));
    }
    let Range { start, end } = part.unwrap_or(0..blob.length);
    if blob.kind == Kind::Page && end - start > LARGEST_CONTENT {
        return Err(ArmError::not_simulated("reading more than 256 MiB of a page blob at once"));
    }
    let stored = blob.content.get(start as usize..(end as usize).min(blob.content.len()));
    reply.body = stored.unwrap_or_default().to_vec();
    reply.body.resize((end - start) as usize, 0);
    Ok(reply)
}
