//! Steps as they run: a block that is redrawn on a terminal, and plain lines anywhere else.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anstyle::Style;
use indexmap::IndexMap;
use purlin_model::{Op, ResourceKind, Step, Urn};

use super::changes::Action;
use super::report::{self, Detail};
use super::values;
use crate::ui::mask;
use crate::ui::text::{self, BOLD, DIM, RED, Text};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

/// How often the block is redrawn.
pub(super) const FRAME: Duration = Duration::from_millis(100);

/// Off a terminal, a step says that it is still running after this long, and then at doubling intervals.
const FIRST_REMINDER: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// Names are padded to this width, so that the types of most lines fall in one column.
const NAME_COLUMN: usize = 24;

/// The steps that have started and not ended.
pub(super) struct Progress {
    began: Instant,
    /// An old copy of a resource may be deleted while the current one has a step of its own.
    running: IndexMap<(Urn, Op), Running>,
    finished: usize,
    detail: Detail,
}

struct Running {
    step: Arc<Step>,
    since: Instant,
    waiting: Option<String>,
    next_reminder: Duration,
}

/// Whether a step is worth a line of its own while it runs.
fn is_visible(step: &Step) -> bool {
    let has_object = step.new.as_ref().or(step.old.as_ref()).is_some_and(|state| state.kind != ResourceKind::Component);
    step.op != Op::Same && has_object && step.urn.provided_package().is_none()
}

impl Progress {
    pub(super) fn new(detail: Detail) -> Self {
        Self { began: Instant::now(), running: IndexMap::new(), finished: 0, detail }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub(super) fn start(&mut self, step: &Arc<Step>) {
        if is_visible(step) {
            let running =
                Running { step: Arc::clone(step), since: Instant::now(), waiting: None, next_reminder: FIRST_REMINDER };
            self.running.insert((step.urn.clone(), step.op), running);
        }
    }

    pub(super) fn wait(&mut self, urn: &Urn, reason: &str) {
        if let Some(running) = self.running.values_mut().find(|running| running.step.urn == *urn) {
            running.waiting = Some(reason.to_owned());
        }
    }

    /// Records a success, and gives the time that it took.
    pub(super) fn finish(&mut self, step: &Step) -> Option<Duration> {
        self.finished += usize::from(!step.urn.is_default_provider());
        self.end(step)
    }

    /// Records that a step no longer runs, and gives the time that it took.
    pub(super) fn end(&mut self, step: &Step) -> Option<Duration> {
        self.running.shift_remove(&(step.urn.clone(), step.op)).map(|running| running.since.elapsed())
    }

    /// The line that a log has for a step's start, if something will happen.
    pub(super) fn start_line(&self, step: &Step) -> Option<Text> {
        let action = Action::of(step);
        let wording = action.wording();
        (is_visible(step) && step.op != Op::Refresh && action != Action::Same)
            .then(|| self.line(DIM, wording.symbol, wording.doing, step, None))
    }

    /// The line for a success, if something happened.
    pub(super) fn success_line(&self, step: &Step, took: Option<Duration>) -> Option<Text> {
        let action = Action::of(step);
        let wording = action.wording();
        ((action != Action::Same || self.detail.sames) && !step.urn.is_default_provider())
            .then(|| self.line(wording.style, wording.symbol, wording.done, step, took))
    }

    pub(super) fn failure_line(&self, step: &Step, took: Option<Duration>) -> Text {
        self.line(RED.bold(), '!', "failed", step, took)
    }

    fn line(&self, style: Style, symbol: char, verb: &str, step: &Step, took: Option<Duration>) -> Text {
        let took = took.map(|took| Text::styled(DIM, format!(" ({})", text::duration(took)))).unwrap_or_default();
        let name = name(step, usize::MAX).padded(NAME_COLUMN - 1);
        let start = Text::styled(style, format!("{symbol} {verb:<9} ")).then(name).then(" ");
        report::with_kind(start, &step.urn, took, self.detail)
    }

    /// A line for each step that has been silent for too long.
    pub(super) fn reminders(&mut self) -> Vec<Text> {
        let due = self.running.values_mut().filter(|running| running.since.elapsed() >= running.next_reminder);
        due.map(|running| {
            running.next_reminder += running.next_reminder.min(LONGEST_SILENCE);
            Text::styled(DIM, "  still ").then(running.status(usize::MAX))
        })
        .collect()
    }

    /// The block for a terminal of this size, oldest step first.
    pub(super) fn block(&self, activity: &str, (rows, columns): (usize, usize)) -> Vec<Text> {
        let spinner = SPINNER[(self.elapsed().as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let shown = self.running.values().filter(|running| running.since.elapsed() >= FRAME).take(rows / 2);
        let mut lines: Vec<Text> =
            shown.map(|running| Text::from(format!("{spinner} ")).then(running.status(columns / 3))).collect();
        let running = if self.running.is_empty() { String::new() } else { format!(", {} running", self.running.len()) };
        let counts = format!(": {} done{running} ({})", self.finished, whole_seconds(self.elapsed()));
        lines.push(Text::from(format!("{spinner} ")).with(BOLD, activity).with(DIM, counts));
        lines
    }
}

impl Running {
    /// The short type name, and a limit on the name, leave room at 80 columns for what the step is waiting for.
    fn status(&self, longest_name: usize) -> Text {
        let action = if self.step.op == Op::Refresh { Action::Read } else { Action::of(&self.step) };
        let (wording, urn) = (action.wording(), &self.step.urn);
        let waiting = self.waiting.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        Text::styled(wording.style, format!("{:<9} ", wording.doing))
            .then(name(&self.step, longest_name))
            .with(DIM, format!(" {} ({})", urn.token().name(), whole_seconds(self.since.elapsed())))
            .then(waiting)
    }
}

/// During a replacement, two objects go by one name.
fn name(step: &Step, longest: usize) -> Text {
    let which = if matches!(step.op, Op::DeleteReplaced | Op::DiscardReplaced) { " (old)" } else { "" };
    // Masking comes first, as a secret that is cut short would not be recognised.
    let name = values::name(&mask::apply(step.urn.name()));
    Text::styled(BOLD, console::truncate_str(&text::escape(&name), longest, "…")).then(which)
}

fn whole_seconds(elapsed: Duration) -> String {
    if elapsed.as_secs() < 10 { format!("{}s", elapsed.as_secs()) } else { text::duration(elapsed) }
}
