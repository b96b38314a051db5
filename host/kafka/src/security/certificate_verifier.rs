//! Verifies a broker's certificate. rustls applies the rules of the public web, and [`super::private_pki`] has the last
//! word on what rustls refuses.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme};

use super::private_pki;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    Full,
    /// A trusted authority must have signed the certificate, for any name.
    AnyName,
    /// Skips the handshake's signature too, which proves nothing when any certificate is accepted.
    None,
}

#[derive(Debug)]
pub struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    verification: Verification,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(
        trusted: Vec<CertificateDer<'static>>,
        verification: Verification,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        Self { trusted, roots, verification, algorithms }
    }

    fn verify_chain(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Error> {
        let result = ParsedCertificate::try_from(certificate).and_then(|parsed| {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)
        });
        match result {
            Ok(()) => Ok(()),
            // Like Go and Java, lagline accepts a broker that presents a trusted certificate itself.
            Err(error) if lacks_only_a_trusted_issuer(&error) && self.trusted.contains(certificate) => Ok(()),
            Err(_) => private_pki::verify_chain(certificate, intermediates, &self.trusted),
        }
    }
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
        if self.verification != Verification::None {
            self.verify_chain(certificate, intermediates, now)?;
        }
        if self.verification == Verification::Full {
            ParsedCertificate::try_from(certificate)
                .and_then(|parsed| verify_server_name(&parsed, name))
                .or_else(|mismatch| private_pki::verify_name(certificate, name, mismatch))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.verification == Verification::None {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.algorithms).or_else(|error| {
            let key = private_pki::public_key(certificate)?;
            let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| error.clone())?;
            let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signature.scheme);
            let mut algorithms = schemes.flat_map(|(_, algorithms)| algorithms.iter());
            let is_valid =
                algorithms.any(|&algorithm| key.verify_signature(algorithm, message, signature.signature()).is_ok());
            if is_valid { Ok(HandshakeSignatureValid::assertion()) } else { Err(error) }
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.verification == Verification::None {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms).or_else(|_| {
            let key = private_pki::public_key(certificate)?;
            rustls::crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// webpki checks a certificate's dates before it returns either of these errors.
fn lacks_only_a_trusted_issuer(error: &Error) -> bool {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        Error::InvalidCertificate(CertificateError::Other(OtherError(inner))) => {
            matches!(inner.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}
