//! Running package managers and compilers.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Event, Events, Result, Stream};
use purlin_process::{Command, describe_exit, each_line};

use crate::process;

/// How much of a failed tool's output is shown.
const KEPT_LINES: usize = 60;

/// Where the program called `name` is, or an error that says how to get it.
pub(super) fn find(name: &str, help: &str) -> Result<PathBuf> {
    which::which(name).map_err(|_| Diagnostic::error(format!("cannot find `{name}` on the PATH")).with_help(help))
}

pub(super) fn announce(events: &Events, line: String) {
    events.send(Event::Output { stream: Stream::Stderr, line });
}

/// One run of a tool.
pub(super) struct Tool {
    pub(super) command: Command,
    /// What the user is told if it fails.
    failure: String,
    progress: &'static [&'static str],
}

impl Tool {
    pub(super) fn new(program: impl AsRef<OsStr>, directory: &Path, failure: impl Into<String>) -> Self {
        let mut command = purlin_process::command(program);
        command.current_dir(directory).env("NO_COLOR", "1");
        Self { command, failure: failure.into(), progress: &[] }
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Shows the lines that start with one of `words` as they come. The rest is shown only if the tool fails.
    pub(super) fn showing(mut self, words: &'static [&'static str]) -> Self {
        self.progress = words;
        self
    }

    /// Returns the rest of the tool's standard output.
    pub(super) async fn run(mut self, events: &Events) -> Result<Vec<String>> {
        let mut child = process::start(&mut self.command)?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let sort = |line: String, rest: &mut Vec<String>| match line.trim_start() {
            shown if self.progress.iter().any(|word| shown.starts_with(word)) => announce(events, format!("  {shown}")),
            _ => rest.push(line),
        };
        let ((), (), status) = tokio::join!(
            each_line(child.stdout.take(), |line| sort(line, &mut stdout)),
            each_line(child.stderr.take(), |line| sort(line, &mut stderr)),
            child.wait(),
        );
        let status = status.map_err(|error| Diagnostic::error(&self.failure).caused_by(&error))?;
        if status.success() {
            return Ok(stdout);
        }
        // Some tools explain themselves on one stream and some on the other.
        if stderr.iter().any(|line| line.to_lowercase().contains("error")) {
            stdout.clear();
        }
        let mut lines: VecDeque<_> = stdout.into_iter().chain(stderr).collect();
        lines.drain(..lines.len().saturating_sub(KEPT_LINES));
        if lines.is_empty() {
            lines.push_back(format!("`{}` {}", self.command.as_std().get_program().display(), describe_exit(status)));
        }
        Err(Diagnostic::error(self.failure).with_detail(Vec::from(lines).join("\n").trim_matches('\n')))
    }
}
