//! `purlin plugin`.

use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;
use purlin_model::Diagnostic;
use purlin_plugin::{Cache, Cached, Release};
use semver::{Version, VersionReq};
use serde_json::json;

use super::consent::Consent;
use crate::context::Context;
use crate::failure::Result;
use crate::providers::plugin::notes;
use crate::ui::text::counted;
use crate::ui::{self, Table};

/// Manage provider plugins
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Install(Install),
    #[command(alias = "list")]
    Ls(List),
    #[command(alias = "remove")]
    Rm(Remove),
}

/// Install a plugin now. A run downloads the ones that it lacks by itself
#[derive(clap::Args)]
struct Install {
    /// The kind of plugin, which must be `resource`
    kind: String,
    name: String,
    /// The latest, if left out
    #[arg(value_parser = version)]
    version: Option<Version>,
    /// Download from here: https://HOST/PATH, github://HOST/OWNER[/REPOSITORY] or gitlab://HOST/PROJECT
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Install this .tar.gz file or executable, and download nothing
    #[arg(short, long, value_name = "PATH", requires = "version", conflicts_with_all = ["server", "checksum"])]
    file: Option<PathBuf>,
    /// Refuse a download whose SHA-256 is not this
    #[arg(long, value_name = "HEX")]
    checksum: Option<String>,
    /// Install it even if it is installed already
    #[arg(long)]
    reinstall: bool,
    /// Accepted for Pulumi's sake: the version is always exact
    #[arg(long, hide = true)]
    exact: bool,
}

/// List the installed plugins
#[derive(clap::Args)]
struct List {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

/// Remove installed plugins
#[derive(clap::Args)]
struct Remove {
    /// Only plugins of this kind, such as `resource`
    #[arg(required_unless_present = "all")]
    kind: Option<String>,
    /// Only plugins of this name
    name: Option<String>,
    /// Only this version, or those in a range such as ">=1.2.0 <2.0.0"
    #[arg(value_parser = range)]
    version: Option<VersionReq>,
    /// Remove every plugin
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    consent: Consent,
}

fn version(text: &str) -> Result<Version, semver::Error> {
    text.trim_start_matches('v').parse()
}

fn range(text: &str) -> Result<VersionReq, semver::Error> {
    match version(text) {
        Ok(exact) => format!("={exact}").parse(),
        Err(_) => text.parse().or_else(|_| text.split_whitespace().collect::<Vec<_>>().join(",").parse()),
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let cache = Cache::new(&context.home);
    match args.command {
        Command::Install(args) => install(args, &cache, context).await,
        Command::Ls(args) => list(&args, &cache),
        Command::Rm(args) => remove(&args, &cache),
    }
}

async fn install(args: Install, cache: &Cache, context: &Context) -> Result {
    let Install { kind, name, version, .. } = args;
    if kind != Cache::PROVIDER {
        let error = Diagnostic::error(format!("purlin does not support `{kind}` plugins"));
        return Err(error.with_help("a provider's kind is `resource`").into());
    }
    let plugin = match (args.file, version) {
        (Some(file), Some(version)) => cache.install_file(&name, &version, &context.cwd.join(file))?,
        (_, Some(version)) if !args.reinstall && cache.find(&name, Some(&version))?.is_some() => {
            ui::note(format!("Plugin {name} {version} is installed already."));
            return Ok(());
        }
        (_, version) => {
            let checksums = args.checksum.map(|checksum| (Release::platform(), checksum)).into_iter().collect();
            Release { name, version, server: args.server, checksums }.install(cache, &notes()).await?
        }
    };
    ui::note(format!("Installed plugin {} {}.", plugin.name, plugin.version));
    Ok(())
}

fn list(args: &List, cache: &Cache) -> Result {
    let plugins = cache.list()?;
    let when =
        |time: Option<SystemTime>, format: &str| Some(Timestamp::try_from(time?).ok()?.strftime(format).to_string());
    if args.json {
        let exactly = |time| when(time, "%Y-%m-%dT%H:%M:%S%.3fZ");
        let describe = |plugin: &Cached| {
            json!({
                "name": plugin.name,
                "kind": plugin.kind,
                "version": plugin.version,
                "size": plugin.size(),
                "installTime": exactly(plugin.installed()),
                "lastUsedTime": exactly(plugin.last_used()),
            })
        };
        return ui::json(&plugins.iter().map(describe).collect::<Vec<_>>());
    }
    if plugins.is_empty() {
        ui::note("No plugin is installed.");
        return Ok(());
    }
    let mut table = Table::new(["NAME", "KIND", "VERSION", "SIZE", "INSTALLED", "LAST USED"]);
    for plugin in plugins {
        let day = |time| when(time, "%Y-%m-%d").unwrap_or_default();
        let (size, installed, used) =
            (plugin.size().div_ceil(1_000_000), day(plugin.installed()), day(plugin.last_used()));
        table.row([plugin.name, plugin.kind, plugin.version.to_string(), format!("{size} MB"), installed, used]);
    }
    ui::show(table);
    Ok(())
}

fn remove(args: &Remove, cache: &Cache) -> Result {
    let mut plugins = cache.list()?;
    plugins.retain(|plugin| {
        args.kind.as_ref().is_none_or(|kind| *kind == plugin.kind)
            && args.name.as_ref().is_none_or(|name| *name == plugin.name)
            && args.version.as_ref().is_none_or(|range| range.matches(&plugin.version))
    });
    if plugins.is_empty() {
        ui::note("No installed plugin matches.");
        return Ok(());
    }
    let names: Vec<_> = plugins.iter().map(|plugin| format!("{} {}", plugin.name, plugin.version)).collect();
    let (count, names) = (counted(plugins.len(), "plugin"), names.join(", "));
    args.consent.require(&format!("Remove {names}?"))?;
    plugins.iter().try_for_each(Cached::remove)?;
    ui::note(format!("Removed {count}: {names}."));
    Ok(())
}
