//! The `azure-native` provider.
//!
//! No type has code of its own. The catalogue says where each property travels, and everything else follows from that:
//!
//! * `schema` holds pure functions over a type's description: validating, naming, mapping to and from ARM's JSON,
//!   diffing, finding drift and marking secrets.
//! * `api` reads, writes and removes one object, given as ARM's JSON. The few types that ARM does not serve, such as
//!   blobs, describe themselves in the catalogue's terms and bring their own `api`.
//! * `provider` puts the two together for the engine, and `package` configures it.

mod api;
mod check;
mod connection;
mod failure;
mod invoke;
mod kind;
mod package;
mod provider;
mod schema;

pub use package::{AzureSource, Environment};
