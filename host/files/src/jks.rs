//! Reads Java's JKS key store format.
//!
//! The `jks` crate cannot open a trust store without its password, as Java does, and aborts on a damaged count.

use bytes::Buf;
use openssl::sha::{Sha1, sha1};
use rustls::pki_types::CertificateDer;

use crate::key_store_error::KeyStoreError;

/// The magic number, and version 2, which every JDK since 1.2 writes.
pub const MAGIC: &[u8] = b"\xfe\xed\xfe\xed\0\0\0\x02";
const KEY_ENTRY: u32 = 1;
const CERTIFICATE_ENTRY: u32 = 2;
const DIGEST_BYTES: usize = 20;
/// The format mixes these words into the store's checksum.
const CHECKSUM_SALT: &[u8] = b"Mighty Aphrodite";

pub struct Entry {
    pub chain: Vec<CertificateDer<'static>>,
    /// A DER `EncryptedPrivateKeyInfo`. A trusted certificate has none.
    protected_key: Option<Vec<u8>>,
}

/// The password protects only the checksum, which is not checked without one.
pub fn read(bytes: &[u8], password: Option<&str>) -> Result<Vec<Entry>, KeyStoreError> {
    let (body, checksum) = bytes.split_last_chunk::<DIGEST_BYTES>().ok_or(KeyStoreError::DamagedJks)?;
    let entries = read_entries(body).ok_or(KeyStoreError::DamagedJks)?;
    if let Some(password) = password
        && sha1(&[&utf16(password), CHECKSUM_SALT, body].concat()) != *checksum
    {
        return Err(KeyStoreError::Locked("the JKS store"));
    }
    Ok(entries)
}

fn read_entries(body: &[u8]) -> Option<Vec<Entry>> {
    let rest = &mut body.strip_prefix(MAGIC)?;
    let mut entries = Vec::new();
    for _ in 0..rest.try_get_u32().ok()? {
        let kind = rest.try_get_u32().ok()?;
        let _alias = take_text(rest)?;
        let _created = rest.try_get_u64().ok()?;
        let (protected_key, certificates) = match kind {
            KEY_ENTRY => (Some(take_bytes(rest)?.to_vec()), rest.try_get_u32().ok()?),
            CERTIFICATE_ENTRY => (None, 1),
            _ => return None,
        };
        let mut chain = Vec::new();
        for _ in 0..certificates {
            let _type = take_text(rest)?;
            chain.push(take_bytes(rest)?.to_vec().into());
        }
        entries.push(Entry { chain, protected_key });
    }
    Some(entries)
}

fn take_text<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = rest.try_get_u16().ok()?;
    rest.split_off(..usize::from(length))
}

fn take_bytes<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = rest.try_get_u32().ok()?;
    rest.split_off(..length as usize)
}

/// Returns the content of the next DER value.
fn take_der<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let _tag = rest.try_get_u8().ok()?;
    let length = match rest.try_get_u8().ok()? {
        short @ ..=0x7f => short.into(),
        long @ 0x81..=0x84 => rest.try_get_uint(usize::from(long - 0x80)).ok()?,
        _ => return None,
    };
    rest.split_off(..length as usize)
}

fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

impl Entry {
    pub fn has_key(&self) -> bool {
        self.protected_key.is_some()
    }

    /// Returns the key as PKCS8. JKS XORs a key with a chain of SHA-1 digests of the password and a salt.
    pub fn decrypt_key(&self, password: &str) -> Result<Vec<u8>, KeyStoreError> {
        let (mut digest, encrypted, checksum) = self.parts_of_key().ok_or(KeyStoreError::DamagedJks)?;
        let password = utf16(password);
        let digest_of = |bytes: &[u8]| {
            let mut hasher = Sha1::new();
            hasher.update(&password);
            hasher.update(bytes);
            hasher.finish()
        };
        let mut key = Vec::new();
        for block in encrypted.chunks(DIGEST_BYTES) {
            digest = digest_of(&digest);
            key.extend(block.iter().zip(digest).map(|(byte, mask)| byte ^ mask));
        }
        if digest_of(&key) == checksum { Ok(key) } else { Err(KeyStoreError::Locked("the key in the JKS store")) }
    }

    /// The salt, the encrypted key, and the checksum of the decrypted key.
    fn parts_of_key(&self) -> Option<([u8; DIGEST_BYTES], &[u8], [u8; DIGEST_BYTES])> {
        let fields = &mut take_der(&mut self.protected_key.as_deref()?)?;
        let _algorithm = take_der(fields)?;
        let (salt, rest) = take_der(fields)?.split_first_chunk()?;
        let (encrypted, checksum) = rest.split_last_chunk()?;
        Some((*salt, encrypted, *checksum))
    }
}
