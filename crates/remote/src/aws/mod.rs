//! S3 and KMS.

mod host;
mod kms;
mod session;

use std::sync::Arc;

use object_store::{
    ObjectStore,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
};
use purlin_model::{Diagnostic, Result};
use url::{Host, Url};

pub(crate) use self::kms::Kms;
use self::session::Session;
use crate::{Variables, address::Address, http_client};

/// These tune the AWS SDK in ways that change nothing here.
const SDK_TUNING: [&str; 3] = ["rate_limiter_capacity", "request_checksum_calculation", "response_checksum_validation"];

/// The client for an `s3://` URL.
pub(crate) async fn bucket(address: &mut Address, variables: &Variables) -> Result<Arc<dyn ObjectStore>> {
    let session = Session::open(address, variables, "S3").await?;
    let path_style = address.take_switch(&["s3ForcePathStyle", "use_path_style", "hostname_immutable"])?;
    address.refuse_switch("accelerate", "leave it out")?;
    for name in SDK_TUNING {
        address.take(name);
    }
    let name = address.bucket()?.to_owned();
    let (endpoint, virtual_host) = bucket_endpoint(session.endpoint("s3")?, &name, path_style);
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(name)
        .with_region(&session.region)
        .with_endpoint(endpoint)
        .with_virtual_hosted_style_request(virtual_host)
        .with_skip_signature(address.take_switch(&["anonymous"])?)
        .with_client_options(http_client::options())
        .with_retry(http_client::retries())
        .with_credentials(Arc::new(session));
    for (parameter, setting) in [("ssetype", "aws_server_side_encryption"), ("kmskeyid", "aws_sse_kms_key_id")] {
        if let Some(value) = address.take(parameter) {
            builder =
                builder.with_config(setting.parse::<AmazonS3ConfigKey>().map_err(http_client::bad_settings)?, value);
        }
    }
    Ok(Arc::new(builder.build().map_err(http_client::bad_settings)?))
}

/// The endpoint to give the client, and whether its host names the bucket. As in the AWS SDK, it does unless asked
/// not to, or unless no such host can exist.
fn bucket_endpoint(mut service: Url, bucket: &str, path_style: bool) -> (String, bool) {
    let host = match service.host() {
        Some(Host::Domain(domain)) if domain != "localhost" && !path_style && !bucket.contains(['.', '_']) => {
            Some(format!("{bucket}.{domain}"))
        }
        _ => None,
    };
    let virtual_host = host.is_some_and(|host| service.set_host(Some(&host)).is_ok());
    (service.as_str().trim_end_matches('/').to_owned(), virtual_host)
}

fn parse_endpoint(text: &str, plain_http: bool) -> Result<Url> {
    let scheme = if plain_http { "http" } else { "https" };
    let url = if text.contains("://") { text.parse::<Url>() } else { format!("{scheme}://{text}").parse() };
    url.ok()
        .filter(|url| url.has_host())
        .ok_or_else(|| Diagnostic::error(format!("the endpoint `{text}` is not a URL")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bucket_is_in_the_host_where_it_can_be() {
        let endpoint =
            |text, bucket, path_style| bucket_endpoint(parse_endpoint(text, false).unwrap(), bucket, path_style);
        assert_eq!(endpoint("s3.example", "state", false), ("https://state.s3.example".into(), true));
        assert_eq!(endpoint("s3.example", "state", true), ("https://s3.example".into(), false));
        assert_eq!(endpoint("s3.example", "my.state", false), ("https://s3.example".into(), false));
        assert_eq!(endpoint("http://127.0.0.1:9000", "state", false), ("http://127.0.0.1:9000".into(), false));
    }
}
