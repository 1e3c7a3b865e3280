//! Python programs. The `pulumi` package has no launcher, so purlin brings its own.

mod environment;
mod inventory;
mod pip;
mod requirements;

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Events, PackageSpec, Registrar, Result};
use purlin_process::Command;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use self::environment::Environment;
use super::tool::Tool;
use super::{Install, Language, Ready, variables};
use crate::launcher::Site;
use crate::{Monitor, process};

const LAUNCHER: &str = include_str!("launcher.py");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    virtualenv: Option<String>,
    #[serde(default)]
    toolchain: Toolchain,
    typechecker: Option<Typechecker>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum Toolchain {
    #[default]
    Auto,
    Pip,
    Uv,
    Poetry,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Typechecker {
    Mypy,
    Pyright,
}

pub(super) struct Python {
    site: Arc<Site>,
    options: Options,
}

impl Python {
    pub(super) fn new(site: Arc<Site>) -> Result<Self> {
        Ok(Self { options: site.options()?, site })
    }
}

#[async_trait]
impl Language for Python {
    async fn prepare(&self, install: Install, events: &Events) -> Result<Box<dyn Ready>> {
        let environment = environment::prepare(&self.site, &self.options, install, events).await?;
        Ok(Box::new(Installed { site: Arc::clone(&self.site), environment, typechecker: self.options.typechecker }))
    }
}

struct Installed {
    site: Arc<Site>,
    environment: Environment,
    typechecker: Option<Typechecker>,
}

impl Installed {
    fn python(&self) -> Command {
        let mut command = self.site.command(&self.environment.python);
        self.environment.activate(&mut command, &self.site.search_path());
        command.arg("-u");
        command
    }

    async fn check_types(&self, events: &Events) -> Result<()> {
        let name = match self.typechecker {
            None => return Ok(()),
            Some(Typechecker::Mypy) => "mypy",
            Some(Typechecker::Pyright) => "pyright",
        };
        let mut checker =
            Tool::new(&self.environment.python, &self.site.directory, format!("the program does not pass {name}"));
        self.environment.activate(&mut checker.command, &self.site.search_path());
        checker.args(["-m", name, &self.site.entry]).run(events).await.map(drop)
    }
}

#[async_trait]
impl Ready for Installed {
    async fn run(&self, registrar: &dyn Registrar, monitor: &Monitor, stop: &CancellationToken) -> Result<()> {
        stop.run_until_cancelled(self.check_types(registrar.events())).await.ok_or_else(crate::launcher::stopped)??;
        // The launcher and then its settings arrive on standard input, so no file is written and `ps` shows neither.
        // Until the SDK is loaded, the working directory is off the path, lest a file there stand in for a module.
        let bootstrap = format!(
            "import sys; sys.path[:] = filter(None, sys.path); \
             exec(compile(sys.stdin.buffer.read({}), '<purlin>', 'exec'))",
            LAUNCHER.len()
        );
        let mut settings = variables::launcher_settings(registrar.info(), monitor, &self.site);
        settings["manifest"] = self.environment.manifest.into();
        let mut command = self.python();
        command.args(["-c", &bootstrap]);
        variables::offer_config(&mut command, registrar.info());
        process::run(command, format!("{LAUNCHER}{settings}").as_bytes(), monitor, stop).await
    }

    fn packages(&self) -> Vec<PackageSpec> {
        self.environment.installed.provider_sdks()
    }

    fn dynamic_provider(&self) -> Option<Command> {
        let mut command = self.python();
        command.args(["-m", "pulumi.dynamic"]);
        Some(command)
    }

    fn plugin(&self) -> Option<Command> {
        let mut command = self.python();
        command.arg(self.site.directory.join(&self.site.entry));
        Some(command)
    }
}
