//! What the Rust template needs beyond its fixed files: a manifest that finds the SDK, and bindings.

use std::collections::BTreeSet;
use std::path::Path;

use purlin_codegen::{CargoProject, builtin_schema, generate};
use purlin_model::{Diagnostic, Result};
use serde_json::json;

const PACKAGE: &str = "azure-native";
const MODULES: [&str; 2] = ["resources", "storage"];

/// The program's `Cargo.toml`. `source` is a git URL or a folder of purlin's source; with none, the project gets a copy
/// of the SDK, which is in no registry.
pub(super) fn manifest(project: &str, source: Option<&str>) -> Result<String> {
    // A JSON string is a TOML string too.
    let sdk = match source {
        None => format!("path = {}", json!(CargoProject::location("purlin-sdk"))),
        Some(url) if url.contains("://") => format!("git = {}", json!(url)),
        Some(folder) => {
            let folder = Path::new(folder).join("crates/sdk").canonicalize().map_err(|_| {
                Diagnostic::error(format!("cannot find the source of the Rust SDK in `{folder}`"))
                    .with_help("give the git URL or the folder of purlin's source, or leave out `--sdk`")
            })?;
            format!("path = {}", json!(folder.to_string_lossy()))
        }
    };
    // The suffix keeps the name apart from those of dependencies and from those that Cargo reserves.
    let name = format!("{}-program", project.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
    let name = name.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    Ok(format!(
        "[package]\nname = \"{name}\"\nedition = \"2024\"\n\n[dependencies]\npurlin-sdk = {{ {sdk} }}\n\n[workspace]\n"
    ))
}

/// Does what `purlin package add` would for the modules that the template uses.
pub(super) fn add_bindings(folder: &Path) -> Result<()> {
    let schema = builtin_schema(PACKAGE).ok_or_else(|| Diagnostic::error(format!("`{PACKAGE}` is not built in")))??;
    let (mut cargo, modules) = (CargoProject::open(folder)?, BTreeSet::from(MODULES.map(String::from)));
    cargo.write_sdk()?;
    cargo.write(&generate(&schema, &modules, &BTreeSet::new())?)?;
    cargo.depend_on(PACKAGE, &modules)
}
