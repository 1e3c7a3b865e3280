//! JSON for the files that purlin writes.

use purlin_model::{Diagnostic, Result};
use serde::Serialize;

/// Compact JSON. This fails for a secret that was not sealed.
pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(unencodable)
}

pub(crate) fn unencodable(error: impl std::error::Error) -> Diagnostic {
    Diagnostic::error("could not encode the stack's state").caused_by(&error)
}

/// Compact JSON of a structure that holds only strings, numbers and JSON, which always has one.
pub(crate) fn encode_plain(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}
