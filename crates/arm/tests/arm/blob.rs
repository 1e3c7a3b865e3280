use purlin_arm::Outcome;
use purlin_arm::blob::{BlobAuth, BlobClient, BlobKind, BlobUpload, StaticWebsite};

use crate::mock::{Answer, Mock, quick};

fn with_key(mock: &Mock) -> BlobClient {
    let auth = BlobAuth::SharedKey { account: "acct".into(), key: "a2V5".into() };
    BlobClient::new(&format!("{}/acct/", mock.url), auth, quick()).unwrap()
}

#[tokio::test]
async fn a_listing_reads_leases_on_every_page() {
    let page = |name: &str, lease: &str, next: &str| {
        let xml = format!(
            "\u{feff}<?xml version=\"1.0\"?><EnumerationResults ContainerName=\"c\"><Prefix>v</Prefix><Blobs><Blob>\
             <Name>{name}</Name><Properties><Last-Modified>Sun, 06 Nov 1994 08:49:37 GMT</Last-Modified><Etag>0x1</Etag>\
             <Content-MD5 /><BlobType>PageBlob</BlobType>{lease}</Properties><Metadata><Set>a</Set></Metadata>\
             <OrMetadata /></Blob></Blobs>{next}</EnumerationResults>"
        );
        Answer::text(200, &xml)
    };
    let free = "<LeaseStatus>unlocked</LeaseStatus><LeaseState>available</LeaseState>";
    let empty = Answer::text(200, "<EnumerationResults><Blobs /><NextMarker /></EnumerationResults>");
    let mock = Mock::start([
        page("v&amp;1", free, "<NextMarker>m</NextMarker>"),
        page("v2", "", "<NextMarker>n</NextMarker>"),
        empty,
    ])
    .await;
    let blobs = with_key(&mock).list("c", "v").await.unwrap();
    assert_eq!(
        blobs.iter().map(|blob| (&*blob.name, blob.is_unleased())).collect::<Vec<_>>(),
        [("v&1", true), ("v2", false)]
    );
    assert_eq!((blobs[0].kind, blobs[0].last_modified.unwrap().as_second()), (Some(BlobKind::Page), 784_111_777));
    assert_eq!(blobs[0].metadata["set"], "a");
    assert_eq!(mock.calls()[1], "GET /acct/c?restype=container&comp=list&include=metadata&prefix=v&marker=m");
    assert!(mock.seen()[0].header("authorization").starts_with("SharedKey acct:"));
}

#[tokio::test]
async fn a_blob_is_written_read_and_deleted_with_a_storage_token() {
    let mock = Mock::start([
        Answer::text(201, ""),
        Answer::text(200, "").header("x-ms-blob-type", "BlockBlob").header("x-ms-meta-team", "a"),
        Answer::text(412, "<Error><Code>LeaseIdMissing</Code><Message>It is leased.\nRequestId:1</Message></Error>"),
        Answer::text(404, "").header("x-ms-error-code", "BlobNotFound"),
    ])
    .await;
    let client = mock.client().await;
    let auth = || BlobAuth::Bearer(client.credential().clone());
    let blobs = client.blobs(&mock.url, auth()).unwrap();
    blobs.put("$web", "a b/c", BlobUpload { content: "hello".into(), ..BlobUpload::default() }).await.unwrap();
    assert_eq!(blobs.properties("$web", "a b/c").await.unwrap().unwrap().metadata["team"], "a");
    assert_eq!(
        blobs.delete("$web", "a b/c", Some("0x1")).await.unwrap_err().to_string(),
        "LeaseIdMissing: It is leased."
    );
    assert_eq!(blobs.properties("$web", "gone").await.unwrap(), None);

    let seen = mock.seen();
    assert_eq!((&*mock.calls()[0], &*seen[0].body), ("PUT /$web/a%20b/c", "hello"));
    assert_eq!(seen[0].header("authorization"), "Bearer t:https://storage.azure.com/.default");
    assert_eq!(seen[2].header("if-match"), "0x1");
    assert!(blobs.delete("$web", "", None).await.is_err() && mock.calls().len() == 4);
    assert!(client.blobs("https://elsewhere.invalid", auth()).is_err());
}

#[tokio::test]
async fn an_append_blob_whose_content_is_refused_still_exists() {
    let mock = Mock::start([Answer::text(201, ""), Answer::text(403, "")]).await;
    let upload = BlobUpload { kind: BlobKind::Append, content: "line".into(), ..BlobUpload::default() };
    assert_eq!(with_key(&mock).put("c", "log", upload).await.unwrap_err().outcome(), Outcome::Unknown);
}

#[tokio::test]
async fn a_new_content_type_keeps_the_other_headers() {
    let present = Answer::text(200, "").header("content-type", "a/old").header("cache-control", "no-store");
    let mock = Mock::start([present, Answer::text(200, "")]).await;
    with_key(&mock).set_content_headers("c", "b", Some("a/new"), None).await.unwrap();
    let sent =
        ["content-type", "cache-control"].map(|name| mock.seen()[1].header(&format!("x-ms-blob-{name}")).to_owned());
    assert_eq!(sent, ["a/new", "no-store"]);
}

#[tokio::test]
async fn the_static_website_is_set_and_read() {
    let properties = |website: &str| {
        let xml = format!(
            "<StorageServiceProperties><Logging><Read>false</Read></Logging>{website}</StorageServiceProperties>"
        );
        Answer::text(200, &xml)
    };
    let on = "<StaticWebsite><Enabled>true</Enabled><IndexDocument>a&amp;b</IndexDocument></StaticWebsite>";
    let mock = Mock::start([Answer::text(202, ""), properties(on), properties("")]).await;
    let (blobs, website) =
        (with_key(&mock), StaticWebsite { index_document: Some("a&b".into()), error_404_document: None });
    blobs.set_static_website(Some(&website)).await.unwrap();
    assert_eq!(mock.calls(), ["PUT /acct/?restype=service&comp=properties"]);
    assert!(mock.seen()[0].body.contains(on));
    assert_eq!(blobs.static_website().await.unwrap(), Some(website));
    assert_eq!(blobs.static_website().await.unwrap(), None);
}
