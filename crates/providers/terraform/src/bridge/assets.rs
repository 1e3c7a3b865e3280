//! Assets as Terraform takes them: paths of files.
//!
//! Plans and saved state hold a placeholder path that ends in the content's hash, so new content is a change and
//! another machine is not. The file exists only during an apply, when the paths point into a private folder.

use std::path::Path;

use purlin_model::{Diagnostic, Properties, Result, Value};
use tempfile::TempDir;

use super::mapping::Mapping;
use super::table::Holds;
use crate::host;

const PLACEHOLDER_FOLDER: &str = "purlin-asset";

/// The path that stands for an asset or an archive.
pub(super) fn placeholder(value: &Value) -> Option<String> {
    Some(format!("{PLACEHOLDER_FOLDER}/{}", hash(value)?))
}

fn hash(value: &Value) -> Option<&str> {
    match value.unmarked() {
        Value::Asset(asset) => asset.hash.as_deref(),
        Value::Archive(archive) => archive.hash.as_deref(),
        _ => None,
    }
}

/// The files of one apply. Dropping it removes them.
#[derive(Default)]
pub(super) struct Staged {
    /// Each file's Terraform field, and the folder that holds it.
    files: Vec<(String, TempDir)>,
}

impl Staged {
    pub(super) async fn new(mapping: &Mapping, inputs: &Properties) -> Result<Self> {
        let mut staged = Self::default();
        for member in mapping.members.iter().filter(|member| member.holds == Holds::File) {
            let Some(value) = inputs.get(&member.name).filter(|value| hash(value).is_some()).cloned() else { continue };
            let written = tokio::task::spawn_blocking(move || write(&value)).await;
            staged.files.push((member.key.clone(), written.map_err(|error| cannot_write(&error))??));
        }
        Ok(staged)
    }

    /// Points placeholders at the files.
    pub(super) fn enter(&self, object: &mut host::Value) {
        self.files.iter().for_each(|(key, folder)| relocate(object, key, Path::new(PLACEHOLDER_FOLDER), folder.path()));
    }

    /// Puts the placeholders back.
    pub(super) fn leave(&self, object: &mut host::Value) {
        self.files.iter().for_each(|(key, folder)| relocate(object, key, folder.path(), Path::new(PLACEHOLDER_FOLDER)));
    }
}

fn write(value: &Value) -> Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    let content = match value.unmarked() {
        Value::Asset(asset) => purlin_assets::read(asset)?,
        Value::Archive(archive) => purlin_assets::zip(archive)?,
        _ => Vec::new(),
    };
    let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir();
    let folder = folder.map_err(|error| cannot_write(&error))?;
    fs_err::write(folder.path().join(hash(value).unwrap_or_default()), content)
        .map_err(|error| cannot_write(&error))?;
    Ok(folder)
}

fn cannot_write(error: &dyn std::error::Error) -> Diagnostic {
    Diagnostic::error("cannot write an asset to a temporary file").caused_by(error)
}

fn relocate(object: &mut host::Value, key: &str, from: &Path, to: &Path) {
    if let Some(Ok(file)) = object.get(key).as_str().map(|path| Path::new(path).strip_prefix(from)) {
        let moved = to.join(file).to_string_lossy().into_owned();
        object.insert(key, host::Value::String(moved));
    }
}
