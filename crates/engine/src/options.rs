//! What a user can ask of a run.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{AutonamingRules, Result, Seed, Step, Urn};
use ring::digest::{Context, SHA256};

use crate::UrnPattern;

/// How a run goes about its operation. A preview and the update after it share one value, so that they generate the
/// same names.
#[derive(Clone, Default)]
pub struct Options {
    pub selection: Selection,
    /// Resources to replace even if nothing about them changed.
    pub replace: Vec<UrnPattern>,
    pub on_error: OnError,
    /// Reads every object before an update or a destroy.
    pub refresh_first: bool,
    /// Leaves protected resources, and all that they need, out of a destroy.
    pub exclude_protected: bool,
    /// Forgets interrupted creates that no provider can look up.
    pub clear_pending_creates: bool,
    pub seed: RunSeed,
    pub autonaming: Option<Arc<dyn AutonamingRules>>,
    pub ignored_rules: purlin_preflight::Ignored,
    /// Packages whose resources must name a provider. `*` stands for all.
    pub disabled_default_providers: Vec<String>,
    pub approval: Option<Arc<dyn Approval>>,
}

/// The resources that a run may change.
#[derive(Clone, Debug, Default)]
pub enum Selection {
    #[default]
    All,
    /// `--target`
    Only(Named),
    /// `--exclude`
    Except(Named),
}

/// Resources named on the command line.
#[derive(Clone, Debug, Default)]
pub struct Named {
    pub patterns: Vec<UrnPattern>,
    /// Whatever depends on a named resource counts as named too.
    pub with_dependents: bool,
}

/// What a failed step means for the others. Steps in flight always finish.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnError {
    #[default]
    Stop,
    /// Only what depends on the failed step is skipped.
    Continue,
}

/// Has the last word on each step of an update that would change something.
#[async_trait]
pub trait Approval: Send + Sync {
    /// An error stops the run before the step starts. Deletes that belong together are all asked about first.
    async fn approve(&self, step: &Step) -> Result<()>;
}

/// The randomness behind a run's generated names. The default is fresh each time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunSeed(pub [u8; 16]);

impl Default for RunSeed {
    fn default() -> Self {
        Self(uuid::Uuid::new_v4().into_bytes())
    }
}

impl RunSeed {
    pub(crate) fn for_resource(&self, urn: &Urn) -> Seed {
        let mut hash = Context::new(&SHA256);
        hash.update(&self.0);
        hash.update(urn.as_str().as_bytes());
        let mut seed = Seed([0; 32]);
        seed.0.copy_from_slice(hash.finish().as_ref());
        seed
    }
}
