//! Tests against the real provider binaries that `scripts/tools/terraform.sh` installs.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod bridge;
mod generated;
mod host;
mod import_ids;
mod registry;

use std::env;
use std::path::PathBuf;

fn mirror() -> PathBuf {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".cache"));
    let tools = variable("PURLIN_TEST_TOOLS").unwrap_or_else(|| cache().join("purlin-test-tools"));
    let mirror = tools.join("terraform/mirror");
    assert!(mirror.exists(), "{} is missing: scripts/tools/terraform.sh installs it", mirror.display());
    mirror
}
