//! The vocabulary that every other crate shares: values, resource state, diagnostics, events, and the traits at which
//! programs, the engine, providers and storage meet. Nothing here does I/O.

mod asset;
mod callback;
mod config;
mod diagnostic;
pub mod diff;
mod event;
mod journal;
pub mod json;
mod ledger;
mod marking;
mod package;
mod path;
mod provider;
mod registrar;
mod registration;
mod resource;
mod secret;
pub mod signature;
mod snapshot;
mod suggest;
mod urn;
mod value;

pub use asset::{Archive, ArchiveMember, ArchiveSource, Asset, AssetSource};
pub use callback::{Hook, HookBindings, HookCall, HookPoint, InvokeTransform, Transform};
pub use config::{Autonaming, AutonamingRules, Config, ConfigValue};
pub use diagnostic::{Diagnostic, DiagnosticFields, Result, Severity, SourcePosition};
pub use diff::{ChangeKind, PropertyChange};
pub use event::{Doubt, Event, Events, Op, ReplaceCause, ReplaceOrder, Replacement, Reporter, Spared, Step, Stream};
pub use journal::{Change, Durable, Journal, OperationId, Slot};
pub use ledger::Ledger;
pub use marking::{carry_marks, secret_texts};
pub use package::{Package, PackageSource, PackageSpec, Parameterization};
pub use path::{PropertyPath, Segment};
pub use provider::{
    CheckRequest, Created, Diff, Object, PRIVATE_STATE_KEY, Provider, ReadPurpose, Reservation, Seed, StepContext,
    UpdateRequest, WriteError,
};
pub use registrar::{Mode, Program, Registrar, RunInfo, StackOutputs, StackReader};
pub use registration::{
    Alias, AliasParent, AliasSpec, Certainty, Invocation, MethodResult, Registered, Registration, RegistrationKind,
    ResourceOptions, Unregistered,
};
pub use resource::{CustomTimeouts, ResourceKind, ResourceState, Status};
pub use secret::{Cipher, Crypter};
pub use snapshot::{OperationKind, PendingOperation, Snapshot};
pub use suggest::nearest;
pub use urn::{ProviderRef, TypeToken, Urn};
pub use value::{Dependent, Marks, Properties, ResourceReference, Value};
