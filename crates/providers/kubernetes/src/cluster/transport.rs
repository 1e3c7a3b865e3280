//! Requests: logging in, pacing and repeating them.

use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT, WARNING};
use http::{HeaderMap, Method, Response};
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use kube::config::Kubeconfig;
use purlin_model::Diagnostic;
use serde_json::Value as Json;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{ApiError, Status, exec};
use crate::host::Host;
use crate::kubeconfig::Selection;
use crate::settings::ClientSettings;

/// Each request in flight has a connection of its own.
const IN_FLIGHT: usize = 32;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_secs(10);

pub(super) struct Request<'a> {
    method: Method,
    path: &'a str,
    body: Option<(&'static str, Vec<u8>)>,
}

impl<'a> Request<'a> {
    pub(super) fn new(method: Method, path: &'a str) -> Self {
        Self { method, path, body: None }
    }

    pub(super) fn with(self, content_type: &'static str, body: &Json) -> Self {
        Self { body: Some((content_type, body.to_string().into_bytes())), ..self }
    }
}

pub(crate) struct Reply {
    pub(crate) body: Json,
    pub(crate) warnings: Vec<String>,
}

pub(super) struct Transport {
    pub(super) selection: Selection,
    host: Arc<Host>,
    settings: ClientSettings,
    login: Mutex<Option<Arc<Login>>>,
    in_flight: Semaphore,
    /// When the next request would start if none came in bursts.
    schedule: parking_lot::Mutex<Instant>,
}

struct Login {
    client: kube::Client,
    expires: Option<Timestamp>,
}

impl Transport {
    pub(super) fn new(host: Arc<Host>, selection: Selection, settings: ClientSettings) -> Self {
        let (login, in_flight, schedule) = (Mutex::default(), Semaphore::new(IN_FLIGHT), Instant::now().into());
        Self { selection, host, settings, login, in_flight, schedule }
    }

    /// Sends a request, and again while that is safe and may help.
    pub(super) async fn call(&self, request: &Request<'_>) -> Result<Reply, ApiError> {
        let _turn = self.in_flight.acquire().await;
        let (limit, is_read) = (self.settings.timeout(), request.method == Method::GET);
        let mut attempts = 0;
        loop {
            attempts += 1;
            let login = self.login().await?;
            self.pace().await;
            let exchange = async {
                let (head, body) = login.send(request).await?.into_parts();
                Ok((head, body.collect_bytes().await.map_err(broken)?))
            };
            let late = |_| ApiError::Lost(format!("the request timed out after {} s", limit.as_secs()));
            let mut pause = Duration::from_millis(100 << attempts.min(5));
            let error = match timeout(limit, exchange).await.map_err(late)? {
                Ok((head, body)) if head.status.is_success() => {
                    let body =
                        serde_json::from_slice(&body).map_err(|_| ApiError::Lost("the reply is not JSON".into()))?;
                    return Ok(Reply { body, warnings: warnings(&head.headers) });
                }
                Ok((head, body)) => {
                    pause = retry_after(&head.headers).unwrap_or(pause);
                    ApiError::Refused(Status::parse(head.status.as_u16(), &body).into())
                }
                Err(error) => error,
            };
            let allowed = match (&error, error.code()) {
                (_, Some(429)) => 10,
                (_, Some(401)) if self.selection.user.get("exec").is_some() => {
                    self.login.lock().await.take_if(|current| Arc::ptr_eq(current, &login));
                    2
                }
                (ApiError::Lost(_), _) | (_, Some(500..)) if is_read => 4,
                (ApiError::Unsent(_), _) => 2,
                _ => 1,
            };
            if attempts >= allowed {
                return Err(error);
            }
            sleep(pause).await;
        }
    }

    /// The body of a GET that goes on for as long as the server likes.
    pub(super) async fn stream(&self, path: &str) -> Result<Body, ApiError> {
        let (head, body) = self.login().await?.send(&Request::new(Method::GET, path)).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        Err(ApiError::Refused(Status::parse(head.status.as_u16(), &body.collect_bytes().await.map_err(broken)?).into()))
    }

    async fn pace(&self) {
        let Some(qps) = self.settings.qps.filter(|qps| *qps > 0.0) else { return };
        let interval = Duration::from_secs_f64(qps.recip().min(60.0));
        let slot = {
            let mut schedule = self.schedule.lock();
            *schedule = Instant::now().max(*schedule) + interval;
            schedule.checked_sub(interval.saturating_mul(self.settings.burst.unwrap_or(120).max(1)))
        };
        if let Some(slot) = slot {
            sleep_until(slot).await;
        }
    }

    async fn login(&self) -> Result<Arc<Login>, ApiError> {
        let mut current = self.login.lock().await;
        let is_fresh = |login: &&Arc<Login>| {
            login.expires.is_none_or(|expires| expires.duration_since(Timestamp::now()) > RENEWAL_MARGIN)
        };
        if let Some(login) = current.as_ref().filter(is_fresh) {
            return Ok(login.clone());
        }
        let mut selection = self.selection.clone();
        let expires = exec::exchange(&self.host, &mut selection).await.map_err(ApiError::Login)?;
        let client = client(&selection).map_err(|error| {
            let problem = format!("cannot use the kubeconfig's entries for {}", selection.server());
            ApiError::Login(Diagnostic::error(problem).with_detail(error.to_string()))
        })?;
        Ok(current.insert(Arc::new(Login { client, expires })).clone())
    }
}

impl Login {
    async fn send(&self, request: &Request<'_>) -> Result<Response<Body>, ApiError> {
        let builder = http::Request::builder().method(request.method.clone()).uri(request.path);
        let builder = builder.header(ACCEPT, "application/json").header(USER_AGENT, "purlin");
        let built = match &request.body {
            Some((content_type, bytes)) => builder.header(CONTENT_TYPE, *content_type).body(bytes.clone().into()),
            None => builder.body(Body::empty()),
        };
        self.client.send(built.map_err(|error| ApiError::Unsent(error.to_string()))?).await.map_err(broken)
    }
}

fn client(selection: &Selection) -> Result<kube::Client, Box<dyn Error>> {
    let kubeconfig: Kubeconfig =
        serde_json::from_value(selection.to_json()).map_err(|_| "a field has a value of the wrong type")?;
    let mut config = kube::Config::try_from(kubeconfig)?;
    (config.connect_timeout, config.default_retry) = (Some(CONNECT_TIMEOUT), false);
    let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    if is_local && selection.cluster.get("proxy-url").is_none() {
        config.proxy_url = None;
    }
    Ok(config.try_into()?)
}

fn broken(error: kube::Error) -> ApiError {
    let chain: Vec<_> = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).collect();
    let cause = chain.last().map(ToString::to_string).unwrap_or_default();
    let is_connect = |error: &&(dyn Error + 'static)| {
        error.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect)
    };
    if chain.iter().any(is_connect) { ApiError::Unsent(cause) } else { ApiError::Lost(cause) }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    Some(Duration::from_secs(headers.get(RETRY_AFTER)?.to_str().ok()?.parse::<u64>().ok()?.min(30)))
}

/// A warning reads `299 - "text"`.
fn warnings(headers: &HeaderMap) -> Vec<String> {
    let text = |header: &http::HeaderValue| serde_json::from_slice(header.as_bytes().strip_prefix(b"299 - ")?).ok();
    headers.get_all(WARNING).iter().filter_map(text).collect()
}
