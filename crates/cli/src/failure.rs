//! How a command fails.

use std::process::ExitCode;

use purlin_model::Diagnostic;

use crate::ui;

/// What commands return. `?` converts a [`Diagnostic`], and any error that converts into one.
pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// The exit code after Ctrl-C, as shells give it.
pub const INTERRUPTED: u8 = 130;

/// Why a command did not succeed.
#[derive(Debug)]
pub enum Failure {
    /// A problem, which is printed unless it is [`Diagnostic::already_reported`].
    Problem(Diagnostic),
    /// The command line made no sense, and its usage has been printed.
    Usage,
    /// The user pressed Ctrl-C.
    Interrupted,
}

impl Failure {
    /// Prints what is left to say, and chooses the exit code.
    pub fn report(self) -> ExitCode {
        match self {
            Self::Problem(diagnostic) => {
                ui::diagnostic(&diagnostic);
                ExitCode::FAILURE
            }
            Self::Usage => ExitCode::from(2),
            Self::Interrupted => ExitCode::from(INTERRUPTED),
        }
    }

    /// The failure as a diagnostic, for code that runs within one of the model's traits.
    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Problem(diagnostic) => diagnostic,
            Self::Usage => Diagnostic::already_reported(),
            Self::Interrupted => Diagnostic::error("interrupted"),
        }
    }
}

impl<E: Into<Diagnostic>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Problem(error.into())
    }
}
