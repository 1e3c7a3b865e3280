//! Opening a stack's secrets provider.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use purlin_model::{Cipher, Crypter, Diagnostic, Result};
use purlin_project::document::Node;
use purlin_project::{
    ConfigPath, Key, Keyring, PassphraseRequest, SANDBOX_SALT, SecretsSettings, Setting, Settings, StackFile,
};
use purlin_remote::{KeyService, Variables};
use purlin_state::SecretsProvider;
use serde_json::json;
use tokio::sync::OnceCell;

use crate::failure::Failure;
use crate::{ui, variables};

const PASSPHRASE: &str = "passphrase";
const CLOUD: &str = "cloud";

/// Whose passphrase a stack's secrets are under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passphrase {
    /// From the environment or a prompt.
    Users,
    /// The empty one of every sandbox stack.
    Sandbox,
}

impl Passphrase {
    /// One keyring per process, so that no key is derived twice and no question asked twice.
    fn keyring(self) -> &'static Keyring {
        static USERS: LazyLock<Keyring> =
            LazyLock::new(|| Keyring::from_variables(variable, ui::is_interactive().then(|| Arc::new(ask) as _)));
        static SANDBOX: LazyLock<Keyring> = LazyLock::new(Keyring::sandbox);
        match self {
            Self::Users => &USERS,
            Self::Sandbox => &SANDBOX,
        }
    }
}

/// The keyring's view of the environment, in which an empty passphrase counts.
fn variable(name: &str) -> Option<String> {
    let value = match name {
        "PULUMI_CONFIG_PASSPHRASE_FILE" => variables::path(name)?.into_os_string(),
        _ => std::env::var_os(name)?,
    };
    Some(value.to_string_lossy().into_owned())
}

/// Asks for a passphrase at the terminal.
pub fn ask(request: PassphraseRequest) -> Result<String> {
    let secret = |question| ui::prompt::secret(question).map_err(Failure::into_diagnostic);
    match request {
        PassphraseRequest::Unlock => secret("Passphrase for the stack's secrets"),
        PassphraseRequest::Retry => secret("Incorrect passphrase; try again"),
        PassphraseRequest::New => loop {
            let passphrase = secret("New passphrase for the stack's secrets")?;
            if passphrase == secret("The same passphrase again")? {
                return Ok(passphrase);
            }
            ui::note("The two differ.");
        },
    }
}

/// The way to the key of a stack with these settings. Nothing is derived, asked or refused until it is unlocked.
pub fn crypter(settings: &SecretsSettings, passphrase: Passphrase) -> Arc<dyn Crypter> {
    match (key_service(settings.provider.as_deref()), &settings.salt) {
        (Some(url), _) => match &settings.encrypted_key {
            Some(encrypted_key) => Wrapped::shared(url, encrypted_key),
            None => Arc::new(Unavailable(
                Diagnostic::error("the stack has secrets, but no `encryptedkey` to decrypt them with")
                    .with_help("restore that line of the stack's config file from version control"),
            )),
        },
        (None, Some(salt)) => passphrase.keyring().crypter(salt),
        (None, None) => Arc::new(Unavailable(
            Diagnostic::error("the stack has secrets, but no `encryptionsalt` to decrypt them with")
                .with_help("restore that line of the stack's config file from version control"),
        )),
    }
}

/// Starts deriving a key that a run is going to need, unless that means asking the user.
pub fn prepare(settings: &SecretsSettings, passphrase: Passphrase) {
    if let (None, Some(salt)) = (key_service(settings.provider.as_deref()), &settings.salt) {
        passphrase.keyring().prepare(salt);
    }
}

/// Makes the key of a new stack. `provider` is the value of `--secrets-provider`.
pub async fn create(provider: Option<&str>, passphrase: Passphrase) -> Result<SecretsSettings> {
    let salt = match (key_service(provider), passphrase) {
        (Some(_), Passphrase::Sandbox) => {
            return Err(Diagnostic::error("a sandbox stack cannot use a cloud's key service")
                .with_help("leave out `--secrets-provider`"));
        }
        (Some(url), Passphrase::Users) => {
            let encrypted_key = open_key_service(url).await?.generate().await?;
            return Ok(SecretsSettings { provider: Some(url.into()), encrypted_key: Some(encrypted_key), salt: None });
        }
        (None, Passphrase::Users) => passphrase.keyring().new_salt().await?,
        (None, Passphrase::Sandbox) => SANDBOX_SALT.to_owned(),
    };
    Ok(SecretsSettings { salt: Some(salt), ..SecretsSettings::default() })
}

/// The settings of `file`. A file that has none is first given those that its state records, or else new ones.
pub async fn establish(
    file: &mut StackFile,
    recorded: Option<&SecretsProvider>,
    passphrase: Passphrase,
) -> Result<SecretsSettings> {
    if has_key(file.secrets()) {
        return Ok(file.secrets().clone());
    }
    let settings = match Some(from_state(recorded)?).filter(has_key) {
        Some(settings) => settings,
        None => create(file.secrets().provider.as_deref(), passphrase).await?,
    };
    file.edit(|edit| {
        // Another process may have been quicker, and may already have encrypted something with its key.
        if !has_key(edit.before().secrets()) {
            edit.set_secrets(&settings);
        }
        Ok(())
    })?;
    Ok(file.secrets().clone())
}

/// Whether these settings lead to a key.
pub fn has_key(settings: &SecretsSettings) -> bool {
    match key_service(settings.provider.as_deref()) {
        Some(_) => settings.encrypted_key.is_some(),
        None => settings.salt.is_some(),
    }
}

/// Reads a deployment's `secrets_providers`.
pub fn from_state(recorded: Option<&SecretsProvider>) -> Result<SecretsSettings> {
    let field = |name: &str| recorded?.state[name].as_str().map(str::to_owned);
    match recorded.map_or("", |recorded| &recorded.kind) {
        "" => Ok(SecretsSettings::default()),
        PASSPHRASE => Ok(SecretsSettings { salt: field("salt"), ..SecretsSettings::default() }),
        CLOUD => Ok(SecretsSettings { provider: field("url"), encrypted_key: field("encryptedkey"), salt: None }),
        other => Err(Diagnostic::error(format!("the stack's secrets provider, `{other}`, is not supported"))
            .with_help("run `pulumi stack change-secrets-provider passphrase` before moving the stack to purlin")),
    }
}

/// The `secrets_providers` of a deployment whose secrets are under these settings.
pub fn to_state(settings: &SecretsSettings) -> Option<SecretsProvider> {
    let (kind, state) = match key_service(settings.provider.as_deref()) {
        Some(url) => (CLOUD, json!({"url": url, "encryptedkey": settings.encrypted_key})),
        None => (PASSPHRASE, json!({"salt": settings.salt})),
    };
    has_key(settings).then(|| SecretsProvider { kind: kind.to_owned(), state })
}

/// Each of `settings`, with its path.
pub fn listed(settings: &Settings) -> Vec<(ConfigPath, Setting)> {
    settings.0.iter().map(|(key, setting)| (key.clone().into(), setting.clone())).collect()
}

/// The values of `settings`, with their secrets moved from one key to another. No key is asked for unless there is a
/// secret.
pub async fn reencrypted(
    settings: Vec<(ConfigPath, Setting)>,
    old: &dyn Crypter,
    new: &dyn Crypter,
) -> Result<Vec<(ConfigPath, Node)>> {
    let mut moved = Vec::new();
    for (path, setting) in settings {
        let value = match setting.is_secret() {
            true => setting.reencrypted(&*old.unlock().await?, &*new.unlock().await?)?,
            false => setting.value,
        };
        moved.push((path, value));
    }
    Ok(moved)
}

/// Whether a value of `--secrets-provider` means a passphrase.
pub fn is_passphrase(provider: &str) -> bool {
    matches!(provider, "" | "default" | PASSPHRASE)
}

/// The URL of the key service that `provider` names, if it names anything but a passphrase.
fn key_service(provider: Option<&str>) -> Option<&str> {
    provider.filter(|provider| !is_passphrase(provider))
}

/// A key that a cloud's key service unwraps when it is first needed.
struct Wrapped {
    url: String,
    encrypted_key: String,
    key: OnceCell<Result<Arc<Key>>>,
}

impl Wrapped {
    /// One for each key in a process, so that the service is asked once.
    fn shared(url: &str, encrypted_key: &str) -> Arc<Self> {
        static KNOWN: Mutex<Vec<Arc<Wrapped>>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock();
        if let Some(found) = known.iter().find(|known| known.url == url && known.encrypted_key == encrypted_key) {
            return found.clone();
        }
        let new = Arc::new(Self { url: url.into(), encrypted_key: encrypted_key.into(), key: OnceCell::new() });
        known.push(new.clone());
        new
    }
}

#[async_trait]
impl Crypter for Wrapped {
    async fn unlock(&self) -> Result<Arc<dyn Cipher>> {
        let unwrap = async {
            let bytes = open_key_service(&self.url).await?.decrypt(&self.encrypted_key).await?;
            Key::new(&bytes).map(Arc::new)
        };
        Ok(self.key.get_or_init(|| unwrap).await.clone()?)
    }
}

/// Pulumi's variable lets one machine reach the same key by another URL, with another profile, say.
async fn open_key_service(url: &str) -> Result<KeyService> {
    let other_url = variables::text("PULUMI_CLOUD_SECRET_OVERRIDE");
    KeyService::open(other_url.as_deref().unwrap_or(url), &Variables::of_process()).await
}

/// A key that cannot be had, which matters only to a stack that has secrets.
struct Unavailable(Diagnostic);

#[async_trait]
impl Crypter for Unavailable {
    async fn unlock(&self) -> Result<Arc<dyn Cipher>> {
        Err(self.0.clone())
    }
}
