//! The one rendering of a [`Diagnostic`].

use std::path::Path;

use anstyle::Style;
use purlin_model::{Diagnostic, Severity, SourcePosition};

use super::mask;
use super::text::{BOLD, CYAN, DIM, PLAIN, RED, Text, YELLOW};

/// A longer source line, such as minified code, would bury the message.
const LONGEST_SNIPPET: usize = 200;

/// A diagnostic and its companions as they are shown: each one's message, place, source line, detail and help.
pub fn describe(diagnostic: &Diagnostic) -> Text {
    describe_within(diagnostic, usize::MAX)
}

/// As [`describe`], with its sentences wrapped to the terminal if that is where all output goes.
pub fn describe_to_fit(diagnostic: &Diagnostic) -> Text {
    describe_within(diagnostic, super::live_size().map_or(usize::MAX, |(_, columns)| columns))
}

fn describe_within(diagnostic: &Diagnostic, columns: usize) -> Text {
    let unseen = diagnostic.clone().flatten().into_iter().filter(|problem| !problem.is_already_reported());
    Text::lines(unseen.flat_map(|problem| lines(&problem, columns)))
}

fn lines(diagnostic: &Diagnostic, columns: usize) -> Vec<Text> {
    let field = |label: &str| Text::styled(DIM, format!("  {label:>8}: "));
    let mut lines = vec![headline(diagnostic, columns)];
    if let Some(urn) = diagnostic.urn.as_ref().filter(|urn| !urn.is_root_stack()) {
        lines.push(field("resource").then(urn.name()).with(DIM, format!(" ({})", urn.type_name())));
    }
    if let Some(property) = diagnostic.property.as_ref().filter(|path| !path.segments().is_empty()) {
        lines.push(field("property").then(property.to_string()));
    }
    if let Some(position) = &diagnostic.position {
        lines.push(field("at").then(place(position)));
        lines.extend(snippet(position, color(diagnostic.severity)));
    }
    if let Some(detail) = &diagnostic.detail {
        lines.push(paragraph("  ".into(), 2, PLAIN, detail, columns));
    }
    if let Some(help) = &diagnostic.help {
        lines.push(paragraph(Text::styled(CYAN.bold(), "  help: "), 8, PLAIN, help, columns));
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

fn headline(diagnostic: &Diagnostic, columns: usize) -> Text {
    let (label, emphasis) = match diagnostic.severity {
        Severity::Error => ("error", BOLD),
        Severity::Warning => ("warning", PLAIN),
        Severity::Info => ("info", PLAIN),
        Severity::Debug => ("debug", DIM),
    };
    let rule = diagnostic.rule.as_ref().map(|rule| format!("[{rule}]")).unwrap_or_default();
    let label = Text::styled(color(diagnostic.severity), format!("{label}{rule}: "));
    paragraph(label, 2, emphasis, diagnostic.message.trim_start(), columns)
}

/// `content` after `label`, with every later line indented. Only its first line is emphasised.
fn paragraph(label: Text, indent: usize, emphasis: Style, content: &str, columns: usize) -> Text {
    let mut label = Some(label);
    let mut lines = Vec::new();
    for (index, line) in mask::apply(content).trim_end().lines().enumerate() {
        let first = columns.saturating_sub(label.as_ref().map_or(indent, Text::width));
        for piece in wrap(line.trim_end(), first, columns.saturating_sub(indent)) {
            let margin = label.take().unwrap_or_else(|| " ".repeat(if piece.is_empty() { 0 } else { indent }).into());
            lines.push(margin.with(if index == 0 { emphasis } else { PLAIN }, piece));
        }
    }
    label.unwrap_or_else(|| Text::lines(lines))
}

/// Breaks a line between words. What is indented or in backticks may be there to be copied, so it stays whole.
fn wrap(line: &str, first: usize, rest: usize) -> Vec<&str> {
    let mut quoted = false;
    let gaps = line.char_indices().filter_map(|(at, c)| {
        quoted ^= c == '`';
        (c == ' ' && !quoted && !line.starts_with(char::is_whitespace)).then_some(at)
    });
    let (mut pieces, mut start, mut fitting) = (Vec::new(), 0, None);
    for end in gaps.chain([line.len()]) {
        let room = if pieces.is_empty() { first } else { rest };
        // Bytes never number fewer than columns, so most lines need no measuring.
        let overflows = end - start > room && console::measure_text_width(&line[start..end]) > room;
        if let Some(gap) = fitting.filter(|_| overflows) {
            pieces.push(&line[start..gap]);
            start = gap + 1;
        }
        fitting = Some(end);
    }
    pieces.push(&line[start..]);
    pieces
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_wrap_and_commands_do_not() {
        let diagnostic = Diagnostic::error("the stack is not the one that the plan was made for")
            .with_detail("Traceback:\n\n  an indented line that is too long to fit")
            .with_help("make another with `purlin preview --save-plan FILE` and review it");
        insta::assert_snapshot!(describe_within(&diagnostic, 32).render(false), @r"
        error: the stack is not the one
          that the plan was made for
          Traceback:

            an indented line that is too long to fit
          help: make another with
                `purlin preview --save-plan FILE`
                and review it
        ");
    }

    #[test]
    fn a_position_shows_its_line_and_column() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "first\n    naïve: value\n").unwrap();
        let at = |line| SourcePosition { file: file.path().to_owned(), line, column: Some(12) };
        let shown = |line| describe(&Diagnostic::error("no").at(at(line))).render(false);
        assert!(shown(2).ends_with("\n         2 | naïve: value\n           |        ^"), "{}", shown(2));
        assert!(shown(9).ends_with(":9:12"));
    }
}
