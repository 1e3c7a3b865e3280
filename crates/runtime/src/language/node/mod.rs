//! TypeScript and JavaScript programs, run by the SDK's own entry point behind a launcher of ours.

mod packages;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Events, Registrar, Result};
use purlin_process::Command;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use self::packages::Manager;
use super::{Install, Language, Ready, tool, variables};
use crate::launcher::Site;
use crate::{Monitor, process};

const LAUNCHER: &str = include_str!("launcher.cjs");

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    typescript: Option<bool>,
    tsconfig: Option<PathBuf>,
    #[serde(default)]
    nodeargs: String,
    #[serde(default)]
    packagemanager: Manager,
}

pub(super) struct Node {
    site: Arc<Site>,
    options: Options,
    arguments: Vec<String>,
}

impl Node {
    pub(super) fn new(site: Arc<Site>) -> Result<Self> {
        let options: Options = site.options()?;
        let unbalanced = || Diagnostic::error("the runtime option `nodeargs` has an unclosed quote");
        Ok(Self { arguments: shlex::split(&options.nodeargs).ok_or_else(unbalanced)?, site, options })
    }
}

#[async_trait]
impl Language for Node {
    async fn prepare(&self, install: Install, events: &Events) -> Result<Box<dyn Ready>> {
        let node = tool::find("node", "install Node.js")?;
        packages::install(&self.site, self.options.packagemanager, install, events).await?;
        let sdk = packages::locate(&self.site.directory, "@pulumi/pulumi").ok_or_else(|| {
            Diagnostic::error("the package `@pulumi/pulumi` is not installed")
                .with_help("add it to the dependencies in package.json")
        })?;
        let Self { site, options, arguments } = self;
        Ok(Box::new(Installed {
            site: Arc::clone(site),
            options: options.clone(),
            arguments: arguments.clone(),
            node,
            sdk,
        }))
    }
}

struct Installed {
    site: Arc<Site>,
    options: Options,
    arguments: Vec<String>,
    node: PathBuf,
    /// The folder of `@pulumi/pulumi`.
    sdk: PathBuf,
}

impl Installed {
    fn node(&self) -> Command {
        let mut command = self.site.command(&self.node);
        command
            .args(&self.arguments)
            .env("PULUMI_NODEJS_TYPESCRIPT", self.options.typescript.unwrap_or(true).to_string());
        command.envs(self.options.tsconfig.iter().map(|file| ("PULUMI_NODEJS_TSCONFIG_PATH", file)));
        command
    }
}

#[async_trait]
impl Ready for Installed {
    async fn run(&self, registrar: &dyn Registrar, monitor: &Monitor, stop: &CancellationToken) -> Result<()> {
        let launcher = (tempfile::Builder::new().prefix("purlin-launcher-").suffix(".cjs").tempfile())
            .and_then(|mut file| file.write_all(LAUNCHER.as_bytes()).map(|()| file))
            .map_err(|error| Diagnostic::error("cannot write the Node.js launcher").caused_by(&error))?;
        let mut settings = variables::launcher_settings(registrar.info(), monitor, &self.site);
        settings["sdk"] = self.sdk.to_string_lossy().into();
        let mut command = self.node();
        command.arg(launcher.path());
        variables::offer_config(&mut command, registrar.info());
        process::run(command, settings.to_string().as_bytes(), monitor, stop).await
    }

    fn dynamic_provider(&self) -> Option<Command> {
        let mut command = self.node();
        command.arg(self.sdk.join("cmd/dynamic-provider"));
        Some(command)
    }

    fn plugin(&self) -> Option<Command> {
        let mut command = self.node();
        command.arg(self.sdk.join("cmd/run-plugin")).arg(self.site.directory.join(&self.site.entry));
        Some(command)
    }
}
