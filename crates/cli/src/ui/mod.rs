//! Everything that purlin prints or asks. Data goes to standard output, and messages to standard error.
//!
//! A reader that has gone away (`purlin ... | head`) never stops a command, least of all one that is changing a cloud.

mod crash;
mod diagnostic;
pub mod mask;
pub mod prompt;
mod screen;
mod spelling;
mod table;
pub mod text;

use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use purlin_model::{Diagnostic, Stream};
use serde::Serialize;

pub use self::crash::report_panics;
pub use self::diagnostic::{describe, describe_to_fit};
pub use self::table::Table;
pub use self::text::Text;
use crate::failure::Result;

/// The values of `--color`.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum ColorChoice {
    #[default]
    Auto,
    #[value(alias = "raw")]
    Always,
    Never,
}

#[derive(Clone, Copy, Default)]
struct Settings {
    color_stdout: bool,
    color_stderr: bool,
    interactive: bool,
    live: bool,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

fn settings() -> Settings {
    SETTINGS.get().copied().unwrap_or_default()
}

/// Decides, once, whether to use colour and whether to ask questions.
pub fn configure(color: ColorChoice, non_interactive: bool) {
    let capable = env::var_os("TERM").is_none_or(|term| term != "dumb");
    let wanted = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let colored = |terminal: bool| match color {
        ColorChoice::Auto => terminal && capable && wanted,
        ColorChoice::Always => true,
        ColorChoice::Never => false,
    };
    let settings = SETTINGS.get_or_init(|| Settings {
        color_stdout: colored(io::stdout().is_terminal()),
        color_stderr: colored(io::stderr().is_terminal()),
        interactive: !non_interactive && io::stdin().is_terminal() && io::stderr().is_terminal(),
        live: !non_interactive && capable && io::stdout().is_terminal() && io::stderr().is_terminal(),
    });
    console::set_colors_enabled_stderr(settings.color_stderr);
}

/// Whether there is someone to answer a question.
pub fn is_interactive() -> bool {
    settings().interactive
}

/// Prints a line of a command's result, for people, on standard output.
pub fn show(text: impl Into<Text>) {
    print(Stream::Stdout, text);
}

/// Prints a line of progress or confirmation on standard error.
pub fn note(text: impl Into<Text>) {
    print(Stream::Stderr, text);
}

/// Prints a line on either stream.
pub fn print(stream: Stream, text: impl Into<Text>) {
    let color = match stream {
        Stream::Stdout => settings().color_stdout,
        Stream::Stderr => settings().color_stderr,
    };
    screen::print(stream, text.into().render(color));
}

/// The terminal's rows and columns, if lines on it can be redrawn.
pub fn live_size() -> Option<(usize, usize)> {
    let size = || console::Term::stderr().size();
    settings().live.then(size).map(|(rows, columns)| (rows.into(), columns.into()))
}

/// Redraws the lines at the bottom of the terminal, cut to its width. Printing a line clears them.
pub fn draw_live(lines: &[Text]) {
    let Some((_, columns)) = live_size() else { return };
    let fit = |line: &Text| {
        let rendered = line.render(settings().color_stderr).replace(['\n', '\t'], " ");
        console::truncate_str(&rendered, columns.saturating_sub(1), "…").into_owned()
    };
    screen::draw(lines.iter().map(fit).collect());
}

/// Prints an error or a warning on standard error, with its source line.
pub fn diagnostic(diagnostic: &Diagnostic) {
    let text = describe_to_fit(diagnostic);
    if !text.is_empty() {
        note(text);
    }
}

/// Prints a value for scripts, and a line feed, on standard output. Nothing is masked, and a pipe or a file gets the
/// exact bytes. It fails if the value could not be written in full, as to a full disk.
pub fn data(value: &str) -> Result {
    let mut stdout = io::stdout().lock();
    let value = if stdout.is_terminal() { text::escape(value) } else { value.into() };
    match writeln!(stdout, "{value}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// Prints indented JSON as [`data`].
pub fn json(value: &impl Serialize) -> Result {
    let json = serde_json::to_string_pretty(value);
    data(&json.map_err(|error| Diagnostic::error(format!("cannot write the result as JSON: {error}")))?)
}
