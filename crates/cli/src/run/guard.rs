//! Keeps an update from destroying anything that its confirmed preview did not show as at risk.

use std::collections::HashSet;

use async_trait::async_trait;
use purlin_engine::Approval;
use purlin_model::{Diagnostic, Op, ResourceKind, Result, Step, Urn};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::interrupt;
use crate::display::changes::Record;
use crate::display::{Display, reasons};
use crate::failure::Failure;
use crate::ui;

/// A resource, and the id of one of its objects.
type Object = (Urn, Option<String>);

pub(super) struct Guard {
    /// It stays locked while a question is open, so that questions come one at a time.
    answers: Mutex<Answers>,
    display: Display,
    stop: CancellationToken,
}

struct Answers {
    accepted: HashSet<Object>,
    /// A no ends the run, so nothing more is asked.
    declined: bool,
}

impl Guard {
    pub(super) fn new(preview: &Record, display: Display, stop: CancellationToken) -> Self {
        let at_risk = preview.steps.iter().filter(|step| fate(step).is_some() || step.doubt.is_some());
        let answers = Answers { accepted: at_risk.map(|step| object(step)).collect(), declined: false };
        Self { answers: Mutex::new(answers), display, stop }
    }
}

#[async_trait]
impl Approval for Guard {
    async fn approve(&self, step: &Step) -> Result<()> {
        let Some(fate) = fate(step) else { return Ok(()) };
        let mut answers = self.answers.lock().await;
        if answers.accepted.contains(&object(step)) {
            return Ok(());
        }
        let message = format!("{} would be {fate}, which the preview did not show", reasons::name(&step.urn));
        let mut surprise = Diagnostic::error(message).on(&step.urn);
        surprise.detail = Some(reasons::of(step).join("\n")).filter(|detail| !detail.is_empty());
        if ui::is_interactive() && !answers.declined {
            self.display.flush().await;
            let mut warning = surprise.clone();
            warning.severity = purlin_model::Severity::Warning;
            ui::diagnostic(&warning);
            let answer = interrupt::ask(&self.stop, format!("Let it be {fate}? [y]es, [N]o")).await;
            if matches!(answer.map_err(Failure::into_diagnostic)?.as_str(), "y" | "yes") {
                answers.accepted.insert(object(step));
                return Ok(());
            }
            answers.declined = true;
            surprise = Diagnostic::error(format!("not confirmed, so {} is not {fate}", reasons::name(&step.urn)));
        }
        Err(surprise.with_help("run the command again to preview what is left; `--skip-preview` has no such check"))
    }
}

fn object(step: &Step) -> Object {
    (step.urn.clone(), step.old.as_ref().and_then(|old| old.id.clone()))
}

/// What the step does to an object that the stack owns, if that cannot be undone.
fn fate(step: &Step) -> Option<&'static str> {
    step.old.as_ref().filter(|old| old.kind == ResourceKind::Managed && !old.is_provider())?;
    match step.op {
        Op::CreateReplacement | Op::ImportReplacement | Op::ReadReplacement => Some("replaced"),
        Op::DeleteReplaced if step.replacement.is_some() => Some("replaced"),
        Op::Delete | Op::DeleteReplaced => Some("deleted"),
        _ => None,
    }
}
