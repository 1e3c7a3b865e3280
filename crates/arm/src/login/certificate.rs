//! Proving that we hold a certificate's key, with a signed JWT.

use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PSS_SHA256, RsaKeyPair};
use serde_json::json;
use url::Url;

use super::pfx;
use crate::Secret;

pub(super) async fn assertion(path: &Path, password: &Secret, client_id: &str, url: &Url) -> Result<String, String> {
    let file = tokio::fs::read(path).await.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let (key, certificate) = identity(&file, password).map_err(|reason| format!("{}: {reason}", path.display()))?;

    let now = Timestamp::now().as_second();
    let header = json!({"alg": "PS256", "typ": "JWT", "x5t#S256": encode(digest(&SHA256, &certificate))});
    let claims = json!({
        "aud": url.as_str(),
        "iss": client_id,
        "sub": client_id,
        "jti": uuid::Uuid::new_v4().to_string(),
        "nbf": now,
        "exp": now + 600,
    });
    let message = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PSS_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
        .map_err(|_| "cannot sign with the certificate's key")?;
    Ok(format!("{message}.{}", encode(signature)))
}

/// The key and its own certificate. The file may hold the issuers' certificates too, in any order.
fn identity(file: &[u8], password: &Secret) -> Result<(RsaKeyPair, Vec<u8>), String> {
    let contents = pfx::open(file, password.expose()).map_err(|error| error.to_string())?;
    let key = contents.keys.first().ok_or("it holds no private key")?;
    let key = RsaKeyPair::from_pkcs8(key).map_err(|why| format!("its key is not RSA of 2048 to 4096 bits ({why})"))?;
    let public = key.public().as_ref();
    let own = contents.certificates.into_iter().find(|der| der.windows(public.len()).any(|part| part == public));
    Ok((key, own.ok_or("it holds no certificate for its private key")?))
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
