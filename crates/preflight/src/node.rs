//! A place in a resource's inputs, for rules to walk from.

use ipnet::IpNet;
use purlin_model::{Diagnostic, Properties, PropertyPath, ResourceState, Value, diff};

/// A value with its path. Walking into something absent or unknown gives a node with nothing to say.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    content: Content<'a>,
    path: PropertyPath,
    secret: bool,
}

#[derive(Clone, Copy)]
enum Content<'a> {
    Inputs(&'a Properties),
    Value(&'a Value),
}

impl<'a> Node<'a> {
    pub(crate) fn inputs(resource: &'a ResourceState) -> Self {
        Self { content: Content::Inputs(&resource.inputs), path: PropertyPath::default(), secret: false }
    }

    fn value(&self) -> &'a Value {
        match self.content {
            Content::Value(value) => value.unmarked(),
            Content::Inputs(_) => &Value::Null,
        }
    }

    fn child(&self, path: PropertyPath, value: Option<&'a Value>) -> Self {
        let absent = if self.value().is_unknown() { &Value::Unknown } else { &Value::Null };
        let value = value.unwrap_or(absent);
        Self { content: Content::Value(value), path, secret: self.secret || value.is_secret() }
    }

    /// The node at a dotted path of keys.
    pub(crate) fn at(&self, keys: &str) -> Self {
        keys.split('.').fold(self.clone(), |node, key| node.key(key))
    }

    /// The node at one key, which may have dots in it.
    pub(crate) fn key(&self, key: &str) -> Self {
        let field = match self.content {
            Content::Inputs(inputs) => inputs.get(key),
            Content::Value(value) => value.get(key),
        };
        self.child(self.path.key(key), field)
    }

    /// The keys and values of a map. The keys of a secret may be secret too, so they stay out of the paths.
    pub(crate) fn entries(&self) -> Vec<(&'a str, Self)> {
        let path = |key| if self.secret { self.path.clone() } else { self.path.key(key) };
        let entries = self.value().as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), self.child(path(key), Some(value)))).collect()
    }

    pub(crate) fn items(&self) -> Vec<Self> {
        let items = self.value().as_array().unwrap_or_default().iter().enumerate();
        items.map(|(index, item)| self.child(self.path.index(index), Some(item))).collect()
    }

    pub(crate) fn text(&self) -> Option<&'a str> {
        self.value().as_str()
    }

    pub(crate) fn number(&self) -> Option<f64> {
        self.value().as_f64().or_else(|| self.text()?.parse().ok())
    }

    pub(crate) fn network(&self) -> Option<IpNet> {
        self.text()?.parse().ok()
    }

    /// Whether this is the string `word`, in any case.
    pub(crate) fn is(&self, word: &str) -> bool {
        self.text().is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    pub(crate) fn is_object(&self) -> bool {
        self.value().as_object().is_some()
    }

    /// Whether this is a secret, is part of one, or has one inside.
    pub(crate) fn holds_secret(&self) -> bool {
        self.secret || self.value().contains_secret()
    }

    /// Whether this is known to have no value.
    pub(crate) fn is_absent(&self) -> bool {
        self.value().is_null()
    }

    /// Whether this has a value or will have one.
    pub(crate) fn is_set(&self) -> bool {
        !self.is_absent()
    }

    /// The items, if it is known how many there are.
    pub(crate) fn all_items(&self) -> Option<Vec<Self>> {
        (!self.value().is_unknown()).then(|| self.items())
    }

    /// The string, or `default` if there is known to be none.
    pub(crate) fn text_or(&self, default: &'a str) -> Option<&'a str> {
        if self.is_absent() { Some(default) } else { self.text() }
    }

    /// The number, or `default` if there is known to be none.
    pub(crate) fn number_or(&self, default: f64) -> Option<f64> {
        if self.is_absent() { Some(default) } else { self.number() }
    }

    /// Whether both are set and known, and are not the same but for case.
    pub(crate) fn differs_from(&self, other: &Node<'_>) -> bool {
        let is_certain = |node: &Node<'_>| node.is_set() && !node.value().contains_unknown();
        let is_same = other.text().is_some_and(|text| self.is(text)) || diff::same(self.value(), other.value());
        is_certain(self) && is_certain(other) && !is_same
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).with_property(self.path.clone())
    }

    pub(crate) fn warning(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(message).with_property(self.path.clone())
    }

    /// `text`, which comes from this value, as a message may quote it.
    pub(crate) fn quote(&self, text: &str) -> String {
        if self.secret { "[secret]".to_owned() } else { format!("`{text}`") }
    }
}

/// The value as a message may quote it.
impl std::fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.value() {
            Value::String(text) => f.write_str(&self.quote(text)),
            _ if self.secret => f.write_str("[secret]"),
            Value::Number(number) => number.fmt(f),
            other => write!(f, "{other:?}"),
        }
    }
}

/// Whether two address ranges have an address in common.
pub(crate) fn overlap(one: IpNet, other: IpNet) -> bool {
    one.contains(&other) || other.contains(&one)
}
