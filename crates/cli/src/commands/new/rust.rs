//! What the Rust template needs beyond its fixed files: a manifest that finds the SDK, and bindings.

use std::collections::BTreeSet;
use std::path::Path;

use purlin_codegen::{CargoProject, builtin_schema, generate};
use purlin_model::{Diagnostic, Result};
use serde_json::json;

const PACKAGE: &str = "azure-native";
const MODULES: [&str; 2] = ["resources", "storage"];

/// The program's `Cargo.toml`. `source` is a git URL or a folder of purlin's source; with none, it is the source that
/// this binary was built from, since the SDK is in no registry.
pub(super) fn manifest(project: &str, source: Option<&str>) -> Result<String> {
    // A JSON string is a TOML string too.
    let sdk = match source {
        Some(url) if url.contains("://") => format!("git = {}", json!(url)),
        _ => {
            let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
            let folder = source.map_or(built_from, Into::into).join("crates/sdk").canonicalize().map_err(|_| {
                Diagnostic::error("cannot find the source of the Rust SDK")
                    .with_help("pass `--sdk` with the git URL or the folder of purlin's source")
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
    cargo.write(&generate(&schema, &modules, &BTreeSet::new())?)?;
    cargo.depend_on(PACKAGE, &modules)
}
