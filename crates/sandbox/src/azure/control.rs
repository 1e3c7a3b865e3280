//! What tests use to disturb the simulator and to see what it saw, in process or over HTTP under `/sandbox/`.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cloud::{Cloud, Service, Settings};
use super::error::{ArmError, Outcome};
use super::faults::{self, Effect, Fault};
use super::id::Id;
use super::json::Json;
use super::message::{Reply, Request};
use super::store::Store;
use crate::kubernetes::Link;

const LOG_LENGTH: usize = 50_000;

/// One request that the simulator answered.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LoggedRequest {
    /// When it arrived.
    pub time: Timestamp,
    pub method: String,
    pub path: String,
    pub query: String,
    /// Null unless it is a request to ARM with a JSON body.
    pub body: Value,
    /// The status of the reply, even one that was then lost.
    pub status: u16,
    /// The injected fault that struck it, other than latency.
    pub fault: Option<Effect>,
}

struct Shared {
    cloud: Cloud,
    faults: Vec<Fault>,
    log: VecDeque<LoggedRequest>,
}

/// A handle on a running simulator.
#[derive(Clone)]
pub struct Control(Arc<Mutex<Shared>>);

impl Control {
    pub(super) fn new(store: Store, endpoint: String, clusters: Option<Link>) -> Self {
        let cloud = Cloud::new(store, endpoint, clusters);
        Self(Arc::new(Mutex::new(Shared { cloud, faults: Vec::new(), log: VecDeque::new() })))
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a fault. Where several match a request, the one added first wins.
    pub fn inject(&self, fault: Fault) {
        self.lock().faults.push(fault);
    }

    pub fn clear_faults(&self) {
        self.lock().faults.clear();
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.lock().cloud.settings);
    }

    /// The latest 50,000 requests, in the order in which they were carried out.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.lock().log.iter().cloned().collect()
    }

    pub fn clear_requests(&self) {
        self.lock().log.clear();
    }

    /// Every resource and resource group as a GET returns it, in the order of their ids.
    pub fn objects(&self) -> Vec<Value> {
        let cloud = &mut self.lock().cloud;
        // If the outcome of an operation cannot be saved, the next request reports it.
        let _ = cloud.catch_up();
        cloud.beneath(&Id::new("")).map(|record| cloud.view(record)).collect()
    }

    /// Answers a request, faults included. There is no reply if it is to be lost.
    pub(super) async fn answer(self, request: Request) -> Option<Reply> {
        if let Some(name) = request.path.strip_prefix("/sandbox/") {
            return Some(self.command(name, &request).unwrap_or_else(|error| error.reply()));
        }
        let time = Timestamp::now();
        let (latency, effect) = faults::draw(&mut self.lock().faults, &request);
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }
        let (reply, to_open) = {
            let mut shared = self.lock();
            (shared.carry_out(request, time, effect.as_ref()), shared.cloud.to_open.take())
        };
        if let Some(clusters) = to_open {
            clusters.open().await;
        }
        match effect {
            Some(Effect::LostReply) => return None,
            Some(Effect::LateReply { millis }) => tokio::time::sleep(Duration::from_millis(millis.into())).await,
            _ => {}
        }
        Some(reply)
    }

    fn command(&self, name: &str, request: &Request) -> Outcome<Reply> {
        match (request.method.as_str(), name) {
            ("GET", "objects") => return Ok(Reply::json(200, &self.objects().into())),
            ("GET", "requests") => return Ok(Reply::json(200, &json!(self.requests()))),
            ("DELETE", "requests") => self.clear_requests(),
            ("POST", "faults") => self.inject(serde_json::from_value(request.json()?).map_err(ArmError::content)?),
            ("DELETE", "faults") => self.clear_faults(),
            ("PATCH", "settings") => {
                let settings = &mut self.lock().cloud.settings;
                let mut merged = json!(settings);
                merged.merge(request.json()?);
                *settings = serde_json::from_value(merged).map_err(ArmError::content)?;
            }
            (method, _) => return Err(ArmError::missing("NotFound", format!("There is no {method} /sandbox/{name}."))),
        }
        Ok(Reply::empty(204))
    }
}

impl Shared {
    fn carry_out(&mut self, request: Request, time: Timestamp, effect: Option<&Effect>) -> Reply {
        let service = Service::of(&request.path);
        let reply = match effect {
            Some(Effect::Throttle { retry_after }) => {
                let refusal = service.refuse(&ArmError::new(429, "TooManyRequests", "The request was throttled."));
                retry_after.iter().fold(refusal, |refusal, seconds| refusal.header("retry-after", seconds))
            }
            Some(Effect::Status { status, code, message }) => service.refuse(&ArmError::new(*status, code, message)),
            _ => self.cloud.answer(&request, effect),
        };
        if self.log.len() == LOG_LENGTH {
            self.log.pop_front();
        }
        self.log.push_back(LoggedRequest {
            time,
            body: if service == Service::Arm { request.json().unwrap_or_default() } else { Value::Null },
            method: request.method.to_string(),
            path: request.path,
            query: request.query,
            status: reply.status,
            fault: effect.cloned(),
        });
        reply
    }
}
