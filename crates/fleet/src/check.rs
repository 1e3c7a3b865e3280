//! Proving a config by making one machine.

use std::net::IpAddr;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{sleep, timeout};

use crate::ssh::Answer;
use crate::{Error, Instance, InstanceSet, InstanceSpec, Limits, Probe};

/// What [`check`] has shown so far.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step<'a> {
    /// The machine was made.
    Created(&'a Instance),
    /// The machine is in the set's list, with its tags.
    TagsVerified,
    /// The machine does not answer yet, for a reason other than the last one.
    NotReady(&'a str),
    /// The host at this address let us in, has the instance secret, and passed the boot probe.
    Probed(IpAddr),
    /// There was no [`Probe`] to run.
    ProbeSkipped,
    /// The machine is destroyed and no longer listed.
    Destroyed,
}

/// Makes a machine, verifies its tags, probes it, and destroys it.
///
/// Getting as far as the probe's success may take the boot timeout, and destroying may take as long again. The
/// machine is destroyed whatever happens before, and also when `interrupted` completes.
pub async fn check(
    set: &dyn InstanceSet,
    spec: &InstanceSpec,
    probe: Option<&Probe>,
    limits: &Limits,
    interrupted: impl Future<Output = ()>,
    report: impl Fn(Step) + Sync,
) -> Result<(), Error> {
    let mut trial =
        Trial { set, report: &report, interval: limits.probe_interval, name: None, waiting_for: String::new() };
    let limit = limits.boot_timeout;
    let late = |what: &str| {
        Error::TimedOut(format!("gave up after {:#} {what}", SignedDuration::try_from(limit).unwrap_or_default()))
    };
    let verified = tokio::select! {
        outcome = timeout(limit, trial.verify(spec, probe)) => outcome,
        () = interrupted => Ok(Err(Error::Interrupted)),
    };
    let verified = verified.unwrap_or_else(|_| Err(late(&trial.waiting_for)));
    if let Some(name) = &trial.name {
        let destroyed =
            timeout(limit, trial.destroy(name)).await.unwrap_or_else(|_| Err(late("waiting for its deletion")));
        destroyed.map_err(|cause| Error::NotRemoved { name: name.clone(), cause: Box::new(cause) })?;
    }
    verified
}

struct Trial<'a> {
    set: &'a dyn InstanceSet,
    report: &'a (dyn Fn(Step) + Sync),
    interval: Duration,
    name: Option<String>,
    waiting_for: String,
}

impl Trial<'_> {
    async fn verify(&mut self, spec: &InstanceSpec, probe: Option<&Probe>) -> Result<(), Error> {
        self.waiting_for = "waiting for Azure to provision the machine".to_owned();
        let created = self.set.create(spec).await?;
        self.name = Some(created.name.clone());
        (self.report)(Step::Created(&created));

        self.waiting_for = "waiting for the machine to be listed with an address".to_owned();
        let (listed, address) = loop {
            match self.find(&created.name).await?.and_then(|listed| listed.address.map(|address| (listed, address))) {
                Some(found) => break found,
                None => sleep(self.interval).await,
            }
        };
        verify_tags(spec, &listed)?;
        (self.report)(Step::TagsVerified);

        match probe {
            Some(probe) => self.probe(probe, &listed, address).await?,
            None => (self.report)(Step::ProbeSkipped),
        }
        Ok(())
    }

    async fn find(&self, name: &str) -> Result<Option<Instance>, Error> {
        Ok(self.set.list().await?.into_iter().find(|instance| instance.name == name))
    }

    async fn probe(&mut self, probe: &Probe, instance: &Instance, address: IpAddr) -> Result<(), Error> {
        self.waiting_for = format!("waiting for SSH at {address}");
        while let Answer::NotReady(reason) = probe.ask(instance, address).await? {
            let waiting_for = format!("waiting for SSH at {address}: {reason}");
            if waiting_for != self.waiting_for {
                (self.report)(Step::NotReady(&reason));
                self.waiting_for = waiting_for;
            }
            sleep(self.interval).await;
        }
        (self.report)(Step::Probed(address));
        Ok(())
    }

    async fn destroy(&self, name: &str) -> Result<(), Error> {
        loop {
            match async { self.set.destroy(name).await.and(self.find(name).await) }.await {
                Ok(None) => break,
                Err(error) if error.is_permanent() => return Err(error),
                other => sleep(other.err().and_then(|error| error.retry_after()).unwrap_or(self.interval)).await,
            }
        }
        (self.report)(Step::Destroyed);
        Ok(())
    }
}

/// Other tags may be there too, since an Azure policy can add them.
fn verify_tags(spec: &InstanceSpec, listed: &Instance) -> Result<(), Error> {
    let name = &listed.name;
    if let Some((key, _)) = spec.tags.iter().find(|(key, value)| listed.tags.get(*key) != Some(value)) {
        return Err(Error::Check(format!("the tag `{key}` of {name} is missing or has another value")));
    }
    if listed.instance_type != spec.instance_type || listed.secret_digest.is_empty() {
        return Err(Error::Check(format!("{name} lacks the tags for its type and its secret")));
    }
    Ok(())
}
