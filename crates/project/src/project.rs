//! The project file, `Pulumi.yaml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use purlin_model::{Diagnostic, Result, Severity, nearest};
use serde_json::{Map, Value as Json};

use crate::document::{Document, Node};
use crate::files::folder_of;
use crate::{Declaration, StackFile, find_document};

const STEM: &str = "Pulumi";
const KEYS: [&str; 23] = [
    "name",
    "runtime",
    "main",
    "description",
    "author",
    "website",
    "license",
    "config",
    "stackConfigDir",
    "template",
    "backend",
    "options",
    "packages",
    "plugins",
    "requiredPulumiVersion",
    "configuration",
    "variables",
    "resources",
    "outputs",
    "pulumi",
    "components",
    "namespace",
    "version",
];

/// A project. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Project {
    pub name: String,
    pub runtime: Runtime,
    /// The program's file or folder, relative to [`Self::root`].
    pub main: Option<String>,
    pub backend_url: Option<String>,
    /// `options.refresh` is `always`.
    pub always_refresh: bool,
    /// The range of Pulumi versions that the project asks for.
    pub required_version: Option<String>,
    pub declarations: Vec<Declaration>,
    /// Keys that look like misspellings. Other tools keep keys of their own in this file, so these are no errors.
    pub warnings: Vec<Diagnostic>,
    stack_folder: PathBuf,
    document: Arc<Document>,
}

/// The language of a project's program.
#[derive(Clone, Debug, PartialEq)]
pub struct Runtime {
    pub name: String,
    pub options: Map<String, Json>,
}

impl Project {
    /// The project in `folder` or the nearest folder above it.
    pub fn find(folder: &Path) -> Result<Self> {
        Self::search(folder)?.ok_or_else(|| {
            Diagnostic::error(format!("no Pulumi.yaml in {} or any folder above it", folder.display()))
                .with_help("go to a project's folder, name one with `-C`, or start one with `purlin new`")
        })
    }

    /// As [`Self::find`], where having no project is no error.
    pub fn search(folder: &Path) -> Result<Option<Self>> {
        let folder = fs_err::canonicalize(folder).map_err(|error| Diagnostic::error(error.to_string()))?;
        folder.ancestors().find_map(|folder| Self::in_folder(folder).transpose()).transpose()
    }

    /// The project in exactly this folder.
    pub fn in_folder(folder: &Path) -> Result<Option<Self>> {
        find_document(folder, STEM)?.map(|path| Self::from_document(Document::read(path)?)).transpose()
    }

    pub fn from_document(document: Document) -> Result<Self> {
        let root = document.root();
        document.entries(root, "a project file")?;
        refuse_unsupported(&document)?;
        let text = |key| document.text_at(root, key).map(|text| text.map(str::to_owned));
        text("description")?;
        let name = read_name(&document)?;
        let (stack_folder, declarations) = read_config(&document, &name)?;
        let nested = |key: &str, inner: &str| {
            let Some(section) = root.get(key) else { return Ok(None) };
            document.expect_keys(section, &format!("`{key}`"), &[inner])?;
            document.text_at(section, inner).map(|text| text.map(|text| (text.to_owned(), section.position)))
        };
        let always_refresh = match nested("options", "refresh")? {
            Some((refresh, at)) if refresh != "always" => {
                return Err(document.error(at, "`refresh` can only be `always`"));
            }
            refresh => refresh.is_some(),
        };
        let program_version = nested("pulumi", "requiredVersion")?.map(|(range, _)| range);
        Ok(Self {
            runtime: read_runtime(&document)?,
            main: text("main")?.filter(|main| !main.is_empty()),
            backend_url: nested("backend", "url")?.map(|(url, _)| url),
            required_version: text("requiredPulumiVersion")?.or(program_version),
            warnings: misspellings(&document),
            stack_folder: folder_of(document.path()).join(stack_folder).components().collect(),
            document: Arc::new(document),
            name,
            always_refresh,
            declarations,
        })
    }

    /// The project file.
    pub fn path(&self) -> &Path {
        self.document.path()
    }

    /// The folder of the project file.
    pub fn root(&self) -> &Path {
        folder_of(self.path())
    }

    /// The project file's content, which may hold a YAML program.
    pub fn document(&self) -> &Arc<Document> {
        &self.document
    }

    /// Where a stack's config is, or would be. `stack` is the bare name.
    pub fn stack_path(&self, stack: &str) -> Result<PathBuf> {
        let stem = format!("{STEM}.{}", stack.replace('/', "-"));
        let extension = self.path().extension().unwrap_or_default().to_string_lossy();
        Ok(find_document(&self.stack_folder, &stem)?
            .unwrap_or_else(|| self.stack_folder.join(format!("{stem}.{extension}"))))
    }

    /// A stack's config file, which is empty if it does not exist.
    pub fn stack_file(&self, stack: &str) -> Result<StackFile> {
        StackFile::read(self.stack_path(stack)?, &self.name)
    }

    /// Whether `name` may name a project.
    pub fn check_name(name: &str) -> Result<()> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
        if name.chars().all(allowed) && name.len() <= 100 && !name.chars().all(|c| c == '.') {
            return Ok(());
        }
        Err(Diagnostic::error(format!("`{name}` cannot name a project"))
            .with_help("use up to 100 ASCII letters, digits, hyphens, underscores and full stops"))
    }
}

fn required<'a>(document: &'a Document, key: &str, example: &str) -> Result<&'a Node> {
    let root = document.root();
    root.get(key).ok_or_else(|| {
        let entries = root.entries().unwrap_or_default();
        let others = entries.iter().map(|entry| &*entry.key).filter(|other| !KEYS.contains(other));
        match nearest(key, others).and_then(|similar| root.entry(similar)) {
            Some(entry) => document.unknown_key(entry, "a project file", &[key]),
            None => document
                .error(root.position, format!("the project has no `{key}`"))
                .with_help(format!("add a line such as `{key}: {example}`")),
        }
    })
}

fn read_name(document: &Document) -> Result<String> {
    let node = required(document, "name", "my-project")?;
    let name = document.text(node, "`name`")?;
    Project::check_name(name).map_err(|error| error.at(document.locate(node.position)))?;
    Ok(name.to_owned())
}

fn read_runtime(document: &Document) -> Result<Runtime> {
    let node = required(document, "runtime", "python")?;
    if let Some(name) = node.text() {
        return Ok(Runtime { name: name.to_owned(), options: Map::new() });
    }
    document.expect_keys(node, "`runtime`", &["name", "options"])?;
    let name =
        document.text_at(node, "name")?.ok_or_else(|| document.error(node.position, "`runtime` has no `name`"))?;
    let options = node.get("options").map(|options| document.entries(options, "`options`")).transpose()?;
    let options = options.unwrap_or_default().iter().map(|option| (option.key.to_string(), option.value.to_json()));
    Ok(Runtime { name: name.to_owned(), options: options.collect() })
}

/// The folder of the stack files, and the declarations. A `config` that is a string is the older way to name the folder.
fn read_config<'a>(document: &'a Document, project: &str) -> Result<(&'a str, Vec<Declaration>)> {
    let root = document.root();
    let folder = document.text_at(root, "stackConfigDir")?;
    let Some(config) = root.get("config") else { return Ok((folder.unwrap_or_default(), Vec::new())) };
    match (config.text(), folder) {
        (Some(text), _) if text.contains(':') => Err(document.mismatch(config, "`config`", "a map")),
        (Some(_), Some(_)) => Err(document
            .error(config.position, "`config` and `stackConfigDir` both name a folder")
            .with_help("keep `stackConfigDir`")),
        (Some(folder), None) => Ok((folder, Vec::new())),
        (None, folder) => Ok((folder.unwrap_or_default(), Declaration::read_all(document, config, project)?)),
    }
}

fn refuse_unsupported(document: &Document) -> Result<()> {
    let plugins = document.root().get("plugins").and_then(Node::entries).unwrap_or_default();
    let used = plugins
        .iter()
        .filter(|kind| &*kind.key != "providers" && kind.value.items().is_some_and(|items| !items.is_empty()));
    Diagnostic::fail_on(used.map(|kind| {
        document
            .error(kind.position, format!("`plugins.{}` is not supported", kind.key))
            .with_help("remove it; a language plugin is found on PATH, and policy packs are not run")
    }))
}

fn misspellings(document: &Document) -> Vec<Diagnostic> {
    let entries = document.root().entries().unwrap_or_default().iter();
    let misspelt = entries.filter(|entry| !KEYS.contains(&&*entry.key) && nearest(&entry.key, KEYS).is_some());
    let mut warnings: Vec<_> = misspelt.map(|entry| document.unknown_key(entry, "a project file", &KEYS)).collect();
    warnings.iter_mut().for_each(|warning| warning.severity = Severity::Warning);
    warnings
}
