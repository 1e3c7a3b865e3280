//! Many projects as one platform: `Purlin.yaml`, the order of its projects, and running them in that order.
//!
//! What it means to run a project is the caller's business.

mod graph;
mod hook;
mod platform;
mod schedule;
mod tools;

pub use graph::{Graph, ProjectId};
pub use hook::Hook;
pub use platform::{Member, Platform, shared_settings};
pub use schedule::{Finished, Outcome, Schedule, Turn};
