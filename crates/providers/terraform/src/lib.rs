//! A host for Terraform providers, and the bridge from Pulumi's SDKs to them.
//!
//! [`install`] finds a provider's binary, [`host`] runs it and speaks its protocol, and the [`Bridge`] serves a Pulumi
//! package from it. What pulumi-aws adds to its Terraform provider is in the private `aws` module.

mod aws;
mod bridge;
pub mod host;
pub mod install;

pub use aws::Sandbox;
pub use bridge::{Bridge, Settings, Upstream};
