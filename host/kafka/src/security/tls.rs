//! Configures TLS to the brokers, and verifies their certificates.

use std::sync::Arc;

use lagline_engine::model::{Cause, KafkaError, KafkaErrorKind};
use lagline_files::{FileError, Pems, Reloading, TlsFiles};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::SingleCertAndKey;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, OtherError, RootCertStore,
    SignatureScheme, WantsVerifier,
};

pub struct Tls {
    /// The name to expect in every broker's certificate, instead of the broker's host name.
    pub(crate) server_name: Option<String>,
    pub(crate) skip_verify: bool,
    pub(crate) setup: Reloading<TlsSetup>,
}

/// One version of the certificate files, in the forms that librdkafka and the native client take.
pub(crate) struct TlsSetup {
    pub pems: Pems,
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
    pub fn new(files: TlsFiles, server_name: Option<String>, skip_verify: bool) -> Result<Self, TlsError> {
        if server_name.as_deref().is_some_and(|name| ServerName::try_from(name).is_err()) {
            return Err(TlsError::InvalidServerName);
        }
        let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| TlsError::Provider(error.to_string()))?;
        let setup = Reloading::new(files, move |pems| {
            let config = client_config(builder.clone(), pems, skip_verify);
            Ok(TlsSetup { pems: pems.clone(), config: Arc::new(config) })
        })?;
        Ok(Self { server_name, skip_verify, setup })
    }
}

fn client_config(builder: ConfigBuilder<ClientConfig, WantsVerifier>, pems: &Pems, skip_verify: bool) -> ClientConfig {
    let trusted = pems.authorities().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let algorithms = builder.crypto_provider().signature_verification_algorithms;
    let verifier = Verifier { trusted, roots, skip_verify, algorithms };

    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    match pems.certified_key() {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    }
}

/// Makes the usual checks, but like Go and Java also accepts a broker that presents a trusted certificate itself.
#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    /// Skips the handshake's signature too: it proves nothing when any certificate is accepted, and rustls cannot
    /// parse an X.509 version 1 certificate to check it.
    skip_verify: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.skip_verify {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all) {
            Err(Error::InvalidCertificate(error)) if lacks_only_a_trusted_issuer(&error) => {
                if !self.trusted.iter().any(|trusted| trusted == certificate) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
            }
            result => result?,
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.skip_verify {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.skip_verify {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// webpki checks a certificate's dates before it returns either of these errors.
fn lacks_only_a_trusted_issuer(error: &CertificateError) -> bool {
    match error {
        CertificateError::UnknownIssuer => true,
        CertificateError::Other(OtherError(inner)) => {
            matches!(inner.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}

/// Converts a rustls error. The message leaves out what changes between attempts, so that it is logged only once.
pub(crate) fn tls_connection_error(error: &Error) -> KafkaError {
    use CertificateError::*;
    let failed = |reason: &str| KafkaErrorKind::Unreachable.because(format!("TLS: {reason}"));
    match error {
        Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            failed("the broker's certificate is not signed by a trusted authority")
                .with_cause(Cause::UntrustedCertificate)
        }
        Error::InvalidCertificate(Expired | ExpiredContext { .. }) => {
            failed("the broker's certificate has expired: renew it")
        }
        Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => {
            failed("the broker's certificate is not valid yet: check this machine's clock")
        }
        Error::InvalidCertificate(mismatch @ (NotValidForName | NotValidForNameContext { .. })) => {
            failed(&mismatch.to_string()).with_cause(Cause::CertificateNameMismatch)
        }
        Error::AlertReceived(alert) => failed(&format!("the broker rejected the connection with {alert:?}"))
            .with_cause(Cause::ClientCertificateRejected),
        Error::InvalidMessage(_) => failed("the response is not TLS").with_cause(Cause::TlsNotOffered),
        other => failed(&other.to_string()),
    }
}
