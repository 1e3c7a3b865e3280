//! Objects of any kind, and patches to them.

mod annotations;
mod body;
mod changes;
mod check;
mod delete;
mod drift;
pub(crate) mod home;
mod placing;
mod plan;
mod quantity;
mod record;
mod site;
mod subject;
#[cfg(test)]
mod tests;
mod update;
mod write;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use purlin_model::{
    CheckRequest, Created, Diagnostic, Diff, Mode, Object, Properties, Provider, ReadPurpose, Reservation, Result,
    Severity, StepContext, UpdateRequest, Urn, WriteError,
};

use self::annotations::Annotations;
pub(crate) use self::annotations::{SKIP_AWAIT, switch_on};
use self::placing::served;
use self::record::Record;
use self::subject::{Role, Subject};
pub(crate) use self::subject::{metadata, object_at};
use self::write::{Write, is_exclusive, is_terminating};
use crate::cluster::is_namespaced;
use crate::manifest::join_id;
use crate::target::Target;

pub(crate) struct Objects {
    target: Arc<Target>,
    /// The groups whose definitions this preview would change, so that the cluster cannot judge their objects yet.
    redefined: Mutex<HashSet<String>>,
}

impl Objects {
    pub(crate) fn new(target: Arc<Target>) -> Self {
        Self { target, redefined: Mutex::default() }
    }
}

#[async_trait]
impl Provider for Objects {
    async fn check(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        let subject = Subject::of(&context.urn, request.inputs)?;
        let (errors, warnings): (Vec<_>, Vec<_>) =
            Annotations::of(request.inputs).remarks.into_iter().partition(|it| it.severity == Severity::Error);
        warnings.into_iter().for_each(|warning| context.reporter.report(warning));
        Diagnostic::fail_on(errors)?;

        let mut namespaced = is_namespaced(subject.group(), &subject.kind);
        let namespace = self.target.default_namespace().await;
        let complete = |namespaced: Option<bool>| {
            check::complete(&context.urn, &subject, &request, (namespaced == Some(true)).then(|| namespace.clone()))
        };
        let offline = complete(namespaced)?;
        // A new object is held against the cluster here, ahead of any delete that makes way for it.
        if request.prior.is_some() && namespaced.is_some() {
            return Ok(offline);
        }
        if let Some(cluster) = self.target.cluster_for(Mode::Preview).await? {
            namespaced = served(&cluster, &subject).await?.map(|kind| kind.namespaced);
        }
        complete(namespaced)
    }

    async fn diff(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Diff> {
        let (subject, target) = (Subject::of(&context.urn, request.inputs)?, &self.target);
        home::ensure_unless_reconfigured(target, request.prior).await?;
        let namespace = target.default_namespace().await;
        Ok(changes::between(&subject, request.prior, request.inputs, &namespace, &target.settings))
    }

    async fn plan_create(&self, context: &StepContext, inputs: &Properties) -> Result<Properties> {
        let subject = Subject::of(&context.urn, inputs)?;
        let rehearsed = match self.site_to_try(&subject, inputs).await? {
            Some(site) => Write::new(&self.target, context, &subject, site, inputs, None).rehearse_create().await?,
            None => None,
        };
        Ok(plan::of_create(&subject, inputs, rehearsed))
    }

    async fn plan_update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties> {
        let UpdateRequest { prior, inputs, .. } = request;
        let subject = Subject::of(&context.urn, inputs)?;
        let rehearsed = match self.site_to_try(&subject, inputs).await? {
            Some(site) => {
                home::ensure(&self.target, &site.cluster, prior)?;
                Write::new(&self.target, context, &subject, site, inputs, Some(prior)).rehearse_update(request).await?
            }
            None => None,
        };
        Ok(plan::of_update(&subject, prior, inputs, rehearsed))
    }

    async fn reserve(&self, context: &StepContext, inputs: &Properties) -> Result<Reservation> {
        let subject = Subject::of(&context.urn, inputs)?;
        let site = match context.mode {
            Mode::Apply => Some(self.site_to_write(context, &subject, inputs).await?),
            Mode::Preview => self.site_to_try(&subject, inputs).await?,
        };
        let Some(site) = site else { return Ok(Reservation::Untraceable) };
        if is_exclusive(&self.target, &subject) && site.read().await?.is_some_and(|live| !is_terminating(&live)) {
            return Ok(Reservation::Taken { id: site.id() });
        }
        Ok(Reservation::Free { locator: home::locator(&self.target, &site.cluster, &site.id()) })
    }

    async fn create(&self, context: &StepContext, inputs: &Properties, _: Option<&str>) -> Result<Created, WriteError> {
        let subject = Subject::of(&context.urn, inputs).map_err(WriteError::Rejected)?;
        let site = self.site_to_write(context, &subject, inputs).await.map_err(WriteError::Rejected)?;
        Write::new(&self.target, context, &subject, site, inputs, None).create().await
    }

    /// An object of that name is the one only if purlin has applied to it: another may have taken the name since.
    async fn locate(&self, context: &StepContext, inputs: &Properties, locator: &str) -> Result<Option<Created>> {
        let subject = Subject::of(&context.urn, inputs)?;
        let intended = home::intended(locator);
        let Some(cluster) = home::cluster_of(&self.target, context, &intended).await? else { return Ok(None) };
        let Some(site) = self.site_of(cluster, &subject, &intended.id).await? else { return Ok(None) };
        let manager = record::new_manager(&context.urn, subject.role, inputs);
        let is_ours = |live: &serde_json::Value| {
            let is_signed = drift::entry_of(live, &manager).is_some() || body::is_bare(&site.body(&subject, inputs));
            is_signed && !is_terminating(live)
        };
        let Some(live) = site.read().await?.filter(is_ours) else { return Ok(None) };
        let record = Record::new(manager, home::of(&self.target, &site.cluster));
        Ok(Some(Created { id: site.id(), outputs: record.add_to(body::outputs(&subject, inputs, live)) }))
    }

    async fn read(&self, context: &StepContext, known: &Object, purpose: ReadPurpose) -> Result<Option<Object>> {
        let subject = Subject::of(&context.urn, &known.inputs)?;
        let cluster = match purpose {
            ReadPurpose::Refresh => home::cluster_of(&self.target, context, known).await?,
            ReadPurpose::Import | ReadPurpose::Lookup => Some(self.target.cluster().await?),
        };
        let Some(cluster) = cluster else { return Ok(None) };
        let Some(site) = self.site_of(cluster, &subject, &known.id).await? else { return Ok(None) };
        let Some(live) = site.read().await? else { return Ok(None) };
        let manager = record::manager(&context.urn, subject.role, known);
        let inputs = match purpose {
            ReadPurpose::Refresh => drift::refreshed(&subject, &known.inputs, &live, &manager),
            ReadPurpose::Import => drift::imported(&subject, &known.inputs, &live),
            ReadPurpose::Lookup => known.inputs.clone(),
        };
        let record = Record::new(manager, home::of(&self.target, &site.cluster));
        Ok(Some(Object { id: site.id(), outputs: record.add_to(body::outputs(&subject, &inputs, live)), inputs }))
    }

    async fn update(&self, context: &StepContext, request: UpdateRequest<'_>) -> Result<Properties, WriteError> {
        let UpdateRequest { prior, inputs, .. } = request;
        let subject = Subject::of(&context.urn, inputs).map_err(WriteError::Rejected)?;
        let site = self.site_to_write(context, &subject, inputs).await.map_err(WriteError::Rejected)?;
        home::ensure(&self.target, &site.cluster, prior).map_err(WriteError::Rejected)?;
        let write = Write::new(&self.target, context, &subject, site, inputs, Some(prior));
        write.update(request).await.map(|object| object.outputs)
    }

    async fn delete(&self, context: &StepContext, object: &Object) -> Result<(), WriteError> {
        let subject = Subject::of(&context.urn, &object.inputs).map_err(WriteError::Rejected)?;
        let Some(cluster) = home::cluster_of(&self.target, context, object).await.map_err(WriteError::Rejected)? else {
            return Ok(());
        };
        match self.site_of(cluster, &subject, &object.id).await.map_err(WriteError::Rejected)? {
            Some(site) => {
                Write::new(&self.target, context, &subject, site, &object.inputs, Some(object)).delete().await
            }
            None => Ok(()),
        }
    }

    fn object_key(&self, urn: &Urn, object: &Object) -> Option<String> {
        let subject = Subject::of(urn, &object.inputs).ok()?;
        let key = self.target.object_key(subject.group(), &subject.kind, home::id_in(&object.id));
        Some(match subject.role {
            Role::Owner => key,
            Role::Patch => format!("{key} {}", record::manager(urn, subject.role, object)),
        })
    }

    fn contents_prefix(&self, urn: &Urn, object: &Object) -> Option<String> {
        let subject = Subject::of(urn, &object.inputs).ok()?;
        (subject.group_kind() == ("", "Namespace") && subject.role == Role::Owner)
            .then(|| join_id(Some(&object.id), ""))
    }
}
