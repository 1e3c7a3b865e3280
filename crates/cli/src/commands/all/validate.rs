//! Everything that can be checked before any project runs.

use purlin_model::Diagnostic;
use purlin_project::Declaration;
use purlin_project::document::Node;
use purlin_workspace::Member;

use super::pass::{Pass, PassArgs};
use super::site::Site;
use crate::commands::config::Target;
use crate::commands::config::set::{self, Assignment, Secrecy};
use crate::failure::{Failure, Result};
use crate::run::Goal;
use crate::run::member::MemberRun;
use crate::stack::Stack;
use crate::ui::text::{GREEN, RED};
use crate::ui::{self, Table, Text};

/// `purlin all validate`.
pub(super) async fn run(site: &Site) -> Result {
    let pass = Pass::new(site, Goal::Update, PassArgs::default());
    let verdicts = check_each(&pass, async |run| run.validate().await).await?;
    let mut table = Table::new(["PROJECT", "RESULT"]);
    for (name, ready) in site.names().zip(&verdicts) {
        table.row([name.into(), if *ready { Text::styled(GREEN, "ready") } else { Text::styled(RED, "not ready") }]);
    }
    ui::show(table);
    if verdicts.contains(&false) { Err(Diagnostic::already_reported().into()) } else { Ok(()) }
}

/// What comes before a pass. Its preview is what tries the credentials.
pub(super) async fn prepare(pass: &Pass<'_>) -> Result {
    let verdicts = check_each(pass, async |run| run.prepare().await).await?;
    let unready: Vec<&str> =
        pass.site.names().zip(verdicts).filter(|(_, ready)| !ready).map(|(name, _)| name).collect();
    if unready.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("nothing was changed, as not every project is ready: {}", unready.join(", "))).into())
}

/// Whether each project passes. They are checked one after another, so that questions come one at a time and an
/// environment that several share is installed once.
async fn check_each(pass: &Pass<'_>, check: impl AsyncFn(&MemberRun) -> Result) -> Result<Vec<bool>> {
    if ui::is_interactive() && matches!(pass.goal, Goal::Update) {
        for (_, member, stack) in pass.site.present() {
            ask_for_missing(member, stack).await?;
        }
    }
    let mut verdicts = Vec::new();
    for id in 0..pass.site.stacks.len() {
        let check = async |run: &MemberRun| check(run).await.map_err(|failure| with_platform_help(failure, run));
        verdicts.push(pass.with_member(id, None, (), check).await.is_some());
    }
    Ok(verdicts)
}

/// A project's own advice on a missing setting is a command to run in its folder; this one works from anywhere.
fn with_platform_help(failure: Failure, run: &MemberRun) -> Failure {
    let Failure::Problem(problem) = failure else { return failure };
    let Some(project) = &run.stack.project else { return problem.into() };
    let problems = problem.flatten().into_iter().map(|mut problem| {
        let declared =
            project.declarations.iter().find(|declared| Some(&declared.position) == problem.position.as_ref());
        if let Some(declared) = declared.filter(|_| problem.help.as_ref().is_some_and(|help| help.starts_with("run ")))
        {
            let arguments =
                if declared.secret { format!("--secret {}", declared.key) } else { format!("{} VALUE", declared.key) };
            problem.help = Some(format!("run `purlin all config set --stack {} {arguments}`", run.stack.name()));
        }
        problem
    });
    Diagnostic::fail_on(problems).err().unwrap_or_else(Diagnostic::already_reported).into()
}

/// If a project lacks a setting, asks for each that its stack does not set. Only answers that differ from the default
/// are saved.
async fn ask_for_missing(member: &Member, stack: &Stack) -> Result {
    let mut target = Target::of(stack.clone())?;
    let settings = target.file.settings().clone().or(member.shared.clone());
    if member.project.missing(&settings).next().is_none() {
        return Ok(());
    }
    ui::note(format!("Stack '{}' of {} needs some settings.", stack.name(), member.project.name));
    for declared in member.project.declarations.iter().filter(|declared| !settings.0.contains_key(&declared.key)) {
        let default = declared.default.as_ref().map(Node::config_text);
        loop {
            let answer = ask(declared, default.as_deref())?;
            if default.is_some() && (answer.is_empty() || Some(&answer) == default.as_ref()) {
                break;
            }
            let secrecy = if declared.secret { Secrecy::Secret } else { Secrecy::Plain };
            let assignment =
                Assignment { path: declared.key.clone().into(), value: Node::string(answer.as_str()), secrecy };
            match assignment.checked(&member.project) {
                _ if answer.is_empty() => ui::note("A value is needed."),
                Err(problem) => ui::note(format!("{}.", problem.message)),
                Ok(_) => break set::write(&mut target, &[assignment]).await?,
            }
        }
    }
    Ok(())
}

fn ask(declared: &Declaration, default: Option<&str>) -> Result<String> {
    let facts: Vec<String> =
        declared.description.iter().cloned().chain(declared.kind.iter().map(ToString::to_string)).collect();
    let question =
        if facts.is_empty() { declared.key.to_string() } else { format!("{} ({})", declared.key, facts.join("; ")) };
    if declared.secret { ui::prompt::secret(&question) } else { ui::prompt::line(&question, default) }
}
