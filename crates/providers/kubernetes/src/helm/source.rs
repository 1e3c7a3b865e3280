//! Getting a chart from a folder, a repository, a registry or a URL.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use purlin_model::{Diagnostic, PropertyPath, Result};
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;

use super::chart::Chart;
use super::inputs::Inputs;
use super::scratch;
use super::tool::{Call, Major, Tool};
use crate::manifest::{self, items};
use crate::secrets::Secrets;

pub(super) const CHART: &str = "chart";
pub(super) const VERSION: &str = "version";
pub(super) const REPOSITORY: &str = "repositoryOpts";
/// The inputs that decide which chart is meant.
pub(super) const KEYS: [&str; 8] =
    [CHART, VERSION, REPOSITORY, "dependencyUpdate", "devel", "keyring", "plainHttp", "verify"];

/// What a repository is called in a configuration that has no other.
const ALIAS: &str = "purlin";

/// Each chart is downloaded once, so an update installs the very package that its preview rendered.
static DOWNLOADS: LazyLock<Mutex<HashMap<Source, Arc<OnceCell<Chart>>>>> = LazyLock::new(Mutex::default);
/// Releases may share a folder, whose `charts/` only one of them may fill.
static DEPENDENCY_TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// It holds credentials, so it cannot be printed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Source {
    chart: String,
    folder: PathBuf,
    version: Option<String>,
    repository: Option<String>,
    login: Option<(String, String)>,
    /// Helm's flag, its key in a repository's entry, and the file's content.
    certificates: Vec<(&'static str, &'static str, Vec<u8>)>,
    keyring: Option<Vec<u8>>,
    dependency_update: bool,
    devel: bool,
    plain_http: bool,
    verify: bool,
}

impl Source {
    pub(super) fn of(inputs: Inputs<'_>) -> Result<Self> {
        let missing = || Diagnostic::error("a chart is required").with_property(PropertyPath::of(CHART));
        let repository = inputs.within(REPOSITORY);
        let mut certificates = Vec::new();
        for (flag, key) in [("--ca-file", "caFile"), ("--cert-file", "certFile"), ("--key-file", "keyFile")] {
            certificates.extend(repository.file(key)?.map(|content| (flag, key, content)));
        }
        let [user, password] = ["username", "password"].map(|key| repository.text(key).unwrap_or_default().to_owned());
        let verify = inputs.flag("verify");
        Ok(Self {
            chart: inputs.text(CHART).ok_or_else(missing)?.to_owned(),
            folder: inputs.folder.to_owned(),
            version: inputs.text(VERSION).map(str::to_owned),
            repository: repository.text("repo").map(str::to_owned),
            login: (!user.is_empty() || !password.is_empty()).then_some((user, password)),
            certificates,
            keyring: if verify { inputs.file("keyring")? } else { None },
            dependency_update: inputs.flag("dependencyUpdate"),
            devel: inputs.flag("devel"),
            plain_http: inputs.flag("plainHttp"),
            verify,
        })
    }

    /// A repository outranks a folder that happens to have the chart's name.
    pub(super) fn local_path(&self) -> Option<PathBuf> {
        let path: PathBuf = self.folder.join(&self.chart).components().collect();
        let is_plainly_a_path = self.chart.starts_with(['.', '/']);
        (is_plainly_a_path || (self.repository.is_none() && path.exists())).then_some(path)
    }

    pub(super) async fn fetch(&self, tool: &Tool) -> Result<Chart> {
        if let Some(path) = self.local_path() {
            return self.open(tool, path).await;
        }
        let cell = DOWNLOADS.lock().entry(self.clone()).or_default().clone();
        let chart = cell.get_or_try_init(|| self.download(tool)).await?.clone();
        DOWNLOADS.lock().entry(Self { version: Some(chart.version.clone()), ..self.clone() }).or_insert(cell);
        Ok(chart)
    }

    async fn open(&self, tool: &Tool, path: PathBuf) -> Result<Chart> {
        if self.verify {
            let mut call = tool.call(["verify"]);
            self.with_keyring(&mut call)?.flag(&path).output(&format!("verify the chart `{}`", self.chart)).await?;
        }
        let _turn = if self.dependency_update { Some(DEPENDENCY_TURN.lock().await) } else { None };
        let chart = Chart::load(path).await?;
        if chart.missing.is_empty() {
            return Ok(chart);
        }
        if !self.dependency_update {
            let missing = chart.missing.join(", ");
            return Err(Diagnostic::error(format!("the chart `{}` lacks its dependencies: {missing}", self.chart))
                .with_help("run `helm dependency build` on it, or set `dependencyUpdate`"));
        }
        let mut call = tool.call(["dependency", "update"]);
        call.flag(&chart.path).flag_if(self.plain_http, "--plain-http");
        call.output(&format!("get the dependencies of the chart `{}`", self.chart)).await?;
        Chart::load(chart.path).await
    }

    async fn download(&self, tool: &Tool) -> Result<Chart> {
        let folder = scratch::folder()?;
        let action = format!("download the chart `{}`", self.chart);
        let mut call = tool.call(["pull"]);
        call.option("--destination", folder.path()).option_if("--version", self.version.as_ref());
        call.flag_if(self.devel, "--devel").flag_if(self.plain_http, "--plain-http").flag_if(self.verify, "--verify");
        self.with_keyring(&mut call)?.hiding(&self.secrets());
        for (flag, _, content) in &self.certificates {
            call.secret_option(flag, content)?;
        }

        let (repository, chart) = match self.repository.as_deref() {
            Some(registry) if registry.starts_with("oci://") => {
                (None, format!("{}/{}", registry.trim_end_matches('/'), self.chart))
            }
            repository => (repository, self.chart.clone()),
        };
        let reference = match (&self.login, chart.strip_prefix("oci://")) {
            (None, _) => {
                call.option_if("--repo", repository);
                chart
            }
            (Some((user, password)), Some(address)) => {
                let host = address.split('/').next().unwrap_or_default();
                let logins = json!({"auths": {host: {"auth": BASE64_STANDARD.encode(format!("{user}:{password}"))}}});
                call.secret_option("--registry-config", logins.to_string().as_bytes())?;
                chart
            }
            (Some(_), None) => self.log_in(tool, &mut call, folder.path(), &action).await?,
        };
        call.flag("--").flag(reference).output(&action).await.map_err(|error| self.with_advice(error))?;

        let files = std::fs::read_dir(folder.path()).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_package =
            |file: &PathBuf| file.is_file() && file.extension().is_none_or(|extension| extension != "prov");
        let package = files.into_iter().find(is_package);
        let chart = Chart::load(package.ok_or_else(|| Diagnostic::error(format!("cannot {action}")))?).await?;
        let _ = folder.keep();
        Ok(chart)
    }

    /// Helm takes a password on its command line, or from the entry of a repository whose index it has. This gives
    /// `pull` such an entry, and returns the chart's name under it. The entry starts from the one that Helm would have
    /// used, for its certificates.
    async fn log_in(&self, tool: &Tool, pull: &mut Call<'_>, folder: &Path, action: &str) -> Result<String> {
        let cache = folder.join("cache");
        let (entry, name) = match (&self.repository, self.chart.split_once('/')) {
            _ if self.chart.contains("://") => {
                let listed = json!({"apiVersion": "v2", "name": ALIAS, "version": "0.0.0", "urls": [self.chart]});
                let index = json!({"apiVersion": "v1", "entries": {ALIAS: [listed]}});
                scratch::write(&cache.join(format!("{ALIAS}-index.yaml")), index.to_string())?;
                let added = self.added_repositories(tool).await?.into_iter().find(|entry| holds(entry, &self.chart));
                self.with_repository(pull, added.unwrap_or_else(|| json!({"url": self.chart})), &cache)?;
                return Ok(self.chart.clone());
            }
            (Some(url), _) => (json!({"url": url}), self.chart.as_str()),
            (None, Some((alias, name))) => {
                let added = self.added_repositories(tool).await?.into_iter().find(|entry| entry["name"] == alias);
                (added.ok_or_else(|| Diagnostic::error(format!("Helm has no repository named `{alias}`")))?, name)
            }
            (None, None) => return Err(self.with_advice(Diagnostic::error(format!("cannot {action}")))),
        };
        let mut update = tool.call(["repo", "update"]);
        self.with_repository(&mut update, entry.clone(), &cache)?;
        update.flag_if(tool.major == Major::Three, "--fail-on-repo-update-fail");
        update.hiding(&self.secrets()).output(action).await?;
        self.with_repository(pull, entry, &cache)?;
        Ok(format!("{ALIAS}/{name}"))
    }

    /// The entries that `helm repo add` has written. `helm repo list` gives only their names and URLs.
    async fn added_repositories(&self, tool: &Tool) -> Result<Vec<Json>> {
        let printed = tool.call(["env", "HELM_REPOSITORY_CONFIG"]).output("find Helm's repositories").await?;
        let path = self.folder.join(printed.trim_end_matches('\n'));
        let text = match fs_err::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            text => text.map_err(|error| Diagnostic::error("cannot read Helm's repositories").caused_by(&error))?,
        };
        let documents = manifest::documents(&text, &path.display().to_string())?;
        Ok(documents.iter().flat_map(|document| items(&document["repositories"])).cloned().collect())
    }

    /// Makes `entry`, with the program's login and certificates over its own, the only repository of a call.
    fn with_repository(&self, call: &mut Call<'_>, mut entry: Json, cache: &Path) -> Result<()> {
        let (user, password) = self.login.clone().unwrap_or_default();
        (entry["name"], entry["username"], entry["password"]) = (ALIAS.into(), user.into(), password.into());
        for (_, key, content) in &self.certificates {
            entry[key] = call.secret_file(content)?.to_string_lossy().into();
        }
        let repositories = json!({"repositories": [entry]}).to_string();
        call.secret_option("--repository-config", repositories.as_bytes())?.option("--repository-cache", cache);
        Ok(())
    }

    fn with_keyring<'a, 'b>(&self, call: &'a mut Call<'b>) -> Result<&'a mut Call<'b>> {
        match &self.keyring {
            Some(keyring) => call.secret_option("--keyring", keyring),
            None => Ok(call),
        }
    }

    fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.login.iter().for_each(|(_, password)| secrets.add(password));
        secrets
    }

    fn with_advice(&self, error: Diagnostic) -> Diagnostic {
        if self.repository.is_some() || self.chart.contains("://") {
            return error;
        }
        let path = self.folder.join(&self.chart);
        error.with_help(format!(
            "set `{REPOSITORY}.repo` to its repository's URL; there is no chart at {}",
            path.display()
        ))
    }
}

/// Whether `address` lies under the URL of a repository's entry.
fn holds(entry: &Json, address: &str) -> bool {
    let rest = entry["url"].as_str().and_then(|url| address.strip_prefix(url.trim_end_matches('/')));
    rest.is_some_and(|rest| rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_holds_only_the_addresses_beneath_it() {
        let is_under = |url: &str| holds(&json!({"url": url}), "https://charts.test/stable/store-1.0.0.tgz");
        assert!(["https://charts.test", "https://charts.test/stable/"].into_iter().all(is_under));
        assert!(!["https://charts", "https://charts.test/sta", "http://charts.test", ""].into_iter().any(is_under));
    }
}
