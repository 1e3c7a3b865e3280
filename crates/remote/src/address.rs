//! The URL of a bucket or a key, whose every parameter must be understood.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use purlin_model::{Diagnostic, Result};

/// A URL in parts. Parameters are taken as they are used, and any that is left is refused.
#[derive(Debug)]
pub(crate) struct Address {
    pub(crate) scheme: String,
    pub(crate) host: String,
    /// With no slash at either end.
    pub(crate) path: String,
    parameters: BTreeMap<String, String>,
}

impl Address {
    /// Errors do not repeat the URL, which may hold a credential. It is split by hand because an ARN is no host name.
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").ok_or_else(|| {
            Diagnostic::error("the URL has no scheme").with_help("write it as `file://FOLDER` or `s3://BUCKET`, say")
        })?;
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (host, path) = place.split_once('/').unwrap_or((place, ""));
        if host.contains('@') {
            return Err(Diagnostic::error(format!(
                "a `{scheme}://` URL with a user or a password in it is not supported"
            ))
            .with_help("give credentials in the cloud's usual variables or files"));
        }
        Ok(Self {
            scheme: scheme.to_owned(),
            host: host.to_owned(),
            path: percent_decode_str(path.trim_matches('/')).decode_utf8_lossy().into_owned(),
            parameters: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        })
    }

    /// The bucket's name.
    pub(crate) fn bucket(&self) -> Result<&str> {
        let is_name =
            !self.host.is_empty() && self.host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        is_name.then_some(self.host.as_str()).ok_or_else(|| {
            Diagnostic::error(format!("`{}` is not the name of a bucket", self.host))
                .with_help(format!("write the URL as `{}://BUCKET/PREFIX`", self.scheme))
        })
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.parameters.remove(name).filter(|value| !value.is_empty())
    }

    /// Whether any of these names for one switch is on.
    pub(crate) fn take_switch(&mut self, names: &[&str]) -> Result<bool> {
        names.iter().try_fold(false, |on, name| match self.take(name).map(|value| value.to_lowercase()).as_deref() {
            None | Some("false" | "f" | "0") => Ok(on),
            Some("true" | "t" | "1") => Ok(true),
            Some(other) => Err(Diagnostic::error(format!("the URL's `{name}` must be true or false, not `{other}`"))),
        })
    }

    /// Refuses a switch that is on.
    pub(crate) fn refuse_switch(&mut self, name: &str, help: &str) -> Result<()> {
        if self.take_switch(&[name])? { Err(self.unsupported(name).with_help(help)) } else { Ok(()) }
    }

    /// The parameters whose names start with `prefix`, without it.
    pub(crate) fn take_prefixed(&mut self, prefix: &str) -> BTreeMap<String, String> {
        let taken = self.parameters.extract_if(.., |name, _| name.starts_with(prefix));
        taken.map(|(name, value)| (name[prefix.len()..].to_owned(), value)).collect()
    }

    pub(crate) fn refuse_the_rest(&self) -> Result<()> {
        Diagnostic::fail_on(self.parameters.keys().map(|name| self.unsupported(name)))
    }

    fn unsupported(&self, name: &str) -> Diagnostic {
        Diagnostic::error(format!("purlin does not support the parameter `{name}` in `{}://` URLs", self.scheme))
    }
}

/// Whether a host, with or without a port, is this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    url::Url::parse(&format!("http://{host}")).is_ok_and(|url| purlin_arm::is_loopback(&url))
}
