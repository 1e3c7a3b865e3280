//! Bringing a set to a size, and keeping it there.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::Timestamp;
use purlin_arm::Backoff;
use tokio::time::sleep;

use crate::{Error, Instance, InstanceSet, InstanceSpec, Limits, State};

const CONCURRENT_DESTROYS: usize = 32;
/// Rounds in a row that fail and change nothing, after which [`scale`] gives up.
const FRUITLESS_ROUNDS: u32 = 5;

/// What [`scale`] and [`keep`] report as they go.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A machine was made.
    Created(&'a Instance),
    /// A machine was destroyed.
    Destroyed(&'a Instance),
    /// A call failed, and nothing new starts for this long.
    Pausing(&'a Error, Duration),
    /// Machines that another process began are still being provisioned.
    Waiting(usize),
    /// The set has reached its size, with these machines.
    Settled(&'a [Instance]),
}

/// Creates and destroys machines until exactly `count` are ready, and returns them.
///
/// Failed machines are replaced, and the newest go first. After an error nothing new starts for a while: as long as
/// Azure asks, or the sync interval for a quota or capacity error. It gives up on an error that is permanent, or
/// after five rounds in a row that fail and change nothing.
pub async fn scale(
    set: &dyn InstanceSet,
    spec: &InstanceSpec,
    count: usize,
    limits: &Limits,
    report: impl Fn(Event) + Sync,
) -> Result<Vec<Instance>, Error> {
    let scaler = Scaler::new(set, spec, count, limits, &report)?;
    scaler.converge().await
}

/// Like [`scale`], but looks again after each sync interval, and so replaces evicted machines.
///
/// It returns only if the set never reaches its size because of a permanent error. Later errors are waited out.
pub async fn keep(
    set: &dyn InstanceSet,
    spec: &InstanceSpec,
    count: usize,
    limits: &Limits,
    report: impl Fn(Event) + Sync,
) -> Error {
    let scaler = match Scaler::new(set, spec, count, limits, &report) {
        Ok(scaler) => scaler,
        Err(error) => return error,
    };
    let mut settled: Option<Vec<String>> = None;
    loop {
        let mut pause = limits.sync_interval;
        match scaler.converge().await {
            Ok(instances) => {
                let names = Some(instances.iter().map(|instance| instance.name.clone()).collect());
                if settled != names {
                    report(Event::Settled(&instances));
                    settled = names;
                }
            }
            Err(error) if error.is_permanent() && settled.is_none() => return error,
            Err(error) => {
                pause = pause.max(error.retry_after().unwrap_or_default());
                report(Event::Pausing(&error, pause));
            }
        }
        sleep(pause).await;
    }
}

struct Scaler<'a> {
    set: &'a dyn InstanceSet,
    spec: &'a InstanceSpec,
    count: usize,
    limits: &'a Limits,
    report: &'a (dyn Fn(Event) + Sync),
}

/// What one round does about a listing.
struct Plan {
    stay: Vec<Instance>,
    destroy: Vec<Instance>,
    create: usize,
}

/// How a batch of calls went.
#[derive(Default)]
struct Batch {
    /// The machines that were made or destroyed.
    done: Vec<String>,
    error: Option<Error>,
}

/// What one round did.
#[derive(Default)]
struct Round {
    created: Vec<String>,
    destroyed: Vec<String>,
    error: Option<Error>,
}

impl Round {
    fn shows_in(&self, listed: &[Instance]) -> bool {
        let names: HashSet<_> = listed.iter().map(|instance| &instance.name).collect();
        self.created.iter().all(|name| names.contains(name)) && !self.destroyed.iter().any(|name| names.contains(name))
    }
}

impl<'a> Scaler<'a> {
    fn new(
        set: &'a dyn InstanceSet,
        spec: &'a InstanceSpec,
        count: usize,
        limits: &'a Limits,
        report: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Self, Error> {
        if limits.max_instances > 0 && count > limits.max_instances as usize {
            return Err(Error::Invalid(format!(
                "{count} machines are more than MaxInstances, {}",
                limits.max_instances
            )));
        }
        Ok(Self { set, spec, count, limits, report })
    }

    async fn converge(&self) -> Result<Vec<Instance>, Error> {
        let (mut round, mut fruitless) = (Round::default(), 0);
        loop {
            round = match self.list_after(&round).await.map(|listed| self.plan(listed)) {
                Ok(Plan { stay, destroy, create: 0 }) if destroy.is_empty() => {
                    match stay.iter().filter(|instance| instance.state == State::Creating).count() {
                        0 => return Ok(stay),
                        waiting => (self.report)(Event::Waiting(waiting)),
                    }
                    sleep(self.limits.probe_interval).await;
                    Round::default()
                }
                Ok(plan) => self.carry_out(&plan).await,
                Err(error) => Round { error: Some(error), ..Round::default() },
            };
            let is_fruitless = round.error.is_some() && round.created.is_empty() && round.destroyed.is_empty();
            fruitless = if is_fruitless { fruitless + 1 } else { 0 };
            let Some(error) = round.error.take() else { continue };
            if fruitless >= FRUITLESS_ROUNDS || (is_fruitless && error.is_permanent()) {
                return Err(error);
            }
            let pause = self.pause_after(&error, fruitless);
            (self.report)(Event::Pausing(&error, pause));
            sleep(pause).await;
        }
    }

    /// A list can lag behind the round before it. It gets one more chance, and no more, since a machine that is
    /// missing may have been evicted.
    async fn list_after(&self, round: &Round) -> Result<Vec<Instance>, Error> {
        let listed = self.set.list().await?;
        if round.shows_in(&listed) {
            return Ok(listed);
        }
        sleep(self.limits.probe_interval).await;
        self.set.list().await
    }

    fn plan(&self, listed: Vec<Instance>) -> Plan {
        let overdue = Timestamp::now().checked_sub(self.limits.boot_timeout).unwrap_or(Timestamp::MIN);
        let (mut stay, mut destroy): (Vec<_>, Vec<_>) = listed.into_iter().partition(|instance| match instance.state {
            State::Ready => true,
            State::Creating => instance.created_at.is_some_and(|began| began > overdue),
            State::Failed | State::Deleting => false,
        });
        stay.sort_by_key(|instance| (Reverse(instance.state == State::Ready), instance.created_at));
        destroy.extend(stay.drain(self.count.min(stay.len())..));
        Plan { create: self.count - stay.len(), stay, destroy }
    }

    /// Destroys go first, since they free quota. One that fails does not keep the set short of machines.
    async fn carry_out(&self, plan: &Plan) -> Round {
        let destroy = |index: usize| async move {
            let instance = &plan.destroy[index];
            self.set.destroy(&instance.name).await?;
            (self.report)(Event::Destroyed(instance));
            Ok(instance.name.clone())
        };
        let create = |_| async {
            let instance = self.set.create(self.spec).await?;
            (self.report)(Event::Created(&instance));
            Ok(instance.name)
        };
        let width =
            if self.limits.concurrent_creates == 0 { usize::MAX } else { self.limits.concurrent_creates as usize };
        let destroyed = run_batch(plan.destroy.len(), CONCURRENT_DESTROYS, destroy).await;
        let created = match destroyed.error {
            Some(Error::RateLimited { .. }) => Batch::default(),
            _ => run_batch(plan.create, width, create).await,
        };
        Round { created: created.done, destroyed: destroyed.done, error: created.error.or(destroyed.error) }
    }

    fn pause_after(&self, error: &Error, fruitless: u32) -> Duration {
        let backoff = Backoff { first: Duration::from_secs(1), longest: self.limits.sync_interval };
        match error {
            Error::RateLimited { retry_after, .. } => *retry_after,
            Error::Quota(_) | Error::Capacity(_) => self.limits.sync_interval,
            _ => backoff.pause(fruitless),
        }
    }
}

/// Makes `count` calls, `width` at a time. After the first error, those under way finish and no other starts.
/// The error kept is the one that asks for the longest wait, or else the first.
async fn run_batch<F>(count: usize, width: usize, call: impl Fn(usize) -> F) -> Batch
where
    F: Future<Output = Result<String, Error>>,
{
    let (mut batch, mut waiting) = (Batch::default(), 0..count);
    let mut running: FuturesUnordered<_> = waiting.by_ref().take(width).map(&call).collect();
    while let Some(outcome) = running.next().await {
        match outcome {
            Ok(name) => batch.done.push(name),
            Err(error) if batch.error.as_ref().is_some_and(|kept| kept.retry_after() >= error.retry_after()) => {}
            Err(error) => batch.error = Some(error),
        }
        if batch.error.is_none() {
            running.extend(waiting.next().map(&call));
        }
    }
    batch
}
