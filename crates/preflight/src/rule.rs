//! What a rule is.

use purlin_model::{Diagnostic, Urn};

use crate::graph::Resource;

/// One thing that is known to fail late.
#[derive(Debug)]
pub struct Rule {
    /// What `purlin explain` and `purlin:ignoreRules` call it.
    pub id: &'static str,
    pub summary: &'static str,
    /// What goes wrong, when the rule fires and what to do, in paragraphs.
    pub explanation: &'static str,
    /// Where the failure or the limit is on record.
    pub source: &'static str,
    /// The types that it looks at, as `package:module:Name` with no version or file in the module.
    pub types: &'static [&'static str],
    pub(crate) check: fn(&Subject<'_>) -> Vec<Diagnostic>,
}

/// The resource that a rule examines.
pub(crate) struct Subject<'a> {
    pub resource: Resource<'a>,
    /// What it was, if it is to be changed in place.
    pub updated: Option<Resource<'a>>,
}

impl<'a> std::ops::Deref for Subject<'a> {
    type Target = Resource<'a>;

    fn deref(&self) -> &Self::Target {
        &self.resource
    }
}

impl Rule {
    pub(crate) fn applies_to(&self, urn: &Urn) -> bool {
        self.types.iter().any(|wanted| is_type(urn, wanted))
    }

    pub(crate) fn findings(&self, subject: &Subject<'_>) -> Vec<Diagnostic> {
        let mut findings = (self.check)(subject);
        findings.iter_mut().for_each(|finding| finding.rule = Some(self.id.to_owned()));
        findings
    }
}

/// Whether the resource is of the type `package:module:Name`, whatever follows a `/` in its own module.
pub(crate) fn is_type(urn: &Urn, wanted: &str) -> bool {
    let Some((module, name)) = urn.type_name().rsplit_once(':') else { return false };
    wanted.rsplit_once(':') == Some((module.split_once('/').map_or(module, |(module, _)| module), name))
}
