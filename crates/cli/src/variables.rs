//! Reading environment variables. An empty one counts as unset.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static START: OnceLock<PathBuf> = OnceLock::new();

/// Notes the folder that the command started in, before a run changes to its program's.
pub fn start_paths_at(folder: &Path) {
    START.get_or_init(|| folder.to_owned());
}

pub fn text(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether one of Pulumi's switches is set.
pub fn is_on(name: &str) -> bool {
    text(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

/// A relative path starts where the command did, whatever the working folder is by now.
pub fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    Some(START.get().map_or_else(|| path.clone(), |start| start.join(&path)))
}
