//! Updating an object whose fields others may have set too.

use purlin_model::{Created, Mode, Object, Segment, UpdateRequest, WriteError};
use serde_json::Value as Json;

use super::drift;
use super::site::{is_kubectl, is_pulumi};
use super::subject::Role;
use super::write::{Existing, Write};
use crate::cluster::ApiError;
use crate::manifest::items;

impl Write<'_> {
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
        let mut applied = self.send(&body, Existing::Change).await.map_err(failure)?;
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
            let shared = self.site.apply(&as_it_is, self.how(Mode::Apply)).await?.body;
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
        Json::Array(list) => {
            let chosen = |place: &usize| *first == Segment::Wildcard || *first == Segment::Index(*place);
            for (place, item) in list.iter_mut().enumerate().filter(|(place, _)| chosen(place)) {
                let namesake = items(source).find(|it| it["name"].is_string() && it["name"] == item["name"]);
                if let Some(found) = namesake.or(source.get(place).filter(|_| item["name"].is_null())) {
                    copy_at(rest, found, item);
                }
            }
        }
        _ => {}
    }
}
