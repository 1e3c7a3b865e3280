//! What `Pulumi.yaml` and `PulumiPlugin.yaml` say about plugins.

use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Result};
use purlin_project::document::Node;
use purlin_project::{Document, find_document};
use purlin_runtime::ProgramSpec;

/// The file or folder that the project in `root` names for a plugin, under `plugins.providers` or `packages`.
pub(crate) fn local_plugin(root: &Path, name: &str, version: Option<&str>) -> Result<Option<PathBuf>> {
    let Some(document) = find_document(root, "Pulumi")?.map(Document::read).transpose()? else { return Ok(None) };
    let providers = document.root().get("plugins").and_then(|plugins| plugins.get("providers")?.items());
    let listed = providers.unwrap_or_default().iter().find(|plugin| {
        let text = |key| plugin.get(key).and_then(Node::text);
        let versions = text("version").zip(version);
        text("name") == Some(name) && versions.is_none_or(|(listed, wanted)| listed.trim_start_matches('v') == wanted)
    });
    let package = document.root().get("packages").and_then(|packages| packages.get(name));
    let source = package.map(|package| package.get("source").unwrap_or(package));
    let local_source = source.filter(|source| source.text().is_some_and(|text| text.starts_with(['.', '/'])));
    let Some(node) = listed.map(|plugin| plugin.get("path").unwrap_or(plugin)).or(local_source) else {
        return Ok(None);
    };
    let text = node.text().ok_or_else(|| document.error(node.position, format!("plugin `{name}` needs a `path`")))?;
    // A package's source may end in its version.
    let candidates = [Some(text), text.rsplit_once('@').map(|(path, _)| path)];
    let path = candidates.into_iter().flatten().find_map(|path| root.join(path).canonicalize().ok());
    path.map(Some).ok_or_else(|| document.error(node.position, format!("there is no plugin at `{text}`")))
}

/// The source plugin in `folder`.
pub(crate) fn source_plugin(folder: &Path) -> Result<ProgramSpec> {
    let missing =
        || Diagnostic::error(format!("`{}` holds neither a plugin's binary nor PulumiPlugin.yaml", folder.display()));
    let document = Document::read(find_document(folder, "PulumiPlugin")?.ok_or_else(missing)?)?;
    let runtime = document.root().get("runtime");
    let name = runtime.and_then(|runtime| runtime.get("name").unwrap_or(runtime).text());
    let name = name.ok_or_else(|| document.error(document.root().position, "the plugin names no `runtime`"))?;
    let options = runtime.and_then(|runtime| runtime.get("options")?.to_json().as_object().cloned());
    Ok(ProgramSpec {
        runtime: name.into(),
        options: options.unwrap_or_default(),
        root: folder.into(),
        ..ProgramSpec::default()
    })
}
