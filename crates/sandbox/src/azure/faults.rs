//! Faults that a test injects.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cloud::Service;
use super::message::Request;

/// What a [`Fault`] does to a request.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Effect {
    /// Waits before the request is carried out, which happens even if the client has gone. Adds to other faults.
    Latency { millis: u32 },
    /// Refuses it with 429, and with `Retry-After` if seconds are given.
    Throttle { retry_after: Option<u32> },
    /// Refuses it with this error.
    Status { status: u16, code: String, message: String },
    /// Carries it out, and closes the connection with no reply.
    LostReply,
    /// Carries it out, and waits before replying.
    LateReply { millis: u32 },
    /// Accepts it, and ends its operation as failed. A write that starts no operation is refused with 400.
    FailOperation { code: String, message: String },
    /// Accepts it, and lets its operation run for this long.
    SlowOperation { millis: u32 },
}

/// An [`Effect`], and the requests that it applies to: by default all but those to the login service.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    effect: Effect,
    method: Option<String>,
    path: Option<String>,
    #[serde(default)]
    skip: u32,
    times: Option<u32>,
    rate: Option<f64>,
    #[serde(default)]
    seed: u64,
}

impl Fault {
    pub fn new(effect: Effect) -> Self {
        Self { effect, method: None, path: None, skip: 0, times: None, rate: None, seed: 0 }
    }

    /// Only requests with this method.
    pub fn method(self, method: &str) -> Self {
        Self { method: Some(method.to_owned()), ..self }
    }

    /// Only requests whose path holds this text, in any case.
    pub fn path(self, text: &str) -> Self {
        Self { path: Some(text.to_owned()), ..self }
    }

    /// Lets this many matching requests pass first.
    pub fn skip(self, skip: u32) -> Self {
        Self { skip, ..self }
    }

    /// Strikes this many times at most.
    pub fn times(self, times: u32) -> Self {
        Self { times: Some(times), ..self }
    }

    /// Strikes this share of the matching requests, drawn from `seed`.
    pub fn rate(self, rate: f64, seed: u64) -> Self {
        Self { rate: Some(rate), seed, ..self }
    }

    fn matches(&self, request: &Request) -> bool {
        self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(request.method.as_str()))
            && match &self.path {
                Some(text) => request.path.to_ascii_lowercase().contains(&text.to_ascii_lowercase()),
                None => Service::of(&request.path) != Service::Login,
            }
    }

    fn strikes(&mut self, request: &Request) -> bool {
        if self.times == Some(0) || !self.matches(request) {
            return false;
        }
        if self.skip > 0 {
            self.skip -= 1;
            return false;
        }
        let mut random = fastrand::Rng::with_seed(self.seed);
        let drawn = self.rate.is_none_or(|rate| random.f64() < rate);
        self.seed = random.get_seed();
        self.times = self.times.map(|times| times - u32::from(drawn));
        drawn
    }
}

/// The latency for a request, and the effect of the first other fault that strikes it.
pub(super) fn draw(faults: &mut [Fault], request: &Request) -> (Duration, Option<Effect>) {
    let (mut latency, mut effect) = (Duration::ZERO, None);
    for fault in faults {
        if let Effect::Latency { millis } = fault.effect {
            latency += Duration::from_millis(if fault.strikes(request) { millis.into() } else { 0 });
        } else if effect.is_none() && fault.strikes(request) {
            effect = Some(fault.effect.clone());
        }
    }
    (latency, effect)
}
