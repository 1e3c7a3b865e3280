//! Write infrastructure programs for purlin in Rust.
//!
//! A program is a function that declares resources on a [`Context`]. What a resource returns is an [`Output`], which
//! any argument of another resource accepts in place of a plain value. `purlin package add` generates the typed
//! resources of a provider.
//!
//! ```no_run
//! use purlin_sdk::{Context, Result, format_output, map};
//!
//! fn main() -> std::process::ExitCode {
//!     purlin_sdk::run(program)
//! }
//!
//! fn program(cx: &Context) -> Result {
//!     let pet = purlin_sdk::declare("random:index/randomPet:RandomPet", "pet").input("length", 2).create(cx);
//!     cx.export("site", map! { "url" => format_output!("https://{}.example.com", pet.id()) });
//!     Ok(())
//! }
//! ```

#![deny(missing_docs)]

mod asset;
mod backend;
#[doc(hidden)]
pub mod bindings;
mod config;
mod context;
mod declaration;
mod decode;
mod error;
mod format;
mod grpc;
mod input;
mod later;
mod launch;
mod options;
mod output;
mod resource;
mod session;
mod source;
mod stack_reference;
pub mod testing;

pub use asset::{Archive, Asset};
pub use config::Secret;
pub use context::{Component, Context};
pub use declaration::{Call, Declaration, call, declare};
pub use decode::Data;
pub use error::{Error, Result};
pub use format::json_text;
pub use input::{Arg, Input};
pub use launch::run;
pub use options::{Options, Provider};
pub use output::Output;
pub use resource::Resource;
pub use serde_json::json;
pub use stack_reference::StackReference;

/// A value of any type. Everything that is an [`Input`] is an `Input<Json>`.
pub type Json = serde_json::Value;

/// A map from strings, such as a resource's tags.
pub type Map<T> = std::collections::BTreeMap<String, T>;
