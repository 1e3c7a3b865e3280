//! `purlin stack change-secrets-provider`.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Cipher, Crypter, Diagnostic, Result};
use purlin_project::{SecretsSettings, StackFile};
use purlin_state::{Keyring, Locked, SecretsProvider};

use crate::failure::Failure;
use crate::secrets::{self, Passphrase, is_passphrase};
use crate::stack::{Stack, state_crypter};
use crate::ui;

/// Encrypt a stack's config and state with a new key
///
/// From one passphrase to another, the new one is asked for, or read from standard input if there is no terminal. If it is
/// interrupted, run it again in the same way.
#[derive(clap::Args)]
pub struct Args {
    /// passphrase, awskms://KEY or azurekeyvault://VAULT/keys/KEY
    provider: String,
}

pub async fn run(args: Args, stack: &Stack) -> Result<(), Failure> {
    let mut file = stack.file()?;
    let mut locked = stack.backend.lock(&stack.id).await?;
    let result = change(&args.provider, stack, &mut file, &mut locked).await;
    locked.take_warnings().iter().for_each(ui::diagnostic);
    locked.release().await;
    result?;
    ui::note(format!("Stack '{}' has a new key. Its backups and history keep the old one.", stack.name()));
    Ok(())
}

async fn change(provider: &str, stack: &Stack, file: &mut StackFile, locked: &mut Locked) -> Result<(), Failure> {
    let before = locked.state().clone();
    if before.is_sandbox() {
        return Err(Diagnostic::error("a sandbox stack's passphrase is always empty").into());
    }
    // The old key is proven before the new one is asked for.
    let old = stack.key(&before)?;
    let opened = before.unsealed(state_crypter(&before)?.as_ref()).await;
    let begun = old.other_salt().filter(|_| opened.is_err() && is_passphrase(provider));
    if file.settings().has_secrets() || begun.is_some() {
        old.unlock().await?;
    }
    let mut state = before.clone();
    let new = match begun {
        // An earlier attempt saved the state and not the config, so the new passphrase is the one that opens the state.
        Some(salt) => {
            let new = NewKey::with_passphrase(Some(salt)).await?;
            state.snapshot = before.unsealed(&new).await.map_err(|error| old.explain(error))?;
            new
        }
        None => {
            state.snapshot = opened.map_err(|error| old.explain(error))?;
            NewKey::make(provider, old.provider().is_some_and(|provider| provider.kind == "passphrase")).await?
        }
    };
    let settings = secrets::reencrypted(secrets::listed(file.settings()), old.as_ref(), &new).await?;
    state.seal(&new).await?;
    locked.save(state).await?;
    let edited = file.edit(|edit| {
        edit.set_secrets(&new.settings);
        settings.into_iter().try_for_each(|(path, value)| edit.set(&path, value))
    });
    if edited.is_err() {
        // No run could open a state and a config that are under two passphrases.
        locked.save(before).await?;
    }
    Ok(edited?)
}

struct NewKey {
    settings: SecretsSettings,
    crypter: Arc<dyn Crypter>,
}

impl NewKey {
    async fn make(provider: &str, had_passphrase: bool) -> Result<Self, Failure> {
        if had_passphrase && is_passphrase(provider) {
            return Ok(Self::with_passphrase(None).await?);
        }
        let settings = secrets::create(Some(provider), Passphrase::Users).await?;
        Ok(Self { crypter: secrets::crypter(&settings, Passphrase::Users), settings })
    }

    /// The environment holds the old passphrase, so the new one must come another way.
    async fn with_passphrase(salt: Option<&str>) -> Result<Self> {
        let keyring = purlin_project::Keyring::with_passphrase(new_passphrase()?);
        let salt = match salt {
            Some(salt) => salt.to_owned(),
            None => keyring.new_salt().await?,
        };
        let crypter = keyring.crypter(&salt);
        Ok(Self { settings: SecretsSettings { salt: Some(salt), ..SecretsSettings::default() }, crypter })
    }
}

fn new_passphrase() -> Result<String> {
    if ui::is_interactive() {
        return secrets::ask(purlin_project::PassphraseRequest::New);
    }
    match std::io::stdin().lines().next() {
        Some(Ok(line)) => Ok(line.trim().to_owned()),
        _ => Err(Diagnostic::error("no new passphrase was given").with_help("write it to standard input")),
    }
}

#[async_trait]
impl Crypter for NewKey {
    async fn unlock(&self) -> Result<Arc<dyn Cipher>> {
        self.crypter.unlock().await
    }
}

impl Keyring for NewKey {
    fn provider(&self) -> Option<SecretsProvider> {
        secrets::to_state(&self.settings)
    }
}
