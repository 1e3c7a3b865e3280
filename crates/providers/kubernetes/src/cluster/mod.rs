//! A connection to one API server.

mod discovery;
mod error;
mod exec;
mod transport;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;

use http::Method;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use tokio::sync::OnceCell;

pub(crate) use self::discovery::{Kind, is_built_in, is_namespaced, lasting_group};
pub(crate) use self::error::{ApiError, Status};
pub(crate) use self::transport::Reply;
use self::transport::{Request, Transport};
pub(crate) use self::watch::{Feed, Listing};
use crate::host::Host;
use crate::kubeconfig::{Selection, Unusable};
use crate::settings::ClientSettings;

/// The connections of one command, so that providers of the same cluster share a login, discovery and watches.
#[derive(Default)]
pub(crate) struct Pool(Mutex<HashMap<String, Arc<OnceCell<Arc<Cluster>>>>>);

impl Pool {
    pub(crate) async fn connect(
        &self,
        host: &Arc<Host>,
        selection: Selection,
        settings: ClientSettings,
    ) -> Result<Arc<Cluster>, Unusable> {
        let cell = self.0.lock().entry(format!("{settings:?} {}", selection.to_json())).or_default().clone();
        let connect = async || Cluster::connect(Transport::new(host.clone(), selection, settings)).await.map(Arc::new);
        cell.get_or_try_init(connect).await.cloned()
    }
}

pub(crate) struct Cluster {
    transport: Transport,
    kubeconfig: String,
    version: String,
    uid: Option<String>,
    discovery: discovery::Cache,
    watches: watch::Watches,
}

impl Cluster {
    /// Logs in at once, so that bad credentials fail a preview and not the update after it.
    async fn connect(transport: Transport) -> Result<Self, Unusable> {
        let get = async |path| transport.call(&Request::new(Method::GET, path)).await.map(|reply| reply.body);
        let (version, system) = tokio::join!(get("/version"), get("/api/v1/namespaces/kube-system"));
        let version = version.map_err(|error| error.while_connecting(&transport.selection))?;
        let uid = match system {
            Err(error) if !matches!(error.code(), Some(403 | 404)) => {
                return Err(error.while_connecting(&transport.selection));
            }
            system => system.ok().and_then(|system| system["metadata"]["uid"].as_str().map(str::to_owned)),
        };
        Ok(Self {
            kubeconfig: transport.selection.to_json().to_string(),
            version: version["gitVersion"].as_str().unwrap_or_default().to_owned(),
            uid,
            transport,
            discovery: Default::default(),
            watches: Default::default(),
        })
    }

    /// A kubeconfig for this cluster alone, with its credentials.
    pub(crate) fn kubeconfig(&self) -> &str {
        &self.kubeconfig
    }

    pub(crate) fn server(&self) -> &str {
        self.transport.selection.server()
    }

    /// The namespace of the kubeconfig's context.
    pub(crate) fn namespace(&self) -> Option<&str> {
        self.transport.selection.namespace()
    }

    /// As in `v1.34.3`.
    pub(crate) fn version(&self) -> &str {
        &self.version
    }

    /// What tells this cluster from every other, at any address: the uid of `kube-system`, if the user may read it.
    pub(crate) fn uid(&self) -> Option<&str> {
        self.uid.as_deref()
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Option<Json>, ApiError> {
        match self.transport.call(&Request::new(Method::GET, path)).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            reply => reply.map(|reply| Some(reply.body)),
        }
    }

    /// Every object of a collection. The path may have a query.
    pub(crate) async fn list(&self, path: &str) -> Result<Vec<Json>, ApiError> {
        self.list_with_version(path).await.map(|(objects, _)| objects)
    }

    /// The objects, and the version from which to watch them.
    async fn list_with_version(&self, path: &str) -> Result<(Vec<Json>, String), ApiError> {
        let first = format!("{path}{}limit=500", if path.contains('?') { '&' } else { '?' });
        let (mut objects, mut next) = (Vec::new(), first.clone());
        loop {
            let mut page = self.transport.call(&Request::new(Method::GET, &next)).await?.body;
            objects.extend(page.get_mut("items").and_then(Json::as_array_mut).map(std::mem::take).unwrap_or_default());
            let field = |name: &str| page["metadata"][name].as_str().unwrap_or_default();
            match field("continue") {
                "" => return Ok((objects, field("resourceVersion").to_owned())),
                token => next = format!("{first}&continue={}", escaped(token)),
            }
        }
    }

    pub(crate) async fn put(&self, path: &str, object: &Json) -> Result<Json, ApiError> {
        self.transport
            .call(&Request::new(Method::PUT, path).with("application/json", object))
            .await
            .map(|reply| reply.body)
    }

    pub(crate) async fn merge_patch(&self, path: &str, patch: &Json) -> Result<Json, ApiError> {
        let request = Request::new(Method::PATCH, path).with("application/merge-patch+json", patch);
        self.transport.call(&request).await.map(|reply| reply.body)
    }

    /// Returns the object, if it may still be there. One that is gone already is a success.
    pub(crate) async fn delete(&self, path: &str) -> Result<Option<Json>, ApiError> {
        match self.transport.call(&Request::new(Method::DELETE, path)).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            reply => reply.map(|reply| Some(reply.body).filter(|body| body["kind"] != "Status")),
        }
    }

    /// A POST, with the server's warnings.
    pub(crate) async fn create(&self, path: &str, object: &Json) -> Result<Reply, ApiError> {
        self.transport.call(&Request::new(Method::POST, path).with("application/json", object)).await
    }

    /// A server-side apply. The path's query names the field manager.
    pub(crate) async fn apply(&self, path: &str, object: &Json) -> Result<Reply, ApiError> {
        self.transport.call(&Request::new(Method::PATCH, path).with("application/apply-patch+yaml", object)).await
    }
}

/// Text as one segment of a path, or one value of a query.
pub(crate) fn escaped(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}
