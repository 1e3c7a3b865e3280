use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;

/// How a client paces itself.
#[derive(Clone)]
pub struct Options {
    pub retry: RetryPolicy,
    /// The pauses between polls of a long-running operation, where Azure names none.
    pub poll: Backoff,
    /// Asked before every request to ARM or to blob storage, retries and polls included.
    pub gate: Option<Arc<dyn Gate>>,
    /// How long one attempt may go without an answer.
    pub attempt_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            retry: RetryPolicy::default(),
            poll: Backoff { first: Duration::from_millis(200), longest: Duration::from_secs(10) },
            gate: None,
            attempt_timeout: Duration::from_secs(300),
        }
    }
}

/// Lets a caller limit the rate of requests.
pub trait Gate: Send + Sync {
    /// Completes when one more request may be sent.
    fn admit(&self) -> BoxFuture<'_, ()>;
}

/// When a failed request is sent again.
///
/// A request that Azure certainly did not act on is always safe to repeat. After a lost reply or a server error, only
/// an idempotent one is: anything but a POST or PATCH that was not marked [`idempotent`](crate::Request::idempotent).
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// Attempts in all, while failures are lost replies and server errors.
    pub attempts: u32,
    /// How long to keep trying while Azure throttles or is busy with the same object. Zero reports those at once.
    /// A server error that asks for a longer pause than this is not waited out either.
    pub patience: Duration,
    /// The pauses between attempts, where Azure names none.
    pub backoff: Backoff,
}

impl RetryPolicy {
    /// One attempt, whatever happens.
    pub fn never() -> Self {
        Self { attempts: 1, patience: Duration::ZERO, ..Self::default() }
    }
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            attempts: 7,
            patience: Duration::from_secs(20 * 60),
            backoff: Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(30) },
        }
    }
}

/// Pauses that double from `first` to `longest`, with jitter so that concurrent callers spread out.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The pause after `earlier` other pauses.
    pub fn pause(&self, earlier: u32) -> Duration {
        let full = self.first.saturating_mul(2u32.saturating_pow(earlier)).min(self.longest);
        full.mul_f64(1.0 - fastrand::f64() / 4.0)
    }
}

/// What a call is waiting for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// A long-running operation, in the state that Azure last reported.
    Operation { status: String },
    /// The next attempt at a request.
    Retry { reason: String, pause: Duration },
    /// The registration of a resource provider in the subscription.
    Registration { namespace: String },
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation { status } => write!(f, "waiting for Azure ({status})"),
            Self::Retry { reason, pause } => write!(f, "{reason}; trying again in {}s", pause.as_secs_f64().ceil()),
            Self::Registration { namespace } => write!(f, "registering {namespace} in the subscription"),
        }
    }
}
