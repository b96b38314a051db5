//! Certificates and keys in PEM form, and following them as they change on disk.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, InconsistentKeys};

use crate::{FileError, NamedFile, read_text};

const MAX_FILE: ByteSize = ByteSize::mib(4);
const MAX_FILES_IN_FOLDER: usize = 1_000;
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct TlsFiles {
    /// May be a folder, whose `.crt` and `.pem` files all count.
    pub ca: Option<NamedFile>,
    /// A certificate and its key.
    pub identity: Option<(NamedFile, NamedFile)>,
}

/// What those files held. It is sound, and the key fits the certificate.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Pems {
    pub ca: Option<String>,
    pub identity: Option<(String, String)>,
}

impl TlsFiles {
    pub fn read(&self) -> Result<Pems, FileError> {
        let identity = |(certificate_file, key_file): &(NamedFile, NamedFile)| {
            let (certificate, key) = (certificates_in(certificate_file)?, text_of(key_file)?);
            certified_key(&certificate, &key).map_err(|why| key_file.refuse(why))?;
            Ok((certificate, key))
        };
        Ok(Pems {
            ca: self.ca.as_ref().map(authorities_in).transpose()?,
            identity: self.identity.as_ref().map(identity).transpose()?,
        })
    }
}

impl Pems {
    pub fn authorities(&self) -> Option<Vec<CertificateDer<'static>>> {
        certificates(self.ca.as_ref()?)
    }

    pub fn certified_key(&self) -> Option<CertifiedKey> {
        self.identity.as_ref().and_then(|(certificate, key)| certified_key(certificate, key).ok())
    }
}

fn text_of(file: &NamedFile) -> Result<String, FileError> {
    read_text(&file.path, MAX_FILE).map_err(|error| file.refuse(error))
}

fn certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty())
}

fn certificates_in(file: &NamedFile) -> Result<String, FileError> {
    let pem = text_of(file)?;
    certificates(&pem).map(|_| pem).ok_or_else(|| file.refuse("expected a certificate in PEM form"))
}

fn authorities_in(file: &NamedFile) -> Result<String, FileError> {
    let Ok(entries) = file.path.read_dir() else { return certificates_in(file) };
    let paths = entries.filter_map(|entry| Some(entry.ok()?.path()));
    let mut paths: Vec<_> = paths.filter(|it| it.extension().is_some_and(|it| it == "crt" || it == "pem")).collect();
    if !(1..=MAX_FILES_IN_FOLDER).contains(&paths.len()) {
        return Err(file.refuse(format!("expected 1 to {MAX_FILES_IN_FOLDER} .crt or .pem files in this folder")));
    }
    paths.sort();
    paths.iter().map(|path| Ok(certificates_in(&NamedFile::new(&file.setting, path))? + "\n")).collect()
}

fn certified_key(certificate: &str, key: &str) -> Result<CertifiedKey, &'static str> {
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes());
    let key = key.map_err(|_| "expected a private key in PEM form, without a passphrase")?;
    let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&key);
    let key = key.map_err(|_| "expected an ECDSA or Ed25519 key, or an RSA key of 2,048 to 8,192 bits")?;
    let certified = CertifiedKey::new(certificates(certificate).unwrap_or_default(), key);
    // Other errors are about X.509 version 1, which only the peer has to read.
    match certified.keys_match() {
        Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err("it is not the key of the certificate"),
        _ => Ok(certified),
    }
}

type Build<T> = Box<dyn Fn(&Pems) -> Result<T, FileError> + Send + Sync>;

/// Something that is made from TLS files, and made again when they change. While they are unsound, as half-way
/// through a swap, the last sound one stays.
pub struct Reloading<T> {
    files: TlsFiles,
    build: Build<T>,
    state: Mutex<State<T>>,
}

struct State<T> {
    pems: Pems,
    built: Arc<T>,
    looked_at: Instant,
    refusal: Option<FileError>,
}

impl<T> Reloading<T> {
    pub fn new(
        files: TlsFiles,
        build: impl Fn(&Pems) -> Result<T, FileError> + Send + Sync + 'static,
    ) -> Result<Self, FileError> {
        let pems = files.read()?;
        let state = State { built: Arc::new(build(&pems)?), pems, looked_at: Instant::now(), refusal: None };
        Ok(Self { files, build: Box::new(build), state: Mutex::new(state) })
    }

    /// The very same `Arc` until the files change.
    pub fn current(&self) -> Arc<T> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.looked_at.elapsed() >= LOOK_INTERVAL {
            let refusal = self.reload(&mut state).err();
            if let Some(refusal) = refusal.as_ref().filter(|_| refusal != state.refusal) {
                tracing::warn!("{refusal}; the certificates from before stay in use");
            }
            (state.refusal, state.looked_at) = (refusal, Instant::now());
        }
        state.built.clone()
    }

    fn reload(&self, state: &mut State<T>) -> Result<(), FileError> {
        let pems = self.files.read()?;
        if pems != state.pems {
            (state.built, state.pems) = (Arc::new((self.build)(&pems)?), pems);
            tracing::info!("certificates reloaded");
        }
        Ok(())
    }
}
