//! The client against scripted servers on loopback.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod azurite;
mod blob;
mod login;
mod mock;
mod operations;
mod retries;
