//! A stack's tags.

use std::collections::BTreeMap;

use purlin_model::{Diagnostic, Result};
use serde::{Deserialize, Serialize};

use super::Backend;
use crate::{
    StackId, errors,
    format::or_default,
    json,
    store::{Condition, StoreError},
};

const FORMAT: u32 = 1;

/// Tags, by name.
pub type Tags = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct TagsFile {
    version: u32,
    #[serde(default, deserialize_with = "or_default")]
    tags: Tags,
}

impl Backend {
    /// A stack's tags.
    pub async fn tags(&self, stack: &StackId) -> Result<Tags> {
        Ok(self.read_tags(stack).await?.0)
    }

    /// Changes a stack's tags. This takes no lock, so it works during a run.
    pub async fn edit_tags(&self, stack: &StackId, edit: impl Fn(&mut Tags)) -> Result<()> {
        loop {
            let (mut tags, condition) = self.read_tags(stack).await?;
            edit(&mut tags);
            let bytes = json::encode(&TagsFile { version: FORMAT, tags })?;
            match self.store.put(&stack.tags_key(), bytes.into(), condition).await {
                Err(StoreError::Conflict(_)) => {}
                result => return Ok(result.map(drop)?),
            }
        }
    }

    /// The tags, and the condition on which they can be replaced.
    async fn read_tags(&self, stack: &StackId) -> Result<(Tags, Condition)> {
        if !self.exists(stack).await? {
            return Err(errors::not_found(stack));
        }
        let key = stack.tags_key();
        let Some(object) = self.store.get(&key).await? else { return Ok((Tags::new(), Condition::Absent)) };
        let unreadable = Diagnostic::error(format!("purlin cannot read the tags in {}", self.store.locate(&key)));
        match serde_json::from_slice(&object.bytes) {
            Ok(TagsFile { version: FORMAT, tags }) => Ok((tags, Condition::Unchanged(object.version))),
            Ok(TagsFile { version, .. }) => Err(unreadable.with_detail(format!("the file has version {version}"))),
            Err(error) => Err(unreadable.caused_by(&error)),
        }
    }
}
