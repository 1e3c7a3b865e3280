//! All of a provider's schemas: cached on disk, and decoded one type at a time.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;

use super::error::{Error, Report};
use super::process::{Process, Protocol};
use super::proto::{CachedSchema, Empty, SchemaReply};
use super::schema::Schema;

const FORMAT: u32 = 1;

/// The two families of types, which share names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Resource,
    DataSource,
}

/// The schemas of one provider binary.
pub struct Catalogue {
    /// The schema of the provider's own configuration.
    pub config: Arc<Schema>,
    /// The schema of what a module may tell the provider about itself, if the provider has one.
    pub(super) meta: Option<Schema>,
    protocol: Protocol,
    reply: SchemaReply,
    decoded: Mutex<HashMap<(Kind, String), Arc<Schema>>>,
}

impl Catalogue {
    /// Reads the cached schemas of `binary`. A missing, damaged or outdated file is no error: the provider is asked.
    pub fn cached(cache: &Path, binary: &Path) -> Option<Self> {
        Self::parse(fs_err::read(cache_file(cache, binary)?).ok()?.into())
    }

    fn parse(file: Bytes) -> Option<Self> {
        let cached = CachedSchema::decode(file).ok().filter(|cached| cached.format == FORMAT)?;
        Self::new(cached.reply?, Protocol::from_number(cached.protocol)?).ok()
    }

    pub(super) async fn fetch(process: &Process) -> Result<Self, Error> {
        let mut reply: SchemaReply = process.call(["GetSchema", "GetProviderSchema"], Empty {}).await?;
        Report::new(std::mem::take(&mut reply.diagnostics)).into_result()?;
        Self::new(reply, process.protocol)
    }

    fn new(reply: SchemaReply, protocol: Protocol) -> Result<Self, Error> {
        let config = Arc::new(Schema::decode("provider", reply.provider.clone(), protocol)?);
        let meta = Some(reply.provider_meta.clone()).filter(|encoded| !encoded.is_empty());
        let meta = meta.map(|encoded| Schema::decode("provider_meta", encoded, protocol)).transpose()?;
        Ok(Self { config, meta, protocol, reply, decoded: Mutex::default() })
    }

    /// Writes the cache, if the disk allows: without it the next run is only slower.
    pub(super) fn save(&self, cache: &Path, binary: &Path) -> Option<()> {
        let cached = CachedSchema { format: FORMAT, protocol: self.protocol as u32, reply: Some(self.reply.clone()) };
        fs_err::create_dir_all(cache).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(cache).ok()?;
        file.write_all(&cached.encode_to_vec()).ok()?;
        file.persist(cache_file(cache, binary)?).ok().map(drop)
    }

    /// The names of all types of one kind.
    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let all = if kind == Kind::Resource { &self.reply.resources } else { &self.reply.data_sources };
        all.keys().map(String::as_str)
    }

    /// The schema of one type.
    pub fn schema(&self, kind: Kind, name: &str) -> Result<Arc<Schema>, Error> {
        let key = (kind, name.to_owned());
        let mut decoded = self.decoded.lock();
        if let Some(schema) = decoded.get(&key) {
            return Ok(schema.clone());
        }
        let all = match kind {
            Kind::Resource => &self.reply.resources,
            Kind::DataSource => &self.reply.data_sources,
        };
        let encoded = all.get(name).ok_or_else(|| Error::Malformed(format!("the provider has no type `{name}`")))?;
        let schema = Arc::new(Schema::decode(name, encoded.clone(), self.protocol)?);
        decoded.insert(key, schema.clone());
        Ok(schema)
    }

    /// Whether a process works without having been asked for its schemas.
    pub(super) fn is_optional(&self) -> bool {
        self.reply.capabilities.is_some_and(|capabilities| capabilities.schema_call_optional)
    }

    pub(super) fn plans_deletes(&self) -> bool {
        self.reply.capabilities.is_some_and(|capabilities| capabilities.plan_destroy)
    }
}

/// Hashing a gigabyte would cost more than the cache saves, so a binary is known by its name, size and time.
fn cache_file(cache: &Path, binary: &Path) -> Option<PathBuf> {
    let metadata = fs_err::metadata(binary).ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs();
    Some(cache.join(format!("{}-{}-{modified}.schema", binary.file_name()?.display(), metadata.len())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Type;

    const FIXTURE: &[u8] = include_bytes!("../../tests/fixtures/v1.schema");

    #[test]
    fn opens_a_cache_of_format_1() {
        let catalogue = Catalogue::parse(Bytes::from_static(FIXTURE)).unwrap();
        let schema = catalogue.schema(Kind::Resource, "example_thing").unwrap();
        let name = schema.field("name").unwrap();
        assert_eq!((schema.version, &name.ty, name.required), (2, &Type::String, true));
        assert!(catalogue.schema(Kind::DataSource, "example_thing").is_err());
    }

    #[test]
    fn a_truncated_cache_is_not_used() {
        assert!((0..FIXTURE.len()).all(|length| Catalogue::parse(Bytes::from_static(&FIXTURE[..length])).is_none()));
    }
}
