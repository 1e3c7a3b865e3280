//! What state keeps about an object beside the object itself.

use purlin_model::{PRIVATE_STATE_KEY, Properties, Urn};
use serde::{Deserialize, Serialize};

use super::annotations::Annotations;
use super::subject::Role;

const VERSION: u32 = 1;
const MANAGER: &str = "purlin";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Record {
    version: u32,
    pub(super) field_manager: String,
    pub(super) home: Option<Home>,
}

/// Where an object was last seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Home {
    /// The uid of `kube-system`.
    pub(super) cluster: String,
    pub(super) server: String,
    /// A checksum of the provider's settings that led there.
    pub(super) selectors: u32,
}

impl Record {
    pub(super) fn new(field_manager: String, home: Option<Home>) -> Self {
        Self { version: VERSION, field_manager, home }
    }

    pub(super) fn of(outputs: &Properties) -> Option<Self> {
        serde_json::from_str(outputs.get(PRIVATE_STATE_KEY)?.as_str()?).ok()
    }

    pub(super) fn add_to(&self, mut outputs: Properties) -> Properties {
        outputs.insert(PRIVATE_STATE_KEY.into(), serde_json::json!(self).to_string().into());
        outputs
    }
}

/// The field manager of a new resource. Each patch has its own, so that deleting one leaves the fields of the others.
pub(super) fn new_manager(urn: &Urn, role: Role, inputs: &Properties) -> String {
    Annotations::of(inputs).field_manager.unwrap_or_else(|| match role {
        Role::Owner => MANAGER.to_owned(),
        Role::Patch => format!("{MANAGER}-{:08x}", crc32fast::hash(urn.as_str().as_bytes())),
    })
}

/// The field manager that an existing resource has used.
pub(super) fn manager(urn: &Urn, role: Role, object: &purlin_model::Object) -> String {
    Record::of(&object.outputs).map_or_else(|| new_manager(urn, role, &object.inputs), |record| record.field_manager)
}
