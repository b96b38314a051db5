//! Writes PEM, and repairs PEM that has lost its line breaks.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

const LINE_BYTES: usize = 64;
const DASHES: &str = "-----";

pub fn encode_certificates(certificates: &[CertificateDer]) -> String {
    certificates.iter().map(|certificate| encode("CERTIFICATE", certificate)).collect()
}

pub(crate) fn encode_key(key: &PrivateKeyDer) -> String {
    let label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    encode(label, key.secret_der())
}

fn encode(label: &str, der: &[u8]) -> String {
    format!("{DASHES}BEGIN {label}{DASHES}\n{}{DASHES}END {label}{DASHES}\n", wrap(&BASE64_STANDARD.encode(der)))
}

fn wrap(base64: &str) -> String {
    base64.as_bytes().chunks(LINE_BYTES).map(|line| format!("{}\n", String::from_utf8_lossy(line))).collect()
}

/// The continuation lines of a properties file are joined into one, and a variable may spell a line break as `\n`.
pub(crate) fn restore_lines(text: &str) -> String {
    let mut restored = String::new();
    for part in text.replace("\\n", "\n").split(DASHES) {
        if part.starts_with("BEGIN ") || part.starts_with("END ") {
            restored += &format!("{DASHES}{part}{DASHES}\n");
        } else if part.contains(':') {
            // The headers of a key in OpenSSL's traditional form need their own lines.
            restored += &format!("{}\n", part.trim());
        } else {
            restored += &wrap(&String::from_iter(part.split_whitespace()));
        }
    }
    restored
}
