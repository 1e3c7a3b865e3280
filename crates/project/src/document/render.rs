//! Writes nodes as YAML text.

use super::node::{Kind, Node, Typed};

/// The spaces that a new level of nesting adds.
const STEP: usize = 2;

/// `key: value`, for a key that starts after `indent` spaces. The first line is not indented and the last not ended.
pub(super) fn entry(key: &str, value: &Node, indent: usize) -> String {
    format!("{}:{}", string(key, Context::Block), after_colon(value, indent))
}

/// `- value`, placed like [`entry`].
pub(super) fn item(value: &Node, indent: usize) -> String {
    format!("- {}", block(value, indent + STEP))
}

/// What follows the colon of a key that starts after `indent` spaces.
pub(super) fn after_colon(value: &Node, indent: usize) -> String {
    let separator = if has_children(value) { new_line(indent + STEP) } else { " ".into() };
    separator + &block(value, indent + STEP)
}

/// A value that starts after `indent` spaces.
pub(super) fn block(value: &Node, indent: usize) -> String {
    let lines: Vec<String> = match &value.kind {
        _ if !has_children(value) => return inline(value, Context::Block),
        Kind::Map(entries) => entries.iter().map(|child| entry(&child.key, &child.value, indent)).collect(),
        _ => value.items().unwrap_or_default().iter().map(|child| item(child, indent)).collect(),
    };
    lines.join(&new_line(indent))
}

fn new_line(indent: usize) -> String {
    format!("\n{:indent$}", "")
}

pub(super) fn has_children(value: &Node) -> bool {
    value.entries().is_some_and(|entries| !entries.is_empty()) || value.items().is_some_and(|items| !items.is_empty())
}

/// Whether a value stands on its own or between brackets, where commas and brackets end it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    Block,
    Flow,
}

/// A value on one line.
pub(super) fn inline(value: &Node, context: Context) -> String {
    match &value.kind {
        Kind::Null => "null".into(),
        Kind::Scalar(scalar) => match scalar.typed() {
            Typed::Text(text) => string(text, context),
            Typed::Bool(_) | Typed::Number(_) => scalar.text().into(),
        },
        Kind::List(items) => {
            format!("[{}]", items.iter().map(|item| inline(item, Context::Flow)).collect::<Vec<_>>().join(", "))
        }
        Kind::Map(entries) => {
            let pairs = entries
                .iter()
                .map(|entry| format!("{}: {}", string(&entry.key, Context::Flow), inline(&entry.value, Context::Flow)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
    }
}

/// A string, in quotes unless every YAML reader would take it for that string without them.
fn string(text: &str, context: Context) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let safe = |c: char| c.is_alphanumeric() || "-_./:+=@ ".contains(c) || (context == Context::Block && c == ',');
    let is_plain = text.starts_with(|c: char| c.is_alphabetic() || c == '/' || c == '_')
        && text.chars().all(safe)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain {
        return text.into();
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\t' => quoted.push_str("\\t"),
            c if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
                quoted.push_str(&format!("\\u{:04x}", c as u32));
            }
            c => quoted.push(c),
        }
    }
    quoted + "\""
}
