//! Getting a passphrase, and from it the key of each stack, at most once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use purlin_model::{Cipher, Crypter, Diagnostic, Result};
use zeroize::Zeroizing;

use crate::cipher::{Key, is_ciphertext, random};

const VARIABLE: &str = "PULUMI_CONFIG_PASSPHRASE";
const FILE_VARIABLE: &str = "PULUMI_CONFIG_PASSPHRASE_FILE";
/// What the proof in a salt line decrypts to.
const PROOF: &str = "pulumi";
const ATTEMPTS: usize = 3;

/// The salt line of sandbox stacks. Their passphrase is empty, so a salt of their own would protect nothing.
pub const SANDBOX_SALT: &str = "v1:c2FuZGJveCE=:v1:NSXFNj7dQhDh0kvW:DAVvQiK0rIUEPLacOGcAvV9tcG14PA==";
/// The key of the empty passphrase under [`SANDBOX_SALT`], which spares every rehearsal the derivation.
const SANDBOX_KEY: &str = "04f3f37633c447edf74f95cfe820dcf1b56578bc9ed6e5d6baf1a07a65d24f61";

/// Asks the user for a passphrase. It is called on a thread that may block, for one question at a time.
pub type PassphrasePrompt = Arc<dyn Fn(PassphraseRequest) -> Result<String> + Send + Sync>;

/// What a [`PassphrasePrompt`] is to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassphraseRequest {
    /// A passphrase for a stack that has none, which is worth asking for twice.
    New,
    Unlock,
    /// The last answer was wrong.
    Retry,
}

/// The passphrase keys of one process. Each salt's key is derived at most once. Clones share their keys.
#[derive(Clone)]
pub struct Keyring {
    source: Arc<Source>,
    locks: Arc<Mutex<HashMap<String, Arc<Lock>>>>,
}

enum Source {
    /// `origin` says where the passphrase came from.
    Given {
        passphrase: Zeroizing<String>,
        origin: &'static str,
    },
    /// `last` is the latest right answer, which is tried before asking again.
    Prompt {
        ask: PassphrasePrompt,
        last: Mutex<Option<Zeroizing<String>>>,
    },
    Unavailable(Diagnostic),
}

impl Keyring {
    /// Takes the passphrase from `PULUMI_CONFIG_PASSPHRASE`, else the file that `PULUMI_CONFIG_PASSPHRASE_FILE` names,
    /// else `prompt`. Having none is an error only when a key is needed. `variable` reads the environment.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>, prompt: Option<PassphrasePrompt>) -> Self {
        let file = variable(FILE_VARIABLE).filter(|file| !file.is_empty());
        Self::new(match (variable(VARIABLE), file, prompt) {
            // An empty variable is a valid passphrase, but it is also what is left of one that a script cleared.
            (Some(passphrase), file, _) if !passphrase.is_empty() || file.is_none() => {
                Source::Given { passphrase: passphrase.into(), origin: VARIABLE }
            }
            (_, Some(file), _) => match fs_err::read_to_string(file).map(Zeroizing::new) {
                Ok(content) => {
                    let passphrase = content.trim_start_matches('\u{feff}').trim().to_owned().into();
                    Source::Given { passphrase, origin: FILE_VARIABLE }
                }
                Err(error) => Source::Unavailable(
                    Diagnostic::error(format!("cannot read the file that {FILE_VARIABLE} names")).caused_by(&error),
                ),
            },
            (_, None, Some(ask)) => Source::Prompt { ask, last: Mutex::default() },
            (_, None, None) => Source::Unavailable(
                Diagnostic::error("the stack's secrets need a passphrase")
                    .with_help(format!("set {VARIABLE} or {FILE_VARIABLE}")),
            ),
        })
    }

    /// A keyring with this passphrase, whatever the environment says.
    pub fn with_passphrase(passphrase: impl Into<String>) -> Self {
        Self::new(Source::Given { passphrase: passphrase.into().into(), origin: "the passphrase given" })
    }

    /// The keyring of sandbox stacks, whose passphrase is empty.
    pub fn sandbox() -> Self {
        let keyring = Self::with_passphrase("");
        let key = Key::new(&hex::decode(SANDBOX_KEY).unwrap_or_default()).map(Arc::new);
        keyring.lock(SANDBOX_SALT).0.key.get_or_init(|| key);
        keyring
    }

    fn new(source: Source) -> Self {
        Self { source: Arc::new(source), locks: Arc::default() }
    }

    /// The way to the key of a stack with this salt line. Nothing is derived or asked until it is unlocked.
    pub fn crypter(&self, salt: &str) -> Arc<dyn Crypter> {
        Arc::new(self.lock(salt))
    }

    /// Starts deriving a key that will be needed, unless that means asking the user.
    pub fn prepare(&self, salt: &str) {
        if matches!(*self.source, Source::Given { .. }) {
            let lock = self.lock(salt).0;
            // A plain thread, so that a command that turns out not to need the key does not wait for it to exit.
            std::thread::spawn(move || _ = lock.open());
        }
    }

    /// Makes the salt line of a new stack. Its key stays on the keyring.
    pub async fn new_salt(&self) -> Result<String> {
        let source = self.source.clone();
        let (line, key) = in_background(move || {
            let salt = random::<8>()?;
            let key = Key::derive(&source.new_passphrase()?, &salt)?;
            Ok((format!("v1:{}:{}", BASE64.encode(salt), key.encrypt(PROOF)?), key))
        })
        .await?;
        self.lock(&line).0.key.get_or_init(|| Ok(Arc::new(key)));
        Ok(line)
    }

    fn lock(&self, salt: &str) -> Unlocker {
        let new =
            || Lock { line: salt.to_owned(), source: self.source.clone(), key: OnceLock::new(), turn: <_>::default() };
        Unlocker(self.locks.lock().entry(salt.to_owned()).or_insert_with(|| Arc::new(new())).clone())
    }
}

impl Source {
    fn new_passphrase(&self) -> Result<Zeroizing<String>> {
        match self {
            Self::Given { passphrase, .. } => Ok(passphrase.clone()),
            Self::Unavailable(why) => Err(why.clone()),
            Self::Prompt { ask, last } => {
                let mut last = last.lock();
                let passphrase = last.take().map_or_else(|| ask(PassphraseRequest::New).map(Zeroizing::new), Ok)?;
                Ok(last.insert(passphrase).clone())
            }
        }
    }

    /// The key that `attempt` gives for the right passphrase.
    fn find_key(&self, attempt: impl Fn(&str) -> Option<Key>) -> Result<Key> {
        let wrong = Diagnostic::error("incorrect passphrase");
        match self {
            Self::Unavailable(why) => Err(why.clone()),
            Self::Given { passphrase, origin } => attempt(passphrase).ok_or_else(|| {
                wrong.with_help(format!("{origin} must hold the passphrase that the stack was made with"))
            }),
            Self::Prompt { ask, last } => {
                let mut last = last.lock();
                if let Some(key) = last.as_ref().and_then(|passphrase| attempt(passphrase)) {
                    return Ok(key);
                }
                for round in 0..ATTEMPTS {
                    let request = if round == 0 { PassphraseRequest::Unlock } else { PassphraseRequest::Retry };
                    let passphrase = Zeroizing::new(ask(request)?);
                    if let Some(key) = attempt(&passphrase) {
                        *last = Some(passphrase);
                        return Ok(key);
                    }
                }
                Err(wrong.with_help("enter the passphrase that the stack was made with"))
            }
        }
    }
}

/// One salt line and, once it has been asked for, its key or the reason that there is none.
struct Lock {
    line: String,
    source: Arc<Source>,
    key: OnceLock<Result<Arc<Key>>>,
    /// Lets callers queue without a thread each.
    turn: tokio::sync::Mutex<()>,
}

impl Lock {
    fn open(&self) -> Result<Arc<Key>> {
        let derive = || {
            let parts = self.line.strip_prefix("v1:").and_then(|rest| rest.split_once(':'));
            let parts = parts.filter(|(_, proof)| is_ciphertext(proof));
            let (salt, proof) =
                parts.and_then(|(salt, proof)| Some((BASE64.decode(salt).ok()?, proof))).ok_or_else(|| {
                    Diagnostic::error("the stack's `encryptionsalt` is damaged")
                        .with_help("restore that line from version control")
                })?;
            let proven = |key: &Key| key.decrypt(proof).is_ok_and(|text| text == PROOF);
            self.source.find_key(|passphrase| Key::derive(passphrase, &salt).ok().filter(proven)).map(Arc::new)
        };
        self.key.get_or_init(derive).clone()
    }
}

struct Unlocker(Arc<Lock>);

#[async_trait]
impl Crypter for Unlocker {
    async fn unlock(&self) -> Result<Arc<dyn Cipher>> {
        let _turn = self.0.turn.lock().await;
        let lock = self.0.clone();
        match self.0.key.get() {
            Some(key) => Ok(key.clone()?),
            None => Ok(in_background(move || lock.open()).await?),
        }
    }
}

async fn in_background<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let stopped = |error| Diagnostic::error("deriving the stack's key was interrupted").caused_by(&error);
    tokio::task::spawn_blocking(work).await.map_err(stopped)?
}
