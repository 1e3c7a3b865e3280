use reqwest::Method;
use serde_json::Value;

use crate::ResourcePath;

/// One call to ARM.
#[derive(Clone)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) path: ResourcePath,
    pub(crate) api_version: String,
    pub(crate) query: Vec<(String, String)>,
    pub(crate) body: Option<Value>,
    pub(crate) idempotent: bool,
    pub(crate) watch_provisioning: bool,
}

impl Request {
    pub fn new(method: Method, path: &ResourcePath, api_version: &str) -> Self {
        Self {
            idempotent: method.is_idempotent(),
            method,
            path: path.clone(),
            api_version: api_version.to_owned(),
            query: Vec::new(),
            body: None,
            watch_provisioning: true,
        }
    }

    pub fn get(path: &ResourcePath, api_version: &str) -> Self {
        Self::new(Method::GET, path, api_version)
    }

    pub fn put(path: &ResourcePath, api_version: &str, body: Value) -> Self {
        Self::new(Method::PUT, path, api_version).body(body)
    }

    pub fn patch(path: &ResourcePath, api_version: &str, body: Value) -> Self {
        Self::new(Method::PATCH, path, api_version).body(body)
    }

    pub fn post(path: &ResourcePath, api_version: &str) -> Self {
        Self::new(Method::POST, path, api_version)
    }

    pub fn delete(path: &ResourcePath, api_version: &str) -> Self {
        Self::new(Method::DELETE, path, api_version)
    }

    #[must_use]
    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    #[must_use]
    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.query.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Marks a POST or PATCH as safe to repeat after a lost reply.
    #[must_use]
    pub fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    /// Takes the answer as final whatever its `provisioningState`, for types that use that field for something else.
    #[must_use]
    pub fn immediate(self) -> Self {
        Self { watch_provisioning: false, ..self }
    }
}

/// A successful answer.
#[derive(Clone)]
#[non_exhaustive]
pub struct Response {
    pub status: u16,
    /// `Null` if there was none.
    pub body: Value,
}
