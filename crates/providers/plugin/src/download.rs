//! Downloading a plugin from where Pulumi would.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use purlin_model::{Diagnostic, Event, Events, Result, Stream};
use regex::Regex;
use reqwest::header::ACCEPT;
use reqwest::{Client, RequestBuilder, Response};
use ring::digest::{Context, SHA256};
use semver::Version;
use serde::Deserialize;

use crate::cache::{Cache, Cached, check_name};

const GITHUB: &str = "api.github.com";
const PULUMIS_REPOSITORIES: &str = "github://api.github.com/pulumi";
const PULUMIS_SERVER: &str = "https://get.pulumi.com/releases/plugins";
const OVERRIDES: &str = "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES";
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// A provider plugin to download.
#[derive(Clone, Debug)]
pub struct Release {
    pub name: String,
    /// `None` is the latest, which only GitHub and GitLab can name.
    pub version: Option<Version>,
    /// An `https://`, `github://` or `gitlab://` URL. `None` is Pulumi's own locations.
    pub server: Option<String>,
    /// Hex SHA-256 of the download, by platform.
    pub checksums: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq, Eq)]
enum Source {
    Folder(String),
    GitHub { host: String, repository: String },
    GitLab { host: String, project: String },
}

#[derive(Deserialize)]
struct Listing {
    tag_name: String,
    #[serde(default)]
    assets: serde_json::Value,
}

impl Release {
    /// This machine as plugin releases name it, such as `linux-amd64`.
    pub fn platform() -> String {
        let (system, architecture) = platform();
        format!("{system}-{architecture}")
    }

    /// Downloads the plugin, checks it, and installs it in `cache`.
    pub async fn install(&self, cache: &Cache, events: &Events) -> Result<Cached> {
        check_name(&self.name)?;
        let failed = |detail: String| {
            Diagnostic::error(format!("cannot download plugin `{}`", self.name)).with_detail(detail).with_help(format!(
                "install it with `purlin plugin install resource {} VERSION --file PATH`, or put it on the PATH",
                self.name
            ))
        };
        let client = Client::builder().user_agent("purlin").connect_timeout(SILENCE_LIMIT).read_timeout(SILENCE_LIMIT);
        let client = client.build().map_err(|error| failed(describe(error)))?;
        let mut problems = Vec::new();
        for source in self.sources(&std::env::var(OVERRIDES).unwrap_or_default())? {
            match self.request(&client, &source).await {
                Ok((version, response)) => {
                    let line = format!("Downloading plugin {} {version}", self.name);
                    events.send(Event::Output { stream: Stream::Stderr, line });
                    let archive = self.receive(response).await.map_err(failed)?;
                    let (cache, name) = (cache.clone(), self.name.clone());
                    let installing =
                        tokio::task::spawn_blocking(move || cache.install_archive(&name, &version, archive));
                    return installing.await.map_err(|error| failed(error.to_string()))?;
                }
                Err(problem) => problems.push(problem),
            }
        }
        Err(failed(problems.join("\n")))
    }

    fn sources(&self, overrides: &str) -> Result<Vec<Source>> {
        let first = match &self.server {
            Some(server) => server.clone(),
            None => format!("{PULUMIS_REPOSITORIES}/pulumi-{}", self.name),
        };
        let urls = match overridden(&first, overrides)? {
            Some(url) => vec![url],
            None if self.server.is_some() => vec![first],
            None => vec![first, overridden(PULUMIS_SERVER, overrides)?.unwrap_or_else(|| PULUMIS_SERVER.into())],
        };
        urls.iter().map(|url| Source::parse(url, &self.name)).collect()
    }

    async fn request(&self, client: &Client, source: &Source) -> Result<(Version, Response), String> {
        let version = match &self.version {
            Some(version) => version.clone(),
            None => source.latest(client).await?,
        };
        let (system, architecture) = platform();
        let file =
            format!("pulumi-resource-{}-v{version}-{system}-{architecture}.tar.gz", self.name).replace('+', "%2B");
        let url = match source {
            Source::Folder(url) => {
                let parts =
                    [("NAME", &*self.name), ("VERSION", &version.to_string()), ("OS", system), ("ARCH", architecture)];
                let url =
                    parts.iter().fold(url.clone(), |url, (name, value)| url.replace(&format!("${{{name}}}"), value));
                format!("{}/{file}", url.trim_end_matches('/'))
            }
            Source::GitLab { host, project } => {
                format!("https://{host}/api/v4/projects/{project}/releases/v{version}/downloads/{file}")
            }
            // A public release can be had without the API, whose rate limit is low.
            Source::GitHub { host, repository } if host == GITHUB && source.token().is_none() => {
                format!("https://github.com/{repository}/releases/download/v{version}/{file}")
            }
            Source::GitHub { host, repository } => {
                let listing = source
                    .listing(client, &format!("https://{host}/repos/{repository}/releases/tags/v{version}"))
                    .await?;
                let asset = listing
                    .assets
                    .as_array()
                    .into_iter()
                    .flatten()
                    .find(|asset| asset["name"] == file.replace("%2B", "+"));
                asset
                    .and_then(|asset| asset["url"].as_str())
                    .ok_or(format!("{repository} has no file `{file}`"))?
                    .to_owned()
            }
        };
        Ok((version, source.send(client.get(url).header(ACCEPT, "application/octet-stream")).await?))
    }

    async fn receive(&self, mut response: Response) -> Result<std::fs::File, String> {
        let mut file = tempfile::tempfile().map_err(|error| error.to_string())?;
        let mut digest = Context::new(&SHA256);
        while let Some(chunk) = response.chunk().await.map_err(describe)? {
            digest.update(&chunk);
            file.write_all(&chunk).map_err(|error| error.to_string())?;
        }
        let actual = hex::encode(digest.finish());
        match self.checksums.get(&Self::platform()) {
            Some(expected) if !expected.eq_ignore_ascii_case(&actual) => {
                Err(format!("its SHA-256 is {actual}, not {expected}"))
            }
            _ => Ok(file),
        }
    }
}

impl Source {
    fn parse(url: &str, name: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        Ok(match (scheme, &rest.trim_end_matches('/').split('/').collect::<Vec<_>>()[..]) {
            ("http" | "https", _) => Self::Folder(url.into()),
            ("github", [host, owner]) => {
                Self::GitHub { host: (*host).into(), repository: format!("{owner}/pulumi-{name}") }
            }
            ("github", [host, owner, name]) => {
                Self::GitHub { host: (*host).into(), repository: format!("{owner}/{name}") }
            }
            ("gitlab", [host, project]) => Self::GitLab { host: (*host).into(), project: (*project).into() },
            ("git", _) => {
                return Err(Diagnostic::error(format!("purlin does not fetch plugins from Git, such as `{name}`"))
                    .with_help("clone it, and name its folder under `packages` in Pulumi.yaml"));
            }
            _ => {
                return Err(Diagnostic::error(format!("`{url}` is not a place to download plugins from"))
                    .with_help("use https://HOST/PATH, github://HOST/OWNER[/REPOSITORY] or gitlab://HOST/PROJECT"));
            }
        })
    }

    fn token(&self) -> Option<String> {
        let variable = match self {
            Self::Folder(_) => return None,
            Self::GitHub { .. } => "GITHUB_TOKEN",
            Self::GitLab { .. } => "GITLAB_TOKEN",
        };
        std::env::var(variable).ok().filter(|token| !token.is_empty())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, String> {
        let request = self.token().into_iter().fold(request, RequestBuilder::bearer_auth);
        request.send().await.and_then(Response::error_for_status).map_err(describe)
    }

    async fn listing(&self, client: &Client, url: &str) -> Result<Listing, String> {
        self.send(client.get(url).header(ACCEPT, "application/json")).await?.json().await.map_err(describe)
    }

    async fn latest(&self, client: &Client) -> Result<Version, String> {
        let url = match self {
            Self::Folder(_) => return Err("a plain server cannot say which version is the latest, so name one".into()),
            Self::GitHub { host, repository } => format!("https://{host}/repos/{repository}/releases/latest"),
            Self::GitLab { host, project } => {
                format!("https://{host}/api/v4/projects/{project}/releases/permalink/latest")
            }
        };
        let tag = self.listing(client, &url).await?.tag_name;
        tag.trim_start_matches('v').parse().map_err(|_| format!("the latest release, `{tag}`, is not a version"))
    }
}

/// What the first matching `PATTERN=URL` of a comma-separated list makes of `url`.
fn overridden(url: &str, overrides: &str) -> Result<Option<String>> {
    for rule in overrides.split(',').filter(|rule| !rule.is_empty()) {
        let malformed = || Diagnostic::error(format!("{OVERRIDES} is not a list of PATTERN=URL"));
        let (pattern, replacement) = rule.split_once('=').ok_or_else(malformed)?;
        let pattern = Regex::new(pattern).map_err(|error| malformed().caused_by(&error))?;
        if let Some(found) = pattern.captures(url) {
            let named = pattern.capture_names().flatten().map(|name| (format!("${{{name}}}"), found.name(name)));
            let groups = named.chain(found.iter().enumerate().map(|(number, group)| (format!("${number}"), group)));
            let fill = |url: String, (name, group): (String, Option<regex::Match>)| {
                url.replace(&name, group.map_or("", |group| group.as_str()))
            };
            return Ok(Some(groups.fold(replacement.to_owned(), fill)));
        }
    }
    Ok(None)
}

fn platform() -> (&'static str, &'static str) {
    use std::env::consts::{ARCH, OS};
    let architecture = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    (if OS == "macos" { "darwin" } else { OS }, architecture)
}

/// An error and its causes, with nothing of the URL that could be a credential.
fn describe(mut error: reqwest::Error) -> String {
    if let Some(url) = error.url_mut() {
        url.set_query(None);
        _ = url.set_password(None);
    }
    Diagnostic::error("").caused_by(&error).detail.take().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(server: Option<&str>, overrides: &str) -> Result<Vec<Source>> {
        Release { name: "dns".into(), version: None, server: server.map(Into::into), checksums: BTreeMap::new() }
            .sources(overrides)
    }

    #[test]
    fn a_plugin_comes_from_its_own_server_or_else_from_pulumis() {
        let github = |repository: &str| Source::GitHub { host: GITHUB.into(), repository: repository.into() };
        assert_eq!(sources(None, "").unwrap(), [github("pulumi/pulumi-dns"), Source::Folder(PULUMIS_SERVER.into())]);
        assert_eq!(sources(Some("github://api.github.com/acme"), "").unwrap(), [github("acme/pulumi-dns")]);
        assert_eq!(sources(Some("github://api.github.com/acme/infra"), "").unwrap(), [github("acme/infra")]);
        assert!(sources(Some("git://example.com/dns"), "").unwrap_err().message.contains("from Git"));
        assert!(sources(Some("ftp://example.com"), "").is_err());
    }

    #[test]
    fn an_override_is_the_only_place_tried() {
        let rule =
            "^nothing=https://unused,^github://[^/]+/(?P<owner>[^/]+)/(.+)=https://mirror/${owner}/$2/${VERSION}";
        assert_eq!(
            sources(None, rule).unwrap(),
            [Source::Folder("https://mirror/pulumi/pulumi-dns/${VERSION}".into())]
        );
        assert!(sources(None, "(=x").is_err());
    }
}
