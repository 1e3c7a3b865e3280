//! Go and Rust, whose programs are built into one executable.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Events, Registrar, Result};
use purlin_process::Command;
use serde::Deserialize;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::tool::{self, Tool};
use super::{Install, Language, Ready, variables};
use crate::launcher::Site;
use crate::{Monitor, process};

/// A command that learns about its run from the environment.
pub(super) struct Executable {
    site: Arc<Site>,
    program: PathBuf,
    arguments: Vec<OsString>,
    _build_folder: Option<TempDir>,
}

impl Executable {
    pub(super) fn new(site: &Arc<Site>, program: PathBuf, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { site: Arc::clone(site), program, arguments, _build_folder: None }
    }

    fn built(site: &Arc<Site>, program: PathBuf, folder: Option<TempDir>) -> Box<dyn Ready> {
        Box::new(Self { site: Arc::clone(site), program, arguments: Vec::new(), _build_folder: folder })
    }

    /// The program that the `binary` option names: a file of the project, or a command on the PATH.
    fn prebuilt(site: &Arc<Site>, binary: &str) -> Result<Box<dyn Ready>> {
        let local = [&site.directory, &site.spec.root]
            .map(|folder| folder.join(binary))
            .into_iter()
            .find(|file| file.is_file());
        let missing = || {
            Diagnostic::error(format!("cannot find the program `{binary}`"))
                .with_help("build it first, or remove the `binary` option from Pulumi.yaml")
        };
        Ok(Self::built(site, local.or_else(|| which::which(binary).ok()).ok_or_else(missing)?, None))
    }

    fn command(&self) -> Command {
        let mut command = self.site.command(&self.program);
        command.args(&self.arguments);
        command
    }
}

#[async_trait]
impl Ready for Executable {
    async fn run(&self, registrar: &dyn Registrar, monitor: &Monitor, stop: &CancellationToken) -> Result<()> {
        let mut command = self.command();
        variables::set(&mut command, registrar.info(), monitor, &self.site.spec.root)?;
        process::run(command, &[], monitor, stop).await
    }

    fn plugin(&self) -> Option<Command> {
        // A build tool would take the plugin's arguments for its own.
        self.arguments.is_empty().then(|| self.command())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct GoOptions {
    binary: Option<String>,
    build_target: Option<PathBuf>,
}

pub(super) struct Go {
    site: Arc<Site>,
    options: GoOptions,
}

impl Go {
    pub(super) fn new(site: Arc<Site>) -> Result<Self> {
        let options: GoOptions = site.options()?;
        if options.binary.is_some() && options.build_target.is_some() {
            return Err(Diagnostic::error("the runtime options `binary` and `buildTarget` exclude each other"));
        }
        Ok(Self { site, options })
    }
}

#[async_trait]
impl Language for Go {
    async fn prepare(&self, install: Install, events: &Events) -> Result<Box<dyn Ready>> {
        if let Some(binary) = &self.options.binary {
            return Executable::prebuilt(&self.site, binary);
        }
        let go = tool::find("go", "install Go, or name a built program with the `binary` option in Pulumi.yaml")?;
        let go = |failure| Tool::new(&go, &self.site.directory, failure).showing(&["go: downloading"]);
        if install == Install::Always {
            go("cannot install the program's Go modules").args(["mod", "tidy"]).run(events).await?;
        }
        let folder = tempfile::Builder::new().prefix("purlin-go-").tempdir();
        let folder = folder.map_err(|error| Diagnostic::error("cannot make a folder to build in").caused_by(&error))?;
        let target = self.options.build_target.as_ref().map(|target| self.site.directory.join(target));
        let program = target.unwrap_or_else(|| folder.path().join("program"));
        go("the Go program does not compile")
            .args(["build", "-buildvcs=false", "-o"])
            .args([&program])
            .run(events)
            .await?;
        Ok(Executable::built(&self.site, program, Some(folder)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RustOptions {
    binary: Option<String>,
    /// The binary target to build, in a package that has several.
    bin: Option<String>,
}

pub(super) struct Rust {
    site: Arc<Site>,
    options: RustOptions,
}

impl Rust {
    pub(super) fn new(site: Arc<Site>) -> Result<Self> {
        Ok(Self { options: site.options()?, site })
    }
}

/// A line of `cargo build --message-format=json`.
#[derive(Deserialize)]
struct CargoMessage {
    executable: Option<PathBuf>,
}

#[async_trait]
impl Language for Rust {
    async fn prepare(&self, _: Install, events: &Events) -> Result<Box<dyn Ready>> {
        if let Some(binary) = &self.options.binary {
            return Executable::prebuilt(&self.site, binary);
        }
        let cargo =
            tool::find("cargo", "install Rust, or name a built program with the `binary` option in Pulumi.yaml")?;
        let messages = Tool::new(cargo, &self.site.directory, "the Rust program does not compile")
            .args(["build", "--message-format=json-render-diagnostics"])
            .args(self.options.bin.iter().flat_map(|name| ["--bin", name]))
            .showing(&["Updating", "Downloaded", "Compiling", "Blocking"])
            .run(events)
            .await?;
        let mut built = messages.iter().filter_map(|line| serde_json::from_str::<CargoMessage>(line).ok()?.executable);
        match (built.next(), built.next()) {
            (Some(program), None) => Ok(Executable::built(&self.site, program, None)),
            (None, _) => Err(Diagnostic::error("the Cargo package has no binary").with_help("add `src/main.rs`")),
            (Some(_), Some(_)) => Err(Diagnostic::error("the Cargo package has several binaries")
                .with_help("name the program with the runtime option `bin` in Pulumi.yaml")),
        }
    }
}
