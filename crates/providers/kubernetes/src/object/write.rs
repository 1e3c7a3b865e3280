//! Creating, updating and deleting an object, and waiting for the result.

use std::time::Duration;

use purlin_model::{Created, Diagnostic, Object, Properties, Result, Segment, StepContext, UpdateRequest, WriteError};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::annotations::Annotations;
use super::record::{self, Record};
use super::site::{Apply, Force, Site, is_kubectl, is_pulumi};
use super::subject::{Role, Subject};
use super::{body, drift, home};
use crate::cluster::{ApiError, Reply, Status, is_built_in};
use crate::manifest::items;
use crate::readiness::{self, Goal, Unready, Wait};
use crate::secrets::redact;
use crate::target::Target;

/// How long something is waited for that a step running beside this one may be about to make.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// A webhook's server has to be pulled and started first.
const WEBHOOK_PATIENCE: Duration = Duration::from_secs(180);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(250);

const LONGER: &str = "to wait longer, set `customTimeouts` or the annotation `pulumi.com/timeoutSeconds`";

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
    former_manager: String,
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

    pub(super) fn how(&self, dry_run: bool) -> Apply<'_> {
        let force = match self.subject.role {
            _ if self.annotations.force || self.target.settings.patch_force => Force::Anyone,
            Role::Owner => Force::Tools(&self.former_manager),
            Role::Patch => Force::Former(&self.former_manager),
        };
        Apply { manager: &self.manager, force, dry_run }
    }

    /// Whether a create must find nothing in its place.
    pub(super) fn is_exclusive(&self) -> bool {
        self.subject.role == Role::Owner && !self.target.settings.upsert
    }

    pub(super) async fn create(&self) -> Result<Created, WriteError> {
        let body = self.site.body(self.subject, self.inputs);
        if let Some(live) = self.site.read().await.map_err(WriteError::Rejected)? {
            self.outlast(live).await?;
        }
        match self.send(&body, self.is_exclusive()).await {
            Err(error) if self.is_exclusive() && error.code() == Some(409) => Err(WriteError::Rejected(
                Diagnostic::error(format!(
                    "{} has appeared meanwhile, and a create never takes an object over",
                    self.site.title()
                ))
                .with_help("choose another name, or give this resource the `import` option to manage the object"),
            )),
            sent => self.settle(sent.map_err(|error| self.failure(&error, "create"))?).await,
        }
    }

    pub(super) async fn update(&self, request: UpdateRequest<'_>) -> Result<Created, WriteError> {
        let mut live = self.site.read().await.map_err(WriteError::Rejected)?;
        if let Some(found) = live.take() {
            live = self.outlast(found).await?;
        }
        let failure = |error| self.failure(&error, "update");
        let body = self.update_body(request, live.as_ref());
        if let Some(live) = live.as_ref().filter(|_| self.subject.role == Role::Owner) {
            self.take_over(live, request.prior, &body).await.map_err(failure)?;
        }
        let mut applied = self.send(&body, false).await.map_err(failure)?;
        if self.manager != self.former_manager {
            let withdrawn = self.site.withdraw(&applied, &self.former_manager).await;
            applied = withdrawn.map_err(|error| WriteError::Uncertain(failure(error).into_diagnostic()))?.body;
        }
        self.settle(applied).await
    }

    /// An ignored field is sent as it is now, so that the update neither undoes another's change nor conflicts with it.
    pub(super) fn update_body(&self, request: UpdateRequest<'_>, live: Option<&Json>) -> Json {
        let mut body = self.site.body(self.subject, self.inputs);
        let Some(live) = live.filter(|_| !request.ignore_changes.is_empty()) else { return body };
        let current = self.site.body(self.subject, &drift::refreshed(self.subject, self.inputs, live, ""));
        for path in request.ignore_changes {
            let mut segments = path.segments().to_vec();
            if self.subject.is_secret() && path.root_key() == Some("stringData") {
                segments[0] = Segment::Key("data".into());
            }
            copy_at(&segments, &current, &mut body);
        }
        body
    }

    /// Becomes the only manager of the declared fields that kubectl or Pulumi set, or else removing one from the program
    /// would leave it in the object. Once purlin manages an object, a Pulumi manager on it is some other stack's patch.
    /// It also claims a default that `body` has to remove.
    async fn take_over(&self, live: &Json, prior: &Object, body: &Json) -> Result<(), ApiError> {
        let is_first = drift::entry_of(live, &self.former_manager).is_none();
        let is_superseded = |entry: &Json| {
            let manager = entry["manager"].as_str().filter(|manager| *manager != self.manager).unwrap_or_default();
            entry["subresource"].is_null() && (is_kubectl(manager) || (is_first && is_pulumi(manager)))
        };
        let strategy = self.outgrown_strategy(live, body);
        if strategy.is_none() && !items(&live["metadata"]["managedFields"]).any(is_superseded) {
            return Ok(());
        }
        let mut as_it_is =
            self.site.body(self.subject, &drift::refreshed(self.subject, &prior.inputs, live, &self.manager));
        if let Some((key, spec)) = strategy.zip(as_it_is.get_mut("spec").and_then(Json::as_object_mut)) {
            spec.insert(key.into(), live["spec"][key].clone());
        }
        let mut attempts = 1..5;
        loop {
            let shared = self.site.apply(&as_it_is, self.how(false)).await?.body;
            match self.site.forget_managers(&shared, is_superseded).await {
                Err(error) if error.code() == Some(409) && attempts.next().is_some() => {}
                done => return done,
            }
        }
    }

    /// The field of a workload's strategy, if `body` turns from rolling updates to another. The server refuses that while
    /// the defaults of the old one remain, and an apply removes only what its manager has set.
    pub(super) fn outgrown_strategy(&self, live: &Json, body: &Json) -> Option<&'static str> {
        let is_outgrown = |key: &&str| {
            let is_other = body["spec"][key]["type"].as_str().is_some_and(|name| name != "RollingUpdate");
            is_other && live["spec"][key]["type"] == "RollingUpdate"
        };
        ["strategy", "updateStrategy"].into_iter().filter(|_| self.subject.is_workload()).find(is_outgrown)
    }

    /// Waits for an object that is being deleted to go. Any other is given back.
    async fn outlast(&self, live: Json) -> Result<Option<Json>, WriteError> {
        if !is_terminating(&live) || self.subject.role == Role::Patch {
            return Ok(Some(live));
        }
        self.wait().until_gone(live).await.map(|()| None).map_err(|reason| {
            let problem = Diagnostic::error(format!("{} is still being deleted", self.site.title()));
            WriteError::Rejected(problem.with_detail(reason).with_help(LONGER))
        })
    }

    /// Applies, and again for a while if the server lacks something that the object needs.
    async fn send(&self, body: &Json, is_new: bool) -> Result<Json, ApiError> {
        let (began, mut shown, mut pause) = (Instant::now(), None, RETRY_PAUSE);
        loop {
            let how = self.how(false);
            let error =
                match if is_new { self.site.apply_new(body, how).await } else { self.site.apply(body, how).await } {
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

    async fn settle(&self, mut live: Json) -> Result<Created, WriteError> {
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

    pub(super) async fn delete(&self) -> Result<(), WriteError> {
        if self.subject.role == Role::Patch {
            return self.unpatch().await;
        }
        // Waiting for the garbage collector is only worth it for a kind whose objects may own others.
        let may_own = self.subject.is_workload() || !is_built_in(self.subject.group());
        let policy = self.annotations.propagation.unwrap_or(if may_own { "Foreground" } else { "Background" });
        let deleted = self.site.cluster.delete(&format!("{}?propagationPolicy={policy}", self.site.path())).await;
        let remaining = deleted.map_err(|error| self.failure(&error, "delete"))?.filter(is_terminating);
        let is_slow = self.subject.is_workload() || self.subject.group_kind() == ("", "Namespace");
        let Some(live) = remaining.filter(|_| !(self.annotations.skip_await && is_slow)) else { return Ok(()) };
        self.wait().until_gone(live).await.map_err(|reason| {
            let message = format!("{} is still there {} s after its delete", self.site.title(), self.limit().as_secs());
            WriteError::Uncertain(Diagnostic::error(message).with_detail(reason).with_help(LONGER))
        })
    }

    async fn unpatch(&self) -> Result<(), WriteError> {
        let Some(live) = self.site.read().await.map_err(WriteError::Rejected)? else { return Ok(()) };
        match self.site.withdraw(&live, &self.manager).await {
            Err(error) if error.code() == Some(422) => Err(WriteError::Rejected(
                redact(self.site.refusal(&error, "take the patch off"), self.inputs).with_help(
                    "only this patch sets a field that the object needs: have its owner set it again, or give the \
                     patch `retainOnDelete`",
                ),
            )),
            Err(error) if !matches!(self.site.read().await, Ok(None)) => {
                Err(self.failure(&error, "take the patch off"))
            }
            _ => Ok(()),
        }
    }

    fn limit(&self) -> Duration {
        let of_kind = || readiness::default_limit(self.subject.group(), &self.subject.kind);
        self.context.timeout.or(self.annotations.timeout).unwrap_or_else(of_kind)
    }

    fn deadline(&self) -> Instant {
        self.started + self.limit().min(Duration::from_secs(u32::MAX.into()))
    }

    fn wait(&self) -> Wait<'_> {
        let Site { cluster, kind, .. } = &self.site;
        Wait { cluster, kind, reporter: &self.context.reporter, inputs: self.inputs, deadline: self.deadline() }
    }

    pub(super) fn failure(&self, error: &ApiError, verb: &str) -> WriteError {
        let problem = redact(self.site.refusal(error, verb), self.inputs);
        if error.changed_nothing() { WriteError::Rejected(problem) } else { WriteError::Uncertain(problem) }
    }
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

/// Gives `target` the value that `source` has at a path, or none if it has none.
fn copy_at(path: &[Segment], source: &Json, target: &mut Json) {
    let Some((first, rest)) = path.split_first() else { return target.clone_from(source) };
    match target {
        Json::Object(fields) => fields.retain(|key, field| {
            if *first == Segment::Wildcard || matches!(first, Segment::Key(name) if name == key) {
                copy_at(rest, &source[key], field);
            }
            !field.is_null()
        }),
        Json::Array(items) => {
            let chosen = |place: &usize| *first == Segment::Wildcard || *first == Segment::Index(*place);
            for (place, item) in items.iter_mut().enumerate().filter(|(place, _)| chosen(place)) {
                let namesake = source
                    .as_array()
                    .into_iter()
                    .flatten()
                    .find(|it| it["name"].is_string() && it["name"] == item["name"]);
                if let Some(found) = namesake.or(source.get(place).filter(|_| item["name"].is_null())) {
                    copy_at(rest, found, item);
                }
            }
        }
        _ => {}
    }
}
