use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::Mutex;

use super::azure_cli::{self, Scope};
use super::{Login, Principal, Token, oauth};
use crate::transport::Transport;
use crate::{Cloud, CloudChoice, Error, ErrorKind, Options, Outcome, Settings};

/// A token is renewed this many seconds before it expires.
const RENEWAL_MARGIN: i64 = 300;

/// A login to one cloud, which gives tokens for any audience and keeps them until they near their end.
///
/// Clones share their tokens, and concurrent callers share one login.
#[derive(Clone)]
pub struct Credential(Arc<Inner>);

struct Inner {
    cloud: Cloud,
    login: Login,
    subscription_id: Option<String>,
    transport: Transport,
    /// With the second at which to renew each.
    tokens: Mutex<HashMap<AudienceAndTenant, (Token, i64)>>,
}

type AudienceAndTenant = (String, Option<String>);

impl Credential {
    /// Settles which cloud and login the settings mean. It asks for no token yet.
    pub async fn connect(settings: &Settings, options: Options) -> Result<Self, Error> {
        Self::over(settings, Transport::new(options).for_logins()).await
    }

    pub(crate) async fn over(settings: &Settings, transport: Transport) -> Result<Self, Error> {
        let mut cloud = match &settings.cloud {
            CloudChoice::Unspecified => Cloud::named("public")?,
            CloudChoice::Known(cloud) => (**cloud).clone(),
            CloudChoice::MetadataHost(host) => Cloud::discover(host, &transport).await?,
        };
        let login = match settings.login.clone() {
            Login::ManagedIdentityOrCli { identity, program } => {
                if oauth::has_managed_identity(&transport, &identity, &cloud.audience).await {
                    Login::ManagedIdentity(identity)
                } else {
                    Login::Cli { program, tenant_id: None }
                }
            }
            login => login,
        };
        let mut subscription_id = settings.subscription_id.clone();
        if let Login::Cli { program, .. } = &login {
            let account = azure_cli::account(program).await.map_err(|reason| failure(&login, reason))?;
            cloud = reconcile(&settings.cloud, cloud, &account.environment_name)?;
            subscription_id.get_or_insert(account.id);
        }
        Ok(Self(Arc::new(Inner { cloud, login, subscription_id, transport, tokens: Mutex::default() })))
    }

    pub fn cloud(&self) -> &Cloud {
        &self.0.cloud
    }

    pub fn login(&self) -> &Login {
        &self.0.login
    }

    /// The configured subscription, or else the Azure CLI's.
    pub fn subscription_id(&self) -> Option<&str> {
        self.0.subscription_id.as_deref()
    }

    /// A token for an audience such as [`Cloud::audience`] or [`blob::AUDIENCE`](crate::blob::AUDIENCE).
    pub async fn token(&self, audience: &str) -> Result<Token, Error> {
        self.token_in(None, audience).await
    }

    /// A token from the login's own tenant, or from another.
    pub(crate) async fn token_in(&self, tenant_id: Option<&str>, audience: &str) -> Result<Token, Error> {
        let key = (audience.to_owned(), tenant_id.map(str::to_owned));
        let mut tokens = self.0.tokens.lock().await;
        let now = Timestamp::now().as_second();
        if let Some((token, _)) = tokens.get(&key).filter(|(_, renewal)| now < *renewal) {
            return Ok(token.clone());
        }
        let token = match self.fetch(tenant_id, audience).await {
            Ok(token) => token,
            Err(reason) => {
                // A renewal that fails does not spoil what is left of the old token.
                let old = tokens.get(&key).map(|(token, _)| token).filter(|token| token.expires > Timestamp::now());
                return old.cloned().ok_or_else(|| failure(self.login(), reason));
            }
        };
        // The CLI hands out the token that it has, however little is left of it.
        let margin = RENEWAL_MARGIN.min((token.expires.as_second() - now) / 2);
        tokens.insert(key, (token.clone(), token.expires.as_second() - margin));
        Ok(token)
    }

    async fn fetch(&self, other_tenant: Option<&str>, audience: &str) -> Result<Token, String> {
        let Inner { cloud, login, transport, .. } = &*self.0;
        match login {
            Login::Certificate { principal, .. } | Login::Secret { principal, .. } | Login::Oidc { principal, .. } => {
                let tenant_id = other_tenant.unwrap_or(&principal.tenant_id).to_owned();
                let principal = Principal { tenant_id, client_id: principal.client_id.clone() };
                oauth::client_credentials(transport, cloud, login, &principal, audience).await
            }
            Login::Cli { program, tenant_id } => {
                let tenant = other_tenant.or(tenant_id.as_deref()).map(Scope::Tenant);
                let scope = tenant.or(self.subscription_id().map(Scope::Subscription)).unwrap_or(Scope::Selected);
                azure_cli::token(program, scope, audience).await
            }
            Login::ManagedIdentity(identity) | Login::ManagedIdentityOrCli { identity, .. } => match other_tenant {
                Some(_) => Err("it belongs to one tenant, so auxiliaryTenantIds cannot be used".into()),
                None => oauth::managed_identity(transport, identity, audience).await,
            },
        }
    }
}

/// The cloud to use with a CLI that is logged in to `cli_cloud`.
fn reconcile(choice: &CloudChoice, chosen: Cloud, cli_cloud: &str) -> Result<Cloud, Error> {
    match choice {
        CloudChoice::Unspecified => Cloud::named(cli_cloud),
        CloudChoice::Known(_) if Cloud::named(cli_cloud).ok().as_ref() != Some(&chosen) => {
            Err(Error::settings(format!(
                "the configured cloud is {}, but the Azure CLI is logged in to {cli_cloud}; run `az cloud set` and `az login`",
                chosen.name
            )))
        }
        _ => Ok(chosen),
    }
}

fn failure(login: &Login, reason: String) -> Error {
    Error::new(ErrorKind::Login { method: login.method(), reason }, Outcome::Rejected)
}
