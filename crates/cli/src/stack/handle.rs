//! One stack: where its state and its config are.

use std::path::PathBuf;
use std::sync::Arc;

use purlin_model::{Diagnostic, Result};
use purlin_project::{Project, StackFile};
use purlin_state::{Backend, Page, Sandbox, StackId, StackMeta, State, Update};

use super::NewStack;
use super::key::{self, StackKey};
use crate::secrets::{self, Passphrase};
use crate::ui;

/// A stack in a backend.
#[derive(Clone)]
pub struct Stack {
    pub id: StackId,
    pub backend: Backend,
    /// The URL of `backend`.
    pub url: String,
    /// The stack's project, if the command runs within it.
    pub project: Option<Project>,
    config_file: Option<PathBuf>,
}

impl Stack {
    pub(super) fn new(id: StackId, backend: Backend, url: String, project: Option<Project>) -> Self {
        Self { id, backend, url, project, config_file: None }
    }

    /// Uses the file that `--config-file` names, if it names one.
    #[must_use]
    pub fn with_config_file(self, path: Option<PathBuf>) -> Self {
        Self { config_file: path.map(|path| std::path::absolute(&path).unwrap_or(path)), ..self }
    }

    /// The stack's own name, without its project.
    pub fn name(&self) -> &str {
        self.id.name()
    }

    /// The stack's project, for what cannot be done from outside it.
    pub fn require_project(&self) -> Result<&Project> {
        self.project.as_ref().ok_or_else(|| {
            Diagnostic::error(format!("this is not the project of stack '{}'", self.id))
                .with_help("run the command in the folder that holds that project's Pulumi.yaml, or pass `-C FOLDER`")
        })
    }

    /// Reads the state, without a lock or a key, and prints any warnings about it.
    pub async fn read(&self) -> Result<State> {
        let reading = self.backend.read(&self.id).await?;
        reading.warnings.iter().for_each(ui::diagnostic);
        Ok(reading.state)
    }

    /// The newest entry of the stack's history.
    pub async fn last_update(&self) -> Result<Option<Update>> {
        Ok(self.backend.history(&self.id, Page { size: 1, number: 1 }).await?.into_iter().next())
    }

    /// The config file, which is empty if it does not exist.
    pub fn file(&self) -> Result<StackFile> {
        let project = self.require_project()?;
        match &self.config_file {
            Some(path) => StackFile::read(path, &project.name),
            None => project.stack_file(self.name()),
        }
    }

    /// The key to write this stack's secrets with: the config file's, or else the state's, or else a new one.
    pub fn key(&self, state: &State) -> Result<Arc<StackKey>> {
        let file = self.project.is_some().then(|| self.file()).transpose()?;
        Ok(Arc::new(StackKey::new(file, state)))
    }

    /// The key to the secrets in `file`. The state is read only if the file does not name a key.
    pub async fn config_key(&self, file: &StackFile) -> Result<Arc<StackKey>> {
        let state = if secrets::has_key(file.secrets()) { State::default() } else { self.read().await? };
        Ok(Arc::new(StackKey::for_config(file.clone(), &state)))
    }

    pub(super) async fn create(&self, new: NewStack<'_>) -> Result<()> {
        if self.backend.exists(&self.id).await? {
            return Err(Diagnostic::error(format!("stack '{}' already exists", self.id)));
        }
        let passphrase = if new.sandbox { Passphrase::Sandbox } else { Passphrase::Users };
        let mut file = self.project.is_some().then(|| self.file()).transpose()?;
        let settings = match file.as_ref().map(|file| reusable_key(file, new, passphrase)).transpose()?.flatten() {
            Some(settings) => settings,
            None => {
                let in_file = file.as_ref().and_then(|file| file.secrets().provider.as_deref());
                secrets::create(new.secrets_provider.or(in_file), passphrase).await?
            }
        };
        let meta = StackMeta { sandbox: new.sandbox.then(Sandbox::default), ..StackMeta::default() };
        self.backend.create(&self.id, State::new(secrets::to_state(&settings), meta)).await?;
        file.as_mut().map_or(Ok(()), |file| {
            file.edit(|edit| {
                edit.set_secrets(&settings);
                Ok(())
            })
        })
    }
}

/// A config file may be there before its stack, as in a fresh clone. Its key is kept if it is of the kind asked for.
fn reusable_key(
    file: &StackFile,
    new: NewStack<'_>,
    passphrase: Passphrase,
) -> Result<Option<purlin_project::SecretsSettings>> {
    let (existing, path) = (file.secrets(), file.path().display());
    let current = existing.provider.as_deref().unwrap_or("passphrase");
    let same_provider = new.secrets_provider.is_none_or(|asked| asked == "default" || asked == current);
    if !secrets::has_key(existing) {
        Ok(None)
    } else if key::passphrase_of(existing) == passphrase && same_provider {
        Ok(Some(existing.clone()))
    } else if new.sandbox && same_provider {
        Err(Diagnostic::error(format!("{path} belongs to a stack that is not a sandbox stack"))
            .with_help("give the sandbox stack a name of its own"))
    } else if file.settings().has_secrets() {
        Err(Diagnostic::error(format!("{path} holds secrets that were encrypted with another key"))
            .with_help("remove those secrets or the file, or choose another name for the stack"))
    } else {
        Ok(None)
    }
}
