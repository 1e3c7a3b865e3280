//! Holding a stack's settings against what its project declares.

use purlin_model::{Config, ConfigValue, Crypter, Diagnostic, Result, nearest};

use crate::document::Node;
use crate::{ConfigKey, Declaration, Project, Setting, Settings};

impl Project {
    /// The settings that the project gives a value.
    pub fn defaults(&self) -> Settings {
        let default = |declaration: &Declaration| {
            let setting = Setting { value: declaration.default.clone()?, position: declaration.position.clone() };
            Some((declaration.key.clone(), setting))
        };
        Settings(self.declarations.iter().filter_map(default).collect())
    }

    /// The declared settings that have neither a default nor a value in `settings`.
    pub fn missing<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a Declaration> {
        self.declarations
            .iter()
            .filter(|declared| declared.default.is_none() && !settings.0.contains_key(&declared.key))
    }

    /// The config that the program gets: `settings` over the defaults, decrypted and checked against the
    /// declarations. All problems are reported together, and the key is asked for only if there is a secret.
    pub async fn resolve(&self, stack: &str, settings: &Settings, crypter: &dyn Crypter) -> Result<Config> {
        let mut problems: Vec<_> =
            self.missing(settings).map(|declared| self.not_set(stack, declared, settings)).collect();
        let merged = settings.clone().or(self.defaults());
        if merged.has_secrets() && !problems.is_empty() {
            // Not worth a passphrase prompt.
            return Diagnostic::fail_on(problems).map(|()| Config::default());
        }
        let mut config = merged.decrypt(crypter).await?;
        for declared in &self.declarations {
            let Some(setting) = merged.0.get(&declared.key) else { continue };
            if declared.secret && !setting.is_secret() && settings.0.contains_key(&declared.key) {
                problems.push(self.not_encrypted(stack, declared, setting));
                continue;
            }
            let value = setting.revealed(crypter).await?;
            let conformed = declared.kind.as_ref().map_or(Ok(value.clone()), |kind| kind.conform(&value).ok_or(kind));
            match conformed {
                Ok(value) => {
                    let secret = declared.secret || setting.is_secret();
                    config.0.insert(declared.key.to_string(), ConfigValue { text: value.config_text(), secret });
                }
                Err(kind) => problems.push(self.wrong_type(declared, kind).at(setting.position.clone())),
            }
        }
        Diagnostic::fail_on(problems).map(|()| config)
    }

    /// Whether `key` may be given a value in plain text.
    pub fn check_not_secret(&self, stack: &str, key: &ConfigKey) -> Result<()> {
        let secret = self.declarations.iter().filter(|declared| declared.key == *key && declared.secret);
        Diagnostic::fail_on(secret.map(|declared| {
            Diagnostic::error(format!("`{}` is a secret, so it cannot be set in plain text", key.short(&self.name)))
                .with_help(format!("run `{}`", self.set_command(stack, declared)))
                .at(declared.position.clone())
        }))
    }

    /// Whether `value` has the type that is declared for `key`, if one is.
    pub fn check_type(&self, key: &ConfigKey, value: &Node) -> Result<()> {
        Diagnostic::fail_on(self.declarations.iter().filter(|declared| declared.key == *key).filter_map(|declared| {
            let kind = declared.kind.as_ref().filter(|kind| kind.conform(value).is_none())?;
            Some(self.wrong_type(declared, kind))
        }))
    }

    fn wrong_type(&self, declared: &Declaration, kind: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(format!("`{}` must be {kind}", declared.key.short(&self.name)))
            .with_help(format!("its type is declared at {}", self.in_project_file(declared)))
    }

    fn not_set(&self, stack: &str, declared: &Declaration, settings: &Settings) -> Diagnostic {
        let key = declared.key.short(&self.name);
        let mut help = format!("run `{}`", self.set_command(stack, declared));
        let undeclared = settings.0.keys().filter(|set| self.declarations.iter().all(|other| other.key != **set));
        let undeclared: Vec<String> = undeclared.map(|set| set.short(&self.name)).collect();
        if let Some(similar) = nearest(&key, undeclared.iter().map(String::as_str)) {
            help = format!("the stack sets `{similar}`; correct that, or {help}");
        }
        let mut error = Diagnostic::error(format!("stack `{stack}` has no value for `{key}`")).with_help(help);
        error.detail.clone_from(&declared.description);
        error.at(declared.position.clone())
    }

    /// Points at the declaration, since the line that sets the value would show it.
    fn not_encrypted(&self, stack: &str, declared: &Declaration, setting: &Setting) -> Diagnostic {
        let (key, file) = (declared.key.short(&self.name), setting.position.file.file_name().unwrap_or_default());
        Diagnostic::error(format!(
            "`{key}` is a secret, but {}:{} holds it in plain text",
            file.display(),
            setting.position.line
        ))
        .with_help(format!("run `{}`", self.set_command(stack, declared)))
        .at(declared.position.clone())
    }

    fn set_command(&self, stack: &str, declared: &Declaration) -> String {
        let key = declared.key.short(&self.name);
        let arguments = if declared.secret { format!("--secret {key}") } else { format!("{key} VALUE") };
        format!("purlin config set --stack {stack} {arguments}")
    }

    fn in_project_file(&self, declared: &Declaration) -> String {
        format!("{}:{}", self.path().file_name().unwrap_or_default().display(), declared.position.line)
    }
}
