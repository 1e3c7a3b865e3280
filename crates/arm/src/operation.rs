//! Long-running operations. Azure has three ways to report on one, tried in this order: a status document named by
//! `Azure-AsyncOperation`, a `Location` that answers 202 until the result is ready, and the object's own
//! `provisioningState`.

use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;
use url::Url;

use crate::transport::Reply;
use crate::{Client, Error, Outcome, Request, ServiceError, Wait};

/// A request that Azure has accepted. Dropping this stops the waiting, not the operation.
#[must_use = "the operation may still fail"]
pub struct Operation {
    poller: Poller,
    first: Reply,
}

impl Operation {
    pub(crate) fn new(client: Client, request: Request, first: Reply) -> Self {
        Self { poller: Poller { client, request, polls: 0 }, first }
    }

    /// Whether the first answer left the work unfinished. If so, the result of a PUT or PATCH is a fresh read.
    pub fn is_pending(&self) -> bool {
        self.first.status == 202 || self.first.header("azure-asyncoperation").is_some()
    }

    /// Waits for the result: the object after a PUT or PATCH, the answer to a POST, `Null` after a DELETE.
    ///
    /// No error from here is [`Outcome::Rejected`].
    pub async fn wait(mut self) -> Result<Value, Error> {
        self.poller.finish(self.first).await.map_err(|error| match error.outcome() {
            Outcome::Rejected => error.with_outcome(Outcome::Unknown),
            _ => error,
        })
    }
}

enum Progress {
    Running(String),
    Succeeded,
    Failed(String),
}

impl Progress {
    fn of(status: &str) -> Self {
        match status.to_ascii_lowercase().as_str() {
            "succeeded" => Self::Succeeded,
            "failed" | "canceled" | "cancelled" => Self::Failed(status.to_owned()),
            _ => Self::Running(status.to_owned()),
        }
    }
}

struct Poller {
    client: Client,
    request: Request,
    polls: u32,
}

impl Poller {
    async fn finish(&mut self, first: Reply) -> Result<Value, Error> {
        let link = |name| first.header(name).map(|link| self.client.link(link, &self.request.api_version)).transpose();
        let writes_object = matches!(self.request.method, Method::PUT | Method::PATCH);
        if let Some(status) = link("azure-asyncoperation")? {
            let location = if self.request.method == Method::POST { link("location")? } else { None };
            let report = self.watch_status(&status, first).await?;
            return match location {
                _ if writes_object => self.read_object().await?.json(),
                Some(location) => self.client.follow(&location).await?.json(),
                None if self.request.method == Method::DELETE => Ok(Value::Null),
                None => Ok(report),
            };
        }
        // A 201 may also carry a `Location`, which then is only the address of the new object.
        let location = if first.status == 202 { link("location")? } else { None };
        match location {
            Some(location) if writes_object => {
                self.watch_location(location, first).await?;
                self.read_object().await?.json()
            }
            Some(location) => self.watch_location(location, first).await?.json(),
            None if writes_object => self.watch_object(first).await,
            None if first.status == 202 && self.request.method == Method::DELETE => self.watch_removal(first).await,
            None => first.json(),
        }
    }

    async fn watch_status(&mut self, url: &Url, mut last: Reply) -> Result<Value, Error> {
        let mut status = provisioning_state(&last.json().unwrap_or_default()).unwrap_or("Accepted").to_owned();
        loop {
            self.pause(&last, status).await;
            last = self.client.follow(url).await.map_err(lost_track)?;
            let report = last.json()?;
            let reported = report["status"].as_str().or_else(|| provisioning_state(&report));
            match Progress::of(reported.ok_or_else(|| Error::protocol("an operation has no status"))?) {
                Progress::Running(now) => status = now,
                Progress::Succeeded => return Ok(report),
                Progress::Failed(status) => return Err(failure(&status, &report)),
            }
        }
    }

    async fn watch_location(&mut self, mut url: Url, mut last: Reply) -> Result<Reply, Error> {
        while last.status == 202 {
            self.pause(&last, "InProgress".into()).await;
            last = self.client.follow(&url).await.map_err(|error| match error.status() {
                // This is how a `Location` reports that the operation failed. The others are about the poll itself.
                Some(400..=499) if !matches!(error.status(), Some(401 | 403 | 408 | 429)) => {
                    error.with_outcome(Outcome::Failed)
                }
                _ => error,
            })?;
            if let Some(next) = last.header("location").filter(|_| last.status == 202) {
                url = self.client.link(next, &self.request.api_version)?;
            }
        }
        Ok(last)
    }

    async fn watch_object(&mut self, mut last: Reply) -> Result<Value, Error> {
        loop {
            let object = last.json()?;
            let state = provisioning_state(&object).filter(|_| self.request.watch_provisioning);
            match state.or((last.status == 202).then_some("Accepted")).map(Progress::of) {
                Some(Progress::Running(status)) => self.pause(&last, status).await,
                Some(Progress::Failed(status)) => return Err(failure(&status, &object)),
                Some(Progress::Succeeded) | None => return Ok(object),
            }
            last = self.read_object().await?;
        }
    }

    async fn watch_removal(&mut self, mut last: Reply) -> Result<Value, Error> {
        loop {
            self.pause(&last, "Deleting".into()).await;
            last = match self.read_object().await {
                Err(error) if error.is_not_found() => return Ok(Value::Null),
                reply => reply?,
            };
            let object = last.json()?;
            if let Some(Progress::Failed(status)) = provisioning_state(&object).map(Progress::of) {
                return Err(failure(&status, &object));
            }
        }
    }

    async fn read_object(&self) -> Result<Reply, Error> {
        self.client.follow(&self.client.url(&Request::get(&self.request.path, &self.request.api_version))).await
    }

    async fn pause(&mut self, last: &Reply, status: String) {
        let transport = &self.client.transport;
        transport.report(&Wait::Operation { status });
        let own = transport.options.poll.pause(self.polls);
        // "Ask again at once" still backs off, from a shorter start.
        sleep(last.retry_after().map_or(own, |asked| if asked.is_zero() { own / 10 } else { asked })).await;
        self.polls = self.polls.saturating_add(1);
    }
}

fn provisioning_state(object: &Value) -> Option<&str> {
    object["properties"]["provisioningState"].as_str()
}

/// A status document that is gone must not read as "the object is gone".
fn lost_track(error: Error) -> Error {
    if error.is_not_found() { Error::protocol("the status of an operation is no longer available") } else { error }
}

fn failure(status: &str, report: &Value) -> Error {
    let reported = [&report["error"], &report["properties"]["error"]].into_iter().map(ServiceError::from_json);
    let error = reported.into_iter().find(|error| !error.is_blank()).unwrap_or_else(|| ServiceError {
        code: status.to_owned(),
        message: "Azure gave no reason; the resource's activity log may have one".into(),
        ..ServiceError::default()
    });
    Error::from_service(error, Outcome::Failed)
}
