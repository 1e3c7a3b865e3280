//! Creating an object, and what every write shares: sending it, and waiting for the result.

use std::time::Duration;

use purlin_model::{Created, Diagnostic, Mode, Object, Properties, Result, StepContext, WriteError};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::annotations::Annotations;
use super::record::{self, Record};
use super::site::{Apply, Force, Site};
use super::subject::{Role, Subject};
use super::{body, home};
use crate::cluster::{ApiError, Reply, Status};
use crate::readiness::{self, Goal, Unready, Wait};
use crate::secrets::redact;
use crate::target::Target;

/// How long something is waited for that a step running beside this one may be about to make.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// A webhook's server has to be pulled and started first.
const WEBHOOK_PATIENCE: Duration = Duration::from_secs(180);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub(super) const LONGER: &str = "to wait longer, set `customTimeouts` or the annotation `pulumi.com/timeoutSeconds`";

/// What an apply does if the object is there already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Existing {
    Change,
    Refuse,
}

/// One step on one object.
pub(super) struct Write<'a> {
    pub(super) target: &'a Target,
    pub(super) context: &'a StepContext,
    pub(super) subject: &'a Subject,
    pub(super) site: Site,
    pub(super) inputs: &'a Properties,
    pub(super) annotations: Annotations,
    pub(super) manager: String,
    /// The manager of the resource's last write.
    pub(super) former_manager: String,
    started: Instant,
}

impl<'a> Write<'a> {
    pub(super) fn new(
        target: &'a Target,
        context: &'a StepContext,
        subject: &'a Subject,
        site: Site,
        inputs: &'a Properties,
        prior: Option<&Object>,
    ) -> Self {
        let (annotations, fresh) = (Annotations::of(inputs), record::new_manager(&context.urn, subject.role, inputs));
        let former_manager = prior.map_or_else(|| fresh.clone(), |it| record::manager(&context.urn, subject.role, it));
        let is_renamed = prior.is_some_and(|it| Annotations::of(&it.inputs).field_manager != annotations.field_manager);
        let manager = if is_renamed { fresh } else { former_manager.clone() };
        Self { target, context, subject, site, inputs, annotations, manager, former_manager, started: Instant::now() }
    }

    pub(super) fn how(&self, mode: Mode) -> Apply<'_> {
        let force = match self.subject.role {
            _ if self.annotations.force || self.target.settings.patch_force => Force::Anyone,
            Role::Owner => Force::Tools(&self.former_manager),
            Role::Patch => Force::Former(&self.former_manager),
        };
        Apply { manager: &self.manager, force, mode }
    }

    pub(super) async fn create(&self) -> Result<Created, WriteError> {
        let body = self.site.body(self.subject, self.inputs);
        if let Some(live) = self.site.read().await.map_err(WriteError::Rejected)? {
            self.outlast(live).await?;
        }
        let existing = if is_exclusive(self.target, self.subject) { Existing::Refuse } else { Existing::Change };
        match self.send(&body, existing).await {
            Err(error) if existing == Existing::Refuse && error.code() == Some(409) => Err(WriteError::Rejected(
                Diagnostic::error(format!(
                    "{} has appeared meanwhile, and a create never takes an object over",
                    self.site.title()
                ))
                .with_help("choose another name, or give this resource the `import` option to manage the object"),
            )),
            sent => self.settle(sent.map_err(|error| self.failure(&error, "create"))?).await,
        }
    }

    /// Waits for an object that is being deleted to go. Any other is given back.
    pub(super) async fn outlast(&self, live: Json) -> Result<Option<Json>, WriteError> {
        if !is_terminating(&live) || self.subject.role == Role::Patch {
            return Ok(Some(live));
        }
        self.wait().until_gone(live).await.map(|()| None).map_err(|reason| {
            let problem = Diagnostic::error(format!("{} is still being deleted", self.site.title()));
            WriteError::Rejected(problem.with_detail(reason).with_help(LONGER))
        })
    }

    /// Applies, and again for a while if the server lacks something that the object needs.
    pub(super) async fn send(&self, body: &Json, existing: Existing) -> Result<Json, ApiError> {
        let (began, mut shown, mut pause) = (Instant::now(), None, RETRY_PAUSE);
        loop {
            let sent = match existing {
                Existing::Change => self.site.apply(body, self.how(Mode::Apply)).await,
                Existing::Refuse => self.site.apply_new(body, self.how(Mode::Apply)).await,
            };
            let error = match sent {
                Ok(reply) => return Ok(self.heed(reply)),
                Err(error) => error,
            };
            match error.status().and_then(prerequisite) {
                Some((what, patience)) if began.elapsed() < patience && Instant::now() < self.deadline() => {
                    if shown.replace(what) != Some(what) {
                        self.context.reporter.waiting(what);
                    }
                    sleep(pause).await;
                    pause = (pause * 2).min(RETRY_PAUSE * 8);
                }
                _ => return Err(error),
            }
        }
    }

    /// Passes on the server's warnings.
    pub(super) fn heed(&self, reply: Reply) -> Json {
        let is_muted =
            |text: &String| self.target.settings.suppress_deprecation_warnings && text.contains("deprecated");
        for warning in reply.warnings.into_iter().filter(|text| !is_muted(text)) {
            self.context.reporter.report(redact(Diagnostic::warning(warning), self.inputs));
        }
        reply.body
    }

    pub(super) async fn settle(&self, mut live: Json) -> Result<Created, WriteError> {
        let goal = match &self.annotations.wait_for {
            Some(expectations) => Goal::Expected(expectations.clone()),
            None if self.target.settings.await_all => Goal::Conventional,
            None => Goal::OfKind,
        };
        let outcome =
            if self.annotations.skip_await { Ok(()) } else { self.wait().until_ready(&mut live, &goal).await };
        let record = Record::new(self.manager.clone(), home::of(self.target, &self.site.cluster));
        let object =
            Created { id: self.site.id(), outputs: record.add_to(body::outputs(self.subject, self.inputs, live)) };
        let title = self.site.title();
        let error = match outcome {
            Ok(()) => return Ok(object),
            Err(Unready::Failed(reason)) => Diagnostic::error(format!("{title} has failed")).with_detail(reason),
            Err(Unready::TimedOut(reason)) => {
                Diagnostic::error(format!("{title} is not ready after {} s", self.limit().as_secs()))
                    .with_detail(reason)
                    .with_help(format!("{LONGER}; not to wait, set `pulumi.com/skipAwait` to \"true\""))
            }
        };
        Err(WriteError::Partial { object, error: redact(error, self.inputs) })
    }

    pub(super) fn limit(&self) -> Duration {
        let of_kind = || readiness::default_limit(self.subject.group(), &self.subject.kind);
        self.context.timeout.or(self.annotations.timeout).unwrap_or_else(of_kind)
    }

    fn deadline(&self) -> Instant {
        self.started + self.limit().min(Duration::from_secs(u32::MAX.into()))
    }

    pub(super) fn wait(&self) -> Wait<'_> {
        let Site { cluster, kind, .. } = &self.site;
        Wait { cluster, kind, reporter: &self.context.reporter, inputs: self.inputs, deadline: self.deadline() }
    }

    pub(super) fn failure(&self, error: &ApiError, verb: &str) -> WriteError {
        let problem = redact(self.site.refusal(error, verb), self.inputs);
        if error.changed_nothing() { WriteError::Rejected(problem) } else { WriteError::Uncertain(problem) }
    }
}

/// Whether a create must find nothing in its place.
pub(super) fn is_exclusive(target: &Target, subject: &Subject) -> bool {
    subject.role == Role::Owner && !target.settings.upsert
}

pub(super) fn is_terminating(live: &Json) -> bool {
    live["metadata"]["deletionTimestamp"].is_string()
}

/// What a refused object lacks, if that may be about to appear, and how long to wait for it.
pub(super) fn prerequisite(status: &Status) -> Option<(&'static str, Duration)> {
    match status.code {
        404 if status.lacks_namespace() => Some(("its namespace does not exist yet", PATIENCE)),
        404 => Some(("its kind is not served yet", PATIENCE)),
        403 if status.message.contains("error looking up service account") => {
            Some(("its service account does not exist yet", PATIENCE))
        }
        _ => status.lacks_webhook().then_some(("an admission webhook does not answer yet", WEBHOOK_PATIENCE)),
    }
}
