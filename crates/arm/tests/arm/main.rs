//! The client against scripted servers on loopback.
#![allow(clippy::unwrap_used)]

mod blob;
mod login;
mod mock;
mod operations;
mod retries;
