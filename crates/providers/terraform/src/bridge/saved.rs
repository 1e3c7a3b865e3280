//! The Terraform state that is kept beside a resource's outputs, whose names and shapes lose too much to rebuild it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use purlin_model::{Diagnostic, PRIVATE_STATE_KEY, Properties, Result};
use serde::{Deserialize, Serialize};

use crate::host::{self, Host, Schema, State};

const FORMAT: u32 = 1;

/// One object. It is stored as JSON text, in which whole numbers keep all their digits.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Saved {
    format: u32,
    #[serde(rename = "type")]
    pub(super) terraform_type: String,
    /// The version of the provider that wrote it.
    provider: String,
    schema_version: i64,
    /// The cloud account that the object is in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) account: String,
    pub(super) state: serde_json::Value,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    private: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    identity: String,
}

impl Saved {
    pub(super) fn new(schema: &Schema, provider: &str, account: String, object: &State) -> Self {
        let mut state = object.value.to_json();
        if let Some(fields) = state.as_object_mut() {
            fields.retain(|_, field| !field.is_null());
        }
        Self {
            format: FORMAT,
            terraform_type: schema.name.clone(),
            provider: provider.to_owned(),
            schema_version: schema.version,
            account,
            state,
            private: BASE64_STANDARD.encode(&object.private),
            identity: BASE64_STANDARD.encode(&object.identity),
        }
    }

    pub(super) fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// What is kept in `outputs`, if anything is.
    pub(super) fn within(outputs: &Properties) -> Result<Option<Self>> {
        let Some(kept) = outputs.get(PRIVATE_STATE_KEY) else { return Ok(None) };
        // The parser's own message may quote the text, which may be secret.
        match kept.as_str().and_then(|text| serde_json::from_str::<Self>(text).ok()) {
            Some(saved) if saved.format == FORMAT => Ok(Some(saved)),
            _ => Err(Diagnostic::error(format!(
                "the provider's state in the output `{PRIVATE_STATE_KEY}` cannot be read"
            ))
            .with_help("if a newer purlin wrote it, upgrade; if it was edited, remove it and run `purlin refresh`")),
        }
    }

    /// The object under the current schema. Only state that another provider release wrote needs the provider's help.
    pub(super) async fn restore(self, host: &Host, schema: &Schema, provider: &str) -> Result<State, host::Error> {
        let bytes = |text: &str| BASE64_STANDARD.decode(text).unwrap_or_default().into();
        let same_type = self.terraform_type == schema.name;
        if same_type
            && (self.provider.as_str(), self.schema_version) == (provider, schema.version)
            && let Some(value) = host::Value::from_json(&self.state, &schema.root)
        {
            return Ok(State { value, private: bytes(&self.private), identity: bytes(&self.identity) });
        }
        if same_type && self.schema_version > schema.version {
            let message =
                format!("version {} of the provider wrote this state, and {provider} cannot read it", self.provider);
            return Err(host::Error::Malformed(message));
        }
        // An alias can move an object between two names for one type, whose versions are not comparable.
        let version = if same_type { self.schema_version } else { schema.version };
        let value = host.upgrade(schema, version, self.state.to_string()).await?;
        Ok(State { value, private: bytes(&self.private), ..State::default() })
    }
}
