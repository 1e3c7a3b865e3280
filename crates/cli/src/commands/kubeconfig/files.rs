//! The user's kubeconfig files: locking them as kubectl does, backing them up and replacing them.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use purlin_model::{Diagnostic, Result};
use purlin_project::Document;

use super::config::Kubeconfig;

/// How long to wait for another program's edit, which takes milliseconds.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct UserFiles {
    /// The files that exist, in order of precedence, or else the one to make.
    pub(super) configs: Vec<Kubeconfig>,
    /// On the first of them.
    lock: Option<Lock>,
}

impl UserFiles {
    pub(super) fn read(paths: Vec<PathBuf>) -> Result<Self> {
        Self::open(in_effect(paths)?, None)
    }

    pub(super) fn lock_and_read(paths: Vec<PathBuf>) -> Result<Self> {
        let paths = in_effect(paths)?;
        let lock = paths.first().map(|first| Lock::take(first)).transpose()?;
        Self::open(paths, lock)
    }

    fn open(paths: Vec<PathBuf>, lock: Option<Lock>) -> Result<Self> {
        let configs = paths.into_iter().map(|path| Kubeconfig::new(Document::read_or_empty(path)));
        Ok(Self { configs: configs.collect::<Result<_>>()?, lock })
    }

    /// The new content of each file that has changed.
    pub(super) fn changes(&self) -> Result<Vec<Document>> {
        self.configs.iter().filter_map(|config| config.edited().transpose()).collect()
    }

    /// Writes the files once all are backed up. Returns each one's path, and its backup's if it existed.
    pub(super) fn save<'a>(&self, changes: &'a [Document]) -> Result<Vec<(&'a Path, Option<PathBuf>)>> {
        let paths = || changes.iter().map(Document::path);
        let unlocked = paths().filter(|path| self.lock.as_ref().is_none_or(|lock| lock.0 != beside(path, "lock")));
        let _locks = unlocked.map(Lock::take).collect::<Result<Vec<_>>>()?;
        let saved = paths().map(|path| {
            let failed = |error| Diagnostic::error(format!("cannot write beside {}", path.display())).caused_by(&error);
            Ok((path, back_up_or_create(path).map_err(failed)?))
        });
        let saved = saved.collect::<Result<Vec<_>>>()?;
        changes.iter().try_for_each(Document::save)?;
        Ok(saved)
    }
}

/// A list may name `/dev/null`, or files that are yet to be made.
fn in_effect(mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    paths.retain(|path| path.is_file() || !path.exists());
    if paths.iter().any(|path| path.is_file()) {
        paths.retain(|path| path.is_file());
    } else {
        paths.truncate(1);
    }
    if paths.is_empty() {
        return Err(Diagnostic::error("there is no file to merge into")
            .with_help("name a regular file with `--kubeconfig` or in KUBECONFIG"));
    }
    Ok(paths)
}

/// A new file is made here, empty, so that it is private before it holds a credential.
fn back_up_or_create(path: &Path) -> io::Result<Option<PathBuf>> {
    let old = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return private().create(true).open(path).map(|_| None);
        }
        old => old?,
    };
    let backup = beside(path, &jiff::Timestamp::now().strftime("backup-%Y%m%dT%H%M%S%.3fZ").to_string());
    let mut file = create_private(&backup)?;
    file.write_all(&old)?;
    file.sync_all()?;
    Ok(Some(backup))
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

fn create_private(path: &Path) -> io::Result<File> {
    private().create_new(true).open(path)
}

fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_added_extension(extension)
}

/// The `.lock` file by which kubectl and its relatives take turns.
struct Lock(PathBuf);

impl Lock {
    fn take(file: &Path) -> Result<Self> {
        let (path, start) = (beside(file, "lock"), Instant::now());
        let failed = |error| Diagnostic::error(format!("cannot lock {}", file.display())).caused_by(&error);
        path.parent().map(std::fs::create_dir_all).transpose().map_err(failed)?;
        loop {
            match create_private(&path) {
                Ok(_) => return Ok(Self(path)),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(failed(error)),
                Err(_) if start.elapsed() < LOCK_PATIENCE => std::thread::sleep(Duration::from_millis(20)),
                Err(_) => {
                    return Err(Diagnostic::error(format!("another program is changing {}", file.display()))
                        .with_help(format!("if none is, delete {}", path.display())));
                }
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}
