//! `purlin config cp` and `purlin config refresh`: config that comes from somewhere else.

use purlin_model::{Crypter, Diagnostic};
use purlin_project::document::Node;
use purlin_project::{ConfigKey, ConfigPath, Setting, write_atomically};
use purlin_state::Page;
use serde_json::json;

use super::{PathArg, Target};
use crate::failure::Result;
use crate::stack::Workspace;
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
        let settings = match &self.key {
            Some(key) => {
                let path = self.path.parse(key, &from.project.name)?;
                let setting = from.file.settings().get(&path).ok_or_else(|| from.not_found(key))?;
                vec![(path, setting)]
            }
            None => all_settings(from),
        };
        copy(from, settings, &mut to).await
    }
}

/// What a stack's own file sets.
pub fn all_settings(of: &Target) -> Vec<(ConfigPath, Setting)> {
    of.file.settings().0.iter().map(|(key, setting)| (key.clone().into(), setting.clone())).collect()
}

/// Writes settings of one stack to another, with their secrets under the other's key.
pub async fn copy(from: &Target, mut settings: Vec<(ConfigPath, Setting)>, to: &mut Target) -> Result {
    if settings.iter().any(|(_, setting)| setting.is_secret()) {
        let source = from.stack.config_key(&from.file).await?.unlock().await?;
        let destination = to.stack.config_key(&to.file).await?.unlock().await?;
        for (_, setting) in &mut settings {
            setting.value = setting.reencrypted(&*source, &*destination)?;
        }
    }
    Ok(to.file.edit(|edit| settings.into_iter().try_for_each(|(path, setting)| edit.set(&path, setting.value)))?)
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
        let last = stack.backend.history(&stack.id, Page { size: 1, number: 1 }).await?.into_iter().next();
        let last = last.ok_or_else(|| Diagnostic::error(format!("stack '{}' has never been updated", stack.name())))?;
        let key = secrets::from_state(&json!(stack.read().await?.secrets_provider))?;
        if !self.force {
            back_up(&target)?;
        }
        let parse = |key: &String| ConfigKey::parse(key, &target.project.name);
        let keys = last.config.keys().map(parse).collect::<Result<Vec<_>, _>>()?;
        target.file.edit(|edit| {
            let stale: Vec<_> = edit.before().settings().0.keys().filter(|key| !keys.contains(key)).cloned().collect();
            for (key, value) in keys.into_iter().zip(last.config.values()) {
                edit.set(&key.into(), Node::from_json(value))?;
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
