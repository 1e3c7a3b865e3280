//! A project's program, and the environment that it runs in.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use purlin_model::{Diagnostic, Event, Events, Program, Result};
use purlin_project::Project;
use purlin_runtime::{InlineProgram, Launcher, MonitorOptions, ProgramSpec};
use purlin_sandbox::Env;
use purlin_yaml::YamlProgram;

use super::schemas::PackageSchemas;
use crate::providers::Packages;
use crate::shim;

/// Variables that would lead a program on a sandbox stack to a real cloud.
const CLOUD_PREFIXES: [&str; 4] = ["ARM_", "AZURE_", "AWS_", "KUBECONFIG"];

/// How the environment of a user's program or command differs from purlin's own.
pub struct Environment {
    pub hidden: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
}

impl Environment {
    /// `sandbox` holds the variables of a sandbox stack's simulated clouds.
    pub fn new(home: &Path, sandbox: Option<Env>) -> Self {
        let is_cloud = |name: &OsString| CLOUD_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix));
        let hidden = env::vars_os().map(|(name, _)| name).filter(|name| sandbox.is_some() && is_cloud(name)).collect();
        let mut variables: Vec<(OsString, OsString)> = vec![("PULUMI_HOME".into(), home.into())];
        variables.extend(shim::search_path(home).map(|path| ("PATH".into(), path)));
        variables.extend(sandbox.into_iter().flatten().map(|(name, value)| (name.into(), value.into())));
        Self { hidden, variables }
    }
}

/// Where a project's program comes from.
pub struct Source {
    project: Project,
    /// A program that cannot be launched matters only to a command that needs it.
    launcher: Result<Arc<Launcher>>,
    debug: bool,
}

impl Source {
    /// `sandbox` holds the variables of a sandbox stack's simulated clouds.
    pub fn new(project: &Project, home: &Path, sandbox: Option<Env>, debug: bool) -> Self {
        let Environment { hidden, variables } = Environment::new(home, sandbox);
        let spec = ProgramSpec {
            runtime: project.runtime.name.clone(),
            options: project.runtime.options.clone(),
            root: project.root().to_owned(),
            main: project.main.as_ref().map(PathBuf::from),
            env: variables,
            env_remove: hidden,
            debug,
        };
        Self { project: project.clone(), launcher: Launcher::new(spec).map(Arc::new), debug }
    }

    /// Whether purlin evaluates the program itself, so that there is nothing to install or start.
    pub fn is_yaml(&self) -> bool {
        self.project.runtime.name == "yaml"
    }

    /// What installs and starts a program in a language with an SDK.
    pub fn launcher(&self) -> Result<Arc<Launcher>> {
        self.launcher.clone()
    }

    /// The program to run. `client` is the address of an Automation API caller's inline one.
    pub fn program(&self, client: Option<&str>, packages: &Arc<Packages>) -> Result<Arc<dyn Program>> {
        if let Some(address) = client {
            let (root, directory) = (self.project.root().to_owned(), self.directory());
            let options = MonitorOptions { root, directory, debug: self.debug, ..MonitorOptions::default() };
            return Ok(Arc::new(InlineProgram::new(address, options)));
        }
        if self.is_yaml() { Ok(Arc::new(self.yaml(packages)?)) } else { Ok(self.launcher()?) }
    }

    /// The project's YAML program, which looks its types up in `packages`.
    pub fn yaml(&self, packages: &Arc<Packages>) -> Result<YamlProgram> {
        Ok(YamlProgram::load(&self.project)?.with_schemas(Arc::new(PackageSchemas::new(Arc::clone(packages)))))
    }

    /// `events`, with each problem in a YAML program moved from its resource's line to its property's.
    pub fn locating(&self, events: Events) -> Events {
        if !self.is_yaml() {
            return events;
        }
        let project = self.project.clone();
        let program = LazyLock::new(move || YamlProgram::load(&project).ok());
        Events::new(move |mut event| {
            if let Event::Diagnostic(diagnostic) = &mut event
                && let (Some(position), Some(property)) = (&diagnostic.position, &diagnostic.property)
                && let Some(closer) = program.as_ref().and_then(|program| program.locate(position, property))
            {
                diagnostic.position = Some(closer);
            }
            events.send(event);
        })
    }

    /// The folder that the program runs in.
    pub fn directory(&self) -> PathBuf {
        let main = self.project.root().join(self.project.main.as_deref().unwrap_or_default());
        main.ancestors().find(|path| path.is_dir()).unwrap_or(self.project.root()).to_owned()
    }

    /// Changes to the program's folder, which is where the paths of its assets start.
    pub fn enter(&self) -> Result<()> {
        let folder = self.directory();
        env::set_current_dir(&folder)
            .map_err(|error| Diagnostic::error(format!("cannot change to {}", folder.display())).caused_by(&error))
    }
}
