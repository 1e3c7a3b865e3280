//! Says what a syntax error means, in terms of the slip that usually causes it.

use saphyr_parser::ScanError;

use super::node::{Kind, Node, Position};
use super::parse::{Fault, position, too_deep};

pub(super) fn explain(text: &str, error: &ScanError) -> Fault {
    let at = position(*error.marker());
    let line_at = |number: u32| text.lines().nth((number as usize).wrapping_sub(1)).unwrap_or_default();
    let line = line_at(at.line);
    let info = error.info();
    if info.contains("recursion limit") {
        return too_deep(at);
    }
    if let Some(fault) = (1..=at.line + 1).zip(text.lines()).find_map(|(number, line)| foreign_text(number, line, at)) {
        return fault;
    }
    // The parser reports some tabs at the start of the value on the line before.
    let candidates = if info.contains("tab") { at.line..=at.line + 1 } else { at.line..=at.line };
    if let Some(number) = candidates.into_iter().find(|number| indentation(line_at(*number)).contains('\t')) {
        return Fault::new(Position { line: number, column: 1 }, "this line is indented with a tab")
            .help("YAML indents with spaces only");
    }
    let before: String = line.chars().take(at.column as usize - 1).collect();
    match info {
        "mapping values are not allowed in this context" | "invalid trailing content after double-quoted scalar"
            if before.contains(": ") && line[before.len()..].contains(':') =>
        {
            Fault::new(at, "two keys are on one line")
                .help("start the second key on a new line, or put quotes around a value that contains `: `")
        }
        "mapping values are not allowed in this context" => Fault::new(at, "a key is not expected here")
            .help("check this line's indentation, and that the line above has a space after its `:`"),
        "while parsing a block mapping, did not find expected key" => {
            Fault::new(at, "a key is expected here").help("line this up with the keys of the map that it belongs to")
        }
        "simple key expect ':'" | "simple key expected" => {
            Fault::new(at, "a key on or above this line has no `: ` after it").help("write `key: value`")
        }
        "while scanning a quoted scalar, found unexpected end of stream" | "invalid indentation in quoted scalar" => {
            Fault::new(at, "a quote is never closed")
        }
        "while parsing a quoted scalar, found unknown escape character"
        | "while parsing a quoted scalar, did not find expected hexadecimal number" => {
            Fault::new(at, "this string holds an unknown escape")
                .help("between double quotes write a backslash as `\\\\`, or use single quotes")
        }
        "while parsing node, found unknown anchor" => {
            Fault::new(at, "this alias has no anchor above it").help("put quotes around a value that starts with `*`")
        }
        _ => Fault::new(at, format!("syntax error: {info}")),
    }
}

/// What merging or pasting leaves in a file, on a line up to the one after an error at `error`.
fn foreign_text(number: u32, line: &str, error: Position) -> Option<Fault> {
    let at = |offset: usize| Position { line: number, column: line[..offset].chars().count() as u32 + 1 };
    if line.starts_with("<<<<<<< ") {
        return Some(Fault::new(at(0), "the file holds an unresolved merge conflict"));
    }
    if line.starts_with("```") {
        return Some(Fault::new(at(0), "this line is a Markdown fence").help("remove the lines of backquotes"));
    }
    let offset = line.find(":\u{a0}").filter(|_| number + 1 >= error.line)?;
    Some(
        Fault::new(at(offset + 1), "a no-break space (U+00A0) follows this `:`")
            .help("replace it with an ordinary space"),
    )
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Text pasted from a web page or a chat is often indented with no-break spaces, which YAML reads as part of the key.
pub(super) fn check_key(name: &str, key: &Node) -> Result<(), Fault> {
    let unquoted = matches!(&key.kind, Kind::Scalar(scalar) if !scalar.is_quoted());
    let invisible = |c: &char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}');
    match [name.chars().next(), name.chars().next_back()].into_iter().flatten().find(invisible) {
        Some(character) if unquoted => {
            Err(Fault::new(key.position, format!("this key has an invisible character (U+{:04X})", character as u32))
                .help("delete it, and indent with ordinary spaces"))
        }
        _ => Ok(()),
    }
}
