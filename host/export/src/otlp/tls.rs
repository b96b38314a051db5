//! The PEM files for TLS to the collector.

use std::fs::File;
use std::io::Read;

use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};

use super::settings::{Settings, SettingsError, TlsFile};

const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Pems {
    /// Replaces the system's roots.
    pub ca: Option<Vec<u8>>,
    /// The client's certificate and key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Pems {
    pub fn read(settings: &Settings) -> Result<Self, SettingsError> {
        let certificates = |file| {
            let all_sound = |pem: &[u8]| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
            read(file, "certificate", |pem| all_sound(pem).is_ok_and(|certificates| !certificates.is_empty()))
        };
        let key = |file| read(file, "private key", |pem| PrivateKeyDer::from_pem_slice(pem).is_ok());
        let identity = match &settings.identity {
            Some((cert_file, key_file)) => Some((certificates(cert_file)?, key(key_file)?)),
            None => None,
        };
        Ok(Self { ca: settings.ca.as_ref().map(certificates).transpose()?, identity })
    }
}

fn read(file: &TlsFile, content: &str, is_sound: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>, SettingsError> {
    let refuse = |why: String| SettingsError::new(&file.setting, format!("{}: {why}", file.path.display()));
    let mut pem = Vec::new();
    let size = File::open(&file.path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut pem));
    if size.map_err(|error| refuse(error.to_string()))? as u64 > MAX_FILE_BYTES {
        return Err(refuse(format!("over the limit of {MAX_FILE_BYTES} bytes")));
    }
    if is_sound(&pem) { Ok(pem) } else { Err(refuse(format!("expected a {content} in PEM form"))) }
}
