//! Deciding whether a virtualenv or a `node_modules` needs its package manager run.
//!
//! A folder that purlin has installed into holds a stamp, with a line for each install: the fingerprint of the
//! manifests, and the path of the first, since several projects may share the folder. The file is made before the
//! install and the line is added after it, so an interrupted install is repeated.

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
            (_, Some(recorded)) => !self.is_current(&recorded),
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
        open().and_then(|mut stamp| writeln!(stamp, "{} {}", self.fingerprint(), self.owner())).map_err(failed)
    }

    /// Whether the manifests were installed as they are now, and no other version of them has been since.
    fn is_current(&self, recorded: &str) -> bool {
        let (fingerprint, owner) = (self.fingerprint(), self.owner());
        let mut installs = recorded.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        let last = installs.rfind(|(installed, path)| *installed == fingerprint || *path == owner);
        last.is_some_and(|(installed, _)| installed == fingerprint)
    }

    fn owner(&self) -> String {
        self.manifests.first().map(|manifest| manifest.display().to_string()).unwrap_or_default()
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The stamp of a manifest in `root` that now holds `content`.
    fn stamp(root: &Path, manifest: &str, content: &str) -> Stamp {
        std::fs::write(root.join(manifest), content).unwrap();
        Stamp::new(root, vec![root.join(manifest)])
    }

    /// Installs if that is wanted, and says whether it was.
    async fn installs(stamp: Stamp) -> bool {
        let project = stamp.folder.canonicalize().unwrap();
        let wanted = stamp.wants_install(Install::WhenNeeded, &Inventory::Unchecked, &project, &Events::discard());
        if wanted {
            stamp.record(async { Ok(()) }).await.unwrap();
        }
        wanted
    }

    #[tokio::test]
    async fn going_back_to_an_earlier_manifest_installs_it_again() {
        let root = tempfile::tempdir().unwrap();
        for (content, expected) in [("old", true), ("old", false), ("new", true), ("old", true), ("old", false)] {
            assert_eq!(installs(stamp(root.path(), "lock", content)).await, expected, "{content}");
        }
    }

    #[tokio::test]
    async fn projects_that_share_a_folder_each_install_once() {
        let root = tempfile::tempdir().unwrap();
        for (manifest, expected) in [("one", true), ("other", true), ("one", false), ("other", false)] {
            assert_eq!(installs(stamp(root.path(), manifest, manifest)).await, expected, "{manifest}");
        }
    }

    #[test]
    fn a_line_with_no_path_counts() {
        let root = tempfile::tempdir().unwrap();
        let stamp = stamp(root.path(), "lock", "old");
        assert!(stamp.is_current(&format!("{}\n", stamp.fingerprint())) && !stamp.is_current(""));
    }
}
