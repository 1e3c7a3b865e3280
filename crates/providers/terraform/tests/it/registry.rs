//! Downloads from a registry on loopback.

use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Path;
use axum::routing::get;
use axum::{Json, Router};
use purlin_model::{Events, Result};
use purlin_terraform::install::{Registry, Release, Source};
use serde_json::json;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

const RELEASE: Release = Release::hashicorp("random", "3.9.0");
const PLATFORMS: [&str; 4] = ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"];

fn archive(word: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in
        [("LICENSE", String::new()), ("terraform-provider-random", format!("#!/bin/sh\necho {word}"))]
    {
        zip.start_file(name, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored)).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A registry that publishes the checksum of one archive and serves another. Returns its URL and a count of downloads.
async fn registry(published: &str, served: &str) -> (String, Arc<AtomicUsize>) {
    #[allow(deprecated, reason = "ring is the only provider that purlin builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let sum = hex::encode(ring::digest::digest(&ring::digest::SHA256, &archive(published)));
    let sums = PLATFORMS.map(|platform| format!("{sum}  terraform-provider-random_3.9.0_{platform}.zip\n")).concat();
    let (served, downloads) = (archive(served), Arc::new(AtomicUsize::new(0)));
    let counter = downloads.clone();
    let describe = |Path((os, arch)): Path<(String, String)>| async move {
        Json(json!({"download_url": format!("/files/{os}_{arch}"), "shasums_url": "/sums", "shasum": sum}))
    };
    let download = || async move {
        counter.fetch_add(1, Ordering::SeqCst);
        served
    };
    let versions = json!({"versions": [{"version": "3.10.0"}, {"version": "4.0.0-rc1"}, {"version": "3.9.0"}]});
    let routes = Router::new()
        .route("/v1/providers/hashicorp/random/3.9.0/download/{os}/{arch}", get(describe.clone()))
        .route("/v1/providers/acme/random/3.9.0/download/{os}/{arch}", get(describe))
        .route("/v1/providers/acme/random/versions", get(|| async { Json(versions) }))
        .route("/sums", get(|| async move { sums }))
        .route("/files/{platform}", get(download));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    (url, downloads)
}

fn source(url: &str, home: &TempDir, project: &TempDir) -> Source {
    let (store, lock_file) = (home.path().join("providers"), project.path().join("Purlin.lock"));
    Source::Registry(Registry { url: url.into(), store, lock_file, events: Events::discard() })
}

async fn install(url: &str, home: &TempDir, project: &TempDir) -> Result<PathBuf> {
    source(url, home, project).binary(RELEASE).await
}

fn folder() -> TempDir {
    tempfile::tempdir().unwrap()
}

#[tokio::test]
async fn a_provider_is_downloaded_once_and_pinned_for_every_platform() {
    let (url, downloads) = registry("genuine", "genuine").await;
    let (home, project, other_project) = (folder(), folder(), folder());
    let binary = install(&url, &home, &project).await.unwrap();
    assert_eq!(
        Command::new("sh").args(["-c", "test -x \"$0\" && sh \"$0\""]).arg(&binary).output().unwrap().stdout,
        b"genuine\n"
    );
    let lock = fs::read_to_string(project.path().join("Purlin.lock")).unwrap();
    assert!(PLATFORMS.iter().all(|platform| lock.contains(platform)) && !lock.contains("127.0.0.1"), "{lock}");

    assert_eq!(install(&url, &home, &other_project).await.unwrap(), binary);
    assert_eq!(fs::read_to_string(other_project.path().join("Purlin.lock")).unwrap(), lock);
    assert_eq!(downloads.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_download_with_the_wrong_checksum_is_not_installed() {
    let (url, _) = registry("genuine", "altered").await;
    let (home, project) = (folder(), folder());
    let error = install(&url, &home, &project).await.unwrap_err();
    assert!(error.message.contains("does not have its published checksum"), "{error}");
    assert!(!home.path().join("providers/random").exists() && !project.path().join("Purlin.lock").exists());
}

#[tokio::test]
async fn a_lock_of_format_1_refuses_another_archive_whether_downloaded_or_not() {
    let (url, downloads) = registry("republished", "republished").await;
    let (home, project) = (folder(), folder());
    fs::write(project.path().join("Purlin.lock"), include_str!("../fixtures/v1.lock")).unwrap();
    assert!(install(&url, &home, &project).await.unwrap_err().message.contains("does not match the lock file"));
    assert_eq!(downloads.load(Ordering::SeqCst), 0);

    install(&url, &home, &folder()).await.unwrap();
    let error = install(&url, &home, &project).await.unwrap_err();
    assert!(error.to_string().contains("the lock file has 1111"), "{error}");
}

#[tokio::test]
async fn a_damaged_or_newer_lock_is_refused() {
    let (url, _) = registry("genuine", "genuine").await;
    for (text, expected) in
        [("{\"format\": 1, \"prov", "cannot read the lock file"), ("{\"format\": 2}", "has format 2")]
    {
        let project = folder();
        fs::write(project.path().join("Purlin.lock"), text).unwrap();
        assert!(install(&url, &folder(), &project).await.unwrap_err().message.contains(expected));
    }
}

#[tokio::test]
async fn a_mirror_that_lacks_the_release_says_where_it_goes() {
    let error = Source::Mirror(folder().path().into()).binary(RELEASE).await.unwrap_err();
    assert!(error.help.as_ref().unwrap().contains("hashicorp/random/3.9.0/"), "{error}");
}

#[tokio::test]
async fn a_namesake_in_another_namespace_is_another_provider() {
    let (url, downloads) = registry("genuine", "genuine").await;
    let (home, project) = (folder(), folder());
    let source = source(&url, &home, &project);
    assert_eq!(source.latest("acme", "random").await.unwrap().to_string(), "3.10.0");
    assert!(source.latest("acme", "absent").await.unwrap_err().to_string().contains("404"));

    let namesake = source.binary(Release { namespace: "acme", ..RELEASE }).await.unwrap();
    assert_ne!(source.binary(RELEASE).await.unwrap(), namesake);
    assert_eq!(downloads.load(Ordering::SeqCst), 2);
    let lock = fs::read_to_string(project.path().join("Purlin.lock")).unwrap();
    assert!(lock.contains("\"acme/random@3.9.0\"") && lock.contains("\"random@3.9.0\""), "{lock}");
}
