//! Removing what was made for one machine.

use std::sync::Arc;
use std::time::Duration;

use purlin_arm::Backoff;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::Fleet;
use super::names::BLOB;
use crate::Error;

/// Azure can hold the interface of a failed machine for three minutes, and a delete takes a while itself.
const PATIENCE: Duration = Duration::from_secs(600);
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(20) };

/// Refusals that end by themselves.
const HELD_CODES: [&str; 2] = ["NicReservedForAnotherVm", "NicInUse"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disk {
    Managed,
    Blob,
}

/// What may exist under one machine's name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Made {
    Nothing,
    Interface,
    /// The interface and the disk of a machine that is gone.
    Parts(Disk),
    /// A machine and its parts.
    Machine(Disk),
}

/// The duty to remove what was made. Dropped unfulfilled, it goes on in the background.
pub(super) struct Cleanup {
    fleet: Arc<Fleet>,
    name: String,
    pub made: Made,
}

impl Cleanup {
    pub(super) fn new(fleet: &Arc<Fleet>, name: &str, made: Made) -> Self {
        Self { fleet: Arc::clone(fleet), name: name.to_owned(), made }
    }

    /// Tries once here, so that a caller is not held up while Azure holds on to something.
    pub(super) async fn run(mut self) {
        if let Ok(Ok(())) = timeout(self.fleet.limits.boot_timeout, self.fleet.remove(&self.name, self.made)).await {
            self.made = Made::Nothing;
        }
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let Some(runtime) = Handle::try_current().ok().filter(|_| self.made != Made::Nothing) else { return };
        let (fleet, name, made) = (Arc::clone(&self.fleet), std::mem::take(&mut self.name), self.made);
        let task = async move {
            if let Err(cause) = fleet.remove_patiently(&name, made).await {
                fleet.not_removed.get_or_init(|| Error::NotRemoved { name, cause: Box::new(cause) });
            }
        };
        self.fleet.background.spawn_on(task, &runtime);
    }
}

impl Fleet {
    async fn remove(&self, name: &str, made: Made) -> Result<(), Error> {
        let disk = match made {
            Made::Nothing => return Ok(()),
            Made::Interface => None,
            Made::Parts(disk) => Some(disk),
            Made::Machine(disk) => {
                self.delete(&self.layout.machines.join(name)?).await?;
                Some(disk)
            }
        };
        let interface = self.delete(&self.layout.interface(name)?).await;
        match disk {
            None => {}
            Some(Disk::Managed) => self.delete(&self.layout.disk(name)?).await?,
            Some(Disk::Blob) => self.delete_blob(&format!("{name}{BLOB}"), None).await?,
        }
        interface
    }

    async fn remove_patiently(&self, name: &str, made: Made) -> Result<(), Error> {
        let mut last = Error::TimedOut("Azure did not finish a delete".to_owned());
        let attempts = async {
            let mut pauses = 0;
            while let Err(error) = self.remove(name, made).await {
                let is_held =
                    matches!(&error, Error::Azure(cause) if HELD_CODES.iter().any(|code| cause.has_code(code)));
                if error.is_permanent() && !is_held {
                    return Err(error);
                }
                let pause = error.retry_after().unwrap_or_default().max(BACKOFF.pause(pauses));
                (last, pauses) = (error, pauses + 1);
                sleep(pause).await;
            }
            Ok(())
        };
        timeout(PATIENCE, attempts).await.unwrap_or(Err(last))
    }
}
