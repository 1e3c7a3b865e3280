//! Which release of a provider is the newest.

use std::io;
use std::path::Path;

use purlin_model::{Diagnostic, Result};
use reqwest::Url;
use semver::Version;
use serde::Deserialize;

use super::registry::{client, get};
use super::{MIRRORED, Registry, Source};

impl Source {
    /// The newest version that is no pre-release.
    pub async fn latest(&self, namespace: &str, name: &str) -> Result<Version> {
        let address = format!("{namespace}/{name}");
        let (versions, place) = match self {
            Self::Mirror(mirror) => (in_mirror(mirror, &address), mirror.display().to_string()),
            Self::Registry(registry) => {
                let failed = |error| Diagnostic::error(format!("cannot look up `{address}`")).caused_by(&error);
                (in_registry(registry, &address).await.map_err(failed)?, registry.url.clone())
            }
        };
        let versions = versions.iter().filter_map(|version| version.parse::<Version>().ok());
        versions.filter(|version| version.pre.is_empty()).max().ok_or_else(|| {
            Diagnostic::error(format!("{place} has no release of `{address}`"))
                .with_help("check the name; for a pre-release, give its version after it")
        })
    }
}

fn in_mirror(mirror: &Path, address: &str) -> Vec<String> {
    let folders = MIRRORED.iter().filter_map(|host| std::fs::read_dir(mirror.join(host).join(address)).ok());
    folders.flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
}

async fn in_registry(registry: &Registry, address: &str) -> io::Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Listing {
        versions: Vec<Listed>,
    }
    #[derive(Deserialize)]
    struct Listed {
        version: String,
    }
    let url = format!("{}/v1/providers/{address}/versions", registry.url.trim_end_matches('/'));
    let response = get(&client()?, Url::parse(&url).map_err(io::Error::other)?).await?;
    let listing: Listing = response.json().await.map_err(io::Error::other)?;
    Ok(listing.versions.into_iter().map(|listed| listed.version).collect())
}
