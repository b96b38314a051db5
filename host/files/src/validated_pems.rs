//! Validated certificates and a private key, in the PEM form that every TLS library takes.

use rustls::InconsistentKeys;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::crypto::crypto_provider;
use crate::key_store_error::KeyStoreError;

/// Every PEM is valid and unencrypted, and the private key matches the certificate.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Pems {
    pub ca: Option<String>,
    pub identity: Option<(String, String)>,
}

impl Pems {
    /// Returns the CA certificates.
    pub fn authorities(&self) -> Option<Vec<CertificateDer<'static>>> {
        self.ca.as_deref().map(certificates)
    }

    pub fn certified_key(&self) -> Option<CertifiedKey> {
        let (certificate, key) = self.identity.as_ref()?;
        certified_key(certificate, key).ok()
    }
}

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect()
}

pub(crate) fn certified_key(certificate: &str, key: &str) -> Result<CertifiedKey, KeyStoreError> {
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| KeyStoreError::NoKey)?;
    let provider = crypto_provider();
    let key = provider.key_provider.load_private_key(key).map_err(|_| KeyStoreError::UnsupportedKey)?;
    // OpenSSL also loads keys that rustls cannot sign with, such as DSA keys.
    let schemes = provider.signature_verification_algorithms.supported_schemes();
    key.choose_scheme(&schemes).ok_or(KeyStoreError::UnsupportedKey)?;
    let certified = CertifiedKey::new(certificates(certificate), key);
    match certified.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(KeyStoreError::KeyMismatch),
        // Other errors mean an X.509 version 1 certificate, which only the peer has to parse.
        _ => Ok(certified),
    }
}
