//! Issues TLS certificates for tests.

use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// Writes a new CA to `NAME-ca.pem`, and a certificate that it issues for 127.0.0.1 and `NAME.test` to `NAME.pem` and
/// `NAME.key`.
pub fn issue_certificate(folder: &Path, name: &str) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, format!("{name} authority"));
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = CertificateParams::new(["127.0.0.1".to_owned(), format!("{name}.test")]).unwrap();
    let certificate = names.signed_by(&key, &authority).unwrap();
    for (suffix, pem) in [("-ca.pem", authority.pem()), (".pem", certificate.pem()), (".key", key.serialize_pem())] {
        std::fs::write(folder.join(format!("{name}{suffix}")), pem).unwrap();
    }
}
