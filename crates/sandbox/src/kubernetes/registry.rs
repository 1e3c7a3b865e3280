//! What the simulated clouds, purlin and the Kubernetes part's process agree on. It outlives a reset of the part, since
//! the clouds go on giving out the same addresses.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::keys::Keys;
use super::programs::Programs;
use crate::files::{self, Folder};
use crate::{Error, Generation, Part, Sandbox};

const CLUSTERS: &str = "clusters.json";
const KEYS: &str = "keys.json";
const PROGRAMS: &str = "programs.json";

/// A cluster of a simulated cloud.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    /// Its name in that cloud.
    pub name: String,
    pub owner: Part,
    /// Names its data. A cluster that is made again under the same name has another.
    pub(super) id: String,
    /// What the owner knows it by.
    key: String,
    /// That of the owner's data. The cluster is gone when this is.
    generation: Generation,
    pub(super) port: u16,
    /// The record stays, so that the port leads to no other cluster.
    deleted: bool,
}

impl Cluster {
    /// The URL of its API server.
    pub fn server(&self) -> String {
        super::server(self.port)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Clusters {
    clusters: Vec<Cluster>,
}

#[derive(Clone)]
pub(crate) struct Registry {
    pub(super) sandbox: Sandbox,
    pub(super) folder: Folder,
}

impl Registry {
    pub(crate) fn of(sandbox: &Sandbox) -> Self {
        Self { sandbox: sandbox.clone(), folder: sandbox.folder(Part::Kubernetes) }
    }

    /// The keys, which the first call makes.
    pub(super) fn keys(&self) -> Result<Keys, Error> {
        let _lock = self.lock()?;
        if let Some(keys) = files::read(&self.path(KEYS))? {
            return Ok(keys);
        }
        let keys = Keys::generate().map_err(io::Error::other)?;
        files::write(&self.path(KEYS), &keys)?;
        Ok(keys)
    }

    /// Tells the background process where the programs are, as its own `PATH` may be older than they are.
    pub(super) fn remember(&self, programs: Programs) -> io::Result<()> {
        let _lock = self.lock()?;
        files::write(&self.path(PROGRAMS), programs)
    }

    pub(super) fn programs(&self) -> Result<Programs, Error> {
        let remembered = files::read::<Programs>(&self.path(PROGRAMS)).ok().flatten();
        remembered.filter(Programs::exist).map_or_else(Programs::find, Ok)
    }

    /// Deleted clusters included.
    pub(super) fn all(&self) -> Result<Vec<Cluster>, Error> {
        Ok(files::read::<Clusters>(&self.path(CLUSTERS))?.unwrap_or_default().clusters)
    }

    pub(super) fn exists(&self, cluster: &Cluster) -> Result<bool, Error> {
        Ok(!cluster.deleted && self.sandbox.generation(cluster.owner)?.as_ref() == Some(&cluster.generation))
    }

    pub(super) fn existing(&self) -> Result<Vec<Cluster>, Error> {
        let mut existing = Vec::new();
        for cluster in self.all()? {
            if self.exists(&cluster)? {
                existing.push(cluster);
            }
        }
        Ok(existing)
    }

    /// Gives a cluster of the running part `owner` its port, unless it has one.
    pub(super) fn enrol(&self, owner: Part, key: &str, name: &str) -> Result<Cluster, Error> {
        let generation = self.sandbox.generation(owner)?;
        let generation = generation.ok_or_else(|| io::Error::other(format!("the {owner} part has no data")))?;
        self.edit(|clusters| {
            clusters.retain(|cluster| cluster.owner != owner || cluster.generation == generation);
            if let Some(known) = clusters.iter().find(|cluster| cluster.is(owner, key)) {
                return Ok(known.clone());
            }
            let cluster = Cluster {
                name: name.to_owned(),
                owner,
                id: uuid::Uuid::new_v4().simple().to_string(),
                key: key.to_owned(),
                generation: generation.clone(),
                port: crate::server::free_port(|port| clusters.iter().all(|cluster| cluster.port != port))?,
                deleted: false,
            };
            clusters.push(cluster.clone());
            Ok(cluster)
        })
    }

    pub(super) fn retire(&self, owner: Part, key: &str) -> Result<(), Error> {
        if !self.all()?.iter().any(|cluster| cluster.is(owner, key)) {
            return Ok(());
        }
        self.edit(|clusters| {
            clusters.iter_mut().filter(|cluster| cluster.is(owner, key)).for_each(|cluster| cluster.deleted = true);
            Ok(())
        })
    }

    /// Removes the files that cannot be read, for a reset.
    pub(crate) fn repair(&self) -> io::Result<()> {
        self.remove_if_damaged::<Keys>(KEYS)?;
        self.remove_if_damaged::<Clusters>(CLUSTERS)
    }

    fn remove_if_damaged<T: DeserializeOwned>(&self, file: &str) -> io::Result<()> {
        if files::read::<T>(&self.path(file)).is_err() { fs_err::remove_file(self.path(file)) } else { Ok(()) }
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Vec<Cluster>) -> io::Result<T>) -> Result<T, Error> {
        let _lock = self.lock()?;
        let mut clusters = self.all()?;
        let result = change(&mut clusters)?;
        files::write(&self.path(CLUSTERS), Clusters { clusters })?;
        Ok(result)
    }

    /// It is held for an instant, so waiting for it may block.
    fn lock(&self) -> io::Result<File> {
        fs_err::create_dir_all(&self.folder.0)?;
        let (file, _) = fs_err::File::create(self.path("registry.lock"))?.into_parts();
        file.lock().map(|()| file)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.0.join(file)
    }
}

impl Cluster {
    fn is(&self, owner: Part, key: &str) -> bool {
        !self.deleted && self.owner == owner && self.key == key
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Launcher;

    const FORMAT_1: &str = r#"{"version": 1, "clusters": [{"name": "web", "owner": "azure", "id": "1f", "key": "seed",
        "generation": "g1", "port": 20001, "deleted": false}]}"#;

    #[test]
    fn a_cluster_keeps_its_port_until_it_or_its_cloud_is_gone() {
        let home = tempfile::tempdir().unwrap();
        let sandbox = Sandbox::new(home.path(), Launcher { program: "unused".into(), args: Vec::new() });
        let (registry, azure) = (Registry::of(&sandbox), sandbox.folder(Part::Azure));
        let begin = |generation: &str| {
            fs_err::write(azure.identity(), format!(r#"{{"version": 1, "generation": "{generation}"}}"#)).unwrap();
        };
        fs_err::create_dir_all(azure.data()).unwrap();
        fs_err::create_dir_all(&registry.folder.0).unwrap();
        fs_err::write(registry.path(CLUSTERS), FORMAT_1).unwrap();
        begin("g1");
        assert_eq!(registry.enrol(Part::Azure, "seed", "web").unwrap().server(), "https://127.0.0.1:20001");

        registry.retire(Part::Azure, "seed").unwrap();
        let again = registry.enrol(Part::Azure, "seed", "web").unwrap();
        assert!(again.port != 20001 && again.id != "1f");
        assert_eq!(registry.existing().unwrap(), [again]);

        begin("g2");
        assert_eq!(registry.existing().unwrap(), []);
    }
}
