//! Rules that refuse at preview what a cloud would refuse, or hang on, much later. Nothing here does I/O.
//!
//! An error needs proof and a suspicion is a warning. A rule says nothing about a value that is unknown.

mod azure;
mod ignored;
mod node;
mod rule;
#[cfg(test)]
mod testing;

use std::collections::HashMap;
use std::sync::Arc;

use purlin_model::{Diagnostic, ResourceState, Result, Urn};

pub use crate::ignored::Ignored;
pub use crate::rule::Rule;

/// Every rule.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    azure::RULES.iter()
}

/// The rule with this id, or an error that suggests one.
pub fn rule(id: &str) -> Result<&'static Rule> {
    rules().find(|rule| rule.id == id).ok_or_else(|| {
        let help = match purlin_model::nearest(id, rules().map(|rule| rule.id)) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "`purlin explain` lists the rules".to_owned(),
        };
        Diagnostic::error(format!("there is no rule `{id}`")).with_help(help)
    })
}

/// The rules at work on one run of a program.
#[derive(Default)]
pub struct Preflight {
    ignored: Ignored,
    declared: HashMap<Urn, Arc<ResourceState>>,
}

impl Preflight {
    pub fn new(ignored: Ignored) -> Self {
        Self { ignored, ..Self::default() }
    }

    /// What the rules find in a resource's checked inputs, given the resources that were [remembered](Self::remember).
    pub fn examine(&self, resource: &ResourceState) -> Vec<Diagnostic> {
        let active = rules().filter(|rule| rule.applies_to(&resource.urn) && !self.ignored.covers(rule, &resource.urn));
        active.flat_map(|rule| rule.findings(resource)).collect()
    }

    /// Lets rules see this resource when they examine later ones.
    pub fn remember(&mut self, resource: Arc<ResourceState>) {
        self.declared.insert(resource.urn.clone(), resource);
    }
}
