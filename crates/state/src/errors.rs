//! What users are told when state cannot be had. The Automation APIs recognise some of these by their wording.

use purlin_model::Diagnostic;

use crate::{Lock, StackId, store::StoreError};

impl From<StoreError> for Diagnostic {
    fn from(error: StoreError) -> Self {
        let diagnostic = Self::error(error.to_string());
        match error {
            StoreError::IgnoresConditions { .. } => {
                diagnostic.with_help("use a server that supports conditional writes")
            }
            StoreError::Conflict(_) | StoreError::Failed { .. } => diagnostic,
        }
    }
}

pub(crate) fn invalid_name(name: &str, reason: &str) -> Diagnostic {
    Diagnostic::error(format!("'{name}' cannot name a stack or its project: {reason}"))
}

pub(crate) fn no_project(name: &str) -> Diagnostic {
    Diagnostic::error("no Pulumi.yaml project file found").with_help(format!(
        "run this in a project's folder, or give the stack's full name: organization/<project>/{name}"
    ))
}

pub(crate) fn not_found(stack: &StackId) -> Diagnostic {
    Diagnostic::error(format!("no stack named '{}' found", stack.name())).with_help(format!(
        "`purlin stack ls` lists the stacks, and `purlin stack init {}` makes this one",
        stack.name()
    ))
}

pub(crate) fn already_exists(stack: &StackId) -> Diagnostic {
    Diagnostic::error(format!("stack '{stack}' already exists"))
}

pub(crate) fn locked(locks: &[Lock]) -> Diagnostic {
    let lines: Vec<_> = locks.iter().map(ToString::to_string).collect();
    let help =
        match locks.iter().map(|lock| lock.term).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max()) {
            Some(term) => format!(
                "wait for that run to end; if it has died, its lock frees itself within {} s",
                term.as_secs_f64().ceil()
            ),
            None => {
                "wait for that run to end; if you know that it has died, remove its lock with `purlin cancel`".into()
            }
        };
    Diagnostic::error(format!("the stack is currently locked by {} lock(s)", locks.len()))
        .with_detail(lines.join("\n"))
        .with_help(help)
}

/// For a write by the holder of a lock, to whom a conflict means that the lock has changed hands.
pub(crate) fn as_holder(error: StoreError) -> Diagnostic {
    match error {
        StoreError::Conflict(_) => lost_lock(),
        other => other.into(),
    }
}

pub(crate) fn lost_lock() -> Diagnostic {
    Diagnostic::error("this run has lost the stack's lock")
        .with_detail("It was cancelled, or it stalled for so long that another run took over.")
        .with_help("nothing is lost: the next run settles the steps that this one had begun")
}

/// `place` does not hold what it should. `backup` is the newest copy that does.
pub(crate) fn damaged_checkpoint(place: &str, damage: &str, backup: Option<&str>) -> Diagnostic {
    let help = match backup {
        Some(backup) => format!(
            "the newest sound backup is {backup}; copy it over the checkpoint, \
             or load a repaired file with `purlin stack import --file FILE`"
        ),
        None => "it has no sound backup; load a repaired file with `purlin stack import --file FILE`".to_owned(),
    };
    Diagnostic::error(format!("the checkpoint {place} is damaged")).with_detail(damage).with_help(help)
}

pub(crate) fn damaged_journal(damage: &str) -> Diagnostic {
    Diagnostic::error("the journal of an unfinished run is damaged, so its later steps are not known")
        .with_detail(damage)
        .with_help(
            "`purlin stack export --file FILE` saves the state up to the damage; \
             compare it with the cloud, then accept it with `purlin stack import --file FILE`",
        )
}

/// The problems of an integrity check, one on each line.
pub(crate) fn problem_lines(problems: Diagnostic) -> String {
    const SHOWN: usize = 10;
    let problems = problems.flatten();
    let mut lines: Vec<_> = problems.iter().take(SHOWN).map(|problem| problem.message.clone()).collect();
    lines.extend(problems.len().checked_sub(SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    lines.join("\n")
}
