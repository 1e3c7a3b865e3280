//! The few ways in which JSON files, as editors save them, are not YAML.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::Node;

/// The text with comments blanked, tabs as spaces and surrogate pairs joined. Lines and columns stay as they were,
/// except after a surrogate pair.
pub(super) fn as_yaml(text: &str) -> Cow<'_, str> {
    if !text.contains(['/', '\t', '\\']) {
        return text.into();
    }
    let mut yaml = String::with_capacity(text.len());
    let (mut rest, mut in_string) = (text, false);
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        if in_string && let Some(joined) = surrogate_pair(rest) {
            yaml.push(joined);
            length = SURROGATE_PAIR;
        } else if in_string && character == '\\' {
            length += rest[1..].chars().next().map_or(0, char::len_utf8);
            yaml.push_str(&rest[..length]);
        } else if !in_string && let Some(comment) = comment(rest) {
            yaml.extend(comment.chars().map(|c| if c == '\n' { c } else { ' ' }));
            length = comment.len();
        } else {
            in_string ^= character == '"';
            yaml.push(if character == '\t' && !in_string { ' ' } else { character });
        }
        rest = &rest[length..];
    }
    yaml.into()
}

/// The length of `\ud83d\ude00`.
const SURROGATE_PAIR: usize = 12;

fn surrogate_pair(text: &str) -> Option<char> {
    let escapes = text.get(..SURROGATE_PAIR)?.strip_prefix("\\u")?;
    let (high, low) = escapes.split_once("\\u")?;
    let units = [u16::from_str_radix(high, 16).ok()?, u16::from_str_radix(low, 16).ok()?];
    char::decode_utf16(units).next()?.ok().filter(|joined| joined.len_utf16() == 2)
}

fn comment(text: &str) -> Option<&str> {
    if text.starts_with("//") {
        text.lines().next()
    } else {
        text.strip_prefix("/*")?.find("*/").map(|end| &text[..end + 4])
    }
}

/// Whether rewriting the text from its values would lose a comment.
pub(super) fn has_comments(text: &str) -> bool {
    as_yaml(text).matches('/').count() != text.matches('/').count()
}

/// `root` as JSON, indented as `before` was.
pub(super) fn render(root: &Node, before: &str) -> serde_json::Result<String> {
    let mut indents = before.lines().map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
    let indent = indents.find(|indent| !indent.is_empty()).unwrap_or("  ");
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    root.to_json().serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned() + "\n")
}
