//! YAML programs, run against a registrar that records what they ask for.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod engine;
mod expressions;
mod mistakes;
mod resources;
