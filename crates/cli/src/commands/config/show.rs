//! `purlin config` and `purlin config get`.

use std::collections::BTreeMap;

use purlin_model::Crypter;
use purlin_project::Setting;
use purlin_project::document::Node;
use serde::Serialize;

use super::{PathArg, Target};
use crate::failure::Result;
use crate::ui::{self, Table};

/// How settings are listed.
#[derive(clap::Args, Clone, Copy)]
pub struct ListArgs {
    /// Show secrets in plain text
    #[arg(long)]
    pub show_secrets: bool,
    /// Print JSON
    #[arg(short, long)]
    pub json: bool,
    #[command(flatten)]
    open: OpenArg,
}

#[derive(clap::Args, Clone, Copy)]
struct OpenArg {
    /// Accepted for Pulumi's sake: a stack has no environments to open
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    open: Option<Option<bool>>,
}

/// Print one value, secret or not
#[derive(clap::Args)]
pub struct GetArgs {
    key: String,
    #[command(flatten)]
    path: PathArg,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
    #[command(flatten)]
    open: OpenArg,
}

/// A setting in Pulumi's JSON. A secret that is not to be shown has no value.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown {
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object_value: Option<serde_json::Value>,
    secret: bool,
}

impl Shown {
    pub fn new(setting: &Setting, value: Option<&Node>) -> Self {
        Self {
            value: value.map(Node::config_text),
            object_value: value.filter(|_| setting.is_structured()).map(Node::to_json),
            secret: setting.is_secret(),
        }
    }
}

impl ListArgs {
    /// The value, unless it is a secret that is not to be shown.
    pub async fn value_of(self, setting: &Setting, key: &dyn Crypter) -> Result<Option<Node>> {
        Ok(if self.show_secrets || !setting.is_secret() { Some(setting.revealed(key).await?) } else { None })
    }

    pub(super) async fn run(self, target: &Target) -> Result {
        let key = target.stack.config_key(&target.file).await?;
        let (mut json, mut table) = (BTreeMap::new(), Table::new(["KEY", "VALUE"]));
        for (name, setting) in &target.settings()?.0 {
            let value = self.value_of(setting, &*key).await?;
            json.insert(name.to_string(), Shown::new(setting, value.as_ref()));
            table.row([name.short(&target.project.name), one_line(setting, value)]);
        }
        if self.json {
            return ui::json(&json);
        }
        ui::show(table);
        Ok(())
    }
}

/// A setting as a cell of a table. With no `value`, its secrets are masked.
pub fn one_line(setting: &Setting, value: Option<Node>) -> String {
    value.unwrap_or_else(|| setting.masked()).config_text().replace('\n', "\\n")
}

impl GetArgs {
    /// `list` holds the flags that came before `get`.
    pub(super) async fn run(self, target: &Target, list: ListArgs) -> Result {
        let path = self.path.parse(&self.key, &target.project.name)?;
        let setting = target.settings()?.get(&path).ok_or_else(|| target.not_found(&self.key))?;
        let value = setting.revealed(&*target.stack.config_key(&target.file).await?).await?;
        if self.json || list.json {
            ui::json(&Shown::new(&setting, Some(&value)))
        } else {
            ui::data(&value.config_text())
        }
    }
}
