//! Which deletes a preview cannot be sure of. Nothing here changes anything.
//!
//! A program can declare a resource in a callback on another's output, which a preview does not run if that output is
//! unknown. The callback gets a plain value, so state may record no dependency, and only the value shows the link.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use purlin_model::{Doubt, ResourceState, Status, Urn, Value};

use crate::book::Entry;
use crate::roster::{Ending, Roster};

/// A shorter output, or one with no digit, is as likely to be a word that many resources use.
const SHORTEST_TRACE: usize = 7;

/// The doubts of one preview, for resources that it is asked about in state's order.
pub(crate) struct Doubts<'a> {
    roster: &'a Roster,
    /// The values that were known before the run and are not in the preview, and whose they were.
    traces: HashMap<&'a str, &'a Urn>,
    /// What each doubted resource hangs on.
    doubted: HashMap<&'a Urn, &'a Urn>,
}

impl<'a> Doubts<'a> {
    pub(crate) fn new(before: &'a [Arc<ResourceState>], planned: &'a [Entry], roster: &'a Roster) -> Self {
        let changing = |state: &&ResourceState| state.status == Status::Live && is_unknown(roster, &state.urn);
        let planned = planned.iter().map(|entry| &*entry.state).filter(changing);
        let known: HashSet<_> = planned.flat_map(|state| traces(state).map(|trace| (trace, &state.urn))).collect();
        let before = before.iter().map(|state| &**state).filter(changing);
        let lost = before.flat_map(|state| traces(state).map(|trace| (trace, &state.urn)));
        Self { roster, traces: lost.filter(|trace| !known.contains(trace)).collect(), doubted: HashMap::new() }
    }

    /// Why a resource that the program did not declare may yet be declared in the update.
    pub(crate) fn about(&mut self, state: &'a ResourceState) -> Option<Doubt> {
        if state.status != Status::Live {
            return None;
        }
        let recorded = state.references().find(|urn| is_unknown(self.roster, urn));
        let inherited = || state.references().find_map(|urn| self.doubted.get(urn).copied());
        let traced = || {
            let words = |text: &'a str| text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).chain([text]);
            strings(state.inputs.values()).into_iter().flat_map(words).find_map(|word| self.traces.get(word).copied())
        };
        let unknown = recorded.or_else(inherited).or_else(traced)?;
        self.doubted.insert(&state.urn, unknown);
        Some(Doubt::Undeclared { unknown: unknown.clone() })
    }
}

fn is_unknown(roster: &Roster, urn: &Urn) -> bool {
    !urn.is_root_stack() && roster.ending(urn).is_some_and(Ending::changes_outputs)
}

/// The values by which another resource can be seen to use this one: its id, its name and what the cloud chose for it.
fn traces(state: &ResourceState) -> impl Iterator<Item = &str> {
    let given: HashSet<_> = strings(state.inputs.values()).into_iter().collect();
    let is_chosen =
        move |text: &&str| text.len() >= SHORTEST_TRACE && text.contains(char::is_numeric) && !given.contains(text);
    let name = state.outputs.get("name").or_else(|| state.outputs.get("metadata")?.get("name")).and_then(Value::as_str);
    let own = state.id.as_deref().into_iter().chain(name).filter(|text| !text.is_empty());
    own.chain(strings(state.outputs.values()).into_iter().filter(is_chosen))
}

fn strings<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<&'a str> {
    let mut found = Vec::new();
    values.for_each(|value| value.walk(&mut |part| found.extend(part.as_str())));
    found
}
