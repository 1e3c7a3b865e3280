//! A configured provider's settings and cluster.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use purlin_model::{Diagnostic, Mode, Result, StepContext};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::cluster::{Cluster, Pool};
use crate::host::Host;
use crate::kubeconfig::{Document, Selection, Unusable};
use crate::settings::Settings;

/// How long an update goes by a failed attempt to connect. One of its steps may be what brings the cluster up.
const FAILURE_STANDS: Duration = Duration::from_secs(2);

type Reached = Result<Arc<Cluster>, Unusable>;

pub(crate) struct Target {
    pub(crate) host: Arc<Host>,
    pub(crate) settings: Settings,
    pool: Arc<Pool>,
    /// The provider resource's own.
    context: StepContext,
    /// What the kubeconfig selected when the provider was configured, if it existed by then.
    selection: Option<Selection>,
    attempt: Mutex<Option<(Instant, Reached)>>,
    has_warned: AtomicBool,
}

impl Target {
    /// Reads the kubeconfig, and connects to nothing yet.
    pub(crate) async fn new(
        host: Arc<Host>,
        pool: Arc<Pool>,
        settings: Settings,
        context: &StepContext,
    ) -> Result<Self> {
        let selection = match select(&host, &settings).await {
            Ok(selection) => Some(selection),
            Err(Unusable::Absent(_)) => None,
            Err(Unusable::Invalid(problem)) => return Err(problem),
        };
        let (attempt, has_warned) = Default::default();
        Ok(Self { host, settings, pool, context: context.clone(), selection, attempt, has_warned })
    }

    pub(crate) fn server(&self) -> Option<&str> {
        self.selection.as_ref().map(Selection::server)
    }

    /// The same for two configs that select a cluster in the same words.
    pub(crate) fn selectors_checksum(&self) -> u32 {
        let choice = &self.settings.choice;
        crc32fast::hash(format!("{:?}", [&choice.kubeconfig, &choice.context, &choice.cluster]).as_bytes())
    }

    pub(crate) async fn cluster(&self) -> Result<Arc<Cluster>> {
        self.reach().await.map_err(Unusable::into_diagnostic)
    }

    /// The cluster, or `None` in a preview that cannot reach it: the update may yet bring it up.
    pub(crate) async fn cluster_for(&self, mode: Mode) -> Result<Option<Arc<Cluster>>> {
        match self.reach().await {
            Err(Unusable::Absent(problem)) if mode == Mode::Preview => {
                if !self.has_warned.swap(true, Ordering::Relaxed) {
                    let mut warning =
                        Diagnostic::warning(format!("{}, so nothing is checked against it", problem.message));
                    (warning.detail, warning.help) = (problem.detail.clone(), problem.help.clone());
                    self.context.reporter.report(warning);
                }
                Ok(None)
            }
            reached => reached.map(Some).map_err(Unusable::into_diagnostic),
        }
    }

    /// Whether there is no cluster to be found. One that refuses the credentials is reachable.
    pub(crate) async fn unreachable(&self) -> bool {
        matches!(self.reach().await, Err(Unusable::Absent(_)))
    }

    /// The namespace of an object that names none.
    pub(crate) async fn default_namespace(&self) -> String {
        let of_context = match &self.selection {
            Some(selection) => selection.namespace().map(str::to_owned),
            None => self.reach().await.ok().and_then(|cluster| cluster.namespace().map(str::to_owned)),
        };
        self.settings.namespace.clone().or(of_context).unwrap_or_else(|| "default".to_owned())
    }

    /// A name for an object that is the same for every provider of its cluster.
    pub(crate) fn object_key(&self, group: &str, kind: &str, id: &str) -> String {
        format!("{} {group}/{kind} {id}", self.server().unwrap_or(self.context.urn.as_str()))
    }

    async fn reach(&self) -> Reached {
        let mut attempt = self.attempt.lock().await;
        if let Some((ended, outcome)) = &*attempt
            && (outcome.is_ok() || self.context.mode == Mode::Preview || ended.elapsed() < FAILURE_STANDS)
        {
            return outcome.clone();
        }
        let connect = async {
            let selection = select(&self.host, &self.settings).await?;
            self.pool.connect(&self.host, selection, self.settings.client).await
        };
        let outcome = connect.await;
        *attempt = Some((Instant::now(), outcome.clone()));
        outcome
    }
}

/// On a sandbox stack, all that the config decides is which simulated cluster is meant, and the default namespace.
async fn select(host: &Host, settings: &Settings) -> Result<Selection, Unusable> {
    let configured = settings.choice.select(host);
    let Some(sandbox) = &host.sandbox else { return configured };
    let configured = match configured {
        Err(Unusable::Absent(_)) => None,
        other => Some(other?),
    };
    let text = sandbox.kubeconfig(configured.as_ref().map(Selection::server)).await.map_err(Unusable::Invalid)?;
    let document = Document::parse(&text, "the sandbox's kubeconfig").map_err(Unusable::Invalid)?;
    let selection = Selection::of(&document, None, None, "the sandbox's kubeconfig")?;
    Ok(selection.in_namespace(configured.as_ref().and_then(Selection::namespace)))
}
