//! What a run takes from its stack's config.

use purlin_engine::Options;
use purlin_model::{Config, Crypter, Diagnostic, Result, RunInfo};
use purlin_preflight::Ignored;
use purlin_project::{Project, StackFile, autonaming_rules};

use super::args::RunArgs;
use super::{Goal, Request};
use crate::commands::all::shared_settings;
use crate::commands::config::PathArg;
use crate::commands::config::set::{guess_type, split_pair};
use crate::providers::list_setting;
use crate::stack::Stack;

/// The stack's config file, after the settings of `--config` have been saved in it: all of them, or none.
pub(super) fn file_with_flags(stack: &Stack, project: &Project, args: &RunArgs) -> Result<StackFile> {
    let mut file = stack.file()?;
    if let Some(path) = args.config_file.as_ref().filter(|_| !file.path().exists()) {
        return Err(Diagnostic::error(format!("the config file {} does not exist", path.display())));
    }
    let mut changes = Vec::new();
    for setting in &args.config {
        let (key, text) = split_pair(setting).unwrap_or((setting, ""));
        let path = PathArg { path: args.config_path }.parse(key, &project.name)?;
        let value = guess_type(&path, text);
        project.check_not_secret(stack.name(), &path.key)?;
        if !args.skip_config_validation && !path.is_nested() {
            project.check_type(&path.key, &value)?;
        }
        changes.push((path, value));
    }
    if !changes.is_empty() {
        file.edit(|edit| changes.into_iter().try_for_each(|(path, value)| edit.set(&path, value)))?;
    }
    Ok(file)
}

/// The settings of `file`, over those of its platform, over the project's defaults. They are held to the project's
/// declarations only if the program is to get them.
pub(super) async fn resolve(request: &Request, stack: &Stack, file: &StackFile, key: &dyn Crypter) -> Result<Config> {
    let project = stack.require_project()?;
    let shared = match &request.membership {
        Some(membership) => membership.shared.clone(),
        None => shared_settings(project)?,
    };
    let settings = file.settings().clone().or(shared);
    match request.goal.runs_program() && !request.args.skip_config_validation {
        true => project.resolve(stack.name(), &settings, key).await,
        false => settings.or(project.defaults()).decrypt(key).await,
    }
}

/// The engine's options: those from flags, and those from the project and the stack's config.
pub(super) fn engine_options(request: &Request, project: &Project, info: &RunInfo) -> Result<Options> {
    const KNOWN: [&str; 4] = ["purlin:awsCreateTags", "purlin:ignoreRules", "purlin:providers", "purlin:sandboxAllow"];
    let unknown = info.config.0.keys().filter(|key| key.starts_with("purlin:") && !KNOWN.contains(&key.as_str()));
    Diagnostic::fail_on(unknown.map(|key| {
        Diagnostic::error(format!("purlin has no setting `{key}`")).with_help(format!("it has {}", KNOWN.join(", ")))
    }))?;
    let may_refresh = matches!(request.goal, Goal::Update | Goal::Destroy { .. });
    Ok(Options {
        refresh_first: may_refresh && request.refresh.unwrap_or(project.always_refresh),
        autonaming: Some(autonaming_rules(info)?),
        ignored_rules: info.config.get("purlin:ignoreRules").map(Ignored::parse).transpose()?.unwrap_or_default(),
        disabled_default_providers: list_setting(&info.config, "pulumi:disable-default-providers")?,
        ..request.options.clone()
    })
}
