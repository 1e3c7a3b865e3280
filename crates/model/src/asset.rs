//! Files and folders used as property values.

use std::collections::BTreeMap;

/// One file's content.
#[derive(Clone, Debug, PartialEq)]
pub struct Asset {
    pub source: AssetSource,
    /// The hex SHA-256 of the content. The engine fills it in before a provider sees the asset.
    pub hash: Option<String>,
}

/// Where an [`Asset`]'s content is.
#[derive(Clone, Debug, PartialEq)]
pub enum AssetSource {
    Text(String),
    Path(String),
    Uri(String),
}

/// A tree of files.
#[derive(Clone, Debug, PartialEq)]
pub struct Archive {
    pub source: ArchiveSource,
    /// A hex SHA-256 that changes with the content. The engine fills it in before a provider sees the archive.
    pub hash: Option<String>,
}

/// Where an [`Archive`]'s files are.
#[derive(Clone, Debug, PartialEq)]
pub enum ArchiveSource {
    Members(BTreeMap<String, ArchiveMember>),
    /// A folder, or a tar, gzipped tar or zip file.
    Path(String),
    Uri(String),
}

/// A named entry of an archive that a program put together.
#[derive(Clone, Debug, PartialEq)]
pub enum ArchiveMember {
    Asset(Asset),
    Archive(Archive),
}

impl From<AssetSource> for Asset {
    fn from(source: AssetSource) -> Self {
        Self { source, hash: None }
    }
}

impl From<ArchiveSource> for Archive {
    fn from(source: ArchiveSource) -> Self {
        Self { source, hash: None }
    }
}
