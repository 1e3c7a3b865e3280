//! Finding, making and filling the environment that a Python program runs in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Events, Result};
use purlin_process::Command;

use super::inventory::Installed;
use super::pip::{INSTALL_FAILED, Pip, UV_PROGRESS, interpreter_of, system_python};
use super::requirements::Requirements;
use super::{Options, Toolchain};
use crate::language::Install;
use crate::language::stamp::{Inventory, Stamp};
use crate::language::tool::{self, Tool};
use crate::launcher::Site;

const REQUIREMENTS: &str = "requirements.txt";
const PYPROJECT: &str = "pyproject.toml";

pub(super) struct Environment {
    pub(super) python: PathBuf,
    virtualenv: Option<PathBuf>,
    pub(super) installed: Installed,
    /// The name of the file in which the user lists packages.
    pub(super) manifest: &'static str,
}

impl Environment {
    /// Gives `command` the variables that the virtualenv's `activate` script sets.
    pub(super) fn activate(&self, command: &mut Command, path: &OsStr) {
        let (Some(virtualenv), Some(scripts)) = (&self.virtualenv, self.python.parent()) else { return };
        let path = std::env::join_paths([scripts.into()].into_iter().chain(std::env::split_paths(path)));
        command.env("VIRTUAL_ENV", virtualenv).env_remove("PYTHONHOME").envs(path.map(|path| ("PATH", path)));
    }
}

pub(super) async fn prepare(site: &Site, options: &Options, install: Install, events: &Events) -> Result<Environment> {
    let named = options.virtualenv.as_ref().filter(|name| !name.is_empty()).map(|name| site.spec.root.join(name));
    let job = Job { site, install, events };
    let requirements = site.find_in_project(REQUIREMENTS);
    match (choose_toolchain(site, options.toolchain, requirements.is_some()), site.find_upwards(PYPROJECT)) {
        (Toolchain::Poetry, Some(pyproject)) => job.with_poetry(&pyproject).await,
        (Toolchain::Poetry, None) => Err(Diagnostic::error("the `poetry` toolchain needs a pyproject.toml")
            .with_help("run `poetry init`, or remove the `toolchain` option from Pulumi.yaml")),
        (Toolchain::Uv, Some(pyproject)) if requirements.is_none() || site.find_upwards("uv.lock").is_some() => {
            job.with_uv(&pyproject, named).await
        }
        (toolchain, _) => job.with_requirements(toolchain, requirements.as_deref(), named).await,
    }
}

fn choose_toolchain(site: &Site, chosen: Toolchain, has_requirements: bool) -> Toolchain {
    // A lock file above the project belongs to a workspace, which a project with its own list has not joined.
    let has = |name| if has_requirements { site.find_in_project(name) } else { site.find_upwards(name) }.is_some();
    let pyproject = site.find_in_project(PYPROJECT).filter(|_| !has_requirements);
    let pyproject = pyproject.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    match chosen {
        Toolchain::Auto if has("uv.lock") => Toolchain::Uv,
        Toolchain::Auto if has("poetry.lock") || pyproject.contains("[tool.poetry") => Toolchain::Poetry,
        Toolchain::Auto if pyproject.contains("[project]") => Toolchain::Uv,
        other => other,
    }
}

fn find_uv() -> Result<PathBuf> {
    tool::find("uv", "install uv, which this project uses for its Python packages")
}

struct Job<'a> {
    site: &'a Site,
    install: Install,
    events: &'a Events,
}

impl Job<'_> {
    async fn open(&self, python: PathBuf, virtualenv: Option<&Path>, manifest: &'static str) -> Result<Environment> {
        let installed = Installed::of(&python, &self.site.directory, self.events).await?;
        Ok(Environment { python, virtualenv: virtualenv.map(Into::into), installed, manifest })
    }

    async fn open_virtualenv(&self, folder: &Path, manifest: &'static str) -> Result<Environment> {
        self.open(interpreter_of(folder), Some(folder), manifest).await
    }

    fn announce(&self, manifest: &str, folder: &Path) {
        let folder = folder.strip_prefix(&self.site.spec.root).unwrap_or(folder);
        tool::announce(self.events, format!("Installing {manifest} into {}", folder.display()));
    }

    async fn with_requirements(
        &self,
        toolchain: Toolchain,
        file: Option<&Path>,
        named: Option<PathBuf>,
    ) -> Result<Environment> {
        let requirements = file.map(Requirements::read).unwrap_or_default();
        if let Some(folder) = named {
            return self.fill(&folder, &requirements, toolchain).await;
        }
        // The user's own Python is used if it will do, and is never installed into.
        let own = self.open(system_python()?, None, REQUIREMENTS).await?;
        let versions = own.installed.versions();
        if versions.contains_key("pulumi") && requirements.first_unmet(&versions).is_none() {
            return Ok(own);
        }
        let usual = ["venv", ".venv"].map(|name| self.site.spec.root.join(name));
        match usual.iter().find(|folder| folder.is_dir()).or(file.map(|_| &usual[0])) {
            Some(folder) => self.fill(folder, &requirements, toolchain).await,
            None => Ok(own),
        }
    }

    async fn fill(&self, folder: &Path, requirements: &Requirements, toolchain: Toolchain) -> Result<Environment> {
        let existing = match interpreter_of(folder).exists() {
            true => Some(self.open_virtualenv(folder, REQUIREMENTS).await?),
            false => None,
        };
        let Some(file) = requirements.files.first() else {
            return existing.ok_or_else(|| {
                Diagnostic::error(format!("there is no virtualenv at `{}`", folder.display()))
                    .with_help("list the program's packages in requirements.txt, and purlin will make it")
            });
        };
        let versions = existing.as_ref().map(|existing| existing.installed.versions());
        let found = versions.as_ref().map_or(Inventory::Absent, |versions| {
            requirements.first_unmet(versions).map_or(Inventory::Sufficient, |unmet| Inventory::Lacks(unmet.into()))
        });
        let stamp = Stamp::new(folder, requirements.files.clone());
        let wanted = stamp.wants_install(self.install, &found, &self.site.spec.root, self.events);
        if let Some(existing) = existing.filter(|_| !wanted) {
            return Ok(existing);
        }
        // uv does not read pip's settings, such as a private index, so it stands in only where there is no pip.
        let lacks_pip = versions.is_some_and(|versions| !versions.contains_key("pip"));
        let uv = if toolchain == Toolchain::Uv { Some(find_uv()?) } else { find_uv().ok().filter(|_| lacks_pip) };
        let pip = Pip { folder, directory: file.parent().unwrap_or(&self.site.directory), uv, events: self.events };
        self.announce(REQUIREMENTS, folder);
        stamp.record(pip.install_requirements(file)).await?;
        self.open_virtualenv(folder, REQUIREMENTS).await
    }

    async fn with_uv(&self, pyproject: &Path, named: Option<PathBuf>) -> Result<Environment> {
        let lock = self.site.find_upwards("uv.lock").unwrap_or_else(|| pyproject.with_file_name("uv.lock"));
        let named = named.or_else(|| std::env::var_os("UV_PROJECT_ENVIRONMENT").map(|name| lock.with_file_name(name)));
        let folder = named.unwrap_or_else(|| lock.with_file_name(".venv"));
        let exists = interpreter_of(&folder).exists();
        let found = match (exists, find_uv()) {
            (false, _) => Inventory::Absent,
            (true, Ok(_)) => Inventory::Unchecked,
            (true, Err(_)) => Inventory::Sufficient,
        };
        let workspace = lock.parent().unwrap_or(&self.site.spec.root).to_owned();
        let stamp = Stamp::new(&folder, vec![pyproject.into(), lock]);
        if stamp.wants_install(self.install, &found, &workspace, self.events) {
            let uv = find_uv()?;
            let uv = || Tool::new(&uv, &self.site.directory, INSTALL_FAILED).showing(UV_PROGRESS);
            self.announce(PYPROJECT, &folder);
            let sync = async {
                // `uv sync` refuses a folder that holds only the stamp.
                if !interpreter_of(&folder).exists() {
                    uv().args(["venv", "--allow-existing"]).args([&folder]).run(self.events).await?;
                }
                let mut sync = uv().args(["sync", "--inexact"]);
                sync.command.env("UV_PROJECT_ENVIRONMENT", &folder);
                sync.run(self.events).await.map(drop)
            };
            stamp.record(sync).await?;
        }
        self.open_virtualenv(&folder, PYPROJECT).await
    }

    async fn with_poetry(&self, pyproject: &Path) -> Result<Environment> {
        let poetry = tool::find("poetry", "install Poetry, which this project uses for its Python packages")?;
        let poetry =
            |failure| Tool::new(&poetry, &self.site.directory, failure).args(["--no-ansi", "--no-interaction"]);
        // Running anything makes Poetry create the project's virtualenv if there is none.
        let cannot_find = "cannot find the project's Poetry environment";
        let asked =
            poetry(cannot_find).args(["run", "python", "-c", "import sys; print(sys.prefix)"]).run(self.events).await?;
        let folder = PathBuf::from(asked.last().ok_or_else(|| Diagnostic::error(cannot_find))?);
        let stamp = Stamp::new(&folder, vec![pyproject.into(), pyproject.with_file_name("poetry.lock")]);
        // Wherever Poetry keeps a virtualenv, it is this project's.
        let owner = folder.canonicalize().unwrap_or_default();
        let found = if folder.join("pyvenv.cfg").exists() { Inventory::Unchecked } else { Inventory::Sufficient };
        if stamp.wants_install(self.install, &found, &owner, self.events) {
            self.announce(PYPROJECT, &folder);
            let install =
                poetry(INSTALL_FAILED).args(["install"]).showing(&["Resolving", "- Installing", "- Updating"]);
            stamp.record(async { install.run(self.events).await.map(drop) }).await?;
        }
        self.open_virtualenv(&folder, PYPROJECT).await
    }
}
