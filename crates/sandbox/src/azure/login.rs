//! The cloud's metadata, and the login service.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;

use super::cloud::Cloud;
use super::message::{Reply, Request};
use super::record::host;
use super::{CLIENT_SECRET, OBJECT_ID, TENANT_ID};

const METADATA: &str = "/metadata/endpoints";
const LIFETIME_SECONDS: i64 = 3599;

pub(super) fn serves(path: &str) -> bool {
    path == METADATA || path.ends_with("/oauth2/v2.0/token") || path.ends_with("/oauth2/token")
}

pub(super) fn answer(cloud: &Cloud, request: &Request) -> Reply {
    if request.path == METADATA { metadata(&cloud.endpoint) } else { token(cloud, request) }
}

fn metadata(endpoint: &str) -> Reply {
    let body = json!({
        "name": "PurlinSandbox",
        "resourceManager": format!("{endpoint}/"),
        "authentication": {
            "loginEndpoint": endpoint,
            "audiences": [format!("{endpoint}/")],
            "tenant": "common",
            "identityProvider": "AAD",
        },
        "microsoftGraphResourceId": format!("{endpoint}/"),
        "suffixes": {
            "storage": host("core.windows.net"),
            "keyVaultDns": host("vault.azure.net"),
            "acrLoginServer": host("azurecr.io"),
            "sqlServerHostname": host("database.windows.net"),
        },
    });
    Reply::json(200, &body)
}

fn token(cloud: &Cloud, request: &Request) -> Reply {
    let form: HashMap<_, _> = url::form_urlencoded::parse(&request.body).collect();
    let field = |name: &str| form.get(name).map(|value| value.as_ref()).filter(|value| !value.is_empty());
    let refuse = |status, error: &str, description: &str| {
        Reply::json(status, &json!({"error": error, "error_description": description}))
    };
    if field("grant_type") != Some("client_credentials") {
        return refuse(400, "unsupported_grant_type", "AADSTS70003: The grant type must be client_credentials.");
    }
    let (Some(client), Some(scope)) = (field("client_id"), field("scope").or(field("resource"))) else {
        return refuse(400, "invalid_request", "AADSTS900144: The request needs client_id and scope.");
    };
    if field("client_secret") != Some(CLIENT_SECRET) && field("client_assertion").is_none() {
        return refuse(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.");
    }
    let now = cloud.now.as_second();
    let claims = json!({
        "aud": scope.trim_end_matches("/.default"),
        "iss": format!("{}/{TENANT_ID}/", cloud.endpoint),
        "iat": now,
        "nbf": now,
        "exp": now + LIFETIME_SECONDS,
        "appid": client,
        "oid": OBJECT_ID,
        "sub": OBJECT_ID,
        "tid": TENANT_ID,
    });
    let parts = [json!({"typ": "JWT", "alg": "none"}).to_string(), claims.to_string(), "unsigned".to_owned()];
    let token = parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
    Reply::json(200, &json!({"token_type": "Bearer", "expires_in": LIFETIME_SECONDS, "access_token": token}))
}
