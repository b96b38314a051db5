//! Configures TLS to the brokers.

use std::sync::Arc;

use lagline_files::{FileError, Pems, Reloading, TlsFiles};
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ConfigBuilder, WantsVerifier};

use super::certificate_verifier::{Verification, Verifier};

pub struct Tls {
    pub(crate) options: TlsOptions,
    pub(crate) setup: Reloading<TlsSetup>,
}

#[derive(Clone)]
pub struct TlsOptions {
    /// The name to expect in every broker's certificate, instead of the broker's host name.
    pub server_name: Option<String>,
    pub verification: Verification,
    pub allows_tls_1_2: bool,
    pub allows_tls_1_3: bool,
}

/// One version of the certificate files, in the forms that librdkafka and the native client take.
pub(crate) struct TlsSetup {
    /// Without CA certificates of the user's, these are the system's.
    pub pems: Pems,
    pub has_own_authorities: bool,
    pub config: Arc<ClientConfig>,
}

/// Why the TLS settings cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("expected a host name")]
    InvalidServerName,
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cannot set up TLS: {0}")]
    Provider(String),
}

impl Tls {
    pub fn new(files: TlsFiles, options: TlsOptions) -> Result<Self, TlsError> {
        if options.server_name.as_deref().is_some_and(|name| ServerName::try_from(name).is_err()) {
            return Err(TlsError::InvalidServerName);
        }
        let versions = [options.allows_tls_1_3.then_some(&TLS13), options.allows_tls_1_2.then_some(&TLS12)];
        let builder = ClientConfig::builder_with_provider(lagline_files::crypto_provider())
            .with_protocol_versions(&Vec::from_iter(versions.into_iter().flatten()))
            .map_err(|error| TlsError::Provider(error.to_string()))?;
        let verification = options.verification;
        let setup = Reloading::new(files, move |pems| Ok(TlsSetup::new(builder.clone(), pems.clone(), verification)))?;
        Ok(Self { options, setup })
    }
}

impl TlsSetup {
    fn new(builder: ConfigBuilder<ClientConfig, WantsVerifier>, mut pems: Pems, verification: Verification) -> Self {
        let has_own_authorities = pems.ca.is_some();
        let trusted = pems.authorities().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
        if !has_own_authorities && !trusted.is_empty() {
            pems.ca = Some(lagline_files::encode_certificates(&trusted));
        }
        let algorithms = builder.crypto_provider().signature_verification_algorithms;
        let verifier = Arc::new(Verifier::new(trusted, verification, algorithms));

        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let config = match pems.certified_key() {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        Self { pems, has_own_authorities, config: Arc::new(config) }
    }
}
