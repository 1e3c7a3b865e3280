//! Built-in components.
//!
//! A component is an async function from its [`args`] to its outputs, which adds children through a [`scope`]. Marks
//! travel with the values, so a child depends on whatever its inputs came from, and a preview's unknowns reach the
//! children in place of stopping them.

mod args;
mod awsx;
mod eks;
mod provider;
mod scope;

pub use provider::{Components, Settings};
