//! Builds the tree from the YAML parser's events, within the limits.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput, Tag};

use super::node::{Entry, Kind, Layout, Node, Position};
use super::{MAX_BYTES, MAX_DEPTH, syntax};

/// What is wrong with a document's text, before it is tied to a file.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) position: Position,
    pub(super) message: String,
    pub(super) help: Option<String>,
}

impl Fault {
    pub(super) fn new(position: Position, message: impl Into<String>) -> Self {
        Self { position, message: message.into(), help: None }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

pub(super) fn position(marker: Marker) -> Position {
    Position { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}

pub(super) fn parse(text: &str) -> Result<Node, Fault> {
    let mut builder = Builder { text, events: Parser::new_from_str(text), anchors: HashMap::new(), expanded: 0 };
    let mut root = Node::from(Kind::Null);
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => {
                let node = builder.node(event, span, 0)?;
                if root.is_null() {
                    root = node;
                } else if !node.is_null() {
                    return Err(Fault::new(node.position, "the file holds more than one YAML document")
                        .help("remove the `---` above this line"));
                }
            }
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// The bytes of memory that anchors and aliases have cost so far.
    expanded: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        match self.events.next_event() {
            Some(event) => event.map_err(|error| syntax::explain(self.text, &error)),
            None => Ok((Event::StreamEnd, Span::default())),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Fault> {
        let start = position(span.start);
        if depth > MAX_DEPTH {
            return Err(too_deep(start));
        }
        let (mut node, anchor) = match event {
            Event::Alias(anchor) => return self.alias(anchor, span, depth),
            Event::Scalar(text, style, anchor, tag) => {
                let is_string = check_tag(tag.as_deref(), start)? || style != ScalarStyle::Plain;
                let empty = text.is_empty() && style == ScalarStyle::Plain;
                let mut node = if is_string { Node::string(text) } else { Node::unquoted(text) };
                // An omitted value is reported at whatever token follows it, so it is given no extent.
                node.end = if empty { Position::default() } else { position(span.end) };
                if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
                    node.layout = Layout::Block;
                }
                (node, anchor)
            }
            Event::SequenceStart(anchor, tag) => {
                check_tag(tag.as_deref(), start)?;
                (self.list(depth)?, anchor)
            }
            Event::MappingStart(anchor, tag) => {
                check_tag(tag.as_deref(), start)?;
                (self.map(depth)?, anchor)
            }
            _ => return Err(Fault::new(start, "a value is missing")),
        };
        node.position = start;
        if anchor != 0 {
            self.charge(measure(&node).bytes, start)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node, Fault> {
        let start = position(span.start);
        let inside_itself = || Fault::new(start, "this alias refers to a value that contains it");
        let size = measure(self.anchors.get(&anchor).ok_or_else(inside_itself)?);
        if depth + size.depth > MAX_DEPTH {
            return Err(too_deep(start));
        }
        self.charge(size.bytes, start)?;
        let kind = self.anchors[&anchor].kind.clone();
        Ok(Node { kind, position: start, end: position(span.end), layout: Layout::Alias })
    }

    fn charge(&mut self, bytes: usize, at: Position) -> Result<(), Fault> {
        self.expanded += bytes;
        if self.expanded > MAX_BYTES {
            return Err(Fault::new(at, format!("anchors and aliases expand to more than {} MiB", MAX_BYTES >> 20)));
        }
        Ok(())
    }

    fn list(&mut self, depth: usize) -> Result<Node, Fault> {
        let (mut items, mut end) = (Vec::new(), Position::default());
        loop {
            let (event, span) = self.next()?;
            if event == Event::SequenceEnd {
                items.shrink_to_fit();
                return Ok(close(Kind::List(items), end, span));
            }
            let item = self.node(event, span, depth + 1)?;
            end = end.max(item.end);
            items.push(item);
        }
    }

    fn map(&mut self, depth: usize) -> Result<Node, Fault> {
        let (mut entries, mut end) = (Vec::new(), Position::default());
        let mut merges = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::MappingEnd {
                refuse_duplicates(&entries)?;
                for source in merges {
                    merge(&mut entries, source)?;
                }
                entries.shrink_to_fit();
                return Ok(close(Kind::Map(entries), end, span));
            }
            let spelled = match &event {
                Event::Scalar(text, ..) => Some(Box::<str>::from(&**text)),
                _ => None,
            };
            let key = self.node(event, span, depth + 1)?;
            let (event, span) = self.next()?;
            let mut value = self.node(event, span, depth + 1)?;
            if value.end == Position::default() {
                (value.position, value.end) = (key.position, key.end);
            }
            end = end.max(value.end);
            if matches!(&key.kind, Kind::Scalar(scalar) if scalar.text() == "<<" && !scalar.is_quoted()) {
                merges.push(value);
                continue;
            }
            let name = spelled.or_else(|| key.text().map(Box::from)).ok_or_else(|| {
                Fault::new(key.position, format!("a key must be text, but this is {}", key.describe()))
                    .help("put quotes around a value that starts with `{` or `[`")
            })?;
            syntax::check_key(&name, &key)?;
            entries.push(Entry { key: name, position: key.position, value, merged: false });
        }
    }
}

/// Finishes a collection. Only a flow collection has a closing token with any width.
fn close(kind: Kind, end_of_content: Position, closing: Span) -> Node {
    let (end, layout) = if closing.start == closing.end {
        (end_of_content, Layout::Block)
    } else {
        let bracket = position(closing.start);
        (Position { column: bracket.column + 1, ..bracket }, Layout::Inline)
    };
    Node { kind, position: Position::default(), end, layout }
}

/// Whether the tag makes a scalar a string. Tags that would change a value in any other way are refused.
fn check_tag(tag: Option<&Tag>, at: Position) -> Result<bool, Fault> {
    let Some(tag) = tag else { return Ok(false) };
    match tag.suffix.as_str() {
        "str" | "timestamp" if tag.is_yaml_core_schema() => Ok(true),
        "int" | "float" | "bool" | "null" | "map" | "seq" | "merge" if tag.is_yaml_core_schema() => Ok(false),
        _ => Err(Fault::new(at, "YAML tags (`!name`) are not supported")
            .help("put quotes around a value that starts with `!`")),
    }
}

fn refuse_duplicates(entries: &[Entry]) -> Result<(), Fault> {
    let mut lines = HashMap::with_capacity(entries.len());
    for entry in entries {
        if let Some(first) = lines.insert(&*entry.key, entry.position.line) {
            return Err(Fault::new(entry.position, format!("duplicate key `{}`", entry.key))
                .help(format!("it is already set on line {first}; keep one of the two")));
        }
    }
    Ok(())
}

/// Adds the entries of a `<<` value that the map does not have yet.
fn merge(entries: &mut Vec<Entry>, source: Node) -> Result<(), Fault> {
    match source.kind {
        Kind::List(sources) => sources.into_iter().try_for_each(|source| merge(entries, source)),
        Kind::Map(mut inherited) => {
            let present: HashSet<&str> = entries.iter().map(|entry| &*entry.key).collect();
            inherited.retain(|entry| !present.contains(&*entry.key));
            entries.extend(inherited.into_iter().map(|entry| Entry { merged: true, ..entry }));
            Ok(())
        }
        _ => Err(Fault::new(source.position, "`<<` merges a map or a list of maps")),
    }
}

pub(super) fn too_deep(at: Position) -> Fault {
    Fault::new(at, format!("values are nested more than {MAX_DEPTH} levels deep"))
}

struct Size {
    bytes: usize,
    depth: usize,
}

fn measure(node: &Node) -> Size {
    let own = Size { bytes: size_of::<Node>() + node.text().map_or(0, str::len), depth: 0 };
    let add = |total: Size, (key_bytes, child): (usize, &Node)| {
        let child = measure(child);
        Size { bytes: total.bytes + key_bytes + child.bytes, depth: total.depth.max(child.depth + 1) }
    };
    match &node.kind {
        Kind::Null | Kind::Scalar(_) => own,
        Kind::List(items) => items.iter().map(|item| (0, item)).fold(own, add),
        Kind::Map(entries) => entries.iter().map(|entry| (entry.key.len(), &entry.value)).fold(own, add),
    }
}
