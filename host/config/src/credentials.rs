//! Combines the pairs of settings that give one credential, for the Kafka client, the listener and the alert receivers.

use std::path::Path;

use anyhow::bail;
use lagline_files::{NamedFile, Password, Secret, TlsInput};

use crate::property_origins::Origins;

/// The secret from the setting `flag`, or from the file that the setting `flag`-file names.
pub fn secret(flag: &str, value: Option<&Secret>, file: Option<&Path>) -> anyhow::Result<Option<Secret>> {
    match (value, file) {
        (Some(_), Some(_)) => bail!("{flag} and {flag}-file are both given: keep one"),
        (None, Some(path)) => secret_file(&format!("{flag}-file"), path).map(Some),
        (value, None) => Ok(value.cloned()),
    }
}

/// The file is read again at each use, but must be readable at start-up too.
pub fn secret_file(flag: &str, path: &Path) -> anyhow::Result<Secret> {
    let secret = Secret::File(NamedFile::new(flag, path));
    secret.read()?;
    Ok(secret)
}

/// The certificate and key from the settings `prefix`.cert-file and `prefix`.key-file.
pub fn certificate_and_key(
    prefix: &str,
    certificate: Option<&Path>,
    key: Option<&Path>,
) -> anyhow::Result<Option<(TlsInput, TlsInput)>> {
    let certificate_flag = format!("{prefix}.cert-file");
    let key_flag = format!("{prefix}.key-file");
    match (certificate, key) {
        (Some(certificate), Some(key)) => {
            Ok(Some((NamedFile::new(&certificate_flag, certificate).into(), NamedFile::new(&key_flag, key).into())))
        }
        (None, None) => Ok(None),
        _ => bail!("{certificate_flag} and {key_flag} must both be given"),
    }
}

/// The password of a key store or key, from `setting` or from the file that `setting`-file names.
pub fn store_password(
    origins: &Origins,
    setting: &str,
    value: Option<&Secret>,
    file: Option<&Path>,
) -> anyhow::Result<Password> {
    let name = if file.is_some() { format!("--{setting}-file") } else { origins.of(setting) };
    Ok(Password { setting: name, value: secret(&format!("--{setting}"), value, file)? })
}
