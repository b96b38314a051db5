//! TLS to the brokers.

use std::sync::Arc;

use lagline_files::{FileError, Pems, Reloading, TlsFiles};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::SingleCertAndKey;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

pub struct Tls {
    /// For every broker, instead of its own.
    pub(crate) server_name: Option<String>,
    pub(crate) skip_verify: bool,
    pub(crate) setup: Reloading<TlsSetup>,
}

pub(crate) struct TlsSetup {
    pub pems: Pems,
    pub config: Arc<ClientConfig>,
}

impl Tls {
    pub fn new(files: TlsFiles, server_name: Option<String>, skip_verify: bool) -> Result<Self, FileError> {
        if server_name.as_deref().is_some_and(|name| ServerName::try_from(name).is_err()) {
            return Err(FileError {
                setting: "--tls.server-name".to_owned(),
                problem: "expected a host name".to_owned(),
            });
        }
        let setup = Reloading::new(files, move |pems| {
            let refuse = |error: Error| FileError { setting: "--tls.enabled".to_owned(), problem: error.to_string() };
            Ok(TlsSetup { pems: pems.clone(), config: Arc::new(config(pems, skip_verify).map_err(refuse)?) })
        })?;
        Ok(Self { server_name, skip_verify, setup })
    }
}

fn config(pems: &Pems, skip_verify: bool) -> Result<ClientConfig, Error> {
    let provider = aws_lc_rs::default_provider();
    let trusted = pems.authorities().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let verifier = Verifier { trusted, roots, skip_verify, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(Arc::new(provider)).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match pems.certified_key() {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    })
}

/// The usual checks. As in Go and Java, a broker may also show one of the trusted certificates itself.
#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    skip_verify: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.skip_verify {
            let parsed = ParsedCertificate::try_from(shown)?;
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            ) {
                Err(Error::InvalidCertificate(why)) if lacks_only_a_trusted_signer(&why) => {
                    self.trusted.iter().find(|it| *it == shown).ok_or(CertificateError::UnknownIssuer)?;
                }
                outcome => outcome?,
            }
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_skipped(|| verify_tls12_signature(message, shown, signature, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_skipped(|| verify_tls13_signature(message, shown, signature, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// Any certificate will do then, so its signature proves nothing, and rustls cannot read an old one.
    fn unless_skipped(
        &self,
        verify: impl FnOnce() -> Result<HandshakeSignatureValid, Error>,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.skip_verify { Ok(HandshakeSignatureValid::assertion()) } else { verify() }
    }
}

/// A certificate's dates are checked before either of these. rustls does not export the second one's type.
fn lacks_only_a_trusted_signer(why: &CertificateError) -> bool {
    *why == CertificateError::UnknownIssuer || format!("{why:?}").contains("CaUsedAsEndEntity")
}

/// The cause and the fix, in words that stay the same from one attempt to the next.
pub(crate) fn explain_tls(error: &Error) -> String {
    use CertificateError::*;
    let why = match error {
        Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            "the broker's certificate is not signed by a trusted authority: give that one in --tls.ca-file"
        }
        Error::InvalidCertificate(Expired | ExpiredContext { .. }) => "the broker's certificate has expired: renew it",
        Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => {
            "the broker's certificate is not valid yet: check this machine's clock"
        }
        Error::InvalidCertificate(name @ (NotValidForName | NotValidForNameContext { .. })) => {
            return format!("TLS: {name}: connect by one of its names, or set --tls.server-name");
        }
        Error::AlertReceived(alert) => {
            return format!("TLS: the broker refuses with {alert:?}: check --tls.cert-file and --tls.key-file");
        }
        Error::InvalidMessage(_) => "the answer is not TLS: if this listener is plaintext, leave out --tls.enabled",
        other => return format!("TLS: {other}"),
    };
    format!("TLS: {why}")
}
