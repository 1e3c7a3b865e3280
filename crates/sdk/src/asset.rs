//! Files and folders as arguments.

use purlin_model::{ArchiveMember, ArchiveSource, AssetSource, Value};

use crate::decode::Mismatch;
use crate::{Arg, Data, Input, Json};

/// The content of one file. An argument that takes an asset takes an [`Archive`] too.
#[derive(Clone, Debug)]
pub struct Asset(ArchiveMember);

/// A tree of files.
#[derive(Clone, Debug)]
pub struct Archive(purlin_model::Archive);

impl Asset {
    /// This text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(AssetSource::Text(text.into()))
    }

    /// A file, relative to the program's folder.
    pub fn file(path: impl Into<String>) -> Self {
        Self::of(AssetSource::Path(path.into()))
    }

    /// What a `file:`, `http:` or `https:` URL holds.
    pub fn url(url: impl Into<String>) -> Self {
        Self::of(AssetSource::Uri(url.into()))
    }

    fn of(source: AssetSource) -> Self {
        Self(ArchiveMember::Asset(source.into()))
    }
}

impl Archive {
    /// A folder, or a tar, gzipped tar or zip file, relative to the program's folder.
    pub fn path(path: impl Into<String>) -> Self {
        Self(ArchiveSource::Path(path.into()).into())
    }

    /// The tar, gzipped tar or zip file at a URL.
    pub fn url(url: impl Into<String>) -> Self {
        Self(ArchiveSource::Uri(url.into()).into())
    }

    /// These files, by name. For a folder inside it, use `Asset::from(archive)`.
    pub fn of(members: impl IntoIterator<Item = (impl Into<String>, Asset)>) -> Self {
        Self(ArchiveSource::Members(members.into_iter().map(|(name, it)| (name.into(), it.0)).collect()).into())
    }
}

impl From<Archive> for Asset {
    fn from(archive: Archive) -> Self {
        Self(ArchiveMember::Archive(archive.0))
    }
}

macro_rules! file_inputs {
    ($($form:ty => $wanted:ty),*) => {$(
        impl Input<$wanted> for $form {
            fn into_arg(self) -> Arg<$wanted> {
                match Into::<Asset>::into(self).0 {
                    ArchiveMember::Asset(asset) => Arg::ready(asset),
                    ArchiveMember::Archive(archive) => Arg::ready(archive),
                }
            }
        }
    )*};
}

file_inputs!(Asset => Asset, Asset => Json, Archive => Archive, Archive => Asset, Archive => Json);

impl Data for Asset {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Asset(asset) => Ok(Self(ArchiveMember::Asset((**asset).clone()))),
            other => Archive::decode(other).map(Self::from).map_err(|_| Mismatch::new("an asset", other)),
        }
    }
}

impl Data for Archive {
    fn decode(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Archive(archive) => Ok(Self((**archive).clone())),
            other => Err(Mismatch::new("an archive", other)),
        }
    }
}
