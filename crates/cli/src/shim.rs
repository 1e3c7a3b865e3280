//! Standing in for Pulumi's CLI, through a link named `pulumi`.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

const NAME: &str = "pulumi";

/// Whether this process was started through such a link.
pub fn is_invoked_as_pulumi() -> bool {
    env::args_os().next().is_some_and(|program| Path::new(&program).file_stem() == Some(NAME.as_ref()))
}

/// Puts a link to this binary in `folder`, unless it is there already. Anything else of that name is left alone.
pub fn install(folder: &Path) -> io::Result<PathBuf> {
    let (binary, link) = (this_binary()?, folder.join(NAME));
    fs_err::create_dir_all(folder)?;
    match std::os::unix::fs::symlink(&binary, &link) {
        Err(error) if link.canonicalize().ok() != Some(binary) => Err(error),
        _ => Ok(link),
    }
}

/// `PATH` with this binary first on it as `pulumi`, for programs that call that. `None` if `home` cannot be written.
pub fn search_path(home: &Path) -> Option<OsString> {
    // Each copy of purlin has a folder of its own, so that no run ever changes another's link.
    let digest = ring::digest::digest(&ring::digest::SHA256, this_binary().ok()?.as_os_str().as_encoded_bytes());
    let folder = home.join("purlin/shims").join(hex::encode(&digest.as_ref()[..8]));
    install(&folder).ok()?;
    env::join_paths(std::iter::once(folder).chain(env::split_paths(&env::var_os("PATH")?))).ok()
}

fn this_binary() -> io::Result<PathBuf> {
    env::current_exe()?.canonicalize()
}
