//! Decides what each event prints, and where.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use purlin_engine::Verdict;
use purlin_model::json::Secrets;
use purlin_model::{Diagnostic, Event, Mode, Severity, Step, Stream};
use serde_json::Value as Json;
use tokio::sync::mpsc::UnboundedSender;

use super::changes::{Action, Change, Record};
use super::progress::{FRAME, Progress};
use super::pulumi::{self, Translator};
use super::{Format, Options, Pass, advice, markdown, report, secrets};
use crate::ui::text::{self, BOLD, CYAN, DIM, GREEN, RED};
use crate::ui::{self, Text};

pub(super) struct Presenter {
    options: Options,
    log: Option<UnboundedSender<String>>,
    translator: Translator,
    current: Option<Current>,
    /// An update repeats its preview's warnings, and several steps may fail for one cause.
    shown: HashSet<String>,
    has_begun: bool,
    ticked: Instant,
    /// What starts each line, if other runs print to the same terminal.
    label: Option<Text>,
}

/// The pass in progress.
struct Current {
    pass: Pass,
    record: Record,
    progress: Progress,
    /// For the formats that print one document at the end.
    messages: Vec<Event>,
}

impl Presenter {
    pub(super) fn new(options: Options, log: Option<UnboundedSender<String>>) -> Self {
        let translator = Translator::new(options.detail.secrets);
        Self {
            options,
            log,
            translator,
            current: None,
            shown: HashSet::new(),
            has_begun: false,
            ticked: Instant::now(),
            label: None,
        }
    }

    pub(super) fn labelled(self, label: Text) -> Self {
        Self { label: Some(label), ..self }
    }

    fn print(&self, stream: Stream, text: Text) {
        ui::print(stream, if let Some(label) = &self.label { text.labelled(label) } else { text });
    }

    /// The terminal's size, if this run may redraw lines on it.
    fn live_size(&self) -> Option<(usize, usize)> {
        ui::live_size().filter(|_| self.label.is_none())
    }

    pub(super) fn begin(&mut self, pass: Pass) {
        let doing = if pass.mode == Mode::Preview { format!("Previewing {} of", pass.noun) } else { pass.doing.into() };
        let simulation = if pass.simulated { " (a simulation)" } else { "" };
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if !is_first {
            self.say([Text::default()]);
        }
        self.say([Text::styled(BOLD, format!("{doing} {}", pass.stack)).with(CYAN, simulation), Text::default()]);
        if self.options.config && is_first && !pass.config.0.is_empty() {
            self.say(report::config(&pass.config, self.options.detail.secrets));
        }
        self.emit(|translator| vec![translator.prelude(&pass.config)]);
        let progress = Progress::new(self.options.detail);
        self.current = Some(Current { pass, record: Record::default(), progress, messages: Vec::new() });
    }

    pub(super) fn event(&mut self, event: &Event) {
        if self.options.detail.secrets == Secrets::Masked {
            secrets::learn_event(event);
        }
        if matches!(event, Event::Diagnostic(diagnostic) if diagnostic.severity == Severity::Debug && !self.options.debug)
        {
            return;
        }
        let mode = self.current.as_ref().map_or(Mode::Apply, |current| current.pass.mode);
        self.emit(|translator| translator.translate(event, mode));
        match event {
            Event::Diagnostic(diagnostic) => self.diagnostic(diagnostic),
            Event::Output { stream: Stream::Stdout, line } if self.options.format == Format::Text => {
                self.print(Stream::Stdout, text::without_colors(line).into())
            }
            Event::Output { line, .. } => self.print(self.message_stream(), text::without_colors(line).into()),
            _ => {}
        }
        let options = Options { progress: self.options.progress && self.live_size().is_none(), ..self.options };
        if let Some(lines) = self.current.as_mut().map(|current| current.observe(event, options)) {
            self.say(lines);
        }
        let exposed = match (event, &self.current) {
            (Event::Outputs { urn, new, .. }, Some(current)) if urn.is_root_stack() => {
                secrets::exposed(&current.pass.config, new)
            }
            _ => Vec::new(),
        };
        exposed.into_iter().for_each(|warning| self.event(&Event::Diagnostic(warning)));
    }

    fn diagnostic(&mut self, diagnostic: &Diagnostic) {
        let text = ui::describe_to_fit(diagnostic);
        let is_repeat = diagnostic.severity >= Severity::Warning && !self.shown.insert(text.render(false));
        if !is_repeat {
            let is_long = text.render(false).contains('\n');
            self.print(self.message_stream(), text.then(if is_long { "\n" } else { "" }));
        }
    }

    fn message_stream(&self) -> Stream {
        let on_stdout = self.options.diagnostics_on_stdout && self.options.format == Format::Text;
        if on_stdout { Stream::Stdout } else { Stream::Stderr }
    }

    /// Prints part of the report for people. Where standard output holds a document, that is a message.
    fn say(&self, lines: impl IntoIterator<Item = Text>) {
        let stream = if self.options.format == Format::Text { Stream::Stdout } else { Stream::Stderr };
        let lines: Vec<Text> = lines.into_iter().collect();
        if !lines.is_empty() {
            self.print(stream, Text::lines(lines));
        }
    }

    fn emit(&mut self, events: impl FnOnce(&mut Translator) -> Vec<Json>) {
        let to_stdout = self.options.format == Format::Events;
        if self.log.is_none() && !to_stdout {
            return;
        }
        for event in events(&mut self.translator).iter().map(Json::to_string) {
            if to_stdout {
                let _ = ui::data(&event);
            }
            if let Some(log) = &self.log {
                let _ = log.send(event);
            }
        }
    }

    pub(super) fn tick(&mut self) {
        if self.ticked.elapsed() < FRAME || !self.options.progress {
            return;
        }
        self.ticked = Instant::now();
        let size = self.live_size();
        let Some(Current { pass, progress, .. }) = &mut self.current else { return };
        if let Some(size) = size {
            ui::draw_live(&progress.block(if pass.mode == Mode::Preview { "Previewing" } else { pass.doing }, size));
        } else {
            let reminders = progress.reminders();
            self.say(reminders);
        }
    }

    pub(super) fn end(&mut self, verdict: Verdict) -> Option<Record> {
        ui::draw_live(&[]);
        let current = self.current.take()?;
        let succeeded = verdict == Verdict::Succeeded;
        let Current { pass, record, progress, messages } = &current;
        let Options { detail, outputs, .. } = self.options;
        self.emit(|translator| vec![translator.summary(record, pass.mode, progress.elapsed(), succeeded)]);
        let printed = match self.options.format {
            Format::Text | Format::Events => Ok(()),
            Format::Markdown => ui::data(&markdown::render(&pass.stack, record, &problems(messages), detail, outputs)),
            Format::Digest => {
                let messages: Vec<_> = messages.iter().filter_map(pulumi::message).collect();
                ui::json(&pulumi::digest(&pass.config, record, &messages, progress.elapsed(), detail))
            }
        };
        if let Err(failure) = printed {
            ui::diagnostic(&failure.into_diagnostic());
            return None;
        }
        if matches!(self.options.format, Format::Text | Format::Events) {
            self.say(current.report(self.options, verdict));
        }
        Some(current.record)
    }

    pub(super) fn counts(&self) -> BTreeMap<String, u64> {
        self.current.as_ref().map(|current| current.record.pulumi_counts()).unwrap_or_default()
    }

    pub(super) fn close(mut self) {
        self.emit(|translator| vec![translator.end()]);
    }
}

fn problems(messages: &[Event]) -> Vec<Diagnostic> {
    let problem = |message: &Event| match message {
        Event::Diagnostic(diagnostic) if diagnostic.severity >= Severity::Warning => Some(diagnostic.clone()),
        _ => None,
    };
    messages.iter().filter_map(problem).collect()
}

impl Current {
    /// Records an event, and gives the lines that it prints at once. A preview's steps print nothing until its end.
    fn observe(&mut self, event: &Event, options: Options) -> Vec<Text> {
        self.record.observe(event);
        let mut took = None;
        match event {
            Event::StepStarted(step) => self.progress.start(step),
            Event::StepFinished(step) => took = self.progress.finish(step),
            Event::StepFailed(step) => took = self.progress.end(step),
            Event::StepWaiting { urn, reason } => self.progress.wait(urn, reason),
            Event::Diagnostic(_) | Event::Output { .. }
                if matches!(options.format, Format::Markdown | Format::Digest) =>
            {
                self.messages.push(event.clone());
            }
            _ => {}
        }
        match event {
            _ if self.pass.mode == Mode::Preview => Vec::new(),
            Event::StepStarted(step) if options.progress => self.progress.start_line(step).into_iter().collect(),
            Event::StepFinished(step) => {
                self.progress.success_line(step, took).map(|line| with_details(line, step, options)).unwrap_or_default()
            }
            Event::StepFailed(step) => vec![self.progress.failure_line(step, took)],
            _ => Vec::new(),
        }
    }

    /// What is printed at the end, with a blank line between its parts.
    fn report(&self, options: Options, verdict: Verdict) -> Vec<Text> {
        let succeeded = verdict == Verdict::Succeeded;
        let ending = if verdict == Verdict::Cancelled { "was interrupted" } else { "failed" };
        let (record, mode) = (&self.record, self.pass.mode);
        let took = Text::styled(DIM, format!(" ({})", text::duration(self.progress.elapsed())));
        if mode == Mode::Preview && !succeeded {
            return vec![
                Text::styled(RED.bold(), format!("The preview {ending}.")).then(" Nothing was changed.").then(took),
            ];
        }
        let outputs = record.outputs.as_ref().filter(|_| options.outputs && succeeded);
        let outputs = outputs.map(|outputs| report::outputs(outputs, mode, options.detail.secrets)).unwrap_or_default();
        let counts = Text::styled(BOLD, "Resources: ").then(report::summary(record, mode));
        let lead = match (succeeded, record.changes_resources() || record.changes_outputs()) {
            (false, _) => Text::styled(RED.bold(), format!("The {} {ending}. ", self.pass.noun)),
            (true, false) => Text::styled(GREEN.bold(), "No changes. "),
            (true, true) => Text::default(),
        };
        let mut parts = Vec::new();
        if mode == Mode::Preview {
            parts.extend([report::tree(record, options.detail), outputs]);
            parts.extend(advice::on(&record.changes()).iter().map(|advice| vec![ui::describe_to_fit(advice)]));
        } else {
            parts.push(outputs);
        }
        parts.push(vec![lead.then(counts).then(took)]);
        parts.retain(|part| !part.is_empty());
        let printed_steps = mode == Mode::Apply && succeeded && record.changes().iter().any(Change::is_notable);
        printed_steps.then(Text::default).into_iter().chain(parts.join(&Text::default())).collect()
    }
}

/// Drift is news even after a preview, whereas other diffs are repeated only on request.
fn with_details(line: Text, step: &Step, options: Options) -> Vec<Text> {
    let wanted = options.detail.full || step.spared.is_some() || Action::of(step) == Action::Drift;
    let details = if wanted { report::details(step, options.detail) } else { Vec::new() };
    std::iter::once(line).chain(details.into_iter().map(|detail| Text::from("    ").then(detail))).collect()
}
