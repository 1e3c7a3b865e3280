//! Which key a stack's secrets are under. Its config file and its state each name one, and they may differ.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use purlin_model::{Cipher, Crypter, Diagnostic, Result};
use purlin_project::{SANDBOX_SALT, SecretsSettings, StackFile};
use purlin_state::{Keyring, SecretsProvider, State};
use tokio::sync::OnceCell;

use crate::secrets::{self, Passphrase, from_state, to_state};

/// The key that a stack's secrets are written with. If the stack has none, the first unlock makes one.
pub struct StackKey {
    /// Where a key that is made, or that config comes to need, is saved.
    file: Option<StackFile>,
    recorded: Option<SecretsProvider>,
    passphrase: Passphrase,
    settings: OnceLock<SecretsSettings>,
    crypter: OnceCell<Arc<dyn Crypter>>,
}

impl StackKey {
    /// The key to write state with. One that only the state names is not copied to the file.
    pub(super) fn new(file: Option<StackFile>, state: &State) -> Self {
        let in_file = file.as_ref().map(|file| file.secrets().clone()).filter(secrets::has_key);
        let known = in_file.or_else(|| from_state(state.secrets_provider.as_ref()).ok().filter(secrets::has_key));
        Self::with(file, state, known)
    }

    /// The key to write config with, which the file must therefore name.
    pub(super) fn for_config(file: StackFile, state: &State) -> Self {
        let known = Some(file.secrets().clone()).filter(secrets::has_key);
        Self::with(Some(file), state, known)
    }

    fn with(file: Option<StackFile>, state: &State, known: Option<SecretsSettings>) -> Self {
        Self {
            file,
            recorded: state.secrets_provider.clone(),
            passphrase: if state.is_sandbox() { Passphrase::Sandbox } else { Passphrase::Users },
            settings: known.map_or_else(OnceLock::new, OnceLock::from),
            crypter: OnceCell::new(),
        }
    }

    /// Starts deriving the key in the background, unless that means asking the user.
    pub fn prepare(&self) {
        if let Some(settings) = self.settings.get() {
            secrets::prepare(settings, passphrase_of(settings));
        }
    }

    /// The salt of the state's passphrase, if the config file has another.
    pub fn other_salt(&self) -> Option<&str> {
        let in_file = self.settings.get()?.salt.as_deref()?;
        self.recorded.as_ref()?.state["salt"].as_str().filter(|salt| *salt != in_file)
    }

    /// Adds the way out to a failure to unlock, if the state and the config may be under two passphrases.
    pub fn explain(&self, error: Diagnostic) -> Diagnostic {
        match self.other_salt() {
            Some(_) => error.with_help(
                "the state and the config file have different keys, as after an interrupted change of passphrase\n\
                 to finish it, run `purlin stack change-secrets-provider passphrase` again: with the old passphrase \
                 in the environment, and the same new one",
            ),
            None => error,
        }
    }

    async fn establish(&self) -> Result<SecretsSettings> {
        match (self.settings.get(), self.file.clone()) {
            (Some(settings), _) => Ok(settings.clone()),
            (None, Some(mut file)) => secrets::establish(&mut file, self.recorded.as_ref(), self.passphrase).await,
            (None, None) => secrets::create(None, self.passphrase).await,
        }
    }
}

#[async_trait]
impl Crypter for StackKey {
    async fn unlock(&self) -> Result<Arc<dyn Cipher>> {
        let open = async || -> Result<_> {
            let established = self.establish().await?;
            let settings = self.settings.get_or_init(|| established);
            Ok(secrets::crypter(settings, passphrase_of(settings)))
        };
        self.crypter.get_or_try_init(open).await?.unlock().await.map_err(|error| self.explain(error))
    }
}

impl Keyring for StackKey {
    fn provider(&self) -> Option<SecretsProvider> {
        to_state(self.settings.get()?)
    }
}

/// The key that the secrets in `state` were sealed with.
pub fn state_crypter(state: &State) -> Result<Arc<dyn Crypter>> {
    let settings = from_state(state.secrets_provider.as_ref())?;
    Ok(secrets::crypter(&settings, passphrase_of(&settings)))
}

pub(super) fn passphrase_of(settings: &SecretsSettings) -> Passphrase {
    if settings.salt.as_deref() == Some(SANDBOX_SALT) { Passphrase::Sandbox } else { Passphrase::Users }
}
