//! The blob client against Microsoft's emulator, which checks signatures and XML as the service does.

use std::path::PathBuf;
use std::process::Stdio;

use purlin_arm::Options;
use purlin_arm::blob::{BlobAuth, BlobClient, BlobKind, BlobUpload, StaticWebsite};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

const KEY: &str = "cHVybGluLXRlc3Qta2V5";

fn program() -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".cache"));
    let tools = variable("PURLIN_TEST_TOOLS").unwrap_or_else(|| cache().join("purlin-test-tools"));
    tools.join("azurite/node_modules/.bin/azurite-blob")
}

#[tokio::test]
async fn every_call_is_accepted_and_read_back() {
    let mut azurite = Command::new(program())
        .args(["--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--disableTelemetry", "--silent"])
        .env("AZURITE_ACCOUNTS", format!("acct:{KEY}"))
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("scripts/test installs Azurite");
    let mut lines = BufReader::new(azurite.stdout.take().unwrap()).lines();
    let endpoint = loop {
        let line = lines.next_line().await.unwrap().expect("Azurite ended");
        if let Some(start) = line.find("http://") {
            break format!("{}/acct", &line[start..]);
        }
    };
    let connect = |key: &str| {
        BlobClient::new(&endpoint, BlobAuth::SharedKey { account: "acct".into(), key: key.into() }, Options::default())
    };
    assert_eq!(connect("d3Jvbmc=").unwrap().list("files", "").await.unwrap_err().status(), Some(403));
    let blobs = connect(KEY).unwrap();
    blobs.create_container("files").await.unwrap();
    blobs.create_container("files").await.unwrap();

    for (kind, name) in [(BlobKind::Block, "a/é + b&c.txt"), (BlobKind::Append, "a/log"), (BlobKind::Page, "disk.vhd")]
    {
        let metadata = [("team".to_owned(), "web".to_owned())].into();
        let content_type = Some("text/plain".to_owned());
        let upload = BlobUpload { kind, content: vec![0; 512].into(), content_type, metadata, ..BlobUpload::default() };
        blobs.put("files", name, upload).await.unwrap();
        let found = blobs.properties("files", name).await.unwrap().unwrap();
        assert_eq!(
            (found.kind, found.size, found.content_type.as_deref()),
            (Some(kind), Some(512), Some("text/plain"))
        );
        assert!(found.is_unleased() && found.last_modified.is_some() && found.metadata["team"] == "web");
    }
    blobs.set_metadata("files", "a/log", [("set".to_owned(), "b".to_owned())].into()).await.unwrap();
    let listed = blobs.list("files", "a/").await.unwrap();
    assert_eq!(listed.iter().map(|blob| blob.name.as_str()).collect::<Vec<_>>(), ["a/log", "a/é + b&c.txt"]);
    assert!(listed[0].is_unleased() && listed[0].metadata["set"] == "b");

    let (name, digest) = (&listed[1].name, &listed[1].content_md5);
    blobs.set_content_headers("files", name, Some("text/csv"), None).await.unwrap();
    blobs.set_tier("files", name, "Cool").await.unwrap();
    let found = blobs.properties("files", name).await.unwrap().unwrap();
    assert_eq!((found.content_type.as_deref(), found.access_tier.as_deref()), (Some("text/csv"), Some("Cool")));
    assert_eq!((found.size, &found.content_md5), (Some(512), digest));

    assert_eq!(blobs.delete("files", "a/log", Some("0x1")).await.unwrap_err().status(), Some(412));
    blobs.delete("files", "a/log", listed[0].etag.as_deref()).await.unwrap();
    assert_eq!(blobs.properties("files", "a/log").await.unwrap(), None);

    let website =
        StaticWebsite { index_document: Some("index.html".into()), error_404_document: Some("404.html".into()) };
    for wanted in [Some(website), None] {
        blobs.set_static_website(wanted.as_ref()).await.unwrap();
        assert_eq!(blobs.static_website().await.unwrap(), wanted);
    }
}
