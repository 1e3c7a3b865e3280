//! Sandbox stacks: always local, under an empty passphrase, and emptied when the sandbox loses their resources.

use std::path::Path;

use purlin_model::{Diagnostic, Result, Snapshot};
use purlin_project::StackFile;
use purlin_sandbox::{Launcher, Part, Sandbox, Status};
use purlin_state::State;

use super::{NewStack, Stack, Workspace};
use crate::ui;

/// The stack that `--sandbox` means when `--stack` names none.
pub const DEFAULT_NAME: &str = "sandbox";

impl Workspace {
    /// The sandbox stack called `name`, made if need be. The selection does not change.
    pub async fn sandbox_stack(&self, name: Option<&str>) -> Result<Stack> {
        let name = name.unwrap_or(DEFAULT_NAME);
        self.require_project()?;
        let stack = self.locate_locally(name).await?;
        if !stack.backend.exists(&stack.id).await? {
            return self.create(name, NewStack { sandbox: true, ..NewStack::default() }).await;
        }
        if stack.backend.read(&stack.id).await?.state.is_sandbox() {
            return Ok(stack);
        }
        Err(Diagnostic::error(format!("stack '{name}' is not a sandbox stack, and cannot become one"))
            .with_help("pass `--stack` with another name, or leave out `--sandbox` to use the real cloud"))
    }

    /// The sandbox stack called `name`, if there is one.
    pub async fn existing_sandbox_stack(&self, name: &str) -> Option<Stack> {
        let stack = self.locate_locally(name).await.ok()?;
        stack.backend.salvage(&stack.id).await.ok()?.state.is_sandbox().then_some(stack)
    }

    /// Gives a new sandbox stack the selected stack's plain settings, and names the secrets that it lacks.
    pub(super) fn copy_selected_config(&self, stack: &Stack) -> Result<()> {
        let selected = self.selected();
        let source = selected.as_deref().and_then(|name| name.rsplit('/').next()).filter(|name| *name != stack.name());
        let (Some(project), Some(source)) = (&stack.project, source) else { return Ok(()) };
        let (copied, secret) = copy_plain(&project.stack_file(source)?, &mut stack.file()?, &project.name)?;
        if copied > 0 {
            ui::note(format!("Copied {} from stack '{source}'.", ui::text::counted(copied, "setting")));
        }
        if !secret.is_empty() {
            let message = format!("the secrets of stack '{source}' were not copied: {}", secret.join(", "));
            let help = format!("give each a stand-in with `purlin config set --stack {} --secret KEY`", stack.name());
            ui::diagnostic(&Diagnostic::warning(message).with_help(help));
        }
        Ok(())
    }
}

/// Copies what `to` lacks. Returns how many settings that was, and the keys of the secret ones that were left.
fn copy_plain(from: &StackFile, to: &mut StackFile, project: &str) -> Result<(usize, Vec<String>)> {
    let lacking = from.settings().0.iter().filter(|(key, _)| !to.settings().0.contains_key(key));
    let (secret, plain): (Vec<_>, Vec<_>) = lacking.partition(|(_, setting)| setting.is_secret());
    to.edit(|edit| {
        plain.iter().try_for_each(|(key, setting)| edit.set(&(*key).clone().into(), setting.value.clone()))
    })?;
    Ok((plain.len(), secret.iter().map(|(key, _)| key.short(project)).collect()))
}

/// The sandbox of `PULUMI_HOME`.
pub fn open(home: &Path) -> Result<Sandbox> {
    Ok(Sandbox::new(home, Launcher::current().map_err(explain)?))
}

/// A sandbox's error, with its hint.
pub fn explain(error: purlin_sandbox::Error) -> Diagnostic {
    let mut diagnostic = Diagnostic::error(error.to_string());
    diagnostic.help = error.hint();
    diagnostic
}

/// The parts that a stack has used.
pub fn parts_used(state: &State) -> impl Iterator<Item = (Part, &str)> {
    let parts = state.meta.sandbox.iter().flat_map(|sandbox| &sandbox.parts);
    parts.filter_map(|(part, generation)| Some((part.parse().ok()?, generation.as_str())))
}

/// If a part has lost the data that `state` describes: the emptied state, and the notice that says so.
pub fn emptied_if_stale(sandbox: &Sandbox, stack: &Stack, state: &State) -> Result<Option<(State, Diagnostic)>> {
    for (part, used) in parts_used(state) {
        let present = match sandbox.status(part).map_err(explain)? {
            Status::Running(running) => Some(running.generation),
            Status::Stopped(kept) => kept,
            Status::Starting => continue,
        };
        if present.is_none_or(|generation| generation.as_str() != used) {
            let mut emptied = state.clone();
            emptied.snapshot = Snapshot::default();
            emptied.meta = purlin_state::StackMeta { sandbox: Some(Default::default()), ..Default::default() };
            let notice = format!("the sandbox's {part} data is gone, so stack '{}' has been emptied", stack.name());
            return Ok(Some((emptied, Diagnostic::info(notice))));
        }
    }
    Ok(None)
}
