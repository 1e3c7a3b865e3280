//! Decides each step of a deployment, then runs it. The engine knows no gRPC, cloud or terminal.
//!
//! A resource goes through [`admission`] (options, URN, provider), [`reconcile`] (check, diff, preflight),
//! [`decide`] (pure) and then one of the [`steps`]. Deletes are planned in [`sweep`] and run by [`teardown`].

mod admission;
mod aliases;
mod backing;
mod book;
mod builtin;
mod decide;
mod default_provider;
mod dependents;
mod deployment;
mod doubt;
mod functions;
mod ignore;
mod import;
mod options;
mod pattern;
mod program;
mod providers;
mod reconcile;
mod recovery;
mod refresh;
mod register;
mod registrar;
mod roster;
mod run;
mod scope;
mod secrets;
mod steps;
mod sweep;
mod teardown;

pub use deployment::{Deployment, Operation, Outcome, Storage, Verdict};
pub use import::Import;
pub use options::{Approval, Named, OnError, Options, RunSeed, Selection};
pub use pattern::UrnPattern;
