//! Why a program fails.

use std::any::Any;
use std::fmt;
use std::panic::Location;
use std::path::PathBuf;

use purlin_model::{Diagnostic, SourcePosition};

/// The result of a program, or of a part of one.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A failure that ends the run. `?` makes one from any standard error.
#[derive(Clone)]
pub struct Error(pub(crate) Diagnostic);

impl Error {
    /// An error that points at the line that made it.
    #[track_caller]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Diagnostic::error(message).at(caller()))
    }

    /// Adds what the user can do about it.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self(self.0.with_help(help))
    }

    /// The aftermath of a failure that has been shown.
    pub(crate) fn already_reported() -> Self {
        Self(Diagnostic::already_reported())
    }

    pub(crate) fn at(self, position: &SourcePosition) -> Self {
        Self(self.0.at(position.clone()))
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        if let Some(diagnostic) = (&error as &dyn Any).downcast_ref::<Diagnostic>() {
            return Self(diagnostic.clone());
        }
        let Self(diagnostic) = Self::new(error.to_string());
        Self(match error.source() {
            Some(cause) => diagnostic.caused_by(cause),
            None => diagnostic,
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The same as `Display`, so that a failed test reads well.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The program's line. Its file is relative to the root of the Cargo workspace.
#[track_caller]
pub(crate) fn caller() -> SourcePosition {
    let location = Location::caller();
    SourcePosition { file: PathBuf::from(location.file()), line: location.line(), column: Some(location.column()) }
}
