//! The provider against the simulator, called as the engine calls it.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod bench;
mod checking;
mod configuring;
mod failing;
mod reading;
mod secrets;
mod special_types;
mod updating;
