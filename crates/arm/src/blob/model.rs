use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use quick_xml::escape::escape;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::transport::{Reply, parse_http_date};
use crate::{Error, ServiceError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlobKind {
    #[default]
    Block,
    Append,
    Page,
}

impl BlobKind {
    pub(super) fn wire_name(self) -> &'static str {
        match self {
            Self::Block => "BlockBlob",
            Self::Append => "AppendBlob",
            Self::Page => "PageBlob",
        }
    }

    fn from_wire(name: &str) -> Option<Self> {
        [Self::Block, Self::Append, Self::Page].into_iter().find(|kind| kind.wire_name() == name)
    }
}

/// A blob to write.
#[derive(Clone, Default)]
pub struct BlobUpload {
    pub kind: BlobKind,
    /// For a page blob, zeros of its size.
    pub content: Bytes,
    pub content_type: Option<String>,
    /// In base64.
    pub content_md5: Option<String>,
    pub access_tier: Option<String>,
    pub metadata: BTreeMap<String, String>,
}

/// What the service says of a blob. Whatever it left out is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blob {
    pub name: String,
    pub kind: Option<BlobKind>,
    pub size: Option<u64>,
    pub etag: Option<String>,
    pub last_modified: Option<Timestamp>,
    pub content_type: Option<String>,
    pub content_md5: Option<String>,
    pub access_tier: Option<String>,
    /// `available`, `leased`, `expired`, `breaking` or `broken`.
    pub lease_state: Option<String>,
    /// `locked` or `unlocked`.
    pub lease_status: Option<String>,
    /// Keys are in lower case.
    pub metadata: BTreeMap<String, String>,
}

impl Blob {
    pub(super) fn from_headers(name: &str, reply: &Reply) -> Self {
        let text = |header: &str| reply.header(header).map(str::to_owned);
        let entry =
            |header: &str| Some((header.strip_prefix("x-ms-meta-")?.to_owned(), text(header).unwrap_or_default()));
        Self {
            name: name.to_owned(),
            kind: reply.header("x-ms-blob-type").and_then(BlobKind::from_wire),
            size: reply.header("content-length").and_then(|size| size.parse().ok()),
            etag: text("etag"),
            last_modified: reply.header("last-modified").and_then(parse_http_date),
            content_type: text("content-type"),
            content_md5: text("content-md5"),
            access_tier: text("x-ms-access-tier"),
            lease_state: text("x-ms-lease-state"),
            lease_status: text("x-ms-lease-status"),
            metadata: reply.headers.keys().filter_map(|header| entry(header.as_str())).collect(),
        }
    }

    /// Whether the service positively said that nothing holds a lease on the blob.
    pub fn is_unleased(&self) -> bool {
        self.lease_state.as_deref() == Some("available") && self.lease_status.as_deref() == Some("unlocked")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Listing {
    blobs: ListedBlobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct ListedBlobs {
    #[serde(default, rename = "Blob")]
    items: Vec<ListedBlob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedBlob {
    name: String,
    #[serde(default)]
    properties: BTreeMap<String, String>,
    #[serde(default)]
    metadata: BTreeMap<String, String>,
}

impl Listing {
    /// The blobs, and the marker of the next page.
    pub(super) fn into_page(self) -> (Vec<Blob>, Option<String>) {
        let blobs = self.blobs.items.into_iter().map(|ListedBlob { name, mut properties, metadata }| {
            let mut take = |key: &str| properties.remove(key).filter(|value| !value.is_empty());
            Blob {
                name,
                kind: take("BlobType").as_deref().and_then(BlobKind::from_wire),
                size: take("Content-Length").and_then(|size| size.parse().ok()),
                etag: take("Etag"),
                last_modified: take("Last-Modified").as_deref().and_then(parse_http_date),
                content_type: take("Content-Type"),
                content_md5: take("Content-MD5"),
                access_tier: take("AccessTier"),
                lease_state: take("LeaseState"),
                lease_status: take("LeaseStatus"),
                metadata: metadata.into_iter().map(|(key, value)| (key.to_ascii_lowercase(), value)).collect(),
            }
        });
        (blobs.collect(), self.next_marker.filter(|marker| !marker.is_empty()))
    }
}

/// The documents of a static website.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StaticWebsite {
    pub index_document: Option<String>,
    pub error_404_document: Option<String>,
}

impl StaticWebsite {
    pub(super) fn from_reply(reply: &Reply) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Properties {
            #[serde(default, rename = "StaticWebsite")]
            website: BTreeMap<String, String>,
        }
        let mut website = from_xml::<Properties>(reply)?.website;
        let mut take = |key: &str| website.remove(key).filter(|value| !value.is_empty());
        let enabled = take("Enabled").as_deref() == Some("true");
        Ok(enabled
            .then(|| Self { index_document: take("IndexDocument"), error_404_document: take("ErrorDocument404Path") }))
    }

    pub(super) fn to_xml(website: Option<&Self>) -> String {
        let element = |name: &str, text: Option<&String>| {
            text.map(|text| format!("<{name}>{}</{name}>", escape(text.as_str()))).unwrap_or_default()
        };
        format!(
            "<?xml version=\"1.0\" encoding=\"utf-8\"?><StorageServiceProperties><StaticWebsite>\
             <Enabled>{}</Enabled>{}{}</StaticWebsite></StorageServiceProperties>",
            website.is_some(),
            element("IndexDocument", website.and_then(|site| site.index_document.as_ref())),
            element("ErrorDocument404Path", website.and_then(|site| site.error_404_document.as_ref())),
        )
    }
}

pub(super) fn from_xml<T: DeserializeOwned>(reply: &Reply) -> Result<T, Error> {
    let text = String::from_utf8_lossy(&reply.body);
    quick_xml::de::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::protocol(format!("cannot read the blob service's XML ({error})")))
}

/// The answer to a HEAD has its code in a header alone.
pub(super) fn read_error(reply: &Reply) -> ServiceError {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "PascalCase")]
    struct Body {
        code: String,
        message: String,
    }
    let body: Body = from_xml(reply).unwrap_or_default();
    ServiceError {
        code: reply.header("x-ms-error-code").map_or(body.code, str::to_owned),
        message: body.message.lines().next().unwrap_or_default().to_owned(),
        ..ServiceError::default()
    }
}
