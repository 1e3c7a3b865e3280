//! `storage:Blob`.

use std::sync::LazyLock;

use async_trait::async_trait;
use purlin_arm::blob::{BlobClient, BlobKind, BlobUpload};
use purlin_arm::{Error, ErrorKind, Outcome, if_found};
use purlin_azure_catalogue::{AutoName, NameRule, Naming, Property, Resource, Type};
use purlin_model::{Diagnostic, Properties, PropertyPath, Value, diff};
use serde_json::{Value as Json, json};

use super::describe::{field, parameter, resource, text};
use super::{ACCOUNT, Api, Target, Write, after_writing, before_writing};
use crate::kind::Kind;
use crate::schema::address::BLOB_NAME;

pub(crate) fn kind() -> Kind {
    static RESOURCE: LazyLock<Resource> = LazyLock::new(describe);
    Kind { resource: &RESOURCE, api: &Blob }
}

fn describe() -> Resource {
    let both = || {
        let metadata = field("metadata", Type::Map(Box::new(Type::String)));
        [text("accessTier"), text("contentMd5"), text("contentType"), metadata, text("type")]
    };
    let source = Property { never_returned: true, ..field("source", Type::Any) };
    let inputs = ["resourceGroupName", "accountName", "containerName", BLOB_NAME].map(parameter);
    let mut blob = resource(
        "azure-native:storage:Blob",
        format!("{ACCOUNT}/blobServices/default/containers/{{containerName}}/blobs/{{{BLOB_NAME}}}"),
        inputs.into_iter().chain(both()).chain([source]).collect(),
        both().into_iter().chain([text("name"), text("url")]).collect(),
    );
    blob.raw_placeholders.push(BLOB_NAME.to_owned());
    blob.replace_on_change.push("type".to_owned());
    let rule = NameRule { max_length: Some(1024), ..NameRule::default() };
    blob.naming = Some(Naming { input: BLOB_NAME.to_owned(), auto: AutoName::Copy, rule });
    blob
}

struct Blob;

impl Target<'_> {
    pub(super) async fn blob_service(&self) -> Result<BlobClient, Error> {
        self.connection.blob_service(&self.ancestor(ACCOUNT)?).await.map_err(before_writing)
    }
}

#[async_trait]
impl Api for Blob {
    async fn get(&self, target: &Target<'_>) -> Result<Option<Json>, Error> {
        let Some(service) = if_found(target.blob_service().await)? else { return Ok(None) };
        let (container, name) = (target.parameter("containerName"), target.parameter(BLOB_NAME));
        let Some(blob) = service.properties(container, name).await? else { return Ok(None) };
        Ok(Some(json!({
            "name": name,
            "url": service.url(container, name)?.as_str(),
            "type": blob.kind.map(type_name),
            "accessTier": blob.access_tier,
            "contentMd5": blob.content_md5,
            "contentType": blob.content_type,
            "metadata": blob.metadata,
        })))
    }

    async fn put(&self, target: &Target<'_>, write: Write<'_>) -> Result<Json, Error> {
        let (service, upload) = (target.blob_service().await?, upload(write.inputs).await?);
        let (container, name) = (target.parameter("containerName"), target.parameter(BLOB_NAME));
        let mentions = |key: &str| write.prior.into_iter().chain([write.inputs]).any(|inputs| inputs.contains_key(key));
        // A blob that has no source, such as an imported one, holds content that is not the program's to overwrite.
        let keeps_content = write.prior.is_some()
            && !mentions("source")
            && service.properties(container, name).await.map_err(before_writing)?.is_some();
        if keeps_content {
            amend(&service, container, name, upload, mentions).await.map_err(after_writing)?;
        } else {
            service.put(container, name, upload).await?;
        }
        target.read_back().await
    }

    async fn delete(&self, target: &Target<'_>) -> Result<(), Error> {
        target.blob_service().await?.delete(target.parameter("containerName"), target.parameter(BLOB_NAME), None).await
    }

    fn check(&self, inputs: &Properties) -> purlin_model::Result<()> {
        let refuse = |key, message| Err(Diagnostic::error(message).with_property(PropertyPath::of(key)));
        let source = inputs.get("source").map(Value::unmarked);
        if !matches!(source, None | Some(Value::Asset(_) | Value::Archive(_) | Value::Unknown)) {
            return refuse("source", "a blob's source must be an asset or an archive, such as a `FileAsset`");
        }
        match inputs.get("type").and_then(Value::as_str) {
            None | Some("Block" | "Append") => Ok(()),
            Some(_) => refuse("type", "a blob's type must be Block or Append"),
        }
    }

    /// The slashes in a blob's name make no folders: `docs/index.html` outlives `docs`.
    fn holds_others(&self, _: &Resource) -> bool {
        false
    }

    /// Once someone has overwritten the blob, it no longer holds the source, and the next update uploads that again.
    fn drop_stale_inputs(&self, inputs: &mut Properties, before: &Properties, now: &Properties) {
        let digest = |outputs: &Properties| outputs.get("contentMd5").cloned().unwrap_or_default();
        if !before.is_empty() && !diff::same(&digest(before), &digest(now)) {
            inputs.remove("source");
        }
    }
}

/// Sets the properties that the program `mentions`, now or before, and leaves the content and the others as they are.
async fn amend(
    service: &BlobClient,
    container: &str,
    name: &str,
    wanted: BlobUpload,
    mentions: impl Fn(&str) -> bool,
) -> Result<(), Error> {
    let content_type = wanted.content_type.as_deref().or(mentions("contentType").then_some("application/octet-stream"));
    if content_type.is_some() || wanted.content_md5.is_some() {
        service.set_content_headers(container, name, content_type, wanted.content_md5.as_deref()).await?;
    }
    if mentions("metadata") {
        service.set_metadata(container, name, wanted.metadata).await?;
    }
    // An archived blob takes no other change, so this comes last.
    if let Some(tier) = &wanted.access_tier {
        service.set_tier(container, name, tier).await?;
    }
    Ok(())
}

fn type_name(kind: BlobKind) -> &'static str {
    match kind {
        BlobKind::Block => "Block",
        BlobKind::Append => "Append",
        BlobKind::Page => "Page",
    }
}

async fn upload(inputs: &Properties) -> Result<BlobUpload, Error> {
    let text = |key: &str| inputs.get(key).and_then(Value::as_str).map(str::to_owned);
    let kind = if text("type").as_deref() == Some("Append") { BlobKind::Append } else { BlobKind::Block };
    let metadata = inputs.get("metadata").and_then(Value::as_object).into_iter().flatten();
    Ok(BlobUpload {
        kind,
        content: content(inputs.get("source").cloned().unwrap_or_default()).await?.into(),
        content_type: text("contentType"),
        content_md5: text("contentMd5"),
        access_tier: text("accessTier"),
        metadata: metadata.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect(),
    })
}

async fn content(source: Value) -> Result<Vec<u8>, Error> {
    let read = tokio::task::spawn_blocking(move || match source.unmarked() {
        Value::Asset(asset) => purlin_assets::read(asset),
        Value::Archive(archive) => purlin_assets::zip(archive),
        _ => Ok(Vec::new()),
    });
    read.await.map_err(invalid)?.map_err(invalid)
}

fn invalid(problem: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidRequest(problem.to_string()), Outcome::Rejected)
}
