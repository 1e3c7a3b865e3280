//! The Azure simulator, driven over HTTP.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod client;
mod every_type;
mod faults;
mod persistence;
mod protocol;
mod types;
