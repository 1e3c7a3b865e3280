//! Azure's errors.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::message::Reply;

pub(super) type Outcome<T = ()> = Result<T, ArmError>;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct ArmError {
    pub status: u16,
    pub code: String,
    pub message: String,
}

impl ArmError {
    pub(super) fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.to_owned(), message: message.into() }
    }

    pub(super) fn bad(code: &str, message: impl Into<String>) -> Self {
        Self::new(400, code, message)
    }

    pub(super) fn missing(code: &str, message: impl Into<String>) -> Self {
        Self::new(404, code, message)
    }

    pub(super) fn conflict(code: &str, message: impl Into<String>) -> Self {
        Self::new(409, code, message)
    }

    pub(super) fn content(reason: impl Display) -> Self {
        Self::bad("InvalidRequestContent", format!("The request content is not valid: {reason}."))
    }

    /// Something that Azure does and the simulator does not.
    pub(super) fn not_simulated(what: impl Display) -> Self {
        Self::bad("NotSimulated", format!("The sandbox does not simulate {what}."))
    }

    pub(super) fn to_json(&self) -> Value {
        json!({"code": self.code, "message": self.message})
    }

    pub(super) fn reply(&self) -> Reply {
        Reply::json(self.status, &json!({"error": self.to_json()}))
    }
}
