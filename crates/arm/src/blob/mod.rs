//! A small client for blob storage: whole blobs, listings and the static website setting.

mod auth;
mod model;

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use percent_encoding::utf8_percent_encode;
use reqwest::Method;
use url::Url;

use auth::Signer;
pub use auth::{AUDIENCE, BlobAuth};
use model::Listing;
pub use model::{Blob, BlobKind, BlobUpload, StaticWebsite};

use crate::path::ESCAPED;
use crate::transport::{Exchange, Reply, Transport, secure_url};
use crate::{Error, Options, Outcome, if_found};

/// The largest block that one append may carry.
const APPEND_LIMIT: usize = 4 << 20;
const SERVICE_PROPERTIES: [(&str, &str); 2] = [("restype", "service"), ("comp", "properties")];

/// The blob service of one storage account.
#[derive(Clone)]
pub struct BlobClient {
    endpoint: Url,
    signer: Signer,
    transport: Transport,
}

/// One request, before it is dated and signed.
struct Call {
    method: Method,
    url: Url,
    headers: Vec<(String, String)>,
    body: Bytes,
}

impl Call {
    fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: Vec::new(), body: Bytes::new() }
    }

    fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.query_pairs_mut().extend_pairs(pairs);
        self
    }

    fn header(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.headers.extend(value.map(|value| (name.to_owned(), value.to_string())));
        self
    }

    fn metadata(mut self, metadata: BTreeMap<String, String>) -> Self {
        self.headers.extend(metadata.into_iter().map(|(key, value)| (format!("x-ms-meta-{key}"), value)));
        self
    }

    fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }
}

impl BlobClient {
    /// A client for an endpoint that the user named, such as `https://name.blob.core.windows.net` or an emulator's
    /// `http://127.0.0.1:10000/name`. For one that ARM reported, use [`Client::blobs`](crate::Client::blobs).
    pub fn new(endpoint: &str, auth: BlobAuth, options: Options) -> Result<Self, Error> {
        Self::over(secure_url("the blob endpoint", endpoint)?, auth, Transport::new(options))
    }

    pub(crate) fn over(endpoint: Url, auth: BlobAuth, transport: Transport) -> Result<Self, Error> {
        Ok(Self { endpoint, signer: Signer::new(auth)?, transport })
    }

    /// The address of a blob. Slashes in its name are kept.
    pub fn url(&self, container: &str, name: &str) -> Result<Url, Error> {
        self.under([container].into_iter().chain(name.split('/')))
    }

    /// Makes a container, unless it exists.
    pub async fn create_container(&self, container: &str) -> Result<(), Error> {
        match self.send(Call::new(Method::PUT, self.under([container])?).query(&[("restype", "container")])).await {
            Err(error) if !error.has_code("ContainerAlreadyExists") => Err(error),
            _ => Ok(()),
        }
    }

    /// Writes a blob, over any that has its name.
    pub async fn put(&self, container: &str, name: &str, upload: BlobUpload) -> Result<(), Error> {
        let url = self.url(container, name)?;
        let call = Call::new(Method::PUT, url.clone())
            .header("x-ms-blob-type", Some(upload.kind.wire_name()))
            .header("x-ms-blob-content-type", upload.content_type)
            .header("x-ms-blob-content-md5", upload.content_md5)
            .header("x-ms-access-tier", upload.access_tier)
            .metadata(upload.metadata);
        match upload.kind {
            BlobKind::Block => self.send(call.body(upload.content)).await.map(drop),
            BlobKind::Page if upload.content.iter().any(|byte| *byte != 0) => {
                Err(Error::invalid("a page blob can only be created empty"))
            }
            BlobKind::Page => {
                self.send(call.header("x-ms-blob-content-length", Some(upload.content.len()))).await.map(drop)
            }
            BlobKind::Append => {
                self.send(call).await?;
                // The blob exists from here on, whatever becomes of its content.
                self.append(&url, &upload.content).await.map_err(|error| error.with_outcome(Outcome::Unknown))
            }
        }
    }

    /// Each block names its position, so a retry cannot add it twice.
    async fn append(&self, url: &Url, content: &Bytes) -> Result<(), Error> {
        for (index, block) in content.chunks(APPEND_LIMIT).enumerate() {
            let call = Call::new(Method::PUT, url.clone())
                .query(&[("comp", "appendblock")])
                .header("x-ms-blob-condition-appendpos", Some(index * APPEND_LIMIT));
            self.send(call.body(content.slice_ref(block))).await?;
        }
        Ok(())
    }

    /// Replaces all of a blob's metadata.
    pub async fn set_metadata(
        &self,
        container: &str,
        name: &str,
        metadata: BTreeMap<String, String>,
    ) -> Result<(), Error> {
        let call = Call::new(Method::PUT, self.url(container, name)?).query(&[("comp", "metadata")]);
        self.send(call.metadata(metadata)).await.map(drop)
    }

    /// Changes a blob's content type and digest, where they are given. Its content and its other headers stay.
    pub async fn set_content_headers(
        &self,
        container: &str,
        name: &str,
        content_type: Option<&str>,
        content_md5: Option<&str>,
    ) -> Result<(), Error> {
        // The service clears each of these that a request leaves out.
        let headers = [
            ("content-type", content_type),
            ("content-md5", content_md5),
            ("content-encoding", None),
            ("content-language", None),
            ("content-disposition", None),
            ("cache-control", None),
        ];
        let url = self.url(container, name)?;
        let present = self.send(Call::new(Method::HEAD, url.clone())).await?;
        let call = Call::new(Method::PUT, url).query(&[("comp", "properties")]);
        let call = headers.into_iter().fold(call, |call, (header, given)| {
            call.header(&format!("x-ms-blob-{header}"), given.or(present.header(header)))
        });
        self.send(call).await.map(drop)
    }

    /// Moves a block blob to an access tier, such as `Cool`.
    pub async fn set_tier(&self, container: &str, name: &str, tier: &str) -> Result<(), Error> {
        let call = Call::new(Method::PUT, self.url(container, name)?).query(&[("comp", "tier")]);
        self.send(call.header("x-ms-access-tier", Some(tier))).await.map(drop)
    }

    /// A blob's properties, if it exists.
    pub async fn properties(&self, container: &str, name: &str) -> Result<Option<Blob>, Error> {
        let reply = if_found(self.send(Call::new(Method::HEAD, self.url(container, name)?)).await)?;
        Ok(reply.map(|reply| Blob::from_headers(name, &reply)))
    }

    /// Deletes a blob and its snapshots; with `if_match`, only if it still has that ETag. It is no error if the blob
    /// is gone already. Azure refuses to delete a leased one.
    pub async fn delete(&self, container: &str, name: &str, if_match: Option<&str>) -> Result<(), Error> {
        let call = Call::new(Method::DELETE, self.url(container, name)?)
            .header("x-ms-delete-snapshots", Some("include"))
            .header("if-match", if_match);
        if_found(self.send(call).await).map(drop)
    }

    /// Every blob whose name starts with `prefix`.
    pub async fn list(&self, container: &str, prefix: &str) -> Result<Vec<Blob>, Error> {
        let (mut blobs, mut marker) = (Vec::new(), String::new());
        loop {
            let query = [
                ("restype", "container"),
                ("comp", "list"),
                ("include", "metadata"),
                ("prefix", prefix),
                ("marker", &marker),
            ];
            let query: Vec<_> = query.into_iter().filter(|(_, value)| !value.is_empty()).collect();
            let reply = self.send(Call::new(Method::GET, self.under([container])?).query(&query)).await?;
            let (page, next) = model::from_xml::<Listing>(&reply)?.into_page();
            blobs.extend(page);
            match next {
                Some(next) if next == marker => return Err(Error::protocol("a listing repeats its last page")),
                Some(next) => marker = next,
                None => return Ok(blobs),
            }
        }
    }

    /// The account's static website, if it is switched on.
    pub async fn static_website(&self) -> Result<Option<StaticWebsite>, Error> {
        StaticWebsite::from_reply(&self.send(self.service_properties(Method::GET)?).await?)
    }

    /// Switches the static website on or off. The service's other properties stay as they are.
    pub async fn set_static_website(&self, website: Option<&StaticWebsite>) -> Result<(), Error> {
        let call = self.service_properties(Method::PUT)?.header("content-type", Some("application/xml"));
        self.send(call.body(StaticWebsite::to_xml(website))).await.map(drop)
    }

    fn service_properties(&self, method: Method) -> Result<Call, Error> {
        let mut url = self.under([])?;
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        Ok(Call::new(method, url).query(&SERVICE_PROPERTIES))
    }

    fn under<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Result<Url, Error> {
        let mut path = self.endpoint.path().trim_end_matches('/').to_owned();
        for segment in segments {
            if matches!(segment, "" | "." | "..") {
                return Err(Error::invalid("a container or blob name is empty, or has an empty, `.` or `..` part"));
            }
            path.push('/');
            path.extend(utf8_percent_encode(segment, &ESCAPED_IN_NAMES));
        }
        let mut url = self.endpoint.clone();
        url.set_path(&path);
        Ok(url)
    }

    async fn send(&self, call: Call) -> Result<Reply, Error> {
        let exchange =
            Exchange { method: call.method.clone(), url: &call.url, idempotent: true, read_error: model::read_error };
        let call = &call;
        let prepare = |attempt: reqwest::RequestBuilder| async move {
            let mut headers = call.headers.clone();
            headers.push(("x-ms-version".into(), auth::SERVICE_VERSION.into()));
            headers.push(("x-ms-date".into(), Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()));
            if call.method == Method::PUT {
                headers.push(("content-length".into(), call.body.len().to_string()));
            }
            let authorization = self.signer.authorization(&call.method, &call.url, &headers).await?;
            let attempt = headers.iter().fold(attempt, |attempt, (name, value)| attempt.header(name, value));
            // An upload gets one more second for each 50 kB.
            let allowance = std::time::Duration::from_secs(call.body.len() as u64 / 50_000);
            let attempt = attempt.timeout(self.transport.options.attempt_timeout + allowance);
            Ok(attempt.header("authorization", authorization).body(call.body.clone()))
        };
        self.transport.send(exchange, prepare).await
    }
}

/// `$web` and the other reserved containers are written as they are.
static ESCAPED_IN_NAMES: percent_encoding::AsciiSet = ESCAPED.remove(b'$');
