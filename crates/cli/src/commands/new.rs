//! `purlin new`.

mod rust;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, nearest};
use purlin_project::document::Node;
use purlin_project::{Document, Project, find_document, write_atomically};

use super::config::set::{self, Assignment, Secrecy};
use super::config::{PathArg, Target};
use crate::context::Context;
use crate::failure::Result;
use crate::stack::{NewStack, Workspace};
use crate::ui::{self, Table};

const PROJECT_FILE: &str = "Pulumi.yaml";

/// A new project's files.
struct Template {
    name: &'static str,
    files: &'static [(&'static str, &'static str)],
    /// The lines of its `.gitignore`.
    ignored: &'static str,
}

macro_rules! template {
    ($name:literal, [$($file:literal),*], $ignored:literal) => {
        Template {
            name: $name,
            files: &[$(($file, include_str!(concat!("../../templates/", $name, "/", $file)))),*],
            ignored: $ignored,
        }
    };
}

const TEMPLATES: &[Template] = &[
    template!("python", ["Pulumi.yaml", "__main__.py", "requirements.txt"], "venv/\n__pycache__/\n"),
    template!("typescript", ["Pulumi.yaml", "index.ts", "package.json", "tsconfig.json"], "node_modules/\n"),
    template!("rust", ["Pulumi.yaml", "src/main.rs"], "target/\n"),
    template!("yaml", ["Pulumi.yaml"], ""),
];

/// Create a project from a template
#[derive(clap::Args)]
pub struct Args {
    /// The language; `--list-templates` shows them
    template: Option<String>,
    /// The project's name, if not that of its folder
    #[arg(short, long)]
    name: Option<String>,
    /// What the project is for
    #[arg(short, long)]
    description: Option<String>,
    /// The folder to create it in, if not this one
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Overwrite files that are in the way
    #[arg(short, long)]
    force: bool,
    /// Ask nothing, and take the defaults
    #[arg(short, long)]
    yes: bool,
    /// List the templates
    #[arg(short, long)]
    list_templates: bool,
    /// Also make and select a stack of this name
    #[arg(short, long, value_name = "NAME")]
    stack: Option<String>,
    /// Set a value in that stack's config
    #[arg(short, long, value_name = "KEY=VALUE", requires = "stack")]
    config: Vec<String>,
    /// Read each --config key as a path into a map or a list
    #[arg(long)]
    config_path: bool,
    /// How that stack's secrets are encrypted
    #[arg(long, value_name = "PROVIDER", requires = "stack")]
    secrets_provider: Option<String>,
    /// For Rust: take the SDK from this git URL or folder of purlin's source, and do not copy it in
    #[arg(long, value_name = "SOURCE")]
    sdk: Option<String>,
    /// Write the files only, even if --stack is given
    #[arg(short, long)]
    generate_only: bool,
    /// Accepted for Pulumi's sake: the templates are built in
    #[arg(short, long, hide = true)]
    offline: bool,
}

pub async fn run(args: Args, context: &Context) -> Result {
    if args.list_templates {
        return list();
    }
    let may_ask = ui::is_interactive() && !args.yes;
    let template = choose(args.template.as_deref(), may_ask)?;
    let folder = args.dir.as_ref().map_or(context.cwd.clone(), |dir| context.cwd.join(dir));
    let name = match &args.name {
        Some(name) => name.clone(),
        None if may_ask => ui::prompt::line("Name of the project", Some(&name_from(&folder)))?,
        None => name_from(&folder),
    };
    Project::check_name(&name)?;
    let path = PathArg { path: args.config_path };
    let assignments = args.config.iter().map(|pair| Assignment::of_pair(pair, path, Secrecy::Plain, &name));
    let assignments = assignments.collect::<Result<Vec<_>, _>>()?;
    template.create(&folder, &name, &args)?;
    ui::note(format!("Created project '{name}' in {}.", folder.display()));

    let stack = args.stack.as_deref().filter(|_| !args.generate_only);
    if let Some(stack) = stack {
        let workspace = Workspace::of(context, Some(Project::find(&folder)?));
        let new = NewStack { secrets_provider: args.secrets_provider.as_deref(), sandbox: false };
        let stack = workspace.create(stack, new).await?;
        workspace.select(Some(&stack))?;
        ui::note(format!("Created stack '{}'.", stack.name()));
        set::write(&mut Target::of(stack)?, &assignments).await?;
    }
    let enter = args.dir.map(|dir| format!("cd {} && ", shlex::try_quote(&dir.to_string_lossy()).unwrap_or_default()));
    let (enter, init) = (enter.unwrap_or_default(), if stack.is_some() { "" } else { "purlin stack init dev && " });
    ui::note(format!("\nRehearse with no cloud account:  {enter}purlin up --sandbox"));
    ui::note(format!("Deploy to Azure:                 {enter}{init}purlin up"));
    Ok(())
}

fn list() -> Result {
    let mut table = Table::new(["TEMPLATE", "DESCRIPTION"]);
    for template in TEMPLATES {
        table.row([
            template.name,
            template.source()?.root().get("description").and_then(Node::text).unwrap_or_default(),
        ]);
    }
    ui::show(table);
    Ok(())
}

fn choose(name: Option<&str>, may_ask: bool) -> Result<&'static Template> {
    let names: Vec<&str> = TEMPLATES.iter().map(|template| template.name).collect();
    let listing = format!("the templates are `{}`", names.join("`, `"));
    let name = match name {
        // Pulumi's templates for the same programs are `azure-python` and so on.
        Some(name) => name.strip_prefix("azure-").unwrap_or(name),
        None if may_ask => names[ui::prompt::select("Which language?", &names)?],
        None => return Err(Diagnostic::error("no template was named").with_help(listing).into()),
    };
    TEMPLATES.iter().find(|template| template.name == name).ok_or_else(|| {
        let help = nearest(name, names).map_or(listing, |name| format!("did you mean `{name}`?"));
        Diagnostic::error(format!("purlin has no template `{name}`, and downloads none")).with_help(help).into()
    })
}

/// The folder's name, less what a project's name cannot hold.
fn name_from(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("-")).filter(|name| !name.is_empty()).unwrap_or_else(|| "project".to_owned())
}

impl Template {
    fn source(&self) -> Result<Document, Diagnostic> {
        let content = self.files.iter().find(|(name, _)| *name == PROJECT_FILE).map_or("", |(_, content)| content);
        Document::parse(PROJECT_FILE, content)
    }

    fn project_file(&self, name: &str, description: Option<&str>) -> Result<Vec<u8>, Diagnostic> {
        let source = self.source()?;
        let mut entries = source.root().entries().unwrap_or_default().to_vec();
        for entry in &mut entries {
            match (&*entry.key, description) {
                ("name", _) => entry.value = Node::string(name),
                ("description", Some(description)) => entry.value = Node::string(description),
                _ => {}
            }
        }
        Ok(source.edited(&Node::map(entries))?.to_bytes())
    }

    fn create(&self, folder: &Path, name: &str, args: &Args) -> Result<(), Diagnostic> {
        let mut files: BTreeMap<&str, Vec<u8>> =
            self.files.iter().map(|(name, content)| (*name, (*content).into())).collect();
        files.insert(PROJECT_FILE, self.project_file(name, args.description.as_deref())?);
        if self.name != "rust" {
            return self.write(folder, &files, args.force);
        }
        files.insert("Cargo.toml", rust::manifest(name, args.sdk.as_deref())?.into());
        self.write(folder, &files, args.force)?;
        rust::add_bindings(folder)
    }

    /// Writes nothing if anything is in the way. A `.gitignore` that is there already is left as it is.
    fn write(&self, folder: &Path, files: &BTreeMap<&str, Vec<u8>>, force: bool) -> Result<(), Diagnostic> {
        if let Some(other) = find_document(folder, "Pulumi")?.filter(|path| !path.ends_with(PROJECT_FILE)) {
            return Err(Diagnostic::error(format!("{} is a project already", other.display())));
        }
        let present: Vec<&str> = files.keys().copied().filter(|name| folder.join(name).exists()).collect();
        if !present.is_empty() && !force {
            return Err(Diagnostic::error(format!("{} already has {}", folder.display(), present.join(", ")))
                .with_help("choose another folder with `--dir`, or pass `--force` to overwrite"));
        }
        files.iter().try_for_each(|(name, content)| write_atomically(&folder.join(name), content))?;
        let ignore = folder.join(".gitignore");
        if !self.ignored.is_empty() && !ignore.exists() {
            write_atomically(&ignore, self.ignored.as_bytes())?;
        }
        Ok(())
    }
}
