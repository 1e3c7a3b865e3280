//! Reading the kubeconfig that is to be merged.

use std::io::Read;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use purlin_model::{Diagnostic, Result};
use purlin_project::Document;
use purlin_project::document::MAX_BYTES;
use serde_json::Value as Json;

use super::config::{Kubeconfig, Section};
use crate::commands::stack::output;
use crate::context::Context;
use crate::failure::Failure;
use crate::stack::Workspace;

/// A file, or standard input for `-`.
pub(super) fn file(path: &Path) -> Result<Kubeconfig> {
    let unreadable = |error| Diagnostic::error(format!("cannot read {}", path.display())).caused_by(&error);
    let document = if path == Path::new("-") {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        Document::parse("standard input", bytes)
    } else {
        Document::read(path)
    };
    let path = std::path::absolute(path).map_err(unreadable)?;
    incoming(document, path.parent().unwrap_or(&path))
}

/// A stack's output: YAML or JSON text, that text in base64 as some clouds give it, or an object.
pub(super) async fn output(context: &Context, stack: Option<&str>, name: &str) -> Result<Kubeconfig, Failure> {
    let state = Workspace::open(context)?.stack(stack).await?.read().await?;
    let mut outputs = output::plain(&state, output::wanted(&state, Some(name))?, true).await?;
    let bytes = match outputs.remove(name).unwrap_or_default() {
        Json::String(text) => BASE64_STANDARD.decode(text.trim()).unwrap_or_else(|_| text.into_bytes()),
        other => other.to_string().into_bytes(),
    };
    Ok(incoming(Document::parse(format!("the output '{name}'"), bytes), &context.cwd)?)
}

fn incoming(document: Result<Document>, folder: &Path) -> Result<Kubeconfig> {
    let mut config = Kubeconfig::new(document)?;
    if Section::ALL.iter().all(|section| config.entries(*section).next().is_none()) {
        return Err(Diagnostic::error(format!("{} has no cluster, user or context", config.path().display())));
    }
    config.anchor(folder);
    Ok(config)
}
