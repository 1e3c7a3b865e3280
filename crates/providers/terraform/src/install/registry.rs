//! Downloads from a provider registry.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use purlin_model::{Diagnostic, Events, Result};
use reqwest::{Client, Response, Url};
use ring::digest::{Context, SHA256};
use serde::Deserialize;

use super::lock::{self, Checksums};
use super::{Release, binary_in, is_binary, platform};

/// Beside an installed binary: the checksums that the registry published for its release.
const PUBLISHED: &str = "checksums.json";
const STALL: Duration = Duration::from_secs(60);

/// A provider registry, and the places where what comes from it is kept and pinned.
#[derive(Clone, Debug)]
pub struct Registry {
    /// The registry's origin, such as [`Registry::OPENTOFU`].
    pub url: String,
    /// Holds the downloaded providers, for all projects.
    pub store: PathBuf,
    pub lock_file: PathBuf,
    pub events: Events,
}

#[derive(Deserialize)]
struct Download {
    download_url: String,
    shasums_url: String,
    shasum: String,
}

impl Registry {
    pub const OPENTOFU: &str = "https://registry.opentofu.org";

    pub(super) async fn binary(&self, release: Release) -> Result<PathBuf> {
        let pinned = lock::pinned(&self.lock_file, release)?;
        let folder = self.store.join(release.short_address()).join(release.version).join(platform_name());
        if !folder.exists() {
            self.download(release, pinned.as_ref(), &folder).await?;
        }
        let published = fs_err::read(folder.join(PUBLISHED)).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let (Some(binary), Some(published)) = (binary_in(&folder, release), published) else {
            let damaged = Diagnostic::error(format!("the provider in {} is incomplete", folder.display()));
            return Err(damaged.with_help("delete that folder, and purlin downloads it again"));
        };
        match pinned {
            Some(pinned) => self.hold_to_lock(release, &pinned, &published)?,
            None => lock::pin(&self.lock_file, release, published)?,
        }
        Ok(binary)
    }

    fn hold_to_lock(&self, release: Release, pinned: &Checksums, published: &Checksums) -> Result<()> {
        let platform = platform_name();
        let [pinned, published] = [pinned, published].map(|sums| sums.get(&platform).map_or("nothing", String::as_str));
        if pinned == published {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{release} does not match the lock file"))
            .with_detail(format!("for {platform}, the lock file has {pinned} and the registry {published}"))
            .with_help(format!("if you trust the registry's, remove the entry from {}", self.lock_file.display())))
    }

    async fn download(&self, release: Release, pinned: Option<&Checksums>, folder: &Path) -> Result<()> {
        self.events.report(Diagnostic::info(format!("downloading {release}")));
        let failed = |error: &dyn std::error::Error| {
            Diagnostic::error(format!("cannot download {release}"))
                .caused_by(error)
                .with_help("to work offline, set PURLIN_PROVIDER_MIRROR to a folder that holds it")
        };
        let client = client().map_err(|error| failed(&error))?;
        let (archive_url, expected, published) = self.describe(&client, release).await.map_err(|e| failed(&e))?;
        if let Some(pinned) = pinned {
            self.hold_to_lock(release, pinned, &published)?;
        }
        let (archive, actual) = self.fetch(&client, archive_url).await.map_err(|error| failed(&error))?;
        if actual != expected || published.get(&platform_name()) != Some(&actual) {
            return Err(Diagnostic::error(format!("the download of {release} does not have its published checksum"))
                .with_detail(format!("its SHA-256 is {actual}"))
                .with_help("nothing was installed; try again, and check any proxy between you and the registry"));
        }
        let folder = folder.to_owned();
        let unpacked = tokio::task::spawn_blocking(move || unpack(archive, &published, release, &folder)).await;
        unpacked.map_err(|error| failed(&error))?.map_err(|error| failed(&error))
    }

    /// The archive's address and checksum, and the release's checksums for all platforms.
    async fn describe(&self, client: &Client, release: Release) -> io::Result<(Url, String, Checksums)> {
        let (Release { namespace, name, version }, (os, arch)) = (release, platform());
        let origin = self.url.trim_end_matches('/');
        let url = format!("{origin}/v1/providers/{namespace}/{name}/{version}/download/{os}/{arch}");
        let url = Url::parse(&url).map_err(io::Error::other)?;
        let download: Download = get(client, url.clone()).await?.json().await.map_err(io::Error::other)?;
        let sums = get(client, url.join(&download.shasums_url).map_err(io::Error::other)?).await?;
        let prefix = format!("terraform-provider-{name}_{version}_");
        let entry = |line: &str| {
            let (sum, file) = line.split_once(' ')?;
            Some((file.trim().strip_prefix(&prefix)?.strip_suffix(".zip")?.to_owned(), sum.to_owned()))
        };
        let published = sums.text().await.map_err(io::Error::other)?.lines().filter_map(entry).collect();
        Ok((url.join(&download.download_url).map_err(io::Error::other)?, download.shasum, published))
    }

    /// Downloads to a nameless file, and returns it with its SHA-256.
    async fn fetch(&self, client: &Client, url: Url) -> io::Result<(std::fs::File, String)> {
        fs_err::create_dir_all(&self.store)?;
        let mut file = tempfile::tempfile_in(&self.store)?;
        let mut digest = Context::new(&SHA256);
        let mut response = get(client, url).await?;
        while let Some(chunk) = response.chunk().await.map_err(io::Error::other)? {
            digest.update(&chunk);
            file.write_all(&chunk)?;
        }
        Ok((file, hex::encode(digest.finish())))
    }
}

pub(super) fn client() -> io::Result<Client> {
    Client::builder().connect_timeout(STALL).read_timeout(STALL).build().map_err(io::Error::other)
}

pub(super) async fn get(client: &Client, url: Url) -> io::Result<Response> {
    client.get(url).send().await.and_then(Response::error_for_status).map_err(io::Error::other)
}

/// Fills a draft and renames it, so that `folder` is whole or absent.
fn unpack(archive: std::fs::File, published: &Checksums, release: Release, folder: &Path) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    fs_err::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    let mut archive = zip::ZipArchive::new(archive)?;
    let count = archive.len();
    let is_wanted = |index: &usize| {
        archive.by_index(*index).is_ok_and(|entry| entry.enclosed_name().is_some_and(|path| is_binary(&path, release)))
    };
    let index = (0..count).find(is_wanted).ok_or_else(|| io::Error::other("the archive holds no provider"))?;
    let mut binary =
        fs_err::File::create(draft.path().join(format!("terraform-provider-{}_v{}", release.name, release.version)))?;
    io::copy(&mut archive.by_index(index)?, &mut binary)?;
    binary.set_permissions(PermissionsExt::from_mode(0o755))?;
    binary.sync_all()?;
    fs_err::write(draft.path().join(PUBLISHED), serde_json::to_vec(published)?)?;
    // Another run may have got there first, with the same content.
    fs_err::rename(draft.path(), folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
}

fn platform_name() -> String {
    let (os, arch) = platform();
    format!("{os}_{arch}")
}
