//! Helm releases and charts, through the `helm` program.
//!
//! Helm does every render, install, upgrade and uninstall. Purlin reads Helm's records from the cluster, watches the
//! objects while Helm waits, and writes a record only to mark an unfinished revision as failed.

mod chart;
mod charts;
mod check;
mod deploy;
mod history;
mod inputs;
mod outputs;
mod patience;
mod release;
mod render;
mod scratch;
mod source;
mod survey;
mod tool;
mod values;

use std::sync::Arc;

use purlin_model::{Properties, Result};
use tokio::sync::OnceCell;

use self::check::NAMESPACE;
use self::inputs::Inputs;
use self::tool::Tool;
use crate::target::Target;

pub(crate) struct Helm {
    target: Arc<Target>,
    tool: OnceCell<Tool>,
}

impl Helm {
    pub(crate) fn new(target: Arc<Target>) -> Self {
        Self { target, tool: OnceCell::new() }
    }

    async fn tool(&self) -> Result<&Tool> {
        self.tool.get_or_try_init(|| Tool::find(self.target.clone())).await
    }

    fn inputs<'a>(&'a self, inputs: &'a Properties) -> Inputs<'a> {
        Inputs::new(inputs, &self.target.host.project_dir)
    }

    async fn namespace(&self, inputs: Inputs<'_>) -> String {
        match inputs.text(NAMESPACE) {
            Some(namespace) => namespace.to_owned(),
            None => self.target.default_namespace().await,
        }
    }
}
