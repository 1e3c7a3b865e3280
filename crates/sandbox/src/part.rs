//! What the parts are, and what each must provide.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use crate::files::Folder;
use crate::{Error, Sandbox};

/// The standard variables that point a cloud's clients at the sandbox.
pub type Env = BTreeMap<String, String>;

/// One simulated cloud.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Azure,
    Aws,
    Kubernetes,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Azure, Self::Aws, Self::Kubernetes];

    /// The part's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Azure => "azure",
            Self::Aws => "aws",
            Self::Kubernetes => "kubernetes",
        }
    }

    pub(crate) fn driver(self) -> &'static dyn Driver {
        match self {
            Self::Azure => &crate::azure::Azure,
            Self::Aws => &crate::aws::Moto,
            Self::Kubernetes => &crate::kubernetes::Kubernetes,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Part {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let part = Self::ALL.into_iter().find(|part| part.name() == name);
        part.ok_or_else(|| format!("the sandbox's parts are: {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// Names one life of a part's data. When it differs from the one a stack saw, that stack's resources are gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Generation(String);

impl Generation {
    pub(crate) fn new() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }

    /// The generation as text, for storing and comparing.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A part at work. It ends only if the part fails.
pub(crate) type Serving = BoxFuture<'static, Result<(), Error>>;

/// How one part runs.
#[async_trait]
pub(crate) trait Driver: Sync {
    /// Whether the data outlives the process. If not, every start begins a new [`Generation`] in an empty folder.
    fn keeps_data(&self) -> bool;

    /// Runs in the caller before a start, so that a missing program is reported by name.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    fn endpoint(&self, port: u16) -> String {
        format!("http://127.0.0.1:{port}")
    }

    /// The variables for a part that listens at `endpoint`.
    fn env(&self, endpoint: &str, folder: &Folder) -> Env;

    /// Runs in the background process, and returns once requests to `listener` will be answered.
    /// Child processes stay in its process group, which is what `stop` signals.
    async fn start(&self, listener: TcpListener, data: &Path, sandbox: &Sandbox) -> Result<Serving, Error>;
}
