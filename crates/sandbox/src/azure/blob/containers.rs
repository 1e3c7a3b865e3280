//! Calls on an account and on a container.

use serde_json::{Value, json};

use super::{Blob, Target, http_date, items, unsupported, website, xml};
use crate::azure::arm;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::json::Json;
use crate::azure::message::{Reply, Request};

pub(super) fn answer_for_account(
    cloud: &mut Cloud,
    request: &Request,
    target: &Target,
    component: &str,
) -> Outcome<Reply> {
    match (request.method.as_str(), component) {
        ("GET", "list") => Ok(list_containers(cloud, request, target)),
        ("GET", "properties") => Ok(website::service_properties(&target.account)),
        ("PUT", "properties") => website::set_service_properties(cloud, request, target),
        _ => Err(unsupported(request)),
    }
}

pub(super) fn answer(cloud: &mut Cloud, request: &Request, target: &Target, component: &str) -> Outcome<Reply> {
    match (request.method.as_str(), component) {
        ("PUT", "") => create(cloud, request, target),
        ("GET" | "HEAD", "") => {
            let container = target.find_container(cloud)?;
            let metadata = container.body.at("properties.metadata").as_object().into_iter().flatten();
            let reply = Reply::empty(200).header("last-modified", http_date(container.created));
            Ok(metadata.fold(reply, |reply, (name, value)| {
                reply.header(&format!("{}{name}", items::METADATA), value.as_str().unwrap_or_default())
            }))
        }
        ("DELETE", "") => {
            target.find_container(cloud)?;
            arm::remove(cloud, &target.container_id());
            Ok(Reply::empty(202))
        }
        ("GET", "list") => list_blobs(cloud, request, target),
        _ => Err(unsupported(request)),
    }
}

fn create(cloud: &mut Cloud, request: &Request, target: &Target) -> Outcome<Reply> {
    if target.find_container(cloud).is_ok() {
        return Err(ArmError::conflict("ContainerAlreadyExists", "The specified container already exists."));
    }
    let access = match request.header("x-ms-blob-public-access") {
        Some("blob") => "Blob",
        Some("container") => "Container",
        _ => "None",
    };
    let metadata: Value =
        items::metadata(request).map(|(name, value)| (name.replacen(items::METADATA, "", 1), value)).collect();
    arm::provide(cloud, &target.container_id(), json!({"properties": {"publicAccess": access, "metadata": metadata}}))?;
    Ok(Reply::empty(201).header("last-modified", http_date(cloud.now)))
}

/// One page of a listing. `entries` are in the order of their names, and a marker is the next name.
fn page<T>(
    cloud: &Cloud,
    request: &Request,
    list: &str,
    entries: impl Iterator<Item = (String, T)>,
    render: impl Fn(&str, T) -> String,
) -> Reply {
    let [prefix, marker] = ["prefix", "marker"].map(|name| request.parameter(name).unwrap_or_default());
    let wanted = request.parameter("maxresults").and_then(|count| count.parse().ok());
    let size = wanted.unwrap_or(usize::MAX).min(cloud.settings.page_size).max(1);
    let mut entries = entries.filter(|(name, _)| name.starts_with(&prefix) && *name >= marker);
    let shown: String = entries.by_ref().take(size).map(|(name, entry)| render(&name, entry)).collect();
    let next = entries.next().map(|(name, _)| name).unwrap_or_default();
    let content = [xml::text("Prefix", &prefix), xml::element(list, &shown), xml::text("NextMarker", next)].concat();
    let endpoint = xml::escape(&cloud.endpoint);
    xml::reply(200, &format!(r#"<EnumerationResults ServiceEndpoint="{endpoint}">{content}</EnumerationResults>"#))
}

fn list_containers(cloud: &Cloud, request: &Request, target: &Target) -> Reply {
    let containers = cloud.of_type(&target.account.id, "Microsoft.Storage/storageAccounts/blobServices/containers");
    page(cloud, request, "Containers", containers.map(|it| (it.id.name().to_owned(), it)), |name, container| {
        let properties =
            xml::text("Last-Modified", http_date(container.created)) + &xml::text("Etag", container.label("etag"));
        xml::element("Container", &(xml::text("Name", name) + &xml::element("Properties", &properties)))
    })
}

fn list_blobs(cloud: &Cloud, request: &Request, target: &Target) -> Outcome<Reply> {
    target.find_container(cloud)?;
    let [prefix, delimiter, include] =
        ["prefix", "delimiter", "include"].map(|name| request.parameter(name).unwrap_or_default());
    let root = target.key();
    let entries = cloud.store.blobs.under(&format!("{root}{prefix}")).map(|(key, blob)| {
        let rest = &key[root.len() + prefix.len()..];
        match rest.split_once(&delimiter).filter(|_| !delimiter.is_empty()) {
            Some((folder, _)) => (format!("{prefix}{folder}{delimiter}"), None),
            None => (format!("{prefix}{rest}"), Some(blob)),
        }
    });
    let mut entries: Vec<_> = entries.collect();
    entries.dedup_by(|next, last| next.0 == last.0);
    Ok(page(cloud, request, "Blobs", entries.into_iter(), |name, blob| match blob {
        Some(blob) => describe(cloud, name, blob, include.contains("metadata")),
        None => xml::element("BlobPrefix", &xml::text("Name", name)),
    }))
}

fn describe(cloud: &Cloud, name: &str, blob: &Blob, with_metadata: bool) -> String {
    let (state, status) = blob.lease_state(cloud.now);
    let stored = [("Content-Type", "content-type"), ("Content-MD5", "content-md5"), ("AccessTier", items::TIER)];
    let stored = stored.into_iter().filter_map(|(name, header)| Some(xml::text(name, blob.headers.get(header)?)));
    let properties = [
        xml::text("Creation-Time", http_date(blob.created)),
        xml::text("Last-Modified", http_date(blob.modified)),
        xml::text("Etag", &blob.etag),
        xml::text("Content-Length", blob.length),
        stored.collect(),
        xml::text("BlobType", blob.kind.name()),
        xml::text("LeaseStatus", status),
        xml::text("LeaseState", state),
    ];
    let mut content = xml::text("Name", name) + &xml::element("Properties", &properties.concat());
    if with_metadata {
        let metadata =
            blob.headers.iter().filter_map(|(name, value)| Some(xml::text(name.strip_prefix(items::METADATA)?, value)));
        content += &xml::element("Metadata", &metadata.collect::<String>());
    }
    xml::element("Blob", &content)
}
