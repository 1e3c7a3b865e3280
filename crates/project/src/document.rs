//! Reads YAML and JSON as people save them, with source positions, and edits them in place.

mod edit;
mod encoding;
mod json;
mod node;
mod parse;
mod render;
mod syntax;

use std::io::Read;
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Result, SourcePosition, nearest};

use self::encoding::Encoding;
pub use self::node::{Entry, Kind, Node, Position, Scalar, Typed};
use self::parse::Fault;
use crate::write_atomically;

/// The largest file that is read, and the most that its aliases may expand to.
pub const MAX_BYTES: usize = 32 << 20;
/// The deepest nesting of maps and lists that is read.
pub const MAX_DEPTH: usize = 100;

/// One YAML or JSON file.
#[derive(Clone, Debug)]
pub struct Document {
    path: PathBuf,
    text: String,
    encoding: Encoding,
    root: Node,
}

impl Document {
    pub fn read(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let mut bytes = Vec::new();
        fs_err::File::open(&path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Diagnostic::error(error.to_string()))?;
        Self::parse(path, bytes)
    }

    /// Reads the file, or stands for an empty one if there is none.
    pub fn read_or_empty(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        if matches!(path.try_exists(), Ok(false)) { Self::parse(path, "") } else { Self::read(path) }
    }

    /// Reads `bytes` as the content of `path`.
    pub fn parse(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let (path, bytes) = (path.into(), bytes.into());
        if bytes.len() > MAX_BYTES {
            return Err(Diagnostic::error(format!("{} is larger than {} MiB", path.display(), MAX_BYTES >> 20))
                .with_help("keep bulky data in files of its own"));
        }
        let (mut text, encoding) = Encoding::decode(bytes).map_err(|fault| report(&path, fault))?;
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let root = parse_text(&path, &text).map_err(|fault| report(&path, fault))?;
        Ok(Self { path, text, encoding, root })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The top value, which is null in an empty file.
    pub fn root(&self) -> &Node {
        &self.root
    }

    /// A position in this file.
    pub fn locate(&self, position: Position) -> SourcePosition {
        position.in_file(&self.path)
    }

    /// Where `text` first occurs at or after `start`, for pointing inside a scalar. If it does not, `start`.
    pub fn find(&self, start: Position, text: &str) -> Position {
        let mut lines = (1..).zip(self.text.lines()).skip_while(|(number, _)| *number < start.line);
        let found = lines.find_map(|(number, line)| {
            let mut hits = line.match_indices(text).map(|(at, _)| line[..at].chars().count() as u32 + 1);
            hits.find_map(|column| Some(Position { line: number, column }).filter(|hit| *hit >= start))
        });
        found.unwrap_or(start)
    }

    /// An error at a position in this file.
    pub fn error(&self, position: Position, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.locate(position))
    }

    /// The error for a value of the wrong kind: "`what` must be `expected`, but it is a list".
    pub fn mismatch(&self, node: &Node, what: &str, expected: &str) -> Diagnostic {
        let error = self.error(node.position, format!("{what} must be {expected}, but it is {}", node.describe()));
        match node.text() {
            Some(text) if expected == "a map" && text.contains(':') && !text.contains("://") => {
                error.with_help("a key needs a space after its `:`")
            }
            _ => error,
        }
    }

    /// The spelling of a scalar. `what` names it in the error.
    pub fn text<'a>(&self, node: &'a Node, what: &str) -> Result<&'a str> {
        node.text().ok_or_else(|| self.mismatch(node, what, "a string"))
    }

    /// The spelling of the scalar under `key`, if there is one.
    pub fn text_at<'a>(&self, map: &'a Node, key: &str) -> Result<Option<&'a str>> {
        map.get(key).map(|node| self.text(node, &format!("`{key}`"))).transpose()
    }

    /// The boolean under `key`, if there is one.
    pub fn bool_at(&self, map: &Node, key: &str) -> Result<Option<bool>> {
        let read = |node: &Node| {
            let value = node.text().and_then(|text| text.to_lowercase().parse().ok());
            value.ok_or_else(|| self.mismatch(node, &format!("`{key}`"), "`true` or `false`"))
        };
        map.get(key).map(read).transpose()
    }

    /// The entries of a map. An empty value has none.
    pub fn entries<'a>(&self, node: &'a Node, what: &str) -> Result<&'a [Entry]> {
        node.entries().or(node.is_null().then_some(&[])).ok_or_else(|| self.mismatch(node, what, "a map"))
    }

    /// The items of a list. An empty value has none.
    pub fn items<'a>(&self, node: &'a Node, what: &str) -> Result<&'a [Node]> {
        node.items().or(node.is_null().then_some(&[])).ok_or_else(|| self.mismatch(node, what, "a list"))
    }

    /// Fails unless `node` is a map with no key but those `known`.
    pub fn expect_keys(&self, node: &Node, what: &str, known: &[&str]) -> Result<()> {
        let unknown = self.entries(node, what)?.iter().filter(|entry| !known.contains(&&*entry.key));
        Diagnostic::fail_on(unknown.map(|entry| self.unknown_key(entry, what, known)))
    }

    /// The error for a key that is not among those `known`, with the nearest of them.
    pub fn unknown_key(&self, entry: &Entry, what: &str, known: &[&str]) -> Diagnostic {
        let help = match nearest(&entry.key, known.iter().copied()) {
            Some(key) => format!("did you mean `{key}`?"),
            None => format!("it takes `{}`", known.join("`, `")),
        };
        self.error(entry.position, format!("{what} has no key `{}`", entry.key)).with_help(help)
    }

    /// This document with `root` as its value, and with the comments, order and encoding that it had.
    pub fn edited(&self, root: &Node) -> Result<Self> {
        let refuse = |help: &str| {
            Diagnostic::error(format!("cannot change {} without disturbing the rest of it", self.path.display()))
                .with_help(format!("{help}; nothing was written"))
        };
        let text = if *root == self.root {
            self.text.clone()
        } else if !is_json(&self.path) {
            edit::rewrite(&self.text, &self.root, root)
        } else if json::has_comments(&self.text) {
            return Err(refuse("comments in JSON cannot be kept, so edit the file by hand"));
        } else {
            json::render(root, &self.text).map_err(|error| refuse(&error.to_string()))?
        };
        let means_root = |edited: &Self| edited.root == *root || edited.root.to_json() == root.to_json();
        let edited = Self::parse(&self.path, self.encoding.encode(&text)).ok().filter(means_root);
        edited.ok_or_else(|| {
            refuse("edit by hand a value that is shared through an anchor or has comments between brackets")
        })
    }

    /// The file's content.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.encoding.encode(&self.text)
    }

    /// Writes the file, all or nothing.
    pub fn save(&self) -> Result<()> {
        write_atomically(&self.path, &self.to_bytes())
    }
}

impl Position {
    pub fn in_file(self, file: &Path) -> SourcePosition {
        SourcePosition { file: file.to_owned(), line: self.line.max(1), column: Some(self.column.max(1)) }
    }
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn parse_text(path: &Path, text: &str) -> Result<Node, Fault> {
    if is_json(path) { parse::parse(&json::as_yaml(text)) } else { parse::parse(text) }
}

fn report(path: &Path, fault: Fault) -> Diagnostic {
    let mut diagnostic = Diagnostic::error(fault.message).at(fault.position.in_file(path));
    diagnostic.help = fault.help;
    diagnostic
}
