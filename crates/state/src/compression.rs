//! The compressed forms in which Pulumi may keep a file.

use std::{
    borrow::Cow,
    io::{self, Read, Write},
};

use ruzstd::{decoding::StreamingDecoder, encoding::CompressionLevel};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// How a checkpoint or a history entry is compressed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Compression {
    /// Plain JSON.
    #[default]
    None,
    /// gzip.
    Gzip,
    /// Zstandard.
    Zstd,
}

impl Compression {
    pub(crate) const ALL: [Self; 3] = [Self::None, Self::Gzip, Self::Zstd];

    /// What follows `.json` in a file's name.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
        }
    }

    /// Splits a name that ends in `.json`, compressed or not, into its stem and its compression.
    pub(crate) fn split(name: &str) -> Option<(&str, Self)> {
        Self::ALL.into_iter().find_map(|kind| Some((name.strip_suffix(kind.suffix())?.strip_suffix(".json")?, kind)))
    }

    pub(crate) fn pack(self, plain: Vec<u8>) -> io::Result<Vec<u8>> {
        match self {
            Self::None => Ok(plain),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(&plain)?;
                encoder.finish()
            }
            Self::Zstd => Ok(ruzstd::encoding::compress_to_vec(plain.as_slice(), CompressionLevel::Fastest)),
        }
    }
}

/// Undoes whichever compression the bytes themselves announce.
pub(crate) fn unpack(stored: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    let mut plain = Vec::new();
    if stored.starts_with(GZIP_MAGIC) {
        flate2::read::MultiGzDecoder::new(stored).read_to_end(&mut plain)?;
    } else if stored.starts_with(ZSTD_MAGIC) {
        StreamingDecoder::new(stored).map_err(io::Error::other)?.read_to_end(&mut plain)?;
    } else {
        return Ok(Cow::Borrowed(stored));
    }
    Ok(Cow::Owned(plain))
}
