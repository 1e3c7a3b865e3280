//! State in S3, Azure Blob Storage and Google Cloud Storage, and stack keys in AWS KMS and Azure Key Vault.
//!
//! URLs, their parameters and the variables are Pulumi's. A machine's metadata address is contacted only when a
//! variable asks for that kind of login.

mod address;
mod aws;
mod azure;
mod bucket;
mod data_key;
mod google;
mod http_client;
mod variables;

use std::sync::Arc;

use purlin_model::{Diagnostic, Result};
use purlin_state::store::Store;

use crate::{address::Address, bucket::Bucket};
pub use crate::{
    data_key::{DataKey, KeyService},
    variables::Variables,
};

/// The store at an `s3://`, `azblob://` or `gs://` URL. Nothing is sent until it is used.
pub async fn open_store(url: &str, variables: &Variables) -> Result<Arc<dyn Store>> {
    let mut address = Address::parse(url)?;
    let prefix =
        [Some(address.path.clone()), address.take("prefix")].into_iter().flatten().collect::<Vec<_>>().join("/");
    let objects = match address.scheme.as_str() {
        "s3" => aws::bucket(&mut address, variables).await?,
        "azblob" => azure::container(&mut address, variables)?,
        "gs" => google::bucket(&address, variables)?,
        other => {
            return Err(Diagnostic::error(format!("purlin does not support `{other}://` backends"))
                .with_help("use `file://`, `s3://`, `azblob://` or `gs://`"));
        }
    };
    address.refuse_the_rest()?;
    Ok(Arc::new(Bucket::new(objects, format!("{}://{}", address.scheme, address.host), &prefix)?))
}
