//! Opening the backend that holds state.

pub mod login;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use purlin_model::{Diagnostic, Result};
use purlin_remote::Variables;
use purlin_state::store::{LocalStore, Store};
use purlin_state::{Backend, Options};

use crate::context::Context;
use crate::variables;

/// Overrides both the project's backend and the login.
pub const URL_VARIABLE: &str = "PULUMI_BACKEND_URL";
const FOLDER: &str = "file://";

/// The URL of the user's backend: from the environment, else the project, else the login, else the local one.
pub fn url(context: &Context, project_backend_url: Option<&str>) -> Result<String> {
    let chosen = variables::text(URL_VARIABLE).or_else(|| project_backend_url.map(str::to_owned));
    chosen.map_or_else(|| Ok(login::current(context)?.unwrap_or_else(|| local_url(context))), Ok)
}

/// The URL of the backend under `PULUMI_HOME`. For the usual home, it is the one that `pulumi login --local` uses.
pub fn local_url(context: &Context) -> String {
    // A backend keeps its files in a folder `.pulumi`, which the home may be already.
    let root = context.home.parent().filter(|_| context.home.ends_with(".pulumi")).unwrap_or(&context.home);
    if env::home_dir().is_some_and(|home| home == root) { format!("{FOLDER}~") } else { folder_url(root) }
}

/// Opens a backend. This writes nothing.
pub async fn open(url: &str) -> Result<Backend> {
    let store: Arc<dyn Store> = match folder(url)? {
        Some(folder) => Arc::new(LocalStore::new(folder)),
        None if is_hosted(url) => return Err(hosted(url)),
        None => purlin_remote::open_store(url, &Variables::of_process()).await?,
    };
    Backend::open(store, Options::from_env(variables::text)?).await
}

/// The same backend, in a form that means it from any working folder.
pub fn anchored(url: &str) -> Result<String> {
    Ok(match folder(url)? {
        Some(folder) if !url.starts_with("file://~") => folder_url(&folder),
        _ => url.to_owned(),
    })
}

/// Whether a URL is that of Pulumi Cloud, hosted by Pulumi or not.
pub fn is_hosted(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// Tells a user of Pulumi Cloud how to move.
pub fn hosted(url: &str) -> Diagnostic {
    Diagnostic::error(format!("the backend is Pulumi Cloud ({url}), and purlin keeps state in a folder or a bucket"))
        .with_help(
            "to start afresh, run `purlin login --local`, which leaves your Pulumi Cloud login as it is\n\
         to move a stack:\n  \
         pulumi stack change-secrets-provider passphrase\n  \
         pulumi stack export --file stack.json\n  \
         purlin login --local    # or s3://BUCKET, azblob://CONTAINER, gs://BUCKET\n  \
         purlin stack init STACK\n  \
         purlin stack import --file stack.json",
        )
}

/// The absolute folder of a `file://` URL. Its parameters tune Pulumi's temporary files, and mean nothing here.
fn folder(url: &str) -> Result<Option<PathBuf>> {
    let Some(path) = url.strip_prefix(FOLDER).and_then(|rest| rest.split('?').next()) else { return Ok(None) };
    let path = match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => env::home_dir().map(|home| home.join(rest.trim_start_matches('/'))),
        None => std::path::absolute(if path.is_empty() { "." } else { path }).ok(),
    };
    path.map(Some).ok_or_else(|| Diagnostic::error(format!("cannot find the folder of {url}")))
}

fn folder_url(folder: &Path) -> String {
    format!("{FOLDER}{}", folder.display())
}
