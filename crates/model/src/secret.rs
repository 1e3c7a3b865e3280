//! Turning secrets into ciphertext and back.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Diagnostic, Result, Value, json, signature};

/// The way to a stack's key. Getting the key is slow and may prompt, so ask only when there is a secret.
#[async_trait]
pub trait Crypter: Send + Sync {
    /// The cipher, proven against the stack's salt. The key is derived at most once, however often this is called.
    async fn unlock(&self) -> Result<Arc<dyn Cipher>>;
}

/// A stack's key, ready for use.
pub trait Cipher: Send + Sync {
    fn encrypt(&self, plaintext: &str) -> Result<String>;
    fn decrypt(&self, ciphertext: &str) -> Result<String>;
}

impl Value {
    /// Turns every secret inside into [`Value::Sealed`].
    pub fn seal(&mut self, cipher: &dyn Cipher) -> Result<()> {
        self.rewrite_outer_secrets(&mut |secret| match secret {
            Self::Sealed(_) => Ok(secret.clone()),
            _ => cipher.encrypt(&plaintext_of(secret, Some(cipher))?).map(Self::Sealed),
        })
    }

    /// Turns every [`Value::Sealed`] inside back into a secret.
    pub fn unseal(&mut self, cipher: &dyn Cipher) -> Result<()> {
        self.rewrite_outer_secrets(&mut |secret| {
            let mut opened = match secret {
                Self::Sealed(ciphertext) => json::parse_plaintext(&cipher.decrypt(ciphertext)?)?,
                _ => std::mem::take(secret),
            };
            opened.unmarked_mut().unseal(cipher)?;
            Ok(opened)
        })
    }

    /// Turns every unsealed secret inside into the `plaintext` object of `stack export --show-secrets`.
    pub fn expose(&mut self) -> Result<()> {
        self.rewrite_outer_secrets(&mut |secret| match secret {
            Self::Sealed(_) => Ok(secret.clone()),
            _ => Ok(signature::signed(signature::SECRET, [("plaintext", Some(plaintext_of(secret, None)?.into()))])),
        })
    }

    fn rewrite_outer_secrets(&mut self, edit: &mut impl FnMut(&mut Self) -> Result<Self>) -> Result<()> {
        match self {
            Self::Secret(_) | Self::Sealed(_) => edit(self).map(|edited| *self = edited),
            Self::Array(items) => items.iter_mut().try_for_each(|item| item.rewrite_outer_secrets(edit)),
            Self::Object(fields) => fields.values_mut().try_for_each(|field| field.rewrite_outer_secrets(edit)),
            Self::Dependent(dependent) => dependent.value.rewrite_outer_secrets(edit),
            _ => Ok(()),
        }
    }
}

/// The JSON that is encrypted for a secret. Secrets within it keep their marks, as `plaintext` objects.
fn plaintext_of(secret: &Value, cipher: Option<&dyn Cipher>) -> Result<String> {
    let mut content = secret.unmarked().clone();
    cipher.map_or(Ok(()), |cipher| content.unseal(cipher))?;
    content.expose()?;
    serde_json::to_string(&content).map_err(|error| Diagnostic::error("cannot encode a secret").caused_by(&error))
}
