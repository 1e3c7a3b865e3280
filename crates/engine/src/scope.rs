//! Which resources `--target` and `--exclude` let a run change.

use purlin_model::{Diagnostic, Result, Urn};

use crate::{Named, Operation, Options, Selection, UrnPattern};

pub(crate) struct Scope {
    selection: Selection,
    program: ProgramRole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ProgramRole {
    /// It says what should exist.
    Declares,
    /// It runs only for its providers and hooks.
    Assists,
}

impl Scope {
    pub(crate) fn new(options: &Options, operation: &Operation) -> Self {
        match operation {
            Operation::Update(_) => Self { selection: options.selection.clone(), program: ProgramRole::Declares },
            Operation::Import(_) => Self { selection: Selection::All, program: ProgramRole::Declares },
            Operation::Refresh(_) | Operation::Destroy(_) => {
                Self { selection: options.selection.clone(), program: ProgramRole::Assists }
            }
        }
    }

    fn named(&self) -> Option<&Named> {
        match &self.selection {
            Selection::All => None,
            Selection::Only(named) | Selection::Except(named) => Some(named),
        }
    }

    /// Whether some declared resources may keep their old state.
    pub(crate) fn is_partial(&self) -> bool {
        self.named().is_some() || self.is_of_state()
    }

    /// Whether the command line can name only what state has, since the run creates nothing.
    pub(crate) fn is_of_state(&self) -> bool {
        self.program == ProgramRole::Assists
    }

    pub(crate) fn is_targeted(&self) -> bool {
        matches!(self.selection, Selection::Only(_))
    }

    /// Whether the command line names a resource, by one of its URNs or through what it depends on.
    pub(crate) fn names<'a>(
        &self,
        urns: impl IntoIterator<Item = &'a Urn>,
        needs_named: impl FnOnce() -> bool,
    ) -> bool {
        self.named().is_some_and(|named| {
            urns.into_iter().any(|urn| named.patterns.iter().any(|pattern| pattern.matches(urn)))
                || (named.with_dependents && needs_named())
        })
    }

    /// Whether the run may change a resource, given whether the command line names it.
    pub(crate) fn includes(&self, named: bool) -> bool {
        match self.selection {
            Selection::All => true,
            Selection::Only(_) => named,
            Selection::Except(_) => !named,
        }
    }

    /// Whether a declared resource is to be brought in line with its declaration.
    pub(crate) fn applies_declaration(&self, named: bool) -> bool {
        self.program == ProgramRole::Declares && self.includes(named)
    }

    pub(crate) fn patterns(&self) -> &[UrnPattern] {
        self.named().map_or(&[], |named| &named.patterns)
    }
}

/// Refuses a URN on the command line that is none of `known`, as a slip there would otherwise do nothing, or too much.
pub(crate) fn ensure_known<'a>(patterns: impl IntoIterator<Item = &'a UrnPattern>, known: &[&Urn]) -> Result<()> {
    let unmatched =
        patterns.into_iter().filter(|pattern| pattern.is_literal() && !known.iter().any(|urn| pattern.matches(urn)));
    Diagnostic::fail_on(unmatched.map(|pattern| {
        Diagnostic::error(format!("neither the stack nor the program has a resource {pattern}"))
            .with_help("`purlin stack --show-urns` lists the stack's URNs")
    }))
}
