//! The simulator's data: tables in memory, and a journal that brings them back after a restart.
//!
//! The journal is a header line and then one line of JSON for each request that changed something. A line is
//! written before its reply, and a torn last line is dropped, so a kill loses nothing that a client was told.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::arm::Operation;
use super::blob::Blob;
use super::record::Record;
use crate::{Error, files};

const FORMAT: u32 = 1;
/// The journal is rewritten once it is this much longer than twice its length after the last rewrite.
const SLACK: u64 = 16 << 20;

/// Rows by key, with the changes since the last commit on record.
pub(super) struct Table<T> {
    rows: BTreeMap<String, T>,
    undo: BTreeMap<String, Option<T>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), undo: BTreeMap::new() }
    }
}

impl<T> Table<T> {
    pub(super) fn get(&self, key: &str) -> Option<&T> {
        self.rows.get(key)
    }

    /// The rows whose keys start with `prefix`, in order.
    pub(super) fn under<'a>(&'a self, prefix: &str) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
        let rows = self.rows.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        let prefix = prefix.to_owned();
        rows.take_while(move |(key, _)| key.starts_with(&prefix))
    }

    pub(super) fn put(&mut self, key: String, row: T) {
        let old = self.rows.insert(key.clone(), row);
        self.undo.entry(key).or_insert(old);
    }

    pub(super) fn remove(&mut self, key: &str) {
        if let Some(old) = self.rows.remove(key) {
            self.undo.entry(key.to_owned()).or_insert(Some(old));
        }
    }

    pub(super) fn remove_under(&mut self, prefix: &str) {
        let keys: Vec<_> = self.under(prefix).map(|(key, _)| key.clone()).collect();
        keys.iter().for_each(|key| self.remove(key));
    }

    fn changed(&self) -> Changes<&T> {
        self.undo.keys().map(|key| (key.clone(), self.rows.get(key))).collect()
    }

    fn all(&self) -> Changes<&T> {
        self.rows.iter().map(|(key, row)| (key.clone(), Some(row))).collect()
    }

    fn apply(&mut self, changes: Changes<T>) {
        for (key, row) in changes {
            match row {
                Some(row) => self.rows.insert(key, row),
                None => self.rows.remove(&key),
            };
        }
    }

    fn roll_back(&mut self) {
        let undo = std::mem::take(&mut self.undo);
        self.apply(undo);
    }
}

/// New rows by key; none for a row that is gone.
type Changes<T> = BTreeMap<String, Option<T>>;

#[derive(Deserialize, Serialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize, Serialize)]
struct Line<R, O, B> {
    resources: Changes<R>,
    operations: Changes<O>,
    blobs: Changes<B>,
}

struct Journal {
    path: PathBuf,
    /// None after a failed write, which may have left half a line.
    file: Option<fs_err::File>,
    room: u64,
}

#[derive(Default)]
pub(super) struct Store {
    pub resources: Table<Record>,
    pub operations: Table<Operation>,
    pub blobs: Table<Blob>,
    journal: Option<Journal>,
}

impl Store {
    pub(super) fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("azure.jsonl");
        let mut store = Self::default();
        if let Some(bytes) = files::unless_missing(fs_err::read(&path))? {
            store.replay(&bytes).map_err(|reason| Error::Unreadable { path: path.clone(), reason })?;
        }
        store.journal = Some(store.rewrite(path)?);
        Ok(store)
    }

    fn replay(&mut self, bytes: &[u8]) -> Result<(), String> {
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let Header { version } =
            serde_json::from_slice(lines.next().unwrap_or_default()).map_err(|_| "it has no header".to_owned())?;
        if version != FORMAT {
            return Err(format!("it has format {version}, and this purlin reads format {FORMAT}"));
        }
        for (line, number) in lines.zip(2..) {
            let line: Line<Record, Operation, Blob> =
                serde_json::from_slice(line).map_err(|_| format!("line {number} is damaged"))?;
            self.resources.apply(line.resources);
            self.operations.apply(line.operations);
            self.blobs.apply(line.blobs);
        }
        Ok(())
    }

    fn rewrite(&self, path: PathBuf) -> io::Result<Journal> {
        let all = Line { resources: self.resources.all(), operations: self.operations.all(), blobs: self.blobs.all() };
        let bytes = [encode(&Header { version: FORMAT })?, encode(&all)?].concat();
        files::replace(&path, &bytes)?;
        let file = fs_err::OpenOptions::new().append(true).open(&path)?;
        Ok(Journal { path, file: Some(file), room: bytes.len() as u64 + SLACK })
    }

    /// Keeps the changes since the last commit. If they cannot be written, they are undone.
    pub(super) fn commit(&mut self) -> io::Result<()> {
        if self.resources.undo.is_empty() && self.operations.undo.is_empty() && self.blobs.undo.is_empty() {
            return Ok(());
        }
        self.record().inspect_err(|_| self.roll_back())?;
        self.resources.undo.clear();
        self.operations.undo.clear();
        self.blobs.undo.clear();
        Ok(())
    }

    fn record(&mut self) -> io::Result<()> {
        let Some(journal) = &mut self.journal else { return Ok(()) };
        let line = encode(&Line {
            resources: self.resources.changed(),
            operations: self.operations.changed(),
            blobs: self.blobs.changed(),
        })?;
        if let (Some(mut file), Some(room)) = (journal.file.take(), journal.room.checked_sub(line.len() as u64)) {
            file.write_all(&line)?;
            (journal.file, journal.room) = (Some(file), room);
        } else {
            let path = journal.path.clone();
            self.journal = Some(self.rewrite(path)?);
        }
        Ok(())
    }

    pub(super) fn roll_back(&mut self) {
        self.resources.roll_back();
        self.operations.roll_back();
        self.blobs.roll_back();
    }
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
