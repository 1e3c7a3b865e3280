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
    /// The types that it looks at, as `package:module:Name` with no version or file in the module, or as `package:*`.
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
    pub(crate) fn applies_to(&self, kind: Kind<'_>) -> bool {
        self.types.iter().any(|wanted| kind.is(wanted))
    }

    pub(crate) fn findings(&self, subject: &Subject<'_>) -> Vec<Diagnostic> {
        let mut findings = (self.check)(subject);
        findings.iter_mut().for_each(|finding| finding.rule = Some(self.id.to_owned()));
        findings
    }
}

/// A resource's type, less whatever follows a `/` in its module.
#[derive(Clone, Copy)]
pub(crate) struct Kind<'a> {
    package: &'a str,
    module: &'a str,
    name: &'a str,
}

impl<'a> Kind<'a> {
    pub(crate) fn of(urn: &'a Urn) -> Self {
        let (package, rest) = urn.type_name().split_once(':').unwrap_or_default();
        let (module, name) = rest.rsplit_once(':').unwrap_or_default();
        Self { package, module: module.split_once('/').map_or(module, |(module, _)| module), name }
    }

    /// Whether this is `package:module:Name`, or one of `package:*`.
    pub(crate) fn is(self, wanted: &str) -> bool {
        let rest = wanted.strip_prefix(self.package).and_then(|rest| rest.strip_prefix(':'));
        rest.is_some_and(|rest| rest == "*" || rest.split_once(':') == Some((self.module, self.name)))
    }
}
