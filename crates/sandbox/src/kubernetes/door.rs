//! A cluster's lasting port. It starts the control plane behind it when a request arrives, and passes bytes on.
//!
//! TLS ends here, because clients give a handshake ten seconds and a control plane may need longer to start.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::Registry;
use super::keys::{Identity, Keys};
use super::plane::Plane;
use crate::files::POLL;
use crate::{Error, Part};

/// How every token from `aws eks get-token` begins.
const EKS_TOKEN: &str = "authorization: bearer k8s-aws-v1.";
const LONGEST_HEAD: usize = 64 << 10;
const OPENING_DEADLINE: Duration = Duration::from_secs(15);

pub(super) struct Door {
    pub registry: Registry,
    pub keys: Keys,
    pub port: u16,
    /// Where the control plane keeps its data.
    pub folder: PathBuf,
    pub owner: Option<Part>,
    /// The port of the door whose control plane started last.
    pub latest: watch::Sender<u16>,
    pub plane: Mutex<Option<Plane>>,
}

impl Door {
    /// Dropping the future ends the connections and the control plane.
    pub(super) async fn serve(self, listener: TcpListener) -> Infallible {
        let (door, mut connections) = (Arc::new(self), JoinSet::new());
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(connections.spawn(Arc::clone(&door).admit(stream))),
                // Out of file descriptors, most likely, which passes as connections close.
                Err(_) => tokio::time::sleep(POLL).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn admit(self: Arc<Self>, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut client = TlsAcceptor::from(self.keys.server()?).accept(stream).await?;
        let head = read_head(&mut client).await?;
        let port = match self.plane_port().await {
            Ok(port) => port,
            Err(error) => {
                client.write_all(refusal(&error).as_bytes()).await?;
                return client.shutdown().await;
            }
        };
        let identity = if self.owner == Some(Part::Aws) { identity_on_eks(&head) } else { Identity::Anonymous };
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.set_nodelay(true)?;
        let name = ServerName::from(Ipv4Addr::LOCALHOST);
        let mut server = TlsConnector::from(self.keys.client(identity)?).connect(name, stream).await?;
        server.write_all(&head).await?;
        server.flush().await?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    async fn plane_port(&self) -> Result<u16, Error> {
        let mut slot = self.plane.lock().await;
        slot.take_if(|plane| plane.failure().is_some());
        if let Some(plane) = &*slot {
            return Ok(plane.port);
        }
        let plane = slot.insert(Plane::start(&self.registry.programs()?, &self.folder, &self.keys).await?);
        self.latest.send_replace(self.port);
        Ok(plane.port)
    }
}

/// Waits for the background process to notice a new cluster, and says whether its port is open.
pub(super) async fn opens(port: u16) -> bool {
    let open = async {
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_err() {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::time::timeout(OPENING_DEADLINE, open).await.is_ok()
}

/// Reads at least the headers of the first request.
async fn read_head(client: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(4096);
    while head.len() < LONGEST_HEAD && !head.windows(4).any(|bytes| bytes == b"\r\n\r\n") {
        if client.read_buf(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

/// Any AWS identity administers a simulated EKS cluster. Every other token is the API server's to judge.
fn identity_on_eks(head: &[u8]) -> Identity {
    let head = String::from_utf8_lossy(head).to_ascii_lowercase();
    let has_token = head.lines().take_while(|line| !line.is_empty()).any(|line| line.starts_with(EKS_TOKEN));
    if has_token { Identity::Administrator } else { Identity::Anonymous }
}

/// An error in the form that Kubernetes' clients print.
fn refusal(error: &Error) -> String {
    let message = error.hint().map_or_else(|| error.to_string(), |hint| format!("{error}; {hint}"));
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "InternalError", "code": 500,
        "message": message,
    });
    let body = status.to_string();
    let headers = format!("Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n", body.len());
    format!("HTTP/1.1 500 Internal Server Error\r\n{headers}\r\n{body}")
}
