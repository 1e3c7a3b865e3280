//! From a document to a [`Plan`], or to all the mistakes that show without running it.

mod constants;
mod cycles;
mod expressions;
mod resources;
mod types;

use std::collections::HashMap;
use std::sync::Arc;

use purlin_model::{Diagnostic, Result, RunInfo, Value};
use purlin_project::Document;
use purlin_project::document::{Entry, Node, Position};

use self::types::Types;
use crate::YamlProgram;
use crate::plan::{Expr, Item, ItemId, Plan, Work};

/// Compiling stops here, as a generated program may repeat one mistake thousands of times.
const MOST_PROBLEMS: usize = 20;
const SECTIONS: [&str; 3] = ["variables", "resources", "outputs"];

struct Compiler<'a> {
    program: &'a YamlProgram,
    document: &'a Document,
    constants: HashMap<String, Arc<Value>>,
    names: HashMap<&'a str, ItemId>,
    items: Vec<Item<'a>>,
    /// The items that the one being compiled refers to.
    needs: Vec<ItemId>,
    types: Types<'a>,
    /// By package.
    default_providers: HashMap<String, ItemId>,
    /// The `options` of each provider, whose version is that of its resources.
    provider_options: HashMap<ItemId, &'a Node>,
}

pub(crate) async fn compile<'a>(program: &'a YamlProgram, run: &RunInfo) -> Result<Plan<'a>> {
    let document = &*program.document;
    check_sections(program)?;
    let [variables, resources, outputs] = SECTIONS.map(|name| {
        document.root().get(name).map_or(Ok(&[][..]), |section| document.entries(section, &format!("`{name}`")))
    });
    let (variables, resources, outputs) = (variables?, resources?, outputs?);
    let mut compiler = Compiler {
        program,
        document,
        constants: constants::constants(program, run)?,
        names: HashMap::with_capacity(variables.len() + resources.len()),
        items: Vec::with_capacity(variables.len() + resources.len() + outputs.len()),
        needs: Vec::new(),
        types: Types::new(program)?,
        default_providers: HashMap::new(),
        provider_options: HashMap::new(),
    };
    let entries = || variables.iter().chain(resources).chain(outputs).enumerate();
    let (first_resource, first_output) = (variables.len(), variables.len() + resources.len());
    let mut problems = Vec::new();
    for (id, entry) in entries() {
        compiler.add(&entry.key, entry.position, Work::Value(Expr::Literal(Value::Null)));
        if id < first_output {
            problems.extend(compiler.declare(id, entry).err());
        }
        if (first_resource..first_output).contains(&id) {
            problems.extend(compiler.declare_provider(id, entry).err());
        }
    }
    for (id, entry) in entries() {
        let work = if (first_resource..first_output).contains(&id) {
            compiler.resource(entry)
        } else {
            compiler.expression(&entry.value).map(Work::Value)
        };
        compiler.items[id].needs = compiler.take_needs();
        match work {
            Ok(work) => compiler.items[id].work = work,
            Err(problem) if problems.len() < MOST_PROBLEMS => problems.push(problem),
            Err(_) => break,
        }
    }
    problems.extend(cycles::check(&compiler.items, document).err());
    Diagnostic::fail_on(problems.into_iter().take(MOST_PROBLEMS))?;
    let types = compiler.types.resolve(&compiler.items).await?;
    let outputs = outputs.iter().zip(first_output..).map(|(entry, id)| (&*entry.key, id)).collect();
    Ok(Plan { items: compiler.items, types, outputs })
}

fn check_sections(program: &YamlProgram) -> Result<()> {
    let (document, project) = (&program.document, program.project.document());
    if let Some(components) = document.root().entry("components") {
        return Err(document
            .error(components.position, "components written in YAML are not supported")
            .with_help("declare their resources in the program itself"));
    }
    // A misspelt `resources` would otherwise delete everything.
    let is_section = |key: &str| SECTIONS.contains(&key);
    let entries = document.entries(document.root(), "a program")?.iter();
    let misspelt =
        entries.filter(|entry| !is_section(&entry.key) && purlin_model::nearest(&entry.key, SECTIONS).is_some());
    Diagnostic::fail_on(misspelt.map(|entry| document.unknown_key(entry, "a program", &SECTIONS)))?;
    if document.path() == project.path() {
        return Ok(());
    }
    if let Some(section) = document.root().entry("pulumi") {
        return Err(document.error(section.position, "the `pulumi` section belongs in the project file"));
    }
    match project.root().entries().unwrap_or_default().iter().find(|entry| is_section(&entry.key)) {
        Some(entry) => Err(project
            .error(entry.position, format!("`{}` here is not part of the program", entry.key))
            .with_help(format!("move it to {}", document.path().display()))),
        None => Ok(()),
    }
}

impl<'a> Compiler<'a> {
    fn add(&mut self, name: &'a str, position: Position, work: Work<'a>) -> ItemId {
        let needs = self.take_needs();
        self.items.push(Item { name, position, needs, work });
        self.items.len() - 1
    }

    fn take_needs(&mut self) -> Vec<ItemId> {
        self.needs.sort_unstable();
        self.needs.dedup();
        self.needs.drain(..).collect()
    }

    /// Gives a variable or a resource its name, which hides any setting that the program does not declare.
    fn declare(&mut self, id: ItemId, entry: &'a Entry) -> Result<()> {
        let name = &*entry.key;
        let other = match self.names.insert(name, id) {
            Some(first) => format!("the variable on line {}", self.items[first].position.line),
            None if name == constants::BUILT_IN => "a built-in variable".into(),
            None if self.program.project.declarations.iter().any(|declared| declared.name == name) => {
                "a setting".into()
            }
            None => return Ok(()),
        };
        Err(self
            .document
            .error(entry.position, format!("`{name}` is already the name of {other}"))
            .with_help("settings, variables and resources share their names; a resource can keep its URN with `name:`"))
    }
}
