//! The Azure part: a simulator of Azure Resource Manager (ARM), its login service and blob storage.
//!
//! Routes, statuses and JSON shapes come from the catalogue's ARM view. What a shape cannot say, such as the
//! objects that a cluster makes for itself, is in `types`.

mod arm;
mod blob;
mod cloud;
mod control;
mod error;
mod faults;
mod id;
mod json;
mod login;
mod message;
mod record;
mod service;
mod store;
mod types;

use std::net::Ipv4Addr;
use std::path::Path;

use async_trait::async_trait;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

pub use self::cloud::Settings;
pub use self::control::{Control, LoggedRequest};
pub use self::faults::{Effect, Fault};
use self::store::Store;
use crate::files::Folder;
use crate::kubernetes::Link;
use crate::part::{Driver, Serving};
use crate::{Env, Error, Part, Sandbox};

/// The subscription that the sandbox's variables name. Any other is served too.
pub const SUBSCRIPTION_ID: &str = "5a4db0c5-0000-4000-8000-000000000001";
/// The tenant of every identity.
pub const TENANT_ID: &str = "5a4db0c5-0000-4000-8000-000000000002";
/// The application that the sandbox's variables log in as.
pub const CLIENT_ID: &str = "5a4db0c5-0000-4000-8000-000000000003";
/// The `oid` claim of every token.
pub const OBJECT_ID: &str = "5a4db0c5-0000-4000-8000-000000000004";
/// The only client secret that the login service accepts.
pub const CLIENT_SECRET: &str = "purlin-sandbox";

pub(crate) struct Azure;

#[async_trait]
impl Driver for Azure {
    fn keeps_data(&self) -> bool {
        true
    }

    fn env(&self, endpoint: &str, _: &Folder) -> Env {
        variables(endpoint)
    }

    async fn start(&self, listener: TcpListener, data: &Path, sandbox: &Sandbox) -> Result<Serving, Error> {
        let control = Control::new(Store::open(data)?, endpoint_of(&listener)?, Some(Link::new(sandbox, Part::Azure)));
        Ok(Box::pin(async move { match service::run(listener, control).await {} }))
    }
}

/// The simulator inside this process, on a port of its own. It stops when dropped.
pub struct Simulator {
    endpoint: String,
    control: Control,
    task: JoinHandle<std::convert::Infallible>,
}

impl Simulator {
    /// Starts an empty simulator that keeps its data in memory.
    pub async fn start() -> Result<Self, Error> {
        Self::serve(Store::default()).await
    }

    /// Starts a simulator on the data in `folder`, and keeps its changes there.
    pub async fn open(folder: &Path) -> Result<Self, Error> {
        Self::serve(Store::open(folder)?).await
    }

    async fn serve(store: Store) -> Result<Self, Error> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let endpoint = endpoint_of(&listener)?;
        let control = Control::new(store, endpoint.clone(), None);
        let task = tokio::spawn(service::run(listener, control.clone()));
        Ok(Self { endpoint, control, task })
    }

    /// `http://127.0.0.1:PORT`: the metadata host, the login service and ARM alike.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// The `ARM_*` variables that log in to this simulator.
    pub fn env(&self) -> Env {
        variables(&self.endpoint)
    }

    /// Injects faults and reads back what happened.
    pub fn control(&self) -> &Control {
        &self.control
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn variables(endpoint: &str) -> Env {
    let variables = [
        ("ARM_METADATA_HOSTNAME", endpoint),
        ("ARM_SUBSCRIPTION_ID", SUBSCRIPTION_ID),
        ("ARM_TENANT_ID", TENANT_ID),
        ("ARM_CLIENT_ID", CLIENT_ID),
        ("ARM_CLIENT_SECRET", CLIENT_SECRET),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn endpoint_of(listener: &TcpListener) -> Result<String, Error> {
    Ok(format!("http://{}", listener.local_addr()?))
}
