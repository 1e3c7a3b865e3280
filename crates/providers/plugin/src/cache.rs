//! The folder of installed plugins, which Pulumi shares: `plugins/<kind>-<name>-v<version>` under `PULUMI_HOME`.

use std::io::{self, Read, Seek};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use flate2::read::GzDecoder;
use purlin_model::{Diagnostic, Result};
use semver::Version;

/// The installed plugins.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

/// One installed plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cached {
    pub kind: String,
    pub name: String,
    pub version: Version,
    pub folder: PathBuf,
}

impl Cache {
    /// The kind of plugin that is a provider.
    pub const PROVIDER: &str = "resource";

    pub fn new(home: &Path) -> Self {
        Self { folder: home.join("plugins") }
    }

    /// Every plugin, by kind, name and version.
    pub fn list(&self) -> Result<Vec<Cached>> {
        let entries = match fs_err::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| Diagnostic::error("cannot list the plugins").caused_by(&error))?,
        };
        let mut plugins: Vec<_> = entries.filter_map(|entry| Cached::at(entry.ok()?.path())).collect();
        plugins.sort();
        Ok(plugins)
    }

    /// The provider of that version, or the newest if none is asked for.
    pub fn find(&self, name: &str, version: Option<&Version>) -> Result<Option<Cached>> {
        Ok(self.list()?.into_iter().rfind(|plugin| {
            plugin.kind == Self::PROVIDER
                && plugin.name == name
                && version.is_none_or(|version| *version == plugin.version)
        }))
    }

    /// Installs a provider from a gzipped tar file. It appears whole or not at all, in place of any earlier copy.
    pub(crate) fn install_archive(
        &self,
        name: &str,
        version: &Version,
        mut archive: impl Read + Seek,
    ) -> Result<Cached> {
        self.install(name, version, |folder| archive.rewind().and_then(|()| unpack(archive, folder)))
    }

    /// Installs a provider from a gzipped tar file or a bare executable on this machine.
    pub fn install_file(&self, name: &str, version: &Version, file: &Path) -> Result<Cached> {
        self.install(name, version, |folder| {
            let (mut content, mut magic) = (fs_err::File::open(file)?, [0; 2]);
            content.read_exact(&mut magic).and_then(|()| content.rewind())?;
            match magic {
                [0x1f, 0x8b] => unpack(content, folder),
                _ => fs_err::copy(file, folder.join(executable_name(name))).map(drop),
            }
        })
    }

    fn install(&self, name: &str, version: &Version, fill: impl FnOnce(&Path) -> io::Result<()>) -> Result<Cached> {
        check_name(name)?;
        let folder = self.folder.join(format!("{}-{name}-v{version}", Self::PROVIDER));
        let plugin = Cached { kind: Self::PROVIDER.into(), name: name.into(), version: version.clone(), folder };
        let install = || {
            fs_err::create_dir_all(&self.folder)?;
            let scratch = tempfile::Builder::new().prefix(".installing-").tempdir_in(&self.folder)?;
            let staged = scratch.path().join("new");
            fs_err::create_dir(&staged).and_then(|()| fill(&staged))?;
            if !staged.join(executable_name(name)).is_file() && !staged.join("PulumiPlugin.yaml").is_file() {
                return Err(io::Error::other(format!(
                    "it holds neither `{}` nor PulumiPlugin.yaml",
                    executable_name(name)
                )));
            }
            // Another run may be installing the same plugin, and either copy will do.
            _ = fs_err::rename(&plugin.folder, scratch.path().join("old"));
            fs_err::rename(&staged, &plugin.folder)
                .or_else(|error| plugin.folder.is_dir().then_some(()).ok_or(error))?;
            remove_if_present(&plugin.beside("partial"))
        };
        install().map_err(|error| {
            Diagnostic::error(format!("cannot install plugin `{name}` {version}")).caused_by(&error)
        })?;
        Ok(plugin)
    }
}

impl Cached {
    fn at(folder: PathBuf) -> Option<Self> {
        let (kind, rest) = folder.file_name()?.to_str()?.split_once('-')?;
        let (name, version) =
            rest.match_indices("-v").find_map(|(at, _)| Some((&rest[..at], rest[at + 2..].parse().ok()?)))?;
        let plugin = Self { kind: kind.into(), name: name.into(), version, folder: folder.clone() };
        // Pulumi unpacks in place, with a marker beside the folder until it is done.
        (folder.is_dir() && !plugin.beside("partial").exists()).then_some(plugin)
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.folder.with_added_extension(extension)
    }

    /// The bytes in its files.
    pub fn size(&self) -> u64 {
        size_of(&self.folder)
    }

    pub fn installed(&self) -> Option<SystemTime> {
        self.folder.metadata().and_then(|folder| folder.created().or_else(|_| folder.modified())).ok()
    }

    pub fn last_used(&self) -> Option<SystemTime> {
        self.beside("lastused").metadata().and_then(|marker| marker.modified()).ok().or_else(|| self.installed())
    }

    pub(crate) fn mark_used(&self) {
        // A read-only cache works all the same.
        _ = fs_err::write(self.beside("lastused"), "");
    }

    pub fn remove(&self) -> Result<()> {
        let markers = || ["lock", "lastused"].iter().try_for_each(|marker| remove_if_present(&self.beside(marker)));
        (fs_err::remove_dir_all(&self.folder).and_then(|()| markers()))
            .map_err(|error| Diagnostic::error(format!("cannot remove plugin `{}`", self.name)).caused_by(&error))
    }
}

pub(crate) fn executable_name(name: &str) -> String {
    format!("pulumi-resource-{name}{}", std::env::consts::EXE_SUFFIX)
}

/// A plugin's name becomes part of paths and URLs.
pub(crate) fn check_name(name: &str) -> Result<()> {
    if name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` is not the name of a plugin")))
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    fs_err::remove_file(file).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn size_of(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            path.read_dir().into_iter().flatten().flatten().map(|entry| size_of(&entry.path())).sum()
        }
        found => found.map_or(0, |file| file.len()),
    }
}

/// Whether a relative path, followed from `depth` folders down, stays inside the archive.
fn stays_inside(path: &Path, depth: usize) -> bool {
    let end = path.components().try_fold(depth, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    end.is_some()
}

fn unpack(archive: impl Read, folder: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(archive));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let folders = path.components().filter(|part| matches!(part, Component::Normal(_))).count().saturating_sub(1);
        let depth = if entry.header().entry_type().is_symlink() { folders } else { 0 };
        let link_stays = entry.link_name()?.is_none_or(|target| stays_inside(&target, depth));
        if !(stays_inside(&path, 0) && link_stays && entry.unpack_in(folder)?) {
            return Err(io::Error::other(format!("its entry `{}` leads outside the plugin's folder", path.display())));
        }
    }
    // The checksum is at the end of the stream.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use flate2::write::GzEncoder;

    use super::*;

    /// Entries are a path, and a link's target or nothing for a file.
    fn archive(entries: &[(&str, &str)]) -> Cursor<Vec<u8>> {
        let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        for (path, target) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            if !target.is_empty() {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(target).unwrap();
            }
            header.set_size(0);
            header.set_mode(0o755);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        Cursor::new(builder.into_inner().unwrap().finish().unwrap())
    }

    #[test]
    fn the_asked_version_or_the_newest_is_found() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::new(home.path());
        for version in ["1.9.0", "1.10.0", "2.0.0-alpha.1"] {
            let entries = [("pulumi-resource-azure-vm", ""), ("bin/alias", "../pulumi-resource-azure-vm")];
            cache.install_archive("azure-vm", &version.parse().unwrap(), archive(&entries)).unwrap();
        }
        std::fs::write(home.path().join("plugins/resource-azure-vm-v2.0.0-alpha.1.partial"), "").unwrap();
        let found =
            |version: Option<Version>| cache.find("azure-vm", version.as_ref()).unwrap().map(|plugin| plugin.version);
        assert_eq!(found(None), Some(Version::new(1, 10, 0)));
        assert_eq!(found(Some(Version::new(1, 9, 0))), Some(Version::new(1, 9, 0)));
        assert_eq!(found(Some(Version::new(1, 8, 0))), None);
    }

    #[test]
    fn a_bad_archive_leaves_nothing_behind() {
        let home = tempfile::tempdir().unwrap();
        let (cache, binary) = (Cache::new(home.path()), ("pulumi-resource-a", ""));
        let mut truncated = archive(&[binary]).into_inner();
        truncated.truncate(truncated.len() - 4);
        let bad = [archive(&[binary, ("../../x", "")]), archive(&[binary, ("x", "../..")]), archive(&[("README", "")])];
        for archive in bad.into_iter().chain([Cursor::new(truncated)]) {
            let error = cache.install_archive("a", &Version::new(1, 0, 0), archive).unwrap_err();
            assert_eq!(error.message, "cannot install plugin `a` 1.0.0");
            assert_eq!(home.path().join("plugins").read_dir().unwrap().count(), 0);
        }
        assert!(cache.install_archive("../a", &Version::new(1, 0, 0), archive(&[binary])).is_err());
    }
}
