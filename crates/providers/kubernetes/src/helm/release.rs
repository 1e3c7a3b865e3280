//! `Release`: the steps of its life.

use async_trait::async_trait;
use purlin_model::{
    ChangeKind, CheckRequest, Created, Diagnostic, Diff, Mode, Object, Properties, PropertyChange, PropertyPath,
    Provider, ReadPurpose, Reservation, Result, StepContext, UpdateRequest, Urn, WriteError,
};

use super::check::{self, NAME, NAMESPACE};
use super::deploy::{Deployment, wait_flag};
use super::history::{DEPLOYED, History, Record};
use super::inputs::Inputs;
use super::patience::Patience;
use super::source::Source;
use super::tool::{self, PostRenderer};
use super::values::Values;
use super::{Helm, outputs};
use crate::object::home;

const RELEASE: &str = "kubernetes:helm.sh/v3:Release";

/// The inputs that say how to deploy, and not what. Changing only these makes no revision.
const PROCEDURAL: [&str; 10] = [
    "atomic",
    "cleanupOnFail",
    "createNamespace",
    "forceUpdate",
    "lint",
    "maxHistory",
    "replace",
    "takeOwnership",
    "timeout",
    "verify",
];

impl Helm {
    pub(super) fn patience(&self, context: &StepContext, inputs: Inputs<'_>) -> Result<Patience> {
        Patience::new(inputs.count("timeout"), context.timeout, |name| tool::variable(&self.target, name))
    }

    pub(super) fn post_renderer(&self, inputs: Inputs<'_>) -> Result<Option<PostRenderer>> {
        let found = inputs.text("postrender").map(|command| PostRenderer::find(&self.target, command, Vec::new()));
        found.transpose().map_err(|error| error.with_property(PropertyPath::of("postrender")))
    }

    async fn history_of(&self, inputs: &Properties) -> Result<History> {
        let inputs = self.inputs(inputs);
        let id = format!("{}/{}", self.namespace(inputs).await, inputs.text(NAME).unwrap_or_default());
        History::open(&self.target, &id).await
    }

    /// Why a release needs an update although its inputs are the same. A cluster that does not answer gives no reason.
    async fn trouble(&self, release: &Object) -> Option<String> {
        match outputs::status(release) {
            Some(DEPLOYED) => History::open(&self.target, &release.id).await.ok()?.trouble().await.ok()?,
            status => status.map(str::to_owned),
        }
    }

    async fn deploy(
        &self,
        context: &StepContext,
        history: &History,
        inputs: &Properties,
    ) -> Result<Created, WriteError> {
        let prepare = async {
            let (tool, inputs) = (self.tool().await?, self.inputs(inputs));
            let deployment = Deployment {
                tool,
                history,
                inputs,
                reporter: &context.reporter,
                chart: Source::of(inputs)?.fetch(tool).await?,
                values: Values::of(inputs)?,
                renderer: self.post_renderer(inputs)?,
                patience: self.patience(context, inputs)?,
            };
            let records = deployment.clear_the_way().await?;
            Ok((deployment, records))
        };
        let (deployment, records) = prepare.await.map_err(WriteError::Rejected)?;
        let outcome = deployment.run(&records).await;
        let is_new = |record: &Record| record.revision() > records.last().map_or(0, Record::revision);
        match (outcome, history.current().await) {
            (Ok(()), Ok(Some(record))) => Ok(outputs::of(history, &record, inputs).await),
            (Ok(()), Ok(None)) => {
                Err(WriteError::Uncertain(Diagnostic::error(format!("the release `{}` has vanished", history.id()))))
            }
            (Ok(()), Err(error)) | (Err(error), Err(_)) => Err(WriteError::Uncertain(error)),
            (Err(error), Ok(Some(record))) if is_new(&record) && record.status() == DEPLOYED => {
                Err(WriteError::Rejected(noting(error, "Helm has rolled it back, as `atomic` asks.")))
            }
            (Err(error), Ok(Some(record))) if is_new(&record) => {
                Err(WriteError::Partial { object: outputs::of(history, &record, inputs).await, error })
            }
            (Err(error), Ok(None)) if deployment.inputs.flag("atomic") => {
                Err(WriteError::Rejected(noting(error, "Nothing is left installed, as `atomic` asks.")))
            }
            (Err(error), Ok(_)) => Err(WriteError::Rejected(error)),
        }
    }

    async fn uninstall(&self, context: &StepContext, history: &History, inputs: Inputs<'_>) -> Result<()> {
        let (tool, limit) = (self.tool().await?, self.patience(context, inputs)?.blind());
        let mut call = tool.call(["uninstall", &history.name, "--ignore-not-found"]);
        call.option("--namespace", &history.namespace).on(&history.cluster)?;
        call.option("--timeout", format!("{}s", limit.as_secs()))
            .flag_if(!inputs.flag("skipAwait"), wait_flag(tool.major));
        let secrets = Values::of(inputs).map(|values| values.secrets).unwrap_or_default();
        call.flag_if(inputs.flag("disableWebhooks"), "--no-hooks").hiding(&secrets);
        call.output(&format!("uninstall the release `{}`", history.id())).await.map(drop)
    }

    /// The records of a release of the stack, if the provider still leads to the cluster that has them.
    async fn history_at_home(&self, release: &Object) -> Result<History> {
        let history = History::open(&self.target, &release.id).await?;
        home::ensure(&self.target, &history.cluster, release).map(|()| history)
    }

    /// As [`Self::history_at_home`], or `None` if the release is to be forgotten along with its cluster.
    async fn history_unless_lost(&self, context: &StepContext, release: &Object) -> Result<Option<History>> {
        if home::cluster_of(&self.target, context, release).await?.is_none() {
            return Ok(None);
        }
        History::open(&self.target, &release.id).await.map(Some)
    }
}

fn noting(error: Diagnostic, note: &str) -> Diagnostic {
    let detail = error.detail.iter().map(String::as_str).chain([note]).collect::<Vec<_>>().join("\n");
    error.with_detail(detail)
}

#[async_trait]
impl Provider for Helm {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        match context.urn.type_name() {
            RELEASE => self.check_release(context, request).await,
            other => Err(crate::unsupported(other)),
        }
    }

    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        home::ensure_unless_reconfigured(&self.target, request.prior).await?;
        let mut diff = check::compare(&request.prior.inputs, request.inputs);
        if diff.changes.is_empty()
            && let Some(status) = self.trouble(request.prior).await
        {
            if context.mode == Mode::Preview {
                let note = format!("the release is `{status}`, and will be recovered in place");
                context.reporter.report(Diagnostic::info(note));
            }
            diff.changes.push(PropertyChange {
                path: PropertyPath::of(outputs::STATUS),
                kind: ChangeKind::Update,
                replaces: false,
            });
        }
        Ok(diff)
    }

    /// `status` stays unknown, so that a `.get` of one of the release's objects waits for the update to make it.
    async fn plan_update(&self, _: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        let mut lasting = request.prior.outputs.clone();
        lasting.retain(|key, _| {
            [NAME, NAMESPACE].contains(&key.as_str()) && outputs::status(request.prior) == Some(DEPLOYED)
        });
        Ok(lasting)
    }

    async fn reserve(&self, _: &StepContext, inputs: &Properties) -> Result<Reservation> {
        let history = self.history_of(inputs).await?;
        let may_replace = |record: &Record| self.inputs(inputs).flag("replace") && !record.has_succeeded();
        Ok(match history.current().await? {
            Some(record) if !may_replace(&record) => Reservation::Taken { id: history.id() },
            _ => Reservation::Free { locator: home::locator(&self.target, &history.cluster, &history.id()) },
        })
    }

    async fn create(&self, context: &StepContext, inputs: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        self.deploy(context, &self.history_of(inputs).await.map_err(WriteError::Rejected)?, inputs).await
    }

    async fn locate(&self, context: &StepContext, inputs: &Properties, locator: &str) -> Result<Option<Created>> {
        let intended = home::intended(locator);
        let Some(history) = self.history_unless_lost(context, &intended).await? else { return Ok(None) };
        match history.current().await?.filter(Record::descends_from_own) {
            Some(record) => Ok(Some(outputs::of(&history, &record, inputs).await)),
            None => Ok(None),
        }
    }

    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        let history = match purpose {
            ReadPurpose::Refresh => self.history_unless_lost(context, known).await?,
            ReadPurpose::Import | ReadPurpose::Lookup => Some(History::open(&self.target, &known.id).await?),
        };
        let Some(history) = history else { return Ok(None) };
        let Some(record) = history.current().await? else { return Ok(None) };
        let inputs = outputs::inputs_of(&history, &record, known, &self.target.host.project_dir, purpose);
        let Created { id, outputs } = outputs::of(&history, &record, &inputs).await;
        Ok(Some(Object { id, inputs, outputs }))
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        let UpdateRequest { prior, inputs, .. } = request;
        let history = self.history_at_home(prior).await.map_err(WriteError::Rejected)?;
        let changes = check::changes(&prior.inputs, inputs);
        let is_procedural =
            |change: &PropertyChange| change.path.root_key().is_some_and(|key| PROCEDURAL.contains(&key));
        if !changes.is_empty()
            && changes.iter().all(is_procedural)
            && let Some(record) = history.current().await.map_err(WriteError::Rejected)?
            && record.status() == DEPLOYED
            && outputs::is_of_revision(prior, &record)
        {
            return Ok(outputs::of(&history, &record, inputs).await.outputs);
        }
        self.deploy(context, &history, inputs).await.map(|release| release.outputs)
    }

    async fn delete(&self, context: &StepContext, release: &Object) -> Result<(), WriteError> {
        let Some(history) = self.history_unless_lost(context, release).await.map_err(WriteError::Rejected)? else {
            return Ok(());
        };
        if history.current().await.map_err(WriteError::Rejected)?.is_none() {
            return Ok(());
        }
        self.uninstall(context, &history, self.inputs(&release.inputs)).await.map_err(WriteError::Uncertain)
    }

    fn object_key(&self, _: &Urn, release: &Object) -> Option<String> {
        Some(self.target.object_key("helm.sh", "Release", home::id_in(&release.id)))
    }
}
