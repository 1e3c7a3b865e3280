//! The lock file, which pins each provider release to the checksums first seen for it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use parking_lot::Mutex;
use purlin_model::{Diagnostic, Result};
use serde::{Deserialize, Serialize};

use super::Release;

const FORMAT: u32 = 1;

/// The hex SHA-256 of a release's archive for each platform, such as `linux_amd64`.
pub(super) type Checksums = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
struct Lock {
    format: u32,
    /// By `name@version`, with a namespace in front unless it is HashiCorp's.
    providers: BTreeMap<String, Checksums>,
}

/// The checksums that `file` pins for a release.
pub(super) fn pinned(file: &Path, release: Release) -> Result<Option<Checksums>> {
    Ok(read(file)?.providers.remove(&key(release)))
}

/// Pins a release, unless it is pinned already.
pub(super) fn pin(file: &Path, release: Release, checksums: Checksums) -> Result<()> {
    // Providers install side by side, and each must see the others' entries.
    static EDITING: Mutex<()> = Mutex::new(());
    let _editing = EDITING.lock();
    let mut lock = Lock { format: FORMAT, ..read(file)? };
    lock.providers.entry(key(release)).or_insert(checksums);
    write(file, &lock).map_err(|error| Diagnostic::error(format!("cannot write {}", file.display())).caused_by(&error))
}

fn key(release: Release) -> String {
    format!("{}@{}", release.short_address(), release.version)
}

fn read(file: &Path) -> Result<Lock> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let unreadable = |error: &dyn std::error::Error| {
        Diagnostic::error(format!("cannot read the lock file {}", file.display()))
            .caused_by(error)
            .with_help("restore it from version control, or delete it to pin the providers afresh")
    };
    let text = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Lock::default()),
        other => other.map_err(|error| unreadable(&error))?,
    };
    match serde_json::from_slice::<Header>(&text).map_err(|error| unreadable(&error))?.format {
        FORMAT => serde_json::from_slice(&text).map_err(|error| unreadable(&error)),
        other => {
            Err(Diagnostic::error(format!("{} has format {other}, and this purlin reads {FORMAT}", file.display()))
                .with_help("upgrade purlin"))
        }
    }
}

fn write(file: &Path, lock: &Lock) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = file.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    writeln!(draft, "{}", serde_json::to_string_pretty(lock)?)?;
    draft.persist(file)?;
    Ok(())
}
