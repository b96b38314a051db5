//! Checks, with OpenSSL, the certificates that private authorities issue and that the public web's rules forbid.
//!
//! Java and Go accept a broker's certificate with `CA:TRUE`, a wildcard above a single label, and X.509 version 1.

use std::sync::Arc;

use lagline_files::MIN_RSA_BITS;
use openssl::error::ErrorStack;
use openssl::pkey::Id;
use openssl::stack::Stack;
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::{X509VerifyFlags, X509VerifyParam};
use openssl::x509::{X509, X509PurposeId, X509StoreContext, X509VerifyResult};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer};
use rustls::{CertificateError, Error, OtherError};

/// OpenSSL's level 2 refuses RSA keys under 2,048 bits and SHA-1 signatures, as rustls does.
const SECURITY_LEVEL: i32 = 2;

// OpenSSL's X509_V_ERR codes.
const NO_TRUSTED_ISSUER: [i32; 6] = [2, 7, 18, 19, 20, 21];
const NOT_YET_VALID: i32 = 9;
const EXPIRED: i32 = 10;
const INVALID_PURPOSE: i32 = 26;
const BROKER_KEY_TOO_SMALL: i32 = 66;
const CA_KEY_TOO_SMALL: i32 = 67;
const DIGEST_TOO_WEAK: i32 = 68;

/// The reasons for refusing a certificate that rustls has no name for.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the broker's certificate has no subject alternative name, and its common name does not count")]
    NoAlternativeName,
    #[error("the broker's key is too short: give the broker an ECDSA key, or an RSA key of at least 2,048 bits")]
    ShortBrokerKey,
    #[error(
        "the key of the broker's certificate authority is too short: use an authority with at least 2,048 bits of RSA"
    )]
    ShortAuthorityKey,
    #[error("the broker's certificate chain has a SHA-1 or MD5 signature: issue the certificate again, with SHA-256")]
    WeakDigest,
    #[error("the broker's certificate is not for a TLS server: issue it again, with the extended key usage serverAuth")]
    NotForServers,
    #[error("the broker's certificate chain is not valid: {0}")]
    Other(&'static str),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        CertificateError::Other(OtherError(Arc::new(refusal))).into()
    }
}

fn parse(certificate: &CertificateDer) -> Result<X509, Error> {
    X509::from_der(certificate).or(Err(CertificateError::BadEncoding.into()))
}

pub fn verify_chain(
    certificate: &CertificateDer,
    intermediates: &[CertificateDer],
    trusted: &[CertificateDer],
) -> Result<(), Error> {
    let result = run_openssl(&parse(certificate)?, intermediates, trusted).or(Err(CertificateError::BadEncoding))?;
    let Err(reason) = result else { return Ok(()) };
    Err(match reason.as_raw() {
        code if NO_TRUSTED_ISSUER.contains(&code) => CertificateError::UnknownIssuer.into(),
        NOT_YET_VALID => CertificateError::NotValidYet.into(),
        EXPIRED => CertificateError::Expired.into(),
        INVALID_PURPOSE => Refusal::NotForServers.into(),
        BROKER_KEY_TOO_SMALL => Refusal::ShortBrokerKey.into(),
        CA_KEY_TOO_SMALL => Refusal::ShortAuthorityKey.into(),
        DIGEST_TOO_WEAK => Refusal::WeakDigest.into(),
        _ => Refusal::Other(reason.error_string()).into(),
    })
}

fn run_openssl(
    certificate: &X509,
    intermediates: &[CertificateDer],
    trusted: &[CertificateDer],
) -> Result<Result<(), X509VerifyResult>, ErrorStack> {
    let mut parameters = X509VerifyParam::new()?;
    parameters.set_auth_level(SECURITY_LEVEL);
    parameters.set_purpose(X509PurposeId::SSL_SERVER)?;
    // Any trusted certificate ends the chain, whether or not it is a root.
    parameters.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    let mut store = X509StoreBuilder::new()?;
    store.set_param(&parameters)?;
    for authority in trusted.iter().flat_map(parse) {
        store.add_cert(authority)?;
    }
    let mut chain = Stack::new()?;
    for intermediate in intermediates.iter().flat_map(parse) {
        chain.push(intermediate)?;
    }
    X509StoreContext::new()?.init(&store.build(), certificate, &chain, |context| {
        Ok(if context.verify_cert()? { Ok(()) } else { Err(context.error()) })
    })
}

/// `mismatch` is rustls's verdict, which stands unless a wildcard such as `*.kafka-headless` matches.
pub fn verify_name(certificate: &CertificateDer, name: &ServerName, mismatch: Error) -> Result<(), Error> {
    let alternative_names = parse(certificate)?.subject_alt_names().ok_or(Refusal::NoAlternativeName)?;
    if let ServerName::DnsName(name) = name
        && let Some((_, parent)) = name.as_ref().trim_end_matches('.').split_once('.')
    {
        let mut wildcards = alternative_names.iter().filter_map(|entry| entry.dnsname()?.strip_prefix("*."));
        if wildcards.any(|wildcard| wildcard.eq_ignore_ascii_case(parent)) {
            return Ok(());
        }
    }
    Err(mismatch)
}

/// The key for checking the handshake's signature, from a certificate that rustls may not be able to parse.
pub fn public_key(certificate: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let key = parse(certificate)?.public_key().or(Err(CertificateError::BadEncoding))?;
    if key.id() == Id::RSA && key.bits() < MIN_RSA_BITS {
        return Err(Refusal::ShortBrokerKey.into());
    }
    Ok(key.public_key_to_der().or(Err(CertificateError::BadEncoding))?.into())
}
