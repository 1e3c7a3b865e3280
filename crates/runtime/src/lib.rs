//! Runs Pulumi programs. A [`Launcher`] installs what a program needs, starts it, and serves it a [`Monitor`], which
//! turns its SDK's gRPC calls into calls of a [`purlin_model::Registrar`].

mod automation;
mod engine;
mod language;
mod launcher;
mod monitor;
mod plugin;
mod process;
mod redact;
mod server;
mod version;

use std::collections::BTreeMap;

use purlin_model::RunInfo;

pub use crate::automation::{EventStream, InlineProgram};
pub use crate::engine::{Logged, diagnostic_from_text, serve_engine};
pub use crate::launcher::{Launcher, ProgramSpec};
pub use crate::monitor::{Monitor, MonitorOptions, wire_options};
pub use crate::plugin::PluginProcess;
pub use crate::redact::Redactor;
pub use crate::server::Server;
pub use crate::version::{PULUMI_VERSION, require as require_version};

/// A run's config as SDKs take it: the text of each setting, and the keys of the secret ones.
pub fn wire_config(info: &RunInfo) -> (BTreeMap<String, String>, Vec<String>) {
    let settings = &info.config.0;
    let texts = settings.iter().map(|(key, setting)| (key.clone(), setting.text.clone())).collect();
    (texts, settings.iter().filter(|(_, setting)| setting.secret).map(|(key, _)| key.clone()).collect())
}

/// A run's parallelism as SDKs take it.
pub fn parallelism(info: &RunInfo) -> i32 {
    info.parallel.max(1).try_into().unwrap_or(i32::MAX)
}
