//! A place in a resource's inputs, for rules to walk from.

use purlin_model::{Diagnostic, Properties, PropertyPath, ResourceState, Value};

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
        keys.split('.').fold(self.clone(), |node, key| {
            let field = match node.content {
                Content::Inputs(inputs) => inputs.get(key),
                Content::Value(value) => value.get(key),
            };
            node.child(node.path.key(key), field)
        })
    }

    pub(crate) fn items(&self) -> Vec<Self> {
        let items = self.value().as_array().unwrap_or_default().iter().enumerate();
        items.map(|(index, item)| self.child(self.path.index(index), Some(item))).collect()
    }

    pub(crate) fn text(&self) -> Option<&'a str> {
        self.value().as_str()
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
