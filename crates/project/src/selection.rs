//! Which stack is selected in a project's folder, in the file where Pulumi keeps that.

use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Result};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Map, Value as Json};

use crate::{Project, write_atomically};

/// Older Pulumi versions read `stack` alone; newer ones prefer `stacks`, which is by backend URL.
const ANY_BACKEND: &str = "stack";
const BY_BACKEND: &str = "stacks";

/// The selected stack of one copy of a project.
#[derive(Clone, Debug)]
pub struct Selection {
    path: PathBuf,
}

impl Selection {
    /// `home` is `PULUMI_HOME`.
    pub fn of(project: &Project, home: &Path) -> Self {
        let hash = hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, project.path().as_os_str().as_encoded_bytes()));
        Self { path: home.join("workspaces").join(format!("{}-{hash}-workspace.json", project.name)) }
    }

    /// The name as it was stored, which may be `organization/project/stack`. A damaged file selects nothing.
    pub fn get(&self, backend_url: &str) -> Option<String> {
        let settings = self.read();
        let name = settings.get(BY_BACKEND).and_then(|stacks| stacks.get(backend_url)).or(settings.get(ANY_BACKEND));
        name?.as_str().filter(|name| !name.is_empty()).map(str::to_owned)
    }

    /// Selects a stack, or none.
    pub fn set(&self, backend_url: &str, stack: Option<&str>) -> Result<()> {
        let mut settings = self.read();
        let mut stacks = settings.get(BY_BACKEND).and_then(Json::as_object).cloned().unwrap_or_default();
        for (map, key) in [(&mut stacks, backend_url), (&mut settings, ANY_BACKEND)] {
            match stack {
                Some(stack) => map.insert(key.to_owned(), stack.into()),
                None => map.shift_remove(key),
            };
        }
        settings.insert(BY_BACKEND.to_owned(), stacks.into());
        let text = serde_json::to_vec_pretty(&settings).map_err(|error| Diagnostic::error(error.to_string()))?;
        write_atomically(&self.path, &text)
    }

    fn read(&self) -> Map<String, Json> {
        fs_err::read(&self.path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }
}
