//! A gzip stream whose long start is compressed once and whose short end differs each time.
//!
//! Two gzip members would be simpler, but some clients silently stop after the first.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

/// Deflate, no flags, no time, unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const LEVEL: Compression = Compression::new(2);

pub(super) struct GzipStart {
    /// Ends on a byte boundary, with no final block.
    bytes: Bytes,
    checksum: Crc,
}

impl GzipStart {
    /// Compresses all that `write` hands to its argument.
    pub fn of(write: impl FnOnce(&mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()>) -> io::Result<Self> {
        let (mut encoder, mut checksum) = (DeflateEncoder::new(HEADER.to_vec(), LEVEL), Crc::new());
        write(&mut |piece| {
            checksum.update(piece);
            encoder.write_all(piece)
        })?;
        Ok(Self { bytes: encoder.flush_finish()?.into(), checksum })
    }

    pub fn followed_by(&self, end: &[u8]) -> io::Result<Vec<Bytes>> {
        let mut checksum = Crc::new();
        checksum.combine(&self.checksum);
        checksum.update(end);
        let mut encoder = DeflateEncoder::new(Vec::new(), LEVEL);
        encoder.write_all(end)?;
        let mut rest = encoder.finish()?;
        rest.extend(checksum.sum().to_le_bytes());
        rest.extend(checksum.amount().to_le_bytes());
        Ok(vec![self.bytes.clone(), rest.into()])
    }
}
