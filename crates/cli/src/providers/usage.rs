//! What a stack comes to rely on while it runs: the implementation of each package, and parts of the sandbox.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::Result;
use purlin_sandbox::{Env, Part, Running, Sandbox};
use purlin_state::{RecordedJournal, StackMeta, State};
use tokio::sync::Mutex;

use super::SandboxAccess;
use crate::stack::sandbox;

/// Keeps the stack's record of these up to date. What a preview finds is saved when the update begins.
pub struct Usage(Mutex<(StackMeta, Option<Arc<RecordedJournal>>)>);

impl Usage {
    pub fn new(state: &State) -> Self {
        Self(Mutex::new((state.meta.clone(), None)))
    }

    /// Saves what is known so far, and from now on each change before it is relied on.
    pub async fn record_in(&self, journal: Arc<RecordedJournal>) -> Result<()> {
        self.0.lock().await.1 = Some(journal);
        self.note(|_| {}).await
    }

    pub(super) async fn note(&self, edit: impl FnOnce(&mut StackMeta)) -> Result<()> {
        let (meta, journal) = &mut *self.0.lock().await;
        edit(meta);
        let Some(journal) = journal else { return Ok(()) };
        let meta = meta.clone();
        journal.amend(|saved| *saved = meta).await
    }
}

/// A sandbox stack's sandbox.
pub struct SandboxLink {
    sandbox: Sandbox,
    usage: Arc<Usage>,
}

impl SandboxLink {
    pub fn new(home: &Path, usage: Arc<Usage>) -> Result<Self> {
        Ok(Self { sandbox: sandbox::open(home)?, usage })
    }

    /// The variables for a program: those of the parts that the stack has used, and of any others that are running.
    pub async fn variables(&self, state: &State) -> Result<Env> {
        for (part, _) in sandbox::parts_used(state) {
            self.sandbox.start(part).await.map_err(sandbox::explain)?;
        }
        self.sandbox.program_env().await.map_err(sandbox::explain)
    }
}

#[async_trait]
impl SandboxAccess for SandboxLink {
    async fn start(&self, part: Part) -> Result<Running> {
        let running = self.sandbox.start(part).await.map_err(sandbox::explain)?;
        let generation = running.generation.as_str().to_owned();
        // An earlier mark stays: if the data was lost during this run, the next one must notice.
        let mark = |meta: &mut StackMeta| {
            meta.sandbox.get_or_insert_default().parts.entry(part.name().to_owned()).or_insert(generation);
        };
        self.usage.note(mark).await?;
        Ok(running)
    }

    async fn kubeconfig(&self, server: Option<&str>) -> Result<String> {
        let access = self.sandbox.cluster(server).await.map_err(sandbox::explain)?;
        for part in access.owner.into_iter().chain([Part::Kubernetes]) {
            self.start(part).await?;
        }
        Ok(access.kubeconfig)
    }
}
