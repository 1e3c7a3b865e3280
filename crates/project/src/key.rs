//! The names of settings, and paths into their values.

use std::fmt;

use purlin_model::{Diagnostic, PropertyPath, Result, Segment};

use crate::document::{Entry, Kind, MAX_DEPTH, Node};
use crate::settings::ciphertext;

/// A setting's full name, `namespace:name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConfigKey {
    namespace: String,
    name: String,
}

impl ConfigKey {
    /// Reads `name`, which belongs to `project`, or `namespace:name`, or the older `namespace:config:name`.
    pub fn parse(text: &str, project: &str) -> Result<Self> {
        match text.split(':').collect::<Vec<_>>()[..] {
            [name] if !name.is_empty() => Ok(Self { namespace: project.into(), name: name.into() }),
            [namespace, name] | [namespace, "config", name] if !namespace.is_empty() && !name.is_empty() => {
                Ok(Self { namespace: namespace.into(), name: name.into() })
            }
            _ => Err(Diagnostic::error(format!("`{text}` is not a config key"))
                .with_help("write `name` or `namespace:name`")),
        }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key as users of `project` write it: their own keys need no namespace.
    pub fn short(&self, project: &str) -> String {
        if self.namespace == project { self.name.clone() } else { self.to_string() }
    }
}

impl fmt::Display for ConfigKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.namespace, self.name)
    }
}

/// A setting, or a place inside one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigPath {
    pub key: ConfigKey,
    inside: Vec<Segment>,
}

impl From<ConfigKey> for ConfigPath {
    fn from(key: ConfigKey) -> Self {
        Self { key, inside: Vec::new() }
    }
}

impl ConfigPath {
    /// Reads a key followed by a path, as `--path` takes it: `aws:defaultTags.tags["cost:centre"]`.
    pub fn parse(text: &str, project: &str) -> Result<Self> {
        let head = &text[..text.find('[').unwrap_or(text.len())];
        // A colon after a dot belongs to an inner key, unless it ends the name of a project that has dots.
        let head = if text.starts_with(&format!("{project}:")) {
            project.len() + 1
        } else {
            head.find('.').unwrap_or(head.len())
        };
        let (namespace, path) = text.split_at(text[..head].rfind(':').map_or(0, |colon| colon + 1));
        let path: PropertyPath = path.parse()?;
        let invalid = |why: &str| Diagnostic::error(format!("`{text}` is not a config path: {why}"));
        let name = path.root_key().ok_or_else(|| invalid("it must start with a key"))?;
        let inside = path.segments()[1..].iter().map(|segment| match segment {
            Segment::Wildcard => Segment::Key("*".into()),
            other => other.clone(),
        });
        if path.segments().len() + 2 > MAX_DEPTH {
            return Err(invalid("it is nested too deeply"));
        }
        Ok(Self { key: ConfigKey::parse(&format!("{namespace}{name}"), project)?, inside: inside.collect() })
    }

    /// Whether this leads inside a setting.
    pub fn is_nested(&self) -> bool {
        !self.inside.is_empty()
    }

    /// The last key on the way, which says most about the value.
    pub fn leaf_name(&self) -> &str {
        let mut keys =
            self.inside.iter().filter_map(|step| if let Segment::Key(key) = step { Some(key) } else { None });
        keys.next_back().unwrap_or(&self.key.name)
    }

    pub(crate) fn find<'a>(&self, setting: &'a Node) -> Option<&'a Node> {
        self.inside.iter().try_fold(setting, |node, step| match step {
            _ if ciphertext(node).is_some() => None,
            Segment::Key(key) => node.entry(key).map(|entry| &entry.value),
            Segment::Index(index) => node.items()?.get(*index),
            Segment::Wildcard => None,
        })
    }

    /// Puts `value` at this path, making maps and lists on the way.
    pub(crate) fn set(&self, setting: &mut Node, value: Node) -> Result<()> {
        let mut node = setting;
        for (depth, step) in self.inside.iter().enumerate() {
            node = child_to_set(node, step).map_err(|problem| {
                let parent = Self { key: self.key.clone(), inside: self.inside[..depth].to_vec() };
                Diagnostic::error(format!("cannot set `{self}`: `{parent}` {problem}"))
            })?;
        }
        *node = value;
        Ok(())
    }

    /// Removes what a nested path leads to. False if there was nothing.
    pub(crate) fn remove(&self, setting: &mut Node) -> bool {
        let (Some((last, way)), Some(_)) = (self.inside.split_last(), self.find(setting)) else { return false };
        let parent = way.iter().try_fold(setting, |node, step| child_to_set(node, step));
        match (parent.map(|node| &mut node.kind), last) {
            (Ok(Kind::Map(entries)), Segment::Key(key)) => entries.retain(|entry| *entry.key != **key),
            (Ok(Kind::List(items)), Segment::Index(index)) => _ = items.remove(*index),
            _ => return false,
        }
        true
    }
}

fn child_to_set<'a>(node: &'a mut Node, step: &Segment) -> Result<&'a mut Node, String> {
    if ciphertext(node).is_some() {
        return Err("is a secret".into());
    }
    if node.is_null() {
        node.kind = if matches!(step, Segment::Index(_)) { Kind::List(Vec::new()) } else { Kind::Map(Vec::new()) };
    }
    let kind = node.describe();
    match (&mut node.kind, step) {
        (Kind::Map(entries), Segment::Key(key)) if entries.is_empty() && key == "secure" => {
            Err("would have `secure` as its only key, which marks a secret".into())
        }
        (Kind::Map(entries), Segment::Key(key)) => Ok(slot(entries, key, |entry| *entry.key == **key)),
        (Kind::List(items), &Segment::Index(index)) => {
            let length = items.len();
            if index == length {
                items.push(Kind::Null.into());
            }
            items.get_mut(index).ok_or_else(|| format!("has no item {index}, and its next index is {length}"))
        }
        (_, Segment::Index(_)) => Err(format!("is {kind}, not a list")),
        _ => Err(format!("is {kind}, not a map")),
    }
}

/// The value of the entry that `matches`, or of a new and empty one named `key`.
pub(crate) fn slot<'a>(entries: &'a mut Vec<Entry>, key: &str, matches: impl Fn(&Entry) -> bool) -> &'a mut Node {
    let index = entries.iter().position(matches).unwrap_or(entries.len());
    if index == entries.len() {
        entries.push(Entry::new(key, Kind::Null.into()));
    }
    &mut entries[index].value
}

impl fmt::Display for ConfigPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inside = self.inside.iter().cloned().collect::<PropertyPath>().to_string();
        let dot = if inside.is_empty() || inside.starts_with('[') { "" } else { "." };
        write!(f, "{}{dot}{inside}", self.key)
    }
}
