//! One kubeconfig, as a tree that can be edited without disturbing the rest of its file.

use std::path::Path;

use purlin_model::{Diagnostic, Result};
use purlin_project::Document;
use purlin_project::document::{Entry, Kind, Node};

/// One of a kubeconfig's three lists of named entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Clusters,
    Users,
    Contexts,
}

impl Section {
    /// Contexts come last, as they refer to the others.
    pub(super) const ALL: [Self; 3] = [Self::Clusters, Self::Users, Self::Contexts];
    pub(super) const REFERRED_TO: [Self; 2] = [Self::Clusters, Self::Users];

    fn key(self) -> &'static str {
        match self {
            Self::Clusters => "clusters",
            Self::Users => "users",
            Self::Contexts => "contexts",
        }
    }

    /// The key beside `name` in an entry, which is also how a context refers to one.
    pub(super) fn body_key(self) -> &'static str {
        match self {
            Self::Clusters => "cluster",
            Self::Users => "user",
            Self::Contexts => "context",
        }
    }
}

const CURRENT_CONTEXT: &str = "current-context";

#[derive(Debug)]
pub(super) struct Kubeconfig {
    document: Document,
    root: Node,
}

impl Kubeconfig {
    pub(super) fn new(document: Result<Document>) -> Result<Self> {
        let checked = document.and_then(|document| validate(&document).map(|()| document));
        checked.map(|document| Self { root: document.root().clone(), document }).map_err(without_source_lines)
    }

    pub(super) fn path(&self) -> &Path {
        self.document.path()
    }

    /// The entries of a section, by name. A list that is null or missing has none.
    pub(super) fn entries(&self, section: Section) -> impl Iterator<Item = (&str, &Node)> {
        let items = self.root.get(section.key()).and_then(Node::items).unwrap_or_default();
        items.iter().filter_map(|entry| Some((entry.get("name")?.text()?, entry)))
    }

    pub(super) fn find(&self, section: Section, name: &str) -> Option<&Node> {
        self.entries(section).find_map(|(found, entry)| (found == name).then_some(entry))
    }

    pub(super) fn current_context(&self) -> Option<&str> {
        self.root.get(CURRENT_CONTEXT)?.text().filter(|name| !name.is_empty())
    }

    /// The current context, or else the only one.
    pub(super) fn main_context(&self) -> Option<(&str, &Node)> {
        let contexts: Vec<_> = self.entries(Section::Contexts).collect();
        let is_main = |(name, _): &&(&str, &Node)| contexts.len() == 1 || Some(*name) == self.current_context();
        contexts.iter().find(is_main).copied()
    }

    pub(super) fn set_current_context(&mut self, name: &str) {
        *field(&mut self.root, CURRENT_CONTEXT) = Node::string(name);
    }

    /// Adds an entry under `name`, or puts it in the place of the one that has that name.
    pub(super) fn put(&mut self, section: Section, name: &str, mut entry: Node) {
        if self.root.is_null() {
            self.root = Node::from_json(&serde_json::json!({ "apiVersion": "v1", "kind": "Config" }));
        }
        *field(&mut entry, "name") = Node::string(name);
        let list = field(&mut self.root, section.key());
        let mut items = list.items().unwrap_or_default().to_vec();
        match items.iter_mut().find(|item| item.get("name").and_then(Node::text) == Some(name)) {
            Some(old) => *old = entry,
            None => items.push(entry),
        }
        list.kind = Kind::List(items);
    }

    /// Drops everything but the current context, its cluster and its user, and calls each of them `name`.
    pub(super) fn keep_current_as(&mut self, name: &str) -> Result<()> {
        let mut context = self.main_context().map(|(_, context)| context.clone()).ok_or_else(|| {
            Diagnostic::error("`--name` renames the current context, and the kubeconfig to merge has none")
        })?;
        let mut kept = Vec::new();
        for section in Section::REFERRED_TO {
            if let Some(entry) = reference(&context, section).and_then(|old| self.find(section, old)) {
                kept.push((section, entry.clone()));
                set_reference(&mut context, section, name);
            }
        }
        kept.push((Section::Contexts, context));
        self.root = Kind::Null.into();
        kept.into_iter().for_each(|(section, entry)| self.put(section, name, entry));
        Ok(())
    }

    /// Makes relative paths start at `folder`, so that they mean the same in another file.
    pub(super) fn anchor(&mut self, folder: &Path) {
        const PATHS: [(Section, &[&str]); 5] = [
            (Section::Clusters, &["certificate-authority"]),
            (Section::Users, &["client-certificate"]),
            (Section::Users, &["client-key"]),
            (Section::Users, &["tokenFile"]),
            (Section::Users, &["exec", "command"]),
        ];
        for (section, keys) in PATHS {
            let keys = || std::iter::once(section.body_key()).chain(keys.iter().copied());
            let anchored = |(name, entry): (&str, &Node)| {
                let path = keys().try_fold(entry, Node::get)?.text()?;
                let is_found_on_path = keys().any(|key| key == "exec") && !path.contains('/');
                let mut entry = (!path.is_empty() && !is_found_on_path).then(|| entry.clone())?;
                *keys().fold(&mut entry, field) = Node::string(folder.join(path).to_string_lossy());
                Some((name.to_owned(), entry))
            };
            let entries: Vec<_> = self.entries(section).filter_map(anchored).collect();
            entries.into_iter().for_each(|(name, entry)| self.put(section, &name, entry));
        }
    }

    /// What can be merged, but will not work.
    pub(super) fn warnings(&self) -> Vec<Diagnostic> {
        let outdated = |(name, entry): (&str, &Node)| {
            let version = ["user", "exec", "apiVersion"].into_iter().try_fold(entry, Node::get)?.text()?;
            version.ends_with("/v1alpha1").then(|| {
                Diagnostic::warning(format!("the user `{name}` has the exec API version `{version}`"))
                    .with_help("kubectl and helm refuse it; change it to `client.authentication.k8s.io/v1beta1`")
            })
        };
        self.entries(Section::Users).filter_map(outdated).collect()
    }

    /// The file with the changes made, if there are any.
    pub(super) fn edited(&self) -> Result<Option<Document>> {
        (self.root != *self.document.root()).then(|| self.document.edited(&self.root)).transpose()
    }
}

/// The name of the cluster or user that a context entry refers to.
pub(super) fn reference(context: &Node, section: Section) -> Option<&str> {
    context.get("context")?.get(section.body_key())?.text()
}

pub(super) fn set_reference(context: &mut Node, section: Section, name: &str) {
    *field(field(context, "context"), section.body_key()) = Node::string(name);
}

/// The value under `key`, which is added if need be.
fn field<'a>(map: &'a mut Node, key: &str) -> &'a mut Node {
    if map.entries().is_none() {
        *map = Node::map([]);
    }
    let Kind::Map(entries) = &mut map.kind else { unreachable!("it has just been made a map") };
    let place = entries.iter().position(|entry| &*entry.key == key).unwrap_or_else(|| {
        entries.push(Entry::new(key, Kind::Null.into()));
        entries.len() - 1
    });
    &mut entries[place].value
}

fn validate(document: &Document) -> Result<()> {
    let root = document.root();
    document.entries(root, "a kubeconfig")?;
    document.text_at(root, CURRENT_CONTEXT)?;
    if let Some(kind) = root.get("kind").filter(|kind| !matches!(kind.text(), Some("Config" | ""))) {
        return Err(document.error(kind.position, "this is no kubeconfig, as its `kind` is not `Config`"));
    }
    for section in Section::ALL {
        let Some(list) = root.get(section.key()) else { continue };
        let mut names = Vec::new();
        for entry in document.items(list, &format!("`{}`", section.key()))?.iter().filter(|entry| !entry.is_null()) {
            let what = section.body_key();
            document.entries(entry, &format!("a {what} entry"))?;
            let name = document.text_at(entry, "name")?;
            let name = name.ok_or_else(|| document.error(entry.position, format!("this {what} has no `name`")))?;
            if names.contains(&name) {
                return Err(document.error(entry.position, format!("there are two {what}s named `{name}`")));
            }
            names.push(name);
        }
    }
    Ok(())
}

/// A diagnostic with a position is shown with its source line, which here may hold a credential.
fn without_source_lines(mut error: Diagnostic) -> Diagnostic {
    if let Some(position) = error.position.take() {
        error.message = format!("{position}: {}", error.message);
    }
    error
}
