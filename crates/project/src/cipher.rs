//! A stack's key, in Pulumi's format: PBKDF2-HMAC-SHA256 from a passphrase, and AES-256-GCM for each value.

use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use purlin_model::{Cipher, Diagnostic, Result};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use zeroize::Zeroizing;

const ROUNDS: NonZeroU32 = NonZeroU32::new(1_000_000).expect("not zero");

/// An AES-256-GCM key that writes `v1:<nonce>:<ciphertext>`. Keys from a cloud's key service use the same form.
pub struct Key(LessSafeKey);

impl Key {
    /// The key with these 32 bytes.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let key =
            UnboundKey::new(&AES_256_GCM, bytes).map_err(|_| Diagnostic::error("a stack's key must be 32 bytes"))?;
        Ok(Self(LessSafeKey::new(key)))
    }

    pub(crate) fn derive(passphrase: &str, salt: &[u8]) -> Result<Self> {
        let mut bytes = Zeroizing::new([0; 32]);
        ring::pbkdf2::derive(ring::pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, passphrase.as_bytes(), &mut *bytes);
        Self::new(&*bytes)
    }
}

impl Cipher for Key {
    fn encrypt(&self, plaintext: &str) -> Result<String> {
        let (nonce, mut bytes) = (random()?, plaintext.as_bytes().to_vec());
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .map_err(|_| Diagnostic::error("a secret is too large to encrypt"))?;
        Ok(format!("v1:{}:{}", BASE64.encode(nonce), BASE64.encode(bytes)))
    }

    fn decrypt(&self, ciphertext: &str) -> Result<String> {
        let (nonce, mut bytes) = split_ciphertext(ciphertext).ok_or_else(|| {
            Diagnostic::error("a secret is not in the form that a passphrase gives")
                .with_help("set it again with `purlin config set --secret`")
        })?;
        let plaintext = self.0.open_in_place(nonce, Aad::empty(), &mut bytes).map_err(|_| {
            Diagnostic::error("a secret was encrypted for another stack, or has been altered")
                .with_help("set it again with `purlin config set --secret`, or copy it with `purlin config cp`")
        })?;
        String::from_utf8(plaintext.to_vec()).map_err(|_| Diagnostic::error("a secret is not UTF-8 text"))
    }
}

pub(crate) fn is_ciphertext(text: &str) -> bool {
    split_ciphertext(text).is_some()
}

fn split_ciphertext(text: &str) -> Option<(Nonce, Vec<u8>)> {
    let (nonce, bytes) = text.trim().strip_prefix("v1:")?.split_once(':')?;
    Some((Nonce::try_assume_unique_for_key(&BASE64.decode(nonce).ok()?).ok()?, BASE64.decode(bytes).ok()?))
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Diagnostic::error("the system gives no random numbers"))?;
    Ok(bytes)
}
