//! Generated data on Azure's resource types, in two views that are made separately.
//!
//! * The **SDK view** ([`Sdk::resource`], [`Sdk::function`]) describes what a Pulumi program sends and where
//!   each property belongs in a request to Azure Resource Manager (ARM).
//! * The **ARM view** ([`arm`]) describes routes and JSON shapes as Microsoft's own clients see them, and knows
//!   nothing of Pulumi.
//!
//! `tools/azure-catalogue` writes the data. It is embedded compressed, and a namespace is unpacked on first use.

pub mod arm;
mod operation;
mod resource;
mod sdk;
mod store;
mod types;

pub use operation::{Method, Operation};
pub use resource::{AutoName, Function, NameRule, Naming, Removal, Resource};
pub use sdk::{Namespace, Sdk};
pub use types::{Enum, EnumRef, EnumValue, Object, ObjectRef, Place, Property, Type};
