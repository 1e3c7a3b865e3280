//! Delete-before-replace: finding what cannot outlive an object, and deleting it all ahead of the new one.

use std::collections::{BTreeSet, HashSet};

use purlin_model::{
    Diagnostic, ProviderRef, ReplaceCause, ReplaceOrder, Replacement, ResourceKind, ResourceState, Result, Status, Urn,
    Value,
};
use tokio::sync::OwnedMutexGuard;

use crate::backing::Backing;
use crate::book::Entry;
use crate::roster::Ending;
use crate::run::Run;
use crate::teardown::{self, Doomed};
use crate::{decide, ignore};

/// Deletes `root`'s object, after the objects that its replacement would force to be replaced. The caller holds
/// `root`'s turn.
pub(crate) async fn make_way(run: &Run, root: Entry, replacement: Replacement) -> Result<()> {
    if root.state.kind != ResourceKind::Managed {
        return Ok(());
    }
    let (going, urns, providers, frontier, turns) = Default::default();
    let mut search = Search { run, going, urns, providers, frontier, turns };
    search.add(root, replacement);
    search.finish().await?;

    // A provider has no object. Its entry stays for as long as anything names it.
    let doomed: Vec<_> = search.going.into_iter().filter(|(entry, _)| !entry.state.is_provider()).collect();
    run.roster.lock().vacated.extend(doomed.iter().map(|(entry, why)| (entry.slot, why.clone())));
    let doomed = doomed.into_iter().map(|(entry, why)| Doomed::ahead_of_replacement(entry, why));
    teardown::teardown(run, doomed.collect()).await
}

struct Search<'a> {
    run: &'a Run,
    /// In order of rank.
    going: Vec<(Entry, Replacement)>,
    /// The names by which other entries refer to those that are going.
    urns: HashSet<Urn>,
    providers: HashSet<ProviderRef>,
    frontier: BTreeSet<(usize, purlin_model::Slot)>,
    /// Held until the deletes are done, so that no resource is updated and deleted at once.
    turns: Vec<OwnedMutexGuard<()>>,
}

impl Search<'_> {
    fn add(&mut self, entry: Entry, why: Replacement) {
        let roster = self.run.roster.lock();
        let book = self.run.book();
        let referrers = book.referrers(&entry.state.urn).map(|user| (roster.rank(user.slot), user.slot));
        self.frontier.extend(referrers.filter(|(rank, _)| *rank > roster.rank(entry.slot)));
        self.urns.insert(entry.state.urn.clone());
        self.providers.extend(entry.state.as_provider_ref());
        self.going.push((entry, why));
    }

    async fn finish(&mut self) -> Result<()> {
        while let Some((_, slot)) = self.frontier.pop_first() {
            let turn = self.run.roster.lock().turn(slot);
            let turn = turn.lock_owned().await;
            self.run.ensure_running()?;
            let Some(entry) = self.run.book().get(slot) else { continue };
            let ending = self.run.roster.lock().ending(&entry.state.urn).filter(|_| entry.state.status == Status::Live);
            if ending.is_some_and(|ending| !ending.is_failure() && ending != Ending::Carried) {
                continue;
            }
            if let Some(cause) = self.cause(&entry.state).await.map_err(|error| error.on(&entry.state.urn))? {
                self.ensure_expendable(&entry.state, ending)?;
                self.turns.push(turn);
                self.add(entry, Replacement { order: ReplaceOrder::DeleteFirst, causes: vec![cause] });
            }
        }
        Ok(())
    }

    fn is_going(&self, urn: &Urn) -> bool {
        self.urns.contains(urn)
    }

    /// Why `state`'s object has to go as well, if it has to. A bare `dependsOn` is no reason.
    async fn cause(&self, state: &ResourceState) -> Result<Option<ReplaceCause>> {
        if state.kind != ResourceKind::Managed || state.status == Status::PendingReplacement {
            return Ok(None);
        }
        if state.provider.as_ref().is_some_and(|provider| self.providers.contains(provider)) {
            return Ok(Some(ReplaceCause::Provider));
        }
        if let Some(leader) = state.deleted_with.iter().chain(&state.replace_with).find(|urn| self.is_going(urn)) {
            return Ok(Some(ReplaceCause::Follows(leader.clone())));
        }

        let upstream = |key: &str| -> Vec<Urn> {
            state
                .property_dependencies
                .get(key)
                .into_iter()
                .flatten()
                .filter(|urn| self.is_going(urn))
                .cloned()
                .collect()
        };
        let mut blinded = state.clone();
        let affected = blinded.inputs.iter_mut().filter(|(key, _)| !upstream(key).is_empty());
        if affected.map(|(_, value)| *value = Value::Unknown).count() == 0 {
            return Ok(None);
        }
        ignore::restore(&state.ignore_changes, &state.inputs, &mut blinded.inputs);
        let mut changes = Backing::of(self.run, state).await?.diff(self.run, state, &blinded).await?.changes;
        decide::apply_replace_on_changes(state, &blinded, &mut changes);
        Ok(changes.into_iter().find(|change| change.replaces).map(|change| {
            let upstream = change.path.root_key().map(upstream).unwrap_or_default();
            ReplaceCause::Property { path: change.path, upstream }
        }))
    }

    /// An object is deleted ahead of its replacement only if this run could go on to make that replacement.
    fn ensure_expendable(&self, state: &ResourceState, ending: Option<Ending>) -> Result<()> {
        let scope = &self.run.scope;
        let is_in_scope = state.is_provider() || scope.includes(scope.names([&state.urn], || scope.is_targeted()));
        let (problem, help) = match ending {
            _ if state.status == Status::Condemned => return Ok(()),
            _ if state.protect => ("is protected", "lift its protection, or undo the change"),
            Some(Ending::Failed | Ending::Skipped) => ("has failed in this run", "fix that resource first"),
            _ if ending == Some(Ending::Carried) || !is_in_scope => {
                ("is left out of this run", "include that resource too")
            }
            _ => return Ok(()),
        };
        let message = format!("replacing this resource means deleting {} first, which {problem}", state.urn);
        Err(Diagnostic::error(message).with_help(help))
    }
}
