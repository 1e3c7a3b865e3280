use std::fmt;
use std::time::Duration;

use serde_json::Value;

/// What a failed request can have done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Certainly nothing: every attempt was refused or never left this machine.
    Rejected,
    /// Azure accepted the operation and reported that it failed. The object may exist, half made.
    Failed,
    /// Anything: a reply was lost, or Azure failed without saying how far it got. Only a read can tell.
    Unknown,
}

/// Why a request failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The settings are incomplete or contradict each other.
    #[error("{0}")]
    Settings(String),
    /// No token could be had.
    #[error("cannot log in to Azure with {method}: {reason}")]
    Login { method: &'static str, reason: String },
    /// The request is malformed, and was not sent.
    #[error("{0}")]
    InvalidRequest(String),
    /// Azure answered with an error, or a long-running operation ended in one.
    #[error("{0}")]
    Service(Box<ServiceError>),
    /// No answer arrived.
    #[error("no answer from {host}: {reason}")]
    Transport { host: String, reason: String },
    /// The answer breaks the protocol.
    #[error("unexpected answer from Azure: {0}")]
    Protocol(String),
}

/// A failed request: why it failed, and what it can have done.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{kind}")]
pub struct Error {
    kind: ErrorKind,
    outcome: Outcome,
}

impl Error {
    pub fn new(kind: ErrorKind, outcome: Outcome) -> Self {
        Self { kind, outcome }
    }

    pub(crate) fn settings(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Settings(message.into()), Outcome::Rejected)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidRequest(message.into()), Outcome::Rejected)
    }

    pub(crate) fn protocol(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Protocol(message.into()), Outcome::Unknown)
    }

    pub(crate) fn from_service(error: ServiceError, outcome: Outcome) -> Self {
        Self::new(ErrorKind::Service(Box::new(error)), outcome)
    }

    /// The same failure, for a caller that knows better what it can have done.
    #[must_use]
    pub fn with_outcome(self, outcome: Outcome) -> Self {
        Self { outcome, ..self }
    }

    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// What the request can have done, over all of its attempts.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Azure's own report, if it made one.
    pub fn service(&self) -> Option<&ServiceError> {
        match &self.kind {
            ErrorKind::Service(error) => Some(error),
            _ => None,
        }
    }

    /// The HTTP status of the refusal. An operation that failed after it was accepted may have none.
    pub fn status(&self) -> Option<u16> {
        self.service()?.status
    }

    /// Whether Azure's report, or any of its details, has this code.
    pub fn has_code(&self, code: &str) -> bool {
        self.service().is_some_and(|error| error.codes().iter().any(|found| found.eq_ignore_ascii_case(code)))
    }

    /// Whether Azure said that the object, or something that would contain it, does not exist.
    ///
    /// A subscription or an API that Azure does not know also answers 404. That says nothing about the object.
    pub fn is_not_found(&self) -> bool {
        const NOT_ABOUT_THE_OBJECT: [&str; 4] =
            ["SubscriptionNotFound", "InvalidResourceType", "InvalidResourceNamespace", "NoRegisteredProviderFound"];
        self.status() == Some(404) && !NOT_ABOUT_THE_OBJECT.iter().any(|code| self.has_code(code))
    }

    /// How long Azure asked the caller to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.service()?.retry_after
    }
}

/// `None` if Azure said that the object [does not exist](Error::is_not_found).
pub fn if_found<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        result => result.map(Some),
    }
}

/// An error as Azure reports it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServiceError {
    pub status: Option<u16>,
    /// Such as `ResourceGroupNotFound`. Empty if Azure gave none.
    pub code: String,
    pub message: String,
    /// The property or parameter at fault.
    pub target: Option<String>,
    pub details: Vec<ServiceError>,
    pub retry_after: Option<Duration>,
}

impl ServiceError {
    /// Reads an error body, whether or not it is wrapped in `error`. Some services capitalise the field names.
    pub(crate) fn from_json(body: &Value) -> Self {
        let body = field(body, "error").filter(|inner| inner.is_object()).unwrap_or(body);
        let text = |name| field(body, name).and_then(Value::as_str).map(str::to_owned);
        let details = field(body, "details").and_then(Value::as_array).into_iter().flatten();
        Self {
            code: text("code").unwrap_or_default(),
            message: text("message").unwrap_or_default(),
            target: text("target").filter(|target| !target.is_empty()),
            details: details.map(Self::from_json).filter(|detail| !detail.is_blank()).collect(),
            ..Self::default()
        }
    }

    /// Reads a body that need not be JSON: gateways answer in HTML or plain text.
    pub(crate) fn from_body(body: &[u8]) -> Self {
        serde_json::from_slice(body).map(|json| Self::from_json(&json)).ok().filter(|e| !e.is_blank()).unwrap_or_else(
            || Self { message: String::from_utf8_lossy(body).trim().chars().take(300).collect(), ..Self::default() },
        )
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.code.is_empty() && self.message.is_empty()
    }

    /// The code, then those of the details at any depth.
    pub fn codes(&self) -> Vec<&str> {
        std::iter::once(self.code.as_str()).chain(self.details.iter().flat_map(Self::codes)).collect()
    }
}

fn field<'a>(body: &'a Value, name: &str) -> Option<&'a Value> {
    body.as_object()?.iter().find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value))
}

impl fmt::Display for ServiceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code.as_str(), self.status) {
            ("", Some(status)) => write!(f, "HTTP {status}")?,
            ("", None) => f.write_str("Error")?,
            (code, _) => f.write_str(code)?,
        }
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        let mut details = self.details.iter().filter(|detail| detail.message != self.message);
        details.try_for_each(|detail| write!(f, "\n{detail}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_shape_of_error_body() {
        let shown =
            |body: &str| ServiceError { status: Some(502), ..ServiceError::from_body(body.as_bytes()) }.to_string();
        assert_eq!(shown(r#"{"error":{"code":"A","message":"a"}}"#), "A: a");
        assert_eq!(shown(r#"{"code":"A","message":"a","details":null}"#), "A: a");
        assert_eq!(shown(r#"{"Code":"A","Message":"a","Details":[{"Message":"a"},{}]}"#), "A: a");
        assert_eq!(
            shown(r#"{"error":{"code":"A","message":"a","details":[{"code":"B","message":"b"}]}}"#),
            "A: a\nB: b"
        );
        assert_eq!(shown("Bad gateway\n"), "HTTP 502: Bad gateway");
        assert_eq!(shown(""), "HTTP 502");
    }

    #[test]
    fn an_unknown_subscription_does_not_mean_that_the_object_is_gone() {
        let missing = |code: &str| {
            let error = ServiceError { status: Some(404), code: code.into(), ..ServiceError::default() };
            Error::from_service(error, Outcome::Rejected).is_not_found()
        };
        assert!(missing("ResourceNotFound") && missing("ResourceGroupNotFound") && missing(""));
        assert!(!missing("SubscriptionNotFound") && !missing("InvalidResourceType"));
    }
}
