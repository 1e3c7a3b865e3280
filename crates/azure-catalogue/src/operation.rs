//! One HTTP operation, as both views describe it.

use serde::Deserialize;

/// An HTTP method.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Get,
    Head,
    Put,
    Patch,
    Post,
    Delete,
}

impl Method {
    /// The method's name in a request line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Post => "POST",
            Self::Delete => "DELETE",
        }
    }
}

/// How a URL answers one method.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq)]
pub struct Operation {
    pub method: Method,
    /// The statuses that Microsoft's clients accept for the first reply, in ascending order.
    pub statuses: Vec<u16>,
    /// Whether Microsoft's clients poll for the result.
    #[serde(default)]
    pub long_running: bool,
}
