//! Config values as files hold them, with their secrets still encrypted.

use std::collections::BTreeMap;

use purlin_model::{Cipher, Config, ConfigValue, Crypter, Result, SourcePosition};

use crate::document::{Document, Entry, Kind, Node, Typed};
use crate::{ConfigKey, ConfigPath};

const SECURE: &str = "secure";

/// The stored form of an encrypted value.
pub fn secure(ciphertext: String) -> Node {
    Node::map([Entry::new(SECURE, Node::string(ciphertext))])
}

/// The ciphertext, if `node` is a map whose only key is `secure` and holds a string.
pub(crate) fn ciphertext(node: &Node) -> Option<&str> {
    let [Entry { key, value: Node { kind: Kind::Scalar(scalar), .. }, .. }] = node.entries()? else { return None };
    (&**key == SECURE && matches!(scalar.typed(), Typed::Text(_))).then(|| scalar.text())
}

/// One setting, or a part of one.
#[derive(Clone, Debug)]
pub struct Setting {
    pub value: Node,
    pub position: SourcePosition,
}

impl Setting {
    /// A setting as a stack's history records it, which is in no file.
    pub fn recorded(value: &serde_json::Value) -> Self {
        Self {
            value: Node::from_json(value),
            position: SourcePosition { file: "history".into(), line: 1, column: None },
        }
    }

    /// Whether anything in the value is encrypted.
    pub fn is_secret(&self) -> bool {
        fn holds_secret(node: &Node) -> bool {
            ciphertext(node).is_some()
                || node.items().is_some_and(|items| items.iter().any(holds_secret))
                || node.entries().is_some_and(|entries| entries.iter().any(|entry| holds_secret(&entry.value)))
        }
        holds_secret(&self.value)
    }

    /// Whether the value is a map or a list.
    pub fn is_structured(&self) -> bool {
        ciphertext(&self.value).is_none() && matches!(self.value.kind, Kind::Map(_) | Kind::List(_))
    }

    /// The value with `[secret]` for each secret.
    pub fn masked(&self) -> Node {
        self.replace_secrets(&mut |_| Ok(Node::string("[secret]"))).unwrap_or_else(|_| Kind::Null.into())
    }

    /// The value with its secrets decrypted. The key is asked for only if there is one.
    pub async fn revealed(&self, crypter: &dyn Crypter) -> Result<Node> {
        if !self.is_secret() {
            return Ok(self.value.clone());
        }
        let cipher = crypter.unlock().await?;
        self.replace_secrets(&mut |ciphertext| cipher.decrypt(ciphertext).map(Node::string))
    }

    /// The value with each secret encrypted for another stack.
    pub fn reencrypted(&self, from: &dyn Cipher, to: &dyn Cipher) -> Result<Node> {
        self.replace_secrets(&mut |ciphertext| to.encrypt(&from.decrypt(ciphertext)?).map(secure))
    }

    fn replace_secrets(&self, replace: &mut dyn FnMut(&str) -> Result<Node>) -> Result<Node> {
        fn visit(node: &mut Node, replace: &mut dyn FnMut(&str) -> Result<Node>) -> Result<()> {
            if let Some(ciphertext) = ciphertext(node) {
                return replace(ciphertext).map(|replacement| *node = replacement);
            }
            match &mut node.kind {
                Kind::List(items) => items.iter_mut().try_for_each(|item| visit(item, replace)),
                Kind::Map(entries) => entries.iter_mut().try_for_each(|entry| visit(&mut entry.value, replace)),
                Kind::Null | Kind::Scalar(_) => Ok(()),
            }
        }
        let mut value = self.value.clone();
        visit(&mut value, replace).map_err(|error| error.at(self.position.clone()))?;
        Ok(value)
    }
}

impl Node {
    /// The value as programs get config: a scalar as it was spelled, a list or a map as JSON.
    pub fn config_text(&self) -> String {
        match &self.kind {
            Kind::Null => String::new(),
            Kind::Scalar(scalar) if !matches!(scalar.typed(), Typed::Bool(_)) => scalar.text().to_owned(),
            _ => self.to_json().to_string(),
        }
    }
}

/// Settings by key.
#[derive(Clone, Debug, Default)]
pub struct Settings(pub BTreeMap<ConfigKey, Setting>);

impl Settings {
    /// Reads a `config` map of `document`. Keys with no namespace belong to `project`.
    pub fn read(document: &Document, config: Option<&Node>, project: &str) -> Result<Self> {
        let mut settings = BTreeMap::<ConfigKey, Setting>::new();
        for entry in config.map(|config| document.entries(config, "`config`")).transpose()?.unwrap_or_default() {
            let position = document.locate(entry.position);
            let key = ConfigKey::parse(&entry.key, project).map_err(|error| error.at(position.clone()))?;
            if let Some(first) = settings.get(&key) {
                return Err(document
                    .error(entry.position, format!("duplicate key `{key}`"))
                    .with_help(format!("it is already set on line {}; keep one of the two", first.position.line)));
            }
            settings.insert(key, Setting { value: entry.value.clone(), position });
        }
        Ok(Self(settings))
    }

    /// What `path` leads to.
    pub fn get(&self, path: &ConfigPath) -> Option<Setting> {
        let setting = self.0.get(&path.key)?;
        Some(Setting { value: path.find(&setting.value)?.clone(), position: setting.position.clone() })
    }

    /// Adds those of `fallback` that are not set here.
    #[must_use]
    pub fn or(mut self, fallback: Self) -> Self {
        for (key, setting) in fallback.0 {
            self.0.entry(key).or_insert(setting);
        }
        self
    }

    pub fn has_secrets(&self) -> bool {
        self.0.values().any(Setting::is_secret)
    }

    /// The settings as they are, decrypted. [`crate::Project::resolve`] also applies the project's declarations.
    pub async fn decrypt(&self, crypter: &dyn Crypter) -> Result<Config> {
        let mut config = Config::default();
        for (key, setting) in &self.0 {
            let text = setting.revealed(crypter).await?.config_text();
            config.0.insert(key.to_string(), ConfigValue { text, secret: setting.is_secret() });
        }
        Ok(config)
    }
}
