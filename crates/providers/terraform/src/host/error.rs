//! What a provider reports, and how talking to one fails.

use super::proto;
use super::value::Step;

/// One error or warning from a provider.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub summary: String,
    pub detail: String,
    /// The attribute that it is about; empty for the whole object.
    pub path: Vec<Step>,
}

/// What a provider had to say about one call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Report {
    pub(super) fn new(diagnostics: Vec<proto::Diagnostic>) -> Self {
        let mut report = Self::default();
        for diagnostic in diagnostics {
            let list = match diagnostic.severity() {
                proto::diagnostic::Severity::Warning => &mut report.warnings,
                _ => &mut report.errors,
            };
            let path = diagnostic.path.map(steps).unwrap_or_default();
            list.push(Problem { summary: diagnostic.summary, detail: diagnostic.detail, path });
        }
        report
    }

    /// The warnings, unless there are errors.
    pub fn into_result(self) -> Result<Vec<Problem>, Error> {
        if self.errors.is_empty() { Ok(self.warnings) } else { Err(Error::Refused(self.errors)) }
    }
}

pub(super) fn steps(path: proto::Path) -> Vec<Step> {
    use proto::path::step::Selector;
    let selectors = path.steps.into_iter().map_while(|step| match step.selector? {
        Selector::Attribute(key) | Selector::Key(key) => Some(Step::Key(key)),
        Selector::Index(index) => usize::try_from(index).ok().map(Step::Index),
    });
    selectors.collect()
}

/// Why a call gave no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The provider understood the call, and said no.
    #[error("{}", .0.iter().map(|problem| problem.summary.as_str()).collect::<Vec<_>>().join("; "))]
    Refused(Vec<Problem>),
    /// The provider could not be started, crashed, or stopped answering. A change in flight may have been made.
    #[error("{0}")]
    Lost(String),
    /// A value or a reply does not fit the provider's own schema.
    #[error("{0}")]
    Malformed(String),
}
