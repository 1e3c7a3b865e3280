//! Stand-ins for the tests of crates that write state.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use async_trait::async_trait;
use purlin_model::{Cipher, Crypter, Diagnostic, Result};

pub use crate::store::{Fault, MemoryStore};
use crate::{Backend, Keyring, Options, SecretsProvider, StackId, State};

/// Opens a backend on `store`, and makes the stack `project/stack` in it unless it is there.
pub async fn open(store: &MemoryStore, project: &str, stack: &str) -> Result<(Backend, StackId)> {
    let backend = Backend::open(Arc::new(store.clone()), Options::default()).await?;
    let stack = backend.resolve(stack, Some(project))?;
    if !backend.exists(&stack).await? {
        backend.create(&stack, State::default()).await?;
    }
    Ok((backend, stack))
}

/// A key that costs nothing and protects nothing. It hides plaintext from a search, and opens only what it sealed.
#[derive(Debug)]
pub struct TestKey {
    name: &'static str,
    unlocks: AtomicUsize,
}

impl TestKey {
    /// Keys of one name are the same key.
    pub fn named(name: &'static str) -> Arc<Self> {
        Arc::new(Self { name, unlocks: AtomicUsize::new(0) })
    }

    /// How often the key has been asked for.
    pub fn unlocks(&self) -> usize {
        self.unlocks.load(Ordering::Relaxed)
    }
}

#[async_trait]
impl Crypter for TestKey {
    async fn unlock(&self) -> Result<Arc<dyn Cipher>> {
        self.unlocks.fetch_add(1, Ordering::Relaxed);
        Ok(Arc::new(Hex(self.name)))
    }
}

impl Keyring for TestKey {
    fn provider(&self) -> Option<SecretsProvider> {
        Some(SecretsProvider { kind: "passphrase".into(), state: serde_json::json!({ "salt": self.name }) })
    }
}

struct Hex(&'static str);

impl Cipher for Hex {
    fn encrypt(&self, plaintext: &str) -> Result<String> {
        Ok(format!("{}:{}", self.0, hex::encode(plaintext)))
    }

    fn decrypt(&self, ciphertext: &str) -> Result<String> {
        let bytes = ciphertext.strip_prefix(self.0).and_then(|rest| hex::decode(rest.strip_prefix(':')?).ok());
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| Diagnostic::error("this is the wrong key"))
    }
}
