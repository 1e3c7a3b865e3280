//! The logins that speak HTTP. Errors are reasons, which the credential puts in context.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use url::Url;

use super::{Login, ManagedIdentity, OidcSource, Principal, Token, certificate};
use crate::transport::{Exchange, Reply, Transport, secure_url};
use crate::{Cloud, RetryPolicy, ServiceError};

const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// Asks the cloud's login service for a service principal's token.
pub(super) async fn client_credentials(
    transport: &Transport,
    cloud: &Cloud,
    login: &Login,
    principal: &Principal,
    audience: &str,
) -> Result<Token, String> {
    let url = token_url(cloud, &principal.tenant_id)?;
    let assertion = |jwt| vec![("client_assertion_type", JWT_BEARER.to_owned()), ("client_assertion", jwt)];
    let mut form = match login {
        Login::Secret { secret, .. } => vec![("client_secret", secret.expose().to_owned())],
        Login::Certificate { path, password, .. } => {
            assertion(certificate::assertion(path, password, &principal.client_id, &url).await?)
        }
        Login::Oidc { source, .. } => assertion(foreign_token(transport, source).await?),
        _ => return Err("this login has no service principal".into()),
    };
    form.extend([
        ("grant_type", "client_credentials".to_owned()),
        ("client_id", principal.client_id.clone()),
        ("scope", format!("{audience}/.default")),
    ]);
    Token::from_oauth(&fetch(transport, Method::POST, &url, |request| request.form(&form)).await?)
}

fn token_url(cloud: &Cloud, tenant_id: &str) -> Result<Url, String> {
    let valid = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
    if !tenant_id.chars().all(valid) || !tenant_id.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Err(format!("`{tenant_id}` is not a tenant id"));
    }
    let mut url = cloud.login.clone();
    url.set_path(&format!("{}/{tenant_id}/oauth2/v2.0/token", cloud.login.path().trim_end_matches('/')));
    Ok(url)
}

async fn foreign_token(transport: &Transport, source: &OidcSource) -> Result<String, String> {
    match source {
        OidcSource::Token(token) => Ok(token.expose().to_owned()),
        OidcSource::File(path) => match tokio::fs::read_to_string(path).await {
            Ok(token) => Ok(token.trim().to_owned()),
            Err(error) => Err(format!("cannot read the token in {}: {error}", path.display())),
        },
        OidcSource::Request { url, bearer, audience } => {
            let mut url = secure_url("oidcRequestUrl", url).map_err(|error| error.to_string())?;
            url.query_pairs_mut().append_pair("audience", audience);
            let answer = fetch(transport, Method::GET, &url, |request| request.bearer_auth(bearer.expose())).await?;
            Ok(answer["value"].as_str().ok_or("the answer from oidcRequestUrl holds no token")?.to_owned())
        }
    }
}

/// Asks the machine's identity endpoint.
pub(super) async fn managed_identity(
    transport: &Transport,
    identity: &ManagedIdentity,
    audience: &str,
) -> Result<Token, String> {
    let mut url = Url::parse(&identity.endpoint).map_err(|_| format!("`{}` is not a URL", identity.endpoint))?;
    let (version, header, value) = match &identity.header {
        Some(secret) => ("2019-08-01", "X-IDENTITY-HEADER", secret.expose()),
        None => ("2018-02-01", "Metadata", "true"),
    };
    url.query_pairs_mut()
        .extend_pairs([("api-version", version), ("resource", audience)])
        .extend_pairs(identity.client_id.iter().map(|id| ("client_id", id)));
    Token::from_oauth(&fetch(transport, Method::GET, &url, |request| request.header(header, value)).await?)
}

/// Whether the machine has this identity. Off Azure its endpoint never answers, so the one attempt is brief.
pub(super) async fn has_managed_identity(transport: &Transport, identity: &ManagedIdentity, audience: &str) -> bool {
    let mut brief = transport.clone();
    brief.options.retry = RetryPolicy::never();
    brief.options.attempt_timeout = Duration::from_secs(3);
    managed_identity(&brief, identity, audience).await.is_ok()
}

async fn fetch(
    transport: &Transport,
    method: Method,
    url: &Url,
    complete: impl Fn(RequestBuilder) -> RequestBuilder,
) -> Result<Value, String> {
    let exchange = Exchange { method, url, idempotent: true, read_error };
    let reply = transport.send(exchange, |request| std::future::ready(Ok(complete(request)))).await;
    reply.and_then(|reply| reply.json()).map_err(|error| error.to_string())
}

/// The first line of an OAuth error says what is wrong; the rest are trace ids.
fn read_error(reply: &Reply) -> ServiceError {
    let body = reply.json().unwrap_or_default();
    let Some(code) = body["error"].as_str() else { return ServiceError::from_body(&reply.body) };
    let message = body["error_description"].as_str().and_then(|text| text.lines().next()).unwrap_or_default();
    ServiceError { code: code.to_owned(), message: message.to_owned(), ..ServiceError::default() }
}
