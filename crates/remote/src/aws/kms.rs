//! A key in AWS KMS.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use object_store::aws::AwsAuthorizer;
use purlin_model::{Diagnostic, Result};
use serde_json::{Value as Json, json};

use super::Session;
use crate::{Variables, address::Address, data_key::decoded, http_client};

#[derive(Debug)]
pub(crate) struct Kms {
    session: Session,
    /// An id, an alias or an ARN.
    key: String,
    context: BTreeMap<String, String>,
}

impl Kms {
    pub(crate) async fn open(address: &mut Address, variables: &Variables) -> Result<Self> {
        let key = format!("{}/{}", address.host, address.path).trim_matches('/').to_owned();
        if key.is_empty() {
            return Err(
                Diagnostic::error("the URL names no key").with_help("write it as `awskms://alias/NAME?region=REGION`")
            );
        }
        address.take_switch(&["hostname_immutable"])?;
        let session = Session::open(address, variables, "KMS").await?;
        Ok(Self { session, key, context: address.take_prefixed("context_") })
    }

    pub(crate) async fn wrap(&self, key: &[u8]) -> Result<Vec<u8>> {
        let answer = self.call("Encrypt", json!({"KeyId": self.key, "Plaintext": BASE64.encode(key)})).await?;
        decoded(&BASE64, &answer["CiphertextBlob"])
    }

    /// The ciphertext names its own key, so this works after an alias has moved on to another.
    pub(crate) async fn unwrap(&self, wrapped: &[u8]) -> Result<Vec<u8>> {
        let answer = self.call("Decrypt", json!({"CiphertextBlob": BASE64.encode(wrapped)})).await?;
        decoded(&BASE64, &answer["Plaintext"])
    }

    async fn call(&self, action: &str, mut body: Json) -> Result<Json> {
        if !self.context.is_empty() {
            body["EncryptionContext"] = json!(self.context);
        }
        let target = format!("TrentService.{action}");
        let headers = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", &target)];
        let mut request = http_client::post(self.session.endpoint("kms")?.as_str(), &headers, &body)?;
        let credential = self.session.credential().await?;
        AwsAuthorizer::new(&credential, "kms", &self.session.region)
            .try_authorize(&mut request, None)
            .map_err(|error| Diagnostic::error("cannot sign the request").caused_by(&error))?;
        self.session.http.ask(request).await
    }
}
