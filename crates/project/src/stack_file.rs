//! A stack's config file, `Pulumi.<stack>.yaml`.

use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Result};

use crate::document::{Document, Entry, Kind, Node};
use crate::files::lock_folder_of;
use crate::key::slot;
use crate::{ConfigKey, ConfigPath, Settings};

const CONFIG: &str = "config";
const ENVIRONMENT: &str = "environment";
const SECRETS_KEYS: [&str; 3] = ["secretsprovider", "encryptedkey", "encryptionsalt"];

/// A stack's settings, and how its secrets are encrypted.
#[derive(Clone, Debug)]
pub struct StackFile {
    document: Document,
    project: String,
    settings: Settings,
    secrets: SecretsSettings,
}

/// How a stack's secrets are encrypted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SecretsSettings {
    /// `passphrase`, or the URL of a key in a cloud's key service.
    pub provider: Option<String>,
    /// The stack's key, as the key service wrapped it.
    pub encrypted_key: Option<String>,
    /// The salt of a passphrase, with its proof.
    pub salt: Option<String>,
}

/// The changes of one [`StackFile::edit`].
pub struct StackEdit<'a> {
    root: Vec<Entry>,
    file: &'a StackFile,
}

impl StackFile {
    /// Reads the file, which is empty if it does not exist. Keys with no namespace belong to `project`.
    pub fn read(path: impl Into<PathBuf>, project: &str) -> Result<Self> {
        Self::from_document(Document::read_or_empty(path)?, project)
    }

    pub fn from_document(document: Document, project: &str) -> Result<Self> {
        check_keys(&document)?;
        let [provider, encrypted_key, salt] =
            SECRETS_KEYS.map(|key| document.text_at(document.root(), key).map(|text| text.map(str::to_owned)));
        Ok(Self {
            settings: Settings::read(&document, document.root().get(CONFIG), project)?,
            secrets: SecretsSettings { provider: provider?, encrypted_key: encrypted_key?, salt: salt? },
            project: project.to_owned(),
            document,
        })
    }

    pub fn path(&self) -> &Path {
        self.document.path()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn secrets(&self) -> &SecretsSettings {
        &self.secrets
    }

    /// Applies `change` to the file as it is now, and saves it if that altered anything. Either all of the change is
    /// written or none, and edits by other purlin processes are not lost.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut StackEdit) -> Result<T>) -> Result<T> {
        let _lock = lock_folder_of(self.path());
        *self = Self::read(self.path(), &self.project)?;
        let before = self.document.root().entries().unwrap_or_default();
        let mut edit = StackEdit { root: before.to_vec(), file: self };
        let outcome = change(&mut edit)?;
        let after = Node::map(edit.root);
        if after != Node::map(before.to_vec()) {
            let edited = Self::from_document(self.document.edited(&after)?, &self.project)?;
            edited.document.save()?;
            *self = edited;
        }
        Ok(outcome)
    }
}

impl StackEdit<'_> {
    /// The file before this edit.
    pub fn before(&self) -> &StackFile {
        self.file
    }

    /// Sets a value. Use [`crate::secure`] for an encrypted one.
    pub fn set(&mut self, path: &ConfigPath, value: Node) -> Result<()> {
        let config = slot(&mut self.root, CONFIG, |entry| &*entry.key == CONFIG);
        let mut entries = config.entries().unwrap_or_default().to_vec();
        path.set(slot(&mut entries, &path.key.to_string(), names(&path.key, &self.file.project)), value)?;
        config.kind = Kind::Map(entries);
        Ok(())
    }

    /// Removes a value. False if it was not set.
    pub fn remove(&mut self, path: &ConfigPath) -> bool {
        let config = self.root.iter_mut().find(|entry| &*entry.key == CONFIG);
        let Some(Kind::Map(entries)) = config.map(|config| &mut config.value.kind) else { return false };
        match entries.iter().position(names(&path.key, &self.file.project)) {
            Some(index) if path.is_nested() => path.remove(&mut entries[index].value),
            Some(index) => {
                entries.remove(index);
                true
            }
            None => false,
        }
    }

    pub fn set_secrets(&mut self, secrets: &SecretsSettings) {
        for (key, value) in SECRETS_KEYS.into_iter().zip([&secrets.provider, &secrets.encrypted_key, &secrets.salt]) {
            match value {
                Some(value) => *slot(&mut self.root, key, |entry| &*entry.key == key) = Node::string(value.as_str()),
                None => self.root.retain(|entry| &*entry.key != key),
            }
        }
    }
}

/// Whether an entry is `key`, in any of its spellings.
fn names<'a>(key: &'a ConfigKey, project: &'a str) -> impl Fn(&Entry) -> bool + 'a {
    move |entry| ConfigKey::parse(&entry.key, project).is_ok_and(|parsed| parsed == *key)
}

/// Refuses what would otherwise be silently ignored. Other keys are left alone: they are where people keep anchors.
fn check_keys(document: &Document) -> Result<()> {
    let known = [CONFIG, SECRETS_KEYS[0], SECRETS_KEYS[1], SECRETS_KEYS[2]];
    let problem = |entry: &Entry| match &*entry.key {
        ENVIRONMENT if entry.value.is_null() || entry.value.items().is_some_and(<[_]>::is_empty) => None,
        ENVIRONMENT => Some(document.error(entry.position, "Pulumi ESC environments are not supported").with_help(
            "remove `environment`, and give its values with `purlin config set`, or run purlin under `esc run`",
        )),
        key if known.contains(&key) => None,
        key if key.contains(':') => Some(
            document
                .error(entry.position, format!("`{key}` is outside `config`"))
                .with_help("indent it under the `config:` line"),
        ),
        key => purlin_model::nearest(key, known).map(|_| document.unknown_key(entry, "a stack file", &known)),
    };
    Diagnostic::fail_on(document.entries(document.root(), "a stack file")?.iter().filter_map(problem))
}
