//! A stack's key, kept wrapped by a key that never leaves a cloud's key service.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use purlin_model::{Diagnostic, Result};
use ring::rand::{SecureRandom, SystemRandom};
use serde_json::Value as Json;
use zeroize::Zeroizing;

use crate::{Variables, address::Address, aws::Kms, azure::Vault};

/// The 32 bytes that encrypt a stack's secrets.
pub type DataKey = Zeroizing<Vec<u8>>;

/// The key at an `awskms://` or `azurekeyvault://` URL.
#[derive(Debug)]
pub struct KeyService {
    url: String,
    client: Client,
}

#[derive(Debug)]
enum Client {
    Aws(Box<Kms>),
    Azure(Box<Vault>),
}

impl KeyService {
    /// Checks the URL. Nothing is sent yet.
    pub async fn open(url: &str, variables: &Variables) -> Result<Self> {
        let unsupported = || {
            Diagnostic::error(format!(
                "the secrets provider `{}` is not supported",
                url.split("://").next().unwrap_or(url)
            ))
            .with_help("use `passphrase`, `awskms://KEY` or `azurekeyvault://VAULT/keys/KEY`")
        };
        let mut address = if url.contains("://") { Address::parse(url)? } else { return Err(unsupported()) };
        let client = match address.scheme.as_str() {
            "awskms" => Client::Aws(Box::new(Kms::open(&mut address, variables).await?)),
            "azurekeyvault" => Client::Azure(Box::new(Vault::open(&mut address, variables)?)),
            _ => return Err(unsupported()),
        };
        address.refuse_the_rest()?;
        Ok(Self { url: url.to_owned(), client })
    }

    /// Makes a data key, and returns it wrapped, as a stack's `encryptedkey`.
    ///
    /// It is unwrapped once first: permission to encrypt without permission to decrypt would lose every secret.
    pub async fn generate(&self) -> Result<String> {
        let mut key = DataKey::new(vec![0; 32]);
        SystemRandom::new().fill(&mut key).map_err(|_| Diagnostic::error("the system gives no random numbers"))?;
        let wrapped = match &self.client {
            Client::Aws(kms) => kms.wrap(&key).await,
            Client::Azure(vault) => vault.wrap(&key).await,
        };
        let encrypted_key = BASE64.encode(wrapped.map_err(|error| self.failed("encrypt", &error))?);
        if self.decrypt(&encrypted_key).await? != key {
            return Err(self.failed("decrypt", &Diagnostic::error("it gave back another key")));
        }
        Ok(encrypted_key)
    }

    /// The data key of a stack with this `encryptedkey`.
    pub async fn decrypt(&self, encrypted_key: &str) -> Result<DataKey> {
        let wrapped = BASE64.decode(encrypted_key).map_err(|_| {
            Diagnostic::error("the stack's `encryptedkey` is damaged")
                .with_help("restore that line from version control")
        })?;
        let key = match &self.client {
            Client::Aws(kms) => kms.unwrap(&wrapped).await,
            Client::Azure(vault) => vault.unwrap(&wrapped).await,
        };
        key.map(DataKey::new).map_err(|error| self.failed("decrypt", &error))
    }

    fn failed(&self, action: &str, cause: &Diagnostic) -> Diagnostic {
        let detail = [Some(&cause.message), cause.detail.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>();
        let mut error = Diagnostic::error(format!("cannot {action} the stack's key with {}", self.url));
        error.help.clone_from(&cause.help);
        error.with_detail(detail.join(": "))
    }
}

/// The bytes in a field of a key service's answer.
pub(crate) fn decoded(alphabet: &impl Engine, field: &Json) -> Result<Vec<u8>> {
    let bytes = field.as_str().and_then(|text| alphabet.decode(text).ok());
    bytes.ok_or_else(|| Diagnostic::error("the answer is not in the expected form"))
}
