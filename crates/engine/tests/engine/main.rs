//! The engine against a model cloud, writing through the real journal to a store in memory.
//!
//! `docs/lifecycle.md` lists the behaviour that these hold it to.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail the test by panicking")]

mod adoption;
mod aliases;
mod callbacks;
mod components;
mod deletes;
mod failures;
mod kit;
mod providers;
mod recovery;
mod replacement;
mod simulation;
mod targets;
mod updates;
