//! `purlin import`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use purlin_engine::Import;
use purlin_model::{Diagnostic, PackageSpec, TypeToken, Urn};
use serde::Deserialize;

use crate::context::Context;
use crate::failure::Result;
use crate::run::args::{ConfirmArgs, RunArgs};
use crate::run::{Goal, Request, Stages};
use crate::ui;

/// Take objects that already exist into the stack
#[derive(clap::Args)]
// As in Pulumi, `-f` is the file here.
#[command(mut_arg("skip_preview", |arg| arg.short(None)))]
pub struct Args {
    /// The resource's type, such as azure-native:resources:ResourceGroup
    #[arg(value_name = "TYPE", required_unless_present = "file", requires = "id")]
    token: Option<TypeToken>,
    /// The name that the program will give it
    name: Option<String>,
    /// The object's id in its cloud
    id: Option<String>,
    /// Import everything in this file, which has Pulumi's format
    #[arg(short, long, conflicts_with_all = ["token", "parent", "provider"])]
    file: Option<PathBuf>,
    /// The resource's parent
    #[arg(long, value_name = "URN", value_parser = named_urn)]
    parent: Option<Urn>,
    /// The provider to read it with, if not the default one
    #[arg(long, value_name = "URN", value_parser = named_urn)]
    provider: Option<Urn>,
    /// Protect what is imported from deletion
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = true, default_missing_value = "true", action = clap::ArgAction::Set)]
    protect: bool,
    /// Only `--generate-code=false` is accepted
    #[arg(long, hide = true)]
    generate_code: bool,
    /// Show what would be imported, and import nothing
    #[arg(long)]
    preview_only: bool,
    #[command(flatten)]
    confirm: ConfirmArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(mut args: Args, context: &Context) -> Result {
    if args.generate_code {
        let refusal = Diagnostic::error("purlin does not support Pulumi's `--generate-code` flag");
        return Err(refusal.with_help("leave it out: the import shows the inputs that the program must give").into());
    }
    let imports = match (&args.file, args.token, args.name, args.id) {
        (Some(file), ..) => read_file(file, args.protect)?,
        (None, Some(token), Some(name), Some(id)) => {
            let (parent, provider) = (args.parent, args.provider);
            vec![Import { token, name, id, parent, provider, package: None, protect: args.protect }]
        }
        _ => return Err(Diagnostic::error("an import needs a type, a name and an id").into()),
    };
    // The inputs are what the user has to write next.
    args.run.display.diff = true;
    let stages = args.confirm.stages(args.preview_only)?;
    Request::new(Goal::Import(imports), stages, args.run).run(context).await?;
    if stages != Stages::Preview {
        ui::note("\nDeclare what was imported in the program, with the inputs above, before the next `purlin up`.");
    }
    Ok(())
}

/// Pulumi takes `NAME=URN`, where the name is only for the code that it generates.
fn named_urn(text: &str) -> Result<Urn, Diagnostic> {
    text.split_once("=urn:").map_or_else(|| text.to_owned(), |(_, rest)| format!("urn:{rest}")).parse()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ImportFile {
    #[serde(default)]
    name_table: Option<BTreeMap<String, String>>,
    resources: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Entry {
    #[serde(rename = "type")]
    token: String,
    name: String,
    logical_name: Option<String>,
    id: String,
    parent: Option<String>,
    provider: Option<String>,
    version: Option<String>,
    plugin_download_url: Option<String>,
}

fn read_file(path: &Path, protect: bool) -> Result<Vec<Import>, Diagnostic> {
    let unusable = |why: String| Diagnostic::error(format!("cannot import from {}: {why}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
    let file: ImportFile = serde_json::from_slice(&bytes).map_err(|error| unusable(error.to_string()))?;
    let table = file.name_table.unwrap_or_default();
    let look_up = |name: Option<String>| match name.filter(|name| !name.is_empty()) {
        None => Ok(None),
        Some(name) => {
            table.get(&name).ok_or_else(|| unusable(format!("`{name}` is not in `nameTable`")))?.parse().map(Some)
        }
    };
    let import = |entry: Entry| {
        let token: TypeToken = entry.token.parse()?;
        let package = PackageSpec {
            version: entry.version.map(|version| version.trim_start_matches('v').to_owned()),
            download_url: entry.plugin_download_url,
            ..PackageSpec::named(token.package())
        };
        // An entry that names no package gets the one that the stack uses.
        let package = (package != PackageSpec::named(token.package())).then_some(package);
        let (parent, provider) = (look_up(entry.parent)?, look_up(entry.provider)?);
        let name = entry.logical_name.unwrap_or(entry.name);
        Ok(Import { token, name, id: entry.id, parent, provider, package, protect })
    };
    file.resources.into_iter().map(import).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_entry_with_a_version_chooses_its_package() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let entry = |version| serde_json::json!({"type": "p:m:T", "name": "n", "id": "i", "version": version});
        let document = serde_json::json!({"resources": [entry(None), entry(Some("v2.1.0"))]});
        std::fs::write(&file, document.to_string()).unwrap();
        let packages: Vec<_> = read_file(file.path(), true).unwrap().into_iter().map(|it| it.package).collect();
        assert_eq!(packages, [None, Some(PackageSpec { version: Some("2.1.0".into()), ..PackageSpec::named("p") })]);
    }
}
