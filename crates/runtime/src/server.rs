use std::net::{Ipv4Addr, SocketAddr};

use purlin_model::{Diagnostic, Result};
use tokio::io::DuplexStream;
use tokio::net::TcpStream;
use tokio_stream::StreamExt;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;

const RELAY_BYTES: usize = 64 << 10;

/// gRPC services on a free loopback port, for as long as this value lives.
#[derive(Debug)]
pub struct Server {
    address: String,
    _stop: DropGuard,
}

impl Server {
    pub(crate) fn start(routes: Routes) -> Result<Self> {
        let failed = |error: std::io::Error| Diagnostic::error("cannot listen on a loopback port").caused_by(&error);
        let incoming = TcpIncoming::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).map_err(failed)?;
        let address = incoming.local_addr().map_err(failed)?.to_string();
        let connections = incoming.with_nodelay(Some(true)).map(|accepted| accepted.map(relayed));
        let stop = CancellationToken::new();
        // A call stays open for as long as its step runs, so a limit on calls would be a limit on steps. A program that
        // dies resets all its calls at once, which is no flood.
        let serving = tonic::transport::Server::builder()
            .max_concurrent_streams(None)
            .initial_connection_window_size(purlin_wire::CONNECTION_WINDOW_BYTES)
            .http2_max_pending_accept_reset_streams(Some(usize::MAX))
            .add_routes(routes)
            .serve_with_incoming_shutdown(connections, stop.clone().cancelled_owned());
        tokio::spawn(serving);
        Ok(Self { address, _stop: stop.drop_guard() })
    }

    /// `127.0.0.1:port`.
    pub fn address(&self) -> &str {
        &self.address
    }
}

/// HTTP/2 writes each answer by itself. Those that gather in the relay reach the program in one write.
fn relayed(mut socket: TcpStream) -> DuplexStream {
    let (near, mut far) = tokio::io::duplex(RELAY_BYTES);
    tokio::spawn(purlin_process::after_ready_tasks(async move {
        // If the socket fails, the server finds its connection closed.
        _ = tokio::io::copy_bidirectional_with_sizes(&mut socket, &mut far, RELAY_BYTES, RELAY_BYTES).await;
    }));
    near
}
