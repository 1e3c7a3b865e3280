use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Events, Program, Registrar, Result};
use purlin_process::Command;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::language::{self, Install, Language, Ready};
use crate::{Monitor, MonitorOptions};

/// A program, as `Pulumi.yaml` describes it, or a plugin's source, as `PulumiPlugin.yaml` does.
#[derive(Clone, Debug, Default)]
pub struct ProgramSpec {
    /// The runtime's name, such as `python`.
    pub runtime: String,
    /// The runtime's options.
    pub options: serde_json::Map<String, serde_json::Value>,
    /// The folder of the project file.
    pub root: PathBuf,
    /// The program's file or folder, relative to `root`, if it is not `root` itself.
    pub main: Option<PathBuf>,
    /// Variables for the program, on top of purlin's own. Installers do not get them.
    pub env: Vec<(OsString, OsString)>,
    /// Variables of purlin's own that the program must not get.
    pub env_remove: Vec<OsString>,
    /// Whether the SDK's debug messages are passed on.
    pub debug: bool,
}

/// A [`ProgramSpec`] whose paths are known to exist.
#[derive(Debug)]
pub(crate) struct Site {
    /// Its `root` is canonical.
    pub(crate) spec: ProgramSpec,
    /// The program's working directory.
    pub(crate) directory: PathBuf,
    /// The name of the program's file in `directory`, or `.`.
    pub(crate) entry: String,
}

impl Site {
    fn new(mut spec: ProgramSpec) -> Result<Self> {
        let locate = |path: &Path| {
            path.canonicalize().map_err(|error| {
                Diagnostic::error(format!("cannot find the program at `{}`", path.display()))
                    .caused_by(&error)
                    .with_help("check `main` in Pulumi.yaml")
            })
        };
        spec.root = locate(&spec.root)?;
        let main = locate(&spec.root.join(spec.main.clone().unwrap_or_default()))?;
        let (directory, entry) = match (main.parent(), main.file_name()) {
            (Some(directory), Some(name)) if main.is_file() => (directory.into(), name.to_string_lossy().into()),
            _ => (main, ".".into()),
        };
        Ok(Self { spec, directory, entry })
    }

    pub(crate) fn options<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(self.spec.options.clone().into()).map_err(|error| {
            Diagnostic::error(format!("the options of runtime `{}` are not valid", self.spec.runtime))
                .caused_by(&error)
                .with_help("correct `runtime.options` in Pulumi.yaml")
        })
    }

    /// The file called `name` in the program's folder, or in the nearest folder above it within the project.
    pub(crate) fn find_in_project(&self, name: &str) -> Option<PathBuf> {
        let folders = self.directory.ancestors().take_while(|folder| folder.starts_with(&self.spec.root));
        let folders = [&*self.directory].into_iter().chain(folders).chain([&*self.spec.root]);
        folders.map(|folder| folder.join(name)).find(|file| file.is_file())
    }

    /// The file called `name` in the program's folder or the nearest one above it, as in a workspace of projects.
    pub(crate) fn find_upwards(&self, name: &str) -> Option<PathBuf> {
        self.directory.ancestors().map(|folder| folder.join(name)).find(|file| file.is_file())
    }

    /// A command that runs the user's own code.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = purlin_process::command(program);
        for name in &self.spec.env_remove {
            command.env_remove(name);
        }
        command.current_dir(&self.directory).envs(self.spec.env.iter().cloned());
        // gRPC would send even loopback calls to the user's HTTP proxy.
        let exempt = ["no_grpc_proxy", "no_proxy"].into_iter().find_map(|name| std::env::var(name).ok());
        command.env("no_grpc_proxy", exempt.map_or("127.0.0.1".into(), |hosts| format!("{hosts},127.0.0.1")));
        command
    }

    /// The `PATH` that the program would get.
    pub(crate) fn search_path(&self) -> OsString {
        let given = self.spec.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
        given.or_else(|| std::env::var_os("PATH")).unwrap_or_default()
    }
}

/// Runs a program in any language as a child process.
pub struct Launcher {
    site: Arc<Site>,
    language: Box<dyn Language>,
    ready: OnceCell<Box<dyn Ready>>,
}

impl Launcher {
    /// Checks the runtime, its options and the program's path. Nothing is started or installed yet.
    pub fn new(spec: ProgramSpec) -> Result<Self> {
        let site = Arc::new(Site::new(spec)?);
        Ok(Self { language: language::select(Arc::clone(&site))?, site, ready: OnceCell::new() })
    }

    /// Runs the program's package manager, whether or not anything seems to be missing.
    pub async fn install(&self, events: &Events) -> Result<()> {
        self.language.prepare(Install::Always, events).await.map(drop)
    }

    /// Installs what is missing and builds the program, once. Running it does this too.
    pub async fn prepare(&self, events: &Events) -> Result<()> {
        self.ready(events).await.map(drop)
    }

    /// The command that serves the dynamic providers that this program defines.
    pub async fn dynamic_provider(&self, events: &Events) -> Result<Command> {
        self.ready(events).await?.dynamic_provider().ok_or_else(|| self.lacks("dynamic providers"))
    }

    /// The command that runs this source folder as a plugin.
    pub async fn plugin(&self, events: &Events) -> Result<Command> {
        self.ready(events).await?.plugin().ok_or_else(|| self.lacks("source plugins"))
    }

    /// The runtime's name.
    pub fn runtime(&self) -> &str {
        &self.site.spec.runtime
    }

    /// The folder that the program runs in.
    pub fn directory(&self) -> &Path {
        &self.site.directory
    }

    fn lacks(&self, what: &str) -> Diagnostic {
        Diagnostic::error(format!("purlin does not support {what} with runtime `{}`", self.site.spec.runtime))
    }

    async fn ready(&self, events: &Events) -> Result<&dyn Ready> {
        self.ready.get_or_try_init(|| self.language.prepare(Install::WhenNeeded, events)).await.map(Box::as_ref)
    }
}

#[async_trait]
impl Program for Launcher {
    async fn run(&self, registrar: Arc<dyn Registrar>, stop: CancellationToken) -> Result<()> {
        let ready = stop.run_until_cancelled(self.ready(registrar.events())).await.ok_or_else(stopped)??;
        let spec = &self.site.spec;
        let options = MonitorOptions {
            root: spec.root.clone(),
            directory: self.site.directory.clone(),
            packages: ready.packages(),
            debug: spec.debug,
        };
        let monitor = Monitor::start(Arc::clone(&registrar), options)?;
        ready.run(&*registrar, &monitor, &stop).await?;
        monitor.verify_complete()
    }
}

/// The result of a program that was told to stop. Whoever told it knows why.
pub(crate) fn stopped() -> Diagnostic {
    Diagnostic::already_reported()
}
