//! The servers that hold buckets, and a relay in front of them that can misbehave.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use purlin_arm::blob::{BlobAuth, BlobClient};
use tokio::runtime::Runtime;

use crate::harness::{Lab, Running, tool, wait_until};

pub(super) const AZURE_ACCOUNT: &str = "tester";
pub(super) const AZURE_KEY: &str = "bm90IGEgcmVhbCBrZXk=";
pub(super) const AWS_LOGIN: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "FROMVARIABLE"), ("AWS_SECRET_ACCESS_KEY", "x")];

/// A server with an empty bucket named `state`.
pub(super) struct Server {
    /// `127.0.0.1:PORT` of the relay.
    pub(super) address: String,
    pub(super) runtime: Runtime,
    relay: Arc<Relay>,
    _process: Running,
}

/// What the relay does, and what it has seen.
#[derive(Default)]
pub(super) struct Conduct {
    /// Answers 503 to everything.
    pub(super) down: bool,
    /// A header to leave out.
    pub(super) ignored_header: Option<&'static str>,
    /// Answers 500 to every nth conditional write, after carrying it out.
    pub(super) lose_every: Option<usize>,
    pub(super) latency: Duration,
    pub(super) authorization: String,
    pub(super) uploaded: usize,
    conditional_writes: usize,
}

struct Relay {
    upstream: String,
    client: reqwest::Client,
    conduct: Mutex<Conduct>,
    /// moto checks a condition and writes in two steps, on several threads. S3 does both at once.
    one_at_a_time: tokio::sync::Mutex<()>,
}

impl Server {
    pub(super) fn moto(lab: &Lab) -> Self {
        let process = lab.start(lab.program(tool("moto/bin/moto_server")).args(["-H", "127.0.0.1", "-p", "0"]));
        let server = Self::relay_to(process, "Running on http://");
        let request = server.relay.client.put(format!("http://{}/state", server.address));
        server.runtime.block_on(async { request.send().await.unwrap().error_for_status().unwrap() });
        server
    }

    pub(super) fn azurite(lab: &Lab) -> Self {
        let mut command = lab.program(tool("azurite/node_modules/.bin/azurite-blob"));
        command.args(["--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--silent"]);
        command.args(["--disableTelemetry", "--skipApiVersionCheck"]);
        command.env("AZURITE_ACCOUNTS", format!("{AZURE_ACCOUNT}:{AZURE_KEY}"));
        let server = Self::relay_to(lab.start(&mut command), "listens on http://");
        let key = BlobAuth::SharedKey { account: AZURE_ACCOUNT.into(), key: AZURE_KEY.to_owned().into() };
        let client = BlobClient::new(&format!("http://{}/{AZURE_ACCOUNT}", server.address), key, Default::default());
        server.runtime.block_on(client.unwrap().create_container("state")).unwrap();
        server
    }

    /// `announcement` is what the process prints before its address.
    fn relay_to(mut process: Running, announcement: &str) -> Self {
        let announced =
            |process: &Running| Some(process.printed().split_once(announcement)?.1.split_once('\n')?.0.to_owned());
        wait_until("the server listens", || announced(&process).is_some() || process.has_ended());
        let upstream = announced(&process).unwrap_or_else(|| panic!("{}", process.printed()));
        #[allow(deprecated, reason = "ring is the only provider that purlin builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let relay = Arc::new(Relay { upstream, client, conduct: Mutex::default(), one_at_a_time: <_>::default() });
        let (runtime, address) =
            serve(axum::Router::new().fallback(forward).layer(DefaultBodyLimit::disable()).with_state(relay.clone()));
        Self { address, runtime, relay, _process: process }
    }

    pub(super) fn conduct(&self) -> MutexGuard<'_, Conduct> {
        self.relay.conduct.lock().unwrap()
    }
}

/// Serves on loopback for as long as the runtime is kept.
pub(super) fn serve(router: axum::Router) -> (Runtime, String) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(async { axum::serve(listener, router).await });
    (runtime, address)
}

async fn forward(
    State(relay): State<Arc<Relay>>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Response {
    let conditional = headers.contains_key(header::IF_MATCH) || headers.contains_key(header::IF_NONE_MATCH);
    let (latency, lose_reply) = {
        let mut conduct = relay.conduct.lock().unwrap();
        if conduct.down {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        conduct.authorization =
            headers.get(header::AUTHORIZATION).map(|value| value.to_str().unwrap().into()).unwrap_or_default();
        conduct.uploaded += body.len();
        conduct.conditional_writes += usize::from(conditional);
        conduct.ignored_header.and_then(|name| headers.remove(name));
        (
            conduct.latency,
            conditional && conduct.lose_every.is_some_and(|nth| conduct.conditional_writes.is_multiple_of(nth)),
        )
    };
    tokio::time::sleep(latency).await;
    let _turn = if conditional { Some(relay.one_at_a_time.lock().await) } else { None };
    let request = relay.client.request(method, format!("http://{}{uri}", relay.upstream)).headers(headers).body(body);
    match request.send().await {
        Ok(reply) if !lose_reply => {
            let (status, mut headers) = (reply.status(), reply.headers().clone());
            headers.remove(header::TRANSFER_ENCODING);
            (status, headers, reply.bytes().await.unwrap_or_default()).into_response()
        }
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
