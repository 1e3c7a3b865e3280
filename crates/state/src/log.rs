//! The journal's files: numbered segments of checksummed lines, one line for each commit.
//!
//! A segment is only ever created, never replaced. A writer starts by claiming the next number. Where the store can
//! append, its commits extend that segment; elsewhere each is the next segment. Whoever finds an unfinished journal
//! first creates the next number as an empty *seal*. Seals are never removed, so the earlier writer, however long it
//! was paused, finds its way blocked.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    StackId, json,
    store::{Condition, Store, StoreError},
    token::Token,
};

const FORMAT: u32 = 1;
const CONCURRENT_READS: usize = 32;
/// A live writer can stay ahead of a seal only until it next renews its lease.
const CLAIM_ATTEMPTS: usize = 10_000;

/// One line of a journal.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Commit {
    version: u32,
    pub(crate) run: Token,
    /// Counts a run's lines. Line 0 is its claim, which has no base and no records.
    pub(crate) number: u64,
    /// The hash of the checkpoint that the records apply to.
    pub(crate) base: String,
    pub(crate) records: Vec<Box<RawValue>>,
}

/// The segments that a stack has, less its seals.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Segments {
    pub(crate) keys: Vec<String>,
    next: u64,
}

/// What segments hold.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// The lines before the first damaged one.
    pub(crate) commits: Vec<Commit>,
    pub(crate) damage: Option<String>,
}

impl Segments {
    pub(crate) async fn list(store: &dyn Store, stack: &StackId) -> Result<Self, StoreError> {
        let mut segments = Self::default();
        for file in store.list(&stack.journal_folder()).await? {
            let name = file.key.rsplit('/').next().and_then(|name| name.strip_suffix(".journal"));
            let Some(number) = name.and_then(|digits| digits.parse::<u32>().ok()) else { continue };
            segments.next = segments.next.max(u64::from(number) + 1);
            if file.size > 0 {
                segments.keys.push(file.key);
            }
        }
        Ok(segments)
    }

    /// Reads the segments. One that has gone since the listing was folded, and is left out.
    pub(crate) async fn read(&self, store: &dyn Store) -> Result<Contents, StoreError> {
        let reads: Vec<_> = self.keys.iter().map(|key| store.get(key)).collect();
        let objects: Vec<_> = stream::iter(reads).buffered(CONCURRENT_READS).try_collect().await?;
        let mut contents = Contents::default();
        for (key, object) in self.keys.iter().zip(objects) {
            if let Some(Err(damage)) = object.map(|object| parse(&object.bytes, &mut contents.commits)) {
                contents.damage = Some(format!("in {}, {damage}", store.locate(key)));
                break;
            }
        }
        Ok(contents)
    }
}

fn segment_key(stack: &StackId, number: u64) -> String {
    format!("{}/{number:010}.journal", stack.journal_folder())
}

fn parse(segment: &[u8], commits: &mut Vec<Commit>) -> Result<(), String> {
    let mut lines = segment.split_inclusive(|&byte| byte == b'\n').enumerate().peekable();
    while let Some((index, line)) = lines.next() {
        match verified(line) {
            Some(body) => commits.push(parse_commit(body).map_err(|why| format!("line {} {why}", index + 1))?),
            // An append that was cut short, or whose blocks never reached the disk. Nothing was done on its word.
            None if index > 0 && lines.peek().is_none() && (!line.ends_with(b"\n") || line.contains(&0)) => {}
            None => return Err(format!("line {} fails its checksum", index + 1)),
        }
    }
    Ok(())
}

fn parse_commit(body: &[u8]) -> Result<Commit, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_json::from_slice::<Versioned>(body) {
        Ok(Versioned { version }) if version != FORMAT => Err(format!("has format {version}, from a newer purlin")),
        _ => serde_json::from_slice(body).map_err(|error| format!("is not a commit ({error})")),
    }
}

/// The body of a line whose checksum is right.
fn verified(line: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = line.strip_suffix(b"\n")?.split_at_checked(9)?;
    (checksum == format!("{:08x} ", crc32fast::hash(body)).as_bytes()).then_some(body)
}

fn line_of(commit: &Commit) -> Bytes {
    let body = json::encode_plain(commit);
    [format!("{:08x} ", crc32fast::hash(&body)).as_bytes(), &body, b"\n"].concat().into()
}

/// The one process that may add to a stack's journal.
pub(crate) struct Writer {
    store: Arc<dyn Store>,
    stack: StackId,
    run: Token,
    commits: u64,
    first: u64,
    last: u64,
}

impl Writer {
    /// Shuts out any earlier writer. Returns the segments that it left, to which nothing more can be committed.
    pub(crate) async fn claim(store: &Arc<dyn Store>, stack: &StackId) -> Result<(Self, Segments), StoreError> {
        let run = Token::fresh();
        let claim = line_of(&Commit { version: FORMAT, run, number: 0, base: String::new(), records: vec![] });
        let mut earlier = Segments::list(store.as_ref(), stack).await?;
        let mut number = earlier.next;
        if !earlier.keys.is_empty() {
            number = seal(store.as_ref(), stack, number).await? + 1;
            earlier = Segments::list(store.as_ref(), stack).await?;
        }
        store.put(&segment_key(stack, number), claim, Condition::Absent).await?;
        Ok((Self { store: store.clone(), stack: stack.clone(), run, commits: 0, first: number, last: number }, earlier))
    }

    pub(crate) fn run(&self) -> Token {
        self.run
    }

    /// Makes `records` durable, all or none. A conflict means that another writer has taken over.
    /// After any error the writer must not commit again, since the journal may end in half a line.
    pub(crate) async fn commit(&mut self, base: &str, records: Vec<Box<RawValue>>) -> Result<(), StoreError> {
        self.commits += 1;
        let line =
            line_of(&Commit { version: FORMAT, run: self.run, number: self.commits, base: base.into(), records });
        let next = segment_key(&self.stack, self.last + 1);
        if let Some(appender) = self.store.appender() {
            return appender.append(&segment_key(&self.stack, self.last), line, &next).await;
        }
        self.store.put(&next, line, Condition::Absent).await?;
        self.last += 1;
        Ok(())
    }

    /// Removes this writer's segments, once a checkpoint holds what they did.
    pub(crate) async fn discard(self) -> Result<(), StoreError> {
        let keys: Vec<_> = (self.first..=self.last).map(|number| segment_key(&self.stack, number)).collect();
        self.store.delete(&keys).await
    }
}

/// Seals the first free number from `from` on.
async fn seal(store: &dyn Store, stack: &StackId, from: u64) -> Result<u64, StoreError> {
    for number in (from..).take(CLAIM_ATTEMPTS) {
        match store.put(&segment_key(stack, number), Bytes::new(), Condition::Absent).await {
            Err(StoreError::Conflict(_)) => {}
            result => return result.map(|_| number),
        }
    }
    Err(StoreError::Conflict(store.locate(&stack.journal_folder())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn segment() -> Vec<u8> {
        let line = |number| {
            line_of(&Commit { version: FORMAT, run: Token::fresh(), number, base: "b".into(), records: vec![] })
        };
        [line(0), line(1), line(2)].concat()
    }

    #[test]
    fn a_torn_append_loses_only_itself() {
        let whole = segment();
        let line = whole.len() / 3;
        for length in line..=whole.len() {
            let mut commits = Vec::new();
            assert_eq!(parse(&whole[..length], &mut commits), Ok(()));
            assert_eq!(commits.len(), length / line);
        }
    }

    #[test]
    fn a_changed_byte_is_damage_and_not_an_early_end() {
        for at in 0..segment().len() - 1 {
            let mut damaged = segment();
            damaged[at] ^= 1;
            assert!(parse(&damaged, &mut Vec::new()).is_err(), "byte {at}");
        }
    }

    #[test]
    fn a_newer_format_is_not_guessed_at() {
        let line =
            line_of(&Commit { version: 2, run: Token::fresh(), number: 0, base: String::new(), records: vec![] });
        assert_eq!(parse(&line, &mut Vec::new()).unwrap_err(), "line 1 has format 2, from a newer purlin");
    }
}
