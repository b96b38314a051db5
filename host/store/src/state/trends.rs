//! Reads and writes the trends file, which lies beside the state file and holds what lagline has learned over time.
//!
//! The file has a signature, a version byte, one MessagePack value, and the CRC-32 of that value in four big-endian
//! bytes. Structs are arrays there, since field names would be most of the file.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, mpsc};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{MAX_FILE_SIZE, StateError};
use crate::atomic_write::{Access, replace};

const SIGNATURE: &[u8; 15] = b"lagline trends\n";
const VERSION: u8 = 1;
const CHUNK_BYTES: usize = 64 << 10;

pub fn path_beside(state_file: &Path) -> PathBuf {
    state_file.with_added_extension("trends")
}

/// Connects the thread that has the trends to the thread that writes the file. The first never waits for the disk, and
/// only the bytes that the second has yet to write take memory.
pub fn pipe() -> (TrendsEncoder, EncodedTrends) {
    let (sender, receiver) = mpsc::channel();
    (TrendsEncoder { chunks: sender, size: 0 }, EncodedTrends(Mutex::new(receiver)))
}

pub struct TrendsEncoder {
    /// `None` marks the end.
    chunks: mpsc::Sender<Option<Vec<u8>>>,
    size: usize,
}

impl TrendsEncoder {
    /// Returns the size in bytes.
    pub fn encode(mut self, trends: &impl Serialize) -> io::Result<usize> {
        let mut buffer = BufWriter::with_capacity(CHUNK_BYTES, &mut self);
        rmp_serde::encode::write(&mut buffer, trends).map_err(io::Error::other)?;
        buffer.into_inner()?;
        _ = self.chunks.send(None);
        Ok(self.size)
    }
}

impl Write for TrendsEncoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // If the writer has given up, it reports why.
        _ = self.chunks.send(Some(bytes.to_vec()));
        self.size += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The content of a trends file, as it arrives from the encoder. The lock only makes this type `Sync`.
pub struct EncodedTrends(Mutex<mpsc::Receiver<Option<Vec<u8>>>>);

impl EncodedTrends {
    /// Replaces the file atomically, once the encoder has finished. Only its owner can read the new file.
    pub fn write(self, path: &Path) -> io::Result<()> {
        let chunks = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let fill = |draft: &mut std::fs::File| {
            draft.write_all(&[&SIGNATURE[..], &[VERSION]].concat())?;
            let mut checksum = crc32fast::Hasher::new();
            while let Some(chunk) = chunks.recv().map_err(|_| io::Error::other("the trends could not be encoded"))? {
                checksum.update(&chunk);
                draft.write_all(&chunk)?;
            }
            draft.write_all(&checksum.finalize().to_be_bytes())
        };
        replace(path, Access::OwnerOnly, fill).map(drop)
    }
}

/// Returns `None` if there is no file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, StateError> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.into()),
        Ok(metadata) if !metadata.is_file() => return Err(StateError::NotARegularFile),
        Ok(metadata) if metadata.len() > MAX_FILE_SIZE.0 => return Err(StateError::TooLarge),
        Ok(_) => {}
    }
    let bytes = std::fs::read(path)?;
    let Some([version, content @ .., a, b, c, d]) = bytes.strip_prefix(SIGNATURE) else {
        return Err(StateError::invalid("it lacks the header of a trends file"));
    };
    let (version, checksum) = (*version, u32::from_be_bytes([*a, *b, *c, *d]));
    if version > VERSION {
        return Err(StateError::TooNew(version.into()));
    }
    if crc32fast::hash(content) != checksum {
        return Err(StateError::invalid("its checksum is wrong"));
    }
    rmp_serde::from_slice(content).map(Some).map_err(StateError::invalid)
}

#[test]
fn a_file_with_any_byte_changed_or_missing_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trends");
    assert!(read::<(u64, String)>(&path).unwrap().is_none());
    let (encoder, encoded) = pipe();
    encoder.encode(&(7, "orders")).unwrap();
    encoded.write(&path).unwrap();
    // An encoder that stops before its end leaves the file as it is.
    let (mut encoder, encoded) = pipe();
    encoder.write_all(b"half").unwrap();
    drop(encoder);
    assert!(encoded.write(&path).is_err());
    assert_eq!(read(&path).unwrap(), Some((7u64, "orders".to_owned())));

    let bytes = std::fs::read(&path).unwrap();
    for index in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[index] ^= 0x10;
        for damaged in [&changed, &bytes[..index]] {
            std::fs::write(&path, damaged).unwrap();
            assert!(read::<(u64, String)>(&path).is_err(), "byte {index}");
        }
    }
}
