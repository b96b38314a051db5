//! Texts that are encoded once, and can then be joined into a response body in any order.
//!
//! With gzip, the joined texts form a single gzip member. One member for each text would be simpler, but some clients
//! stop reading after the first member.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

/// This header declares deflate, no flags, no modification time and an unknown operating system.
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// The first byte of a deflate block that is not compressed.
const STORED_BLOCK: u8 = 0;
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
/// Each piece of a body costs a write to the socket, so adjacent pieces below this size are copied into one.
const SMALL_PIECE_BYTES: usize = 4096;
const COMPRESSION_LEVEL: Compression = Compression::new(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Gzip,
}

#[derive(Default)]
pub(crate) struct EncodedText {
    /// Compressed pieces end on a byte boundary, and hold no final deflate block.
    pieces: Vec<Bytes>,
    checksum: Crc,
}

impl Clone for EncodedText {
    fn clone(&self) -> Self {
        let mut checksum = Crc::new();
        checksum.combine(&self.checksum);
        Self { pieces: self.pieces.clone(), checksum }
    }
}

impl EncodedText {
    /// A short text is stored uncompressed, since setting up a compressor costs more than the rest of a scrape.
    pub fn of(text: Vec<u8>, encoding: Encoding) -> io::Result<Self> {
        if encoding == Encoding::Gzip
            && let Ok(size) = u16::try_from(text.len())
        {
            let mut checksum = Crc::new();
            checksum.update(&text);
            let block = [&[STORED_BLOCK][..], &size.to_le_bytes(), &(!size).to_le_bytes(), &text].concat();
            return Ok(Self { pieces: vec![block.into()], checksum });
        }
        let mut encoder = TextEncoder::new(encoding);
        encoder.write(&text)?;
        encoder.take()
    }

    /// The size of the pieces that [`join`] never copies.
    pub fn shared_bytes(&self) -> usize {
        self.pieces.iter().map(Bytes::len).filter(|&size| size >= SMALL_PIECE_BYTES).sum()
    }
}

/// Encodes one text after another, with the same compressor.
pub(crate) struct TextEncoder {
    current: EncodedText,
    compressor: Option<DeflateEncoder<Vec<u8>>>,
}

impl TextEncoder {
    pub fn new(encoding: Encoding) -> Self {
        let compressor = match encoding {
            Encoding::Plain => None,
            Encoding::Gzip => Some(DeflateEncoder::new(Vec::new(), COMPRESSION_LEVEL)),
        };
        Self { current: EncodedText::default(), compressor }
    }

    pub fn write(&mut self, text: &[u8]) -> io::Result<()> {
        let Some(compressor) = &mut self.compressor else {
            self.current.pieces.push(Bytes::copy_from_slice(text));
            return Ok(());
        };
        self.current.checksum.update(text);
        compressor.write_all(text)
    }

    /// Returns the text that was written since the last call, and starts the next text.
    pub fn take(&mut self) -> io::Result<EncodedText> {
        if let Some(compressor) = &mut self.compressor {
            compressor.flush()?;
            self.current.pieces.push(Bytes::copy_from_slice(compressor.get_ref()));
            // The reset keeps the next text from referring back to this one.
            compressor.reset(Vec::new())?;
        }
        Ok(std::mem::take(&mut self.current))
    }
}

/// Returns the pieces of a complete body. All the texts must have been encoded with `encoding`.
pub(crate) fn join<'a>(texts: impl Iterator<Item = &'a EncodedText>, encoding: Encoding) -> Vec<Bytes> {
    let mut pieces = Vec::<Bytes>::new();
    let mut checksum = Crc::new();
    for text in texts {
        checksum.combine(&text.checksum);
        pieces.extend_from_slice(&text.pieces);
    }

    let mut body = Vec::new();
    if encoding == Encoding::Gzip {
        body.push(Bytes::from_static(GZIP_HEADER));
    }
    for run in pieces.chunk_by(|left, right| left.len().max(right.len()) < SMALL_PIECE_BYTES) {
        match run {
            [single] => body.push(single.clone()),
            small_pieces => body.push(small_pieces.concat().into()),
        }
    }
    if encoding == Encoding::Gzip {
        let trailer = [&EMPTY_LAST_BLOCK[..], &checksum.sum().to_le_bytes(), &checksum.amount().to_le_bytes()];
        body.push(trailer.concat().into());
    }
    body
}
