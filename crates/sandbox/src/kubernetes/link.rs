//! A simulated cloud's side of its clusters.

use serde::Serialize;

use super::{Registry, TOKEN, door};
use crate::{Error, Part, Sandbox};

/// What a cloud tells its clients about a cluster.
#[derive(Serialize)]
pub(crate) struct Entrance {
    pub server: String,
    /// The certificate authority, as base64 of PEM.
    pub authority: String,
    pub token: String,
}

#[derive(Clone)]
pub(crate) struct Link {
    registry: Registry,
    owner: Part,
}

impl Link {
    pub(crate) fn new(sandbox: &Sandbox, owner: Part) -> Self {
        Self { registry: Registry::of(sandbox), owner }
    }

    /// The way into the cluster that the cloud knows as `key`. It leads somewhere after [`Self::open`].
    pub(crate) fn entrance(&self, key: &str, name: &str) -> Result<Entrance, Error> {
        let server = self.registry.enrol(self.owner, key, name)?.server();
        Ok(Entrance { server, authority: self.registry.keys()?.authority_data(), token: TOKEN.to_owned() })
    }

    /// Has the Kubernetes part listen for the cloud's clusters, which starts no control plane. A failure is not the
    /// cloud's: whoever uses a cluster meets it again, and reports it.
    pub(crate) async fn open(&self) {
        if self.registry.sandbox.start(Part::Kubernetes).await.is_ok()
            && let Some(newest) = self.registry.existing().ok().and_then(|mut clusters| clusters.pop())
        {
            door::opens(newest.port).await;
        }
    }

    /// Has the cluster's control plane and objects removed.
    pub(crate) fn remove(&self, key: &str) -> Result<(), Error> {
        self.registry.retire(self.owner, key)
    }
}
