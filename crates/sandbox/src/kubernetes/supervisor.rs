//! Keeps a door open for each cluster that exists, and nothing of one that does not.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use super::door::Door;
use super::keys::Keys;
use super::{Cluster, Registry, kubeconfig};
use crate::{Error, Part, files, server};

const INTERVAL: Duration = Duration::from_millis(250);
const DEFAULT_ID: &str = "default";

pub(super) struct Supervisor {
    registry: Registry,
    keys: Keys,
    default_port: u16,
    tasks: JoinSet<Infallible>,
    /// By the cluster's id.
    doors: BTreeMap<String, AbortHandle>,
    latest: watch::Sender<u16>,
    /// What the kubeconfig was last written from.
    published: Option<(Vec<Cluster>, u16)>,
}

impl Supervisor {
    /// `listener` is the default cluster's.
    pub(super) async fn start(listener: TcpListener, registry: Registry) -> Result<Self, Error> {
        let default_port = listener.local_addr()?.port();
        kubeconfig::write_for_programs(&registry, default_port)?;
        let mut supervisor = Self {
            keys: registry.keys()?,
            registry,
            default_port,
            tasks: JoinSet::new(),
            doors: BTreeMap::new(),
            latest: watch::Sender::new(default_port),
            published: None,
        };
        fs_err::create_dir_all(supervisor.planes())?;
        supervisor.open(DEFAULT_ID, None, listener)?;
        supervisor.follow_registry().await?;
        Ok(supervisor)
    }

    pub(super) async fn run(mut self) -> Result<(), Error> {
        let mut latest = self.latest.subscribe();
        loop {
            let _ = tokio::time::timeout(INTERVAL, latest.changed()).await;
            // Another part's files may be damaged or half removed. The clusters go on as they are meanwhile.
            let _ = self.follow_registry().await;
        }
    }

    async fn follow_registry(&mut self) -> Result<(), Error> {
        let clusters = self.registry.existing()?;
        let exists = |id: &str| id == DEFAULT_ID || clusters.iter().any(|cluster| cluster.id == id);
        self.doors.extract_if(.., |id, _| !exists(id)).for_each(|(_, door)| door.abort());
        while self.tasks.try_join_next().is_some() {}
        for cluster in &clusters {
            // A port that another program holds is tried again in the next round.
            if !self.doors.contains_key(&cluster.id)
                && let Some(listener) = server::bind(cluster.port).await?
            {
                self.open(&cluster.id, Some(cluster.owner), listener)?;
            }
        }

        let wanted = (clusters.clone(), *self.latest.borrow());
        if self.published.as_ref() != Some(&wanted) {
            kubeconfig::write_for_all(&self.registry, self.default_port, &wanted.0, wanted.1)?;
            self.published = Some(wanted);
        }
        for entry in fs_err::read_dir(self.planes())? {
            let entry = entry?;
            if !exists(&entry.file_name().to_string_lossy()) {
                files::unless_missing(fs_err::remove_dir_all(entry.path()))?;
            }
        }
        Ok(())
    }

    fn open(&mut self, id: &str, owner: Option<Part>, listener: TcpListener) -> Result<(), Error> {
        let door = Door {
            registry: self.registry.clone(),
            keys: self.keys.clone(),
            port: listener.local_addr()?.port(),
            folder: self.planes().join(id),
            owner,
            latest: self.latest.clone(),
            plane: None.into(),
        };
        self.doors.insert(id.to_owned(), self.tasks.spawn(door.serve(listener)));
        Ok(())
    }

    fn planes(&self) -> PathBuf {
        self.registry.folder.data().join("clusters")
    }
}
