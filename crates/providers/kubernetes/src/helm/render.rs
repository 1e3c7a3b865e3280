//! Turning a chart into objects, with no release.

use futures::future::join_all;
use purlin_model::{Diagnostic, Result, Severity};
use serde_json::Value as Json;

use super::chart::Chart;
use super::tool::{Major, PostRenderer, Tool};
use super::values::Values;
use crate::cluster::Cluster;
use crate::manifest;

pub(super) struct Rendering<'a> {
    pub(super) chart: &'a Chart,
    pub(super) name: &'a str,
    pub(super) namespace: &'a str,
    pub(super) values: &'a Values,
    /// Gives the chart's `.Capabilities`, and answers its `lookup`s.
    pub(super) cluster: Option<&'a Cluster>,
    pub(super) renderer: Option<&'a PostRenderer>,
    /// More of Helm's flags, which outrank what the cluster says.
    pub(super) flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lookups {
    Answered,
    Empty,
}

impl Rendering<'_> {
    /// The objects, and what became of the chart's lookups. Helm 4 answers them only if the cluster serves every kind
    /// in the chart, which it may not yet.
    pub(super) async fn objects(&self, tool: &Tool, wanted: Lookups) -> Result<(Vec<Json>, Lookups)> {
        let server = self.cluster.filter(|_| wanted == Lookups::Answered && self.chart.looks_up);
        let lacks_kind =
            |error: &Diagnostic| error.detail.as_ref().is_some_and(|said| said.contains("no matches for kind"));
        let (text, lookups) = match self.template(tool, server).await {
            Err(error) if server.is_some() && lacks_kind(&error) => (self.template(tool, None).await?, Lookups::Empty),
            text => (text?, wanted),
        };
        Ok((manifest::decode(&text, &format!("what the chart `{}` renders", self.chart.name))?, lookups))
    }

    /// Whether the chart might render once the cluster has what the run is yet to give it.
    pub(super) fn may_yet_succeed(&self, error: &Diagnostic) -> bool {
        const CERTAIN: [&str; 2] = ["don't meet the specifications of the schema", "parse error at"];
        let said = error.detail.as_deref().unwrap_or_default();
        self.chart.needs_cluster() && !CERTAIN.iter().any(|words| said.contains(words))
    }

    async fn template(&self, tool: &Tool, server: Option<&Cluster>) -> Result<String> {
        let mut call = tool.call(["template"]);
        call.option("--namespace", self.namespace).values(self.values).post_render(self.renderer)?;
        if let Some(cluster) = server {
            call.on(cluster)?.flag("--dry-run=server").flag_if(tool.major == Major::Four, "--take-ownership");
        }
        if let Some(cluster) = self.cluster.filter(|_| self.chart.asks_capabilities) {
            call.option("--kube-version", cluster.version());
            served(cluster).await?.iter().for_each(|names| _ = call.option("--api-versions", names));
        }
        self.flags.iter().for_each(|flag| _ = call.flag(flag));
        call.flag("--").flag(self.name).flag(&self.chart.path);
        call.output(&format!("render the chart `{}`", self.chart.name)).await
    }
}

/// A preview's failure to render, as a warning.
pub(super) fn doubt(mut error: Diagnostic) -> Diagnostic {
    error.severity = Severity::Warning;
    error.message += " against the cluster as it is now";
    error.with_help("the update fails here too, unless its earlier steps give the chart what it looks for")
}

/// For each group version, its name and those of its kinds, as a chart asks for them. One that is down has no kinds.
async fn served(cluster: &Cluster) -> Result<Vec<String>> {
    let names = async |version: String| {
        let kinds = cluster.kinds(&version).await.unwrap_or_default();
        kinds.iter().fold(version.clone(), |names, kind| format!("{names},{version}/{}", kind.name))
    };
    Ok(join_all(cluster.api_versions().await?.into_iter().map(names)).await)
}
