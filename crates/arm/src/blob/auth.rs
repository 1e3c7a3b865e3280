use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use ring::hmac;
use url::Url;

use crate::{Credential, Error, Secret};

/// The audience of tokens for storage, in every cloud.
pub const AUDIENCE: &str = "https://storage.azure.com";

pub(super) const SERVICE_VERSION: &str = "2023-11-03";

/// The standard headers that a shared key signature covers, in its order.
const SIGNED_HEADERS: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];

/// How requests to a storage account are authorised.
#[derive(Clone)]
pub enum BlobAuth {
    /// One of the account's keys, in base64.
    SharedKey {
        account: String,
        key: Secret,
    },
    Bearer(Credential),
}

#[derive(Clone)]
pub(super) enum Signer {
    SharedKey { account: String, key: Box<hmac::Key> },
    Bearer(Credential),
}

impl Signer {
    pub(super) fn new(auth: BlobAuth) -> Result<Self, Error> {
        match auth {
            BlobAuth::Bearer(credential) => Ok(Self::Bearer(credential)),
            BlobAuth::SharedKey { account, key } => match BASE64_STANDARD.decode(key.expose()) {
                Ok(key) => Ok(Self::SharedKey { account, key: Box::new(hmac::Key::new(hmac::HMAC_SHA256, &key)) }),
                Err(_) => Err(Error::settings(format!("the key of the storage account {account} is not base64"))),
            },
        }
    }

    pub(super) async fn authorization(
        &self,
        method: &Method,
        url: &Url,
        headers: &[(String, String)],
    ) -> Result<String, Error> {
        Ok(match self {
            Self::Bearer(credential) => format!("Bearer {}", credential.token(AUDIENCE).await?.secret.expose()),
            Self::SharedKey { account, key } => {
                let signature = hmac::sign(key, string_to_sign(account, method, url, headers).as_bytes());
                format!("SharedKey {account}:{}", BASE64_STANDARD.encode(signature))
            }
        })
    }
}

fn string_to_sign(account: &str, method: &Method, url: &Url, headers: &[(String, String)]) -> String {
    let mut headers: Vec<_> = headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.trim())).collect();
    // The service sorts an underscore before the digits, where ASCII has it after them.
    headers.sort_by_key(|(name, _)| name.replace('_', "!"));
    let standard = SIGNED_HEADERS.map(|wanted| match headers.iter().find(|(name, _)| name == wanted) {
        Some((_, "0")) if wanted == "content-length" => String::new(),
        found => found.map(|(_, value)| (*value).to_owned()).unwrap_or_default(),
    });
    let custom =
        headers.iter().filter(|(name, _)| name.starts_with("x-ms-")).map(|(name, value)| format!("{name}:{value}"));
    let query: BTreeMap<_, _> = url.query_pairs().collect();
    let lines: Vec<String> = std::iter::once(method.to_string())
        .chain(standard)
        .chain(custom)
        .chain([format!("/{account}{}", url.path())])
        .chain(query.iter().map(|(name, value)| format!("{name}:{value}")))
        .collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_headers_and_query_in_canonical_order() {
        let url = "https://a.blob.core.windows.net/c/x%20y?timeout=9&comp=list".parse().unwrap();
        let headers = [("x-ms-version", "v"), ("x-ms-meta-A1", "1"), ("x-ms-meta-a_", " 2 "), ("Content-Length", "0")];
        let headers = headers.map(|(name, value)| (name.to_owned(), value.to_owned()));
        assert_eq!(
            string_to_sign("a", &Method::PUT, &url, &headers),
            "PUT\n\n\n\n\n\n\n\n\n\n\n\nx-ms-meta-a_:2\nx-ms-meta-a1:1\nx-ms-version:v\n/a/c/x%20y\ncomp:list\ntimeout:9"
        );
    }
}
