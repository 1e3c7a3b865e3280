//! Reading kubeconfigs, as `kubectl` reads them.

mod choice;
mod selection;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{env, io};

use purlin_model::{Diagnostic, Result};
use serde_json::{Map, Value as Json};

pub(crate) use self::choice::{Choice, is_ambient, is_content};
pub(crate) use self::selection::Selection;
use crate::manifest;

/// The named lists of a kubeconfig.
const LISTS: [&str; 3] = ["clusters", "contexts", "users"];
const CURRENT_CONTEXT: &str = "current-context";

/// A kubeconfig, with every field that its text has. It holds credentials, so it cannot be printed.
#[derive(Clone, Default, PartialEq)]
pub struct Document {
    /// `clusters`, `contexts` and `users` are lists, in a document that was parsed.
    pub json: Map<String, Json>,
}

/// Why a config leads to no cluster.
#[derive(Clone, Debug)]
pub(crate) enum Unusable {
    /// A file, an entry or the cluster itself is not there. It may be later.
    Absent(Diagnostic),
    /// It will not work until someone corrects it.
    Invalid(Diagnostic),
}

impl Unusable {
    pub(crate) fn into_diagnostic(self) -> Diagnostic {
        let (Self::Absent(problem) | Self::Invalid(problem)) = self;
        problem
    }
}

impl Document {
    /// Reads YAML or JSON. A list that is null or missing is empty. `origin` names the text in errors.
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let invalid = |problem: &str| Diagnostic::error(format!("{origin} is not a kubeconfig: {problem}"));
        let mut json = match manifest::documents(text, origin)?.into_iter().next() {
            Some(Json::Object(json)) => json,
            None | Some(Json::Null) => Map::new(),
            Some(_) => return Err(invalid("it is not a mapping")),
        };
        for list in LISTS {
            match json.entry(list).or_insert(Json::Null) {
                absent @ Json::Null => *absent = Json::Array(Vec::new()),
                Json::Array(entries) if entries.iter().all(Json::is_object) => {}
                _ => return Err(invalid(&format!("`{list}` is not a list of entries"))),
            }
        }
        Ok(Self { json })
    }

    /// The file as it is written, or `None` if there is none.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        match fs_err::read_to_string(path) {
            Ok(text) => Self::parse(&text, &path.display().to_string()).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Diagnostic::error("cannot read the kubeconfig").caused_by(&error)),
        }
    }

    fn entries(&self, list: &str) -> impl Iterator<Item = &Json> {
        self.json.get(list).and_then(Json::as_array).into_iter().flatten()
    }

    fn entry(&self, list: &str, name: &str) -> Option<&Json> {
        self.entries(list).find(|entry| entry["name"] == name)
    }

    fn current_context(&self) -> Option<&str> {
        self.json.get(CURRENT_CONTEXT)?.as_str().filter(|name| !name.is_empty())
    }

    /// Adds a later file of a list. Whatever is named first wins.
    fn followed_by(mut self, later: Self) -> Self {
        if let (None, Some(name)) = (self.current_context(), later.current_context()) {
            self.json.insert(CURRENT_CONTEXT.to_owned(), name.into());
        }
        for list in LISTS {
            let entries = self.entries(list).chain(later.entries(list)).cloned().collect();
            self.json.insert(list.to_owned(), entries);
        }
        self
    }

    /// Makes the relative paths in the document start at `folder`. A bare command is looked up on PATH, and stays.
    fn anchored(mut self, folder: &Path) -> Self {
        const COMMAND: &str = "/user/exec/command";
        const PATHS: [&str; 5] = [
            "/cluster/certificate-authority",
            "/user/client-certificate",
            "/user/client-key",
            "/user/tokenFile",
            COMMAND,
        ];
        for entry in self.json.values_mut().filter_map(Json::as_array_mut).flatten() {
            for pointer in PATHS {
                if let Some(Json::String(path)) = entry.pointer_mut(pointer)
                    && !path.is_empty()
                    && (pointer != COMMAND || path.contains('/'))
                {
                    *path = folder.join(&*path).display().to_string();
                }
            }
        }
        self
    }
}

/// The files that `kubectl` would read: those that `KUBECONFIG` lists, or else `~/.kube/config`.
pub fn ambient_paths() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    }
}
