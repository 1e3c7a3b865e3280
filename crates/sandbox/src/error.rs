use std::io;
use std::path::PathBuf;

use crate::Part;

/// Why a part of the sandbox could not be started, stopped or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program that the part runs is not on `PATH`.
    #[error("the sandbox's {part} part needs `{program}`, which is not on PATH")]
    MissingProgram { part: Part, program: String, install: String },
    /// The port that the part's data refers to is held by something else.
    #[error("port {port} of the sandbox's {part} part is in use by another program")]
    PortTaken { part: Part, port: u16 },
    /// The background process ended, or hung, before it was ready.
    #[error("the sandbox's {part} part did not start: {reason}")]
    Start { part: Part, reason: String, log: PathBuf },
    /// The background process outlived SIGKILL.
    #[error("the sandbox's {part} part did not stop")]
    Stop { part: Part },
    /// A stored file is damaged, or has a format that this version does not know.
    #[error("cannot read {}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
    /// A file or socket operation failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::MissingProgram { install, .. } => Some(format!("install it with `{install}`")),
            Self::PortTaken { part, .. } => {
                Some(format!("free the port, or run `purlin sandbox reset {part}` to start empty on another"))
            }
            Self::Start { log, .. } => Some(format!("its log is {}", log.display())),
            Self::Unreadable { .. } => Some("`purlin sandbox reset` discards the simulated data".to_owned()),
            Self::Stop { .. } | Self::Io(_) => None,
        }
    }
}
