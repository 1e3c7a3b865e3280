//! A copy of purlin's record of a stack, for when Pulumi has written the checkpoint and dropped it.
//!
//! It lies among the history's files, since Pulumi moves those when it renames a stack and removes them with it.

use std::collections::BTreeSet;

use purlin_model::{Diagnostic, Result};
use serde::{Deserialize, Serialize};

use super::Backend;
use crate::{StackId, StackMeta, State, json, store::Condition};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Memo {
    version: u32,
    #[serde(flatten)]
    meta: StackMeta,
    /// The ids of the provider resources that the record was about.
    #[serde(default)]
    provider_ids: BTreeSet<String>,
}

impl Memo {
    pub(crate) fn of(state: &State) -> Self {
        let provider_ids = providers(state).map(|(_, id)| id.to_owned()).collect();
        Self { version: FORMAT, meta: state.meta.clone(), provider_ids }
    }

    /// Gives `state` what it lacks of the record. A package none of whose providers is left has been made anew, by
    /// something else than served it then.
    pub(crate) fn remind(self, state: &mut State) {
        let StackMeta { sandbox, providers: mut choices } = self.meta;
        choices.retain(|package, _| providers(state).any(|(of, id)| of == package && self.provider_ids.contains(id)));
        choices.append(&mut state.meta.providers);
        state.meta = StackMeta { sandbox: state.meta.sandbox.take().or(sandbox), providers: choices };
    }
}

/// The package and the id of each provider resource.
fn providers(state: &State) -> impl Iterator<Item = (&str, &str)> {
    state.snapshot.resources.iter().filter_map(|resource| {
        Some((resource.urn.type_name().strip_prefix("pulumi:providers:")?, resource.id.as_deref()?))
    })
}

impl Backend {
    pub(crate) async fn write_memo(&self, stack: &StackId, state: &State) -> Result<()> {
        let bytes = json::encode(&Memo::of(state))?;
        Ok(self.store.put(&stack.memo_key(), bytes.into(), Condition::Always).await.map(drop)?)
    }

    pub(super) async fn read_memo(&self, stack: &StackId) -> Result<Option<Memo>> {
        let key = stack.memo_key();
        let Some(object) = self.store.get(&key).await? else { return Ok(None) };
        let unreadable = Diagnostic::error(format!("purlin cannot read {}", self.store.locate(&key)))
            .with_help("remove it, and the stack counts as a real one that Pulumi's plugins serve");
        match serde_json::from_slice::<Memo>(&object.bytes) {
            Ok(memo) if memo.version == FORMAT => Ok(Some(memo)),
            Ok(memo) => Err(unreadable.with_detail(format!("it has format {}, from a newer purlin", memo.version))),
            Err(error) => Err(unreadable.caused_by(&error)),
        }
    }
}
