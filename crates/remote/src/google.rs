//! Google Cloud Storage.

use std::sync::Arc;

use object_store::{ObjectStore, gcp::GoogleCloudStorageBuilder};
use purlin_model::{Diagnostic, Result};

use crate::{Variables, address::Address, http_client};

/// Where `gcloud auth application-default login` leaves its credentials, under the home folder.
const GCLOUD_LOGIN: &str = ".config/gcloud/application_default_credentials.json";

/// The client for a `gs://` URL.
pub(crate) fn bucket(address: &Address, variables: &Variables) -> Result<Arc<dyn ObjectStore>> {
    let builder = GoogleCloudStorageBuilder::new()
        .with_bucket_name(address.bucket()?)
        .with_client_options(http_client::options())
        .with_retry(http_client::retries());
    Ok(Arc::new(logged_in(builder, variables)?.build().map_err(http_client::bad_settings)?))
}

fn logged_in(builder: GoogleCloudStorageBuilder, variables: &Variables) -> Result<GoogleCloudStorageBuilder> {
    let gcloud = || variables.home().map(|home| home.join(GCLOUD_LOGIN)).filter(|file| file.exists());
    let file = variables.get("GOOGLE_APPLICATION_CREDENTIALS").or_else(|| Some(gcloud()?.display().to_string()));
    if let Some(host) = variables.get("STORAGE_EMULATOR_HOST") {
        let url = if host.contains("://") { host } else { format!("http://{host}") };
        Ok(builder.with_base_url(&url).with_bearer_token("emulator"))
    } else if let Some(key) = variables.get("GOOGLE_CREDENTIALS") {
        Ok(builder.with_service_account_key(key))
    } else if let Some(token) = variables.get("GOOGLE_OAUTH_ACCESS_TOKEN") {
        Ok(builder.with_bearer_token(token))
    } else if let Some(file) = file {
        Ok(builder.with_application_credentials(file))
    } else if variables.get("GCE_METADATA_HOST").is_some() {
        // Given no credentials, the client asks the metadata server.
        Ok(builder)
    } else {
        Err(Diagnostic::error("no Google Cloud credentials were found").with_help(
            "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS; \
             to use a machine's own account, set GCE_METADATA_HOST=metadata.google.internal",
        ))
    }
}
