//! The fleet against the Azure simulator.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod config;
mod hazards;
mod lifecycle;
mod scaling;
mod world;
