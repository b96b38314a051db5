//! Reads one gzip member of a recording, without ever holding its decompressed text.
//!
//! The member is decompressed twice: first to verify its checksum and its size, and then into the JSON parser.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::GzDecoder;
use serde_json::StreamDeserializer;
use serde_json::de::IoRead;

use super::format::Line;
use super::limits::{self, MAX_EXPANSION, MAX_MEMBER, RowLimit};

const BUFFER_BYTES: usize = 64 * 1024;

type Text = BufReader<RowLimit<GzDecoder<Cursor<Vec<u8>>>>>;

/// A gzip member whose checksum is verified. It holds one line, unless another tool recompressed the file.
pub(super) struct GzipMember {
    lines: StreamDeserializer<'static, IoRead<Text>, Line>,
    compressed_bytes: usize,
}

impl GzipMember {
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let compressed = read_verified(input)?;
        let compressed_bytes = compressed.len();
        let text = BufReader::with_capacity(BUFFER_BYTES, RowLimit(GzDecoder::new(Cursor::new(compressed))));
        Ok(Self { lines: serde_json::Deserializer::from_reader(text).into_iter(), compressed_bytes })
    }

    pub fn next_line(&mut self) -> serde_json::Result<Option<Line>> {
        limits::begin_line(self.compressed_bytes);
        self.lines.next().transpose()
    }
}

/// Verifies the next member's checksum and size, and returns its compressed bytes.
fn read_verified(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut decoder = GzDecoder::new(CopyingReader { input: input.take(MAX_MEMBER.0), copy: Vec::new() });
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut decompressed = 0;
    loop {
        match decoder.read(&mut buffer)? {
            0 => break,
            count => decompressed += count as u64,
        }
        if decompressed > MAX_MEMBER.0 {
            return Err(io::Error::other(format!(
                "a gzip member decompresses to over the fixed limit of {MAX_MEMBER}"
            )));
        }
    }
    let compressed = decoder.into_inner().copy;
    if decompressed > limits::max_expanded_bytes(compressed.len()) {
        return Err(io::Error::other(format!(
            "a gzip member decompresses to over the fixed limit of {MAX_EXPANSION} times its size in the file"
        )));
    }
    Ok(compressed)
}

/// A reader that keeps a copy of what it reads, because the input may be a pipe that cannot be read twice.
struct CopyingReader<R> {
    input: R,
    copy: Vec<u8>,
}

impl<R: BufRead> Read for CopyingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.copy.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

impl<R: BufRead> BufRead for CopyingReader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.input.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        // These bytes are in the input's buffer already, so this reads nothing.
        if count > 0
            && let Ok(buffered) = self.input.fill_buf()
        {
            self.copy.extend(buffered.get(..count).unwrap_or_default());
        }
        self.input.consume(count);
    }
}
