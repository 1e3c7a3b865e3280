//! Deciding where each incoming entry goes.

use serde_json::Value as Json;

use super::config::{Kubeconfig, Section, reference, set_reference};

/// What to do when the user has another entry of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conflict {
    Rename,
    Overwrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Added,
    Replaced,
    Present,
}

/// What became of one incoming entry.
#[derive(Debug)]
pub(super) struct Placement {
    pub(super) section: Section,
    /// The name that it came with.
    pub(super) wanted: String,
    pub(super) name: String,
    pub(super) outcome: Outcome,
}

pub(super) struct Merged {
    pub(super) placements: Vec<Placement>,
    /// What the incoming current context is called now.
    pub(super) context: Option<String>,
}

/// Merges `incoming` into the user's files. The first of them takes new entries, and the first to have a name defines it.
pub(super) fn merge(files: &mut [Kubeconfig], incoming: &Kubeconfig, conflict: Conflict) -> Merged {
    let mut placements = Vec::new();
    for section in Section::ALL {
        for (wanted, entry) in incoming.entries(section) {
            let mut entry = entry.clone();
            for target in Section::REFERRED_TO {
                if let Some(name) = reference(&entry, target).and_then(|old| new_name(&placements, target, old)) {
                    set_reference(&mut entry, target, name);
                }
            }
            let body = essence(&entry.to_json()[section.body_key()]);
            let others = (2..).map(|number| format!("{wanted}-{number}"));
            let mut names = std::iter::once(wanted.to_owned())
                .chain(others.filter(|name: &String| incoming.find(section, name).is_none()));
            let settle = |name: String| {
                let found = files.iter().enumerate().find_map(|(file, own)| Some((file, own.find(section, &name)?)));
                match found {
                    None => Some((0, name, Outcome::Added)),
                    Some((file, own)) if is_same(section, &own.to_json()[section.body_key()], &body) => {
                        Some((file, name, Outcome::Present))
                    }
                    Some((file, _)) => (conflict == Conflict::Overwrite).then_some((file, name, Outcome::Replaced)),
                }
            };
            let Some((file, name, outcome)) = names.find_map(settle) else { continue };
            if let Some(file) = files.get_mut(file).filter(|_| outcome != Outcome::Present) {
                file.put(section, &name, entry);
            }
            placements.push(Placement { section, wanted: wanted.to_owned(), name, outcome });
        }
    }
    let context = incoming.main_context().and_then(|(name, _)| new_name(&placements, Section::Contexts, name));
    Merged { context: context.map(str::to_owned), placements }
}

fn new_name<'a>(placements: &'a [Placement], section: Section, old: &str) -> Option<&'a str> {
    let placement = placements.iter().find(|placement| placement.section == section && placement.wanted == old);
    placement.map(|placement| placement.name.as_str())
}

/// A context is still the same one after the user has chosen a namespace for it.
fn is_same(section: Section, own: &Json, incoming: &Json) -> bool {
    let own = essence(own);
    match section {
        Section::Contexts if incoming.get("namespace").is_none() => {
            Section::REFERRED_TO.iter().all(|target| own[target.body_key()] == incoming[target.body_key()])
        }
        _ => own == *incoming,
    }
}

/// An entry's body without the defaults that kubectl adds and drops whenever it rewrites a file.
fn essence(body: &Json) -> Json {
    let says_nothing = |key: &str, value: &Json| match value {
        Json::Null | Json::Bool(false) => true,
        Json::String(text) => text.is_empty() || (key == "interactiveMode" && text == "IfAvailable"),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        Json::Bool(true) | Json::Number(_) => false,
    };
    match body {
        Json::Null => Json::Object(serde_json::Map::new()),
        Json::Object(fields) => {
            let meaningful = fields.iter().filter(|(key, value)| !says_nothing(key, value));
            meaningful.map(|(key, value)| (key.clone(), essence(value))).collect()
        }
        other => other.clone(),
    }
}
