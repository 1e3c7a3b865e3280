//! Runs a Terraform provider and speaks its protocol, 5 or 6. Nothing here knows of Pulumi.

mod catalogue;
mod client;
mod error;
mod grpc;
mod json;
mod msgpack;
mod process;
mod propose;
#[allow(unreachable_pub)]
#[rustfmt::skip]
mod proto;
mod schema;
mod value;

pub use catalogue::{Catalogue, Kind};
pub use client::{Applied, Host, Plan, State};
pub use error::{Error, Problem, Report};
pub use process::Launch;
pub use schema::{Field, Fields, Schema, Style, Type};
pub use value::{Number, Step, Value};

#[cfg(test)]
mod properties;
