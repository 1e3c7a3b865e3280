//! `purlin stack change-secrets-provider`.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Cipher, Crypter, Diagnostic, Result};
use purlin_project::{SecretsSettings, StackFile};
use purlin_state::{Keyring, Locked, SecretsProvider};

use crate::failure::Failure;
use crate::secrets::{self, Passphrase};
use crate::stack::{Stack, state_crypter};
use crate::ui;

/// Encrypt a stack's config and state with a new key
///
/// From one passphrase to another, the new one is asked for, or read from standard input if there is no terminal.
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
    let mut state = before.clone();
    state.snapshot = before.unsealed(state_crypter(&before)?.as_ref()).await?;
    let old = stack.key(&before)?;
    if file.settings().has_secrets() {
        old.unlock().await?;
    }
    let had_passphrase = old.provider().is_some_and(|provider| provider.kind == "passphrase");
    let new = NewKey::make(provider, had_passphrase).await?;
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
        if had_passphrase && matches!(provider, "passphrase" | "default") {
            // The environment holds the old passphrase, so the new one must come another way.
            let keyring = purlin_project::Keyring::with_passphrase(new_passphrase()?);
            let salt = keyring.new_salt().await?;
            let crypter = keyring.crypter(&salt);
            return Ok(Self { settings: SecretsSettings { salt: Some(salt), ..SecretsSettings::default() }, crypter });
        }
        let settings = secrets::create(Some(provider), Passphrase::Users).await?;
        Ok(Self { crypter: secrets::crypter(&settings, Passphrase::Users), settings })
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
