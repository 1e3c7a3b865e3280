//! Deciding whether a virtualenv or a `node_modules` needs its package manager run.
//!
//! A folder that purlin has installed into holds a stamp, which lists the fingerprints of the manifests that were
//! installed. It is written before the install and completed after it, so an interrupted install is repeated.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Events, Result};
use ring::digest::{Context, SHA256};

use super::Install;

const FILE_NAME: &str = ".purlin-installed";

/// A folder of installed packages, and the files that say what belongs in it.
pub(super) struct Stamp {
    folder: PathBuf,
    manifests: Vec<PathBuf>,
}

/// What a look at the installed packages shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Inventory {
    /// There is no environment yet.
    Absent,
    /// This requirement is not met.
    Lacks(String),
    /// No requirement that we can check is unmet.
    Sufficient,
    /// Only the package manager can tell.
    Unchecked,
}

impl Stamp {
    pub(super) fn new(folder: &Path, manifests: Vec<PathBuf>) -> Self {
        Self { folder: folder.into(), manifests }
    }

    /// Whether to run the package manager. A folder outside `project` that purlin did not fill may serve other
    /// projects too, so it is changed only on request.
    pub(super) fn wants_install(&self, install: Install, found: &Inventory, project: &Path, events: &Events) -> bool {
        let recorded = std::fs::read_to_string(self.folder.join(FILE_NAME)).ok();
        let is_own = || self.folder.canonicalize().map_or(true, |folder| folder.starts_with(project));
        match (found, recorded) {
            _ if install == Install::Always => true,
            (Inventory::Absent, _) | (Inventory::Lacks(_), Some(_)) => true,
            (_, Some(recorded)) => !recorded.contains(&self.fingerprint()),
            (Inventory::Sufficient, None) => false,
            (Inventory::Unchecked, None) => is_own(),
            (Inventory::Lacks(_), None) if is_own() => true,
            (Inventory::Lacks(requirement), None) => {
                let warning = Diagnostic::warning(format!("`{}` does not have `{requirement}`", self.folder.display()));
                events.report(warning.with_help("it is outside the project, so only `purlin install` changes it"));
                false
            }
        }
    }

    /// Runs `install` while no other purlin installs into the folder, and records its success.
    pub(super) async fn record(&self, install: impl Future<Output = Result<()>>) -> Result<()> {
        let path = self.folder.join(FILE_NAME);
        let failed =
            |error: std::io::Error| Diagnostic::error(format!("cannot write `{}`", path.display())).caused_by(&error);
        let open = || {
            std::fs::create_dir_all(&self.folder).and_then(|()| File::options().create(true).append(true).open(&path))
        };
        let lock = open().map_err(failed)?;
        let locking = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock));
        let _lock = locking.await.map_err(std::io::Error::other).flatten().map_err(failed)?;
        install.await?;
        // The install may have replaced the folder, and may have written a lock file that counts from now on.
        open().and_then(|mut stamp| writeln!(stamp, "{}", self.fingerprint())).map_err(failed)
    }

    fn fingerprint(&self) -> String {
        let mut digest = Context::new(&SHA256);
        for manifest in &self.manifests {
            digest.update(&std::fs::read(manifest).unwrap_or_default());
            digest.update(&[0]);
        }
        hex::encode(digest.finish())
    }
}
