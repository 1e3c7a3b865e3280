//! The environment, passed in so that nothing here reads the process's own by surprise.

use std::{
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
};

/// The variables that name a file which a login reads, and may read again at each renewal.
const FILES: [&str; 9] = [
    "ARM_CLIENT_CERTIFICATE_PATH",
    "ARM_OIDC_TOKEN_FILE_PATH",
    "AWS_CONFIG_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "AZURE_FEDERATED_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
];

/// Environment variables. An empty one counts as not set.
#[derive(Clone, Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    /// This process's. A relative path keeps meaning the file that it means now, though a run changes folder.
    pub fn of_process() -> Self {
        let all = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::from_iter(all).anchored(&std::env::current_dir().unwrap_or_default())
    }

    /// Makes relative paths start at `folder`. AWS's credential chain expands a `~` itself.
    fn anchored(mut self, folder: &Path) -> Self {
        for (name, value) in &mut self.0 {
            if FILES.contains(&name.as_str()) && !value.starts_with('~') {
                *value = folder.join(value.as_str()).to_string_lossy().into_owned();
            }
        }
        self
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.get("HOME").map(PathBuf::from)
    }

    pub(crate) fn to_map(&self) -> HashMap<String, String> {
        self.0.clone()
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self(pairs.filter(|(_, value): &(String, String)| !value.is_empty()).collect())
    }
}

/// Shows no value, since some are credentials.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_paths_are_anchored() {
        for (name, given, expected) in [
            ("ARM_OIDC_TOKEN_FILE_PATH", "secrets/token", "/start/secrets/token"),
            ("AWS_WEB_IDENTITY_TOKEN_FILE", "/run/token", "/run/token"),
            ("AWS_CONFIG_FILE", "~/aws.ini", "~/aws.ini"),
            ("AWS_PROFILE", "staging", "staging"),
        ] {
            let variables = Variables::from_iter([(name, given)]).anchored(Path::new("/start"));
            assert_eq!(variables.get(name).as_deref(), Some(expected));
        }
    }
}
