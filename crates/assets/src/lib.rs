//! Reads, hashes and packs the files that programs use as values.
//!
//! Every function here blocks, so async code calls it through `spawn_blocking`. Relative paths start at the process's
//! working directory; [`anchor`] makes them start somewhere else.

mod source;
mod tree;

use std::io::{Cursor, Write};
use std::path::Path;

use purlin_model::{Archive, ArchiveMember, ArchiveSource, Asset, AssetSource, Diagnostic, Result, Value};
use ring::digest::{Context, SHA256, digest};
use zip::write::SimpleFileOptions;

use crate::tree::Format;

/// An asset's content.
pub fn read(asset: &Asset) -> Result<Vec<u8>> {
    match &asset.source {
        AssetSource::Text(text) => Ok(text.clone().into_bytes()),
        AssetSource::Path(path) => source::file(Path::new(path)),
        AssetSource::Uri(uri) => source::uri(uri),
    }
}

/// An archive as a zip file. The same files always give the same bytes, and a zip file is passed on as it is.
pub fn zip(archive: &Archive) -> Result<Vec<u8>> {
    if let Some((Format::Zip, bytes)) = tree::packed(archive)? {
        return Ok(bytes);
    }
    let failed = |error: &dyn std::error::Error| Diagnostic::error("cannot make a zip file").caused_by(error);
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    // Function runtimes start files that they unpack, and an asset has no mode to keep.
    let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default()).unix_permissions(0o755);
    for (name, content) in tree::files(archive)? {
        writer.start_file(name, options).map_err(|error| failed(&error))?;
        writer.write_all(&content).map_err(|error| failed(&error))?;
    }
    Ok(writer.finish().map_err(|error| failed(&error))?.into_inner())
}

/// Whether [`hash_all`] has anything to do.
pub fn has_unhashed(value: &Value) -> bool {
    value.any(&mut |value| match value {
        Value::Asset(asset) => asset.hash.is_none(),
        Value::Archive(archive) => archive.hash.is_none(),
        _ => false,
    })
}

/// Gives a hash to every asset and archive in `value` that lacks one.
pub fn hash_all(value: &mut Value) -> Result<()> {
    let mut problems = Vec::new();
    value.rewrite(&mut |mut value| {
        let hashed = match &mut value {
            Value::Asset(asset) if asset.hash.is_none() => read(asset).map(|bytes| asset.hash = Some(sha256(&bytes))),
            Value::Archive(archive) if archive.hash.is_none() => {
                hash_archive(archive).map(|hash| archive.hash = Some(hash))
            }
            _ => Ok(()),
        };
        problems.extend(hashed.err());
        value
    });
    Diagnostic::fail_on(problems)
}

/// Makes the relative paths of the assets and archives in `value` start at `folder`.
pub fn anchor(value: &mut Value, folder: &Path) {
    value.rewrite(&mut |mut value| {
        match &mut value {
            Value::Asset(asset) => anchor_asset(asset, folder),
            Value::Archive(archive) => anchor_archive(archive, folder),
            _ => {}
        }
        value
    });
}

fn anchor_asset(asset: &mut Asset, folder: &Path) {
    if let AssetSource::Path(path) = &mut asset.source {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
}

fn anchor_archive(archive: &mut Archive, folder: &Path) {
    match &mut archive.source {
        ArchiveSource::Path(path) => *path = folder.join(&path).to_string_lossy().into_owned(),
        ArchiveSource::Members(members) => members.values_mut().for_each(|member| match member {
            ArchiveMember::Asset(asset) => anchor_asset(asset, folder),
            ArchiveMember::Archive(archive) => anchor_archive(archive, folder),
        }),
        ArchiveSource::Uri(_) => {}
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// A packed archive hashes as its bytes and a loose one as a bare tar of its files, as in state that Pulumi wrote.
fn hash_archive(archive: &Archive) -> Result<String> {
    if let Some((_, bytes)) = tree::packed(archive)? {
        return Ok(sha256(&bytes));
    }
    let mut hash = Context::new(&SHA256);
    for (name, content) in tree::files(archive)? {
        hash.update(&tar_header(&name, content.len()));
        hash.update(&content);
        hash.update(&[0; TAR_BLOCK][..content.len().next_multiple_of(TAR_BLOCK) - content.len()]);
    }
    hash.update(&[0; 2 * TAR_BLOCK]);
    Ok(hex::encode(hash.finish()))
}

const TAR_BLOCK: usize = 512;

/// A ustar header with no owner and no time. A name that ustar cannot hold follows the header instead.
fn tar_header(name: &str, size: usize) -> Vec<u8> {
    const CHECKSUM: std::ops::Range<usize> = 148..156;
    let mut header = tar::Header::new_ustar();
    let overflow = if header.set_path(name).is_ok() { "" } else { name };
    header.set_entry_type(tar::EntryType::Regular);
    header.set_mode(0o600);
    header.set_size(size as u64);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    if let Some(ustar) = header.as_ustar_mut() {
        ustar.set_device_major(0);
        ustar.set_device_minor(0);
    }
    let mut bytes = header.as_bytes().to_vec();
    bytes[CHECKSUM].fill(b' ');
    let checksum: u32 = bytes.iter().copied().map(u32::from).sum();
    bytes[CHECKSUM].copy_from_slice(format!("{checksum:06o}\0 ").as_bytes());
    bytes.extend(overflow.as_bytes());
    bytes
}

#[cfg(test)]
mod tests;
