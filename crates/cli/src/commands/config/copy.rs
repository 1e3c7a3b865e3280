//! `purlin config cp` and `purlin config refresh`: config that comes from somewhere else.

use purlin_model::{Diagnostic, Severity};
use purlin_project::{ConfigKey, ConfigPath, Setting, Settings, write_atomically};
use purlin_state::State;

use super::{PathArg, Target};
use crate::failure::Result;
use crate::stack::{Workspace, state_crypter};
use crate::{secrets, ui};

/// Copy one value, or all, to another stack
#[derive(clap::Args)]
pub struct CopyArgs {
    key: Option<String>,
    /// The stack to copy to
    #[arg(short, long, value_name = "STACK")]
    dest: String,
    #[command(flatten)]
    path: PathArg,
}

impl CopyArgs {
    pub(super) async fn run(self, from: &Target, workspace: &Workspace) -> Result {
        let mut to = Target::of(workspace.stack(Some(&self.dest)).await?)?;
        if to.file.path() == from.file.path() {
            return Err(Diagnostic::error("the stack to copy to is the one to copy from").into());
        }
        let Some(key) = &self.key else { return copy_all(from, &mut to).await };
        let path = self.path.parse(key, &from.project.name)?;
        let setting = from.file.settings().get(&path).ok_or_else(|| from.not_found(key))?;
        if setting.is_secret() && would_expose(from, &to).await? {
            return Err(not_for_sandbox(Severity::Error, &path, &to).into());
        }
        copy(from, vec![(path, setting)], &mut to).await
    }
}

/// Copies all that one stack's own file sets.
pub async fn copy_all(from: &Target, to: &mut Target) -> Result {
    let mut settings = secrets::listed(from.file.settings());
    if from.file.settings().has_secrets() && would_expose(from, to).await? {
        for (path, _) in settings.extract_if(.., |(_, setting)| setting.is_secret()) {
            ui::diagnostic(&not_for_sandbox(Severity::Warning, &path, to));
        }
    }
    copy(from, settings, to).await
}

async fn copy(from: &Target, settings: Vec<(ConfigPath, Setting)>, to: &mut Target) -> Result {
    let (old, new) = (from.stack.config_key(&from.file).await?, to.stack.config_key(&to.file).await?);
    let values = secrets::reencrypted(settings, &*old, &*new).await?;
    Ok(to.file.edit(|edit| values.into_iter().try_for_each(|(path, value)| edit.set(&path, value)))?)
}

/// Anyone who has a sandbox stack's file can read its secrets.
async fn would_expose(from: &Target, to: &Target) -> Result<bool> {
    Ok(to.stack.read().await?.is_sandbox() && !from.stack.read().await?.is_sandbox())
}

fn not_for_sandbox(severity: Severity, path: &ConfigPath, to: &Target) -> Diagnostic {
    let name = to.stack.name();
    Diagnostic::new(severity, format!("the secret `{path}` is not copied, as the passphrase of '{name}' is empty"))
        .with_help(format!("give the sandbox stack a stand-in with `purlin config set --secret --stack {name}`"))
}

/// Restore the config that the stack's last update ran with
#[derive(clap::Args)]
pub struct RefreshArgs {
    /// Keep no backup of the present file
    #[arg(short, long)]
    force: bool,
}

impl RefreshArgs {
    pub(super) async fn run(self, mut target: Target) -> Result {
        let stack = &target.stack;
        let last = stack.last_update().await?;
        let last = last.ok_or_else(|| Diagnostic::error(format!("stack '{}' has never been updated", stack.name())))?;
        let state = stack.read().await?;
        let key = secrets::from_state(state.secrets_provider.as_ref())?;
        let read = |(key, value): (&String, _)| {
            ConfigKey::parse(key, &target.project.name).map(|key| (key, Setting::recorded(value)))
        };
        let restored = Settings(last.config.iter().map(read).collect::<Result<_, _>>()?);
        prove_secrets(&target, &restored, &state).await?;
        if !self.force {
            back_up(&target)?;
        }
        target.file.edit(|edit| {
            let stale: Vec<_> =
                edit.before().settings().0.keys().filter(|key| !restored.0.contains_key(key)).cloned().collect();
            for (key, setting) in restored.0 {
                edit.set(&key.into(), setting.value)?;
            }
            stale.into_iter().for_each(|key| _ = edit.remove(&key.into()));
            if secrets::has_key(&key) {
                edit.set_secrets(&key);
            }
            Ok(())
        })?;
        ui::note(format!("Restored the config of stack '{}'.", target.stack.name()));
        Ok(())
    }
}

/// History keeps the key that the stack had at the time, so what it holds may be of no use now.
async fn prove_secrets(target: &Target, restored: &Settings, state: &State) -> Result {
    for (key, setting) in restored.0.iter().filter(|(_, setting)| setting.is_secret()) {
        if target.file.settings().0.get(key).is_some_and(|present| present.value == setting.value) {
            continue;
        }
        let crypter = state_crypter(state)?;
        crypter.unlock().await?;
        setting.revealed(&*crypter).await.map_err(|_| {
            Diagnostic::error(format!("the last update has `{key}` under a key that the stack no longer uses"))
                .with_help("nothing was changed; restore the file from version control, or set the secret again")
        })?;
    }
    Ok(())
}

/// Copies the file to the first free name of `<file>.bak`, `<file>.bak.bak` and so on.
fn back_up(target: &Target) -> Result {
    let mut backup = target.file.path().to_owned();
    if !backup.exists() {
        return Ok(());
    }
    let content = fs_err::read(&backup).map_err(|error| Diagnostic::error(error.to_string()))?;
    while backup.exists() {
        backup.as_mut_os_string().push(".bak");
    }
    write_atomically(&backup, &content)?;
    ui::note(format!("The present file is kept as {}.", backup.display()));
    Ok(())
}
