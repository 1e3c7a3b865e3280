//! The deletes at the end of a run: what the program no longer declares, and what has been replaced.

use std::collections::{HashMap, HashSet};

use purlin_model::{Diagnostic, OperationKind, ResourceState, Result, Status, Urn};

use crate::book::{Entry, needs};
use crate::doubt::Doubts;
use crate::recovery;
use crate::roster::{Ending, Roster};
use crate::run::Run;
use crate::scope::{self, Scope};
use crate::teardown::{self, Doomed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Undeclared,
    Everything,
}

pub(crate) async fn sweep(run: &Run, extent: Extent) -> Result<()> {
    recovery::look_last(run).await?;
    let (entries, pending) = {
        let book = run.book();
        (book.ordered(), book.pending())
    };
    let unsettled =
        pending.iter().map(|(_, operation)| operation).filter(|operation| operation.kind == OperationKind::Creating);
    let unsettled: Vec<_> = unsettled.map(|operation| &*operation.resource).collect();
    let doomed = {
        let roster = run.roster.lock();
        let known: Vec<_> = entries.iter().map(|entry| &entry.state.urn).chain(roster.urns()).collect();
        scope::ensure_known(run.scope.patterns().iter().chain(&run.options.replace), &known)?;
        let plan = Plan {
            entries: &entries,
            roster: &roster,
            scope: &run.scope,
            extent,
            spare_protected: run.options.exclude_protected,
        };
        let places = plan.deletions(&unsettled)?;
        let can_doubt = run.is_preview() && extent == Extent::Undeclared && !places.is_empty();
        let mut doubts = can_doubt.then(|| Doubts::new(&run.before_preview, &entries, &roster));
        let doomed = places.into_iter().map(|place| &entries[place]);
        doomed
            .map(|entry| Doomed::for_good(entry.clone(), doubts.as_mut().and_then(|all| all.about(&entry.state))))
            .collect()
    };
    teardown::teardown(run, doomed).await?;
    let left = unsettled.into_iter().filter(|_| extent == Extent::Everything && !run.scope.is_targeted());
    Diagnostic::fail_on(left.map(|state| recovery::unsettled(&state.urn)))
}

/// Works out the deletes. It changes nothing.
struct Plan<'a> {
    /// In the order that state has.
    entries: &'a [Entry],
    roster: &'a Roster,
    scope: &'a Scope,
    extent: Extent,
    spare_protected: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wish {
    Keep,
    /// Delete it unless something that stays needs it.
    Tidy,
    /// The user named it, so something that stays and needs it is an error.
    Delete,
}

impl Plan<'_> {
    /// The places of the entries to delete, in order.
    fn deletions(&self, unsettled: &[&ResourceState]) -> Result<Vec<usize>> {
        let named = named_entries(self.entries, self.scope);
        let mut wishes: Vec<_> =
            self.entries.iter().zip(named).map(|(entry, named)| self.wish(&entry.state, named)).collect();
        let mut places: HashMap<&Urn, Vec<usize>> = HashMap::new();
        self.entries
            .iter()
            .enumerate()
            .for_each(|(place, entry)| places.entry(&entry.state.urn).or_default().push(place));

        let mut problems = Vec::new();
        let staying = self.entries.iter().zip(&wishes).filter(|(_, wish)| **wish == Wish::Keep);
        let mut frontier: Vec<_> = staying.map(|(entry, _)| &*entry.state).chain(unsettled.iter().copied()).collect();
        while let Some(user) = frontier.pop() {
            for place in needs(user).filter_map(|urn| places.get(urn)).flat_map(|all| self.needed_among(user, all)) {
                let needed = &*self.entries[place].state;
                match std::mem::replace(&mut wishes[place], Wish::Keep) {
                    Wish::Keep => {}
                    Wish::Tidy => frontier.push(needed),
                    Wish::Delete => problems.push(stranded(needed, user)),
                }
            }
        }
        let doomed: Vec<_> = (0..wishes.len()).filter(|place| wishes[*place] != Wish::Keep).collect();
        let states = doomed.iter().map(|place| &*self.entries[*place].state);
        problems.extend(self.refuse_protected(states.filter(|state| state.protect && state.status == Status::Live)));
        Diagnostic::fail_on(problems).map(|()| doomed)
    }

    fn wish(&self, state: &ResourceState, named: bool) -> Wish {
        let is_declared = self.extent == Extent::Undeclared && self.roster.member(&state.urn).is_some();
        let named = named || self.roster.member(&state.urn).is_some_and(|member| member.named);
        match state.status {
            Status::Condemned if self.scope.includes(named) || state.is_provider() => Wish::Tidy,
            _ if is_declared || (self.spare_protected && state.protect) => Wish::Keep,
            _ if self.scope.includes(named) && self.scope.is_targeted() && !self.spare_protected => Wish::Delete,
            _ if self.scope.includes(named) => Wish::Tidy,
            _ if state.is_provider() && self.extent == Extent::Undeclared && self.scope.is_targeted() => Wish::Tidy,
            _ => Wish::Keep,
        }
    }

    /// Which entries of one URN `user` needs. One whose step failed may still be using an object that was replaced.
    fn needed_among(&self, user: &ResourceState, all: &[usize]) -> Vec<usize> {
        let state = |place: &usize| &*self.entries[*place].state;
        let has_current = all.iter().map(state).any(|other| other.status != Status::Condemned);
        let is_stale =
            user.status == Status::Condemned || self.roster.ending(&user.urn).is_some_and(Ending::is_failure);
        let is_carried = self.extent == Extent::Everything
            || self.roster.ending(&user.urn).is_none_or(|ending| ending == Ending::Carried);
        let needs = |other: &ResourceState| {
            let as_provider = user.provider.is_some() && other.as_provider_ref() == user.provider;
            let would_take_it_along = is_carried && user.deleted_with.as_ref() == Some(&other.urn);
            let meant = other.status != Status::Condemned || is_stale || would_take_it_along || !has_current;
            as_provider || (meant && user.references().any(|urn| *urn == other.urn))
        };
        all.iter().copied().filter(|place| needs(state(place))).collect()
    }

    fn refuse_protected<'a>(&self, protected: impl Iterator<Item = &'a ResourceState>) -> Option<Diagnostic> {
        let urns: Vec<_> = protected.map(|state| state.urn.as_str()).collect();
        let message = match urns.len() {
            0 => return None,
            1 => "cannot delete a protected resource, so nothing was deleted".to_owned(),
            count => format!("cannot delete {count} protected resources, so nothing was deleted"),
        };
        let alternative = match self.extent {
            Extent::Everything => "or pass `--exclude-protected` to delete the rest",
            Extent::Undeclared => "or declare the resource again",
        };
        let help = format!("lift the protection with `purlin state unprotect URN`, {alternative}");
        Some(Diagnostic::error(message).with_detail(urns.join("\n")).with_help(help))
    }
}

/// For each of `entries`, which are in state's order, whether the command line names it.
pub(crate) fn named_entries(entries: &[Entry], scope: &Scope) -> Vec<bool> {
    let mut named = HashSet::new();
    let each = entries.iter().map(|Entry { state, .. }| {
        let is_named = scope.names([&state.urn], || needs(state).any(|urn| named.contains(urn)));
        named.extend(is_named.then_some(&state.urn));
        is_named
    });
    each.collect()
}

fn stranded(target: &ResourceState, user: &ResourceState) -> Diagnostic {
    Diagnostic::error(format!("this resource cannot be deleted while {} depends on it", user.urn))
        .on(&target.urn)
        .with_help("target that resource too, or pass `--target-dependents`")
}
