//! Sets of Azure virtual machines that leave nothing behind.
//!
//! An [`InstanceSet`] creates, lists, tags and destroys the machines of one batch scheduler. [`AzureSet`] is the one
//! for Azure: a create that fails or is cancelled removes what it made, and [`AzureSet::collect`] removes what a
//! killed process could not. [`scale`] and [`check`] work on any set.
//!
//! ```no_run
//! use purlin_fleet::{AzureSet, Config, InstanceSet};
//!
//! # async fn example(yaml: &str) -> Result<(), purlin_fleet::Error> {
//! let config = Config::from_yaml(yaml)?;
//! let set = AzureSet::connect(&config, "batch").await?;
//! let instance = set.create(&config.spec(Some("Standard_D2s_v3"), None)?).await?;
//! set.destroy(&instance.name).await?;
//! set.stop().await
//! # }
//! ```
#![warn(missing_docs)]

mod azure;
mod check;
mod config;
mod error;
mod pace;
mod scale;
mod set;
mod ssh;

pub use azure::{AzureSet, Collection, Leftover, LeftoverKind, Verdict};
pub use check::{Step, check};
pub use config::{Account, Config, Gallery, InstanceType, Limits, Placement, Storage};
pub use error::Error;
pub use purlin_arm::Secret;
pub use scale::{Event, keep, scale};
pub use set::{Instance, InstanceSet, InstanceSpec, State, Tags};
pub use ssh::{Probe, SshKey};
