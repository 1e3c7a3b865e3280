//! Rules that refuse at preview what a cloud would refuse, or hang on, much later. Nothing here does I/O.
//!
//! An error needs proof and a suspicion is a warning. A rule says nothing about a value that is unknown.

mod aws;
mod azure;
mod graph;
mod ignored;
mod kubernetes;
mod node;
mod rule;
#[cfg(test)]
mod testing;

use std::sync::Arc;

use purlin_model::{Diagnostic, ResourceState, Result};

use crate::graph::Graph;
pub use crate::ignored::Ignored;
pub use crate::rule::Rule;
use crate::rule::{Kind, Subject};

/// Every rule.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    azure::RULES.iter().chain(aws::RULES).chain(kubernetes::RULES)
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
    declared: Graph,
}

impl Preflight {
    pub fn new(ignored: Ignored) -> Self {
        Self { ignored, ..Self::default() }
    }

    /// What the rules find in a resource's checked inputs, given the resources that were [remembered](Self::remember).
    /// `updated` is the resource as it was, if it is to be changed in place.
    pub fn examine(&self, resource: &ResourceState, updated: Option<&ResourceState>) -> Vec<Diagnostic> {
        let subject =
            Subject { resource: self.declared.view(resource), updated: updated.map(|old| self.declared.view(old)) };
        let kind = Kind::of(&resource.urn);
        let active = rules().filter(|rule| rule.applies_to(kind) && !self.ignored.covers(rule, &resource.urn));
        active.flat_map(|rule| rule.findings(&subject)).collect()
    }

    /// Lets rules see this resource when they examine later ones.
    pub fn remember(&mut self, resource: Arc<ResourceState>) {
        self.declared.insert(resource);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_rule_has_its_own_id_and_a_source() {
        assert_eq!(rules().map(|rule| rule.id).collect::<HashSet<_>>().len(), rules().count());
        assert!(rules().all(|rule| rule.source.starts_with("https://") && rule.explanation.ends_with('.')));
    }

    #[test]
    fn every_rule_has_a_finding_in_the_snapshot() {
        let snapshot = testing::snapshot();
        for rule in rules() {
            assert!(snapshot.iter().any(|finding| finding.starts_with(&format!("error[{}]", rule.id))), "{}", rule.id);
        }
    }

    #[test]
    fn the_manual_lists_every_rule() {
        let manual = include_str!("../../../docs/rules.md");
        for rule in rules() {
            assert!(manual.contains(&format!("| `{}` | {} |", rule.id, rule.summary)), "{}", rule.id);
        }
    }

    #[test]
    fn a_rule_can_be_switched_off_for_the_stack_or_for_one_resource() {
        let address = serde_json::json!({"sku": {"name": "Standard"}, "publicIPAllocationMethod": "Dynamic"});
        let address = testing::resource("azure-native:network:PublicIPAddress", "front", address);
        let fires =
            |setting: &str| !Preflight::new(Ignored::parse(setting).unwrap()).examine(&address, None).is_empty();
        assert!(fires("") && fires("azure-mount-on-file") && fires("azure-static-ip@back"));
        assert!(!fires("azure-mount-on-file, azure-static-ip") && !fires(r#"["azure-static-ip@front"]"#));
        assert!(!fires(&format!("azure-static-ip@{}", address.urn)));
        assert_eq!(
            Ignored::parse("azure-statik-ip").unwrap_err().help.as_deref(),
            Some("did you mean `azure-static-ip`?")
        );
    }
}
