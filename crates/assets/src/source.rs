//! Getting the bytes behind a path or a URI.

use std::path::Path;
use std::time::Duration;

use purlin_model::{Diagnostic, Result};
use url::{Position, Url};

const SILENCE_LIMIT: Duration = Duration::from_secs(60);

pub(crate) fn file(path: &Path) -> Result<Vec<u8>> {
    if path.is_dir() {
        return Err(Diagnostic::error(format!("the asset `{}` is a folder", path.display()))
            .with_help("use a FileArchive for a folder"));
    }
    std::fs::read(path)
        .map_err(|error| Diagnostic::error(format!("cannot read `{}`", path.display())).caused_by(&error))
}

pub(crate) fn uri(uri: &str) -> Result<Vec<u8>> {
    let url = parse(uri)?;
    match (url.scheme(), url.to_file_path()) {
        ("file", Ok(path)) => file(&path),
        ("http" | "https", _) => download(&url),
        (scheme, _) => Err(Diagnostic::error(format!("cannot read an asset from this `{scheme}` URI"))
            .with_help("use an http, https or local file URI")),
    }
}

pub(crate) fn parse(uri: &str) -> Result<Url> {
    Url::parse(uri).map_err(|error| Diagnostic::error("an asset's URI is malformed").caused_by(&error))
}

/// The URL without its user and its query, which often hold a credential.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

fn download(url: &Url) -> Result<Vec<u8>> {
    let shown = shown(url);
    let failed = |error: &dyn std::error::Error| Diagnostic::error(format!("cannot download {shown}")).caused_by(error);
    let fetch = async {
        let client = reqwest::Client::builder().connect_timeout(SILENCE_LIMIT).read_timeout(SILENCE_LIMIT).build()?;
        client.get(url.clone()).send().await?.error_for_status()?.bytes().await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?;
    runtime.block_on(fetch).map(Vec::from).map_err(|error| failed(&error.without_url()))
}
