//! Reads and validates certificates and private keys in PEM form.

use bytesize::ByteSize;
use rustls::InconsistentKeys;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::named_file::{FileError, NamedFile};
use crate::read::read_text;

const MAX_FILE_SIZE: ByteSize = ByteSize::mib(4);
const MAX_FILES_IN_FOLDER: usize = 1_000;

#[derive(Clone, Debug, Default)]
pub struct TlsFiles {
    /// The CA certificates: one file, or a folder of `.crt` and `.pem` files.
    pub ca: Option<NamedFile>,
    /// A certificate and its private key.
    pub identity: Option<(NamedFile, NamedFile)>,
}

/// The content of [`TlsFiles`]. Every PEM is valid, and the private key matches the certificate.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Pems {
    pub ca: Option<String>,
    pub identity: Option<(String, String)>,
}

#[derive(Debug, thiserror::Error)]
enum KeyError {
    #[error("expected a private key in PEM form, without a passphrase")]
    NotPem,
    #[error("expected an ECDSA or Ed25519 key, or an RSA key of 2,048 to 8,192 bits")]
    UnsupportedType,
    #[error("the private key does not match the certificate")]
    Mismatch,
}

impl TlsFiles {
    pub fn read(&self) -> Result<Pems, FileError> {
        let mut pems = Pems::default();
        if let Some(ca_file) = &self.ca {
            pems.ca = Some(read_ca_certificates(ca_file)?);
        }
        if let Some((certificate_file, key_file)) = &self.identity {
            let certificate = read_certificates(certificate_file)?;
            let key = read_pem(key_file)?;
            certified_key(&certificate, &key).map_err(|error| key_file.error(error))?;
            pems.identity = Some((certificate, key));
        }
        Ok(pems)
    }
}

impl Pems {
    /// Returns the CA certificates.
    pub fn authorities(&self) -> Option<Vec<CertificateDer<'static>>> {
        parse_certificates(self.ca.as_ref()?)
    }

    pub fn certified_key(&self) -> Option<CertifiedKey> {
        let (certificate, key) = self.identity.as_ref()?;
        certified_key(certificate, key).ok()
    }
}

fn read_pem(file: &NamedFile) -> Result<String, FileError> {
    read_text(&file.path, MAX_FILE_SIZE).map_err(|error| file.error(error))
}

fn read_certificates(file: &NamedFile) -> Result<String, FileError> {
    let pem = read_pem(file)?;
    if parse_certificates(&pem).is_none() {
        return Err(file.error("expected a certificate in PEM form"));
    }
    Ok(pem)
}

fn read_ca_certificates(file_or_folder: &NamedFile) -> Result<String, FileError> {
    let Ok(entries) = file_or_folder.path.read_dir() else {
        return read_certificates(file_or_folder);
    };
    let mut paths = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "crt" || extension == "pem") {
            paths.push(path);
        }
    }
    if paths.is_empty() || paths.len() > MAX_FILES_IN_FOLDER {
        let reason = format!("expected 1 to {MAX_FILES_IN_FOLDER} .crt or .pem files in this folder");
        return Err(file_or_folder.error(reason));
    }
    paths.sort();

    let mut pem = String::new();
    for path in paths {
        pem += &read_certificates(&NamedFile::new(&file_or_folder.setting, &path))?;
        pem.push('\n');
    }
    Ok(pem)
}

/// Returns `None` if `pem` is malformed or holds no certificate.
fn parse_certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().ok()?;
    if certificates.is_empty() { None } else { Some(certificates) }
}

fn certified_key(certificate: &str, key: &str) -> Result<CertifiedKey, KeyError> {
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| KeyError::NotPem)?;
    let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&key).map_err(|_| KeyError::UnsupportedType)?;
    let certified = CertifiedKey::new(parse_certificates(certificate).unwrap_or_default(), key);
    match certified.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(KeyError::Mismatch),
        // Other errors mean an X.509 version 1 certificate, which only the peer has to parse.
        _ => Ok(certified),
    }
}
