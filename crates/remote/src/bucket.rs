//! A [`Store`] over any of `object_store`'s clients.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use object_store::{Error, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion, path::Path};
use purlin_model::Diagnostic;
use purlin_state::store::{Condition, Listed, Object, Store, StoreError, Version};
use tokio::sync::OnceCell;

/// Parts the two halves of a [`Version`]: S3 and Azure compare the entity tag, and Google the generation.
const VERSION_SEPARATOR: char = '\n';

pub(crate) struct Bucket {
    objects: Arc<dyn ObjectStore>,
    /// The bucket's URL, with no parameters.
    url: String,
    /// Empty, or ending in a slash.
    prefix: String,
    /// Set once the server is seen to honour conditions.
    proven: OnceCell<()>,
}

impl Bucket {
    pub(crate) fn new(objects: Arc<dyn ObjectStore>, url: String, prefix: &str) -> Result<Self, Diagnostic> {
        let prefix: String = prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Path::parse(&prefix).map_err(|error| Diagnostic::error("the URL's path cannot be used").caused_by(&error))?;
        Ok(Self { objects, url, prefix, proven: OnceCell::new() })
    }

    fn path(&self, key: &str) -> Result<Path, Error> {
        Ok(Path::parse(format!("{}{key}", self.prefix))?)
    }

    fn failed(&self, action: &'static str, key: &str, error: &Error) -> StoreError {
        let mut failure =
            StoreError::failed(action, self.locate(key), std::error::Error::source(error).unwrap_or(error));
        if let StoreError::Failed { cause, .. } = &mut failure
            && let Some(words) = servers_words(cause)
        {
            *cause = words;
        }
        failure
    }

    /// One write, with the retries that the client thinks safe.
    async fn put_once(&self, key: &str, bytes: Bytes, condition: &Condition) -> Result<Version, StoreError> {
        let mode = match condition {
            Condition::Always => PutMode::Overwrite,
            Condition::Absent => PutMode::Create,
            Condition::Unchanged(version) => PutMode::Update(split_version(version)),
        };
        match async { self.objects.put_opts(&self.path(key)?, bytes.into(), mode.into()).await }.await {
            Ok(written) => Ok(join_version(written.e_tag, written.version)),
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => {
                Err(StoreError::Conflict(self.locate(key)))
            }
            Err(Error::NotFound { .. }) if matches!(condition, Condition::Unchanged(_)) => {
                Err(StoreError::Conflict(self.locate(key)))
            }
            Err(error) => Err(self.failed("write", key, &error)),
        }
    }

    /// Some servers accept a condition and write regardless. On those, no lock would exclude anyone.
    async fn prove_conditions(&self) -> Result<(), StoreError> {
        let key = format!(".pulumi/purlin/staging/probe-{}", uuid::Uuid::new_v4());
        let first = self.put_once(&key, "first".into(), &Condition::Always).await?;
        let stale = Condition::Unchanged(first);
        let verdict = async {
            self.put_settled(&key, "second".into(), &stale).await?;
            let (create, update) = futures::join!(
                self.put_once(&key, "third".into(), &Condition::Absent),
                self.put_once(&key, "fourth".into(), &stale)
            );
            self.expect_conflict(create, "If-None-Match").and(self.expect_conflict(update, "If-Match"))
        }
        .await;
        let _ = self.delete(&[key]).await;
        verdict
    }

    fn expect_conflict(&self, result: Result<Version, StoreError>, header: &'static str) -> Result<(), StoreError> {
        match result {
            Err(StoreError::Conflict(_)) => Ok(()),
            Err(failure) => Err(failure),
            Ok(_) => Err(StoreError::IgnoresConditions { place: self.url.clone(), header }),
        }
    }

    /// A conditional write whose reply is lost fails when it is repeated, so after any failure this looks at what is there.
    async fn put_settled(&self, key: &str, bytes: Bytes, condition: &Condition) -> Result<Version, StoreError> {
        let mut may_repeat = true;
        loop {
            let error = match self.put_once(key, bytes.clone(), condition).await {
                Ok(version) => return Ok(version),
                Err(error) => error,
            };
            match self.get(key).await {
                Ok(Some(object)) if object.bytes == bytes => return Ok(object.version),
                Ok(_) if may_repeat && matches!(error, StoreError::Failed { .. }) => may_repeat = false,
                Err(unreadable) if matches!(error, StoreError::Conflict(_)) => return Err(unreadable),
                _ => return Err(error),
            }
        }
    }
}

#[async_trait]
impl Store for Bucket {
    fn locate(&self, key: &str) -> String {
        format!("{}/{}{key}", self.url, self.prefix)
    }

    async fn get(&self, key: &str) -> Result<Option<Object>, StoreError> {
        let read = async {
            let found = self.objects.get(&self.path(key)?).await?;
            let (modified, meta) = (modified(&found.meta), found.meta.clone());
            Ok(Object { bytes: found.bytes().await?, version: join_version(meta.e_tag, meta.version), modified })
        };
        match read.await {
            Err(Error::NotFound { .. }) => Ok(None),
            result => result.map(Some).map_err(|error| self.failed("read", key, &error)),
        }
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Version, StoreError> {
        if condition == Condition::Always {
            return self.put_once(key, bytes, &condition).await;
        }
        self.proven.get_or_try_init(|| self.prove_conditions()).await?;
        self.put_settled(key, bytes, &condition).await
    }

    async fn copy(&self, from: &str, to: &str) -> Result<(), StoreError> {
        let copy = async { self.objects.copy(&self.path(from)?, &self.path(to)?).await };
        copy.await.map_err(|error| self.failed("write", to, &error))
    }

    async fn delete(&self, keys: &[String]) -> Result<(), StoreError> {
        let Some(first) = keys.first() else { return Ok(()) };
        let paths: Vec<_> = keys.iter().map(|key| self.path(key)).collect();
        let mut results = self.objects.delete_stream(stream::iter(paths).boxed());
        while let Some(result) = results.next().await {
            match result {
                Ok(_) | Err(Error::NotFound { .. }) => {}
                Err(error) => return Err(self.failed("remove", first, &error)),
            }
        }
        Ok(())
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>, StoreError> {
        let listing = async { self.objects.list(Some(&self.path(folder)?)).try_collect::<Vec<_>>().await };
        let found = listing.await.map_err(|error| self.failed("list", folder, &error))?;
        let inside = format!("{folder}/");
        let mut listed: Vec<_> = found
            .iter()
            .filter_map(|meta| {
                // A folder that someone made in a console is an object of its own.
                let key = meta.location.as_ref().strip_prefix(&self.prefix).filter(|key| key.starts_with(&inside))?;
                Some(Listed { key: key.to_owned(), size: meta.size, modified: modified(meta) })
            })
            .collect();
        listed.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(listed)
    }
}

/// The code and the first line of the message, out of an error that quotes a server's XML.
fn servers_words(text: &str) -> Option<String> {
    let element = |name: &str| text.split_once(&format!("<{name}>"))?.1.split(['<', '\n']).next();
    Some(format!("{}: {}", element("Code")?, element("Message")?))
}

fn modified(meta: &ObjectMeta) -> Timestamp {
    Timestamp::from_millisecond(meta.last_modified.timestamp_millis()).unwrap_or_default()
}

fn join_version(tag: Option<String>, generation: Option<String>) -> Version {
    Version(format!("{}{VERSION_SEPARATOR}{}", tag.unwrap_or_default(), generation.unwrap_or_default()))
}

fn split_version(version: &Version) -> UpdateVersion {
    let mut halves = version.0.split(VERSION_SEPARATOR).map(|half| (!half.is_empty()).then(|| half.to_owned()));
    UpdateVersion { e_tag: halves.next().flatten(), version: halves.next().flatten() }
}
