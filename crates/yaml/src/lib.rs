//! Evaluates programs in Pulumi's YAML language, with no language host.
//!
//! A program is first compiled to a graph of items, which finds every mistake that does not depend on a resource's
//! outputs. The items then run as soon as those they refer to are done.

mod access;
mod compile;
mod evaluate;
mod functions;
mod interpolation;
mod options;
mod plan;
mod run;
mod schema;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Program, PropertyPath, Registrar, Result, RunInfo, Segment, SourcePosition};
use purlin_project::{Document, Project, find_document};
use tokio_util::sync::CancellationToken;

pub use crate::schema::{Member, Role, Schemas};

/// A project's YAML program.
pub struct YamlProgram {
    project: Project,
    document: Arc<Document>,
    directory: PathBuf,
    schemas: Option<Arc<dyn Schemas>>,
}

impl YamlProgram {
    /// Reads the file that `main` names, or else `Main.yaml` in the program's folder, or else the project file itself.
    pub fn load(project: &Project) -> Result<Self> {
        if let Some(option) = project.runtime.options.keys().next() {
            return Err(Diagnostic::error(format!("the YAML runtime's `{option}` option is not supported"))
                .with_help("remove it; a program that another tool generates can be saved as Main.yaml"));
        }
        let main = project.main.as_ref().map_or_else(|| project.root().to_owned(), |main| project.root().join(main));
        let file = if main.is_file() { Some(main.clone()) } else { find_document(&main, "Main")? };
        let document = match file {
            Some(file) => Arc::new(Document::read(file)?),
            None if main == project.root() => project.document().clone(),
            None => Arc::new(Document::read(find_document(&main, "Pulumi")?.unwrap_or(main.join("Main.yaml")))?),
        };
        let directory = document.path().parent().unwrap_or(project.root()).components().collect();
        Ok(Self { project: project.clone(), document, directory, schemas: None })
    }

    /// Looks types up in `schemas`, where it would otherwise go by the packages' naming conventions.
    #[must_use]
    pub fn with_schemas(self, schemas: Arc<dyn Schemas>) -> Self {
        Self { schemas: Some(schemas), ..self }
    }

    /// The folder that the program's relative paths start from.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Where the resource that is declared at `resource` sets `property`, or as much of that path as it spells out.
    pub fn locate(&self, resource: &SourcePosition, property: &PropertyPath) -> Option<SourcePosition> {
        let mut resources = self.document.root().get("resources")?.entries()?.iter();
        let declared = resources
            .find(|entry| entry.position.line == resource.line && self.document.locate(entry.position) == *resource)?;
        let (mut node, mut found) = (declared.value.get("properties")?, None);
        for step in property.segments() {
            let child = match step {
                Segment::Key(key) => node.entry(key).map(|entry| (&entry.value, entry.position)),
                Segment::Index(index) => {
                    node.items().and_then(|items| items.get(*index)).map(|item| (item, item.position))
                }
                Segment::Wildcard => None,
            };
            let Some((child, position)) = child else { break };
            (node, found) = (child, Some(position));
        }
        found.map(|position| self.document.locate(position))
    }

    /// Reports the mistakes that can be found without running anything.
    pub async fn check(&self, run: &RunInfo) -> Result<()> {
        compile::compile(self, run).await.map(drop)
    }
}

#[async_trait]
impl Program for YamlProgram {
    async fn run(&self, registrar: Arc<dyn Registrar>, stop: CancellationToken) -> Result<()> {
        let work = async {
            let plan = compile::compile(self, registrar.info()).await?;
            run::run(self, plan, &*registrar).await
        };
        stop.run_until_cancelled(work).await.unwrap_or_else(|| Err(Diagnostic::already_reported()))
    }
}
