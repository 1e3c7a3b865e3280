//! Blob storage, at `/blob/ACCOUNT/CONTAINER/BLOB`, and static websites at `/web/ACCOUNT/`.
//!
//! A container is the same object that ARM shows.

mod access;
mod containers;
mod items;
mod lease;
mod website;
mod xml;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(super) use self::access::{account_sas, service_sas};
pub(super) use self::lease::{attach_disk, detach_disk};
pub(super) use self::website::website;
use super::cloud::Cloud;
use super::error::{ArmError, Outcome};
use super::id::Id;
use super::message::{Reply, Request, decode};
use super::record::Record;
use super::types::ACCOUNT_TYPE;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Blob {
    kind: Kind,
    created: Timestamp,
    modified: Timestamp,
    etag: String,
    /// A page blob is this long even where `content` ends sooner; the rest is zeros.
    length: u64,
    #[serde(with = "as_base64")]
    content: Vec<u8>,
    /// The headers that a GET returns as they were set: `content-type`, `x-ms-meta-*` and the like.
    headers: BTreeMap<String, String>,
    lease: Option<lease::Lease>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
enum Kind {
    #[serde(rename = "BlockBlob")]
    Block,
    #[serde(rename = "PageBlob")]
    Page,
    #[serde(rename = "AppendBlob")]
    Append,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Block => "BlockBlob",
            Self::Page => "PageBlob",
            Self::Append => "AppendBlob",
        }
    }
}

impl Blob {
    fn new(kind: Kind, content: Vec<u8>, now: Timestamp) -> Self {
        let (length, headers) = (content.len() as u64, BTreeMap::new());
        Self { kind, created: now, modified: now, etag: new_etag(), length, content, headers, lease: None }
    }
}

fn new_etag() -> String {
    format!("0x{:016X}", fastrand::u64(..))
}

/// What a path names. The container's name and the blob's are empty where the path ends sooner.
struct Target {
    account: Record,
    container: String,
    name: String,
}

impl Target {
    /// Reads `ACCOUNT/CONTAINER/BLOB`.
    fn parse(cloud: &Cloud, path: &str) -> Outcome<Self> {
        let mut parts = path.splitn(3, '/').map(|part| decode(part).into_owned());
        let mut next = || parts.next().unwrap_or_default();
        let name = next();
        let account = cloud.named(ACCOUNT_TYPE, &name).cloned();
        let account =
            account.ok_or_else(|| ArmError::missing("ResourceNotFound", format!("There is no account '{name}'.")))?;
        Ok(Self { account, container: next(), name: next() })
    }

    fn container_id(&self) -> Id {
        self.account.id.join("blobServices/default/containers").join(&self.container)
    }

    fn find_container<'a>(&self, cloud: &'a Cloud) -> Outcome<&'a Record> {
        let missing = || ArmError::missing("ContainerNotFound", "The specified container does not exist.");
        cloud.get(&self.container_id()).ok_or_else(missing)
    }

    fn key(&self) -> String {
        format!("{}/{}", self.container_id().key(), self.name)
    }

    fn find_blob<'a>(&self, cloud: &'a Cloud) -> Outcome<&'a Blob> {
        self.find_container(cloud)?;
        cloud
            .store
            .blobs
            .get(&self.key())
            .ok_or_else(|| ArmError::missing("BlobNotFound", "The specified blob does not exist."))
    }
}

pub(super) fn answer(cloud: &mut Cloud, request: &Request) -> Outcome<Reply> {
    let target = Target::parse(cloud, request.path.strip_prefix("/blob/").unwrap_or_default())?;
    access::check(cloud, request, &target)?;
    let component = request.parameter("comp").unwrap_or_default();
    let reply = match (target.container.is_empty(), target.name.is_empty()) {
        (true, _) => containers::answer_for_account(cloud, request, &target, &component),
        (false, true) => containers::answer(cloud, request, &target, &component),
        (false, false) => items::answer(cloud, request, &target, &component),
    };
    Ok(reply?.header("x-ms-version", request.header("x-ms-version").unwrap_or("2021-08-06")))
}

pub(super) fn empty_container(cloud: &mut Cloud, container: &Id) {
    for separator in ['/', items::STAGED] {
        cloud.store.blobs.remove_under(&format!("{}{separator}", container.key()));
    }
}

pub(super) fn error_reply(error: &ArmError) -> Reply {
    let content = xml::text("Code", &error.code) + &xml::text("Message", &error.message);
    xml::reply(error.status, &xml::element("Error", &content)).header("x-ms-error-code", &error.code)
}

fn unsupported(request: &Request) -> ArmError {
    let component = request.parameter("comp").map(|name| format!(" with comp={name}")).unwrap_or_default();
    ArmError::not_simulated(format!("{} of {}{component}", request.method, request.path))
}

fn http_date(time: Timestamp) -> String {
    time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()
}

mod as_base64 {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
