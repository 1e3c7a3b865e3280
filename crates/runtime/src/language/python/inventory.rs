//! What an interpreter has installed, read from its folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use purlin_model::{Events, PackageSpec, Result};
use serde::Deserialize;

use super::requirements::normalized;
use crate::language::tool::Tool;

/// The entries of the folders that an interpreter imports from.
pub(super) struct Installed(Vec<PathBuf>);

/// An SDK's `pulumi-plugin.json`.
#[derive(Deserialize)]
struct PluginFile {
    resource: bool,
    name: String,
    version: Option<String>,
    server: Option<String>,
    parameterization: Option<serde::de::IgnoredAny>,
}

impl Installed {
    pub(super) async fn of(python: &Path, directory: &Path, events: &Events) -> Result<Self> {
        let folders = Tool::new(python, directory, format!("cannot run `{}`", python.display()))
            .args(["-c", "import sys; print(*sys.path, sep='\\n')"])
            .run(events)
            .await?;
        let entries = folders.iter().filter_map(|folder| std::fs::read_dir(folder).ok()).flatten();
        Ok(Self(entries.filter_map(|entry| Some(entry.ok()?.path())).collect()))
    }

    /// Each distribution's version, by its normalized name. The first on the path wins, as it does for imports.
    pub(super) fn versions(&self) -> BTreeMap<String, String> {
        let described = self.0.iter().rev().filter_map(|entry| {
            let name = entry.file_name()?.to_str()?;
            let mut parts = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"))?.split('-');
            Some((normalized(parts.next()?), parts.next().unwrap_or_default().to_owned()))
        });
        described.collect()
    }

    /// Whether an SDK imports `pkg_resources`, which is missing. Old SDKs assumed that every virtualenv has it.
    pub(super) fn lacks_pkg_resources(&self) -> bool {
        let sdks = self.0.iter().filter(|entry| entry.join("pulumi-plugin.json").is_file());
        let mut utilities = sdks.filter_map(|sdk| std::fs::read_to_string(sdk.join("_utilities.py")).ok());
        !self.0.iter().any(|entry| entry.ends_with("pkg_resources"))
            && utilities.any(|source| source.contains("import pkg_resources"))
    }

    /// The provider SDKs, less those that register their own package.
    pub(super) fn provider_sdks(&self) -> Vec<PackageSpec> {
        let files = self.0.iter().filter_map(|entry| std::fs::read(entry.join("pulumi-plugin.json")).ok());
        files
            .filter_map(|bytes| serde_json::from_slice::<PluginFile>(&bytes).ok())
            .filter(|plugin| plugin.resource && plugin.parameterization.is_none() && plugin.version.is_some())
            .map(|plugin| PackageSpec {
                version: plugin.version.map(|version| version.trim_start_matches('v').to_owned()),
                download_url: plugin.server,
                ..PackageSpec::named(plugin.name)
            })
            .collect()
    }
}
