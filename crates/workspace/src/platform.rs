//! The platform file, `Purlin.yaml`.

use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Result, nearest};
use purlin_project::document::{Entry, Node};
use purlin_project::{Document, Project, Settings, find_document};

use crate::tools::Tool;
use crate::{Graph, Hook, ProjectId};

/// The projects that are deployed together.
#[derive(Debug)]
pub struct Platform {
    pub members: Vec<Member>,
    /// What `needs` says. Stack references add to it.
    pub graph: Graph,
}

/// One project of a platform.
#[derive(Debug)]
pub struct Member {
    pub project: Project,
    /// The platform's settings. The project's stack file overrides them, and they override its defaults.
    pub shared: Settings,
    pub hooks: Vec<Hook>,
    /// The tools that the platform file lists for it. Without a list, its source is searched for what it runs.
    pub(crate) tools: Option<Vec<Tool>>,
}

impl Platform {
    /// The platform in `folder` or the nearest folder above it.
    pub fn find(folder: &Path, variant: Option<&str>) -> Result<Self> {
        let path = search(folder)?.ok_or_else(|| {
            Diagnostic::error(format!("no Purlin.yaml in {} or any folder above it", folder.display()))
                .with_help("write one with a line `projects:`, and under it a line `- path: FOLDER` for each project")
        })?;
        Self::read(&Document::read(path)?, variant)
    }

    fn read(document: &Document, variant: Option<&str>) -> Result<Self> {
        let root = document.root();
        let known = ["config", "projects", "variants"];
        // Keys that start with `x-` are for anchors.
        let entries = document.entries(root, "a platform file")?.iter();
        let unknown = entries.filter(|entry| !known.contains(&&*entry.key) && !entry.key.starts_with("x-"));
        Diagnostic::fail_on(unknown.map(|entry| document.unknown_key(entry, "a platform file", &known)))?;
        let sections: Vec<&Node> =
            choose_variant(document, variant, "pass `--variant` with")?.into_iter().chain([root]).collect();

        let mut listed = Vec::new();
        for projects in sections.iter().filter_map(|section| section.get("projects")) {
            listed.extend(document.items(projects, "`projects`")?);
        }
        if listed.is_empty() {
            return Err(document.error(root.position, "the platform has no `projects`"));
        }
        let (mut members, mut problems) = (Vec::<Member>::new(), Vec::new());
        for node in &listed {
            match read_member(document, node, &sections) {
                Ok(member) if members.iter().any(|other| other.project.name == member.project.name) => {
                    problems.push(
                        document.error(node.position, format!("two projects are named `{}`", member.project.name)),
                    );
                }
                Ok(member) => members.push(member),
                Err(problem) if problems.contains(&problem) => {}
                Err(problem) => problems.push(problem),
            }
        }
        Diagnostic::fail_on(problems)?;
        let graph = Graph::new(members.iter().map(|member| member.project.name.clone()).collect());
        let mut platform = Self { members, graph };
        listed.iter().enumerate().try_for_each(|(id, node)| platform.add_needs(document, id, node))?;
        Ok(platform)
    }

    /// The project of this name.
    pub fn id_of(&self, name: &str) -> Option<ProjectId> {
        self.members.iter().position(|member| member.project.name == name)
    }

    fn add_needs(&mut self, document: &Document, id: ProjectId, node: &Node) -> Result<()> {
        for need in one_or_more(node.get("needs")) {
            let name = document.text(need, "an item of `needs`")?;
            let folder = folder_at(document, name);
            let in_folder = || self.members.iter().position(|member| Some(member.project.root()) == folder.as_deref());
            let needed = self.id_of(name).or_else(in_folder).ok_or_else(|| {
                let names: Vec<&str> = self.members.iter().map(|member| member.project.name.as_str()).collect();
                let help = nearest(name, names.iter().copied()).map_or_else(
                    || format!("it has `{}`", names.join("`, `")),
                    |name| format!("did you mean `{name}`?"),
                );
                document.error(need.position, format!("the platform has no project `{name}`")).with_help(help)
            })?;
            self.graph.add(id, needed).map_err(|error| error.at(document.locate(need.position)))?;
        }
        Ok(())
    }
}

/// The settings that a project gets from the platform that lists it, so that running it alone gives the same result.
/// The variant need be named only if it makes a difference. No other project is read.
pub fn shared_settings(project: &Project, variant: Option<&str>) -> Result<Settings> {
    let Some(path) = search(project.root())? else { return Ok(Settings::default()) };
    let document = Document::read(path)?;
    let lists = |section: &Node| {
        let mut paths =
            one_or_more(section.get("projects")).iter().filter_map(|node| node.get("path").unwrap_or(node).text());
        paths.any(|path| folder_at(&document, path).is_some_and(|folder| folder == project.root()))
    };
    let root = document.root();
    let variants =
        root.get("variants").and_then(Node::entries).unwrap_or_default().iter().map(|variant| &variant.value);
    let possible: Vec<&Node> = variants.filter(|variant| lists(root) || lists(variant)).collect();
    let chosen = match possible[..] {
        [] if !lists(root) => return Ok(Settings::default()),
        [only] => Some(only),
        _ if possible.iter().all(|variant| variant.get("config").is_none()) => None,
        _ => choose_variant(&document, variant, "set PURLIN_VARIANT to")?,
    };
    read_shared(&document, &chosen.into_iter().chain([root]).collect::<Vec<_>>(), project)
}

fn search(folder: &Path) -> Result<Option<PathBuf>> {
    folder.ancestors().find_map(|folder| find_document(folder, "Purlin").transpose()).transpose()
}

/// The folder that a path in the platform file leads to, if it exists.
fn folder_at(document: &Document, written: &str) -> Option<PathBuf> {
    fs_err::canonicalize(document.path().with_file_name(written.replace('\\', "/"))).ok()
}

/// `how` starts the sentence that says how to choose one.
fn choose_variant<'a>(document: &'a Document, name: Option<&str>, how: &str) -> Result<Option<&'a Node>> {
    let variants = document.root().get("variants").map_or(Ok(&[][..]), |node| document.entries(node, "`variants`"))?;
    variants
        .iter()
        .try_for_each(|variant| document.expect_keys(&variant.value, "a variant", &["config", "projects"]))?;
    let names: Vec<&str> = variants.iter().map(|variant| &*variant.key).collect();
    let help = match names.is_empty() {
        true => "it has no `variants`".to_owned(),
        false => format!("{how} one of `{}`", names.join("`, `")),
    };
    match (name, variants.iter().find(|variant| Some(&*variant.key) == name)) {
        (_, Some(Entry { value, .. })) => Ok(Some(value)),
        (Some(name), None) => Err(Diagnostic::error(format!("the platform has no variant `{name}`")).with_help(help)),
        (None, None) if variants.is_empty() => Ok(None),
        (None, None) => Err(Diagnostic::error("no variant of the platform was chosen").with_help(help)),
    }
}

fn read_member(document: &Document, node: &Node, sections: &[&Node]) -> Result<Member> {
    let path = match node.text() {
        Some(_) => node,
        None => {
            document.expect_keys(node, "a project", &["path", "needs", "onSuccess", "tools"])?;
            node.get("path").ok_or_else(|| document.error(node.position, "this project has no `path`"))?
        }
    };
    let written = document.text(path, "`path`")?;
    let project =
        folder_at(document, written).and_then(|folder| Project::in_folder(&folder).transpose()).transpose()?;
    let project =
        project.ok_or_else(|| document.error(path.position, format!("there is no Pulumi.yaml in `{written}`")))?;
    let shared = read_shared(document, sections, &project)?;
    let hook = |node: &Node| {
        let command = document.text(node, "a command").map_err(|error| error.with_help("put quotes around it"))?;
        Ok(Hook { command: command.to_owned(), position: document.locate(node.position) })
    };
    let tool = |node: &Node| Ok(Tool::listed(document.text(node, "a tool")?, document.locate(node.position)));
    let hooks = one_or_more(node.get("onSuccess")).iter().map(hook).collect::<Result<_>>()?;
    let tools = node.get("tools").map(|list| one_or_more(Some(list)).iter().map(tool).collect::<Result<_>>());
    Ok(Member { project, shared, hooks, tools: tools.transpose()? })
}

/// `sections` hold the shared config, the most specific first.
fn read_shared(document: &Document, sections: &[&Node], project: &Project) -> Result<Settings> {
    let mut shared = Settings::default();
    for section in sections {
        shared = shared.or(Settings::read(document, section.get("config"), &project.name)?);
    }
    if let Some(secret) = shared.0.values().find(|setting| setting.is_secret()) {
        return Err(Diagnostic::error("a secret cannot be shared, as each stack has a key of its own")
            .with_help("set it with `purlin all config set --secret`")
            .at(secret.position.clone()));
    }
    Ok(shared)
}

fn one_or_more(node: Option<&Node>) -> &[Node] {
    node.map_or(&[], |node| node.items().unwrap_or(std::slice::from_ref(node)))
}
