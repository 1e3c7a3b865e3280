//! HTTP with retries, shared by ARM, blob storage and the logins.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};
use url::{Host, Url};

use crate::{Error, ErrorKind, Options, Outcome, RetryPolicy, ServiceError, Wait};

pub(crate) const USER_AGENT: &str = concat!("purlin/", env!("CARGO_PKG_VERSION"));

/// Conflicts that end by themselves.
const BUSY_CODES: [&str; 5] = [
    "AnotherOperationInProgress",
    "StorageAccountOperationInProgress",
    "TransientError",
    "ConflictingConcurrentWriteNotAllowed",
    "ConcurrentFederatedIdentityCredentialsWritesForSingleManagedIdentity",
];

/// Throttling that applies to every request of its kind, and not to one object.
const SHARED_THROTTLE_CODES: [&str; 2] = ["SubscriptionRequestsThrottled", "TenantRequestsThrottled"];

pub(crate) type Observer = Arc<dyn Fn(&Wait) + Send + Sync>;

/// An answer of any status, read to its end.
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub(crate) fn json(&self) -> Result<Value, Error> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        if body.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_slice(body).map_err(|error| Error::protocol(format!("the body is not JSON ({error})")))
    }

    /// `Retry-After`, which is a number of seconds or a date. Anything over a day is taken for a mistake.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let text = self.header("retry-after")?.trim();
        let until = |date: Timestamp| Duration::try_from(date.duration_since(Timestamp::now())).unwrap_or_default();
        let pause = text.parse().map(Duration::from_secs).ok().or_else(|| parse_http_date(text).map(until));
        pause.filter(|pause| *pause <= Duration::from_secs(24 * 3600))
    }
}

pub(crate) fn parse_http_date(text: &str) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}

/// Whether `url` leads to this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Reads the address of a service that will be sent credentials.
pub(crate) fn secure_url(what: &str, text: &str) -> Result<Url, Error> {
    let url = Url::parse(text).map_err(|error| Error::settings(format!("{what} `{text}` is not a URL: {error}")))?;
    if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)) {
        Ok(url)
    } else {
        Err(Error::settings(format!("{what} `{text}` must use https, unless it is on this machine")))
    }
}

/// How one request is sent and its errors are read.
pub(crate) struct Exchange<'a> {
    pub(crate) method: Method,
    pub(crate) url: &'a Url,
    pub(crate) idempotent: bool,
    pub(crate) read_error: fn(&Reply) -> ServiceError,
}

#[derive(Default)]
struct Shared {
    /// For https: the system's roots and proxy settings.
    public: OnceLock<Result<reqwest::Client, String>>,
    /// For plain http, which only ever goes to this machine or its metadata service: no proxy.
    local: OnceLock<Result<reqwest::Client, String>>,
    /// When reads, and when writes, may resume after the subscription was throttled.
    resume: Mutex<[Option<Instant>; 2]>,
}

#[derive(Clone)]
pub(crate) struct Transport {
    shared: Arc<Shared>,
    pub(crate) options: Options,
    pub(crate) observer: Option<Observer>,
}

impl Transport {
    pub(crate) fn new(options: Options) -> Self {
        Self { shared: Arc::default(), options, observer: None }
    }

    /// The same connections for logins. Those are not counted against the caller's rate, and a wrong address should
    /// fail within seconds.
    pub(crate) fn for_logins(&self) -> Self {
        let retry = RetryPolicy { attempts: self.options.retry.attempts.min(4), ..self.options.retry };
        Self { options: Options { gate: None, retry, ..self.options.clone() }, ..self.clone() }
    }

    pub(crate) fn report(&self, wait: &Wait) {
        if let Some(observer) = &self.observer {
            observer(wait);
        }
    }

    /// Sends a request until it succeeds or the retry policy gives up. `prepare` completes each attempt, so that
    /// tokens and signatures are fresh however long the pauses were.
    pub(crate) async fn send<F>(
        &self,
        exchange: Exchange<'_>,
        prepare: impl Fn(RequestBuilder) -> F,
    ) -> Result<Reply, Error>
    where
        F: Future<Output = Result<RequestBuilder, Error>>,
    {
        let policy = self.options.retry;
        let started = Instant::now();
        let (mut pauses, mut faults, mut outcome) = (0, 0, Outcome::Rejected);
        loop {
            self.wait_for_turn(&exchange.method).await;
            let request = self.http(exchange.url)?.request(exchange.method.clone(), exchange.url.clone());
            let attempt = async { self.attempt(prepare(request).await?, &exchange).await };
            let error = match attempt.await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            if error.outcome() == Outcome::Unknown {
                outcome = Outcome::Unknown;
            }
            let pause = error.retry_after().unwrap_or_default().max(policy.backoff.pause(pauses));
            let may_repeat = faults + 1 < policy.attempts
                && pause <= policy.patience.max(policy.backoff.longest)
                && (exchange.idempotent || outcome == Outcome::Rejected);
            let reason = match Trouble::of(&error) {
                Trouble::Busy(reason) if started.elapsed() + pause <= policy.patience => reason,
                Trouble::Fault(reason) if may_repeat => {
                    faults += 1;
                    reason
                }
                _ => return Err(error.with_outcome(outcome)),
            };
            if SHARED_THROTTLE_CODES.iter().any(|code| error.has_code(code)) {
                self.with_resume(&exchange.method, |resume| *resume = Some(Instant::now() + pause));
            }
            self.report(&Wait::Retry { reason, pause });
            sleep(pause).await;
            pauses += 1;
        }
    }

    async fn wait_for_turn(&self, method: &Method) {
        if let Some(resume) = self.with_resume(method, |resume| *resume) {
            sleep_until(resume).await;
        }
        if let Some(gate) = &self.options.gate {
            gate.admit().await;
        }
    }

    fn with_resume<T>(&self, method: &Method, access: impl FnOnce(&mut Option<Instant>) -> T) -> T {
        access(&mut self.shared.resume.lock()[usize::from(!method.is_safe())])
    }

    async fn attempt(&self, request: RequestBuilder, exchange: &Exchange<'_>) -> Result<Reply, Error> {
        let lost = |error| transport_error(exchange.url, error);
        let (client, request) = request.build_split();
        let mut request = request.map_err(lost)?;
        request.timeout_mut().get_or_insert(self.options.attempt_timeout);
        let response = client.execute(request).await.map_err(lost)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let reply = Reply { status: status.as_u16(), headers, body: response.bytes().await.map_err(lost)? };
        if status.is_success() {
            return Ok(reply);
        }
        let error = ServiceError {
            status: Some(reply.status),
            retry_after: reply.retry_after(),
            ..(exchange.read_error)(&reply)
        };
        let outcome =
            if status.is_server_error() || reply.status == 408 { Outcome::Unknown } else { Outcome::Rejected };
        Err(Error::from_service(error, outcome))
    }

    fn http(&self, url: &Url) -> Result<&reqwest::Client, Error> {
        let builder = || {
            // This fails only if the process has chosen a provider already.
            #[expect(deprecated, reason = "the alternative, aws-lc, needs a C toolchain and CMake to build")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            reqwest::Client::builder()
                .user_agent(USER_AGENT)
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(30))
        };
        let client = if url.scheme() == "https" {
            self.shared.public.get_or_init(|| builder().build().map_err(|error| root_cause(&error)))
        } else {
            let plain = || builder().no_proxy().tls_certs_only([]).build();
            self.shared.local.get_or_init(|| plain().map_err(|error| root_cause(&error)))
        };
        client.as_ref().map_err(|reason| Error::settings(format!("cannot set up HTTP: {reason}")))
    }
}

/// Whether trying again can help.
enum Trouble {
    /// Azure is healthy and asks for time.
    Busy(String),
    /// The network or the service failed.
    Fault(String),
    Final,
}

impl Trouble {
    fn of(error: &Error) -> Self {
        match (error.kind(), error.status()) {
            (ErrorKind::Transport { host, .. }, _) => Self::Fault(format!("no answer from {host}")),
            (_, Some(status @ (408 | 500 | 502 | 503 | 504))) => Self::Fault(format!("Azure answered {status}")),
            (_, Some(409)) if BUSY_CODES.iter().any(|code| error.has_code(code)) => {
                Self::Busy("another operation is in progress".into())
            }
            (_, Some(429)) => Self::Busy("Azure is throttling requests".into()),
            _ => Self::Final,
        }
    }
}

fn transport_error(url: &Url, error: reqwest::Error) -> Error {
    let error = error.without_url();
    if error.is_builder() {
        return Error::invalid(format!("cannot build the request: {}", root_cause(&error)));
    }
    let outcome = if error.is_connect() { Outcome::Rejected } else { Outcome::Unknown };
    let host = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
    Error::new(ErrorKind::Transport { host, reason: root_cause(&error) }, outcome)
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
