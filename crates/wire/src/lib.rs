//! The part of Pulumi's gRPC protocol that purlin uses, as clients and servers, and its conversion to the model.

pub mod convert;
mod value;

/// Messages, clients and servers, generated from `proto/`.
#[allow(clippy::all)]
#[rustfmt::skip]
#[path = "generated/pulumirpc.rs"]
pub mod proto;

use purlin_model::{Diagnostic, Result};
use tonic::transport::{Channel, Endpoint};

pub use crate::value::{Accepts, decode, decode_value, encode, encode_value};

/// The size of the largest message that Pulumi's SDKs and plugins send or accept. Set it on every client and server.
pub const MAX_MESSAGE_BYTES: usize = 400 << 20;

/// The flow-control window of a connection. HTTP/2 tolerates unread small frames in proportion to it, and with the usual
/// window it takes a few thousand calls at once for an attack.
pub const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;

/// A channel to the peer at `host:port`, which connects when it is first used.
pub fn channel(address: &str) -> Result<Channel> {
    let endpoint = Endpoint::from_shared(format!("http://{address}"))
        .map_err(|_| Diagnostic::error(format!("`{address}` is not an address of the form HOST:PORT")))?;
    // A plugin's error text travels in a header, and may be long.
    Ok(endpoint
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .http2_max_header_list_size(16 << 20)
        .connect_lazy())
}
