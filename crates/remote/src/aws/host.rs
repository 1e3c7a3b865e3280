//! What the credential chain needs from its host: files, commands, HTTP and hashes.

use bytes::Bytes;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, Result, StaticEnv, crypto::CryptoProvider,
};
use ring::{digest, hmac};

use crate::{Variables, http_client::Http};

pub(super) fn context(variables: &Variables, http: Http) -> Context {
    let sts = variables.get("AWS_ENDPOINT_URL_STS").or_else(|| variables.get("AWS_ENDPOINT_URL"));
    Context::new()
        .with_env(StaticEnv { home_dir: variables.home(), envs: variables.to_map() })
        .with_http_send(Routed { http, sts })
        .with_file_read(Host)
        .with_command_execute(Host)
        .with_crypto(Host)
}

#[derive(Debug)]
struct Host;

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        tokio::fs::read(path).await.map_err(|error| Error::unexpected(format!("cannot read {path}")).with_source(error))
    }
}

impl CommandExecute for Host {
    async fn command_execute<'a>(&'a self, program: &'a str, args: &'a [&'a str]) -> Result<CommandOutput> {
        let output = tokio::process::Command::new(program).args(args).kill_on_drop(true).output().await;
        let output = output.map_err(|error| Error::unexpected(format!("cannot run {program}")).with_source(error))?;
        Ok(CommandOutput { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr: output.stderr })
    }
}

/// The chain sends a profile's `AssumeRole` to AWS itself, whatever endpoint is configured. This puts that right.
#[derive(Debug)]
struct Routed {
    http: Http,
    sts: Option<String>,
}

impl HttpSend for Routed {
    async fn http_send(&self, mut request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        if let Some(url) = self.sts.as_deref().and_then(|sts| rerouted(request.uri(), sts)) {
            *request.uri_mut() = url.parse().map_err(|_| Error::config_invalid("the endpoint of STS is not a URL"))?;
        }
        self.http.send(request.map(Into::into)).await.map_err(|error| Error::unexpected(error.to_string()))
    }
}

/// Where a request goes instead, if it is for one of AWS's own STS endpoints.
fn rerouted(uri: &http::Uri, sts: &str) -> Option<String> {
    uri.host().filter(|host| host.starts_with("sts.") && host.contains(".amazonaws.com"))?;
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Some(format!("{}/{query}", sts.trim_end_matches('/')))
}

impl CryptoProvider for Host {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn sized<const N: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; N]> {
    hash.as_ref().try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_requests_for_sts_follow_its_endpoint() {
        let route = |url: &str| rerouted(&url.parse().unwrap(), "http://127.0.0.1:5000/");
        assert_eq!(route("https://sts.eu-north-1.amazonaws.com/?Action=A").unwrap(), "http://127.0.0.1:5000/?Action=A");
        assert_eq!(route("https://portal.sso.eu-north-1.amazonaws.com/federation"), None);
    }
}
