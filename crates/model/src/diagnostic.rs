//! The one type for everything that purlin has to tell a user.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use crate::{PropertyPath, Urn};

/// A result whose error is fit to show to a user.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Debug,
    Info,
    Warning,
    Error,
}

/// A place in a file that a user wrote. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourcePosition {
    pub file: PathBuf,
    pub line: u32,
    pub column: Option<u32>,
}

impl fmt::Display for SourcePosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

/// What happened, where, and what to do about it.
///
/// Deep code states the problem and the property. Callers add the resource and the source line as it travels up; the
/// first to name a place wins.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic(Box<DiagnosticFields>);

/// The parts of a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq)]
pub struct DiagnosticFields {
    pub severity: Severity,
    /// One sentence, in lower case, with no full stop.
    pub message: String,
    /// Further lines: a cause, a traceback, a cloud's own words.
    pub detail: Option<String>,
    /// What the user can do.
    pub help: Option<String>,
    /// The id of the preflight rule that found this.
    pub rule: Option<String>,
    pub urn: Option<Urn>,
    pub property: Option<PropertyPath>,
    pub position: Option<SourcePosition>,
    /// Independent problems that were found at the same time.
    pub others: Vec<Diagnostic>,
    reported: bool,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self(Box::new(DiagnosticFields {
            severity,
            message: message.into(),
            detail: None,
            help: None,
            rule: None,
            urn: None,
            property: None,
            position: None,
            others: Vec::new(),
            reported: false,
        }))
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn info(message: impl Into<String>) -> Self {
        Self::new(Severity::Info, message)
    }

    /// A failure whose cause the user has been shown already. It fails the caller and prints nothing.
    pub fn already_reported() -> Self {
        let mut diagnostic = Self::error("stopped by an earlier error");
        diagnostic.reported = true;
        diagnostic
    }

    pub fn is_already_reported(&self) -> bool {
        self.reported
    }

    /// Fails with all of `problems`, or succeeds if there are none.
    pub fn fail_on(problems: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut problems = problems.into_iter();
        let Some(mut first) = problems.next() else { return Ok(()) };
        first.others.extend(problems);
        Err(first)
    }

    /// This diagnostic and its `others`, each standing alone.
    pub fn flatten(mut self) -> Vec<Self> {
        let others = std::mem::take(&mut self.others);
        std::iter::once(self).chain(others.into_iter().flat_map(Self::flatten)).collect()
    }

    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }

    /// Sets the detail to `cause` and the chain of its sources.
    #[must_use]
    pub fn caused_by(self, cause: &dyn std::error::Error) -> Self {
        let chain = std::iter::successors(Some(cause), |error| error.source());
        self.with_detail(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    #[must_use]
    pub fn with_property(mut self, property: PropertyPath) -> Self {
        self.property.get_or_insert(property);
        self
    }

    /// Names the resource, here and in `others`, where none is named yet.
    #[must_use]
    pub fn on(mut self, urn: &Urn) -> Self {
        self.for_each(&|fields| _ = fields.urn.get_or_insert_with(|| urn.clone()));
        self
    }

    /// Names the source line, here and in `others`, where none is named yet.
    #[must_use]
    pub fn at(mut self, position: impl Into<Option<SourcePosition>>) -> Self {
        if let Some(position) = position.into() {
            self.for_each(&|fields| _ = fields.position.get_or_insert_with(|| position.clone()));
        }
        self
    }

    fn for_each(&mut self, edit: &dyn Fn(&mut DiagnosticFields)) {
        edit(&mut self.0);
        self.others.iter_mut().for_each(|other| other.for_each(edit));
    }
}

impl Deref for Diagnostic {
    type Target = DiagnosticFields;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// A plain rendering, for places that take only text.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{position}: ")?;
        }
        if let Some(property) = &self.property {
            write!(f, "{property}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some(detail) = &self.detail {
            write!(f, "\n{detail}")?;
        }
        if let Some(help) = &self.help {
            write!(f, "\nhelp: {help}")?;
        }
        self.others.iter().try_for_each(|other| write!(f, "\n{other}"))
    }
}

impl std::error::Error for Diagnostic {}
