//! A store in a folder.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Once},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use tempfile::{NamedTempFile, TempPath};

use super::{Append, Condition, Listed, Object, Store, StoreError, Version};

/// Files are written here and then moved into place, where Pulumi would trip over a half-written one.
const STAGING: &str = ".pulumi/purlin/staging";
/// Locked for the moment between checking a condition and moving a file into place.
const GUARD: &str = ".pulumi/purlin/guard";
const GUARD_PATIENCE: Duration = Duration::from_secs(20);
/// A staged file this old was left by a process that died.
const STALE_STAGING: Duration = Duration::from_secs(24 * 60 * 60);
/// Pulumi's storage library keeps a file with this ending beside each of its own.
const SIDECAR: &str = ".attrs";

/// A store in a folder. Its files are readable by their owner alone, and are synced before a write returns.
#[derive(Debug, Clone)]
pub struct LocalStore {
    folder: Arc<Folder>,
}

impl LocalStore {
    /// The store in `root`, which is made when first written to.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { folder: Arc::new(Folder { root: root.into(), swept: Once::new() }) }
    }

    /// Runs `work` on the path of `key`, on a thread that may block.
    async fn run<T: Send + 'static>(
        &self,
        action: &'static str,
        key: &str,
        work: impl FnOnce(&Folder, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (folder, path) = (self.folder.clone(), self.folder.root.join(key));
        let result = tokio::task::spawn_blocking(move || work(&folder, &path)).await;
        result.map_err(io::Error::other).flatten().map_err(|error| StoreError::failed(action, self.locate(key), &error))
    }
}

#[async_trait]
impl Store for LocalStore {
    fn locate(&self, key: &str) -> String {
        self.folder.root.join(key).display().to_string()
    }

    async fn get(&self, key: &str) -> Result<Option<Object>, StoreError> {
        self.run("read", key, |_, path| read(path)).await
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Version, StoreError> {
        let written = self.run("write", key, move |folder, path| folder.write(path, &bytes, &condition)).await?;
        written.ok_or_else(|| StoreError::Conflict(self.locate(key)))
    }

    async fn copy(&self, from: &str, to: &str) -> Result<(), StoreError> {
        let from = self.folder.root.join(from);
        self.run("write", to, move |folder, path| {
            folder.stage(path, &mut File::open(from)?)?.persist(path)?;
            sync_parent(path)
        })
        .await
    }

    async fn delete(&self, keys: &[String]) -> Result<(), StoreError> {
        for key in keys {
            self.run("remove", key, |_, path| remove(path)).await?;
        }
        Ok(())
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>, StoreError> {
        let prefix = folder.to_owned();
        self.run("list", folder, move |_, path| {
            let mut found = Vec::new();
            walk(path, &prefix, &mut found)?;
            found.sort_by(|a, b| a.key.cmp(&b.key));
            Ok(found)
        })
        .await
    }

    fn appender(&self) -> Option<&dyn Append> {
        Some(self)
    }
}

#[async_trait]
impl Append for LocalStore {
    async fn append(&self, key: &str, bytes: Bytes, fence: &str) -> Result<(), StoreError> {
        let fence = self.folder.root.join(fence);
        let appended = self.run("write", key, move |_, path| {
            let Some(mut file) = present(OpenOptions::new().append(true).open(path))? else { return Ok(false) };
            file.write_all(&bytes)?;
            file.sync_data()?;
            Ok(!fence.try_exists()?)
        });
        if appended.await? { Ok(()) } else { Err(StoreError::Conflict(self.locate(key))) }
    }
}

#[derive(Debug)]
struct Folder {
    root: PathBuf,
    swept: Once,
}

impl Folder {
    /// Writes the file, unless the condition does not hold.
    fn write(&self, path: &Path, mut bytes: &[u8], condition: &Condition) -> io::Result<Option<Version>> {
        let version = version_of(bytes);
        let staged = self.stage(path, &mut bytes)?;
        if *condition == Condition::Always {
            staged.persist(path)?;
        } else {
            let _guard = Guard::acquire(&self.root.join(GUARD))?;
            if !condition.holds_for(read(path)?.as_ref().map(|object| &object.version)) {
                return Ok(None);
            }
            staged.persist(path)?;
        }
        sync_parent(path)?;
        Ok(Some(version))
    }

    /// Makes a durable file of `content` that is ready to be moved to `destination`.
    fn stage(&self, destination: &Path, content: &mut impl Read) -> io::Result<TempPath> {
        let staging = self.root.join(STAGING);
        make_folder(&staging)?;
        destination.parent().map_or(Ok(()), make_folder)?;
        self.swept.call_once(|| sweep(&staging));
        let (mut file, path) = NamedTempFile::new_in(&staging)?.into_parts();
        io::copy(content, &mut file)?;
        file.sync_all()?;
        Ok(path)
    }
}

/// An exclusive lock on a file, which the system releases if the process dies.
struct Guard(File);

impl Guard {
    fn acquire(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        let deadline = Instant::now() + GUARD_PATIENCE;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    return Err(io::Error::other(format!("a suspended process holds {}", path.display())));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Closing would not be enough while a child that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}

fn version_of(bytes: &[u8]) -> Version {
    Version(format!("{}-{:08x}", bytes.len(), crc32fast::hash(bytes)))
}

/// Turns "no such file" into `None`.
fn present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn modified(metadata: &fs::Metadata) -> io::Result<Timestamp> {
    Timestamp::try_from(metadata.modified()?).map_err(io::Error::other)
}

fn read(path: &Path) -> io::Result<Option<Object>> {
    let Some(mut file) = present(File::open(path))? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Some(Object { version: version_of(&bytes), modified: modified(&file.metadata()?)?, bytes: bytes.into() }))
}

fn remove(path: &Path) -> io::Result<()> {
    let mut sidecar = path.as_os_str().to_owned();
    sidecar.push(SIDECAR);
    present(fs::remove_file(sidecar))?;
    present(fs::remove_file(path)).map(drop)
}

fn walk(folder: &Path, prefix: &str, found: &mut Vec<Listed>) -> io::Result<()> {
    for entry in present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        let key = format!("{prefix}/{}", entry.file_name().to_string_lossy());
        let Some(metadata) = present(fs::metadata(entry.path()))? else { continue };
        if metadata.is_dir() {
            walk(&entry.path(), &key, found)?;
        } else if !key.ends_with(SIDECAR) {
            found.push(Listed { key, size: metadata.len(), modified: modified(&metadata)? });
        }
    }
    Ok(())
}

/// Makes a folder and its parents, so that they survive a loss of power.
fn make_folder(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), make_folder)?;
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => sync_parent(path),
    }
}

fn sync_parent(path: &Path) -> io::Result<()> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    File::open(parent)?.sync_all()
}

/// Removes what dead processes left in the staging folder. Failing to is harmless.
fn sweep(staging: &Path) {
    for entry in fs::read_dir(staging).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE_STAGING)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
