//! A stack's state at rest: Pulumi's checkpoint in Pulumi's layout, the journal that a run appends to, and the lease
//! that lets one run write at a time.
//!
//! Start from [`Backend`]. Readers take no lock and need no key. A writer calls [`Backend::lock`], and then either
//! [`Locked::save`]s a whole state or starts a [`Recording`].

mod backend;
mod compression;
pub mod edit;
mod errors;
mod format;
mod history;
mod holder;
mod json;
mod layout;
mod lease;
mod locked;
mod log;
mod recording;
mod replay;
mod state;
pub mod store;
#[cfg(feature = "testing")]
pub mod testing;
mod token;

pub use backend::{Backend, Options, Reading, Removal, Tags};
pub use compression::Compression;
pub use history::{Outcome, Page, Update};
pub use holder::{Holder, host_name, user_name};
pub use layout::{Layout, ORGANIZATION, StackId};
pub use lease::Lock;
pub use locked::Locked;
pub use recording::{Finished, RecordedJournal, Recording};
pub use state::{Keyring, Manifest, Sandbox, SecretsProvider, StackMeta, State};
