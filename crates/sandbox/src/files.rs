//! The files through which a part's background process and its users find each other.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Generation};

const FORMAT: u32 = 1;
pub(crate) const POLL: Duration = Duration::from_millis(10);

/// What stays the same across restarts.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Address {
    pub port: u16,
}

/// Lies among the data, so that whatever removes the data removes it too.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub generation: Generation,
}

/// The background process. It means something only while that process holds its lock.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Process {
    pub pid: u32,
    pub release: String,
    pub phase: Phase,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Phase {
    Starting,
    Ready,
    Failed { reason: String, hint: Option<String> },
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// The folder of one part.
#[derive(Clone)]
pub(crate) struct Folder(pub PathBuf);

impl Folder {
    pub(crate) fn data(&self) -> PathBuf {
        self.0.join("data")
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    pub(crate) fn address(&self) -> PathBuf {
        self.0.join("address.json")
    }

    pub(crate) fn identity(&self) -> PathBuf {
        self.data().join("identity.json")
    }

    pub(crate) fn process(&self) -> PathBuf {
        self.0.join("process.json")
    }

    /// Held by the background process for as long as it lives, so a reused process id is never mistaken for it.
    pub(crate) fn alive_lock(&self) -> PathBuf {
        self.0.join("alive.lock")
    }

    pub(crate) fn is_alive(&self) -> io::Result<bool> {
        match fs_err::File::open(self.alive_lock()) {
            Ok(file) => Ok(!acquired(file.file().try_lock_shared())?),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Waits for the right to start, stop or reset the part. It lasts until the file is dropped.
    pub(crate) async fn control(&self) -> io::Result<File> {
        fs_err::create_dir_all(&self.0)?;
        loop {
            if let Some(lock) = try_lock(&self.0.join("control.lock"))? {
                return Ok(lock);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// The generation goes first, so that an interrupted removal never passes for intact data.
    pub(crate) fn remove_data(&self) -> io::Result<()> {
        unless_missing(fs_err::remove_file(self.identity()))?;
        unless_missing(fs_err::remove_dir_all(self.data())).map(drop)
    }
}

pub(crate) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let (file, _) = fs_err::OpenOptions::new().create(true).append(true).open(path)?.into_parts();
    Ok(acquired(file.try_lock())?.then_some(file))
}

fn acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub(crate) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let Some(bytes) = unless_missing(fs_err::read(path))? else { return Ok(None) };
    let unreadable = |reason| Error::Unreadable { path: path.to_owned(), reason };
    let file: Versioned<T> = serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))?;
    if file.version != FORMAT {
        return Err(unreadable(format!("it has format {}, and this purlin reads format {FORMAT}", file.version)));
    }
    Ok(Some(file.content))
}

pub(crate) fn write<T: Serialize>(path: &Path, content: T) -> io::Result<()> {
    replace(path, &serde_json::to_vec(&Versioned { version: FORMAT, content })?)
}

/// Replaces a file in one step. The path has one writer at a time.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs_err::File::create(&draft)?.write_all(bytes)?;
    fs_err::rename(draft, path)
}
