//! Installing and upgrading a release, from whatever state an earlier attempt left it in.

use std::collections::BTreeSet;
use std::time::Duration;

use purlin_model::{Diagnostic, Reporter, Result};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::chart::Chart;
use super::history::{DEPLOYED, History, OWN_REVISION, Record, UNINSTALLED};
use super::inputs::Inputs;
use super::patience::{Lapse, Patience, words};
use super::survey::Subjects;
use super::tool::{Call, Major, PostRenderer, Tool};
use super::values::Values;
use crate::manifest;

const GLANCE: Duration = Duration::from_millis(250);
/// How long an interrupted Helm gets to record the failure.
const GRACE: Duration = Duration::from_secs(20);
const MOST_NAMED: usize = 12;

pub(super) struct Deployment<'a> {
    pub(super) tool: &'a Tool,
    pub(super) history: &'a History,
    pub(super) reporter: &'a Reporter,
    pub(super) inputs: Inputs<'a>,
    pub(super) chart: Chart,
    pub(super) values: Values,
    pub(super) renderer: Option<PostRenderer>,
    pub(super) patience: Patience,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Install,
    Upgrade,
}

impl Verb {
    fn word(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Upgrade => "upgrade",
        }
    }

    /// The input that turns its hooks off, as in Pulumi's provider.
    fn hook_switch(self) -> &'static str {
        match self {
            Self::Install => "disableWebhooks",
            Self::Upgrade => "disableCRDHooks",
        }
    }
}

/// What was seen while Helm ran.
#[derive(Default)]
struct Vigil {
    unready: Vec<String>,
    lapse: Option<Lapse>,
}

impl Deployment<'_> {
    /// Leaves no revision under way, and returns the records as they are then.
    pub(super) async fn clear_the_way(&self) -> Result<Vec<Record>> {
        let records = self.await_others().await?;
        let Some(last) = records.last().filter(|last| last.is_under_way()) else { return Ok(records) };
        self.history.abandon(last, &format!("Interrupted while {}", last.status())).await?;
        let (revision, status) = (last.revision(), last.status());
        self.reporter.report(Diagnostic::info(format!("revision {revision} was left `{status}`; going on from there")));
        self.history.records().await
    }

    /// A revision that purlin began is over, as the stack is locked and Helm never outlives purlin. Anyone else's may
    /// still be running, and gets the time that this release would.
    async fn await_others(&self) -> Result<Vec<Record>> {
        let (start, allowed) = (Instant::now(), self.patience.blind());
        loop {
            let records = self.history.records().await?;
            let is_young = |last: &Record| last.age().unwrap_or_default().max(start.elapsed()) < allowed;
            let Some(last) = records.last().filter(|last| last.is_under_way() && !last.is_own() && is_young(last))
            else {
                return Ok(records);
            };
            let (revision, status, allowed) = (last.revision(), last.status(), words(allowed));
            self.reporter.waiting(format!("another helm has revision {revision} `{status}`; it gets {allowed} to end"));
            sleep(Duration::from_secs(2)).await;
        }
    }

    pub(super) async fn run(&self, records: &[Record]) -> Result<()> {
        let Some(last) = records.last() else { return self.apply(Verb::Install, 1).await };
        let next = last.revision() + 1;
        if last.status() == UNINSTALLED {
            return self.apply(Verb::Install, next).await;
        }
        let owes_hooks = || {
            let on_upgrade = last.hooks(|event| event.ends_with("-upgrade"));
            last.hooks(|event| event.ends_with("-install")).iter().any(|hook| !on_upgrade.contains(hook))
        };
        if records.iter().any(Record::has_succeeded) || self.inputs.flag("disableWebhooks") || !owes_hooks() {
            return self.apply(Verb::Upgrade, next).await;
        }
        // An upgrade would never run the install hooks, and a second install alone would not remove what the failed
        // one set and this one does not.
        if !self.has_made_objects(last).await? {
            return self.apply(Verb::Install, next).await;
        }
        self.align(next).await?;
        self.apply(Verb::Install, next + 1).await
    }

    async fn has_made_objects(&self, record: &Record) -> Result<bool> {
        let (cluster, namespace) = (&self.history.cluster, self.history.namespace.as_str());
        let exists = async |object: &Json| {
            let Some(kind) = cluster.kind_of(object).await? else { return Ok(false) };
            let path = kind.path(manifest::namespace(object).or(Some(namespace)), Some(manifest::name(object)));
            cluster.get(&path).await.map(|live| live.is_some())
        };
        for object in record.objects() {
            if exists(&object).await.map_err(|error| error.explain("read the release's objects"))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Brings the objects up to date, and leaves the release as one that was never installed.
    async fn align(&self, revision: u64) -> Result<()> {
        self.call(Verb::Upgrade, revision)?.flag("--no-hooks").output(&self.action(Verb::Upgrade)).await?;
        for record in self.history.all().await?.iter().filter(|record| record.has_succeeded()) {
            self.history.abandon(record, "Install unfinished").await?;
        }
        Ok(())
    }

    async fn apply(&self, verb: Verb, revision: u64) -> Result<()> {
        let (inputs, major) = (self.inputs, self.tool.major);
        let is_atomic = inputs.flag("atomic");
        let mut call = self.call(verb, revision)?;
        call.option("--timeout", format!("{}s", self.patience.for_helm().as_secs()));
        call.flag_if(is_atomic, if major == Major::Three { "--atomic" } else { "--rollback-on-failure" });
        call.flag_if(is_atomic || !inputs.flag("skipAwait"), wait_flag(major));
        call.flag_if(inputs.flag("waitForJobs"), "--wait-for-jobs");
        call.flag_if(inputs.flag(verb.hook_switch()), "--no-hooks");

        let (start, mut vigil) = (Instant::now(), Vigil::default());
        let stop = async {
            match self.watch(revision, &mut vigil).await {
                Lapse::Stall(_) | Lapse::Limit(_) if is_atomic => self.patience.blind().max(GRACE),
                _ => GRACE,
            }
        };
        let Err(error) = call.output_unless(&self.action(verb), stop).await else { return Ok(()) };
        let said = error.detail.clone().unwrap_or_default();
        let lapse = vigil.lapse.or_else(|| self.patience.lapse_in(start.elapsed(), &said));
        let mut lines = named(&vigil.unready);
        if lapse.is_none() || lines.is_empty() {
            lines.insert(0, said);
        }
        let error = lapse.map_or(error, |lapse| lapse.explain(&self.history.id()));
        Err(error.with_detail(self.values.secrets.hide(&lines.join("\n"))))
    }

    /// Helm 4 is asked to apply and to wait as Helm 3 does, so that a program means the same with either.
    fn call(&self, verb: Verb, revision: u64) -> Result<Call<'_>> {
        let (inputs, history, major) = (self.inputs, self.history, self.tool.major);
        let mut call = self.tool.call([verb.word(), &history.name]);
        call.flag(&self.chart.path).option("--namespace", &history.namespace).on(&history.cluster)?;
        call.option("--labels", format!("{OWN_REVISION}={revision}"))
            .option_if("--description", inputs.text("description"));
        call.values(&self.values)
            .post_render(self.renderer.as_ref())?
            .flag_if(major == Major::Four, "--server-side=false");
        let shared = [
            ("disableOpenapiValidation", "--disable-openapi-validation"),
            ("renderSubchartNotes", "--render-subchart-notes"),
            ("takeOwnership", "--take-ownership"),
        ];
        let own = match verb {
            Verb::Install => {
                call.flag_if(revision > 1, "--replace");
                [("createNamespace", "--create-namespace"), ("skipCrds", "--skip-crds")].to_vec()
            }
            Verb::Upgrade => {
                // Given no values and neither flag, Helm would keep the old ones.
                let reuses = inputs.flag("reuseValues") && !inputs.flag("resetValues");
                call.flag(if reuses { "--reuse-values" } else { "--reset-values" });
                call.option("--history-max", inputs.count("maxHistory").unwrap_or_default().to_string());
                let force = if major == Major::Three { "--force" } else { "--force-replace" };
                [("cleanupOnFail", "--cleanup-on-fail"), ("forceUpdate", force), ("recreatePods", "--recreate-pods")]
                    .to_vec()
            }
        };
        shared.into_iter().chain(own).for_each(|(key, flag)| _ = call.flag_if(inputs.flag(key), flag));
        Ok(call)
    }

    fn action(&self, verb: Verb) -> String {
        format!("{} the release `{}`", verb.word(), self.history.id())
    }

    /// Tells what is unready, until patience runs out.
    async fn watch(&self, revision: u64, vigil: &mut Vigil) -> Lapse {
        let (start, mut reached, mut subjects) = (Instant::now(), BTreeSet::new(), None);
        let mut advanced = start;
        loop {
            sleep(GLANCE).await;
            if subjects.is_none()
                && let Ok(Some(record)) = self.history.revision(revision).await
            {
                subjects = Some(Subjects::of(self.history, &record, self.inputs.flag("waitForJobs")).await);
            }
            let survey = subjects.as_mut().map(Subjects::survey).unwrap_or_default();
            let known = reached.len();
            reached.extend(survey.milestones);
            if reached.len() > known || survey.is_partial {
                advanced = Instant::now();
            }
            if survey.unready != vigil.unready && !self.has_given_up(revision).await {
                vigil.unready = survey.unready;
                self.announce(&vigil.unready);
            }
            vigil.lapse = self.patience.lapse(start.elapsed(), advanced.elapsed());
            if let Some(lapse) = vigil.lapse {
                return lapse;
            }
        }
    }

    /// Once Helm undoes a failed revision, its objects no longer show what was wrong.
    async fn has_given_up(&self, revision: u64) -> bool {
        let is_over = |record: Record| !record.status().starts_with("pending") && record.status() != DEPLOYED;
        (self.inputs.flag("atomic") || self.inputs.flag("cleanupOnFail"))
            && self.history.revision(revision).await.is_ok_and(|record| record.is_none_or(is_over))
    }

    fn announce(&self, unready: &[String]) {
        let Some((first, rest)) = unready.split_first() else { return };
        let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
        self.reporter.waiting(self.values.secrets.hide(&format!("{first}{more} ({})", self.patience.terms())));
    }
}

pub(super) fn wait_flag(major: Major) -> &'static str {
    if major == Major::Three { "--wait" } else { "--wait=legacy" }
}

fn named(unready: &[String]) -> Vec<String> {
    let more = unready.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    unready.iter().take(MOST_NAMED).cloned().chain(more).collect()
}
