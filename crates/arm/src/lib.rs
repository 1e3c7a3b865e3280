//! A client for Azure Resource Manager (ARM).
//!
//! [`Settings`] say which cloud to use and how to log in. [`Client::connect`] turns them into a client that retries,
//! backs off when throttled, follows long-running operations and reads every page of a list. Each [`Error`] has an
//! [`Outcome`] that says whether the request can have changed anything.
//!
//! Two things never happen: a request with a missing or empty path parameter (a [`ResourcePath`] cannot hold one), and
//! a token sent to a host that the settings do not name.
//!
//! ```no_run
//! use purlin_arm::{Client, Options, ResourcePath, Settings};
//!
//! # async fn example() -> Result<(), purlin_arm::Error> {
//! let settings = Settings::resolve(|_key| None, |variable| std::env::var(variable).ok())?;
//! let client = Client::connect(settings, Options::default()).await?;
//! let group = ResourcePath::from_id(&format!("/subscriptions/{}/resourceGroups/demo", client.subscription_id()))?;
//! let exists = client.get(&group, "2024-03-01").await?.is_some();
//! # Ok(()) }
//! ```

pub mod blob;
mod client;
mod cloud;
mod error;
mod login;
mod operation;
mod options;
mod path;
mod request;
mod secret;
mod settings;
mod transport;

pub use client::Client;
pub use cloud::{Cloud, CloudChoice};
pub use error::{Error, ErrorKind, Outcome, ServiceError, if_found};
pub use login::{Claims, Credential, Login, ManagedIdentity, OidcSource, Principal, Token};
pub use operation::Operation;
pub use options::{Backoff, Gate, Options, RetryPolicy, Wait};
pub use path::{Parameter, ResourcePath};
pub use request::{Request, Response};
pub use reqwest::Method;
pub use secret::Secret;
pub use settings::{SETTING_KEYS, Settings};
pub use transport::is_loopback;
