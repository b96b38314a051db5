//! Text in parts that are encoded once and can be sent in any order.
//!
//! With gzip they make one stream. Several gzip members would be simpler, but some clients stop after the first.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use super::Encoding;

/// Deflate, no flags, no time, unknown system.
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const STORED_BLOCK: u8 = 0;
/// Each piece costs a write, so smaller ones are copied together.
const SMALL_PIECE_BYTES: usize = 4096;
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
const LEVEL: Compression = Compression::new(2);

#[derive(Default)]
pub(super) struct Part {
    /// When compressed, they end on a byte boundary, with no last block.
    pub pieces: Vec<Bytes>,
    checksum: Crc,
}

impl Part {
    /// A short text goes into the stream as it is, since setting up a compressor costs more than the rest of a scrape.
    pub fn of(text: Vec<u8>, encoding: Encoding) -> io::Result<Self> {
        if let (Encoding::Gzip, Ok(size)) = (encoding, u16::try_from(text.len())) {
            let mut checksum = Crc::new();
            checksum.update(&text);
            let block = [&[STORED_BLOCK][..], &size.to_le_bytes(), &(!size).to_le_bytes(), &text].concat();
            return Ok(Self { pieces: vec![block.into()], checksum });
        }
        let mut writer = PartWriter::new(encoding);
        writer.write(&text).and_then(|()| writer.take())
    }

    /// The size of the pieces that [`join`] never copies.
    pub fn shared_bytes(&self) -> usize {
        self.pieces.iter().map(Bytes::len).filter(|&size| size >= SMALL_PIECE_BYTES).sum()
    }
}

pub(super) struct PartWriter {
    part: Part,
    encoder: Option<DeflateEncoder<Vec<u8>>>,
}

impl PartWriter {
    pub fn new(encoding: Encoding) -> Self {
        Self {
            part: Part::default(),
            encoder: (encoding == Encoding::Gzip).then(|| DeflateEncoder::new(Vec::new(), LEVEL)),
        }
    }

    pub fn write(&mut self, text: &[u8]) -> io::Result<()> {
        let Some(encoder) = &mut self.encoder else {
            self.part.pieces.push(Bytes::copy_from_slice(text));
            return Ok(());
        };
        self.part.checksum.update(text);
        encoder.write_all(text)
    }

    /// Ends a part, and starts the next.
    pub fn take(&mut self) -> io::Result<Part> {
        if let Some(encoder) = &mut self.encoder {
            encoder.flush()?;
            self.part.pieces.push(Bytes::copy_from_slice(encoder.get_ref()));
            // So that the next refers to nothing in this one.
            encoder.reset(Vec::new())?;
        }
        Ok(std::mem::take(&mut self.part))
    }
}

pub(super) fn join<'a>(parts: impl Iterator<Item = &'a Part>, encoding: Encoding) -> Vec<Bytes> {
    let (mut pieces, mut checksum) = (Vec::<Bytes>::new(), Crc::new());
    for part in parts {
        checksum.combine(&part.checksum);
        pieces.extend_from_slice(&part.pieces);
    }
    let runs = pieces.chunk_by(|a, b| a.len().max(b.len()) < SMALL_PIECE_BYTES);
    let mut pieces =
        Vec::from_iter(runs.map(|run| if let [alone] = run { alone.clone() } else { run.concat().into() }));
    if encoding == Encoding::Gzip {
        pieces.insert(0, Bytes::from_static(GZIP_HEADER));
        pieces.push(
            [&EMPTY_LAST_BLOCK[..], &checksum.sum().to_le_bytes(), &checksum.amount().to_le_bytes()].concat().into(),
        );
    }
    pieces
}
