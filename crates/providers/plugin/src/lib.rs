//! Serves packages through Pulumi's provider plugins: binaries, source folders, and a program's dynamic providers.

mod cache;
mod component;
mod connection;
mod declared;
mod diff;
mod download;
mod failure;
mod host;
mod package;
mod provider;

pub use crate::cache::{Cache, Cached};
pub use crate::download::Release;
pub use crate::host::{HostSettings, PluginHost};
