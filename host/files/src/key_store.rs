//! Takes certificates and private keys out of PEM, DER, PKCS12 and JKS, which it tells apart by their content.

use openssl::pkey::PKey;
use p12_keystore::error::Error as Pkcs12Error;
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, Pkcs12Archive, Pkcs12ImportPolicy};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::jks;
use crate::key_store_error::KeyStoreError;

type Certificates = Vec<CertificateDer<'static>>;

const JCEKS_MAGIC: &[u8] = b"\xce\xce\xce\xce";
/// A DER sequence with a length in the long form. No text starts like this.
const DER_STARTS: [[u8; 2]; 4] = [[0x30, 0x80], [0x30, 0x81], [0x30, 0x82], [0x30, 0x83]];

enum Format {
    Pem,
    DerCertificate,
    Pkcs12,
    Jks,
}

fn format_of(bytes: &[u8]) -> Result<Format, KeyStoreError> {
    if bytes.starts_with(jks::MAGIC) {
        Ok(Format::Jks)
    } else if bytes.starts_with(JCEKS_MAGIC) {
        Err(KeyStoreError::Jceks)
    } else if !DER_STARTS.iter().any(|start| bytes.starts_with(start)) {
        Ok(Format::Pem)
    } else if Certificate::from_der(bytes).is_ok() {
        Ok(Format::DerCertificate)
    } else {
        Ok(Format::Pkcs12)
    }
}

/// Like Java, this also trusts the certificate of each key in a store.
pub(crate) fn trusted_certificates(bytes: &[u8], password: Option<&str>) -> Result<Certificates, KeyStoreError> {
    let mut trusted = Vec::new();
    match format_of(bytes)? {
        Format::Pem | Format::DerCertificate => return certificate_chain(bytes, password),
        Format::Jks => {
            trusted.extend(jks::read(bytes, password)?.into_iter().filter_map(|entry| entry.chain.into_iter().next()));
        }
        Format::Pkcs12 => {
            let mut bags = Pkcs12Archive::from_pkcs12(bytes, password.unwrap_or_default()).map_err(pkcs12_error)?.certs;
            // Only Java marks the certificates that it trusts. In a store from OpenSSL, all of them count.
            if bags.iter().any(|bag| bag.trusted) {
                bags.retain(|bag| bag.trusted || bag.local_key_id.is_some());
            }
            trusted.extend(bags.iter().map(|bag| bag.cert.as_der().to_vec().into()));
        }
    }
    if trusted.is_empty() { Err(KeyStoreError::NoCertificate) } else { Ok(trusted) }
}

pub(crate) fn certificate_chain(bytes: &[u8], password: Option<&str>) -> Result<Certificates, KeyStoreError> {
    let chain = match format_of(bytes)? {
        Format::DerCertificate => vec![bytes.to_vec().into()],
        Format::Jks => jks_key_entry(bytes, password)?.chain,
        Format::Pkcs12 => pkcs12_key_entry(bytes, password)?.0,
        Format::Pem => {
            let pem = pem_text(bytes);
            let numbered = CertificateDer::pem_slice_iter(pem.as_bytes()).zip(1..);
            let checked = numbered.map(|(result, number)| result.or(Err(KeyStoreError::DamagedCertificate(number))));
            checked.collect::<Result<_, _>>()?
        }
    };
    if chain.is_empty() { Err(KeyStoreError::NoCertificate) } else { Ok(chain) }
}

pub(crate) fn private_key(
    bytes: &[u8],
    store_password: Option<&str>,
    key_password: Option<&str>,
) -> Result<PrivateKeyDer<'static>, KeyStoreError> {
    let key_password = key_password.or(store_password).unwrap_or_default();
    let pkcs8 = match format_of(bytes)? {
        Format::DerCertificate => return Err(KeyStoreError::NoKey),
        Format::Jks => jks_key_entry(bytes, store_password)?.decrypt_key(key_password)?,
        Format::Pkcs12 => pkcs12_key_entry(bytes, store_password)?.1,
        Format::Pem => {
            let pem = pem_text(bytes);
            if !pem.contains("BEGIN ENCRYPTED PRIVATE KEY") && !pem.contains("Proc-Type: 4,ENCRYPTED") {
                return PrivateKeyDer::from_pem_slice(pem.as_bytes()).or(Err(KeyStoreError::NoKey));
            }
            decrypt_pem_key(&pem, key_password).ok_or(KeyStoreError::Locked("the encrypted key"))?
        }
    };
    Ok(PrivateKeyDer::Pkcs8(pkcs8.into()))
}

/// Only the comments around the PEM blocks can have other characters than ASCII.
fn pem_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

fn decrypt_pem_key(pem: &str, password: &str) -> Option<Vec<u8>> {
    let give_password =
        |buffer: &mut [u8]| Ok(std::io::Write::write(&mut &mut *buffer, password.as_bytes()).unwrap_or(0));
    PKey::private_key_from_pem_callback(pem.as_bytes(), give_password).ok()?.private_key_to_pkcs8().ok()
}

fn jks_key_entry(bytes: &[u8], password: Option<&str>) -> Result<jks::Entry, KeyStoreError> {
    only_key(jks::read(bytes, password)?.into_iter().filter(jks::Entry::has_key).collect())
}

/// Returns the chain, and the key as PKCS8.
fn pkcs12_key_entry(bytes: &[u8], password: Option<&str>) -> Result<(Certificates, Vec<u8>), KeyStoreError> {
    let store =
        KeyStore::from_pkcs12(bytes, password.unwrap_or_default(), Pkcs12ImportPolicy::Strict).map_err(pkcs12_error)?;
    let mut keys = Vec::new();
    for (_, entry) in store.entries() {
        if let KeyStoreEntry::PrivateKeyChain(entry) = entry {
            let chain = entry.certs().iter().map(|certificate| certificate.as_der().to_vec().into());
            keys.push((chain.collect(), entry.key().as_der().to_vec()));
        }
    }
    only_key(keys)
}

fn only_key<T>(mut keys: Vec<T>) -> Result<T, KeyStoreError> {
    if keys.len() > 1 {
        return Err(KeyStoreError::SeveralKeys(keys.len()));
    }
    keys.pop().ok_or(KeyStoreError::NoKey)
}

fn pkcs12_error(error: Pkcs12Error) -> KeyStoreError {
    match error {
        Pkcs12Error::MacError(_) | Pkcs12Error::UnpadError => KeyStoreError::Locked("the PKCS12 store"),
        other => KeyStoreError::UnreadablePkcs12(other),
    }
}
