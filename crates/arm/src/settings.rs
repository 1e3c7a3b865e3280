use std::path::PathBuf;

use crate::{Cloud, CloudChoice, Error, Login, ManagedIdentity, OidcSource, Principal, Secret};

/// Each config key that [`Settings::resolve`] reads, with the variables that stand in for it.
pub const SETTING_KEYS: &[(&str, &[&str])] = &[
    ("auxiliaryTenantIds", &["ARM_AUXILIARY_TENANT_IDS"]),
    ("clientCertificatePassword", &["ARM_CLIENT_CERTIFICATE_PASSWORD"]),
    ("clientCertificatePath", &["ARM_CLIENT_CERTIFICATE_PATH"]),
    ("clientId", &["ARM_CLIENT_ID"]),
    ("clientSecret", &["ARM_CLIENT_SECRET"]),
    ("environment", &["ARM_ENVIRONMENT", "AZURE_ENVIRONMENT"]),
    ("metadataHost", &["ARM_METADATA_HOSTNAME"]),
    ("msiEndpoint", &["ARM_MSI_ENDPOINT"]),
    ("oidcAudience", &["ARM_OIDC_AUDIENCE"]),
    ("oidcRequestToken", &["ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"]),
    ("oidcRequestUrl", &["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL"]),
    ("oidcToken", &["ARM_OIDC_TOKEN"]),
    ("oidcTokenFilePath", &["ARM_OIDC_TOKEN_FILE_PATH"]),
    ("partnerId", &["ARM_PARTNER_ID"]),
    ("subscriptionId", &["ARM_SUBSCRIPTION_ID"]),
    ("tenantId", &["ARM_TENANT_ID"]),
    ("useDefaultAzureCredential", &["ARM_USE_DEFAULT_AZURE_CREDENTIAL"]),
    ("useMsi", &["ARM_USE_MSI"]),
    ("useOidc", &["ARM_USE_OIDC"]),
];

/// Which cloud and subscription to use, and how to log in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    pub cloud: CloudChoice,
    pub login: Login,
    /// Only the Azure CLI can supply one that is not set.
    pub subscription_id: Option<String>,
    /// Other tenants to present tokens for, when a request refers to objects in them.
    pub auxiliary_tenant_ids: Vec<String>,
    /// A Microsoft partner to attribute usage to.
    pub partner_id: Option<String>,
}

impl Settings {
    pub fn new(cloud: CloudChoice, login: Login, subscription_id: Option<String>) -> Self {
        Self { cloud, login, subscription_id, auxiliary_tenant_ids: Vec::new(), partner_id: None }
    }

    /// Reads the [`SETTING_KEYS`] from `config`, or else their variables from `env`. An empty value counts as unset.
    ///
    /// The login is the first that is configured of: certificate, secret, OIDC, managed identity, the Azure CLI.
    pub fn resolve(
        config: impl Fn(&str) -> Option<String>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let env = |name: &str| env(name).filter(|value| !value.is_empty());
        let source = Source { config: &config, env: &env };
        let cloud = match (source.get("metadataHost"), source.get("environment")) {
            (Some(host), _) => CloudChoice::MetadataHost(host),
            (None, Some(name)) => CloudChoice::Known(Box::new(Cloud::named(&name)?)),
            (None, None) => CloudChoice::Unspecified,
        };
        Ok(Self {
            cloud,
            login: source.login()?,
            subscription_id: source.get("subscriptionId").or_else(|| env("AZURE_SUBSCRIPTION_ID")),
            auxiliary_tenant_ids: source.list("auxiliaryTenantIds")?,
            partner_id: source.get("partnerId"),
        })
    }
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Source<'a> {
    config: Lookup<'a>,
    env: Lookup<'a>,
}

impl Source<'_> {
    fn get(&self, key: &str) -> Option<String> {
        let configured = (self.config)(key).filter(|value| !value.is_empty());
        configured.or_else(|| variables(key).iter().find_map(|name| (self.env)(name)))
    }

    fn require(&self, key: &str, login: &str) -> Result<String, Error> {
        self.get(key).ok_or_else(|| Error::settings(format!("logging in with {login} needs {}", spell(key))))
    }

    fn flag(&self, key: &str) -> Result<bool, Error> {
        match self.get(key).as_deref() {
            None | Some("false") => Ok(false),
            Some("true") => Ok(true),
            Some(other) => Err(Error::settings(format!("{} must be true or false, not `{other}`", spell(key)))),
        }
    }

    fn list(&self, key: &str) -> Result<Vec<String>, Error> {
        let parse = |text: String| serde_json::from_str(&text);
        let list = self.get(key).map_or(Ok(Vec::new()), parse);
        list.map_err(|_| Error::settings(format!("{} must be a JSON array of strings", spell(key))))
    }

    fn principal(&self, login: &str) -> Result<Principal, Error> {
        Ok(Principal { tenant_id: self.require("tenantId", login)?, client_id: self.require("clientId", login)? })
    }

    fn login(&self) -> Result<Login, Error> {
        if self.flag("useDefaultAzureCredential")? {
            let chain = || Login::ManagedIdentityOrCli {
                identity: self.managed_identity((self.env)("AZURE_CLIENT_ID")),
                program: Login::AZ.into(),
            };
            return Ok(Login::from_azure_variables(self.env).unwrap_or_else(chain));
        }
        if let Some(path) = self.get("clientCertificatePath") {
            let password = self.get("clientCertificatePassword").unwrap_or_default().into();
            return Ok(Login::Certificate { principal: self.principal("a certificate")?, path: path.into(), password });
        }
        if let Some(secret) = self.get("clientSecret") {
            return Ok(Login::Secret { principal: self.principal("a client secret")?, secret: secret.into() });
        }
        if self.flag("useOidc")? {
            return Ok(Login::Oidc { principal: self.principal("OIDC")?, source: self.oidc_source()? });
        }
        if self.flag("useMsi")? {
            return Ok(Login::ManagedIdentity(self.managed_identity(self.get("clientId"))));
        }
        Ok(Login::Cli { program: Login::AZ.into(), tenant_id: self.get("tenantId") })
    }

    fn oidc_source(&self) -> Result<OidcSource, Error> {
        if let Some(token) = self.get("oidcToken") {
            return Ok(OidcSource::Token(token.into()));
        }
        if let Some(path) = self.get("oidcTokenFilePath") {
            return Ok(OidcSource::File(PathBuf::from(path)));
        }
        let Some(url) = self.get("oidcRequestUrl") else {
            return Err(Error::settings(
                "logging in with OIDC needs oidcToken, oidcTokenFilePath or oidcRequestUrl; \
                 in GitHub Actions, give the job the permission `id-token: write`",
            ));
        };
        Ok(OidcSource::Request {
            url,
            bearer: self.require("oidcRequestToken", "OIDC")?.into(),
            audience: self.get("oidcAudience").unwrap_or_else(|| "api://AzureADTokenExchange".into()),
        })
    }

    fn managed_identity(&self, client_id: Option<String>) -> ManagedIdentity {
        let app_service = (self.env)("IDENTITY_ENDPOINT").zip((self.env)("IDENTITY_HEADER"));
        let (endpoint, header) = match (self.get("msiEndpoint"), app_service) {
            (Some(endpoint), _) => (endpoint, None),
            (None, Some((endpoint, header))) => (endpoint, Some(Secret::from(header))),
            (None, None) => (ManagedIdentity::VIRTUAL_MACHINE_ENDPOINT.to_owned(), None),
        };
        ManagedIdentity { endpoint, header, client_id }
    }
}

fn variables(key: &str) -> &'static [&'static str] {
    SETTING_KEYS.iter().find(|(known, _)| *known == key).map_or(&[], |(_, variables)| variables)
}

/// Both ways to set a key, for messages.
pub(crate) fn spell(key: &str) -> String {
    variables(key).first().map_or_else(|| key.to_owned(), |variable| format!("{key} ({variable})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(config: &[(&str, &str)], env: &[(&str, &str)]) -> Result<Settings, String> {
        let find = |pairs: &[(&str, &str)], key: &str| pairs.iter().find(|p| p.0 == key).map(|p| p.1.to_owned());
        Settings::resolve(|key| find(config, key), |key| find(env, key)).map_err(|error| error.to_string())
    }

    #[test]
    fn the_first_configured_login_wins() {
        let all = [
            ("ARM_CLIENT_CERTIFICATE_PATH", "a.pfx"),
            ("ARM_CLIENT_SECRET", "s"),
            ("ARM_USE_OIDC", "true"),
            ("ARM_USE_MSI", "true"),
        ];
        let config = [("tenantId", "t"), ("clientId", "c"), ("oidcToken", "o")];
        let methods: Vec<_> = (0..=4).map(|skip| resolve(&config, &all[skip..]).unwrap().login.method()).collect();
        assert_eq!(methods, ["a certificate", "a client secret", "OIDC", "a managed identity", "the Azure CLI"]);
    }

    #[test]
    fn config_beats_variables_unless_it_is_empty() {
        let env = [("ARM_SUBSCRIPTION_ID", "env")];
        assert_eq!(resolve(&[("subscriptionId", "key")], &env).unwrap().subscription_id.unwrap(), "key");
        assert_eq!(resolve(&[("subscriptionId", "")], &env).unwrap().subscription_id.unwrap(), "env");
    }

    #[test]
    fn a_metadata_host_beats_the_environment() {
        let settings = resolve(&[("environment", "public")], &[("ARM_METADATA_HOSTNAME", "stack.example")]).unwrap();
        assert_eq!(settings.cloud, CloudChoice::MetadataHost("stack.example".into()));
    }

    #[test]
    fn a_half_configured_login_is_an_error_that_names_what_is_missing() {
        assert_eq!(
            resolve(&[("clientSecret", "s"), ("tenantId", "t")], &[]).unwrap_err(),
            "logging in with a client secret needs clientId (ARM_CLIENT_ID)"
        );
        assert_eq!(
            resolve(&[], &[("ARM_USE_MSI", "yes")]).unwrap_err(),
            "useMsi (ARM_USE_MSI) must be true or false, not `yes`"
        );
    }

    #[test]
    fn the_default_chain_prefers_azure_variables() {
        let config = [("useDefaultAzureCredential", "true")];
        let env = [("AZURE_TENANT_ID", "t"), ("AZURE_CLIENT_ID", "c"), ("AZURE_FEDERATED_TOKEN_FILE", "f")];
        assert_eq!(resolve(&config, &env).unwrap().login.method(), "OIDC");
        assert!(matches!(resolve(&config, &[]).unwrap().login, Login::ManagedIdentityOrCli { .. }));
    }

    #[test]
    fn debug_output_holds_no_secret() {
        let settings = resolve(&[("clientSecret", "hunter2"), ("tenantId", "t"), ("clientId", "c")], &[]).unwrap();
        assert!(!format!("{settings:?}").contains("hunter2"));
    }
}
