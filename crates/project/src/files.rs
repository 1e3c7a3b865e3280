//! Finding and writing the files that users keep.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Result};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The file in `folder` named `stem` plus `.yaml`, `.yml` or `.json`. It is an error if there are two.
pub fn find_document(folder: &Path, stem: &str) -> Result<Option<PathBuf>> {
    let candidates = EXTENSIONS.iter().map(|extension| folder.join(format!("{stem}.{extension}")));
    let exact: Vec<PathBuf> = candidates.filter(|path| path.is_file()).collect();
    let mut present = if exact.is_empty() { in_other_case(folder, stem) } else { exact }.into_iter();
    match (present.next(), present.next()) {
        (Some(first), Some(second)) => {
            Err(Diagnostic::error(format!("both {} and {} exist", first.display(), second.display()))
                .with_help("keep one of them"))
        }
        (found, _) => Ok(found),
    }
}

/// `Pulumi.YAML` is found on macOS and Windows anyway, and must not be silently missed on Linux.
fn in_other_case(folder: &Path, stem: &str) -> Vec<PathBuf> {
    let is_document = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default();
        path.file_stem().is_some_and(|found| found == stem)
            && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            && path.is_file()
    };
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_document).collect()
}

/// Replaces a file's content so that a reader, or a crash, sees the old or the new and nothing between. The file keeps
/// its permissions, and a symbolic link stays one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), bytes)
        .map_err(|error| Diagnostic::error(format!("cannot write {}", path.display())).caused_by(&error))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = folder_of(path);
    fs_err::create_dir_all(folder)?;
    // Opened by hand so that a new file gets the usual permissions, not a temporary file's.
    let mut file =
        tempfile::Builder::new().prefix(".purlin-").make_in(folder, |path| std::fs::File::create_new(path))?;
    if let Ok(existing) = path.metadata() {
        if existing.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Keeps other purlin processes from editing files beside `path` until the result is dropped. Where the file system
/// has no such locks, the edit goes ahead without one.
pub(crate) fn lock_folder_of(path: &Path) -> Option<std::fs::File> {
    std::fs::File::open(folder_of(path)).ok().filter(|folder| folder.lock().is_ok())
}
