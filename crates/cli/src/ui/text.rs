//! Styled text whose content can never act on a terminal.
//!
//! Styles and content stay apart until the moment of printing. Content is then masked and its control characters
//! are made visible, so the only escape sequences that reach a terminal are the ones that purlin chose.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use super::mask;

/// No styling.
pub const PLAIN: Style = Style::new();
/// Headings and names.
pub const BOLD: Style = Style::new().bold();
/// What matters less.
pub const DIM: Style = Style::new().dimmed();
/// Additions and success.
pub const GREEN: Style = AnsiColor::Green.on_default();
/// Changes and warnings.
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
/// Removals and errors.
pub const RED: Style = AnsiColor::Red.on_default();
/// Replacements.
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();
/// Reads, imports and advice.
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// A run of styled spans. It may hold line breaks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    spans: Vec<(Style, String)>,
}

impl Text {
    /// Text of one style.
    pub fn styled(style: Style, content: impl AsRef<str>) -> Self {
        Self::default().with(style, content)
    }

    /// Appends a styled span.
    #[must_use]
    pub fn with(mut self, style: Style, content: impl AsRef<str>) -> Self {
        let content = content.as_ref();
        if !content.is_empty() {
            self.spans.push((style, escape(&mask::apply(content)).into_owned()));
        }
        self
    }

    /// Appends other text, or an unstyled string.
    #[must_use]
    pub fn then(mut self, other: impl Into<Text>) -> Self {
        self.spans.extend(other.into().spans);
        self
    }

    /// Puts line breaks between `lines`.
    pub fn lines(lines: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        let mut lines = lines.into_iter();
        let first = lines.next().map(Into::into).unwrap_or_default();
        lines.fold(first, |text, line| text.then("\n").then(line))
    }

    /// Puts `label` at the start of every line.
    #[must_use]
    pub fn labelled(self, label: &Text) -> Self {
        let mut labelled = label.clone();
        for (style, content) in self.spans {
            for part in content.split_inclusive('\n') {
                labelled.spans.push((style, part.to_owned()));
                if part.ends_with('\n') {
                    labelled = labelled.then(label.clone());
                }
            }
        }
        labelled
    }

    /// Whether there is nothing to print.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The terminal columns that one line of text takes.
    pub fn width(&self) -> usize {
        self.spans.iter().map(|(_, content)| console::measure_text_width(content)).sum()
    }

    /// Fills one line of text with spaces up to `width` columns.
    #[must_use]
    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.then(" ".repeat(missing))
    }

    /// The text as it is printed, with or without colour.
    pub fn render(&self, color: bool) -> String {
        let mut rendered = String::new();
        for (style, content) in &self.spans {
            let style = if color { *style } else { PLAIN };
            let _ = write!(rendered, "{style}{content}{style:#}");
        }
        rendered
    }
}

impl From<&str> for Text {
    fn from(content: &str) -> Self {
        Self::styled(PLAIN, content)
    }
}

impl From<String> for Text {
    fn from(content: String) -> Self {
        Self::styled(PLAIN, content)
    }
}

impl From<&String> for Text {
    fn from(content: &String) -> Self {
        Self::styled(PLAIN, content)
    }
}

/// A count with its noun: `1 resource`, `2 resources`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A length of time, at a precision that suits it: `0.4s`, `12s`, `3m 05s`, `1h 02m`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// A program's line without its colour codes, which [`escape`] would spell out.
pub fn without_colors(line: &str) -> String {
    let mut pieces = line.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

/// Spells out control characters, apart from line feeds and tabs, and the marks that reorder text.
pub fn escape(content: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !content.contains(acts) {
        return Cow::Borrowed(content);
    }
    let mut escaped = String::with_capacity(content.len());
    for c in content.replace("\r\n", "\n").chars() {
        if acts(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_are_dropped_from_a_programs_line() {
        assert_eq!(without_colors("\x1b[0m\x1b[1;31mmoo\x1b[m \x1b[2J\x1b["), "moo \x1b[2J\x1b[");
    }

    #[test]
    fn content_cannot_act_on_a_terminal() {
        let text = Text::from("a\u{1b}[2Jb\rc\u{9b}d\u{202e}e\r\nf\tg");
        assert_eq!(text.render(true), "a\\u{1b}[2Jb\\rc\\u{9b}d\\u{202e}e\nf\tg");
    }

    #[test]
    fn colour_is_only_added_on_request() {
        let text = Text::styled(RED, "no").then(" way");
        assert_eq!(text.render(false), "no way");
        assert_eq!(text.render(true), "\u{1b}[31mno\u{1b}[0m way");
    }

    #[test]
    fn padding_counts_columns() {
        assert_eq!(Text::from("日本").padded(6).render(false), "日本  ");
    }
}
