//! The record of a stack's past runs.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use purlin_model::{Diagnostic, Result};
use serde::{Deserialize, Serialize};

use crate::{
    Compression, StackId, compression,
    format::or_default,
    json,
    store::{Condition, Store},
};

const CONCURRENT_REQUESTS: usize = 16;

/// One run, as Pulumi records it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Update {
    /// `update`, `refresh`, `destroy`, `import` or `resource-import`.
    pub kind: String,
    /// When it began.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub start_time: Timestamp,
    /// What the user said about it.
    pub message: String,
    /// Facts about where it ran, such as `exec.kind` and `git.head`.
    #[serde(deserialize_with = "or_default")]
    pub environment: BTreeMap<String, String>,
    /// The stack's config as its file has it, with each secret as `{"secure": ciphertext}`.
    #[serde(deserialize_with = "or_default")]
    pub config: serde_json::Map<String, serde_json::Value>,
    /// Its place in the history, from 1. It is filled in when the history is read.
    pub version: u64,
    /// How it ended.
    pub result: Outcome,
    /// When it ended.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub end_time: Timestamp,
    /// How many steps of each kind it took.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub resource_changes: BTreeMap<String, u64>,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It did all that it set out to.
    Succeeded,
    /// It did not.
    Failed,
    /// No end was recorded.
    #[default]
    #[serde(other)]
    InProgress,
}

/// A part of a history, which runs from the newest entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Page {
    /// How many entries a page has. 0 means all.
    pub size: usize,
    /// Which page, from 1.
    pub number: usize,
}

/// Records a run, beside a copy of the checkpoint that it left.
pub(crate) async fn add(store: &dyn Store, stack: &StackId, update: &Update, checkpoint: &str) -> Result<()> {
    let compression = Compression::split(checkpoint).map(|(_, compression)| compression).unwrap_or_default();
    let time = Timestamp::now().as_nanosecond();
    let key = |part| format!("{}/{}-{time}.{part}.json{}", stack.history_folder(), stack.name(), compression.suffix());
    let (entry, copy) = (key("history"), key("checkpoint"));
    let bytes = compression.pack(json::encode(update)?).map_err(json::unencodable)?;
    futures::try_join!(store.put(&entry, bytes.into(), Condition::Always), store.copy(checkpoint, &copy))?;
    Ok(())
}

pub(crate) async fn read(store: &dyn Store, stack: &StackId, page: Page) -> Result<Vec<Update>> {
    let files = store.list(&stack.history_folder()).await?.into_iter().map(|file| file.key);
    let entries: Vec<_> =
        files.filter(|key| Compression::split(key).is_some_and(|(stem, _)| stem.ends_with(".history"))).collect();
    let wanted = (entries.iter().enumerate().rev())
        .skip(page.size.saturating_mul(page.number.saturating_sub(1)))
        .take(if page.size == 0 { usize::MAX } else { page.size });
    let reads: Vec<_> = wanted.map(|(place, key)| read_one(store, key, place as u64 + 1)).collect();
    stream::iter(reads).buffered(CONCURRENT_REQUESTS).try_collect().await
}

async fn read_one(store: &dyn Store, key: &str, version: u64) -> Result<Update> {
    let bytes = store.get(key).await?.map(|object| object.bytes).unwrap_or_default();
    let update = compression::unpack(&bytes).and_then(|plain| Ok(serde_json::from_slice::<Update>(&plain)?));
    let damaged =
        |error| Diagnostic::error(format!("the history file {} is damaged", store.locate(key))).caused_by(&error);
    Ok(Update { version, ..update.map_err(damaged)? })
}

/// Copies a history to another stack's name.
pub(crate) async fn copy(store: &dyn Store, from: &StackId, to: &StackId) -> Result<()> {
    let prefix = format!("{}/{}-", from.history_folder(), from.name());
    let files = store.list(&from.history_folder()).await?;
    let renamed = |key: &str| Some(format!("{}/{}-{}", to.history_folder(), to.name(), key.strip_prefix(&prefix)?));
    let pairs: Vec<_> = files.iter().filter_map(|file| Some((&file.key, renamed(&file.key)?))).collect();
    let copies: Vec<_> = pairs.iter().map(|(from, to)| store.copy(from, to)).collect();
    Ok(stream::iter(copies).buffer_unordered(CONCURRENT_REQUESTS).try_collect().await?)
}
