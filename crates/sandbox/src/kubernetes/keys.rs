//! The certificates that all of a sandbox's clusters share.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use serde::{Deserialize, Serialize};

/// All in PEM. The one certificate serves 127.0.0.1 and, shown by a client, makes it an administrator. The
/// authority's key is thrown away, so trusting the authority trusts nothing else.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Keys {
    pub authority: String,
    pub certificate: String,
    pub private_key: String,
    pub public_key: String,
}

/// Whether a TLS client shows the administrator's certificate.
#[derive(Clone, Copy)]
pub(super) enum Identity {
    Anonymous,
    Administrator,
}

impl Keys {
    pub(super) fn generate() -> Result<Self, rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "purlin sandbox");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let mut leaf = CertificateParams::new(["127.0.0.1".to_owned()])?;
        leaf.distinguished_name.push(DnType::CommonName, "admin");
        leaf.distinguished_name.push(DnType::OrganizationName, "system:masters");
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        leaf.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Self {
            authority: authority.pem(),
            certificate: leaf.signed_by(&key, &authority)?.pem(),
            private_key: key.serialize_pem(),
            public_key: key.public_key_pem(),
        })
    }

    /// The authority as kubeconfigs and the clouds' APIs give it.
    pub(super) fn authority_data(&self) -> String {
        STANDARD.encode(&self.authority)
    }

    pub(super) fn server(&self) -> io::Result<Arc<ServerConfig>> {
        let (chain, key) = self.leaf()?;
        ServerConfig::builder_with_provider(Arc::new(crypto()))
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key))
            .map(Arc::new)
            .map_err(io::Error::other)
    }

    pub(super) fn client(&self, identity: Identity) -> io::Result<Arc<ClientConfig>> {
        let mut roots = RootCertStore::empty();
        roots.add(decode(&self.authority)?).map_err(io::Error::other)?;
        let config = ClientConfig::builder_with_provider(Arc::new(crypto())).with_safe_default_protocol_versions();
        let config = config.map_err(io::Error::other)?.with_root_certificates(roots);
        Ok(Arc::new(match identity {
            Identity::Anonymous => config.with_no_client_auth(),
            Identity::Administrator => {
                let (chain, key) = self.leaf()?;
                config.with_client_auth_cert(chain, key).map_err(io::Error::other)?
            }
        }))
    }

    fn leaf(&self) -> io::Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
        Ok((vec![decode(&self.certificate)?], decode(&self.private_key)?))
    }
}

fn decode<T: PemObject>(pem: &str) -> io::Result<T> {
    T::from_pem_slice(pem.as_bytes()).map_err(io::Error::other)
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, which loopback does not need")]
pub(super) fn crypto() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
