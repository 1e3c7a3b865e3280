//! A store in memory that fails on demand. It needs no thread, and its clock is tokio's.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use tokio::{sync::watch, time::Instant};

use super::{Append, Condition, Listed, Object, Store, StoreError, Version};

/// How long a crashed process stays down, which is longer than any lease.
const DOWNTIME: Duration = Duration::from_secs(60 * 60);

/// What goes wrong with one write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It fails and changes nothing. Later writes work.
    Refuse,
    /// It happens, but reports a failure. Later writes work.
    LoseReply,
    /// It fails, and so does every later write, until [`MemoryStore::restart`].
    Outage,
    /// The process dies just before it.
    CrashBefore,
    /// The process dies in the middle of it. An append keeps this many 256ths of its bytes; other writes are atomic.
    Tear(u8),
    /// The process dies just after it.
    CrashAfter,
}

/// One process's handle on a store in memory. Once the process has crashed, everything that it asks for fails.
#[derive(Debug, Clone)]
pub struct MemoryStore {
    disk: Arc<Mutex<Disk>>,
    process: Arc<watch::Sender<Process>>,
    appends: bool,
    latency: Duration,
}

#[derive(Debug)]
struct Disk {
    objects: BTreeMap<String, Object>,
    versions: u64,
    started: Instant,
    downtime: Duration,
}

#[derive(Debug, Default)]
struct Process {
    writes: u64,
    bytes_written: u64,
    faults: BTreeMap<u64, Fault>,
    outage: bool,
    crashed: bool,
}

impl MemoryStore {
    /// An empty store that appends, as a folder does.
    pub fn like_folder() -> Self {
        Self { appends: true, ..Self::like_bucket() }
    }

    /// An empty store that cannot append.
    pub fn like_bucket() -> Self {
        let disk = Disk { objects: BTreeMap::new(), versions: 0, started: Instant::now(), downtime: Duration::ZERO };
        Self { disk: Arc::new(Mutex::new(disk)), process: Arc::default(), appends: false, latency: Duration::ZERO }
    }

    /// Makes each write take this long.
    pub fn with_latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// Arranges for a write to go wrong. The next one is number 0. Puts, appends, copies and deletes all count.
    pub fn inject(&self, write: u64, fault: Fault) {
        self.process.send_modify(|process| {
            process.faults.insert(process.writes + write, fault);
        });
    }

    /// How many writes this process has tried.
    pub fn writes(&self) -> u64 {
        self.process.borrow().writes
    }

    /// How many bytes this process has sent.
    pub fn bytes_written(&self) -> u64 {
        self.process.borrow().bytes_written
    }

    /// Whether this process has crashed.
    pub fn has_crashed(&self) -> bool {
        self.process.borrow().crashed
    }

    /// Completes when this process crashes, which is when a test should drop everything that it was doing.
    pub async fn crashed(&self) {
        let _ = self.process.subscribe().wait_for(|process| process.crashed).await;
    }

    /// A handle for another process, which runs beside this one.
    pub fn other_process(&self) -> Self {
        Self { process: Arc::default(), ..self.clone() }
    }

    /// Crashes this process, lets its lease run out, and returns a handle for the next one.
    pub fn restart(&self) -> Self {
        self.process.send_modify(|process| process.crashed = true);
        self.disk().downtime += DOWNTIME;
        self.other_process()
    }

    /// Every object's content, by key.
    pub fn contents(&self) -> BTreeMap<String, Bytes> {
        self.disk().objects.iter().map(|(key, object)| (key.clone(), object.bytes.clone())).collect()
    }

    fn disk(&self) -> MutexGuard<'_, Disk> {
        self.disk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn failure(&self, action: &'static str, key: &str) -> StoreError {
        StoreError::Failed { action, place: self.locate(key), cause: "a fault was injected".into() }
    }

    /// Runs a write through its fault, if it has one. `apply` is told how many of the bytes arrive.
    async fn write<T>(
        &self,
        key: &str,
        size: usize,
        apply: impl FnOnce(&mut Disk, usize) -> Option<T>,
    ) -> Result<T, StoreError> {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        let mut fault = None;
        self.process.send_modify(|process| fault = process.count_write(size));
        let arriving = match fault {
            None => return apply(&mut self.disk(), size).ok_or_else(|| StoreError::Conflict(self.locate(key))),
            Some(Fault::Refuse | Fault::Outage | Fault::CrashBefore) => None,
            Some(Fault::Tear(share)) => Some(size * usize::from(share) / 256),
            Some(Fault::LoseReply | Fault::CrashAfter) => Some(size),
        };
        arriving.and_then(|size| apply(&mut self.disk(), size));
        Err(self.failure("write", key))
    }

    fn readable(&self, key: &str) -> Result<MutexGuard<'_, Disk>, StoreError> {
        if self.has_crashed() { Err(self.failure("read", key)) } else { Ok(self.disk()) }
    }
}

impl Process {
    fn count_write(&mut self, size: usize) -> Option<Fault> {
        let fault = if self.crashed || self.outage { Some(Fault::Refuse) } else { self.faults.remove(&self.writes) };
        self.writes += 1;
        self.bytes_written += size as u64;
        self.outage |= fault == Some(Fault::Outage);
        self.crashed |= matches!(fault, Some(Fault::CrashBefore | Fault::Tear(_) | Fault::CrashAfter));
        fault
    }
}

impl Disk {
    fn set(&mut self, key: &str, bytes: Bytes) -> Version {
        self.versions += 1;
        let version = Version(self.versions.to_string());
        let modified = Timestamp::UNIX_EPOCH + (self.started.elapsed() + self.downtime);
        self.objects.insert(key.to_owned(), Object { bytes, version: version.clone(), modified });
        version
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn locate(&self, key: &str) -> String {
        format!("memory://{key}")
    }

    async fn get(&self, key: &str) -> Result<Option<Object>, StoreError> {
        Ok(self.readable(key)?.objects.get(key).cloned())
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Version, StoreError> {
        self.write(key, bytes.len(), |disk, arriving| {
            let allowed = condition.holds_for(disk.objects.get(key).map(|object| &object.version));
            (allowed && arriving == bytes.len()).then(|| disk.set(key, bytes))
        })
        .await
    }

    async fn copy(&self, from: &str, to: &str) -> Result<(), StoreError> {
        let source = self.get(from).await?.ok_or_else(|| self.failure("read", from))?;
        self.write(to, 0, |disk, _| Some(disk.set(to, source.bytes))).await.map(drop)
    }

    async fn delete(&self, keys: &[String]) -> Result<(), StoreError> {
        for key in keys {
            self.write(key, 0, |disk, _| Some(disk.objects.remove(key))).await?;
        }
        Ok(())
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>, StoreError> {
        let prefix = format!("{folder}/");
        let disk = self.readable(folder)?;
        let inside = disk.objects.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
        Ok(inside
            .map(|(key, object)| Listed {
                key: key.clone(),
                size: object.bytes.len() as u64,
                modified: object.modified,
            })
            .collect())
    }

    fn appender(&self) -> Option<&dyn Append> {
        self.appends.then_some(self)
    }
}

#[async_trait]
impl Append for MemoryStore {
    async fn append(&self, key: &str, bytes: Bytes, fence: &str) -> Result<(), StoreError> {
        self.write(key, bytes.len(), |disk, arriving| {
            let extended = [&disk.objects.get(key)?.bytes, &bytes[..arriving]].concat();
            disk.set(key, extended.into());
            (!disk.objects.contains_key(fence)).then_some(())
        })
        .await
    }
}
