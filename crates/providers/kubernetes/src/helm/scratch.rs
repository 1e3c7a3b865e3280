//! Files for `helm` that do not outlast purlin.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use purlin_model::{Diagnostic, Result};
use tempfile::{NamedTempFile, TempDir};

/// Waits for its input to close, which it does however purlin ends, and then removes the folder.
const JANITOR: &str = r#"trap '' HUP INT QUIT TERM; read -r _; rm -rf "$1""#;

static ROOT: LazyLock<io::Result<(PathBuf, Child)>> = LazyLock::new(|| {
    let folder = private().prefix("purlin-helm-").tempdir()?;
    let mut janitor = Command::new("/bin/sh");
    janitor.args(["-c", JANITOR, "purlin-janitor"]).arg(folder.path()).current_dir("/");
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut janitor, 0);
    let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok((folder.keep(), janitor))
});

fn private() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
}

fn root() -> Result<&'static Path> {
    ROOT.as_ref().map(|(path, _)| path.as_path()).map_err(unwritable)
}

fn unwritable(error: &io::Error) -> Diagnostic {
    Diagnostic::error("cannot write a temporary file for Helm").caused_by(error)
}

/// An empty folder, for what is no secret.
pub(super) fn folder() -> Result<TempDir> {
    private().tempdir_in(root()?).map_err(|error| unwritable(&error))
}

/// Writes a file, and the folders above it, inside a [`folder`].
pub(super) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs_err::create_dir_all).and_then(|()| fs_err::write(path, content));
    written.map_err(|error| unwritable(&error))
}

/// A secret that a child can read by path, as often as it likes, until this is dropped. Helm reads a kubeconfig more
/// than once, so a pipe will not do.
pub(super) enum SecretFile {
    #[cfg(target_os = "linux")]
    InMemory {
        path: PathBuf,
        _file: std::fs::File,
    },
    OnDisk(NamedTempFile),
}

impl SecretFile {
    pub(super) fn new(content: &[u8]) -> Result<Self> {
        #[cfg(target_os = "linux")]
        if let Ok(file) = Self::in_memory(content) {
            return Ok(file);
        }
        Self::on_disk(content)
    }

    #[cfg(target_os = "linux")]
    fn in_memory(content: &[u8]) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{MemfdFlags, Mode, fchmod, memfd_create};

        let mut file = std::fs::File::from(memfd_create("purlin-helm", MemfdFlags::CLOEXEC)?);
        fchmod(&file, Mode::RUSR | Mode::WUSR)?;
        file.write_all(content)?;
        let path = std::fs::canonicalize("/proc/self")?.join("fd").join(file.as_raw_fd().to_string());
        std::fs::File::open(&path)?;
        Ok(Self::InMemory { path, _file: file })
    }

    fn on_disk(content: &[u8]) -> Result<Self> {
        let file = NamedTempFile::new_in(root()?).and_then(|mut file| file.write_all(content).map(|()| file));
        file.map(Self::OnDisk).map_err(|error| unwritable(&error))
    }

    pub(super) fn path(&self) -> &Path {
        match self {
            #[cfg(target_os = "linux")]
            Self::InMemory { path, .. } => path,
            Self::OnDisk(file) => file.path(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_child_reads_a_secret_twice_and_nobody_else_at_all() {
        for file in [SecretFile::new(b"key").unwrap(), SecretFile::on_disk(b"key").unwrap()] {
            let path = file.path().to_owned();
            assert_eq!(Command::new("cat").args([&path, &path]).output().unwrap().stdout, b"keykey");
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
            drop(file);
            assert_ne!(std::fs::read(path).ok().as_deref(), Some(b"key".as_slice()));
        }
    }
}
