//! Calls to an API server, as its administrator. An error is the sentence to show.

use std::io;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Client, Method, Response};
use serde_json::Value;

use super::TOKEN;
use super::keys::{Keys, crypto};

#[derive(Clone)]
pub(super) struct Api {
    client: Client,
    server: String,
}

impl Api {
    pub(super) fn new(server: &str, keys: &Keys) -> io::Result<Self> {
        let _ = crypto().install_default();
        let authority = Certificate::from_pem(keys.authority.as_bytes()).map_err(io::Error::other)?;
        let client = Client::builder().no_proxy().tls_certs_only([authority]).build().map_err(io::Error::other)?;
        Ok(Self { client, server: server.to_owned() })
    }

    pub(super) async fn get(&self, path: &str) -> Result<Response, String> {
        self.send(Method::GET, path, None).await
    }

    /// The body of a PATCH is a merge patch.
    pub(super) async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Response, String> {
        let media_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let mut request = self.client.request(method, format!("{}{path}", self.server)).bearer_auth(TOKEN);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, media_type).body(body.to_string());
        }
        let response = request.send().await.map_err(|_| format!("no control plane answers at {}", self.server))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let refusal: Value = response.json().await.unwrap_or_default();
        Err(refusal["message"].as_str().map_or_else(|| format!("{path} answers {status}"), str::to_owned))
    }
}
