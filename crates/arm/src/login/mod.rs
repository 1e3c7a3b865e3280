//! The ways to log in, and the tokens that they give.

mod azure_cli;
mod certificate;
mod credential;
mod der;
mod oauth;
mod pfx;
mod token;

use std::path::PathBuf;

pub use credential::Credential;
pub use token::{Claims, Token};

use crate::Secret;

/// A way to log in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Login {
    /// A service principal with an RSA key and its certificate in a PFX (PKCS #12) file.
    Certificate {
        principal: Principal,
        path: PathBuf,
        password: Secret,
    },
    /// A service principal with a client secret.
    Secret {
        principal: Principal,
        secret: Secret,
    },
    /// A service principal that trusts another issuer's token.
    Oidc {
        principal: Principal,
        source: OidcSource,
    },
    ManagedIdentity(ManagedIdentity),
    /// Whoever ran `az login`.
    Cli {
        program: PathBuf,
        tenant_id: Option<String>,
    },
    /// The end of Microsoft's default chain: the managed identity if this machine has one, else the Azure CLI.
    ManagedIdentityOrCli {
        identity: ManagedIdentity,
        program: PathBuf,
    },
}

/// An application in a tenant.
#[derive(Clone, Debug)]
pub struct Principal {
    pub tenant_id: String,
    pub client_id: String,
}

/// Where the other issuer's token comes from. A file or URL is read again for each login, as those tokens are short-lived.
#[derive(Clone, Debug)]
pub enum OidcSource {
    Token(Secret),
    File(PathBuf),
    /// An endpoint in the manner of GitHub Actions.
    Request {
        url: String,
        bearer: Secret,
        audience: String,
    },
}

/// The identity of the machine that this runs on.
#[derive(Clone, Debug)]
pub struct ManagedIdentity {
    pub endpoint: String,
    /// Set on App Service and Container Apps, which have their own form of the request.
    pub header: Option<Secret>,
    /// Picks a user-assigned identity.
    pub client_id: Option<String>,
}

impl ManagedIdentity {
    /// The instance metadata service of a virtual machine.
    pub(crate) const VIRTUAL_MACHINE_ENDPOINT: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
}

impl Login {
    /// The Azure CLI's program.
    pub(crate) const AZ: &str = if cfg!(windows) { "az.cmd" } else { "az" };

    /// The service principal that Microsoft's `AZURE_*` variables describe, if they describe one.
    pub fn from_azure_variables(env: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let env = |name| env(name).filter(|value| !value.is_empty());
        let principal = Principal { tenant_id: env("AZURE_TENANT_ID")?, client_id: env("AZURE_CLIENT_ID")? };
        if let Some(secret) = env("AZURE_CLIENT_SECRET") {
            return Some(Self::Secret { principal, secret: secret.into() });
        }
        if let Some(path) = env("AZURE_CLIENT_CERTIFICATE_PATH") {
            let password = env("AZURE_CLIENT_CERTIFICATE_PASSWORD").unwrap_or_default().into();
            return Some(Self::Certificate { principal, path: path.into(), password });
        }
        Some(Self::Oidc { principal, source: OidcSource::File(env("AZURE_FEDERATED_TOKEN_FILE")?.into()) })
    }

    /// The name of this way to log in, for messages.
    pub fn method(&self) -> &'static str {
        match self {
            Self::Certificate { .. } => "a certificate",
            Self::Secret { .. } => "a client secret",
            Self::Oidc { .. } => "OIDC",
            Self::ManagedIdentity(_) => "a managed identity",
            Self::Cli { .. } => "the Azure CLI",
            Self::ManagedIdentityOrCli { .. } => "a managed identity or the Azure CLI",
        }
    }

    /// The service principal, for the logins that name one.
    pub fn principal(&self) -> Option<&Principal> {
        match self {
            Self::Certificate { principal, .. } | Self::Secret { principal, .. } | Self::Oidc { principal, .. } => {
                Some(principal)
            }
            _ => None,
        }
    }
}
