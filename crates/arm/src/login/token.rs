use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde_json::Value;

use crate::Secret;

/// A bearer token for one audience.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Token {
    pub secret: Secret,
    pub expires: Timestamp,
}

/// Who a token says that its bearer is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claims {
    pub object_id: Option<String>,
    pub client_id: Option<String>,
    pub tenant_id: Option<String>,
}

impl Token {
    /// Reads the answer of an OAuth or managed identity endpoint.
    pub(super) fn from_oauth(answer: &Value) -> Result<Self, String> {
        let secret = answer["access_token"].as_str().ok_or("the answer holds no access_token")?;
        let relative =
            number(&answer["expires_in"]).map(|seconds| Timestamp::now().as_second().saturating_add(seconds));
        Self::expiring(secret, relative.or_else(|| number(&answer["expires_on"])))
    }

    pub(super) fn expiring(secret: &str, second: Option<i64>) -> Result<Self, String> {
        let expires = second.and_then(|second| Timestamp::from_second(second).ok());
        Ok(Self { secret: secret.into(), expires: expires.ok_or("the answer does not say when the token expires")? })
    }

    /// The claims, unverified. They are all absent if the token is not a JWT.
    pub fn claims(&self) -> Claims {
        let payload = self.secret.expose().split('.').nth(1).unwrap_or_default().trim_end_matches('=');
        let payload = BASE64_URL_SAFE_NO_PAD.decode(payload).unwrap_or_default();
        let payload: Value = serde_json::from_slice(&payload).unwrap_or_default();
        let claim = |name: &str| payload[name].as_str().map(str::to_owned);
        Claims { object_id: claim("oid"), client_id: claim("appid").or_else(|| claim("azp")), tenant_id: claim("tid") }
    }
}

/// Endpoints send times as numbers or as strings.
pub(super) fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}
