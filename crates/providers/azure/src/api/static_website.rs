//! `storage:StorageAccountStaticWebsite`.

use std::sync::LazyLock;

use async_trait::async_trait;
use purlin_arm::blob::StaticWebsite;
use purlin_arm::{Error, if_found};
use purlin_azure_catalogue::Resource;
use purlin_model::Value;
use serde_json::{Value as Json, json};

use super::describe::{parameter, resource, text};
use super::{ACCOUNT, Api, Target, Write};
use crate::kind::Kind;

const INDEX: &str = "indexDocument";
const NOT_FOUND: &str = "error404Document";

pub(crate) fn kind() -> Kind {
    static RESOURCE: LazyLock<Resource> = LazyLock::new(|| {
        resource(
            "azure-native:storage:StorageAccountStaticWebsite",
            format!("{ACCOUNT}/staticWebsite"),
            vec![parameter("resourceGroupName"), parameter("accountName"), text(INDEX), text(NOT_FOUND)],
            vec![text("containerName"), text(INDEX), text(NOT_FOUND)],
        )
    });
    Kind { resource: &RESOURCE, api: &Website }
}

struct Website;

#[async_trait]
impl Api for Website {
    async fn get(&self, target: &Target<'_>) -> Result<Option<Json>, Error> {
        let Some(service) = if_found(target.blob_service().await)? else { return Ok(None) };
        Ok(service.static_website().await?.as_ref().map(to_json))
    }

    async fn put(&self, target: &Target<'_>, write: Write<'_>) -> Result<Json, Error> {
        let document = |key| write.inputs.get(key).and_then(Value::as_str).map(str::to_owned);
        let website = StaticWebsite { index_document: document(INDEX), error_404_document: document(NOT_FOUND) };
        target.blob_service().await?.set_static_website(Some(&website)).await?;
        Ok(to_json(&website))
    }

    async fn delete(&self, target: &Target<'_>) -> Result<(), Error> {
        target.blob_service().await?.set_static_website(None).await
    }
}

fn to_json(website: &StaticWebsite) -> Json {
    json!({"containerName": "$web", INDEX: website.index_document, NOT_FOUND: website.error_404_document})
}
