//! The records that Helm keeps in the cluster, one for each revision of a release.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use purlin_model::{Diagnostic, Result};
use serde_json::Value as Json;

use super::tool::variable;
use crate::cluster::{Cluster, escaped};
use crate::manifest::{self, items};
use crate::target::Target;

/// Holds the number of a revision that purlin began. Helm copies labels onward, so in anyone else's it is out of date.
pub(super) const OWN_REVISION: &str = "purlin-revision";
pub(super) const DEPLOYED: &str = "deployed";
pub(super) const FAILED: &str = "failed";
pub(super) const UNINSTALLED: &str = "uninstalled";
const UNDER_WAY: [&str; 4] = ["pending-install", "pending-upgrade", "pending-rollback", "uninstalling"];

/// Where one release's records are.
pub(super) struct History {
    pub(super) target: Arc<Target>,
    pub(super) cluster: Arc<Cluster>,
    pub(super) namespace: String,
    pub(super) name: String,
    /// `secrets` or `configmaps`.
    store: &'static str,
}

/// It holds the release's values, so it cannot be printed.
pub(super) struct Record {
    /// The Secret or ConfigMap.
    holder: Json,
    pub(super) release: Json,
}

impl History {
    pub(super) fn store_of(target: &Target) -> Result<&'static str> {
        match variable(target, "HELM_DRIVER").as_deref() {
            None | Some("secret" | "secrets") => Ok("secrets"),
            Some("configmap" | "configmaps") => Ok("configmaps"),
            Some(other) => Err(Diagnostic::error(format!("the Helm storage driver `{other}` is not supported"))
                .with_help(format!("use `secret` or `configmap`, or {}", crate::USE_THE_PLUGIN))),
        }
    }

    /// `id` is `namespace/name`, or a name in the default namespace.
    pub(super) async fn open(target: &Arc<Target>, id: &str) -> Result<Self> {
        let (namespace, name) = match id.split_once('/') {
            Some((namespace, name)) => (namespace.to_owned(), name.to_owned()),
            None => (target.default_namespace().await, id.to_owned()),
        };
        Ok(Self {
            store: Self::store_of(target)?,
            cluster: target.cluster().await?,
            target: target.clone(),
            namespace,
            name,
        })
    }

    pub(super) fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// The newest record, unless the release is gone.
    pub(super) async fn current(&self) -> Result<Option<Record>> {
        Ok(self.records().await?.pop().filter(|record| record.status() != UNINSTALLED))
    }

    /// Oldest first. Records are large, so superseded ones are left out if there is a deployed one.
    pub(super) async fn records(&self) -> Result<Vec<Record>> {
        let recent = self.select("status!=superseded").await?;
        if recent.iter().any(|record| record.status() == DEPLOYED) { Ok(recent) } else { self.all().await }
    }

    pub(super) async fn all(&self) -> Result<Vec<Record>> {
        self.select("status").await
    }

    pub(super) async fn revision(&self, revision: u64) -> Result<Option<Record>> {
        Ok(self.select(&format!("version={revision}")).await?.pop())
    }

    /// The status of the newest revision, if that failed or never ended. A sound release costs one empty answer.
    pub(super) async fn trouble(&self) -> Result<Option<String>> {
        if self.select(&format!("status in ({FAILED},{})", UNDER_WAY.join(","))).await?.is_empty() {
            return Ok(None);
        }
        Ok(self.current().await?.map(|record| record.status().to_owned()).filter(|status| status != DEPLOYED))
    }

    /// Marks a revision as failed, from which Helm goes on. It refuses to go on from one that is under way.
    pub(super) async fn abandon(&self, record: &Record, why: &str) -> Result<()> {
        let (mut holder, mut release) = (record.holder.clone(), record.release.clone());
        release["info"]["status"] = FAILED.into();
        release["info"]["description"] = why.into();
        holder["metadata"]["labels"]["status"] = FAILED.into();
        holder["data"]["release"] = encode(&release, self.layers()).into();
        let path = format!("{}/{}", self.collection(), escaped(manifest::name(&holder)));
        let action = format!("mark revision {} of the release `{}` as failed", record.revision(), self.id());
        self.cluster.put(&path, &holder).await.map(drop).map_err(|error| error.explain(&action))
    }

    async fn select(&self, selector: &str) -> Result<Vec<Record>> {
        let selector = escaped(&format!("owner=helm,name={},{selector}", self.name));
        let holders = self.cluster.list(&format!("{}?labelSelector={selector}", self.collection())).await;
        let holders = holders.map_err(|error| error.explain(&format!("read the release `{}`", self.id())))?;
        let record = |holder: Json| match holder["data"]["release"]
            .as_str()
            .and_then(|text| decode(text, self.layers()))
        {
            Some(release) => Ok(Record { holder, release }),
            None => Err(Diagnostic::error(format!("Helm's record `{}` is damaged", manifest::id(&holder)))
                .with_help(format!("restore it, or delete it from the {} if the revision is not needed", self.store))),
        };
        let mut records = holders.into_iter().map(record).collect::<Result<Vec<_>>>()?;
        records.sort_by_key(Record::revision);
        Ok(records)
    }

    fn collection(&self) -> String {
        format!("/api/v1/namespaces/{}/{}", escaped(&self.namespace), self.store)
    }

    /// Helm puts a record in base64, and a Secret does so again.
    fn layers(&self) -> usize {
        if self.store == "secrets" { 2 } else { 1 }
    }
}

fn decode(text: &str, layers: usize) -> Option<Json> {
    let packed = (0..layers).try_fold(text.as_bytes().to_vec(), |bytes, _| BASE64_STANDARD.decode(bytes).ok())?;
    let mut bytes = Vec::new();
    GzDecoder::new(packed.as_slice()).read_to_end(&mut bytes).ok()?;
    serde_json::from_slice::<Json>(&bytes).ok().filter(|release| release["info"].is_object())
}

fn encode(release: &Json, layers: usize) -> String {
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    // Writing to memory does not fail.
    let packed = packer.write_all(release.to_string().as_bytes()).and_then(|()| packer.finish()).unwrap_or_default();
    (1..layers).fold(BASE64_STANDARD.encode(packed), |text, _| BASE64_STANDARD.encode(text))
}

impl Record {
    pub(super) fn revision(&self) -> u64 {
        self.release["version"].as_u64().unwrap_or_default()
    }

    pub(super) fn status(&self) -> &str {
        self.release["info"]["status"].as_str().unwrap_or("unknown")
    }

    pub(super) fn is_under_way(&self) -> bool {
        UNDER_WAY.contains(&self.status())
    }

    /// Whether it was ever deployed, or might have been.
    pub(super) fn has_succeeded(&self) -> bool {
        !self.is_under_way() && self.status() != FAILED
    }

    /// Whether purlin began this revision.
    pub(super) fn is_own(&self) -> bool {
        self.holder["metadata"]["labels"][OWN_REVISION].as_str() == Some(&self.revision().to_string())
    }

    /// Whether purlin began this revision or one before it.
    pub(super) fn descends_from_own(&self) -> bool {
        self.holder["metadata"]["labels"][OWN_REVISION].is_string()
    }

    /// The time since it began.
    pub(super) fn age(&self) -> Option<Duration> {
        let began: Timestamp = self.release["info"]["last_deployed"].as_str()?.parse().ok()?;
        Some(Timestamp::now().duration_since(began).try_into().unwrap_or_default())
    }

    /// A field of the chart's `Chart.yaml`.
    pub(super) fn chart(&self, field: &str) -> &str {
        self.release["chart"]["metadata"][field].as_str().unwrap_or_default()
    }

    pub(super) fn objects(&self) -> Vec<Json> {
        objects_in(&self.release)
    }

    /// The objects of the hooks that run at an event that passes `test`.
    pub(super) fn hooks(&self, test: impl Fn(&str) -> bool) -> Vec<Json> {
        let runs = |hook: &&Json| items(&hook["events"]).filter_map(Json::as_str).any(&test);
        items(&self.release["hooks"]).filter(runs).flat_map(objects_in).collect()
    }
}

fn objects_in(owner: &Json) -> Vec<Json> {
    manifest::decode(owner["manifest"].as_str().unwrap_or_default(), "the manifest").unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_keeps_every_field_and_damage_is_noticed() {
        let release =
            json!({"info": {"status": "failed"}, "apply_method": "ssa", "config": {"big": 9007199254740993_u64}});
        for layers in [1, 2] {
            assert_eq!(decode(&encode(&release, layers), layers).as_ref(), Some(&release));
        }
        for damaged in ["", "?", "AAAA", &encode(&json!([]), 1), &encode(&release, 2)] {
            assert_eq!(decode(damaged, 1), None);
        }
    }

    #[test]
    fn a_label_that_helm_copied_onward_does_not_claim_the_revision() {
        let holder = json!({"metadata": {"labels": {OWN_REVISION: "2"}}});
        let is_own = |revision: u64| Record { holder: holder.clone(), release: json!({"version": revision}) }.is_own();
        assert!(is_own(2) && !is_own(3));
    }
}
