//! Simulated clouds on loopback.
//!
//! A [`Sandbox`] manages the [`Part`]s of one `PULUMI_HOME`. Each part is a background process that runs [`serve`].

mod aws;
pub mod azure;
mod error;
mod files;
mod kubernetes;
mod manager;
mod part;
mod server;

pub use error::Error;
pub use kubernetes::{Cluster, ClusterAccess};
pub use manager::{Launcher, Running, Sandbox, Status};
pub use part::{Env, Generation, Part};
pub use server::serve;
