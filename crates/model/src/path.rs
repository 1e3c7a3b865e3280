//! Paths into nested properties, in Pulumi's syntax: `a.b[0]["odd.key"]`, with `*` for any key or index.

use std::fmt;
use std::str::FromStr;

use crate::{Diagnostic, Properties, Result, Value};

/// One step of a [`PropertyPath`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Key(String),
    Index(usize),
    Wildcard,
}

/// The way from a resource's properties to one value inside them.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PropertyPath(Vec<Segment>);

crate::urn::textual!(PropertyPath);

impl PropertyPath {
    /// The path of a top-level property.
    pub fn of(key: impl Into<String>) -> Self {
        Self(vec![Segment::Key(key.into())])
    }

    #[must_use]
    pub fn key(&self, key: impl Into<String>) -> Self {
        self.join(Segment::Key(key.into()))
    }

    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        self.join(Segment::Index(index))
    }

    #[must_use]
    pub fn join(&self, segment: Segment) -> Self {
        self.0.iter().cloned().chain([segment]).collect()
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The top-level property that the path starts in.
    pub fn root_key(&self) -> Option<&str> {
        match self.0.first() {
            Some(Segment::Key(key)) => Some(key),
            _ => None,
        }
    }

    /// Whether `other` is this path or lies under it. Wildcards in this path match anything.
    pub fn covers(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len() && self.overlaps(other)
    }

    /// Whether either path lies under the other. Wildcards in this path match anything.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| *ours == Segment::Wildcard || ours == theirs)
    }

    /// The value at this path, looking through marks on the way. A path into an unknown gives that unknown.
    pub fn find<'a>(&self, properties: &'a Properties) -> Option<&'a Value> {
        let root = properties.get(self.root_key()?)?;
        self.0[1..].iter().try_fold(root, |value, segment| match (value.unmarked(), segment) {
            (Value::Unknown, _) => Some(value),
            (Value::Object(fields), Segment::Key(key)) => fields.get(key),
            (Value::Array(items), Segment::Index(index)) => items.get(*index),
            _ => None,
        })
    }
}

impl FromIterator<Segment> for PropertyPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl FromStr for PropertyPath {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        parse(text).map(Self).map_err(|problem| {
            Diagnostic::error(format!("`{text}` is not a property path: {problem}"))
                .with_help(r#"write a path as `a.b[0]`, and a key with punctuation as `["a.b"]`"#)
        })
    }
}

type Parsed<'a> = Result<(Segment, &'a str), &'static str>;

fn parse(text: &str) -> Result<Vec<Segment>, &'static str> {
    let (first, mut rest) = text.strip_prefix('[').map_or_else(|| bare_key(text), bracketed)?;
    let mut segments = vec![first];
    while !rest.is_empty() {
        let (segment, tail) = match (rest.strip_prefix(".[").or(rest.strip_prefix('[')), rest.strip_prefix('.')) {
            (Some(inside), _) => bracketed(inside)?,
            (None, Some(key)) => bare_key(key)?,
            (None, None) => return Err("expected `.` or `[` after `]`"),
        };
        segments.push(segment);
        rest = tail;
    }
    Ok(segments)
}

fn bare_key(text: &str) -> Parsed<'_> {
    match text.split_at(text.find(['.', '[']).unwrap_or(text.len())) {
        ("", _) => Err("a key is empty"),
        ("*", rest) => Ok((Segment::Wildcard, rest)),
        (key, rest) => Ok((Segment::Key(key.to_owned()), rest)),
    }
}

fn bracketed(text: &str) -> Parsed<'_> {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted_key(quoted);
    }
    match text.split_once(']').ok_or("a `[` is not closed")? {
        ("*", rest) => Ok((Segment::Wildcard, rest)),
        (index, rest) => Ok((Segment::Index(index.parse().map_err(|_| "an index is not a whole number")?), rest)),
    }
}

fn quoted_key(text: &str) -> Parsed<'_> {
    let mut key = String::new();
    let mut chars = text.chars();
    while let Some(next) = chars.next() {
        match next {
            '"' => return Ok((Segment::Key(key), chars.as_str().strip_prefix(']').ok_or("a `[` is not closed")?)),
            '\\' if chars.as_str().starts_with(['"', '\\']) => key.extend(chars.next()),
            other => key.push(other),
        }
    }
    Err("a quote is not closed")
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        self.0.iter().enumerate().try_for_each(|(place, segment)| match segment {
            Segment::Key(key) if is_bare(key) => write!(f, "{}{key}", if place == 0 { "" } else { "." }),
            Segment::Key(key) => write!(f, "[\"{}\"]", key.replace('\\', r"\\").replace('"', "\\\"")),
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Wildcard => f.write_str("[*]"),
        })
    }
}
