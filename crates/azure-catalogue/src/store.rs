//! The embedded data files.

use std::io::Read;
use std::sync::OnceLock;

use flate2::read::GzDecoder;
use serde::de::DeserializeOwned;

/// The folder, name and gzipped JSON of each file.
type File = (&'static str, &'static str, &'static [u8]);

const FILES: &[File] = include!("../data/files.rs");

/// One embedded file.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct FileId(usize);

impl FileId {
    /// The files of one folder, in the order of their names.
    pub(crate) fn all(folder: &'static str) -> impl Iterator<Item = Self> {
        FILES.iter().enumerate().filter(move |(_, file)| file.0 == folder).map(|(index, _)| Self(index))
    }

    pub(crate) fn name(self) -> &'static str {
        FILES[self.0].1
    }

    fn parse<T: DeserializeOwned>(self) -> T {
        let mut json = String::new();
        GzDecoder::new(FILES[self.0].2).read_to_string(&mut json).expect("a test unpacks every embedded file");
        serde_json::from_str(&json).expect("a test parses every embedded file")
    }
}

/// Files of one kind, each parsed at most once.
pub(crate) struct Cache<T>([OnceLock<T>; FILES.len()]);

impl<T: DeserializeOwned> Cache<T> {
    pub(crate) const fn new() -> Self {
        Self([const { OnceLock::new() }; FILES.len()])
    }

    /// The parsed file. `bind` runs once, before anyone sees the value.
    pub(crate) fn get(&self, file: FileId, bind: impl FnOnce(&mut T)) -> &T {
        self.0[file.0].get_or_init(|| {
            let mut value = file.parse();
            bind(&mut value);
            value
        })
    }
}
