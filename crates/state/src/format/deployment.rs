//! A deployment: the part that a checkpoint and an export have in common.

use std::borrow::Cow;

use purlin_model::{ResourceState, Snapshot};
use serde::{Deserialize, Serialize};

use super::{Fields, Kept, Operation, Resource, is_default, or_default, sha256};
use crate::{Manifest, SecretsProvider, StackMeta, State, state::entries};

const META_FORMAT: u32 = 1;

type Uses = fn(&ResourceState) -> bool;

/// The features that purlin sets by what the resources use.
const DERIVED_FEATURES: [(&str, Uses); 3] = [
    ("hooks", |resource| !resource.hooks.is_empty()),
    ("replaceWith", |resource| !resource.replace_with.is_empty()),
    ("taint", |resource| resource.tainted),
];
/// The features whose fields purlin keeps as they are.
const KEPT_FEATURES: [&str; 5] =
    ["byteString", "extensionParameterization", "refreshBeforeUpdate", "snippets-prototype", "views"];

#[derive(Serialize, Deserialize)]
pub(super) struct Deployment<'a> {
    manifest: StoredManifest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    secrets_providers: Option<SecretsProvider>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pending_operations: Vec<Operation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    purlin: Option<StoredMeta>,
    #[serde(flatten)]
    other: Cow<'a, Fields>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredManifest {
    time: jiff::Timestamp,
    magic: String,
    version: String,
    #[serde(flatten)]
    other: Fields,
}

#[derive(Serialize, Deserialize)]
struct StoredMeta {
    version: u32,
    #[serde(flatten)]
    meta: StackMeta,
}

impl<'a> Deployment<'a> {
    pub(super) fn of(state: &'a State) -> Self {
        let (time, version) =
            state.manifest.clone().map(|manifest| (manifest.time, manifest.version)).unwrap_or_default();
        let magic = if version.is_empty() { String::new() } else { sha256(version.as_bytes()) };
        Self {
            manifest: StoredManifest { time, magic, version, other: state.kept.manifest.clone() },
            secrets_providers: state.secrets_provider.clone(),
            resources: state.snapshot.resources.iter().cloned().map(Resource).collect(),
            pending_operations: state.snapshot.pending.iter().cloned().map(Operation::from).collect(),
            purlin: (!is_default(&state.meta)).then(|| StoredMeta { version: META_FORMAT, meta: state.meta.clone() }),
            other: Cow::Borrowed(&state.kept.deployment),
        }
    }

    pub(super) fn into_state(self, kept: Kept) -> Result<State, String> {
        if let Some(stored) = self.purlin.as_ref().filter(|stored| stored.version != META_FORMAT) {
            return Err(format!("purlin's own part of it has format {}, from a newer purlin", stored.version));
        }
        let StoredManifest { time, version, other, .. } = self.manifest;
        Ok(State {
            snapshot: Snapshot {
                resources: self.resources.into_iter().map(|resource| resource.0).collect(),
                pending: self.pending_operations.into_iter().map(Into::into).collect(),
            },
            secrets_provider: self.secrets_providers,
            meta: self.purlin.map(|stored| stored.meta).unwrap_or_default(),
            // Pulumi gives a stack that was never written to the year 1.
            manifest: (time.as_second() > 0).then_some(Manifest { time, version }),
            kept: Kept { manifest: other, deployment: self.other.into_owned(), ..kept },
        })
    }
}

/// The format's version and features for a state. Version 4 is used only when it must be, as older Pulumis refuse it.
pub(super) fn version_of(state: &State) -> (u32, Vec<String>) {
    let used = DERIVED_FEATURES.iter().filter(|(_, uses)| entries(&state.snapshot).any(|resource| uses(resource)));
    let mut features: Vec<_> = used.map(|(name, _)| (*name).to_owned()).chain(state.kept.features.clone()).collect();
    features.sort();
    (if features.is_empty() { 3 } else { 4 }, features)
}

/// Checks a document's version and features, and returns the features to keep.
pub(super) fn accept(version: u32, mut features: Vec<String>) -> Result<Vec<String>, String> {
    if !(1..=4).contains(&version) {
        return Err(format!("it has version {version}, and purlin reads versions 1 to 4"));
    }
    features.retain(|feature| DERIVED_FEATURES.iter().all(|(name, _)| name != feature));
    match features.iter().find(|feature| !KEPT_FEATURES.contains(&feature.as_str())) {
        Some(unknown) => Err(format!("it uses the feature `{unknown}`, which purlin does not know")),
        None => Ok(features),
    }
}
