//! `purlin config set` and `purlin config set-all`.

use std::io::{self, IsTerminal, Read};

use indexmap::IndexMap;
use purlin_model::{Crypter, Diagnostic};
use purlin_project::document::{MAX_BYTES, Node};
use purlin_project::{ConfigPath, ConfigType, Project, secure};
use serde::Deserialize;

use super::{PathArg, Target};
use crate::failure::Result;
use crate::ui;

const SAY_WHICH: &str = "pass `--secret` to encrypt it, or `--plaintext` to save it as it is";

/// Set a value
#[derive(clap::Args)]
pub struct SetArgs {
    /// The setting's name, or KEY=VALUE
    key: String,
    /// If there is none, it is read from standard input or asked for
    #[arg(allow_negative_numbers = true)]
    value: Option<String>,
    /// Encrypt the value
    #[arg(long, conflicts_with_all = ["plaintext", "kind"])]
    secret: bool,
    /// Do not encrypt the value, even if it looks like a secret
    #[arg(long)]
    plaintext: bool,
    #[command(flatten)]
    path: PathArg,
    /// Save the value as this type
    #[arg(long = "type", value_enum, value_name = "TYPE")]
    kind: Option<ValueType>,
    /// Keep the line end after a value from standard input
    #[arg(long)]
    raw: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ValueType {
    String,
    Int,
    Bool,
    Float,
}

/// Set several values, all or none
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct SetAllArgs {
    /// A value to save as it is
    #[arg(long, value_name = "KEY=VALUE")]
    plaintext: Vec<String>,
    /// A value to encrypt
    #[arg(long, value_name = "KEY=VALUE")]
    secret: Vec<String>,
    /// Values in the form that `purlin config --json --show-secrets` prints
    #[arg(long, conflicts_with_all = ["plaintext", "secret", "path"])]
    json: Option<String>,
    /// Read each key as a path into a map or a list
    #[arg(long)]
    path: bool,
}

/// A value on its way to a stack's file.
#[derive(Clone)]
pub struct Assignment {
    pub path: ConfigPath,
    pub value: Node,
    pub secrecy: Secrecy,
}

/// Whether the user asked for a value to be encrypted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Secret,
    Plain,
    /// It is encrypted if the project declares it a secret, and refused if it only looks like one.
    Unstated,
}

impl SetArgs {
    /// Reads the value from wherever it is given. A key with no namespace belongs to `project`.
    pub fn assignment(self, project: &str) -> Result<Assignment> {
        let (key, given) = match (&self.value, split_pair(&self.key)) {
            (None, Some((key, value))) => (key, Some(value)),
            (value, _) => (self.key.as_str(), value.as_deref()),
        };
        let path = self.path.parse(key, project)?;
        let text = given.map_or_else(|| self.read_value(&path), |text| Ok(text.to_owned()))?;
        let value = match self.kind {
            None if self.secret => Node::string(text),
            None => guess_type(&path, &text),
            Some(kind) => kind.read(&text)?,
        };
        let secrecy = match (self.secret, self.plaintext) {
            (true, _) => Secrecy::Secret,
            (_, true) => Secrecy::Plain,
            _ => Secrecy::Unstated,
        };
        Ok(Assignment { path, value, secrecy })
    }

    fn read_value(&self, path: &ConfigPath) -> Result<String> {
        if ui::is_interactive() {
            let question = format!("Value of {path}");
            let is_hidden = self.secret || (!self.plaintext && has_secret_name(path));
            return if is_hidden { ui::prompt::secret(&question) } else { ui::prompt::line(&question, None) };
        }
        let mut text = String::new();
        if !io::stdin().is_terminal() {
            io::stdin().take(MAX_BYTES as u64 + 1).read_to_string(&mut text).map_err(|error| {
                Diagnostic::error(format!("cannot read the value: {error}")).with_help("give binary data in base64")
            })?;
        }
        // Nothing at all is what a failed command earlier in a pipeline leaves.
        if text.is_empty() {
            return Err(Diagnostic::error(format!("no value was given for `{path}`"))
                .with_help("put it after the key, or on standard input; write an empty one as \"\"")
                .into());
        }
        if text.len() > MAX_BYTES / 2 {
            return Err(Diagnostic::error(format!("a value may be at most {} MiB", MAX_BYTES >> 21)).into());
        }
        let line = text.strip_suffix('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
        Ok(line.filter(|_| !self.raw).unwrap_or(&text).to_owned())
    }
}

impl ValueType {
    fn read(self, text: &str) -> Result<Node, Diagnostic> {
        let kind = match self {
            Self::String => ConfigType::String,
            Self::Int => ConfigType::Integer,
            Self::Bool => ConfigType::Boolean,
            Self::Float => ConfigType::Number,
        };
        kind.conform(&Node::string(text)).ok_or_else(|| Diagnostic::error(format!("the value is not {kind}")))
    }
}

/// Inside a map or a list, `true`, `false` and whole numbers get their types. A whole setting is always a string.
pub fn guess_type(path: &ConfigPath, text: &str) -> Node {
    let is_typed = text.parse::<bool>().is_ok() || text.parse::<i64>().is_ok_and(|number| number.to_string() == text);
    if path.is_nested() && is_typed { Node::unquoted(text) } else { Node::string(text) }
}

/// Splits `KEY=VALUE` at the first `=` outside double quotes.
pub fn split_pair(pair: &str) -> Option<(&str, &str)> {
    let at = pair.match_indices('=').map(|(at, _)| at).find(|at| pair[..*at].matches('"').count().is_multiple_of(2))?;
    let key = &pair[..at];
    Some((key.strip_prefix('"').and_then(|key| key.strip_suffix('"')).unwrap_or(key), &pair[at + 1..]))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    value: Option<String>,
    object_value: Option<serde_json::Value>,
    #[serde(default)]
    secret: bool,
}

impl SetAllArgs {
    pub(super) fn assignments(self, project: &str) -> Result<Vec<Assignment>> {
        if let Some(json) = &self.json {
            return Ok(from_json(json, project)?);
        }
        let plain = self.plaintext.iter().map(|pair| (pair, Secrecy::Plain));
        let pairs = plain.chain(self.secret.iter().map(|pair| (pair, Secrecy::Secret)));
        let path = PathArg { path: self.path };
        pairs.map(|(pair, secrecy)| Assignment::of_pair(pair, path, secrecy, project)).collect()
    }
}

fn from_json(json: &str, project: &str) -> Result<Vec<Assignment>, Diagnostic> {
    let listed: IndexMap<String, Listed> = serde_json::from_str(json).map_err(|error| {
        Diagnostic::error(format!("`--json` cannot be read at line {}, column {}", error.line(), error.column()))
            .with_help(r#"write it as {"key": {"value": "text", "secret": false}}"#)
    })?;
    let assignment = |(key, listed): (String, Listed)| {
        let value = listed.object_value.as_ref().map(Node::from_json).or(listed.value.map(Node::string));
        let value = value.ok_or_else(|| {
            Diagnostic::error(format!("`--json` has no value for `{key}`")).with_help("list with `--show-secrets`")
        })?;
        let secrecy = if listed.secret { Secrecy::Secret } else { Secrecy::Plain };
        Ok(Assignment { path: PathArg::default().parse(&key, project)?, value, secrecy })
    };
    listed.into_iter().map(assignment).collect()
}

impl Assignment {
    /// Reads `KEY=VALUE`. An error does not quote it, as it may be a secret whose key was forgotten.
    pub fn of_pair(pair: &str, path: PathArg, secrecy: Secrecy, project: &str) -> Result<Self> {
        let (key, text) = split_pair(pair).ok_or_else(|| Diagnostic::error("each value must be given as KEY=VALUE"))?;
        let path = path.parse(key, project)?;
        Ok(Self { value: guess_type(&path, text), path, secrecy })
    }

    /// The value as the project declares it, and whether to encrypt it.
    pub fn checked(&self, project: &Project) -> Result<(Node, bool), Diagnostic> {
        let path = &self.path;
        let declared = project.declarations.iter().find(|declared| declared.key == path.key);
        let refusal =
            |problem: String| Diagnostic::error(format!("`{path}` {problem}")).at(declared.map(|d| d.position.clone()));
        let whole = declared.filter(|_| !path.is_nested());
        let secret = match (self.secrecy, whole.is_some_and(|declared| declared.secret)) {
            (Secrecy::Plain, true) => return Err(refusal("is declared a secret".into()).with_help("pass `--secret`")),
            (Secrecy::Unstated, false) if declared.is_some_and(|declared| declared.secret) => {
                return Err(refusal("is part of a setting that is declared a secret".into()).with_help(SAY_WHICH));
            }
            (Secrecy::Unstated, false) if self.looks_secret() => {
                return Err(refusal("looks like a secret".into()).with_help(SAY_WHICH));
            }
            (secrecy, declared_secret) => declared_secret || secrecy == Secrecy::Secret,
        };
        let value = match whole.and_then(|declared| declared.kind.as_ref()) {
            Some(kind) => kind.conform(&self.value).ok_or_else(|| refusal(format!("must be {kind}")))?,
            None => self.value.clone(),
        };
        Ok((value, secret))
    }

    fn looks_secret(&self) -> bool {
        let text = self.value.text().unwrap_or_default();
        let kinds = [char::is_lowercase, char::is_uppercase, char::is_numeric];
        has_secret_name(&self.path)
            && text.len() >= 12
            && !text.contains("://")
            && kinds.iter().all(|kind| text.contains(kind))
    }
}

fn has_secret_name(path: &ConfigPath) -> bool {
    let name = path.leaf_name().to_lowercase();
    ["password", "passwd", "passphrase", "pwd", "secret", "token"].iter().any(|word| name.ends_with(word))
}

/// Saves all of `assignments`, or none.
pub async fn write(target: &mut Target, assignments: &[Assignment]) -> Result {
    let checked = assignments.iter().map(|assignment| assignment.checked(&target.project));
    let mut values = checked.collect::<Result<Vec<_>, _>>()?;
    if values.iter().any(|(_, secret)| *secret) {
        let cipher = target.stack.config_key(&target.file).await?.unlock().await?;
        for (value, _) in values.iter_mut().filter(|(_, secret)| *secret) {
            *value = secure(cipher.encrypt(&value.config_text())?);
        }
    }
    let mut changes = assignments.iter().zip(values);
    Ok(target.file.edit(|edit| changes.try_for_each(|(assignment, (value, _))| edit.set(&assignment.path, value)))?)
}
