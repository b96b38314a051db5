//! Builds the listener's TLS configuration from its certificate files.

use std::sync::Arc;

use lagline_files::{FileError, Pems};
use rustls::server::{VerifierBuilderError, WebPkiClientVerifier};
use rustls::sign::SingleCertAndKey;
use rustls::{RootCertStore, ServerConfig};

use crate::advice;

#[derive(Debug, thiserror::Error)]
enum TlsError {
    #[error("the listener needs a certificate and its key")]
    NoCertificate,
    #[error(transparent)]
    ClientVerifier(#[from] VerifierBuilderError),
    #[error(transparent)]
    Rustls(#[from] rustls::Error),
}

/// A client may connect without a certificate, because health checks have none. A certificate that a client does
/// present must be trusted.
pub fn server_tls(pems: &Pems) -> Result<ServerConfig, FileError> {
    build_config(pems).map_err(|error| FileError::new(advice::TLS_FLAG, error.to_string()))
}

fn build_config(pems: &Pems) -> Result<ServerConfig, TlsError> {
    let provider = lagline_files::crypto_provider();
    let verifier = match pems.authorities() {
        Some(authorities) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(authorities);
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                .allow_unauthenticated()
                .build()?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let key = pems.certified_key().ok_or(TlsError::NoCertificate)?;
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_client_cert_verifier(verifier).with_cert_resolver(Arc::new(SingleCertAndKey::from(key))))
}
