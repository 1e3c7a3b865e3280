//! gRPC calls, made straight on an HTTP/2 connection.
//!
//! Each step makes two or three calls, so their overhead is much of what a large stack costs purlin. A `tonic` channel
//! hands every call through three more tasks, for reconnecting and balancing that a child process has no use for.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::{Builder, SendRequest};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Request, Response};
use prost::Message;
use purlin_process::after_ready_tasks;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};

const MAX_MESSAGE: usize = 256 << 20;
/// A message follows a byte that says whether it is compressed, and four that give its length.
const PREFIX: usize = 5;
const OUTBOX: usize = 64 << 10;
const STREAM_WINDOW: u32 = 16 << 20;
/// HTTP/2 tolerates unread small frames in proportion to this.
const CONNECTION_WINDOW: u32 = 1 << 30;

/// Why a call has no reply.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(transparent)]
    Transport(#[from] h2::Error),
    #[error(transparent)]
    Request(#[from] http::Error),
    /// The server's own words.
    #[error("{0}")]
    Status(String),
    #[error("a message is larger than {} MiB", MAX_MESSAGE >> 20)]
    TooLarge,
    #[error("its reply is malformed")]
    Malformed,
}

/// Calls share the connection and never wait for each other. It closes when the last clone is dropped.
#[derive(Clone)]
pub(super) struct Connection(SendRequest<Bytes>);

impl Connection {
    pub(super) async fn open(socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Self, Fault> {
        let mut settings = Builder::new();
        settings
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .enable_push(false);
        let (incoming, mut outgoing) = tokio::io::split(socket);
        // `h2` writes each message by itself. Those that gather here reach the provider in one write, and wake it once.
        let (outbox, gathered) = tokio::io::duplex(OUTBOX);
        let (sender, driver) = settings.handshake(tokio::io::join(incoming, outbox)).await?;
        tokio::spawn(after_ready_tasks(async move {
            let mut gathered = BufReader::with_capacity(OUTBOX, gathered);
            tokio::select! {
                biased;
                _ = driver => {}
                _ = tokio::io::copy_buf(&mut gathered, &mut outgoing) => {}
            }
        }));
        Ok(Self(sender))
    }

    /// Calls `method`, which reads `package.Service/Name`.
    pub(super) async fn call<Reply: Message + Default>(&self, method: &str, request: Bytes) -> Result<Reply, Fault> {
        let (head, mut body) = self.start(method, request).await?.into_parts();
        let mut reply = BytesMut::new();
        while let Some(chunk) = next_chunk(&mut body).await? {
            reply.put(chunk);
            if reply.len() > PREFIX + MAX_MESSAGE {
                return Err(Fault::TooLarge);
            }
        }
        // A call that fails at once has its status in the headers.
        check_status(&body.trailers().await?.unwrap_or(head.headers))?;
        unframe(reply.freeze())
    }

    /// Calls a method that replies with a stream, and reads that to its end.
    pub(super) async fn drain(&self, method: &str, request: Bytes) -> Result<(), Fault> {
        let mut body = self.start(method, request).await?.into_body();
        while next_chunk(&mut body).await?.is_some() {}
        Ok(())
    }

    async fn start(&self, method: &str, request: Bytes) -> Result<Response<RecvStream>, Fault> {
        if request.len() > PREFIX + MAX_MESSAGE {
            return Err(Fault::TooLarge);
        }
        let head = Request::post(format!("http://localhost/{method}"))
            .header(CONTENT_TYPE, HeaderValue::from_static("application/grpc"))
            .header(TE, HeaderValue::from_static("trailers"));
        let (response, mut stream) = self.0.clone().ready().await?.send_request(head.body(())?, false)?;
        // This fails if the call has ended already, and then the response says why.
        _ = stream.send_data(request, true);
        Ok(response.await?)
    }
}

/// A message as a call carries it.
pub(super) fn frame(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut framed = BytesMut::with_capacity(PREFIX + length);
    framed.put_u8(0);
    framed.put_u32(u32::try_from(length).unwrap_or(u32::MAX));
    // Encoding fails only for want of room, and this buffer grows.
    _ = message.encode(&mut framed);
    framed.freeze()
}

fn unframe<Reply: Message + Default>(mut framed: Bytes) -> Result<Reply, Fault> {
    match (framed.try_get_u8(), framed.try_get_u32()) {
        (Ok(0), Ok(length)) if length as usize == framed.len() => Reply::decode(framed).map_err(|_| Fault::Malformed),
        _ => Err(Fault::Malformed),
    }
}

async fn next_chunk(body: &mut RecvStream) -> Result<Option<Bytes>, Fault> {
    let Some(chunk) = body.data().await.transpose()? else { return Ok(None) };
    body.flow_control().release_capacity(chunk.len())?;
    Ok(Some(chunk))
}

fn check_status(fields: &HeaderMap) -> Result<(), Fault> {
    let text =
        |name| fields.get(name).map(|value| percent_encoding::percent_decode(value.as_bytes()).decode_utf8_lossy());
    match (text("grpc-status"), text("grpc-message")) {
        (None, _) => Err(Fault::Malformed),
        (Some(code), _) if code == "0" => Ok(()),
        (Some(_), Some(message)) if !message.is_empty() => Err(Fault::Status(message.into_owned())),
        (Some(code), _) => Err(Fault::Status(format!("gRPC status {code}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(pairs: &[(&'static str, &'static str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), HeaderValue::from_static(value))).collect()
    }

    /// What a call gives if the server sends `body` and then `status`, or with no body, `status` alone.
    async fn answered(body: Option<Bytes>, status: HeaderMap) -> Result<String, String> {
        let (near, far) = tokio::io::duplex(1 << 16);
        tokio::spawn(async move {
            let mut server = h2::server::handshake(far).await.unwrap();
            let (request, mut responder) = server.accept().await.unwrap().unwrap();
            assert_eq!(request.uri().path(), "/test.Echo/Say");
            let mut head = Response::new(());
            if let Some(body) = body {
                let mut stream = responder.send_response(head, false).unwrap();
                stream.send_data(body, false).unwrap();
                stream.send_trailers(status).unwrap();
            } else {
                *head.headers_mut() = status;
                responder.send_response(head, true).unwrap();
            }
            while server.accept().await.is_some() {}
        });
        let connection = Connection::open(near).await.unwrap();
        connection.call("test.Echo/Say", frame(&())).await.map_err(|fault| fault.to_string())
    }

    #[tokio::test]
    async fn a_reply_may_be_larger_than_the_window() {
        let text = "x".repeat(STREAM_WINDOW as usize + 100_000);
        assert!(answered(Some(frame(&text)), fields(&[("grpc-status", "0")])).await == Ok(text));
    }

    #[tokio::test]
    async fn a_failure_is_given_in_the_servers_words() {
        let failure = fields(&[("grpc-status", "2"), ("grpc-message", "caf%C3%A9 is closed")]);
        for body in [None, Some(frame(&"half done".to_owned()))] {
            assert_eq!(answered(body, failure.clone()).await.unwrap_err(), "café is closed");
        }
        assert_eq!(answered(None, fields(&[("grpc-status", "12")])).await.unwrap_err(), "gRPC status 12");
    }

    #[tokio::test]
    async fn only_one_whole_message_with_a_status_is_a_reply() {
        let (whole, success) = (frame(&"hello".to_owned()), fields(&[("grpc-status", "0")]));
        let cut = (0..whole.len()).map(|length| whole.slice(..length));
        let compressed = [&[1], &whole[1..]].concat().into();
        for body in cut.chain([whole.repeat(2).into(), compressed]) {
            assert_eq!(answered(Some(body), success.clone()).await.unwrap_err(), "its reply is malformed");
        }
        assert_eq!(answered(Some(whole), fields(&[("other", "0")])).await.unwrap_err(), "its reply is malformed");
    }
}
