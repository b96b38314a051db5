//! Says why a TLS connection failed. A message leaves out what changes between attempts, so that it is logged only once.

use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use rustls::{AlertDescription, CertificateError, Error, OtherError, PeerIncompatible};

use super::private_pki::Refusal;

fn failed(reason: &str) -> KafkaError {
    KafkaErrorKind::Unreachable.because(format!("TLS: {reason}"))
}

/// The broker's whole response to the first message was an alert, so it cannot be about a certificate.
pub fn hello_rejected(alert: AlertDescription) -> KafkaError {
    match alert {
        AlertDescription::ProtocolVersion => no_common_version(),
        AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity => failed(
            "the broker and lagline have no cipher suite in common: enable TLS 1.3 or an ECDHE suite with GCM on the \
             broker, and give it an RSA or ECDSA key; lagline has no CBC suites",
        ),
        other => {
            failed(&format!("the broker rejected the start of the handshake with {other:?}: see the broker's log"))
        }
    }
}

fn no_common_version() -> KafkaError {
    failed("the broker and lagline have no TLS version in common").with_cause(ErrorCause::NoCommonTlsVersion)
}

pub fn tls_connection_error(error: &Error) -> KafkaError {
    use CertificateError::*;
    use PeerIncompatible::{ServerDoesNotSupportTls12Or13, ServerTlsVersionIsDisabledByOurConfig};
    match error {
        Error::InvalidCertificate(UnknownIssuer) => {
            failed("the broker's certificate is not signed by a trusted authority")
                .with_cause(ErrorCause::UntrustedCertificate)
        }
        Error::InvalidCertificate(BadSignature) => {
            failed("the broker's handshake is not signed with the key of its certificate: check its key store")
        }
        Error::InvalidCertificate(Expired) => {
            failed("the broker's certificate or its authority's has expired: renew it")
        }
        Error::InvalidCertificate(NotValidYet) => {
            failed("the broker's certificate is not valid yet: check this machine's clock")
        }
        Error::InvalidCertificate(mismatch @ (NotValidForName | NotValidForNameContext { .. })) => {
            failed(&mismatch.to_string()).with_cause(ErrorCause::CertificateNameMismatch)
        }
        Error::InvalidCertificate(Other(OtherError(inner))) => match inner.downcast_ref() {
            Some(Refusal::NoAlternativeName) => failed(&inner.to_string()).with_cause(ErrorCause::CertificateHasNoName),
            _ => failed(&inner.to_string()),
        },
        Error::PeerIncompatible(ServerDoesNotSupportTls12Or13 | ServerTlsVersionIsDisabledByOurConfig) => {
            no_common_version()
        }
        Error::AlertReceived(alert) => failed(&format!("the broker rejected the connection with {alert:?}"))
            .with_cause(ErrorCause::ClientCertificateRejected),
        Error::InvalidMessage(_) => failed("the response is not TLS").with_cause(ErrorCause::TlsNotOffered),
        other => failed(&other.to_string()),
    }
}
