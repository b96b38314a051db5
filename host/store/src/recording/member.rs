//! Reads one gzip member of a recording, without ever holding its unpacked text.
//!
//! The member is unpacked twice: first to verify its checksum and its size, and then into the JSON parser.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::GzDecoder;
use serde_json::StreamDeserializer;
use serde_json::de::IoRead;

use super::format::Line;
use super::limits::{self, MAX_EXPANSION, MAX_MEMBER, RowLimit};

const BUFFER_BYTES: usize = 64 * 1024;

type Text = BufReader<RowLimit<GzDecoder<Cursor<Vec<u8>>>>>;

/// A member whose checksum held. It has one line, unless someone packed the file again.
pub(super) struct Member {
    lines: StreamDeserializer<'static, IoRead<Text>, Line>,
    packed_bytes: usize,
}

impl Member {
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let packed = read_verified(input)?;
        let packed_bytes = packed.len();
        let text = BufReader::with_capacity(BUFFER_BYTES, RowLimit(GzDecoder::new(Cursor::new(packed))));
        Ok(Self { lines: serde_json::Deserializer::from_reader(text).into_iter(), packed_bytes })
    }

    pub fn next_line(&mut self) -> serde_json::Result<Option<Line>> {
        limits::begin_line(self.packed_bytes);
        self.lines.next().transpose()
    }
}

/// Returns the next member's bytes as they are in the file.
fn read_verified(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut decoder = GzDecoder::new(Copying { input: input.take(MAX_MEMBER.0), copy: Vec::new() });
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut unpacked = 0;
    loop {
        match decoder.read(&mut buffer)? {
            0 => break,
            count => unpacked += count as u64,
        }
        if unpacked > MAX_MEMBER.0 {
            return Err(io::Error::other(format!("a gzip member unpacks to over the fixed limit of {MAX_MEMBER}")));
        }
    }
    let packed = decoder.into_inner().copy;
    if unpacked > limits::allowance(packed.len()) {
        return Err(io::Error::other(format!(
            "a gzip member unpacks to over the fixed limit of {MAX_EXPANSION} times its size in the file"
        )));
    }
    Ok(packed)
}

/// Keeps a copy of all that is read, since the input may be a pipe that cannot be read twice.
struct Copying<R> {
    input: R,
    copy: Vec<u8>,
}

impl<R: BufRead> Read for Copying<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.copy.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

impl<R: BufRead> BufRead for Copying<R> {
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
