//! Names the certificates and the private key of a TLS connection, and reads them in any of their forms.

use bytesize::ByteSize;

use crate::key_store;
use crate::key_store_error::KeyStoreError;
use crate::named_file::{FileError, NamedFile};
use crate::pem_text;
use crate::read::read_bounded;
use crate::secret::Secret;
use crate::validated_pems::{self, Pems};

const MAX_FILE_SIZE: ByteSize = ByteSize::mib(4);
const MAX_FILES_IN_FOLDER: usize = 1_000;

/// This type does not implement `Debug`, because it can hold a private key.
#[derive(Clone, Default)]
pub struct TlsFiles {
    /// The CA certificates: one file, or a folder of `.crt` and `.pem` files.
    pub ca: Option<TlsInput>,
    /// A certificate and its private key. Both may be the same file.
    pub identity: Option<(TlsInput, TlsInput)>,
}

/// PEM text, or a file in PEM, DER, PKCS12 or JKS form.
#[derive(Clone)]
pub struct TlsInput {
    /// The flag, variable or property that gives the input.
    pub setting: String,
    source: Source,
    password: Option<Password>,
}

#[derive(Clone)]
enum Source {
    File(NamedFile),
    Text(String),
}

/// The password of a key store or of an encrypted key.
#[derive(Clone)]
pub struct Password {
    /// The setting that gives the password, or that could give it.
    pub setting: String,
    pub value: Option<Secret>,
}

impl From<NamedFile> for TlsInput {
    fn from(file: NamedFile) -> Self {
        Self { setting: file.setting.clone(), source: Source::File(file), password: None }
    }
}

impl TlsInput {
    pub fn from_text(setting: &str, text: &str) -> Self {
        Self { setting: setting.to_owned(), source: Source::Text(pem_text::restore_lines(text)), password: None }
    }

    pub fn with_password(self, password: Password) -> Self {
        Self { password: Some(password), ..self }
    }

    fn load(&self) -> Result<Content, FileError> {
        let (file, bytes) = match &self.source {
            Source::Text(text) => (None, text.clone().into_bytes()),
            Source::File(file) => {
                (Some(file.clone()), read_bounded(&file.path, MAX_FILE_SIZE).map_err(|error| file.error(error))?)
            }
        };
        let password = self.password.as_ref().and_then(|password| password.value.as_ref());
        Ok(Content {
            setting: self.setting.clone(),
            file,
            bytes,
            password: password.map(Secret::read).transpose()?,
            password_setting: self.password.as_ref().map(|password| password.setting.clone()),
        })
    }

    fn load_file_or_folder(&self) -> Result<Vec<Content>, FileError> {
        let (folder, entries) = match &self.source {
            Source::File(folder) if let Ok(entries) = folder.path.read_dir() => (folder, entries),
            _ => return Ok(vec![self.load()?]),
        };
        let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "crt" || extension == "pem"));
        if paths.is_empty() || paths.len() > MAX_FILES_IN_FOLDER {
            return Err(folder.error(format!("expected 1 to {MAX_FILES_IN_FOLDER} .crt or .pem files in this folder")));
        }
        paths.sort();
        paths.iter().map(|path| Self::from(NamedFile::new(&self.setting, path)).load()).collect()
    }
}

/// What the files held when they were read. Comparing this is much cheaper than decrypting a key store.
#[derive(PartialEq, Eq)]
pub(crate) struct Contents {
    ca: Vec<Content>,
    identity: Option<(Content, Content)>,
}

#[derive(PartialEq, Eq)]
struct Content {
    setting: String,
    file: Option<NamedFile>,
    bytes: Vec<u8>,
    password: Option<String>,
    password_setting: Option<String>,
}

impl TlsFiles {
    pub fn read(&self) -> Result<Pems, FileError> {
        self.load()?.decode()
    }

    pub(crate) fn load(&self) -> Result<Contents, FileError> {
        let mut contents = Contents { ca: Vec::new(), identity: None };
        if let Some(ca) = &self.ca {
            contents.ca = ca.load_file_or_folder()?;
        }
        if let Some((certificate, key)) = &self.identity {
            contents.identity = Some((certificate.load()?, key.load()?));
        }
        Ok(contents)
    }
}

impl Contents {
    pub fn decode(&self) -> Result<Pems, FileError> {
        let mut pems = Pems::default();
        for file in &self.ca {
            let trusted = key_store::trusted_certificates(&file.bytes, file.password.as_deref());
            *pems.ca.get_or_insert_default() +=
                &pem_text::encode_certificates(&trusted.map_err(|error| file.error(error))?);
        }
        if let Some((certificate_file, key_file)) = &self.identity {
            // As in Java, a key store's password is also that of its key, unless the key has its own.
            let (store_password, key_password) = (certificate_file.password.as_deref(), key_file.password.as_deref());
            let chain = key_store::certificate_chain(&certificate_file.bytes, store_password.or(key_password))
                .map_err(|error| certificate_file.error(error))?;
            let key = key_store::private_key(&key_file.bytes, store_password.or(key_password), key_password)
                .map_err(|error| key_file.error(error))?;
            let (chain, key) = (pem_text::encode_certificates(&chain), pem_text::encode_key(&key));
            validated_pems::certified_key(&chain, &key).map_err(|error| key_file.error(error))?;
            pems.identity = Some((chain, key));
        }
        Ok(pems)
    }
}

impl Content {
    fn error(&self, error: KeyStoreError) -> FileError {
        let reason = match (&error, &self.password_setting, &self.password) {
            (KeyStoreError::Locked(_), Some(setting), Some(_)) => format!("{error} with the password in {setting}"),
            (KeyStoreError::Locked(_), Some(setting), None) => format!("{error} without its password: give {setting}"),
            (KeyStoreError::Locked(_), None, _) => format!("{error} without a password: give unencrypted PEM"),
            _ => error.to_string(),
        };
        match &self.file {
            Some(file) => file.error(reason),
            None => FileError::new(&self.setting, reason),
        }
    }
}
