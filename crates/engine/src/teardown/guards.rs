//! Keeping a delete from taking an object that is to stay: the same one under another name, or one inside it.

use std::collections::HashMap;

use purlin_model::{Diagnostic, ResourceKind, ResourceState, Result, Slot, Spared, Status};

use super::{Doomed, Fate};
use crate::book::Entry;
use crate::run::Run;

/// Another entry that stands for the same cloud object and outlasts this one: it stays, or it is deleted later.
pub(super) async fn claimant(run: &Run, one: &Doomed, going: &HashMap<Slot, usize>) -> Result<Option<Entry>> {
    let (package, id) = (one.state.urn.package(), one.state.id.as_deref().unwrap_or_default());
    let claims = |other: &Entry| {
        let owns = other.state.kind == ResourceKind::Managed;
        match going.get(&other.slot) {
            Some(place) => owns && Some(place) < going.get(&one.slot),
            // One that only reads the object will read its replacement.
            None => other.state.status == Status::Live && (owns || one.fate == Fate::Remove),
        }
    };
    if run.book().holders(package, id).nth(1).is_none() {
        return Ok(None);
    }
    let Some(key) = object_key(run, &one.state).await? else { return Ok(None) };
    let rivals: Vec<_> = run.book().holders(package, id).filter(claims).collect();
    for rival in rivals {
        if object_key(run, &rival.state).await?.as_ref() == Some(&key) {
            return Ok(Some(rival));
        }
    }
    Ok(None)
}

/// Refuses to delete an object that has inside it another which is to stay, whether or not the program relates them.
pub(super) async fn guard_contents(run: &Run, doomed: &[Doomed], going: &HashMap<Slot, usize>) -> Result<()> {
    let mut problems = Vec::new();
    for outer in
        doomed.iter().filter(|one| one.has_object() && matches!(one.step.spared, None | Some(Spared::DeletedWith(_))))
    {
        let (mut staying, mut retained) = (Vec::new(), Vec::new());
        for inner in contents(run, &outer.state).await? {
            match going.get(&inner.slot) {
                None => staying.push(inner.state.urn.to_string()),
                Some(_) if inner.state.retain_on_delete => retained.push(inner.state.urn.to_string()),
                Some(_) => {}
            }
        }
        if !retained.is_empty() {
            let warning =
                Diagnostic::warning("deleting this also deletes what lies inside it, despite `retainOnDelete`");
            run.events.report(warning.on(&outer.state.urn).with_detail(retained.join("\n")));
        }
        if !staying.is_empty() {
            let refusal =
                Diagnostic::error("deleting this would also delete resources that lie inside it and are to stay");
            let help = "keep it, or have those follow it: take its name from its outputs, and include them in the run";
            problems.push(refusal.on(&outer.state.urn).with_detail(staying.join("\n")).with_help(help));
        }
    }
    Diagnostic::fail_on(problems)
}

/// The stack's live objects that the delete of this one would take along.
async fn contents(run: &Run, outer: &ResourceState) -> Result<Vec<Entry>> {
    let is_owned = |inner: &Entry| {
        let ResourceState { urn, kind, status, .. } = &*inner.state;
        *kind == ResourceKind::Managed && *status == Status::Live && urn.package() == outer.urn.package()
    };
    if !run.book().under(outer.id.as_deref().unwrap_or_default()).iter().any(is_owned) {
        return Ok(Vec::new());
    }
    let Some(provider) = run.provider_of(outer).await? else { return Ok(Vec::new()) };
    let Some(prefix) = provider.contents_prefix(&outer.urn, &outer.object()) else { return Ok(Vec::new()) };
    let (candidates, mut inside) = (run.book().under(&prefix), Vec::new());
    // Ids may repeat from one provider to the next, as they do in two Kubernetes clusters.
    for inner in candidates.into_iter().filter(is_owned) {
        let seen_from_outer = || provider.object_key(&inner.state.urn, &inner.state.object());
        if inner.state.provider == outer.provider || object_key(run, &inner.state).await? == seen_from_outer() {
            inside.push(inner);
        }
    }
    Ok(inside)
}

pub(crate) async fn object_key(run: &Run, state: &ResourceState) -> Result<Option<String>> {
    Ok(run.provider_of(state).await?.and_then(|provider| provider.object_key(&state.urn, &state.object())))
}
