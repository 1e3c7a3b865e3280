//! The tree that a document is read into.

use serde_json::{Number, Value as Json};

/// A place in a document. Lines and columns count from 1, in characters; a node that no file holds is at line 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// A value and where it was written. Aliases and merge keys are already expanded.
///
/// Two nodes are equal when they mean the same, wherever and however they were written.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub position: Position,
    /// Just after the node's last character.
    pub(super) end: Position,
    pub(super) layout: Layout,
}

/// How a node was written, which decides how it can be edited in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// A map or list with an entry per line, or a scalar introduced by `|` or `>`.
    Block,
    Inline,
    Alias,
}

/// What a node holds.
#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

/// One key of a map, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Box<str>,
    /// Where the key was written.
    pub position: Position,
    pub value: Node,
    /// The entry came in through a `<<` merge key.
    pub(super) merged: bool,
}

/// A string, number or boolean, which keeps its spelling.
#[derive(Clone, Debug)]
pub struct Scalar {
    text: Box<str>,
    quoted: bool,
}

/// What a scalar means to a reader that wants a typed value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed<'a> {
    Bool(bool),
    Number(f64),
    Text(&'a str),
}

/// The largest integer that a program's numbers, which are doubles, hold exactly.
const LARGEST_EXACT_INTEGER: u64 = 1 << 53;

impl Scalar {
    /// The scalar as it was spelled, without quotes.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The scalar's type and value. Digits that a number would lose (`1.20`, `007`, a 20-digit id) are text.
    pub fn typed(&self) -> Typed<'_> {
        match &*self.text {
            text if self.quoted => Typed::Text(text),
            "true" | "True" | "TRUE" => Typed::Bool(true),
            "false" | "False" | "FALSE" => Typed::Bool(false),
            text => number(text).map_or(Typed::Text(text), Typed::Number),
        }
    }

    pub(super) fn is_quoted(&self) -> bool {
        self.quoted
    }
}

fn number(text: &str) -> Option<f64> {
    let exact = |n: u64| (n <= LARGEST_EXACT_INTEGER).then_some(n as f64);
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+')) {
            return u64::from_str_radix(digits, radix).ok().and_then(exact);
        }
    }
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(m, e)| (m, Some(e)));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let leading_zero = whole.len() > 1 && whole.starts_with('0');
    let trailing_zero = fraction.len() > 1 && fraction.ends_with('0');
    if !is_digits(whole) || !is_digits(fraction) || leading_zero || trailing_zero {
        return None;
    }
    if exponent.is_none() && fraction.is_empty() {
        whole.parse().ok().and_then(exact)?;
    }
    text.parse().ok().filter(|n: &f64| n.is_finite())
}

impl Entry {
    /// An entry that no file holds yet.
    pub fn new(key: impl Into<Box<str>>, value: Node) -> Self {
        Self { key: key.into(), position: Position::default(), value, merged: false }
    }
}

impl From<Kind> for Node {
    fn from(kind: Kind) -> Self {
        Self { kind, position: Position::default(), end: Position::default(), layout: Layout::Inline }
    }
}

impl Node {
    /// A string, whatever it looks like.
    pub fn string(text: impl Into<Box<str>>) -> Self {
        Kind::Scalar(Scalar { text: text.into(), quoted: true }).into()
    }

    /// What `text` means when written without quotes: null, a boolean, a number or a string.
    pub fn unquoted(text: impl Into<Box<str>>) -> Self {
        let text = text.into();
        match &*text {
            "" | "~" | "null" | "Null" | "NULL" => Kind::Null.into(),
            _ => Kind::Scalar(Scalar { text, quoted: false }).into(),
        }
    }

    /// A map of these entries.
    pub fn map(entries: impl IntoIterator<Item = Entry>) -> Self {
        Kind::Map(entries.into_iter().collect()).into()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// The spelling of a scalar of any type.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(scalar) => Some(scalar.text()),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    /// The entry of a map with this key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()?.iter().find(|entry| &*entry.key == key)
    }

    /// The value under `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    /// The kind of value, for messages: "a list", "a number".
    pub fn describe(&self) -> &'static str {
        match &self.kind {
            Kind::Null => "empty",
            Kind::List(_) => "a list",
            Kind::Map(_) => "a map",
            Kind::Scalar(scalar) => match scalar.typed() {
                Typed::Bool(_) => "a boolean",
                Typed::Number(_) => "a number",
                Typed::Text(_) => "a string",
            },
        }
    }

    pub fn to_json(&self) -> Json {
        match &self.kind {
            Kind::Null => Json::Null,
            Kind::List(items) => items.iter().map(Node::to_json).collect(),
            Kind::Map(entries) => entries.iter().map(|entry| (&*entry.key, entry.value.to_json())).collect(),
            Kind::Scalar(scalar) => match scalar.typed() {
                Typed::Bool(value) => value.into(),
                Typed::Text(text) => text.into(),
                Typed::Number(n) if n.fract() == 0.0 && n.abs() <= LARGEST_EXACT_INTEGER as f64 => (n as i64).into(),
                Typed::Number(n) => Number::from_f64(n).map_or(Json::Null, Json::Number),
            },
        }
    }

    pub fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Kind::Null.into(),
            Json::Bool(_) | Json::Number(_) => Self::unquoted(json.to_string()),
            Json::String(text) => Self::string(text.as_str()),
            Json::Array(items) => Kind::List(items.iter().map(Self::from_json).collect()).into(),
            Json::Object(map) => Self::map(map.iter().map(|(key, value)| Entry::new(&**key, Self::from_json(value)))),
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Null, Kind::Null) => true,
            (Kind::Scalar(a), Kind::Scalar(b)) => a.text == b.text && a.typed() == b.typed(),
            (Kind::List(a), Kind::List(b)) => a == b,
            (Kind::Map(a), Kind::Map(b)) => {
                // Entries are nearly always in the same order, which spares a search.
                let same = |(entry, beside): (&Entry, &Entry)| {
                    let twin = if entry.key == beside.key { Some(beside) } else { other.entry(&entry.key) };
                    twin.is_some_and(|twin| twin.value == entry.value)
                };
                a.len() == b.len() && a.iter().zip(b).all(same)
            }
            _ => false,
        }
    }
}
