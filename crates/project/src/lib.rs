//! The files that describe a project and its stacks: `Pulumi.yaml`, stack config, and passphrase secrets.
//!
//! Every YAML or JSON file that a user writes is read through [`Document`].

mod autonaming;
mod cipher;
mod declaration;
pub mod document;
mod files;
mod key;
mod passphrase;
mod project;
mod resolve;
mod selection;
mod settings;
mod stack_file;

pub use autonaming::autonaming_rules;
pub use cipher::Key;
pub use declaration::{ConfigType, Declaration};
pub use document::Document;
pub use files::{find_document, write_atomically};
pub use key::{ConfigKey, ConfigPath};
pub use passphrase::{Keyring, PassphrasePrompt, PassphraseRequest, SANDBOX_SALT};
pub use project::{Project, Runtime};
pub use selection::Selection;
pub use settings::{Setting, Settings, secure};
pub use stack_file::{SecretsSettings, StackEdit, StackFile};
