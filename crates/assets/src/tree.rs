//! The files inside an archive.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use purlin_model::{Archive, ArchiveMember, ArchiveSource, Diagnostic, Result};

use crate::source;

/// File names with their content.
type Files = Vec<(String, Vec<u8>)>;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Tar,
    GzippedTar,
    Zip,
}

impl Format {
    fn of(name: &str) -> Result<Self> {
        let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
        match () {
            () if ends(&[".tar"]) => Ok(Self::Tar),
            () if ends(&[".tgz", ".tar.gz"]) => Ok(Self::GzippedTar),
            () if ends(&[".zip", ".jar"]) => Ok(Self::Zip),
            () => Err(Diagnostic::error(format!("the archive `{name}` is not a folder or a packed file"))
                .with_help("name a folder that exists, or a .zip, .jar, .tar, .tgz or .tar.gz file")),
        }
    }
}

/// The archive's bytes, if it is one packed file.
pub(crate) fn packed(archive: &Archive) -> Result<Option<(Format, Vec<u8>)>> {
    Ok(match &archive.source {
        ArchiveSource::Path(path) if !Path::new(path).is_dir() => {
            Some((Format::of(path)?, source::file(Path::new(path))?))
        }
        ArchiveSource::Uri(uri) => Some((Format::of(&source::shown(&source::parse(uri)?))?, source::uri(uri)?)),
        ArchiveSource::Path(_) | ArchiveSource::Members(_) => None,
    })
}

pub(crate) fn files(archive: &Archive) -> Result<Files> {
    let unreadable = |error: io::Error| Diagnostic::error("cannot read an archive").caused_by(&error);
    let mut files = Files::new();
    match (packed(archive)?, &archive.source) {
        (Some((format, bytes)), _) => files = unpack(format, &bytes).map_err(unreadable)?,
        (None, ArchiveSource::Members(members)) => {
            for (name, member) in members {
                match member {
                    ArchiveMember::Asset(asset) => files.push((join(name, ""), crate::read(asset)?)),
                    ArchiveMember::Archive(inner) => {
                        files.extend(
                            self::files(inner)?.into_iter().map(|(file, content)| (join(name, &file), content)),
                        );
                    }
                }
            }
        }
        (None, ArchiveSource::Path(folder) | ArchiveSource::Uri(folder)) => {
            walk(Path::new(folder), "", &mut Vec::new(), &mut files).map_err(unreadable)?;
        }
    }
    Ok(files)
}

fn join(folder: &str, name: &str) -> String {
    let parts = folder.split('/').chain(name.split('/'));
    parts.filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// Follows links, except one that leads back to a folder on the way here.
fn walk(folder: &Path, prefix: &str, ancestors: &mut Vec<PathBuf>, files: &mut Files) -> io::Result<()> {
    let real = fs_err::canonicalize(folder)?;
    if ancestors.contains(&real) {
        return Ok(());
    }
    ancestors.push(real);
    let mut names = fs_err::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    for name in names.into_iter().filter(|name| name != ".pulumi") {
        let (path, name) = (folder.join(&name), join(prefix, &name.to_string_lossy()));
        let metadata = fs_err::metadata(&path)?;
        if metadata.is_dir() {
            walk(&path, &name, ancestors, files)?;
        } else if metadata.is_file() {
            files.push((name, fs_err::read(path)?));
        }
    }
    ancestors.pop();
    Ok(())
}

fn unpack(format: Format, bytes: &[u8]) -> io::Result<Files> {
    match format {
        Format::Tar => untar(bytes),
        Format::GzippedTar => untar(flate2::read::MultiGzDecoder::new(bytes)),
        Format::Zip => unzip(bytes),
    }
}

fn untar(bytes: impl Read) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(bytes).entries()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() {
            let name = join("", &entry.path()?.to_string_lossy());
            files.push((name, content(entry)?));
        }
    }
    Ok(files)
}

fn unzip(bytes: &[u8]) -> io::Result<Files> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut files = Files::new();
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        if entry.is_file() {
            let name = join("", &String::from_utf8_lossy(entry.name_raw()));
            files.push((name, content(entry)?));
        }
    }
    Ok(files)
}

fn content(mut entry: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes)?;
    Ok(bytes)
}
