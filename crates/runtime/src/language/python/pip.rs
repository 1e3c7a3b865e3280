//! Making a virtualenv and installing `requirements.txt` into it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Events, Result};

use super::inventory::Installed;
use crate::language::tool::{self, Tool};

pub(super) const INSTALL_FAILED: &str = "cannot install the program's Python packages";
pub(super) const UV_PROGRESS: &[&str] = &["Resolved", "Downloading", "Building", "Installed", "+ "];
const PIP_PROGRESS: &[&str] = &["Collecting", "Building wheel for", "Installing collected", "Successfully installed"];

pub(super) fn interpreter_of(virtualenv: &Path) -> PathBuf {
    virtualenv.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
}

/// The user's own Python.
pub(super) fn system_python() -> Result<PathBuf> {
    let help = "install Python 3, or name an interpreter in PULUMI_PYTHON_CMD";
    match std::env::var("PULUMI_PYTHON_CMD") {
        Ok(name) if !name.is_empty() => tool::find(&name, help),
        _ => tool::find("python3", help).or_else(|missing| tool::find("python", help).map_err(|_| missing)),
    }
}

pub(super) struct Pip<'a> {
    /// The virtualenv.
    pub(super) folder: &'a Path,
    /// What relative paths in the requirements start from.
    pub(super) directory: &'a Path,
    /// The uv that stands in for pip, if one does.
    pub(super) uv: Option<PathBuf>,
    pub(super) events: &'a Events,
}

impl Pip<'_> {
    pub(super) async fn install_requirements(&self, file: &Path) -> Result<()> {
        self.make_virtualenv().await?;
        let installed = self.install(&["-r".as_ref(), file.as_os_str()]).await;
        installed.map_err(|error| error.with_help(format!("check {}", file.display())))?;
        if self.installed().await?.lacks_pkg_resources() {
            self.install(&["setuptools<81".as_ref()]).await?;
        }
        Ok(())
    }

    async fn installed(&self) -> Result<Installed> {
        Installed::of(&interpreter_of(self.folder), self.directory, self.events).await
    }

    async fn make_virtualenv(&self) -> Result<()> {
        let failure = format!("cannot make a virtualenv at `{}`", self.folder.display());
        let tool = |program: &Path| Tool::new(program, self.directory, &failure);
        let python = interpreter_of(self.folder);
        if !python.exists() {
            let is_new = std::fs::read_dir(self.folder).is_ok_and(|entries| entries.count() <= 1);
            let maker = match &self.uv {
                Some(uv) => tool(uv).args(["venv", "--allow-existing"]),
                None => tool(&system_python()?).args(["-m", "venv"]),
            };
            maker.args([self.folder]).run(self.events).await?;
            if is_new {
                let ignored = fs_err::write(self.folder.join(".gitignore"), "*\n");
                ignored.map_err(|error| Diagnostic::error(&failure).caused_by(&error))?;
            }
        } else if self.uv.is_none() && !self.installed().await?.versions().contains_key("pip") {
            tool(&python).args(["-m", "ensurepip"]).run(self.events).await?;
        }
        Ok(())
    }

    async fn install(&self, packages: &[&OsStr]) -> Result<()> {
        let python = interpreter_of(self.folder);
        let tool = |program: &Path| Tool::new(program, self.directory, INSTALL_FAILED);
        let installer = match &self.uv {
            Some(uv) => tool(uv).args(["pip", "install", "--python"]).args([&python]).showing(UV_PROGRESS),
            // Compiling a cloud SDK's thousands of modules takes minutes, and a program imports only a few.
            None => tool(&python)
                .args(["-u", "-m", "pip", "install", "--no-compile", "--no-input", "--disable-pip-version-check"])
                .showing(PIP_PROGRESS),
        };
        installer.args(packages).run(self.events).await.map(drop)
    }
}
