//! Stack names, and where each of a stack's files lies.

use std::fmt;

use jiff::Timestamp;
use purlin_model::Result;

use crate::{Compression, errors};

/// The only organization that self-managed state has.
pub const ORGANIZATION: &str = "organization";
pub(crate) const META: &str = ".pulumi/meta.yaml";
pub(crate) const STACKS: &str = ".pulumi/stacks";
const LONGEST_NAME: usize = 100;

/// How a backend arranges its stacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    /// A folder for each project.
    #[default]
    Projects,
    /// One folder, in which a stack's name is unique across projects.
    Legacy,
}

impl Layout {
    /// Reads `meta.yaml`.
    pub(crate) fn from_meta(text: &str) -> Result<Self, String> {
        let version = text.lines().find_map(|line| line.strip_prefix("version:"));
        match version.and_then(|rest| rest.split('#').next()).map(str::trim) {
            Some("0") => Ok(Self::Legacy),
            Some("1") => Ok(Self::Projects),
            Some(other) => Err(format!("it has version {other}, and purlin knows 0 and 1")),
            None => Err("it has no `version`".into()),
        }
    }

    /// The stack whose checkpoint has this key, if it is the key of one.
    pub(crate) fn stack_at(self, key: &str) -> Option<(StackId, Compression)> {
        let (path, compression) = Compression::split(key.strip_prefix(STACKS)?.strip_prefix('/')?)?;
        let stack = match (self, path.split_once('/')) {
            (Self::Projects, Some((project, name))) => StackId::new(Some(project), name),
            (Self::Legacy, None) => StackId::new(None, path),
            _ => return None,
        };
        Some((stack.ok()?, compression))
    }

    /// Reads `stack`, `organization/stack` or `organization/project/stack`.
    pub(crate) fn resolve(self, reference: &str, current_project: Option<&str>) -> Result<StackId> {
        let invalid = |reason: &str| errors::invalid_name(reference, reason);
        let (organization, project, name) = match reference.split('/').collect::<Vec<_>>()[..] {
            [name] => (ORGANIZATION, current_project, name),
            [organization, name] => (organization, current_project, name),
            [organization, project, name] => (organization, Some(project), name),
            _ => return Err(invalid("it has more parts than `organization/<project>/<stack>`")),
        };
        if organization != ORGANIZATION {
            return Err(invalid("in self-managed state, the organization name must be 'organization'"));
        }
        match (self, project) {
            (Self::Legacy, _) if project == current_project => StackId::new(None, name),
            (Self::Legacy, _) => {
                Err(invalid("this backend has Pulumi's legacy layout, where a stack is named with no project"))
            }
            (Self::Projects, Some(project)) => StackId::new(Some(project), name),
            (Self::Projects, None) => Err(errors::no_project(name)),
        }
    }
}

/// Names a stack within a backend. It prints as the fully qualified name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId {
    project: Option<String>,
    name: String,
}

impl StackId {
    fn new(project: Option<&str>, name: &str) -> Result<Self> {
        project.into_iter().chain([name]).try_for_each(check_name)?;
        Ok(Self { project: project.map(str::to_owned), name: name.to_owned() })
    }

    /// The stack's own name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its project. The legacy layout does not record one.
    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// The shortest name that means this stack from within `current_project`.
    pub fn relative_to(&self, current_project: Option<&str>) -> String {
        if self.project() == current_project { self.name.clone() } else { self.to_string() }
    }

    fn path(&self) -> String {
        self.project.as_ref().map_or_else(|| self.name.clone(), |project| format!("{project}/{}", self.name))
    }

    /// The folder that holds the checkpoint.
    pub(crate) fn folder(&self) -> String {
        self.project.as_ref().map_or_else(|| STACKS.to_owned(), |project| format!("{STACKS}/{project}"))
    }

    pub(crate) fn checkpoint_key(&self, compression: Compression) -> String {
        format!("{STACKS}/{}.json{}", self.path(), compression.suffix())
    }

    pub(crate) fn tags_key(&self) -> String {
        format!("{STACKS}/{}.pulumi-tags", self.path())
    }

    pub(crate) fn history_folder(&self) -> String {
        format!(".pulumi/history/{}", self.path())
    }

    /// Like the history's other files, it is named for the stack up to its last hyphen.
    pub(crate) fn memo_key(&self) -> String {
        format!("{}/{}-purlin.json", self.history_folder(), self.name)
    }

    pub(crate) fn backup_folder(&self) -> String {
        format!(".pulumi/backups/{}", self.path())
    }

    pub(crate) fn backup_key(&self, time: Timestamp, compression: Compression) -> String {
        format!("{}/{}.{}.json{}", self.backup_folder(), self.name, time.as_nanosecond(), compression.suffix())
    }

    pub(crate) fn lock_folder(&self) -> String {
        format!(".pulumi/locks/{self}")
    }

    pub(crate) fn journal_folder(&self) -> String {
        format!(".pulumi/purlin/journals/{}", self.path())
    }

    /// Where journals that could not be replayed are kept.
    pub(crate) fn set_aside_folder(&self) -> String {
        format!(".pulumi/purlin/set-aside/{}", self.path())
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.project {
            Some(project) => write!(f, "{ORGANIZATION}/{project}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

fn check_name(name: &str) -> Result<()> {
    let reason = if name.is_empty() {
        "a name cannot be empty".to_owned()
    } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        "a name may only contain letters, digits, hyphens, underscores and periods".to_owned()
    } else if name.len() > LONGEST_NAME {
        format!("a name cannot exceed {LONGEST_NAME} characters")
    } else if name == "." || name == ".." {
        "that is the name of a folder".to_owned()
    } else {
        return Ok(());
    };
    Err(errors::invalid_name(name, &reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_as_in_pulumi() {
        for reference in ["dev", "organization/dev", "organization/shop/dev"] {
            let stack = Layout::Projects.resolve(reference, Some("shop")).unwrap();
            assert_eq!(stack.to_string(), "organization/shop/dev");
            assert_eq!(stack.checkpoint_key(Compression::Gzip), ".pulumi/stacks/shop/dev.json.gz");
            assert_eq!(stack.lock_folder(), ".pulumi/locks/organization/shop/dev");
        }
        let legacy = Layout::Legacy.resolve("dev", Some("shop")).unwrap();
        assert_eq!(legacy.checkpoint_key(Compression::None), ".pulumi/stacks/dev.json");
        assert_eq!(legacy.lock_folder(), ".pulumi/locks/dev");
        assert!(Layout::Legacy.resolve("organization/other/dev", Some("shop")).is_err());
    }

    #[test]
    fn no_name_leaves_its_folder() {
        for reference in ["", "..", "organization/../dev", "acme/dev", "a/b/c/d", "d v", "dév", &"x".repeat(101)] {
            assert!(Layout::Projects.resolve(reference, Some("shop")).is_err(), "{reference}");
        }
    }

    #[test]
    fn only_checkpoints_are_stacks() {
        let name = |key| Layout::Projects.stack_at(key).map(|(stack, _)| stack.to_string());
        assert_eq!(name(".pulumi/stacks/shop/v1.2.json.zst").as_deref(), Some("organization/shop/v1.2"));
        for key in ["shop/dev.json.bak", "shop/dev.pulumi-tags", "dev.json", "a/b/dev.json"] {
            assert_eq!(Layout::Projects.stack_at(&format!("{STACKS}/{key}")), None, "{key}");
        }
    }
}
