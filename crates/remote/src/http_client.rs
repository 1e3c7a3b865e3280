//! HTTP settings, and a client for the few requests that are not about objects.

use std::time::Duration;

use bytes::Bytes;
use object_store::{
    BackoffConfig, ClientOptions, RetryConfig,
    client::{HttpClient, HttpConnector, HttpRequest, ReqwestConnector},
};
use purlin_model::{Diagnostic, Result};
use serde_json::Value as Json;

const ATTEMPTS: u32 = 4;

/// Plain HTTP is allowed because it is only ever used where the user's URL says so.
pub(crate) fn options() -> ClientOptions {
    #[allow(deprecated, reason = "ring is the only provider that purlin builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    ClientOptions::new().with_allow_http(true).with_timeout(Duration::from_secs(120))
}

/// Rides out a blip of several seconds. A longer outage stops the run, which loses nothing.
pub(crate) fn retries() -> RetryConfig {
    let backoff =
        BackoffConfig { init_backoff: Duration::from_millis(200), max_backoff: Duration::from_secs(2), base: 3. };
    RetryConfig { backoff, max_retries: 8, retry_timeout: Duration::from_secs(30) }
}

#[derive(Debug, Clone)]
pub(crate) struct Http(HttpClient);

impl Http {
    pub(crate) fn new() -> Result<Self> {
        let client = ReqwestConnector::default().connect(&options());
        client.map(Self).map_err(|error| Diagnostic::error("cannot set up HTTP").caused_by(&error))
    }

    pub(crate) async fn send(&self, request: HttpRequest) -> Result<http::Response<Bytes>> {
        let host = request.uri().host().unwrap_or_default().to_owned();
        let failed = |error| Diagnostic::error(format!("cannot reach {host}")).caused_by(&error);
        let (head, body) = self.0.execute(request).await.map_err(failed)?.into_parts();
        Ok(http::Response::from_parts(head, body.bytes().await.map_err(failed)?))
    }

    /// Sends a request that changes nothing, and so may be repeated. A refusal's JSON becomes the error.
    pub(crate) async fn ask(&self, request: HttpRequest) -> Result<Json> {
        let is_final =
            |response: &http::Response<Bytes>| !response.status().is_server_error() && response.status() != 429;
        let mut result = self.send(request.clone()).await;
        for attempt in 1..ATTEMPTS {
            if result.as_ref().is_ok_and(is_final) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(100) * 2_u32.pow(attempt)).await;
            result = self.send(request.clone()).await;
        }
        let response = result?;
        let json: Json = serde_json::from_slice(response.body()).unwrap_or_default();
        if response.status().is_success() {
            return Ok(json);
        }
        let words = ["/__type", "/message", "/Message", "/error/code", "/error/message"];
        let words: Vec<_> = words.iter().filter_map(|pointer| json.pointer(pointer)?.as_str()).collect();
        Err(Diagnostic::error(format!("the answer was {} {}", response.status(), words.join(": "))))
    }
}

/// A POST of JSON.
pub(crate) fn post(url: &str, headers: &[(&str, &str)], body: &Json) -> Result<HttpRequest> {
    let request = headers.iter().fold(http::Request::post(url), |request, (name, value)| request.header(*name, *value));
    request
        .body(body.to_string().into())
        .map_err(|error| Diagnostic::error(format!("cannot call {url}")).caused_by(&error))
}

/// A failure to get credentials, in the form that `object_store` passes on.
pub(crate) fn login_failure(store: &'static str, error: Diagnostic) -> object_store::Error {
    object_store::Error::Generic { store, source: Box::new(error) }
}

/// A bucket's client could not be made from its settings.
pub(crate) fn bad_settings(error: object_store::Error) -> Diagnostic {
    Diagnostic::error("the backend's settings cannot be used").caused_by(&error)
}
