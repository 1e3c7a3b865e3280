//! The one rendering of a [`Diagnostic`].

use std::path::Path;

use anstyle::Style;
use purlin_model::{Diagnostic, Severity, SourcePosition};

use super::text::{BOLD, CYAN, DIM, PLAIN, RED, Text, YELLOW};

/// A longer source line, such as minified code, would bury the message.
const LONGEST_SNIPPET: usize = 200;

/// A diagnostic and its companions as they are shown: each one's message, place, source line, detail and help.
pub fn describe(diagnostic: &Diagnostic) -> Text {
    let unseen = diagnostic.clone().flatten().into_iter().filter(|problem| !problem.is_already_reported());
    Text::lines(unseen.flat_map(|problem| lines(&problem)))
}

fn lines(diagnostic: &Diagnostic) -> Vec<Text> {
    let field = |label: &str| Text::styled(DIM, format!("  {label:>8}: "));
    let mut lines = vec![headline(diagnostic)];
    if let Some(urn) = diagnostic.urn.as_ref().filter(|urn| !urn.is_root_stack()) {
        lines.push(field("resource").then(urn.name()).with(DIM, format!(" ({})", urn.type_name())));
    }
    if let Some(property) = &diagnostic.property {
        lines.push(field("property").then(property.to_string()));
    }
    if let Some(position) = &diagnostic.position {
        lines.push(field("at").then(place(position)));
        lines.extend(snippet(position, color(diagnostic.severity)));
    }
    if let Some(detail) = &diagnostic.detail {
        lines.push(indented("  ", "  ", PLAIN, detail));
    }
    if let Some(help) = &diagnostic.help {
        lines.push(Text::styled(CYAN.bold(), "  help: ").then(indented("", "        ", PLAIN, help)));
    }
    lines
}

fn color(severity: Severity) -> Style {
    match severity {
        Severity::Error => RED.bold(),
        Severity::Warning => YELLOW.bold(),
        Severity::Info => CYAN.bold(),
        Severity::Debug => DIM,
    }
}

fn headline(diagnostic: &Diagnostic) -> Text {
    let (label, emphasis) = match diagnostic.severity {
        Severity::Error => ("error", BOLD),
        Severity::Warning => ("warning", PLAIN),
        Severity::Info => ("info", PLAIN),
        Severity::Debug => ("debug", DIM),
    };
    let rule = diagnostic.rule.as_ref().map(|rule| format!("[{rule}]")).unwrap_or_default();
    let (first, rest) = diagnostic.message.trim().split_once('\n').unwrap_or((diagnostic.message.trim(), ""));
    let headline =
        Text::styled(color(diagnostic.severity), format!("{label}{rule}: ")).with(emphasis, first.trim_end());
    if rest.is_empty() { headline } else { headline.then("\n").then(indented("  ", "  ", PLAIN, rest)) }
}

fn indented(first: &str, rest: &str, style: Style, content: &str) -> Text {
    Text::lines(content.trim_end().lines().enumerate().map(|(index, line)| {
        let margin = if line.is_empty() {
            ""
        } else if index == 0 {
            first
        } else {
            rest
        };
        Text::from(margin).with(style, line)
    }))
}

/// The position, relative to the working folder if it lies within.
fn place(position: &SourcePosition) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let file = position.file.strip_prefix(here).map_or_else(|_| position.file.clone(), Path::to_owned);
    SourcePosition { file, ..*position }.to_string()
}

/// The source line, and a caret under the column where one is known.
fn snippet(position: &SourcePosition, style: Style) -> Vec<Text> {
    let Some(source) = source_line(position) else { return Vec::new() };
    let code = source.trim();
    let gutter = |number: &str| Text::styled(DIM, format!("  {number:>8} | "));
    let mut lines = vec![gutter(&position.line.to_string()).then(code)];
    if let Some(column) = position.column {
        let before: String = source.chars().take((column as usize).saturating_sub(1)).collect();
        let offset = Text::from(before.trim_start()).width();
        lines.push(gutter("").then(" ".repeat(offset)).with(style, "^"));
    }
    lines
}

fn source_line(position: &SourcePosition) -> Option<String> {
    let source = position.file.is_file().then(|| std::fs::read_to_string(&position.file).ok())??;
    let line = source.trim_start_matches('\u{feff}').lines().nth((position.line as usize).checked_sub(1)?)?;
    (!line.trim().is_empty() && line.len() <= LONGEST_SNIPPET).then(|| line.replace('\t', " "))
}
