//! The crate as its callers use it, on files as people save them.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod autonaming;
mod editing;
mod passphrase;
mod project;
mod reading;
