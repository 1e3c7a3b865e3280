//! Typed Rust bindings from a provider's schema.
//!
//! Every source of types is first brought into one form, Pulumi's package [`Schema`]. [`generate`] turns that into the
//! source of a crate with a feature for each module, and a [`CargoProject`] puts the crate into a program's folder.

mod azure;
mod builder;
mod builtin;
mod install;
mod module;
mod names;
mod package;
mod plan;
mod schema;
mod sdk_source;

pub use builtin::builtin_schema;
pub use install::CargoProject;
pub use package::{Bindings, generate};
pub use schema::Schema;
