//! `purlin package`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use purlin_codegen::{Bindings, CargoProject, Schema, builtin_schema, generate};
use purlin_model::{Config, Diagnostic, PackageSpec};
use purlin_plugin::{HostSettings, PluginHost};
use purlin_project::Project;
use purlin_terraform::Bridge;

use crate::context::Context;
use crate::failure::Result;
use crate::providers::plugin::notes;
use crate::providers::terraform;
use crate::ui;
use crate::ui::text::counted;

/// With a version, as in `terraform-provider@0.14.0`, it names Pulumi's plugin instead.
const TERRAFORM: &str = "terraform-provider";

/// Generate typed Rust bindings for provider packages
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Add(Add),
}

/// Generate a package's bindings in `sdks/`, and add them to Cargo.toml
#[derive(clap::Args)]
struct Add {
    /// A built-in or bridged package, `terraform-provider`, a plugin as NAME[@VERSION], or a schema's .json file
    package: String,
    /// NAMESPACE/NAME [VERSION] for `terraform-provider`, or what a general plugin takes
    parameters: Vec<String>,
    /// Generate and enable these modules, and not all of them
    #[arg(long, value_name = "MODULES", value_delimiter = ',')]
    only: Vec<String>,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let Command::Add(add) = args.command;
    let project = Project::find(&context.cwd)?;
    if project.runtime.name != "rust" {
        let message =
            format!("purlin generates bindings for Rust alone, and this is a {} project", project.runtime.name);
        return Err(Diagnostic::error(message)
            .with_help("install the package's published SDK for that language")
            .into());
    }
    let mut cargo = CargoProject::open(&project.root().join(project.main.as_deref().unwrap_or_default()))?;
    let sources = Sources { project: &project, home: &context.home };
    let only = BTreeSet::from_iter(add.only);
    let bindings = sources.bindings(&cargo, &add.package, add.parameters, &only).await?;

    // Everything is generated before anything is written, so that a failure leaves a project that still builds.
    let mut others: BTreeMap<String, Bindings> = BTreeMap::new();
    let mut pending: Vec<_> = bindings.requirements().into_iter().collect();
    while let Some((package, mut modules)) = pending.pop() {
        let before: BTreeSet<_> =
            others.get(&package).into_iter().flat_map(Bindings::modules).map(str::to_owned).collect();
        if package != bindings.package() && !modules.is_subset(&before) {
            modules.extend(before);
            let other = sources.bindings(&cargo, &package, Vec::new(), &modules).await?;
            pending.extend(other.requirements());
            others.insert(package, other);
        }
    }
    cargo.write_sdk()?;
    for each in others.values().chain([&bindings]) {
        cargo.write(each)?;
        let modules = counted(each.modules().count(), "module");
        ui::note(format!("Generated {modules} of {} in {}", each.package(), CargoProject::location(each.package())));
    }
    cargo.depend_on(bindings.package(), &only)?;
    if let Some(example) = bindings.features().next().filter(|_| cargo.enabled(bindings.package()).is_empty()) {
        ui::note(format!(
            "Enable the modules that the program uses in Cargo.toml, as in `features = [\"{example}\"]`."
        ));
    }
    Ok(())
}

/// Where schemas come from.
struct Sources<'a> {
    project: &'a Project,
    home: &'a Path,
}

impl Sources<'_> {
    /// Bindings for `only`, and for the modules that the project has already; for everything if `only` is empty.
    async fn bindings(
        &self,
        cargo: &CargoProject,
        source: &str,
        parameters: Vec<String>,
        only: &BTreeSet<String>,
    ) -> Result<Bindings> {
        let in_use = |package: &str| &cargo.enabled(package) | &cargo.generated(package);
        let described = |package: &str| if only.is_empty() { BTreeSet::new() } else { only | &in_use(package) };
        let schema = match (source, &parameters[..]) {
            (TERRAFORM, [address, version @ ..]) if version.len() <= 1 => {
                let version = version.first().map(String::as_str);
                Schema::parse(&self.bridge()?.upstream_schema(address, version, described).await?)?
            }
            (TERRAFORM, _) => {
                return Err(Diagnostic::error(format!("`{TERRAFORM}` takes NAMESPACE/NAME, and optionally a version"))
                    .with_help(format!("for example, `purlin package add {TERRAFORM} hashicorp/local 2.9.0`"))
                    .into());
            }
            _ => self.schema(source, parameters, &described(source)).await?,
        };
        Ok(generate(&schema, only, &in_use(schema.name()))?)
    }

    async fn schema(&self, source: &str, parameters: Vec<String>, modules: &BTreeSet<String>) -> Result<Schema> {
        if source.ends_with(".json") {
            let text = fs_err::read_to_string(source);
            return Ok(Schema::parse(
                &text.map_err(|error| Diagnostic::error("cannot read the schema").caused_by(&error))?,
            )?);
        }
        let (name, version) = source.split_once('@').map_or((source, None), |(name, version)| (name, Some(version)));
        if let Some(own) = self.own_schema(name, modules).await? {
            if version.is_some() || !parameters.is_empty() {
                let message = format!("`{name}` is built in, so it takes no version and no parameters");
                return Err(Diagnostic::error(message).into());
            }
            return Ok(own);
        }
        let host = PluginHost::new(HostSettings {
            home: self.home.to_owned(),
            root: self.project.root().to_owned(),
            project: self.project.name.clone(),
            config: Config::default(),
            program: None,
            events: notes(),
        });
        let version = version.map(|version| version.trim_start_matches('v').to_owned());
        let spec = PackageSpec { version: version.clone(), ..PackageSpec::named(name) };
        let mut schema = Schema::parse(&host.schema(&spec, parameters).await?)?;
        schema.set_default_version(version);
        Ok(schema)
    }

    async fn own_schema(&self, name: &str, modules: &BTreeSet<String>) -> Result<Option<Schema>> {
        if let Some(schema) = builtin_schema(name) {
            return Ok(Some(schema?));
        }
        Ok(self.bridge()?.schema(name, modules).await?.as_deref().map(Schema::parse).transpose()?)
    }

    fn bridge(&self) -> Result<Bridge> {
        Ok(Bridge::new(terraform::settings(self.home, self.project.root(), notes())?))
    }
}
