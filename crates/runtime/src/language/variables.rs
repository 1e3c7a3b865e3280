//! The environment variables through which the Go, Java, Scala and Rust SDKs learn about their run.

use std::path::Path;

use purlin_model::{Diagnostic, Mode, Result, RunInfo};
use purlin_process::Command;
use serde_json::json;

use crate::{Monitor, parallelism, wire_config};

/// Linux refuses to start a process with a variable over 128 KiB, its name included.
const LONGEST_VALUE: usize = 127 << 10;

pub(super) fn set(command: &mut Command, info: &RunInfo, monitor: &Monitor, root: &Path) -> Result<()> {
    if !offer_config(command, info) {
        let largest = info.config.0.iter().max_by_key(|(_, setting)| setting.text.len()).map_or("", |(key, _)| key);
        return Err(Diagnostic::error("the stack's config is over 127 KiB, which this language's SDK cannot be given")
            .with_help(format!("move large settings, such as `{largest}`, to files that the program reads")));
    }
    command
        .env("PULUMI_ORGANIZATION", &info.organization)
        .env("PULUMI_PROJECT", &info.project)
        .env("PULUMI_STACK", &info.stack)
        .env("PULUMI_ROOT_DIRECTORY", root)
        .env("PULUMI_MONITOR", monitor.address())
        .env("PULUMI_ENGINE", monitor.address())
        .env("PULUMI_DRY_RUN", (info.mode == Mode::Preview).to_string())
        .env("PULUMI_PARALLEL", parallelism(info).to_string());
    Ok(())
}

/// Puts the config in the environment if it fits there, and says whether it did.
pub(super) fn offer_config(command: &mut Command, info: &RunInfo) -> bool {
    let (config, secret_keys) = wire_config(info);
    let config = json!(config).to_string();
    let fits = config.len() <= LONGEST_VALUE;
    if fits {
        command.env("PULUMI_CONFIG", config).env("PULUMI_CONFIG_SECRET_KEYS", json!(secret_keys).to_string());
    } else {
        command.env_remove("PULUMI_CONFIG").env_remove("PULUMI_CONFIG_SECRET_KEYS");
    }
    fits
}

/// What our own launchers read from their standard input, where size is no limit.
pub(super) fn launcher_settings(info: &RunInfo, monitor: &Monitor, site: &crate::launcher::Site) -> serde_json::Value {
    let (config, secret_keys) = wire_config(info);
    json!({
        "address": monitor.address(),
        "organization": info.organization,
        "project": info.project,
        "stack": info.stack,
        "preview": info.mode == Mode::Preview,
        "parallel": parallelism(info),
        "config": config,
        "secretKeys": secret_keys,
        "root": site.spec.root.to_string_lossy(),
        "entry": site.entry,
        "debug": site.spec.debug,
    })
}
