//! Running commands, and what they printed.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};

use super::wait_until;

/// Everything that has come out of a stream so far.
pub(super) struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    pub(super) fn of(mut stream: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.reader.is_finished()
    }
}

/// A command in the background. Dropping it kills the process.
pub struct Running {
    child: Child,
    line: String,
    root: PathBuf,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    pub(super) fn start(command: &mut Command, root: &Path) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let stdout = Capture::of(child.stdout.take().unwrap());
        let stderr = Capture::of(child.stderr.take().unwrap());
        Self { child, line, root: root.to_owned(), stdout, stderr }
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Whether the process has ended.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Sends a signal, unless the process has ended.
    pub fn signal(&mut self, signal: Signal) {
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// What has been printed so far: standard output, then standard error.
    pub fn printed(&self) -> String {
        self.stdout.text() + &self.stderr.text()
    }

    /// Waits until `text` has been printed on either stream.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let closed = || self.stdout.is_closed() && self.stderr.is_closed();
        wait_until(&format!("`{}` prints {text:?}", self.line), || closed() || self.printed().contains(text));
        assert!(self.printed().contains(text), "`{}` ended without {text:?}:\n{}", self.line, self.printed());
    }

    /// Sends SIGKILL and waits.
    #[track_caller]
    pub fn kill(mut self) -> Output {
        self.signal(Signal::KILL);
        self.wait()
    }

    /// Waits until the process has ended and nothing holds its streams open.
    #[track_caller]
    pub fn wait(mut self) -> Output {
        let what = format!("`{}` ends and closes its output", self.line);
        wait_until(&what, || self.has_ended() && self.stdout.is_closed() && self.stderr.is_closed());
        Output {
            status: self.child.wait().unwrap(),
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            line: self.line.clone(),
            root: self.root.clone(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// How a command ended. Each assertion shows all of it on failure.
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    line: String,
    root: PathBuf,
}

impl Output {
    /// Asserts a zero exit status.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "expected success\n{self}");
        self
    }

    /// Asserts a non-zero exit status that is neither a panic nor a signal.
    #[track_caller]
    pub fn failed(self) -> Self {
        assert!(!matches!(self.status.code(), None | Some(0 | 101)), "expected a clean failure\n{self}");
        self
    }

    /// Standard output, then standard error.
    pub fn printed(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Asserts that either stream contains `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.printed().contains(text), "expected {text:?}\n{self}");
        self
    }

    /// Asserts that `text` was printed exactly once.
    #[track_caller]
    pub fn says_once(&self, text: &str) -> &Self {
        assert_eq!(self.printed().matches(text).count(), 1, "expected {text:?} once\n{self}");
        self
    }

    /// Asserts that neither stream contains `text`.
    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.printed().contains(text), "did not expect {text:?}\n{self}");
        self
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        match serde_json::from_str(&self.stdout) {
            Ok(json) => json,
            Err(error) => panic!("standard output is not JSON: {error}\n{self}"),
        }
    }

    /// The exit code and both streams for `insta`, with paths, times, ports and UUIDs replaced by placeholders.
    pub fn snapshot(&self) -> String {
        const VARYING: [(&str, &str); 4] = [
            (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?", "[TIME]"),
            (r"\b(\d+h ?)?(\d+m ?)?\d+(\.\d+)?s\b", "[DURATION]"),
            (r"127\.0\.0\.1:\d+", "127.0.0.1:[PORT]"),
            (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[UUID]"),
        ];
        let mut text = format!("exit: {}\n", self.status.code().unwrap_or(-1));
        for (name, content) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !content.is_empty() {
                text += &format!("--- {name}\n{content}");
            }
        }
        let text = text.replace(self.root.to_str().unwrap(), "[ROOT]");
        VARYING.iter().fold(text, |text, (pattern, name)| Regex::new(pattern).unwrap().replace_all(&text, *name).into())
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "$ {}\n{}\n--- stdout\n{}--- stderr\n{}", self.line, self.status, self.stdout, self.stderr)
    }
}
