//! `purlin all config`.

use std::collections::BTreeMap;

use purlin_model::Diagnostic;
use purlin_project::{ConfigKey, ConfigPath};

use super::site::{Absent, Site};
use crate::commands::config::set::{self, Assignment, SetArgs};
use crate::commands::config::show::{ListArgs, Shown, one_line};
use crate::commands::config::{PathArg, Target};
use crate::failure::Result;
use crate::ui::text::RED;
use crate::ui::{self, Table, Text};

/// Stands for the namespace of a key that was given without one. No project can have this name.
const UNQUALIFIED: &str = "*";

/// Show or change the config of every project's stack
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: ListArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Set PROJECT:KEY in that project, a provider's key in all, or a bare key in those that declare it
    Set(SetArgs),
    /// Remove a value from the same projects that `set` would give it to
    #[command(alias = "remove")]
    Rm {
        key: String,
        #[command(flatten)]
        path: PathArg,
    },
}

impl Args {
    pub(super) fn absent(&self) -> Absent {
        if matches!(self.command, Some(Command::Rm { .. })) { Absent::Skip } else { Absent::Create }
    }

    pub(super) async fn run(self, site: &Site) -> Result {
        match self.command {
            None => list(site, self.list).await,
            Some(Command::Set(set)) => {
                let assignment = set.assignment(UNQUALIFIED)?;
                let targets = targets(site, &assignment.path)?.into_iter();
                let targets: Vec<_> =
                    targets.map(|(target, path)| (target, Assignment { path, ..assignment.clone() })).collect();
                targets.iter().try_for_each(|(target, assignment)| assignment.checked(&target.project).map(drop))?;
                for (mut target, assignment) in targets {
                    set::write(&mut target, std::slice::from_ref(&assignment)).await?;
                    ui::note(format!(
                        "Set {} in stack '{}' of {}.",
                        assignment.path,
                        target.stack.name(),
                        target.project.name
                    ));
                }
                Ok(())
            }
            Some(Command::Rm { key, path }) => {
                for (mut target, path) in targets(site, &path.parse(&key, UNQUALIFIED)?)? {
                    if target.file.edit(|edit| Ok(edit.remove(&path)))? {
                        ui::note(format!(
                            "Removed {path} from stack '{}' of {}.",
                            target.stack.name(),
                            target.project.name
                        ));
                    }
                }
                Ok(())
            }
        }
    }
}

/// The stacks that a key is for, and its name in each.
fn targets(site: &Site, path: &ConfigPath) -> Result<Vec<(Target, ConfigPath)>> {
    let (namespace, mut targets) = (path.key.namespace(), Vec::new());
    let owner = site.platform.id_of(namespace);
    for (id, member, stack) in site.present() {
        let mut path = path.clone();
        if namespace == UNQUALIFIED {
            path.key = ConfigKey::parse(path.key.name(), &member.project.name)?;
        }
        let is_declared = member.project.declarations.iter().any(|declared| declared.key == path.key);
        if is_declared || (namespace != UNQUALIFIED && owner.is_none_or(|owner| owner == id)) {
            targets.push((Target::of(stack.clone())?, path));
        }
    }
    if targets.is_empty() && namespace == UNQUALIFIED {
        let name = path.key.name();
        return Err(Diagnostic::error(format!("no project declares `{name}`"))
            .with_help(format!("name the project, as in `{}:{name}`", site.names().next().unwrap_or_default()))
            .into());
    }
    Ok(targets)
}

async fn list(site: &Site, args: ListArgs) -> Result {
    let (mut json, mut table) = (BTreeMap::new(), Table::new(["PROJECT", "KEY", "VALUE", "FROM"]));
    for (_, member, stack) in site.present() {
        let (project, file) = (&member.project, stack.file()?);
        let (key, settings) = (stack.config_key(&file).await?, file.settings().clone().or(member.shared.clone()));
        let shown: &mut BTreeMap<String, Shown> = json.entry(&project.name).or_default();
        for (name, setting) in &settings.clone().or(project.defaults()).0 {
            let value = args.value_of(setting, &*key).await?;
            shown.insert(name.to_string(), Shown::new(setting, value.as_ref()));
            let source = setting.position.file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            table.row([project.name.clone(), name.short(&project.name), one_line(setting, value), source]);
        }
        for missing in project.missing(&settings) {
            table.row([
                (&project.name).into(),
                missing.key.short(&project.name).into(),
                Text::styled(RED, "(not set)"),
            ]);
        }
    }
    if args.json {
        return ui::json(&json);
    }
    ui::show(table);
    Ok(())
}
